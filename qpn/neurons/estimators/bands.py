"""One coordinate's spectrum from statistical queries alone.

The mean of the printed observable (D.19) says nothing about w. A quantile of the spectrum stands in
for a Fourier sample, and bisection on P(kept and |y| < m) finds one in log q queries. The masses of
the bins beside each line give the rest of the digits.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.optimize import nnls

from qpn.model.arrays import Floats
from qpn.model.observables import Answer, FrequencyBand
from qpn.model.readouts import OutcomeHistogram, Window
from qpn.model.setting import Setting
from qpn.neurons.estimators.comb import SHORT_GRID_BITS, Bracket, Comb, CoordinateSpectrum, Data

DITHERS = (0.0, 0.5)
"""Both keep the spectrum symmetric, and one of them splits any line well between two bins."""
# Every line with more than a ninth of the spectrum holds one of these. They share most queries.
_QUANTILES = (np.arange(9) + 0.5) / 9
# In widths of a line: the bins this near hold nine tenths of it.
_NEAR = 1.25
# A bar from shots fails about once in a million times, so it is over three standard errors.
_SAMPLED_BAR = 3.0
# A cell is half a line wide, so this many points give its mass to well under 1%.
_POINTS_IN_A_CELL = 4

Ask = Callable[[Sequence[FrequencyBand]], list[Answer]]
"""From bands to the probability that a shot is kept and falls in each."""


def whole_band(setting: Setting, coordinate: int, dither: float = 0.0) -> FrequencyBand:
    return FrequencyBand(Window(coordinate, setting.bits, dither=dither), 0, setting.size // 2 + 1)


class BandSpectrum(CoordinateSpectrum):
    """Asks for each band's mass when it is first needed, and trusts it only to its error bar.

    Unless the answers are `sampled` from shots, each is taken to be off by its whole bar.
    """

    def __init__(
        self, setting: Setting, coordinate: int, ask: Ask, *, sampled: bool, dithered: bool
    ) -> None:
        super().__init__(setting, coordinate)
        self._dithered = dithered
        self._ask, self._bar = ask, _SAMPLED_BAR if sampled else 1.0
        self._answers: dict[FrequencyBand, Answer] = {}
        self._band = cache(self._new_band)
        self._cell, self._end = max(1, int(self.width / 2)), setting.size // 2 + 1
        [self.total] = self._masses([whole_band(setting, coordinate)])
        kept = max(self.total.value, self.total.error, 1e-300)
        self.doubt = self.total.error / kept / self._bar
        cells = [self._band(cell) for cell in sorted({*map(self._quantile, _QUANTILES)})]
        answers = self._masses(cells)
        self._has_line = any(
            answer.value - answer.error > 1.5 * kept * 2 * self._cell / setting.size
            for answer in answers
        )
        sizes = np.array([self._points(cell).mean() for cell in cells])
        masses = np.array([answer.value for answer in answers]).clip(min=0) * self._has_line
        self.histogram = OutcomeHistogram(np.r_[sizes, -sizes], np.r_[masses, masses])

    @property
    def faintest_share(self) -> float:
        """About the least share of the spectrum that the answers so far can tell from 0."""
        return min(answer.error for answer in self._answers.values()) / max(
            self.total.value, 1e-300
        )

    def shows_signal(self, comb: Comb) -> bool:
        return self._has_line

    def data(self, brackets: Sequence[Bracket], *, fine: bool) -> Data:
        fine |= self.setting.bits <= SHORT_GRID_BITS
        cells = sorted(
            {
                (cell, dither)
                for dither in DITHERS[: 1 + (fine and self._dithered)]
                for bracket in brackets
                for harmonic in range(self.setting.harmonics + 1)
                for cell in self._cells_near(harmonic * sum(bracket) / 2, dither)
            }
        )
        bands = [self._band(*cell) for cell in cells]
        answers = [*self._masses(bands), self.total]
        masses = np.array([answer.value for answer in answers])
        errors = np.array([answer.error for answer in answers]) / self._bar
        points = np.array([self._points(band) for band in bands])
        outcomes = np.array([self._outcomes_in(band) for band in bands])

        def weigh(lines: Floats, held: Floats | None) -> tuple[Floats, Floats]:
            in_cells = lines.reshape(len(lines), *points.shape, -1).mean(axis=2) * outcomes[:, None]
            models = np.concatenate([in_cells, np.ones_like(in_cells[:, :1])], axis=1)
            return _least_squares(models / errors[:, None], masses / errors, held)

        return Data(points.ravel(), weigh)

    def _masses(self, bands: Sequence[FrequencyBand]) -> list[Answer]:
        if new := [band for band in bands if band not in self._answers]:
            self._answers.update(zip(new, self._ask(new), strict=True))
        return [self._answers[band] for band in bands]

    def _quantile(self, share: float) -> int:
        """The cell in which the spectrum of |y| reaches this share of its mass."""
        low, high = 0, -(-self._end // self._cell)
        while high - low > 1:
            middle = (low + high) // 2
            cell = self._band(middle)
            [below] = self._masses([FrequencyBand(cell.window, 0, cell.low)])
            low, high = (middle, high) if below.value < share * self.total.value else (low, middle)
        return low

    def _new_band(self, cell: int, dither: float = 0.0) -> FrequencyBand:
        window = Window(self.coordinate, self.setting.bits, dither=dither)
        end = self._end - bool(dither)
        return FrequencyBand(window, cell * self._cell, min(end, (cell + 1) * self._cell))

    def _cells_near(self, frequency: float, dither: float) -> range:
        size = abs(math.remainder(frequency, self.setting.size)) - dither
        first, last = math.ceil(size - _NEAR * self.width), math.floor(size + _NEAR * self.width)
        last = min(last, self._end - 1 - bool(dither))
        return range(max(0, first) // self._cell, last // self._cell + 1)

    def _points(self, band: FrequencyBand) -> Floats:
        """Sizes that are spread evenly over a band's outcomes."""
        count = min(self._cell, _POINTS_IN_A_CELL)
        places = (np.arange(count) + 0.5) / count * (band.high - band.low)
        return band.low + band.window.dither + places - 0.5

    def _outcomes_in(self, band: FrequencyBand) -> int:
        """Without dither, 0 and q/2 are their own negatives."""
        lone = (band.low == 0) + (band.high == self._end)
        return 2 * (band.high - band.low) - (0 if band.window.dither else lone)


def _least_squares(models: Floats, masses: Floats, held: Floats | None) -> tuple[Floats, Floats]:
    """Shares that are not negative, and log-likelihoods, for each of some linear models."""
    if held is None:
        parts = np.array([nnls(model, masses, maxiter=100 * len(masses))[0] for model in models])
    else:
        shapes = models @ held
        parts = np.outer(shapes @ masses / np.sum(shapes**2, axis=1), held).clip(min=0)
    misfits = np.mean(((models @ parts[..., None])[..., 0] - masses) ** 2, axis=1)
    # A misfit beyond the error bars is the model's own error, which widens them.
    logs = -len(masses) / 2 * (np.minimum(misfits, 1) + np.log(np.maximum(misfits, 1)))
    parts[:, -1] += 1e-300
    return parts / parts.sum(axis=1, keepdims=True), logs
