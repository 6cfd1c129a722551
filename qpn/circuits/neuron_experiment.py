"""One readout of one copy of a periodic neuron's example state."""

from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit

from qpn.circuits.experiment import Experiment, Style
from qpn.model.arrays import Booleans
from qpn.model.readouts import Readout, ShiftReadout, Shots
from qpn.model.states import ExampleState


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
    def num_qubits(self) -> int:
        raise NotImplementedError

    @property
    def num_bits(self) -> int:
        raise NotImplementedError

    def circuit(self, style: Style | None = None) -> QuantumCircuit:
        raise NotImplementedError

    def decode(self, bits: Booleans) -> Shots:
        """Numbers from outcome bits of shape (shots, num_bits)."""
        widths = np.array(self.outcome_widths)
        starts, total = np.cumsum(widths) - widths, widths.sum()
        places = np.arange(total) - np.repeat(starts, widths)
        outcomes = np.add.reduceat(bits[:, :total].astype(np.int64) << places, starts, axis=1)
        return Shots(outcomes, ~bits[:, total:].any(axis=1))
