"""Checks that every gate must pass."""

import io

import numpy as np
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.quantum_info import Operator, Statevector

from qpn.circuits import Cost


def alone(gate):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return circuit


def check_cost(formula, circuit):
    """Widths and two-qubit gates are exact, and the bounds are not slack."""
    counted = Cost.of(circuit)
    assert (formula.qubits, formula.two_qubit_gates) == (counted.qubits, counted.two_qubit_gates)
    assert counted.rotations <= formula.rotations
    assert counted.depth <= formula.depth <= max(counted.two_qubit_gates, 3 * counted.depth + 4)


def applied(gate, inputs):
    """The gate's output when its first qubits hold `inputs` and the rest are 0, by row of rest."""
    vector = np.zeros(1 << gate.num_qubits, dtype=complex)
    vector[: len(inputs)] = inputs
    return Statevector(vector).evolve(gate).data.reshape(-1, len(inputs))


def random_vector(bits, rng):
    vector = rng.normal(size=1 << bits) + 1j * rng.normal(size=1 << bits)
    return vector / np.linalg.norm(vector)


def reloaded(circuit):
    """The circuit back from QPY, and back from OpenQASM 3."""
    buffer = io.BytesIO()
    qpy.dump(circuit, buffer)
    return qpy.load(io.BytesIO(buffer.getvalue()))[0], qasm3.loads(qasm3.dumps(circuit))


def matrix(gate):
    return Operator(gate).data
