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


class TableOracle(StateOracle):
    """Offers the table in two forms, and counts the copies of both together.

    `labels` numbers the distinct values from 0, and `amplitudes` scales them to between -1 and 1.
    """

    def __init__(
        self, marginal: Marginal, labels: Integers, amplitudes: Floats, backend: Backend, seed: int
    ) -> None:
        padding, label_bits = (
            (0, marginal.size - len(labels)),
            max(1, int(labels.max()).bit_length()),
        )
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
