"""The oracle of a table of values f(0), f(1), ..., padded with zero amplitude to a power of two."""

from typing import Self

import numpy as np

from qpn.backends.base import Backend
from qpn.model.arrays import Floats, Integers
from qpn.model.marginals import Marginal
from qpn.model.setting import Setting
from qpn.model.states import TableState
from qpn.oracles.states import StateOracle

_HARMONICS = 8
_QUBITS, _FEWEST_LABEL_BITS = 20, 2


class TableOracle(StateOracle):
    """Offers the table in two forms, and counts the copies of both together.

    `labels` numbers the distinct values from 0, and `amplitudes` scales them to between -1 and 1.
    """

    def __init__(
        self, marginal: Marginal, labels: Integers, amplitudes: Floats, backend: Backend, seed: int
    ) -> None:
        padding = (0, marginal.size - len(labels))
        label_bits = max(1, int(labels.max()).bit_length())
        affordable = max(_FEWEST_LABEL_BITS, _QUBITS - marginal.bits)
        if label_bits > affordable:
            # Values that share labels at random keep the period, and waste few shots on y = 0.
            label_bits = affordable
            labels = np.random.default_rng(seed).permutation(int(labels.max()) + 1)[labels]
            labels %= 1 << label_bits
        self._by_register = TableState((marginal,), np.pad(labels, padding), label_bits)
        self._by_amplitude = TableState((marginal,), np.pad(amplitudes, padding), None)
        self.setting = Setting((marginal,), 1.0, None, _HARMONICS, weight_bound=0.5)
        super().__init__(self._by_amplitude, backend, seed=seed, budget=None)

    def with_register_label(self) -> Self:
        self._state = self._by_register
        return self

    def with_amplitude_label(self) -> Self:
        self._state = self._by_amplitude
        return self
