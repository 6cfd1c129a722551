"""Finding the period of a table of values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from qpn.arguments import checked
from qpn.core.folder import RunFolder
from qpn.core.options import Goal, RunOptions
from qpn.core.result import run_fields, saved_fields
from qpn.core.run import Inheritance, Run
from qpn.core.workflow import Workflow
from qpn.errors import KeyFault
from qpn.model.inputs import Inputs, distribution_name
from qpn.model.readouts import decode_saved
from qpn.model.schema import Positive, Section
from qpn.neurons.estimators.samples import fourier_only
from qpn.periods.candidates import real_periods, whole_periods
from qpn.periods.estimate import PeriodEstimate, estimate_period
from qpn.periods.oracle import TableOracle, input_marginal
from qpn.periods.plan import next_measurement
from qpn.periods.result import PeriodResult, notes
from qpn.periods.series import VALUES_FILE, TimeSeries
from qpn.progress import report

_USUAL_SHAPE, _EPSILON = 4.0, 0.01


class _Axis(Section):
    step: Positive
    unit: str


@checked
def find_period(
    values: Any,
    *,
    distribution: str = "uniform",
    scale: float | None = None,
    shape: float | None = None,
    step: float = 1.0,
    unit: str = "",
    epsilon: float = _EPSILON,
    **options: Any,
) -> PeriodResult:
    """Find the fundamental period of f(0), f(1), ..., which must repeat at least twice.

    Fourier shots propose an exact repeat, or else a real period. The table then refines and checks
    them, so this is a demonstration and no quantum advantage.

    Args:
        values: A sequence or an array of numbers or text, with NaN or None for a gap. Text has a
            period only if it repeats exactly. A pandas Series's index must skip no row.
        distribution: Of the inputs, centred on the table: uniform, gaussian, generalized-gaussian
            or logistic.
        scale: The distribution's scale in steps of x, a third of the table by default.
        shape: Of a generalized Gaussian, 4 by default.
        step: The length of one step of x, for the summary. Periods stay in steps.
        unit: What `step` is measured in, such as "days".
        epsilon: The share of the variance, less any trend's, that a verified period may leave
            unexplained, from 1e-5 to 1. Measured series seldom pass the default of 1%. Their period
            is given all the same, and a note says whether noise is the only obstacle.
        options: Those of `qpn.RunOptions`. With `out`, the shots' spectrum and the folded series
            are drawn too.

    Returns:
        The fundamental period with its standard error, any exact repeat, and the verdict.

    Raises:
        InputError: For a bad argument, a table of under 8 or over 2^20 values, or device time that
            was not approved.
        RunPaused: In a dry run, or if a detached run must wait.

    Example:
        >>> import qpn
        >>> import numpy as np
        >>> qpn.find_period([pow(2, x, 21) for x in range(64)], seed=1).period
        6
        >>> wave = np.round(4 * np.cos(2 * np.pi * np.arange(200) / 7.25))
        >>> result = qpn.find_period(wave, backend="emulator", seed=1)
        >>> result.period, result.exact_repeat, result.verified
        (7.25, 29, True)
    """
    goal, run = Goal(epsilon=epsilon), RunOptions(**options)
    series, axis = TimeSeries(values), _Axis(step=step, unit=unit)
    if shape is None and distribution_name(distribution) == "generalized-gaussian":
        shape = _USUAL_SHAPE
    keys: dict[str, Any] = {
        "distribution": distribution,
        "scale": len(series) / 3 if scale is None else scale,
        "shape": () if shape is None else shape,
    }
    inputs = Inputs(**keys).given()
    return PeriodWorkflow(series, inputs, goal.epsilon or _EPSILON, axis.step, axis.unit).start(run)


@dataclass(frozen=True, eq=False)
class PeriodWorkflow(Workflow[PeriodResult]):
    series: TimeSeries
    inputs: dict[str, Any]
    epsilon: float
    step: float = 1.0
    unit: str = ""
    kind = "period"

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "series"}

    def files(self) -> dict[str, str]:
        return {VALUES_FILE: self.series.text()}

    @classmethod
    def reopen(cls, folder: RunFolder, **given: Any) -> Self:
        return cls(TimeSeries.load(folder.path), **folder.manifest["options"])

    def solve(self, run: Run) -> PeriodResult:
        series = self.series
        marginal = input_marginal(series, Inputs(**self.inputs))
        oracle = TableOracle(series, marginal, run.backend, run.seed)
        oracle.inherit(run.inherited)
        table = {"may_repeat": series.may_repeat, "is_numeric": not series.is_text}
        while True:
            measured = fourier_only(oracle.record)
            estimate = estimate_period(series, marginal, measured) if measured else PeriodEstimate()
            asked = next_measurement(measured, marginal.bits, **table)
            if estimate.stands_out or run.is_closed or asked is None:
                break
            label = "amplitudes" if asked[0].filtered else "register labels"
            report(f"Taking {asked[1]:,} Fourier shots, with the values as {label}")
            oracle.measure(*asked)
        oracle.examples, oracle.check_examples = estimate.values_read, series.count
        return PeriodResult(
            method=_method_name(estimate.period),
            verified=estimate.is_verified(self.epsilon),
            period=estimate.period,
            period_error=estimate.error,
            exact_repeat=estimate.exact_repeat,
            quantum_period=estimate.quantum_period,
            candidates=estimate.candidates,
            explained=1 - estimate.loss if series.distinct > 1 else None,
            trend_degree=estimate.trend_degree,
            step=self.step,
            unit=self.unit,
            epsilon=self.epsilon,
            loss=estimate.loss,
            loss_bound=estimate.loss,
            notes=notes(series, estimate, self.epsilon),
            series=series,
            measured=measured,
            levelled=estimate.levelled,
            **run_fields(run, oracle),
        )

    @classmethod
    def analyse(
        cls, folder: RunFolder, shots: Inheritance, estimator: Any, **given: Any
    ) -> PeriodResult:
        """Of the table, only its length and its gaps are read, which set the distribution of x."""
        if estimator is not None:
            raise KeyFault({"estimator": "a table's shots have only one. Leave it out."})
        asked = cls.reopen(folder)
        marginal, length = input_marginal(asked.series, Inputs(**asked.inputs)), len(asked.series)
        measured = fourier_only([pair for saved in shots.shots for pair in decode_saved(*saved)])
        candidates: list[float] = [*whole_periods(measured, marginal.probabilities, length)]
        candidates += [each.period for each in real_periods(measured, marginal.size, length)]
        best = next(iter(candidates), None)
        # A line is placed to about half a bin.
        error = 0.0 if best is None or isinstance(best, int) else best**2 / (2 * length)
        return PeriodResult(
            method=_method_name(best),
            period=best,
            period_error=None if best is None else error,
            quantum_period=best,
            candidates=tuple(dict.fromkeys(candidates)),
            step=asked.step,
            unit=asked.unit,
            series=asked.series,
            measured=measured,
            **saved_fields(folder, shots),
        )

    def draw(self, result: PeriodResult, figures: Path) -> None:
        from qpn.periods.plots import save_figures  # Matplotlib is slow to import.

        save_figures(result, figures)


def _method_name(period: float | None) -> str:
    return f"{'integer' if isinstance(period, int) else 'real'} period finding"
