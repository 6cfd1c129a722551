"""One readout of one copy of a periodic neuron's example state."""

from dataclasses import dataclass

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit.library import DiagonalGate, UCRYGate
from qiskit.synthesis import synth_qft_full

from qpn.circuits.experiment import Experiment, Style
from qpn.model.arrays import Booleans
from qpn.model.readouts import Readout, ShiftReadout, Shots
from qpn.model.states import ArithmeticState, ExampleState, SeriesState, TableState
from qpn.model.labels import filter_vector


@dataclass(frozen=True, eq=False)
class NeuronExperiment(Experiment):
    """Its outcome bits are, little-endian: each window's y or the test bit, then the label."""

    state: ExampleState
    readout: Readout

    @property
    def outcome_widths(self) -> list[int]:
        if isinstance(self.readout, ShiftReadout):
            return [1]
        return [window.bits for window in self.readout.windows]

    @property
    def _label_qubits(self) -> int:
        state = self.state
        if isinstance(state, SeriesState):
            return (len(state.coefficients) + 1).bit_length()
        return state.label_bits or 1

    @property
    def _measures_label(self) -> bool:
        return isinstance(self.readout, ShiftReadout) or self.readout.filtered

    @property
    def num_qubits(self) -> int:
        work = self.state.phase_bits if isinstance(self.state, ArithmeticState) else 0
        inputs = sum(marginal.bits for marginal in self.state.marginals)
        return inputs + self._label_qubits + work + isinstance(self.readout, ShiftReadout)

    @property
    def num_bits(self) -> int:
        return sum(self.outcome_widths) + self._label_qubits * self._measures_label

    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        state, readout = self.state, self.readout
        xs = [QuantumRegister(m.bits, f"x{k}") for k, m in enumerate(state.marginals)]
        label = QuantumRegister(self._label_qubits, "label")
        qc = QuantumCircuit(*xs, label)

        def prepare(vector):
            part = QuantumCircuit(len(vector).bit_length() - 1)
            for level in reversed(range(part.num_qubits)):
                blocks = np.reshape(vector, (-1, 2, 1 << level))
                sizes = np.linalg.norm(blocks, axis=2) if level else blocks[:, :, 0]
                angles = 2 * np.arctan2(sizes[:, 1], sizes[:, 0])
                part.compose(
                    UCRYGate(angles.tolist()).definition, part.qubits[level:], inplace=True
                )
            return part

        def lookup(values, address):
            qc.h(label)
            if state.label_bits is None:
                phases = np.outer([1, -1], np.arccos(values))
            else:
                phases = np.pi * np.bitwise_count(np.arange(1 << len(label))[:, None] & values)
            qc.append(DiagonalGate(np.exp(1j * phases.ravel())), [*address, *label])
            qc.h(label)

        for x, marginal in zip(xs, state.marginals, strict=True):
            if marginal.is_uniform:
                qc.h(x)
            else:
                qc.compose(prepare(np.sqrt(marginal.probabilities)), x, inplace=True)
        if isinstance(state, TableState):
            lookup(state.values.ravel(order="F"), [q for x in xs for q in x])
        elif isinstance(state, SeriesState):
            terms, hs = np.zeros(1 << len(label), complex), np.zeros(1 << len(label))
            count = len(state.coefficients)
            terms[:count], hs[:count] = list(state.coefficients.values()), list(state.coefficients)
            spare = max(0.0, 1 - np.abs(terms).sum()) / 2
            terms[count : count + 2] = spare, -spare
            qc.compose(prepare(np.sqrt(np.abs(terms))), label, inplace=True)
            qc.append(DiagonalGate(np.exp(1j * np.angle(terms))), label)
            for x, frequency in zip(xs, state.frequencies, strict=True):
                for j, qubit in enumerate(x):
                    values = np.array([-1, 0] if j == len(x) - 1 else [0, 1]) * 2.0**j
                    turns = np.outer(values * frequency % 1, hs).ravel()
                    qc.append(DiagonalGate(np.exp(2j * np.pi * turns)), [*label, qubit])
            qc.compose(prepare(np.sqrt(np.abs(terms))).inverse(), label, inplace=True)
        else:
            work = QuantumRegister(state.phase_bits, "work")
            qc.add_register(work)
            add = qc.copy_empty_like()
            add.h(work)
            for m, target in enumerate(work):
                size = 1 << (len(work) - m)
                add.p(2 * np.pi * (state.offset % size / size), target)
                for x, increment in zip(xs, state.increments, strict=True):
                    for j, qubit in enumerate(x):
                        add.cp(2 * np.pi * ((increment << j) % size / size), qubit, target)
            add.compose(synth_qft_full(len(work), inverse=True), work, inplace=True)
            qc.compose(add, inplace=True)
            lookup(state.lookup, work[len(work) - state.table_bits :])
            qc.compose(add.inverse(), inplace=True)
        if self._measures_label and state.label_bits:
            qc.compose(prepare(filter_vector(state.label_bits)).inverse(), label, inplace=True)
        if isinstance(readout, ShiftReadout):
            x, probe, bit = (
                xs[readout.coordinate],
                QuantumRegister(1, "probe"),
                ClassicalRegister(1, "test"),
            )
            qc.add_register(probe, bit)
            qc.h(probe)
            qc.compose(synth_qft_full(len(x)), x, inplace=True)
            for j, qubit in enumerate(x):
                qc.cp(
                    2 * np.pi * ((readout.shift << j) % (1 << len(x)) / (1 << len(x))), probe, qubit
                )
            qc.h(probe)
            qc.measure(probe, bit)
        else:
            for k, window in enumerate(readout.windows):
                x = xs[window.coordinate][window.low : window.low + window.bits]
                for j, qubit in enumerate(x):
                    qc.p(-2 * np.pi * window.dither * 2.0 ** (j - len(x)), qubit)
                qc.compose(synth_qft_full(len(x), inverse=True), x, inplace=True)
                qc.add_register(ClassicalRegister(len(x), f"y{k}"))
                qc.measure(x, qc.cregs[-1])
        if self._measures_label:
            qc.add_register(ClassicalRegister(len(label), "flag"))
            qc.measure(label, qc.cregs[-1])
        return qc

    def decode(self, bits: Booleans) -> Shots:
        """Numbers from outcome bits of shape (shots, num_bits)."""
        widths = np.array(self.outcome_widths)
        starts, total = np.cumsum(widths) - widths, widths.sum()
        places = np.arange(total) - np.repeat(starts, widths)
        outcomes = np.add.reduceat(bits[:, :total].astype(np.int64) << places, starts, axis=1)
        return Shots(outcomes, ~bits[:, total:].any(axis=1))
