"""Tables that repeat exactly, and the shorter wave that such a repeat may sample."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from qpn.model.arrays import Integers
from qpn.periods.pattern import Pattern
from qpn.periods.series import TimeSeries
from qpn.periods.simplicity import description_length

# With gaps, the nats by which a repeat must be unlikely among values in a random order.
_NO_ACCIDENT = 8.0
# The harmonics of the wave that a strong line may be.
_HARMONICS = 8
# Nats by which a wave must be simpler than an arbitrary pattern, which is then 1 in 1,000 or so.
_WAVE_EVIDENCE = 4.5
# Two readings within this many nats cannot be told apart.
_TOO_CLOSE = 1.5
# Distinct whole numbers may be mere labels. They are a wave only as a hump, or if so few harmonics
# leave so little.
_SMOOTH_HARMONICS, _SMOOTH_LOSS = 16, 4e-3
# Rounding is noise up to this share of the variance. Coarser steps, as of 0 and 1, are the shape.
_COARSEST = 0.1
# A shorter period is a rival if it fails at so few steps, and by so small a share of the variance.
_FLICKERS, _FLICKER_LOSS = 8, 0.01
# A rounded saw may follow modular arithmetic at all steps but one, which a gap may hide at first.
_SPARE_STEPS = 1024
# The variance of the arithmetic that made the values, over their range squared.
_ARITHMETIC = 1e-18


class Cycles(NamedTuple):
    """How many cycles of a wave one exact repeat holds."""

    number: int = 1
    rival: int | None = None
    """Another count that is as likely."""
    alias: int | None = None
    """Another that folds the values into a hump."""
    values_read: int = 0
    is_modular: bool = False
    """Whether the values come from modular arithmetic, where the repeat itself is the answer."""


def least_repeat(labels: Integers, candidate: int) -> int | None:
    """The least T with f(x + T) = f(x) throughout, if `candidate` is such a T, seen twice at least.

    By the theorem of Fine and Wilf the least one then divides the candidate.
    """
    points = np.flatnonzero(labels >= 0)
    given = labels[points]

    def repeats(period: int) -> bool:
        pattern = np.full(period, -1)
        pattern[points % period] = given
        return np.array_equal(pattern[points % period], given)

    if not 0 < 2 * candidate <= len(labels) or not repeats(candidate):
        return None
    least = next(divisor for divisor in divisors(candidate) if repeats(divisor))
    if least == 1 or len(given) == len(labels):
        return least
    # Gaps must not hide what could have differed, such as the partner of a lone spike.
    sizes = np.bincount(points % least)
    tested = given[sizes[points % least] > 1]
    agreement = np.sum((np.bincount(tested) / max(1, len(tested))) ** 2) or 1.0
    surprise = -math.log(agreement) * (len(given) - np.count_nonzero(sizes))
    return least if surprise > _NO_ACCIDENT + math.log(least) else None


def divisors(number: int) -> list[int]:
    """In rising order."""
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def cycles_in_repeat(series: TimeSeries, repeat: int) -> Cycles:
    """4 for a rounded wave of period 7.25, which repeats after 29, and 1 for a mere pattern."""
    if series.is_text or not any(math.gcd(k, repeat) == 1 for k in range(2, (repeat + 1) // 2)):
        return Cycles()
    pattern = Pattern.of(series.numbers, series.known, repeat, _ARITHMETIC)
    are_labels = series.is_whole and series.distinct == len(pattern.values)
    if are_labels and _is_modular(series, repeat):
        return Cycles(1, None, pattern.simpler_fold(1), len(pattern.values), is_modular=True)
    number, rival = _simplest_fold(pattern, series.rounding, are_labels=are_labels)
    if number == 1:
        rival = rival or _near_divisor(series, repeat)
    return Cycles(number, rival, pattern.simpler_fold(number), len(pattern.values))


def _simplest_fold(pattern: Pattern, step: float, *, are_labels: bool) -> tuple[int, int | None]:
    """The cycles in a repeat of values that are rounded to `step`, and any count as likely."""
    repeat, values = pattern.repeat, pattern.values
    lines = pattern.strongest_lines()
    counts = {line // h for line in lines for h in range(1, _HARMONICS + 1) if line % h == 0}
    rounding = min(_COARSEST, step**2 / 12 / values.var())
    noise = rounding / (len(values) // 2)
    spectra, lengths = {}, {}
    for k in sorted(k for k in counts | {1} if math.gcd(k, repeat) == 1):
        shape = values[pattern.order(k)]
        spectra[k] = np.abs(fft.rfft(shape)[1:]) ** 2 / (len(values) * (values @ values) / 2)
        lengths[k] = description_length(spectra[k], repeat / k, noise, hump=pattern.is_hump(k))
    best, *others = sorted(lengths, key=lengths.__getitem__)
    flat = np.full(len(spectra[1]), spectra[1].mean())
    evidence = description_length(flat, repeat, noise) - lengths[best]
    if evidence < _WAVE_EVIDENCE + math.log(len(flat)):
        return 1, None
    rough = spectra[best][min(_SMOOTH_HARMONICS, len(flat) // 2) :].sum()
    is_smooth = rough <= max(_SMOOTH_LOSS, min(2 * rounding, 3 * _SMOOTH_LOSS))
    if are_labels and not (is_smooth or pattern.is_hump(best)):
        return 1, None
    is_close = others and lengths[others[0]] - lengths[best] < _TOO_CLOSE
    return best, others[0] if is_close else None


def _is_modular(series: TimeSeries, repeat: int) -> bool:
    """Whether f(x + 1) = a f(x) + c mod N, as in order finding.

    Each difference is then a times the last, so N divides d[0] d[2] - d[1]^2 for any three in turn.
    """
    modulus = unit = 0
    for x in range(min(repeat + _SPARE_STEPS, len(series) - 3)):
        if series.known[x : x + 4].all():
            d = [int(series.values[x + k + 1]) - int(series.values[x + k]) for k in range(3)]
            modulus, unit = math.gcd(modulus, d[0] * d[2] - d[1] ** 2), math.gcd(unit, *d)
    return 0 < unit * int(series.range) <= modulus


def _near_divisor(series: TimeSeries, repeat: int) -> int | None:
    """The cycles of a shorter period, if the few steps that spoil it may be noise, twice alike."""
    for period in divisors(repeat)[1:-1]:
        are_known = series.known[period:] & series.known[:-period]
        changes = (series.numbers[period:] - series.numbers[:-period])[are_known]
        is_slight = changes @ changes < 2 * _FLICKER_LOSS * (series.numbers @ series.numbers)
        if is_slight and np.count_nonzero(changes) <= _FLICKERS:
            return repeat // period
    return None


def period_error(series: TimeSeries, repeat: int, cycles: int) -> float:
    """About how far the period could move before any rounded value changed."""
    if cycles == 1:
        return 0.0
    period = repeat / cycles
    # Over the table, a drift of one rounding step in 2 * repeat changes about one value.
    return period**2 / len(series) * series.rounding / (2 * repeat)
