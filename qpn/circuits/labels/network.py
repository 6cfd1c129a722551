"""The amplitude label of a sum of plane waves, as a linear combination of unitaries.

For K waves the label has K qubits, in a Johnson code: m ones and then zeros choose wave m, and
the complement chooses its mirror image. The phase theta_m of the chosen wave is then linear in the
label's bits b, as theta_0 - sum_j b_j (theta_j - theta_(j+1)) with theta_K = -theta_0. So one
`Coupling` applies it, where a selector of log K qubits would need a multiplexer on each input.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit

from qpn import limits
from qpn.arguments import checked
from qpn.circuits.experiment import Style
from qpn.circuits.fault_tolerant.labels import write_waves
from qpn.circuits.fault_tolerant.writer import Writer
from qpn.circuits.gates import place, put, turn, whole_number
from qpn.circuits.labels.base import coordinate_widths
from qpn.circuits.labels.coupling import Coupling, takes_differences
from qpn.circuits.labels.series import WaveLabelGate, bit_turns
from qpn.errors import InputError
from qpn.model.arrays import Floats


class NetworkLabelGate(WaveLabelGate):
    """The amplitude label of a sum of plane waves, such as a network of periodic neurons.

    It takes `|n>|0>` to `g(n) |n>|0>` plus other labels, for
    `g = Re sum_m c_m exp(2 pi i f_m . k)` and `k = n - 2**(bits - 1)`. The qubits are n_0, n_1,
    ..., each little-endian, and then the label. K waves take K label qubits, and one more if
    their sizes sum to less than 1. They cost K + 1 CX an input qubit, and under 6 K on the label.

    Args:
        frequencies: A row f_m for each wave, in cycles a grid step.
        terms: The c_m, whose sizes sum to at most 1.
        bits: The width of every coordinate, or of each.
        uniform: A promise that the inputs are in `|+>`, which saves a CX on each.
        tidy: False does not undo the choice of a wave, for a label that is traced out.

    Raises:
        InputError: For terms that are too large, or too many, or do not match the frequencies.

    Example:
        >>> import qpn
        >>> from qiskit.quantum_info import Operator
        >>> gate = qpn.circuits.NetworkLabelGate([[0.25], [0.5]], [0.75, 0.25], bits=2)
        >>> Operator(gate).data.diagonal()[:4].real.round(2).tolist()
        [-0.5, -0.25, 1.0, -0.25]
    """

    @checked
    def __init__(
        self,
        frequencies: ArrayLike,
        terms: ArrayLike,
        bits: int | Sequence[int],
        *,
        uniform: bool = False,
        tidy: bool = True,
    ) -> None:
        self.frequencies = np.array(frequencies, dtype=float, ndmin=2)
        self.terms = np.array(terms, dtype=complex).ravel()
        count = whole_number("the number of waves", len(self.terms), 1, limits.WAVES)
        if self.frequencies.shape[:-1] != (count,):
            raise InputError(f"give a row of frequencies for each of the {count} terms.")
        widths, norm = coordinate_widths(bits, self.frequencies.shape[1]), abs(self.terms).sum()
        super().__init__("network_label", widths, count, float(norm), uniform=uniform, tidy=tidy)

    @cached_property
    def _phases(self) -> Floats:
        """For each wave, the turns of each input bit, and last its phase at n = 0."""
        turns = bit_turns(self.frequencies, self.widths)
        centres = turns[:, np.cumsum(self.widths) - 1].sum(axis=1)
        return np.c_[turns, np.angle(self.terms) / math.tau - centres]

    @cached_property
    def _coupling(self) -> Coupling:
        steps = np.fmod(np.diff(self._phases, axis=0, append=-self._phases[:1]), 1)
        return Coupling(steps[:, :-1].T, self._phases[0, :-1], steps[:, -1])

    def _write_phases(self, writer: Writer, inputs: Sequence[int], hub: Sequence[int]) -> None:
        write_waves(writer, self._phases, inputs, hub)
        # The ending puts this back, as the ordinary coupling leaves it out.
        writer.phase -= float(self._phases[0, -1])

    def _choice(self, style: Style) -> QuantumCircuit:
        return self._choosing(as_differences=takes_differences(style, self.uniform))

    def _undo_choice(self, circuit: QuantumCircuit) -> float:
        place(
            circuit, self._choosing(as_differences=False).inverse(), circuit.qubits[: self.hub_bits]
        )
        return float(self._phases[0, -1])

    def _choosing(self, *, as_differences: bool) -> QuantumCircuit:
        """In the differences of its bits, the code is a sign and a single 1 at the wave's place."""
        circuit, sizes = QuantumCircuit(self.hub_bits), np.abs(self.terms)
        sign, *chain = circuit.qubits
        # First qubit m holds whether the wave is m or later.
        angles = np.arctan2(np.sqrt(sizes[:-1]), np.sqrt(sizes[:0:-1].cumsum()[::-1])) / math.tau
        put(circuit, "h", sign)
        if chain:
            turn(circuit, "ry", 0.5 - 2 * angles[0], chain[0])
        for (previous, qubit), angle in zip(pairwise(chain), angles[1:], strict=True):
            turn(circuit, "ry", angle, qubit)
            put(circuit, "cx", previous, qubit)
            turn(circuit, "ry", -angle, qubit)
        for previous, qubit in pairwise(chain):
            put(circuit, "cx", qubit, previous)
        for previous, qubit in () if as_differences else pairwise(circuit.qubits):
            put(circuit, "cx", previous, qubit)
        return circuit
