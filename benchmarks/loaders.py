"""CX counts of qpn's distribution loaders beside Qiskit's constructions, in one run."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import StatePreparation, UCRYGate
from qiskit.quantum_info import Statevector
from qiskit.transpiler import TranspilerError
from scipy import stats

from qpn.circuits.loader import LoaderGate
from qpn.model.arrays import Floats
from qpn.model.marginals import DensityMarginal

DENSE_BITS = 16
# Past this, transpiling the stock circuits can take minutes.
STOCK_BITS = 12


def cases() -> Iterator[tuple[str, int, Any, float]]:
    """Name, bits, distribution and infidelity. The grid runs from -1 to 1."""
    for infidelity in (1e-4, 1e-8):
        yield "Gaussian, scale 1/4", 16, stats.norm(scale=1 / 4), infidelity
        yield "Gaussian, scale 2.5", 16, stats.norm(scale=2.5), infidelity
        yield "logistic, scale 1/8", 16, stats.logistic(scale=1 / 8), infidelity
    yield "Gaussian, scale 1/4", 10, stats.norm(scale=1 / 4), 1e-8
    yield "logistic, scale 1/8", 10, stats.logistic(scale=1 / 8), 1e-8
    yield "Gaussian, scale 1", 8, stats.norm(), 1e-8
    # No setting of the loader was chosen with these in view.
    yield "Gaussian, scale 0.11", 11, stats.norm(scale=0.11), 1e-8
    yield "Gaussian at 0.3, scale 0.4", 9, stats.norm(0.3, 0.4), 1e-6
    yield "logistic, scale 0.31", 12, stats.logistic(scale=0.31), 1e-8
    yield "generalized Gaussian, shape 8", 10, stats.gennorm(8, scale=0.7), 1e-6
    yield "skew normal, shape 4", 12, stats.skewnorm(4, -0.4, 0.5), 1e-6
    yield "Student's t, 2 degrees", 11, stats.t(2, scale=0.06), 1e-6
    yield "log-normal", 10, stats.lognorm(0.6, -0.9, 0.5), 1e-4
    yield "Gumbel", 12, stats.gumbel_r(-0.3, 0.17), 1e-8
    yield "trapezoid", 12, stats.trapezoid(0.2, 0.7, -0.83, 1.5), 1e-6
    yield "beta(2, 5)", 11, stats.beta(2, 5, -0.6, 1.3), 1e-6
    yield "Gaussian, scale 1/4", 100, stats.norm(scale=1 / 4), 1e-8
    yield "Gaussian at 0.3, scale 1e-9", 40, stats.norm(0.3, 1e-9), 1e-8
    yield "Cauchy, scale 1e-28", 100, stats.cauchy(scale=1e-28), 1e-8


def transpiled(circuit: QuantumCircuit) -> QuantumCircuit:
    gates = ["cx", "rz", "sx", "x", "if_else"]
    return transpile(circuit, basis_gates=gates, optimization_level=2, seed_transpiler=0)


def stock_count(circuit: QuantumCircuit) -> str:
    try:
        return f"{transpiled(circuit).count_ops().get('cx', 0):,}"
    except (TranspilerError, ValueError):
        return "fails"


def state_preparation(probabilities: Floats) -> QuantumCircuit:
    gate = StatePreparation(np.sqrt(probabilities))
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return circuit


def rotation_tree(probabilities: Floats) -> QuantumCircuit:
    circuit = QuantumCircuit(len(probabilities).bit_length() - 1)
    for target in reversed(range(circuit.num_qubits)):
        zero, one = np.sqrt(probabilities.reshape(-1, 2, 1 << target).sum(axis=2)).T
        circuit.append(UCRYGate(list(2 * np.arctan2(one, zero))), circuit.qubits[target:])
    return circuit


def main() -> None:
    print("| Distribution | Qubits | Asked | Reached | ms | qpn | UCRY tree | StatePreparation |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, bits, distribution, infidelity in cases():
        marginal = DensityMarginal(bits, 2.0 ** (1 - bits), distribution, infidelity)
        gate, start = LoaderGate(marginal), time.process_time()
        reached, seconds = gate.infidelity, time.process_time() - start
        ours, tree, stock = transpiled(gate.definition), "-", "-"
        if bits <= DENSE_BITS:
            probabilities = marginal.probabilities
            reached = 1 - abs(np.sqrt(probabilities) @ Statevector(ours).data) ** 2
        if bits <= STOCK_BITS:
            tree = stock_count(rotation_tree(probabilities))
            stock = stock_count(state_preparation(probabilities))
        cells = [name, bits, f"{infidelity:.0e}", f"{reached:.1e}", f"{1000 * seconds:.0f}"]
        cells += [ours.count_ops().get("cx", 0), tree, stock]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
