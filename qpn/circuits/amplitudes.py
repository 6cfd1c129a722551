"""Exact preparation of a real vector: a tree of multiplexed RY rotations."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qpn.circuits.gates import place
from qpn.circuits.multiplexer import append_walk, free_start_terms, walsh_coefficients
from qpn.circuits.native import Diagonal
from qpn.errors import InputError
from qpn.model.arrays import Floats


def amplitudes_circuit(amplitudes: ArrayLike) -> QuantumCircuit:
    """RY and CX gates that take |0> to the normalised vector, signs included.

    Qubits are little-endian. On n qubits there are at most 2**n - n - 1 CX gates.
    """
    levels = _tree_angles(_checked(amplitudes))
    circuit = QuantumCircuit(len(levels), name="amplitudes")
    qubits = circuit.qubits
    for target in reversed(range(len(levels))):
        masks, angles = free_start_terms(walsh_coefficients(levels[target] - np.pi / 2))
        angles[0] += np.pi / 2
        controls = qubits[target + 1 :]
        append_walk(circuit, "y", masks, angles, controls, qubits[target], start=int(masks[0]))
    return circuit


def native_amplitudes(amplitudes: ArrayLike) -> QuantumCircuit:
    """The same tree for a simulator, with each level as one diagonal: RY is S H RZ H S^-1.

    Given several rows, it prepares the one that the qubits above select.
    """
    levels = _tree_angles(_checked(np.ravel(amplitudes)))
    circuit = QuantumCircuit(len(levels), name="amplitudes")
    for target in reversed(range(np.shape(amplitudes)[-1].bit_length() - 1)):
        circuit.h(target)
        entries = np.exp(np.outer(levels[target], [-0.5j, 0.5j]))
        place(circuit, Diagonal(entries), circuit.qubits[target:])
        circuit.h(target)
        circuit.s(target)
    return circuit


def _checked(amplitudes: ArrayLike) -> Floats:
    if np.iscomplexobj(amplitudes):
        raise InputError("the amplitudes must be real.")
    vector = np.asarray(amplitudes, dtype=float)
    if vector.ndim != 1 or vector.size < 2 or vector.size.bit_count() != 1:
        raise InputError(f"give 2, 4, 8, ... amplitudes in one row, not shape {vector.shape}.")
    peak = np.abs(vector).max()
    if not 0 < peak < np.inf:
        raise InputError("the amplitudes must be finite, and not all zero.")
    return vector / peak


def _tree_angles(vector: Floats) -> list[Floats]:
    """For each qubit, its RY angle for each value of the qubits above it."""
    levels = []
    while vector.size > 1:
        even, odd = vector[0::2], vector[1::2]
        vector = np.hypot(even, odd)
        angles = 2 * np.arctan2(odd, even)
        # A branch of no weight may take any angle. Repeating one keeps the series short.
        angles[vector == 0] = angles[vector.argmax()]
        levels.append(angles)
    return levels
