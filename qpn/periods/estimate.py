"""The period that some shots point to. It does not depend on the plan that took them."""

from dataclasses import dataclass, field, replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.marginals import Marginal
from qpn.neurons.estimators.fractions import convergents
from qpn.periods import check, repeats
from qpn.periods.candidates import Measured, real_periods, whole_periods
from qpn.periods.refinement import refine
from qpn.periods.series import TimeSeries
from qpn.periods.waves import Wave

# One pattern of 5 values in three, and one of 7 in eleven, folds into a hump by chance. A week is
# far more common than a wave of 3.5 steps, so such a repeat stands, and its alias is only named.
_LONGEST_BY_CHANCE = 7


@dataclass(frozen=True, kw_only=True)
class PeriodEstimate:
    """What the shots proposed, and what the table made of it. Periods are in steps of x."""

    period: int | float | None = None
    error: float | None = None
    exact_repeat: int | None = None
    quantum_period: int | float | None = None
    candidates: tuple[int | float, ...] = ()
    loss: float = 1.0
    stands_out: bool = False
    """Whether noise and trends are ruled out."""
    rival: float | None = None
    """Another period that fits about as well."""
    alias: float | None = None
    """Another period whose wave has the very same samples. It may be the rival too."""
    trend_degree: int = 0
    values_read: int = 0
    levelled: Floats | None = field(default=None, repr=False, compare=False)
    """`TimeSeries.numbers` less the trend, if there is one."""

    @property
    def is_sharp(self) -> bool:
        """Whether the period is known to 1%, at three standard errors."""
        return self.period is not None and 300 * (self.error or 0) <= self.period

    def is_verified(self, epsilon: float) -> bool:
        return self.stands_out and self.rival is None and self.is_sharp and self.loss <= epsilon


def estimate_period(series: TimeSeries, marginal: Marginal, measured: Measured) -> PeriodEstimate:
    """Estimate a table's period from any Fourier shots of its whole input register.

    Args:
        series: The table, which refines and checks the candidates but proposes none.
        marginal: The distribution of x that the shots were taken under.
        measured: Pairs of a readout, with any dither, and its shots.
    """
    for candidate in whole_periods(measured, marginal.probabilities, len(series)):
        if repeat := repeats.least_repeat(series.labels, candidate):
            return _exact(series, repeat, candidate)
    proposals = real_periods(measured, marginal.size, len(series))
    if not proposals or series.is_text or series.distinct == 1:
        return PeriodEstimate()
    found = refine(series, proposals)
    if found is None:
        return PeriodEstimate(values_read=series.count)
    wave = found.wave
    # The shots of the register label can miss a long repeat, which the real period then gives.
    for fraction in convergents(*wave.period.as_integer_ratio()):
        if 2 * fraction.numerator > len(series):
            break
        if repeat := repeats.least_repeat(series.labels, fraction.numerator):
            exact = _exact(series, repeat, found.proposal.period)
            return replace(exact, values_read=series.count)
    nothing = PeriodEstimate(candidates=tuple(found.tried), values_read=series.count)
    if not check.shows(wave):
        return nothing
    alias = _alias(wave)
    return replace(
        nothing,
        period=wave.period,
        error=wave.period_error,
        quantum_period=found.proposal.period,
        loss=check.loss(wave),
        stands_out=check.stands_out(wave),
        rival=found.rival or _doubtful(alias, wave.period, wave.pattern.repeat),
        alias=alias,
        trend_degree=wave.degree,
        levelled=np.asarray(wave.periodic + wave.residual) if wave.degree else None,
    )


def _alias(wave: Wave) -> float | None:
    repeat = wave.pattern.repeat
    cycles = round(repeat / wave.period)
    if repeat <= _LONGEST_BY_CHANCE and cycles > 1:
        is_plain_sine = wave.harmonics == 1 and len(wave.pattern.places) == repeat
        return None if is_plain_sine else wave.period * cycles
    other = wave.pattern.simpler_fold(cycles) if repeat < wave.fitter.length else None
    return wave.period * cycles / other if other else None


def _doubtful(alias: float | None, period: float, repeat: int) -> float | None:
    """The alias, unless it is one that chance gives a short pattern."""
    return alias if alias and (alias > period or repeat > _LONGEST_BY_CHANCE) else None


def _exact(series: TimeSeries, repeat: int, candidate: int | float) -> PeriodEstimate:
    cycles = repeats.cycles_in_repeat(series, repeat)
    period = repeat if cycles.number == 1 else repeat / cycles.number
    rival, alias = (repeat / count if count else None for count in (cycles.rival, cycles.alias))
    return PeriodEstimate(
        period=period,
        error=repeats.period_error(series, repeat, cycles.number),
        exact_repeat=repeat,
        quantum_period=candidate,
        candidates=tuple(dict.fromkeys(filter(None, [period, repeat, rival, alias]))),
        loss=0.0,
        stands_out=True,
        rival=None if cycles.is_modular else rival or _doubtful(alias, period, repeat),
        alias=alias,
        values_read=cycles.values_read,
    )
