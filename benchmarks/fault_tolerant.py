"""Toffoli and T counts of the exported fault-tolerant circuits, beside stock constructions.

With `methods`, the printed algorithm, the mended one and `joint`, which needs the extra estimator.
"""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gates import LABEL_BITS, TABLE
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Statevector
from qiskit.synthesis import gridsynth_rz
from scipy import stats

import qpn
from qpn.circuits.fault_tolerant.convert import design_of
from qpn.circuits.fault_tolerant.design import DEFAULT_ERROR, Design
from qpn.circuits.loader import loader_within
from qpn.neurons.fault_tolerant import StateDesigns
from qpn.neurons.requests import fourier_readout
from qpn.printing import Cell, cell_text

CIRCUITS = Path(__file__).parent.parent / "circuits"
SEED = 4111
CLIFFORD_T = ["cx", "cz", "h", "s", "sdg", "x", "z", "sx", "t", "tdg"]

Rows = Iterator[list[Cell]]


def exported(design: Design) -> tuple[QuantumCircuit, int, int]:
    """The circuit, its Toffolis and its T count in all, on the costliest path."""
    circuit = design.circuit()
    counts = Counter(circuit.count_ops())
    for step in circuit.get_instructions("if_else"):
        counts.update(step.operation.blocks[0].count_ops())
    total = 4 * counts["ccx"] + counts["t"] + counts["tdg"]
    if total != design.cost().t_total:
        raise SystemExit(f"{design.name}: the count is not that of the circuit.")
    return circuit, counts["ccx"], total


def stock_t(circuit: QuantumCircuit, error: float) -> int:
    """Qiskit's optimiser and its synthesis, with the error in norm split evenly over rotations."""

    def count(level: int) -> int:
        flat = transpile(circuit, basis_gates=[*CLIFFORD_T, "rz"], optimization_level=level)
        eighths = np.array([step.params[0] for step in flat.get_instructions("rz")]) * 4 / np.pi
        is_exact = np.abs(eighths - np.rint(eighths)) < 1e-9
        counts, angles = Counter(flat.count_ops()), eighths[~is_exact] * np.pi / 4
        for angle in angles:
            counts.update(gridsynth_rz(angle, 2 * error / len(angles)).count_ops())
        return counts["t"] + counts["tdg"] + int(np.sum(np.rint(eighths[is_exact]) % 2))

    return min(count(0), count(2))


def labels() -> Rows:
    yield [
        "d, bits",
        "Toffoli",
        "Work qubits",
        "At fewest: Toffoli",
        "Work qubits",
        "Pairs in place",
    ]
    rng = np.random.default_rng(SEED)
    sizes = [(8, 8), (2, 6), (3, 11), (4, 8), (5, 16), (6, 4), (12, 10), (16, 8), (20, 5), (32, 6)]
    for dimension, bits in [*sizes, (100, 8)]:
        increments = rng.integers(1 << bits + 4, size=dimension) | 1
        gate = qpn.circuits.ArithmeticLabelGate(
            increments, TABLE, bits, phase_bits=bits + 4, label_bits=LABEL_BITS
        )
        row: list[Cell] = [f"{dimension}, {bits}"]
        for design in (design_of(gate), design_of(gate).narrowest()):
            row += [exported(design)[1], design.cost().work_qubits]
        # The textbook count: for each pair of bits an AND and an adder, twice, and a QROM of 48.
        yield [*row, 2 * dimension * sum(bits + 4 - low for low in range(0, bits, 2)) + 48]
        if (dimension, bits) == sizes[0]:
            print(f"Within 32 work qubits: {exported(design_of(gate, work_qubits=32))[1]} Toffolis")


def loaders() -> Rows:
    yield ["Distribution", "Qubits", "Asked", "Reached", "T", "At best", "Stock", "Ratio"]
    gaussian, logistic = stats.norm, stats.logistic
    for name, density, bits, asked in [
        ("Gaussian, scale 1/4", gaussian(0, 0.25), 16, 1e-4),
        ("Gaussian, scale 1/4", gaussian(0, 0.25), 8, 1e-4),
        ("Gaussian, scale 1/4", gaussian(0, 0.25), 12, 1e-6),
        ("Gaussian, scale 1/4", gaussian(0, 0.25), 14, 1e-3),
        ("Gaussian, scale 0.15", gaussian(0, 0.15), 13, 1e-4),
        ("Gaussian, scale 0.4", gaussian(0, 0.4), 10, 1e-5),
        ("Gaussian, scale 1", gaussian(0, 1), 15, 1e-6),
        ("Gaussian at 0.3, scale 0.2", gaussian(0.3, 0.2), 11, 1e-4),
        ("logistic, scale 1/8", logistic(0, 0.125), 16, 1e-4),
        ("logistic, scale 0.3", logistic(0, 0.3), 9, 1e-6),
        ("Gumbel, scale 0.2", stats.gumbel_r(0, 0.2), 12, 1e-4),
    ]:
        step = 2.0 ** (1 - bits)
        inputs = {"distribution": density, "bits": bits, "step": step, "infidelity": asked}
        problem = qpn.Problem(target={"weights": [1.0], "beta": [1.0]}, inputs=inputs)
        design = StateDesigns(qpn.example_state(problem)).inputs()
        circuit, _, total = exported(design)
        target = np.sqrt(density.pdf(np.arange(1 << bits) * step - 1))
        merged = transpile(circuit, basis_gates=["u", "cx"], optimization_level=1)
        reached = 1 - abs(Statevector(merged).data @ target) ** 2 / (target @ target)
        plain, lost = loader_within(problem.setting.marginals[0], asked)
        # Stock is spared the bound too: its rotations' errors are taken to add in squares.
        stock = stock_t(plain, math.sqrt((asked - lost) * plain.count_ops()["ry"]))
        yield [name, bits, asked, reached, total, design.cost().best_t_total, stock, total / stock]


def fourier() -> Rows:
    yield ["Problem", "d, bits", "Toffoli", "T in all", "At best", "Stock", "Ratio"]
    rng = np.random.default_rng(SEED)
    for name in ("amplitude", "arithmetic"):
        first = qpn.load(CIRCUITS / f"{name}.toml")
        cases = [(first, DEFAULT_ERROR)]
        for dimension, bits in [
            (1, 8),
            (3, 4),
            (2, 9),
            (3, 7),
            (4, 6),
            (5, 3),
            (5, 5),
            (6, 4),
            (7, 6),
            (8, 8),
        ]:
            weights = rng.uniform(-1, 1, dimension).tolist()
            inputs, label = {"bits": bits}, {}
            if name == "arithmetic":
                inputs["scale"], label = 2.0 ** (bits - 4), {"phase_bits": max(6, bits + 2)}
            changed = first.replace(target={"weights": weights}, inputs=inputs, label=label)
            cases.append((changed, DEFAULT_ERROR))
        for problem, error in cases:
            design = StateDesigns(qpn.example_state(problem), error).measured(
                fourier_readout(problem)
            )
            _, toffolis, total = exported(design)
            stock = stock_t(qpn.circuits.fourier_circuit(problem), error)
            size = f"{problem.setting.dimension}, {problem.setting.bits}"
            best = design.cost().best_t_total
            yield [name, size, toffolis, total, best, stock, total / stock]


def methods() -> Rows:
    yield [
        *("d", "Method", "Label", "Logical qubits", "Toffoli", "T", "T in all", "At best"),
        *("Copies", "Physical qubits", "Hours"),
    ]
    for dimension in (2, 100, 1000):
        weights = np.random.default_rng(SEED).uniform(0.5, 1, dimension)
        target = {"weights": (weights / np.linalg.norm(weights)).tolist(), "beta": [0.6, 0.4]}
        inputs = {"distribution": "uniform", "bits": 8, "step": 1 / 8}
        register, amplitude = (
            qpn.fault_tolerant_resources(
                qpn.Problem(
                    target=target,
                    inputs=inputs,
                    label={"encoding": encoding},
                    prior={"harmonics": 2},
                ),
                epsilon=0.1,
                paper=encoding == "register",
                hardware=qpn.Hardware(),
            )
            for encoding in ("register", "amplitude")
        )
        for name, label, found in [
            ("printed", "register", register.paper),
            *((name, "register", register) for name in ("qsq", "hallgren", "joint")),
            ("joint", "amplitude", amplitude),
        ]:
            method = found.methods[name]
            cost = method.circuit
            yield [
                *(dimension, name, label, cost.logical_qubits, cost.toffoli_gates, cost.t_gates),
                *(cost.t_total, cost.best_t_total, method.copies),
                *(method.physical_qubits or "none found", method.hours or "none found"),
            ]


def show(rows: Rows) -> None:
    start, (heading, *body) = time.process_time(), rows
    rule = "|".join("---" if isinstance(cell, str) else "--:" for cell in body[0])
    print(f"| {' | '.join(map(str, heading))} |\n|{rule}|")
    for row in body:
        print(f"| {' | '.join(map(cell_text, row))} |")
    print(f"({time.process_time() - start:.0f} CPU seconds)\n", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (labels, loaders, fourier, methods)}
    for chosen in sys.argv[1:] or tables:
        show(tables[chosen]())
