"""The result of finding a period, and its words."""

import math
from dataclasses import dataclass, field

from qpn.core.result import UNSAVED, Plots, Result
from qpn.model.arrays import Floats
from qpn.periods.candidates import Measured
from qpn.periods.estimate import PeriodEstimate
from qpn.periods.series import TimeSeries

_SHOWN = 5
# A relative error under this leaves six digits certain, and is not printed.
_EXACT = 3e-7


@dataclass(frozen=True, kw_only=True)
class PeriodResult(Result):
    """The period of a table in steps of x, with the verdict and the cost that every `Result` has.

    The check reads the whole table, so `loss_bound` equals `loss`. `examples` counts the values
    that refinement read. `loss` and `explained` are shares of the variance less any trend's.

    Attributes:
        period: The fundamental: an int if f(x + period) = f(x) throughout, and None if none was
            found.
        period_error: Its standard error.
        exact_repeat: The least whole number of steps after which every value recurs, if any.
        quantum_period: The candidate from shots alone that led to `period`.
        candidates: Every period that was weighed, the best first.
        trend_degree: Of the polynomial that was removed, or 0.
        step: The length of one step of x, in `unit`.
        unit: The unit of x, if it has one.
        series: The table, for figures.
        measured: The shots, for figures.
        levelled: The values less their trend, if they have one, for figures.

    Example:
        >>> import qpn
        >>> result = qpn.find_period([n % 7 for n in range(64)], backend="emulator", seed=1)
        >>> result.period, result.verified
        (7, True)
    """

    period: int | float | None
    period_error: float | None
    exact_repeat: int | None = None
    quantum_period: int | float | None
    candidates: tuple[int | float, ...]
    trend_degree: int = 0
    step: float
    unit: str
    series: TimeSeries | None = field(default=None, repr=False, compare=False, metadata=UNSAVED)
    measured: Measured = field(default=(), repr=False, compare=False, metadata=UNSAVED)
    levelled: Floats | None = field(default=None, repr=False, compare=False, metadata=UNSAVED)

    def _plots(self) -> Plots:
        from qpn.periods.plots import plots_of  # Matplotlib is slow to import.

        return plots_of(self)

    def _findings(self) -> list[tuple[str, str]]:
        rows = [("period", self.period_text())]
        if self.exact_repeat not in (None, self.period):
            rows.append(("exact repeat", f"after {self.exact_repeat} steps"))
        others = [each for each in self.candidates if each not in (self.period, self.exact_repeat)]
        if others:
            name = "rejected" if self.period is None else "other candidates"
            rows.append((name, ", ".join(f"{each:.4g}" for each in others[:_SHOWN])))
        return rows

    def period_text(self) -> str:
        """The period with only the digits that are known, and in the units of x too."""
        if self.period is None:
            return "none found"
        error = 0.0 if self.period_error is None else self.period_error
        text = _with_error(self.period, error)
        if self.step == 1 and not self.unit:
            return text
        if self.step == 1:
            return f"{text} {self.unit}"
        scaled = _with_error(self.period * self.step, error * self.step)
        return f"{text} steps, which is {scaled} {self.unit or 'in x'}"

    def _loss_text(self) -> str:
        if self.exact_repeat:
            return f"0: f(x + {self.exact_repeat}) = f(x) on all {self.check_examples:,} values"
        return f"{self.loss:.3g} of the variance, over the whole table (target {self.epsilon:g})"


def notes(series: TimeSeries, estimate: PeriodEstimate, epsilon: float) -> tuple[str, ...]:
    """What was done to the table, and why a period is not verified."""
    said = []
    if gaps := len(series) - series.count:
        said.append(f"{gaps:,} of the {len(series):,} steps have no value, and stay as gaps.")
    if estimate.trend_degree:
        shape = {1: "linear", 2: "quadratic"}.get(estimate.trend_degree, "curved")
        said.append(f"A {shape} trend was removed. The period and the loss are those of the rest.")
    if estimate.alias:
        said.append(
            f"A wave of period {estimate.alias:.4g} has the very same samples. Only a finer step "
            "of x can tell the two apart."
        )
    if series.distinct == 1:
        said.append("The table is constant.")
    elif estimate.period is None and series.is_text:
        example = series.values[series.points[0]]
        said.append(f"Text, such as {example!r:.40}, has a period only if it repeats exactly.")
    elif estimate.period is None:
        said.append("No period stands out from noise and trend. One must repeat twice at least.")
    elif not estimate.stands_out:
        said.append("Noise could mimic this cycle: it is faint, irregular or seen too few times.")
    elif estimate.rival not in (None, estimate.alias):
        said.append(f"A period of {estimate.rival:.4g} fits about as well.")
    elif not estimate.is_sharp:
        said.append("The table does not fix the period to within 1%. More cycles would.")
    elif estimate.loss > epsilon and estimate.rival is None:
        enough = min(1.0, math.ceil(100 * estimate.loss) / 100)
        said.append(
            "The period passes every check but epsilon, as is usual for measured data. It explains "
            f"{1 - estimate.loss:.1%} of the variance, so an epsilon of {enough:g} accepts it."
        )
    return tuple(said)


def _with_error(value: float, error: float) -> str:
    if error < _EXACT * value:
        return f"{value:.6g}" if error else f"{value:.12g}"
    # Two digits of an error that starts with 1 or 2, and otherwise one.
    decimals = -math.floor(math.log10(error / 3))
    shown = max(0, decimals)
    return f"{round(value, decimals):.{shown}f} +/- {round(error, decimals):.{shown}f}"
