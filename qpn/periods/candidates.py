"""Candidate periods. They come from shots alone: nothing here can reach the table."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, special

from qpn.core.bounds import hoeffding_error
from qpn.model.arrays import Floats, Integers
from qpn.model.readouts import FourierReadout, Shots
from qpn.neurons.estimators.fractions import integer_period_candidates

Measured = Sequence[tuple[FourierReadout, Shots]]
"""Filtered readouts had the amplitude label, and the others the register label."""

# The chance that shots of random bits give any candidate.
_FALSE_ALARM = 1e-3
_WHOLE_CANDIDATES, _EXPANDED_OUTCOMES = 16, 256
# Lines that are proposed for their strength, and again for their height over the background.
_LINES = 2
# Half bins over which that background is taken.
_BACKGROUND_CELLS = 41
# The first peak of the autocorrelation that comes this near the highest is taken for the period.
_NEAR_HIGHEST = 0.8
# Lags a step, so that the narrowest pulse still shows near its full height.
_LAGS_PER_STEP = 4
# A little under two cycles, since a line is known only to half a bin.
_FEWEST_CYCLES = 1.7


class Proposal(NamedTuple):
    """A line that the shots showed, in cycles a step, and the harmonic that it may be."""

    line: float
    harmonic: int

    @property
    def period(self) -> float:
        return self.harmonic / self.line


def whole_periods(measured: Measured, probabilities: Floats, length: int) -> list[int]:
    """Propositions 1 and 4: candidates from the shots of the register label, likeliest first."""
    size, longest = len(probabilities), length // 2
    outcomes = np.rint(_positions(measured, size, filtered=False)).astype(int) % size
    if not len(outcomes):
        return []
    counts = np.bincount(outcomes, minlength=size)
    # What C(T)/C(0) would be if T were a period, leaving out what wraps around the grid.
    if_period = fft.irfft(np.abs(fft.rfft(np.sqrt(probabilities), 2 * size)) ** 2)[: longest + 1]
    # The shift is diagonal in the Fourier basis, so these shots estimate C(T) for every T.
    estimated = fft.rfft(counts).real[: longest + 1] / len(outcomes)
    noise = hoeffding_error(len(outcomes), _FALSE_ALARM / longest, span=2)
    supported = (estimated > noise) & (estimated > 0.5 * if_period - noise)
    commonest = Counter(outcomes.tolist()).most_common(_EXPANDED_OUTCOMES)
    by_fractions = integer_period_candidates(dict(commonest), size, longest)
    # Fractions need size >= period^2. Longer periods show as peaks of C(T).
    by_ratio = 1 + np.argsort(-(estimated / (if_period + noise))[1:], kind="stable")
    ranked = [*by_fractions[:_WHOLE_CANDIDATES], *by_ratio[:_WHOLE_CANDIDATES].tolist()]
    return [period for period in dict.fromkeys(ranked) if supported[period]]


def shot_spectrum(measured: Measured, size: int, *, filtered: bool = True) -> Integers:
    """Kept shots in each half bin: cell j is centred on (j + 1/2) / (2 size) cycles a step."""
    positions = _positions(measured, size, filtered=filtered) % size
    cells = (2 * np.minimum(positions, size - positions)).astype(int)
    return np.bincount(np.minimum(cells, size - 1), minlength=size)


def real_periods(measured: Measured, size: int, length: int) -> list[Proposal]:
    """Theorems 4 and 10: candidates from the shots of the amplitude label, likeliest first."""
    counts = shot_spectrum(measured, size).astype(float)
    frequencies = (np.arange(size) + 0.5) / (2 * size)
    heights = ndimage.convolve1d(counts, np.ones(3), mode="constant")
    chance = 3 * counts.mean()
    is_peak = (heights == ndimage.maximum_filter1d(heights, 5)) & (heights > 0)
    peaks = np.flatnonzero(is_peak & (frequencies * length > _FEWEST_CYCLES))
    # Under red noise a true line may be weak in the whole spectrum, and yet tower over its place.
    background = ndimage.median_filter(counts, _BACKGROUND_CELLS) + 1
    expected = np.minimum(chance, 3 * background[peaks])
    peaks = peaks[special.gammainc(heights[peaks], expected) < _FALSE_ALARM / size]
    prominence = heights / background
    moments = ndimage.convolve1d(counts * frequencies, np.ones(3), mode="constant")
    proposals: list[Proposal] = []
    for weights, order in ((counts, heights), (counts / background, prominence)):
        best = peaks[np.argsort(-order[peaks], kind="stable")][:_LINES]
        if lines := (moments[best] / heights[best]).tolist():
            proposals.append(Proposal(lines[0], _harmonic_by_lag(weights, lines[0], length)))
            proposals += [Proposal(line, 1) for line in lines]
    return [each for each in dict.fromkeys(proposals) if each.period * _FEWEST_CYCLES < length]


def _positions(measured: Measured, size: int, *, filtered: bool) -> Floats:
    """In bins. Only a transform of the whole register is of use."""
    parts = [
        shots.outcomes[shots.kept, 0] + readout.windows[0].dither
        for readout, shots in measured
        if readout.filtered == filtered and 1 << readout.windows[0].bits == size
    ]
    return np.concatenate([np.empty(0), *parts])


def _harmonic_by_lag(spectrum: Floats, line: float, length: int) -> int:
    """Which harmonic `line` is of the first high peak of the autocorrelation.

    All shots vote at once, which finds a train of pulses whose many lines are each faint.
    """
    correlation = fft.dct(spectrum, n=_LAGS_PER_STEP * len(spectrum))
    correlation = correlation[: int(_LAGS_PER_STEP * length / _FEWEST_CYCLES)]
    lags = np.arange(len(correlation)) / _LAGS_PER_STEP
    correlation[: np.argmax(correlation < 0)] = 0
    correlation /= 1 - lags / length
    first = np.argmax(correlation >= _NEAR_HIGHEST * correlation.max())
    return max(1, round(float(lags[first]) * line))
