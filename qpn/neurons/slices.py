"""A readout of one slice of a state. Slices come in thousands, and differ only in their tables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit

from qpn.circuits.amplitudes import native_amplitudes
from qpn.circuits.experiment import Style
from qpn.circuits.gates import place
from qpn.circuits.labels.base import Wires
from qpn.circuits.labels.table import TableLabelGate
from qpn.model.arrays import Floats
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal
from qpn.model.readouts import ShiftReadout
from qpn.neurons.experiment import Angles, NeuronExperiment
from qpn.neurons.preparation import write_inputs
from qpn.neurons.states import TableState


@dataclass(frozen=True, eq=False)
class SliceExperiment(NeuronExperiment):
    """Its template leaves the table open, and a simulator may run many as one stack."""

    state: TableState

    @cached_property
    def num_qubits(self) -> int:
        is_test = isinstance(self.readout, ShiftReadout)
        return sum(self.state.widths) + (self.state.label_bits or 1) + is_test

    @cached_property
    def num_bits(self) -> int:
        flags = (self.state.label_bits or 1) * self.readout.filtered
        return sum(self.readout.outcome_widths) + flags

    @property
    def template_key(self) -> Hashable:
        return self.state.marginals, self.state.label_bits, self._open_readout

    @cached_property
    def angles(self) -> Floats:
        """The table's, and then the dither's."""
        return np.r_[cast(TableLabelGate, self._label).angles, super().angles]

    def _write_state(
        self, circuit: QuantumCircuit, qubits: Sequence[Qubit], style: Style, angles: Angles = ()
    ) -> Wires:
        if not angles:
            return super()._write_state(circuit, qubits, style)
        wires = self._label.wires(qubits, style)
        write_inputs(circuit, self.state.distribution, wires.inputs, style)
        cast(TableLabelGate, self._label).write_open(circuit, wires, angles)
        return self._write_filter(circuit, wires, style)

    @property
    def stack_key(self) -> Hashable:
        return self.readout, self.state.values.shape, self.state.label_bits

    @classmethod
    def stack(cls, experiments: Sequence[Self]) -> tuple[QuantumCircuit, Sequence[Qubit]]:
        """The selector is one more coordinate of the table, which the readout traces out."""
        states, style = [experiment.state for experiment in experiments], Style(native=True)
        inputs = (*states[0].marginals, DensityMarginal(len(states).bit_length() - 1))
        tables = np.stack([state.values for state in states], axis=-1)
        state = TableState(ProductDistribution(inputs), tables, states[0].label_bits)
        whole = cls(state, experiments[0].readout)
        circuit, label = whole._empty_circuit(style), whole._label
        *windows, selector = circuit.qregs[: len(inputs)]
        circuit.h(selector)
        for k, qubits in enumerate(windows):
            if len({each.marginals[k] for each in states}) == 1:
                write_inputs(circuit, ProductDistribution(inputs[k : k + 1]), qubits, style)
            else:
                roots = np.sqrt([each.marginals[k].probabilities for each in states])
                place(circuit, native_amplitudes(roots), [*qubits, *selector])
        wires = label.write(circuit, label.wires(circuit.qubits[: label.num_qubits], style), style)
        wires = whole._write_filter(circuit, wires, style)
        return whole._write_readout(circuit, wires, style), selector
