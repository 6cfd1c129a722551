"""Undo a state one qubit at a time, from the lowest up, and run the gates backwards.

Each step acts on the few lowest qubits left, and takes the lowest to |0>. The weight that it
leaves on |1> is lost, and these losses add up to the infidelity exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit

from qpn.circuits.loading.fitting import WIDEST_FIT, fitted_circuit
from qpn.circuits.loading.orthogonal import clearing_circuit
from qpn.model.arrays import Floats


@dataclass(frozen=True)
class Step:
    """Gates on the qubits from the cleared one up, and the weight that they fail to clear."""

    circuit: QuantumCircuit
    loss: float


def clearing_steps(cores: list[Floats], budget: float, *, fit: bool) -> Iterator[Step]:
    """One step for each qubit of a chain, with losses that sum to at most `budget`."""
    waiting = cores[::-1]
    # Rows are the values of the lowest qubits left, and columns the bond to the others.
    block = np.ones((1, 1))
    for left in range(len(cores), 0, -1):
        # Steps use about half of what they are allowed, and the last three need nothing.
        allowance = budget * 2 / max(2, left - 3)
        for width in range(1, left + 1):
            if len(block) < 1 << width:
                core = waiting.pop()
                block = np.vstack([block @ core[:, 0], block @ core[:, 1]])
            window = _as_window(block, width)
            basis, sizes, _ = np.linalg.svd(window, full_matrices=len(window) > window.shape[1])
            if np.sum(sizes[len(window) // 2 :] ** 2) <= allowance:
                break
        circuit = _step_circuit(basis, sizes, window, allowance, fit)
        moved = apply_gates(circuit, block)
        loss = float(np.sum(moved[1::2] ** 2))
        block, budget = moved[0::2], max(budget - loss, 0.0)
        yield Step(circuit, loss)


def _as_window(block: Floats, width: int) -> Floats:
    return np.hstack(np.split(block, len(block) >> width))


def _step_circuit(
    basis: Floats, sizes: Floats, window: Floats, allowance: float, fit: bool
) -> QuantumCircuit:
    if len(basis) == 2:
        # The last qubit's own amplitudes carry the sign of the whole state.
        zero, one = window[:, 0] if window.shape[1] == 1 else basis[:, 0]
        circuit = QuantumCircuit(1)
        circuit.ry(-2 * np.arctan2(one, zero), 0)
        return circuit
    exact = clearing_circuit(basis)
    if fit and exact.num_qubits <= WIDEST_FIT:
        state = basis[:, : len(sizes)] * sizes
        return fitted_circuit(state, allowance, exact.num_nonlocal_gates() - 1) or exact
    return exact


def apply_gates(circuit: QuantumCircuit, block: Floats) -> Floats:
    """RY, CZ and CX gates applied to each column. Qiskit's simulators take ten times as long."""
    values = np.arange(len(block))
    bits = {qubit: 1 << index for index, qubit in enumerate(circuit.qubits)}
    for gate in circuit.data:
        first, last = bits[gate.qubits[0]], bits[gate.qubits[-1]]
        is_set = (values & first != 0)[:, None]
        if gate.name == "ry":
            half = gate.params[0] / 2
            sines = np.where(is_set, np.sin(half), -np.sin(half))
            block = np.cos(half) * block + sines * block[values ^ first]
        elif gate.name == "cx":
            block = np.where(is_set, block[values ^ last], block)
        else:
            block = np.where(is_set & (values & last != 0)[:, None], -block, block)
    return block


def preparing_circuit(steps: list[Step]) -> QuantumCircuit:
    """The steps run backwards, with each run of RY gates on a qubit merged into one."""
    circuit = QuantumCircuit(len(steps))
    owed = [0.0] * len(steps)

    def settle(qubits: list[int]) -> None:
        for qubit in qubits:
            if owed[qubit]:
                circuit.ry(owed[qubit], qubit)
            owed[qubit] = 0.0

    for lowest, step in reversed(list(enumerate(steps))):
        places = {qubit: lowest + index for index, qubit in enumerate(step.circuit.qubits)}
        for gate in reversed(step.circuit.data):
            qubits = [places[qubit] for qubit in gate.qubits]
            if gate.name == "ry":
                owed[qubits[0]] -= gate.params[0]
            else:
                settle(qubits)
                circuit.append(gate.operation, qubits, copy=False)
    settle(list(range(len(steps))))
    return circuit
