"""Finding the period of a table of values."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from qpn import limits
from qpn.analysis.peaks import Peaks
from qpn.analysis.table_checks import best_fold, least_period
from qpn.backends.base import Spending
from qpn.backends.registry import BackendLike
from qpn.errors import InputError, TooLargeError
from qpn.files.table import Value, read_values
from qpn.files.text import FilePath
from qpn.learners.period import integer_periods, real_frequencies
from qpn.model.arrays import Floats, Integers
from qpn.model.inputs import Inputs, distribution_name
from qpn.model.marginals import DensityMarginal, Marginal, TabulatedMarginal, normalised
from qpn.oracles.table import TableOracle
from qpn.progress import report, showing
from qpn.runs.run import ReopenedRun, Run, start_run
from qpn.workflows.arguments import Arguments
from qpn.workflows.result import Result, run_fields

_VALUES_FILE = "values.txt"
_FEWEST_VALUES = 8
_USUAL_SHAPE = 4.0


@dataclass(frozen=True, kw_only=True)
class PeriodResult(Result):
    """The period of a table. The check reads the whole table, so `loss_bound` equals `loss`."""

    period: int | float | None
    """An int if f(x + period) = f(x) throughout, a float if not, and None if none was found."""
    quantum_period: int | float | None
    """The candidate from shots alone that led to `period`."""

    def _findings(self) -> list[tuple[str, str]]:
        return [("period", "none found" if self.period is None else f"{self.period:.8g}")]

    def _loss_text(self) -> str:
        if isinstance(self.period, int):
            return f"0: the least T with f(x + T) = f(x) on all {self.check_examples:,} values"
        return f"{self.loss:.3g} of the variance, over the whole table (target {self.epsilon:g})"


def find_period(
    values: Sequence[Value] | Floats,
    *,
    distribution: str = "uniform",
    scale: float | None = None,
    shape: float | None = None,
    backend: BackendLike = "aer",
    epsilon: float = 0.01,
    seed: int | None = None,
    out: FilePath | None = None,
    max_seconds: float | None = None,
    confirm: Callable[[str], bool] | None = None,
    dry_run: bool = False,
    detach: bool = False,
    progress: bool | None = None,
) -> PeriodResult:
    """Find the period of f(0), f(1), ..., which must repeat at least twice.

    The inputs follow `distribution`, centred on the table, with `scale` in steps of x (a third of
    the table by default). A real period is verified if its folding loss is at most `epsilon`.
    The other arguments are those of `qpn.learn`.
    """
    arguments = Arguments(epsilon=epsilon, seed=seed, max_seconds=max_seconds)
    table = _checked(values)
    if shape is None and distribution_name(distribution) == "generalized-gaussian":
        shape = _USUAL_SHAPE
    keys: dict[str, Any] = {
        "distribution": distribution,
        "scale": len(table) / 3 if scale is None else scale,
        "shape": () if shape is None else shape,
    }
    asked: dict[str, Any] = {"inputs": Inputs(**keys).given(), "epsilon": arguments.epsilon}
    with (
        showing(progress),
        start_run(
            "period",
            options=asked,
            files={_VALUES_FILE: "".join(f"{value!r}\n" for value in table)},
            backend=backend,
            seed=arguments.seed,
            out=out,
            spending=Spending(arguments.max_seconds, confirm, dry_run, detach),
        ) as run,
    ):
        return _find(run, table, **asked)


def continue_period(run: ReopenedRun) -> PeriodResult:
    """Finish a reopened run, or analyse a finished one again."""
    return _find(run, read_values(run.folder.path / _VALUES_FILE), **run.folder.manifest["options"])


@dataclass(frozen=True)
class _Finding:
    period: int | float | None = None
    candidate: int | float | None = None
    loss: float = 1.0


def _find(run: Run, table: list[Value], inputs: dict[str, Any], epsilon: float) -> PeriodResult:
    marginal = _marginal(Inputs(**inputs), len(table))
    rank = {value: index for index, value in enumerate(sorted(set(table)))}
    labels = np.array([rank[value] for value in table])
    values = np.array(table, dtype=float) / (max(map(abs, table)) or 1)
    values -= values.mean()
    values /= np.abs(values).max() or 1
    oracle = TableOracle(marginal, labels, values, run.backend, run.seed)

    exact = _exact_period(oracle, labels) if 2 * len(rank) <= len(table) else _Finding()
    real = _Finding()
    # A long exact period may be a chance multiple of a real one, as 2,337 is of 23.37. Whole
    # numbers that are distinct within a period, as in Shor's problem, leave no such doubt.
    is_short = exact.period is not None and exact.period <= 4 * math.sqrt(len(table))
    is_arithmetic = exact.period == len(rank) and all(value % 1 == 0 for value in rank)
    if values.any() and not (is_short or is_arithmetic):
        real = _real_period(oracle, values, epsilon, run.learner_rng())

    found, notes = exact if exact.period else real, []
    if exact.period and real.period and real.loss <= epsilon and real.period < 0.6 * exact.period:
        found = real
        notes.append(f"The table also repeats exactly after {exact.period} values.")
    if real.period and not exact.period and real.loss <= epsilon:
        notes.append("No whole-number period was found, so the table repeats only approximately.")
    if found.period is None:
        notes.append("The shots show no period. The table must hold at least two whole periods.")
    oracle.check_examples = len(table)
    result = PeriodResult(
        method="integer period finding" if found is exact else "real period finding",
        verified=found.period is not None and found.loss <= epsilon,
        period=found.period,
        quantum_period=found.candidate,
        epsilon=epsilon,
        loss=found.loss,
        loss_bound=found.loss,
        notes=tuple(notes),
        **run_fields(run, oracle),
    )
    if run.folder is not None:
        run.folder.save_result(result.to_dict())
    return result


def _exact_period(oracle: TableOracle, labels: Integers) -> _Finding:
    report("Looking for a whole-number period, with the values as register labels")
    for candidates in integer_periods(oracle.with_register_label(), len(labels) // 2):
        for candidate in candidates:
            if period := least_period(labels, candidate):
                return _Finding(period, candidate, 0.0)
    return _Finding()


def _real_period(
    oracle: TableOracle, values: Floats, epsilon: float, rng: np.random.Generator
) -> _Finding:
    report("Looking for a real period, with the values as amplitudes")
    size, best = oracle.setting.size, _Finding()
    width = float(Peaks.of(oracle.setting.marginals).widths[0])
    for fit in real_frequencies(oracle.with_amplitude_label(), rng):
        centre = max(abs(float(fit.centre[0])), 1.0)
        if found := best_fold(values, size / centre, min(0.25, width / 2 / centre), epsilon):
            best = _Finding(found.period, size / centre, found.loss)
        if best.loss <= epsilon:
            break
    return best


def _checked(values: Sequence[Value] | Floats) -> list[Value]:
    if isinstance(values, str | PathLike):
        raise InputError("values must be numbers. Give qpn.read_values(path) to read a file.")
    if not _FEWEST_VALUES <= len(values) <= 1 << limits.TABLE_BITS:
        kind = InputError if len(values) < _FEWEST_VALUES else TooLargeError
        raise kind(
            f"the table has {len(values):,} values. Give from {_FEWEST_VALUES} to "
            f"{1 << limits.TABLE_BITS:,}."
        )
    table = [value.item() if isinstance(value, np.generic) else value for value in values]
    for x, value in enumerate(table):
        if not (isinstance(value, int | float) and abs(value) < 1e300):
            raise InputError(f"f({x}) is {value!r}. Give finite numbers.")
    return [value if type(value) is int else float(value) for value in table]


def _marginal(inputs: Inputs, length: int) -> Marginal:
    bits = (length - 1).bit_length()
    whole = DensityMarginal(bits, 1.0, inputs.density(inputs.scale[0]))
    if length == whole.size:
        return whole
    weights = normalised(whole.log_weights(np.arange(length, dtype=float) - length // 2))
    return TabulatedMarginal(np.pad(weights, (0, whole.size - length)))
