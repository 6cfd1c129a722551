"""Judging a candidate period by the inner product C(T): Algorithms 2 and 4, mended.

The printed thresholds on C(T) reject true periods and pass wrong ones (docs/paper.md). Here the
test is on the ratio C(T)/C(0), against the value that the candidate itself predicts.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Literal

import numpy as np
from scipy.special import betaincinv

from qpn.model.arrays import Floats
from qpn.model.marginals import Marginal
from qpn.model.observables import Answer
from qpn.neurons.estimators.comb import Comb, Ratio

Verdict = Literal["confirmed", "rejected", "inconclusive", "untested"]

# The chance that the true ratio lies beyond either end of its interval.
_TAIL = 0.01
# The share of its predicted contrast that a true period may lose to rounded labels, to harmonics
# that interfere on a short grid, and to the probe's own noise.
_SLACK = 0.15
PASS_MARK = 0.45
"""A confirmed period surely has this share of its expected contrast. Lower marks take fewer
shots, and pass periods that miss more of the spectrum."""
WEAKEST_THRESHOLD = 0.05
"""A device's noise is not flat, and can move the ratio by nearly this much."""
# The paper's cyclic shift is kept, unless negating the wrapped inputs gains this much contrast.
_CYCLIC_BONUS = 1.25
# An even shift leaves the lowest bit alone, which halves the gates of a slice, and so its noise.
_EVEN_BONUS = 1.15
# A shift by more of the grid than this is a short shift backwards, which any slow wave passes.
_LONGEST_PERIOD = 0.75


@dataclass(frozen=True)
class PeriodTrial:
    """One candidate period of one coordinate, in grid steps: where it came from, and its test.

    The contrast is the ratio less `baseline`.
    """

    coordinate: int
    period: float
    outcomes: tuple[float, float]
    convergent: tuple[int, int]
    """k/l, a convergent of the outcomes b/c. It proposes the period k q / b."""
    multiple: float
    """Above 1 where a line that is too faint for the test shows the period to be longer."""
    shift: int
    """T: the period as a whole number. 0 if no shift can test it."""
    ratio: float
    """The measured C(shift)/C(0), with its confidence interval in `ratio_low` and `ratio_high`.
    If the period is untested, it is what any Fourier shots say."""
    ratio_low: float
    ratio_high: float
    expected: float
    """The ratio if this is the period."""
    baseline: float
    """The ratio from the label's constant part alone, which no period changes."""
    threshold: float
    """The least contrast that a true period gives."""
    verdict: Verdict
    chosen: bool = False
    """Whether the coordinate's weight came from it."""
    wrap: int = 1
    """-1 if the test negates the inputs that the shift carries round the grid."""


@dataclass(frozen=True)
class Prediction:
    """What a shift gives if a candidate is the period. See `PeriodTrial`."""

    shift: int = 0
    expected: float = 0.0
    baseline: float = 0.0
    threshold: float = 0.0
    wrap: int = 1

    @property
    def contrast(self) -> float:
        return self.expected - self.baseline

    @property
    def can_decide(self) -> bool:
        return self.threshold >= WEAKEST_THRESHOLD


def line_ratios(marginal: Marginal, frequencies: Floats, shift: int, wrap: float = 1.0) -> Floats:
    """C(shift)/C(0) for a lone wave of each frequency, in bins.

    Inputs that stay on the grid move by T, and those that wrap round it by T - q.
    """
    amplitudes = marginal.lines.T
    stride, size = marginal.sketch.stride, marginal.size

    def overlap(steps: int) -> float:
        moved = min(round(steps / stride), len(amplitudes))
        return float(np.vdot(amplitudes[moved:], amplitudes[: len(amplitudes) - moved]))

    direct, wrapped = (
        overlap(steps) * np.cos(2 * np.pi * frequencies * (steps / size))
        for steps in (shift, size - shift)
    )
    return direct + wrap * wrapped


def predict(
    marginal: Marginal, comb: Comb, shift: int, visibility: float, doubt: float, wrap: float = 1
) -> Prediction:
    """The test of a comb that holds all of the spectrum but its noise, 1 - `visibility`.

    The threshold allows for the error of the comb's centre, and for `doubt` in its shares.
    """
    constant, lines = comb.shares[0], comb.shares[1:-1]
    shares = np.r_[constant, lines / max(lines.sum(), 1e-300) * max(0.0, visibility - constant)]
    centres = comb.centre + comb.error * np.array([0.0, -2.0, 2.0])
    ratios = line_ratios(marginal, np.outer(centres, np.arange(len(shares))), shift, wrap)
    baseline, contrasts = shares[0] * ratios[0, 0], ratios[:, 1:] @ shares[1:]
    expected = baseline + contrasts[0]
    spread = math.sqrt(max(0.0, ratios[0] ** 2 @ shares - expected**2))
    least = max(0.0, float((1 - _SLACK) * contrasts.min() - doubt * spread))
    return Prediction(shift, float(expected), float(baseline), least, -1 if wrap == -1 else 1)


@lru_cache(maxsize=4096)
def useful_shifts(marginal: Marginal, comb: Comb, visibility: float) -> list[tuple[int, int]]:
    """The shifts that can test a comb, each with its `ShiftReadout.wrap`, the best first.

    They are the period's floor and ceiling, as in the paper. If the grid holds a whole number of
    periods and a half, the wrapped inputs cancel the others unless they are negated.
    """
    period = marginal.size / max(comb.centre, 1e-9)
    if not 2 < period <= _LONGEST_PERIOD * marginal.size:
        return []
    even = _EVEN_BONUS / max(visibility, 0.1) ** 0.3
    merits = {
        (shift, wrap): contrast * (1 if shift % 2 else even) * _CYCLIC_BONUS ** (wrap > 0)
        for shift, wrap in product((math.floor(period), math.ceil(period)), (1, -1))
        if (contrast := predict(marginal, comb, shift, 1, 0, wrap).contrast) > WEAKEST_THRESHOLD
    }
    return sorted(merits, key=merits.__getitem__, reverse=True)


def judge(prediction: Prediction, ratio: Ratio) -> Verdict:
    """A contrast of the threshold or more is rejected with probability at most 1%.

    One below `PASS_MARK` of the expected is confirmed with probability at most 1%. In between,
    either answer may come. No period is confirmed against a threshold near 0.
    """
    low, high = ratio.low - prediction.baseline, ratio.high - prediction.baseline
    if high < prediction.threshold:
        return "rejected"
    if prediction.can_decide and low > PASS_MARK * prediction.contrast:
        return "confirmed"
    return "inconclusive"


def ratio_of_shots(zeros: int, kept: int) -> Ratio:
    """From a Hadamard test that read 0 in `zeros` of `kept` shots, by Clopper and Pearson."""
    ones = kept - zeros
    low = betaincinv(zeros, ones + 1, _TAIL) if zeros else 0.0
    high = betaincinv(zeros + 1, ones, 1 - _TAIL) if ones else 1.0
    return Ratio((zeros - ones) / max(kept, 1), float(2 * low - 1), float(2 * high - 1))


def ratio_of_answers(shifted: Answer, whole: Answer) -> Ratio:
    """From two queries, of C(T) and C(0), each anywhere within its error bar."""
    if whole.value <= whole.error:
        return Ratio()
    ends = [
        (shifted.value + up * shifted.error) / (whole.value + down * whole.error)
        for up in (-1, 1)
        for down in (-1, 1)
    ]
    return Ratio(*np.clip([shifted.value / whole.value, min(ends), max(ends)], -1, 1).tolist())
