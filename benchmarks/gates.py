"""CX counts of qpn's gates beside Qiskit's stock constructions, in one run.

Each pair is first run at a small size, where both must give the same state.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from loaders import transpiled
from qiskit.circuit import Gate, QuantumCircuit
from qiskit.circuit.library import ModularAdderGate, QFTGate, StatePreparation, UCRYGate
from qiskit.quantum_info import Statevector

from qpn.circuits.fourier import FourierGate
from qpn.circuits.labels.arithmetic import ArithmeticLabelGate
from qpn.circuits.labels.series import SeriesLabelGate
from qpn.circuits.shift import ShiftGate

LABEL_BITS, TABLE_BITS = 4, 6
_ANGLES = 2 * np.pi * np.arange(1 << TABLE_BITS) / (1 << TABLE_BITS)
TABLE = np.floor(7.9 * (0.6 * np.cos(_ANGLES) + 0.4 * np.cos(2 * _ANGLES))).astype(int) % 16
# For each D, the fewest label qubits that reach every harmonic from -D up: what each one adds.
HARMONIC_STEPS = {1: (2,), 2: (1, 3), 3: (1, 2, 4)}

Pair = tuple[QuantumCircuit, QuantumCircuit]


def alone(gate: Gate) -> QuantumCircuit:
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return circuit


def amplitude_label(dimension: int, bits: int, harmonics: int) -> Pair:
    """The stock circuit is the same sum of unitaries, with controlled phases."""
    rng = np.random.default_rng(dimension)
    frequencies, beta = rng.uniform(-0.1, 0.1, dimension), rng.dirichlet(np.ones(harmonics))
    terms = {sign * (j + 1): size / 2 for j, size in enumerate(beta) for sign in (1, -1)}
    steps, inputs = HARMONIC_STEPS[harmonics], dimension * bits
    choices = (np.arange(1 << len(steps))[:, None] >> np.arange(len(steps)) & 1) @ steps
    choose = StatePreparation(np.sqrt([terms.get(h, 0) for h in choices - harmonics]))
    stock = QuantumCircuit(inputs + len(steps))
    label = stock.qubits[inputs:]
    stock.append(choose, label)
    angles = 2 * np.pi * np.outer(frequencies, 2.0 ** np.arange(bits))
    for qubit, angle in enumerate(angles.ravel()):
        stock.p(-harmonics * angle, qubit)
        for control, step in zip(label, steps, strict=True):
            stock.cp(step * angle, control, qubit)
    for control, step in zip(label, steps, strict=True):
        stock.p(-step * angles[:, -1].sum(), control)
    stock.append(choose.inverse(), label)
    return alone(SeriesLabelGate(frequencies, terms, bits)), stock


def register_label(dimension: int, bits: int, measured: bool = False) -> Pair:
    """The stock circuit adds in the Fourier basis, looks up with UCRY gates, and uncomputes."""
    width, inputs = bits + 4, dimension * bits
    weights = (np.random.default_rng(dimension).integers(1 << width, size=dimension) | 1).tolist()
    gate = ArithmeticLabelGate(weights, TABLE, bits, phase_bits=width, label_bits=LABEL_BITS)
    add = QuantumCircuit(gate.num_qubits)
    label, work = add.qubits[inputs:-width], add.qubits[-width:]
    add.h(work)
    for qubit, place in np.ndindex(inputs, width):
        if turns := (weights[qubit // bits] << qubit % bits + place) % (1 << width):
            add.cp(2 * np.pi * turns / (1 << width), qubit, work[place])
    add.append(QFTGate(width).inverse(), work)
    stock = add.copy()
    for bit, target in enumerate(label):
        stock.append(UCRYGate(list(np.pi * (TABLE >> bit & 1))), [target, *work[-TABLE_BITS:]])
    return gate.measured_circuit() if measured else alone(gate), stock.compose(add.inverse())


def fourier_shift(bits: int, shift: int) -> Pair:
    stock = QuantumCircuit(1 + bits)
    stock.append(QFTGate(bits), stock.qubits[1:])
    for place in range(bits):
        stock.cp(2 * np.pi * (shift << place) / (1 << bits), 0, 1 + place)
    stock.append(QFTGate(bits).inverse(), stock.qubits[1:])
    return alone(ShiftGate(bits, shift, controlled=True)), stock


def ripple_shift(bits: int, shift: int) -> Pair:
    stock = QuantumCircuit(1 + 2 * bits)
    register, addend = stock.qubits[1 : 1 + bits], stock.qubits[1 + bits :]
    ones = [qubit for place, qubit in enumerate(addend) if shift >> place & 1]
    stock.cx(0, ones)
    stock.append(ModularAdderGate(bits), [*addend, *register])
    stock.cx(0, ones)
    return alone(ShiftGate(bits, shift, controlled=True, ripple=True)), stock


def transform(bits: int) -> Pair:
    """Neither circuit pays for swaps: the transpiler relabels the qubits instead."""
    ours = alone(FourierGate(bits))
    for qubit in range(bits // 2):
        ours.swap(qubit, bits - 1 - qubit)
    return ours, alone(QFTGate(bits).inverse())


def require_agreement(pair: Pair, inputs: int, *, label_zero_only: bool = False) -> None:
    """From a random state of the first qubits, both must end alike, up to a global phase."""
    start = [1, 1j] @ np.random.default_rng(0).normal(size=(2, 1 << inputs))
    padded = (np.pad(start, (0, (1 << circuit.num_qubits) - len(start))) for circuit in pair)
    ours, stock = (Statevector(v).evolve(c).data for v, c in zip(padded, pair, strict=True))
    ours, stock = (state[: len(start) if label_zero_only else len(ours)] for state in (ours, stock))
    overlap = np.vdot(stock, ours)
    if not np.allclose(ours, stock * overlap / abs(overlap), atol=1e-9):
        raise SystemExit(f"{pair[0].data[0].name} differs from the stock construction.")


def rows() -> Iterator[tuple[str, Callable[[], Pair]]]:
    for d, bits, harmonics in [(8, 8, 1), (8, 8, 2), (8, 8, 3), (5, 13, 2), (30, 6, 3)]:
        name = f"Amplitude label, d = {d}, {bits} bits, D = {harmonics}"
        yield name, partial(amplitude_label, d, bits, harmonics)
    for d, bits in [(2, 6), (4, 8), (8, 8), (3, 11), (20, 5)]:
        yield f"Register label, d = {d}, {bits} bits", partial(register_label, d, bits)
    yield "Register label, d = 8, 8 bits, measured", partial(register_label, 8, 8, measured=True)
    for bits, shift in [(8, 173), (16, 44_461), (11, 1365)]:
        yield f"Controlled shift, {bits} bits, ripple", partial(ripple_shift, bits, shift)
        yield f"Controlled shift, {bits} bits, Fourier", partial(fourier_shift, bits, shift)
    for bits in (8, 16):
        yield f"Fourier transform, {bits} bits", partial(transform, bits)


def main() -> None:
    for harmonics in HARMONIC_STEPS:
        require_agreement(amplitude_label(2, 3, harmonics), inputs=6, label_zero_only=True)
    require_agreement(register_label(2, 2), inputs=4)
    require_agreement(ripple_shift(5, 13), inputs=6)
    require_agreement(fourier_shift(5, 13), inputs=6)
    require_agreement(transform(5), inputs=5)
    print("| Circuit | Qubits | qpn | Qiskit | Ratio |\n|---|--:|--:|--:|--:|")
    for name, build in rows():
        pair = build()
        ours, stock = (transpiled(circuit).count_ops()["cx"] for circuit in pair)
        print(f"| {name} | {pair[0].num_qubits} | {ours:,} | {stock:,} | {stock / ours:.2f} |")


if __name__ == "__main__":
    main()
