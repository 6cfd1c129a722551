"""Exact probabilities for a sum of plane waves, as a sum over pairs of them.

Each pair's term is a product over coordinates, so the cost is linear in the dimension.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qpn import limits
from qpn.model.arrays import Complexes, Floats, Integers
from qpn.model.marginals import Marginal
from qpn.model.readouts import Readout, ShiftReadout, Window
from qpn.neurons.emulation.labels import WaveLabel
from qpn.neurons.emulation.tables import require_bits, transform
from qpn.neurons.states import ExampleState

Factor = Callable[[int], Complexes]
"""From one harmonic to its inner products with every harmonic, for each reading."""


def series_probabilities(
    state: ExampleState, label: WaveLabel, readout: Readout
) -> tuple[Floats, Floats]:
    """The probability of each reading in a kept shot, and in any shot."""
    registers = [_Register(label, k, marginal) for k, marginal in enumerate(state.marginals)]
    if isinstance(readout, ShiftReadout):
        factors = {readout.coordinate: registers[readout.coordinate].shifted(readout)}
    else:
        factors = {w.coordinate: registers[w.coordinate].transformed(w) for w in readout.windows}
    start = label.matrix[0] * label.waves(label.accumulator.offset)[0]
    pairs = np.outer(start, start.conj())
    for coordinate, register in enumerate(registers):
        if coordinate not in factors:
            pairs = pairs * register.traced()

    kept, total = np.zeros(()), np.zeros(())
    for row, share in enumerate(label.shares):
        products = np.ones(len(pairs), dtype=complex)
        for factor in factors.values():
            products = np.einsum("j...,jy->j...y", products, factor(row))
        kept = kept + np.tensordot(pairs[row], products, 1).real
        total = total + share * products[row].real
    return kept, total


class _Register:
    """One coordinate. A uniform one is taken qubit by qubit, and so may have any width."""

    def __init__(self, label: WaveLabel, coordinate: int, marginal: Marginal) -> None:
        self._label, self._coordinate, self._marginal = label, coordinate, marginal

    def traced(self) -> Complexes:
        if self._marginal.is_uniform:
            return self._uniform_pairs(np.arange(self._marginal.bits))
        amplitudes = self._amplitudes()
        return amplitudes @ amplitudes.conj().T

    def transformed(self, window: Window) -> Factor:
        if self._marginal.is_uniform:
            inside = np.s_[window.low : window.low + window.bits]
            others = self._uniform_pairs(np.delete(np.arange(self._marginal.bits), inside))
            waves = self._waves(np.arange(1 << window.bits) << window.low)
            spectra = transform(waves * 2 ** (-window.bits / 2), 1, replace(window, low=0))[:, 0]
            return lambda row: others[row, :, None] * spectra[row] * spectra.conj()
        parts = transform(self._amplitudes(), 1, window)
        return lambda row: np.einsum("ry,jry->jy", parts[row], parts.conj())

    def shifted(self, readout: ShiftReadout) -> Factor:
        size = self._marginal.size
        shift = readout.shift % size
        if self._marginal.is_uniform:
            ahead, behind = self._waves(np.array([shift, size - shift])).T
            wrapped = readout.wrap * self._sums(shift) * behind.conj()
            crossed = (ahead[:, None] * self._sums(size - shift) + wrapped) / size
        else:
            amplitudes = self._amplitudes()
            moved = np.roll(amplitudes, shift, axis=1)
            moved[:, :shift] *= readout.wrap
            crossed = amplitudes @ moved.conj().T
        same, mixed = self.traced() / 2, (crossed + crossed.conj().T) / 4
        return np.stack([same + mixed, same - mixed], axis=2).__getitem__

    def _waves(self, values: Integers) -> Complexes:
        """With a row for each harmonic."""
        return self._label.waves(self._label.accumulator.moves(self._coordinate, values)).T

    def _amplitudes(self) -> Complexes:
        require_bits(self._marginal.bits, limits.TABLE_BITS, "bits in a non-uniform coordinate")
        return self._waves(np.arange(self._marginal.size)) * np.sqrt(self._marginal.probabilities)

    def _phases(self, qubits: Integers) -> Complexes:
        """The relative phase that each of these qubits gives each pair."""
        waves = self._waves(1 << qubits).T
        return waves[:, :, None] * waves[:, None].conj()

    def _uniform_pairs(self, qubits: Integers) -> Complexes:
        return ((1 + self._phases(qubits)) / 2).prod(axis=0)

    def _sums(self, count: int) -> Complexes:
        """The sum of each pair's relative phase over the first `count` values."""
        total = np.zeros((len(self._label.shares),) * 2, dtype=complex)
        block = total + 1
        for qubit, phases in enumerate(self._phases(np.arange(count.bit_length()))):
            if count >> qubit & 1:
                total = block + phases * total
            block = block * (1 + phases)
        return total
