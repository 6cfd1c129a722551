"""From the shots' candidates to the fundamental, by fits to the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from qpn.model.arrays import Floats
from qpn.periods import check
from qpn.periods.candidates import Proposal
from qpn.periods.noise import evidence
from qpn.periods.repeats import divisors
from qpn.periods.series import TimeSeries
from qpn.periods.trend import levelled
from qpn.periods.waves import MOST_HARMONICS, Fitter, Wave

# Nats of evidence for the lines that a multiple adds. Noise gives the first about 1 time in 200,
# which casts doubt. At the second the multiple is taken, and at the third it is beyond doubt.
_DOUBT, _TAKE, _SURE = 6.5, 10.0, 13.0
# Two fits whose costs are within this many nats cannot be told apart.
_TOO_CLOSE = 2.0
# Multiples that are screened in the residual, and the nats that earn one a fit.
_MOST_MULTIPLE, _SCREEN = 64, 3.0
# A residual within this factor of the rounding's variance has lines, but only the rounding's own.
_ONLY_ROUNDING = 1.1
# With fewer cycles than this, a multiple's lines crowd the noise, and the screen is blind.
_FEW_CYCLES = 16
# A candidate is not fitted if its lines hold under this share of what a proven wave explains.
_WORTH_FITTING = 0.6
# Past this many values times harmonics, a quick fit must show something before the full one.
_SLOW_FIT = 1 << 23
# Nats by which later harmonics must stand over the noise beside them, on average. Noise gives 1.
_OWN_LINE = 2.0
# A harmonic past this one that towers over its neighbours may be another cycle.
_FEWEST_FAST = 12
_OVERSAMPLING, _SCANNED_HARMONICS = 4, 64
_MOST_MOVES = 4


@dataclass
class Refined:
    """The fundamental, the candidate that led to it, and any period that is as likely."""

    wave: Wave
    proposal: Proposal
    rival: float | None = None
    tried: list[float] = field(default_factory=list)


def refine(series: TimeSeries, proposals: Sequence[Proposal]) -> Refined | None:
    """Fit each candidate within its own uncertainty, then settle the best against its relatives."""
    fitter = Fitter(series)
    spectrum = _Periodogram(levelled(series.numbers, series.known), series.count)
    starts = sorted(((*spectrum.scan(each), each) for each in proposals), reverse=True)
    fits: list[tuple[Wave, Proposal]] = []
    tried = []
    for power, frequency, proposal in starts:
        proven = [wave.powers.sum() for wave, _ in fits if check.stands_out(wave)]
        if any(_same(wave, 1 / frequency) for wave, _ in fits):
            continue
        is_faint = power < _WORTH_FITTING * max(proven, default=0)
        if is_faint or (_is_slow(fitter, frequency) and not check.shows(fitter.glance(frequency))):
            tried.append(1 / frequency)
        elif check.fits_twice(wave := fitter.fit(frequency)):
            fits.append((wave, proposal))
    if not fits:
        return None
    fits.sort(key=lambda fit: _rank(fit[0]))
    found = Refined(*fits[0], tried=[wave.period for wave, _ in fits] + tried)
    for _ in range(_MOST_MOVES):
        found.rival = None
        if not (_shorten(found) or _lengthen(found)):
            break
    for other, _ in fits:
        if other.cost < found.wave.cost + _TOO_CLOSE and not _related(other, found.wave):
            found.rival = other.period
    whole, found.wave = found.wave, _without_misleading_lines(found.wave)
    if found.wave.powers.sum() < whole.powers.max():
        # The faster cycle is the main one, and the slow one may be its fundamental or not.
        found.rival = found.wave.period
        found.wave = whole.fitter.fit(whole.lines[whole.powers.argmax()])
    periods = [found.wave.period]
    for period in found.tried:
        if all(abs(1 / period - 1 / other) * len(series) > 0.25 for other in periods):
            periods.append(period)
    found.tried = periods
    return found


def _rank(wave: Wave) -> tuple[bool, bool, bool, float]:
    """A wave comes late if its strongest line is an alias, which may be any other cycle's."""
    is_borrowed = 1 + wave.powers.argmax() > wave.period / 2 + 0.01
    return not check.stands_out(wave), not check.shows(wave), bool(is_borrowed), wave.cost


def _shorten(found: Refined) -> bool:
    """Move to T / d if the lines that it lacks are not real."""
    wave = found.wave
    surprises = wave.noise.level(wave.lines).surprise(wave.powers)
    clearest = {1 + int(np.argmax(surprises)), 1 + int(np.argmax(wave.powers))}
    for parts in sorted({d for h in clearest for d in divisors(h)[1:]}, reverse=True):
        if parts * wave.frequency < 0.5 + 0.5 / wave.fitter.length:
            found.tried.append(wave.period / parts)
            support = _support(wave, parts)
            if support < _TAKE:
                found.wave = wave.fitter.fit(parts * wave.frequency)
                return True
            if support < _SURE:
                found.rival = wave.period / parts
    return False


def _lengthen(found: Refined) -> bool:
    """Move to m T if the lines that it adds are real."""
    wave, taken = found.wave, []
    for multiple in _likely_multiples(wave):
        long = wave.fitter.fit(wave.frequency / multiple)
        support = _support(long, multiple)
        if support >= _TAKE and check.fits_twice(long):
            taken.append(long)
        elif support >= _DOUBT:
            found.rival = long.period
            found.tried.append(long.period)
    if taken:
        found.wave = min(taken, key=lambda each: each.cost)
    return bool(taken)


def _without_misleading_lines(wave: Wave) -> Wave:
    """High harmonics fix a frequency far too firmly if they are not the wave's own."""
    # Over few cycles the harmonics cover much of the spectrum, and so follow any slow noise.
    surprises = wave.noise.level(wave.lines).surprise(wave.powers)
    own = 1 + int(np.argmax(np.cumsum(surprises - _OWN_LINE)))
    if 2 * own < wave.harmonics:
        wave = wave.fitter.refit(wave, own)
    # A faster cycle, such as the day beside the year, is some harmonic of any whole number of them.
    pulls = np.arange(1, wave.harmonics + 1) ** 2 * wave.powers
    fast = 1 + int(np.argmax(pulls))
    if fast > max(wave.cycles, _FEWEST_FAST) and pulls[fast - 1 :: fast].sum() > pulls.sum() / 2:
        slow = wave.fitter.refit(wave, fast // 2)
        miss, bar = abs(slow.period - wave.period), 3 * slow.period_error
        if (miss > bar or miss + bar > wave.period / fast / 2) and check.shows(slow):
            return _without_misleading_lines(slow)
    return wave


def _support(long: Wave, parts: int) -> float:
    """The evidence that T is needed and not T / parts: it is simpler, and its lines are real."""
    is_new = np.arange(1, long.harmonics + 1) % parts > 0
    lines = evidence(long.noise.near(long.lines).surprise(long.powers)[is_new])
    # At the limit of harmonics the longer wave is cut short, and its cost says nothing.
    if lines < _DOUBT or long.harmonics > 0.9 * MOST_HARMONICS:
        return lines
    short = long.fitter.fit(parts * long.frequency, beside=long)
    if check.is_rounding(short, short.residual + short.aliased):
        return 0.0
    saving = (short.cost - long.cost) / _TOO_CLOSE
    return min(lines, _TAKE + saving * (_SURE - _TAKE))


def _likely_multiples(wave: Wave) -> list[int]:
    """Those whose new lines stand highest in what the resolved harmonics leave."""
    if wave.variance < _ONLY_ROUNDING * wave.fitter.least_variance:
        return []
    spectrum = _Periodogram(wave.residual + wave.aliased, wave.fitter.count)
    scores, excess = {}, {}
    for multiple in range(2, min(_MOST_MULTIPLE, int(wave.cycles / 2 + 0.02)) + 1):
        orders = np.arange(1, min(MOST_HARMONICS, int(multiple * wave.period / 2)) + 1)
        lines = orders[orders % multiple > 0] * wave.frequency / multiple
        level = wave.noise.level(lines)
        scores[multiple] = evidence(level.surprise(spectrum.at(lines)))
        # Leakage is measured too if there is little noise, so the lines must also beat the mean.
        excess[multiple] = (spectrum.at(lines) - 2 * spectrum.mean).cumsum().max(initial=0)
    best = {max(each, key=each.__getitem__) for each in (scores, excess) if each}
    crowded = [m for m in (2, 3) if m in scores and wave.cycles / m < _FEW_CYCLES]
    return sorted({*crowded, *(multiple for multiple in best if scores[multiple] > _SCREEN)})


def _is_slow(fitter: Fitter, frequency: float) -> bool:
    return fitter.length * fitter.most_harmonics(frequency) > _SLOW_FIT


def _same(wave: Wave, period: float) -> bool:
    return abs(wave.frequency - 1 / period) * wave.fitter.length * wave.harmonics < 0.25


def _related(one: Wave, other: Wave) -> bool:
    """Whether one is a whole multiple of the other, to within a bin."""
    low, high = sorted((one.cycles, other.cycles))
    return abs(high - low * round(high / low)) < 1


class _Periodogram:
    """The sum of squares that a line would explain, at any frequency."""

    def __init__(self, values: Floats, count: int) -> None:
        self._length = len(values)
        self._size = fft.next_fast_len(_OVERSAMPLING * len(values), real=True)
        self._power = 2 * np.abs(fft.rfft(values, self._size)) ** 2 / count
        self.mean = float(self._power.mean())

    def at(self, frequencies: Floats) -> Floats:
        places = np.clip(frequencies * self._size, 0, len(self._power) - 1.001)
        below, part = places.astype(int), places % 1
        return self._power[below] * (1 - part) + self._power[below + 1] * part

    def scan(self, proposal: Proposal) -> tuple[float, float]:
        """The power of the best comb whose line is within half a bin, and its frequency."""
        count = max(proposal.harmonic, min(_SCANNED_HARMONICS, int(proposal.period / 2)))
        moves = np.linspace(-0.5, 0.5, 8 * math.ceil(count / proposal.harmonic) + 1)
        frequencies = (proposal.line + moves / self._length) / proposal.harmonic
        powers = self.at(np.outer(frequencies, np.arange(1, count + 1)))
        # Faint lines are mostly noise, and get little say in where the comb lies.
        best = int(np.argmax((powers**2 / (powers + 4 * self.mean)).sum(axis=1)))
        orders = np.arange(1, max(1, min(MOST_HARMONICS, int(proposal.period / 2))) + 1)
        return float(self.at(frequencies[best] * orders).sum()), float(frequencies[best])
