import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Operator, Statevector
from scipy.linalg import block_diag

from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.circuits.multiplexer import append_multiplexed
from qpn.errors import InputError


@given(st.integers(1, 6), st.floats(0.1, 1), st.integers(0, 2**32))
def test_signed_and_sparse_vectors_are_exact(bits, density, seed):
    rng = np.random.default_rng(seed)
    vector = rng.normal(size=2**bits) * (rng.random(2**bits) < density)
    vector[rng.integers(2**bits)] = -1
    circuit = amplitudes_circuit(vector)
    assert np.allclose(Statevector(circuit).data, vector / np.linalg.norm(vector), atol=1e-12)
    assert circuit.num_nonlocal_gates() <= 2**bits - bits - 1


@pytest.mark.parametrize(
    "vector", [[1, 1], np.float32([3, 1, 2, 5]) / np.float32(39**0.5), [1e300, 1e300], [0, 1e-320]]
)
def test_vectors_are_normalised_before_synthesis(vector):
    expected = np.float64(vector) / np.max(vector)
    circuit = transpile(amplitudes_circuit(vector), basis_gates=["cx", "rz", "sx", "x"])
    assert np.allclose(Statevector(circuit).data, expected / np.linalg.norm(expected))


@pytest.mark.parametrize(
    "vector", [[0, 0], [1, np.nan], [np.inf, 1], [1], [1, 2, 3], [[1, 2], [3, 4]], [1j, 1]]
)
def test_unusable_vectors_are_refused(vector):
    with pytest.raises(InputError, match="amplitudes"):
        amplitudes_circuit(vector)


def test_a_product_state_needs_no_cx():
    assert amplitudes_circuit(np.kron([1, 2], np.kron([3, 1], [1, -1]))).num_nonlocal_gates() == 0


@pytest.mark.parametrize("axis", ["y", "z"])
@pytest.mark.parametrize(
    ("angles", "cost"),
    [([0.3], 0), ([0.3, 1, -2, 0.4, 5, 0.1, 0, 2], 8), ([0.3, 0.3, 1.0, 1.0] * 2, 2)],
)
def test_multiplexed_rotations(axis, angles, cost):
    circuit = QuantumCircuit(len(angles).bit_length())
    append_multiplexed(circuit, axis, np.array(angles), circuit.qubits[1:], circuit.qubits[0])
    pauli = {"y": np.array([[0, -1j], [1j, 0]]), "z": np.diag([1, -1])}[axis]
    blocks = [np.cos(angle / 2) * np.eye(2) - 1j * np.sin(angle / 2) * pauli for angle in angles]
    assert np.allclose(Operator(circuit).data, block_diag(*blocks))
    assert circuit.num_nonlocal_gates() == cost
