"""Checking a real period against the whole table."""

import math

import numpy as np

from qpn.model.arrays import Floats, Integers
from qpn.periods.noise import Level, evidence
from qpn.periods.waves import FEW_CYCLES, Wave

# Nats of evidence, past the search over frequencies, to report a period and to verify one.
_SHOWS, _STANDS_OUT = 4.0, 10.0
# Values that the fit must leave free, for the noise to be known at all.
_FEWEST_FREE_VALUES = 8
# A wandering cycle, like the sunspots', is its own noise. It is reported on less evidence if it
# holds this share of the variance over this many cycles, as slow noise seldom does.
_HINTS, _STRONG, _MANY_CYCLES = 1.0, 0.15, 7
# Two cycles, less the error of the fit.
_FEWEST_CYCLES = 1.98
# One step is a line plus two teeth of a saw, so a wave beside a trend needs more cycles.
_FEWEST_CYCLES_WITH_TREND = 2.9
# Few cycles must agree closely.
_MOST_LOSS_IN_FEW_CYCLES = 0.2
# Rounding to a step q leaves the variance q^2 / 12, or up to q^2 / 8 where few values recur.
_ROUNDING_VARIANCE = 1 / 7


def shows(wave: Wave) -> bool:
    """Whether the wave is worth reporting: its lines are unlike the noise around them."""
    if not fits_twice(wave) or is_rounding(wave, wave.fitter.series.numbers):
        return False
    levelled = wave.periodic + wave.residual
    is_strong = wave.cycles > _MANY_CYCLES and wave.powers[0] > _STRONG * (levelled @ levelled)
    return _evidence(wave, wave.noise.level(wave.lines)) > (_HINTS if is_strong else _SHOWS)


def stands_out(wave: Wave) -> bool:
    """Whether neither noise, however red, nor a trend could have made the wave."""
    if not shows(wave) or (_has_trend(wave) and wave.cycles < _FEWEST_CYCLES_WITH_TREND):
        return False
    fitter = wave.fitter
    no_wave = fitter.unexplained(fitter.series.numbers, wave.degree)
    trend_cost = fitter.count / 2 * math.log(no_wave) + wave.degree * math.log(fitter.count)
    # Many harmonics on few values leave too little residual to judge the lines by.
    free = fitter.count - len(wave.coefficients) - 1
    if free < max(_FEWEST_FREE_VALUES, fitter.count / 3) or wave.cost > trend_cost - _SHOWS:
        return False
    if wave.cycles < FEW_CYCLES and wave.variance > _MOST_LOSS_IN_FEW_CYCLES * no_wave:
        return False
    level = wave.noise.at_worst(wave.lines)
    shared = Level(level.variance, np.minimum(level.bins, free / (2 * wave.harmonics)))
    return _evidence(wave, shared) > _STANDS_OUT


def fits_twice(wave: Wave) -> bool:
    return wave.cycles > _FEWEST_CYCLES


def is_rounding(wave: Wave, values: Floats) -> bool:
    """Whether `values` may be only a trend and its rounding, which is periodic too."""
    rounding = wave.fitter.series.rounding
    return _has_trend(wave) and wave.fitter.unexplained(values) <= _ROUNDING_VARIANCE * rounding**2


def _has_trend(wave: Wave) -> bool:
    rise = np.ptp(wave.trend[wave.fitter.series.known])
    return bool(rise > max(wave.fitter.series.rounding, math.sqrt(wave.variance)))


def loss(wave: Wave) -> float:
    """The share of the detrended variance that no function of x mod T predicts.

    Two such functions are tried, each on values that it was not fitted to: the harmonics, by
    generalised cross-validation, and the other half of the table, which follows jumps.
    """
    points = wave.fitter.series.points
    values = (wave.periodic + wave.residual)[points]
    by_harmonics = wave.variance * (1 + len(wave.coefficients) / len(points)) / np.var(values)
    return float(min(1.0, by_harmonics, folding_loss(points, values, wave.period)))


def folding_loss(points: Integers, values: Floats, period: float) -> float:
    """How badly each half of the table predicts the other, as a share of the variance.

    A value is predicted by interpolating at its phase. As in Definition 2 it may instead agree
    with one side alone, there with two neighbours, so that jumps and rounding cost nothing.
    """
    phases = points % period
    early, late = (
        half[np.argsort(phases[half])] for half in np.array_split(np.arange(len(points)), 2)
    )
    misses = []
    for known, asked in ((early, late), (late, early)):
        after = np.searchsorted(phases[known], phases[asked])
        neighbours = values[known[(after + np.c_[-2:2]) % len(known)]]
        one_sided = np.abs(values[asked] - neighbours).reshape(2, 2, -1).max(axis=1).min(axis=0)
        between = np.interp(phases[asked], phases[known], values[known], period=period)
        misses.append(np.minimum(one_sided, np.abs(values[asked] - between)))
    return float(np.mean(np.concatenate(misses) ** 2) / np.var(values))


def _evidence(wave: Wave, level: Level) -> float:
    # Each octave of frequencies gets the same share of the false alarms.
    search = math.log(wave.cycles * math.log(wave.fitter.length))
    # An aliased harmonic may lie at any frequency, and so proves nothing about this one.
    resolved = max(1, int(wave.period / 2))
    return evidence(level.surprise(wave.powers)[:resolved]) - search
