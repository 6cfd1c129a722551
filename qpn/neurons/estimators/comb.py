"""One coordinate's spectrum as a comb: lines at the multiples of one frequency, over a flat floor.

Sizes and frequencies are in bins. A fit never leaves the range that it is given, so it sharpens a
candidate, and cannot find one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.readouts import OutcomeHistogram
from qpn.model.setting import Setting
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.estimators.samples import FourierSamples

CONVINCING = 5.0
"""A gain in log-likelihood that a few free shares reach by chance under once in 100 times."""
# The share of a line that is smeared, for the search and for the last digits. Smear fills a line's
# zeros, which carry much of the information but give the likelihood false maxima.
_SEARCH_BLUR, _LEAST_BLUR = 0.3, 0.003
# Noise pulls a line sideways by an amount that no more data remove. In widths, for all noise.
_BIAS_PER_NOISE = 0.06
SHORT_GRID_BITS = 5
"""On so few bits much of a shift wraps round, and predicting that part takes a sharp frequency."""
# Centres in one scan, a twelfth of a bin apart, and steps that settle the shares to about 1%.
_GRID, _EM_STEPS = np.linspace(-1, 1, 25), 12


class Bracket(NamedTuple):
    """The frequencies that a fit may choose from."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Comb:
    """A fitted fundamental frequency, with its standard error."""

    centre: float
    error: float
    shares: Floats
    """The share of the kept spectrum with |h| = 0, 1, 2, ..., and last the share that is flat."""
    evidence: float
    """A log-likelihood, which compares with those of the same call to `CoordinateSpectrum.fit`."""

    @property
    def clean_share(self) -> float:
        return float(1 - self.shares[-1])

    @property
    def strongest(self) -> int:
        return int(self.shares[1:-1].argmax()) + 1

    def harmonics(self, least_share: float) -> list[int]:
        """The harmonics that hold this share of all lines but the constant's, or else the first."""
        lines = self.shares[1:-1]
        return (np.flatnonzero(lines > least_share * lines.sum()) + 1).tolist() or [1]


@dataclass(frozen=True)
class Ratio:
    """A measured C(T)/C(0), with its confidence interval."""

    value: float = 0.0
    low: float = -1.0
    high: float = 1.0
    wrap: float | None = None
    """In Fourier shots, the weight that dither leaves to the inputs that wrap round the grid."""


@dataclass(frozen=True, eq=False)
class Data:
    """What a fit works from."""

    sizes: Floats
    weigh: Callable[[Floats, Floats | None], tuple[Floats, Floats]]
    """From the lines at `sizes`, and any shares to hold, to shares and log-likelihoods."""


class CoordinateSpectrum(ABC):
    """What is known of one coordinate's Fourier outcomes: single shots, or answers to queries."""

    histogram: OutcomeHistogram
    """The outcomes that Algorithm 1 may pair."""
    doubt: float
    """Twice the standard error of a share of one half."""

    def __init__(self, setting: Setting, coordinate: int) -> None:
        self.setting, self.coordinate = setting, coordinate
        self.marginal = setting.sections[coordinate]
        self._peaks = Peaks.of((self.marginal,))
        self.width = max(1.0, float(self._peaks.widths[0]))
        """A bin, or a line's width if that is more."""
        self._fits: dict[tuple[object, ...], list[Comb]] = {}

    @abstractmethod
    def shows_signal(self, comb: Comb) -> bool:
        """Whether uniformly random outcomes could not have given this fit."""

    @abstractmethod
    def data(self, brackets: Sequence[Bracket], *, fine: bool) -> Data:
        """The data that bear on these combs. `fine` asks for all that can sharpen them."""

    def ratio(self, shift: int) -> Ratio:
        """What the spectrum itself says of C(shift)/C(0), if anything."""
        return Ratio()

    def fit(
        self, brackets: Sequence[Bracket], shares: Floats | None = None, *, fine: bool = False
    ) -> list[Comb]:
        """The likeliest comb within each bracket, with the lines' `shares` if they are known."""
        key = (*brackets, None if shares is None else shares.tobytes(), fine)
        if key not in self._fits:
            data = self.data(brackets, fine=fine)
            self._fits[key] = [self._fit(data, bracket, shares) for bracket in brackets]
        return self._fits[key]

    def lines(self, sizes: Floats, centres: Floats, blur: float) -> Floats:
        """The chance of an outcome of each size, by centre, size and entry of `Comb.shares`."""
        peaks = self._peaks
        places = centres[:, None, None] * np.arange(self.setting.harmonics + 1)
        chances = np.full((len(centres), len(sizes), self.setting.harmonics + 2), 1 / peaks.size)
        offsets = peaks.wrap(np.stack([sizes[:, None] - places, sizes[:, None] + places]))
        both = (1 - blur) * peaks.sharp(offsets) + blur * peaks.broad(offsets)
        chances[..., :-1] = both.mean(axis=0)
        return chances

    def _fit(self, data: Data, bracket: Bracket, held: Floats | None) -> Comb:
        rough = self._scan(data, bracket, held, _SEARCH_BLUR)
        low, high = rough.centre - 5 * rough.error, rough.centre + 5 * rough.error
        near = Bracket(max(bracket.low, low), min(bracket.high, high))
        comb = self._scan(data, near, held, _LEAST_BLUR)
        bias = _BIAS_PER_NOISE * comb.shares[-1] * self.width
        return replace(comb, error=math.hypot(comb.error, bias))

    def _scan(self, data: Data, bracket: Bracket, held: Floats | None, blur: float) -> Comb:
        """The posterior's mean and spread, on a grid that closes in until it resolves them."""
        while True:
            middle, radius = (bracket.low + bracket.high) / 2, (bracket.high - bracket.low) / 2
            centres = middle + radius * _GRID if radius else np.array([middle])
            shares, logs = data.weigh(self.lines(data.sizes, centres, blur), held)
            best, spacing = int(logs.argmax()), radius * (_GRID[1] - _GRID[0])
            posterior = np.exp(logs - logs[best])
            posterior /= posterior.sum()
            mean = float(posterior @ centres)
            spread = math.sqrt(posterior @ (centres - mean) ** 2)
            if spread >= spacing / 2 or spacing < 1e-4 * self.width:
                return Comb(mean, math.hypot(spread, spacing / 3), shares[best], float(logs[best]))
            bracket = Bracket(
                max(bracket.low, mean - 3 * spacing), min(bracket.high, mean + 3 * spacing)
            )


class ShotSpectrum(CoordinateSpectrum):
    """Single kept shots, fitted by their likelihood."""

    def __init__(self, setting: Setting, coordinate: int, samples: FourierSamples) -> None:
        super().__init__(setting, coordinate)
        self.histogram = samples.spectra()[0]
        self.copies, self.kept = len(samples.kept), int(samples.kept.sum())
        self.doubt = 1 / math.sqrt(max(1, self.kept))

    def shows_signal(self, comb: Comb) -> bool:
        # One shot can always be fitted exactly, and each free share gains a little more by chance.
        by_chance = math.log(2 * self.setting.size) + self.setting.harmonics + CONVINCING
        return comb.evidence > by_chance

    def data(self, brackets: Sequence[Bracket], *, fine: bool) -> Data:
        return Data(self._tally[0], self._weigh)

    def ratio(self, shift: int) -> Ratio:
        """The shift is diagonal in the Fourier basis, so each shot measures it too."""
        if not self.kept:
            return Ratio()
        positions = self.histogram.positions
        values = np.cos(2 * np.pi * positions * (shift / self.setting.size))
        mean, reach = float(values.mean()), 2.4 * self.doubt * math.hypot(values.std(), self.doubt)
        wrap = float(np.cos(2 * np.pi * (positions % 1)).mean())
        return Ratio(mean, max(-1.0, mean - reach), min(1.0, mean + reach), wrap)

    @cached_property
    def _tally(self) -> tuple[Floats, Floats]:
        sizes, counts = np.unique(np.abs(self.histogram.positions), return_counts=True)
        return sizes, counts.astype(float)

    def _weigh(self, lines: Floats, held: Floats | None) -> tuple[Floats, Floats]:
        """Expectation-maximisation, at all centres at once. Random outcomes have evidence 0."""
        counts, (centres, _, parts) = self._tally[1], lines.shape
        shares = np.tile(np.full(parts, 1 / parts) if held is None else held, (centres, 1))
        for _ in range(_EM_STEPS * (held is None)):
            pulls = (counts / (lines @ shares[..., None])[..., 0])[:, None] @ lines
            shares = shares * pulls[:, 0] + 1e-3
            shares /= shares.sum(axis=1, keepdims=True)
        return shares, np.log(self.setting.size * (lines @ shares[..., None])[..., 0]) @ counts
