"""Real orthogonal matrices as RY, CZ and CX gates, by cosine-sine decompositions."""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit
from scipy import linalg

from qpn.circuits.multiplexer import append_multiplexed
from qpn.model.arrays import Floats

# RY(t) = exp(t TURN / 2).
TURN = np.array([[0.0, -1.0], [1.0, 0.0]])
_I, _Z = np.eye(2), np.diag([1.0, -1.0])


def _quaternion_units(first: Floats, second: Floats) -> Floats:
    return np.array([np.eye(4), first, second, first @ second])


# A rotation in four dimensions is a product of two unit quaternions, which commute.
_QUATERNION_PRODUCTS = (
    _quaternion_units(np.kron(TURN, _I), np.kron(_Z, TURN))[:, None]
    @ _quaternion_units(np.kron(_I, TURN), np.kron(TURN, _Z))[None]
)


def clearing_circuit(basis: Floats) -> QuantumCircuit:
    """Gates that leave qubit 0 in |0> for the first half of an orthogonal matrix's columns."""
    half = len(basis) // 2
    circuit = QuantumCircuit(half.bit_length())
    qubits = circuit.qubits
    basis = basis.copy()
    basis[:, -1] *= np.sign(np.linalg.det(basis))
    if half == 2:
        # Qiskit's optimiser drops a block that is within 1e-9 of needing no CZ. Turning the
        # columns that do not matter keeps a weakly entangling block far from that.
        basis[:, 2:] = basis[:, 2:] @ (np.cos(1) * _I + np.sin(1) * TURN)
        _append_rotation(circuit, basis.T[[1, 2, 0, 3]], qubits)
        return circuit
    (even, odd), angles, _ = _cosine_sine(np.vstack([basis[0::2], basis[1::2]]))
    _append_selected(circuit, even.T, odd.T, qubits[0], qubits[1:])
    append_multiplexed(circuit, "y", -2 * angles, qubits[1:], qubits[0])
    return circuit


def _append_rotation(circuit: QuantumCircuit, matrix: Floats, qubits: Sequence[Qubit]) -> None:
    """Apply an orthogonal matrix of determinant 1 to two or more qubits."""
    if len(qubits) == 2:
        _append_two_qubit_rotation(circuit, matrix, *qubits)
        return
    last, angles, first = _cosine_sine(matrix)
    _append_selected(circuit, *first, qubits[-1], qubits[:-1])
    append_multiplexed(circuit, "y", 2 * angles, qubits[:-1], qubits[-1])
    _append_selected(circuit, *last, qubits[-1], qubits[:-1])


def _append_two_qubit_rotation(
    circuit: QuantumCircuit, matrix: Floats, low: Qubit, high: Qubit
) -> None:
    """Two CZ gates, among RY gates by the Euler angles of the two quaternions."""
    left, _, right = np.linalg.svd(np.tensordot(_QUATERNION_PRODUCTS, matrix))
    one, i, j, k = np.column_stack([left[:, 0], right[0]])
    total, difference = np.arctan2(i, one), np.arctan2(k, j)
    middle = 2 * np.arctan2(np.hypot(j, k), np.hypot(one, i))
    for layer, angles in enumerate([total - difference, middle[::-1], total + difference]):
        if layer:
            circuit.cz(low, high)
        circuit.ry(angles[0], high)
        circuit.ry(angles[1], low)


def _append_selected(
    circuit: QuantumCircuit, zero: Floats, one: Floats, selector: Qubit, qubits: Sequence[Qubit]
) -> None:
    """Apply one of two rotations, as P R Q or P R^T Q with R a sum of plane rotations."""
    ratio = zero @ one.T
    form, planes = linalg.schur(ratio)
    paired = np.append(np.diag(form, -1), 0) != 0
    paired |= np.roll(paired, 1)
    # The eigenvalues 1 and -1 each come an even number of times, so they pair up once sorted.
    planes = planes[:, np.argsort(np.where(paired, 0, np.diag(form)), kind="stable")]
    planes[:, 0] *= np.sign(np.linalg.det(planes))
    form = planes.T @ ratio @ planes
    angles = np.arctan2(np.diag(form, -1)[::2], np.diag(form)[::2])
    root = np.kron(np.diag(np.cos(angles / 2)), _I) + np.kron(np.diag(np.sin(angles / 2)), TURN)
    _append_rotation(circuit, root.T @ planes.T @ zero, qubits)
    append_multiplexed(circuit, "y", np.append(angles, -angles), [*qubits[1:], selector], qubits[0])
    _append_rotation(circuit, planes, qubits)


def _cosine_sine(matrix: Floats) -> tuple[tuple[Floats, Floats], Floats, tuple[Floats, Floats]]:
    """SciPy's decomposition, with signs moved into the angles so that each block is a rotation."""
    half = len(matrix) // 2
    last, angles, first = linalg.cossin(matrix, half, half, separate=True)
    for after, before in zip(last, first, strict=True):
        if np.linalg.det(after) < 0:
            after[:, 0] *= -1
            before[0] *= -1
            angles[0] *= -1
    if np.linalg.det(first[0]) < 0:
        first[0][0] *= -1
        first[1][0] *= -1
        angles[0] += np.pi
    return last, angles, first
