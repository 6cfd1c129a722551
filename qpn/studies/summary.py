"""From a sweep's rows to curves with confidence intervals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.schema import choose, field_name, plain_name, suggestion
from qpn.studies.results import AFTER_SETTINGS, FLAGS, Cell, Row, as_cell, setting_names

LEVEL = 0.95
STATISTICS = ("median", "mean", "rms")
_RESAMPLES = 2000
# Past this many values, a mean is normal enough and resampling would be slow.
_MOST_RESAMPLED = 500
NAMES = ("name", "method", "backend")
"""The settings that name a curve best."""


@dataclass(frozen=True)
class Point:
    """A statistic over the seeds at one x, with its 95% confidence interval."""

    x: Cell
    value: float
    low: float
    high: float
    runs: int
    is_doubtful: bool
    """Whether most of its runs were not verified."""


@dataclass(frozen=True)
class Curve:
    """The points of one column, for the rows that share the settings `key`."""

    column: str
    key: Mapping[str, Cell]
    points: tuple[Point, ...]
    emulated: bool
    is_share: bool


def completed(rows: Iterable[Mapping[str, Any]]) -> list[Row]:
    """A caller's rows as a sweep's: each has every column, and None for what is missing."""
    rows = list(rows)
    names = {name: field_name(name) for name in dict.fromkeys(name for row in rows for name in row)}
    empty = dict.fromkeys([*names.values(), *AFTER_SETTINGS])
    return [empty | {names[name]: _cell(value) for name, value in row.items()} for row in rows]


def _cell(value: Any) -> Cell:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None  # Pandas has NaN for an empty cell.
    return value if isinstance(value, str | int | None) else str(value)


def column(name: str, known: Iterable[str]) -> str:
    """The column that a user means."""
    known, plain = list(known), field_name(name)
    if plain not in known:
        raise InputError(f"cannot use the column {name!r} here. {suggestion(plain, known)}")
    return plain


def select(rows: Sequence[Row], where: Mapping[str, Any]) -> list[Row]:
    """The rows with these values in these columns."""
    for name, wanted in where.items():
        name = column(name, rows[0])
        present = list(dict.fromkeys(row[name] for row in rows))
        matching = {cell for cell in present if _is_same(cell, wanted)}
        if not matching:
            remedy = suggestion(str(wanted), map(str, present[:20]))
            raise InputError(f"no row has {name} = {wanted}. {remedy}")
        rows = [row for row in rows if row[name] in matching]
    return list(rows)


def default_x(rows: Sequence[Row]) -> str:
    """The setting with the most values, preferring numbers."""

    def merit(name: str) -> tuple[bool, int]:
        values = {row[name] for row in rows} - {None}
        return len(values) > 1 and all(map(is_number, values)), len(values)

    if not (names := setting_names(rows[0])):
        raise InputError("no column is one of a study's settings. Name the one to draw along as x.")
    return max(names, key=merit)


def curves(
    rows: Sequence[Row],
    x: str,
    y: str = "verified",
    *,
    by: Sequence[str] = (),
    statistic: str = "median",
    below: float | None = None,
) -> list[Curve]:
    """Only seeds are pooled: any setting that varies, besides x and `by`, splits a curve too.

    A true-or-false column gives a share, as does any column with `below`. Failed tasks are omitted.
    """
    names = [*setting_names(rows[0]), "method_used"]
    x, y = column(x, rows[0]), column(y, rows[0])
    statistic = choose(statistic, STATISTICS, "statistic")
    if below is not None and not math.isfinite(below):
        raise InputError(f"below: is {below}. Give a finite number.")
    usable = [row for row in rows if not row["error"] and None not in (row[x], row[y])]
    if text := next((row[y] for row in usable if isinstance(row[y], str)), None):
        raise InputError(f"{y} holds text, such as {text!r}. Draw a column of numbers as y.")
    is_flag = y in FLAGS or all(isinstance(row[y], bool) for row in usable)
    is_share = is_flag or below is not None
    keys = _splitting(
        usable, x, [column(name, rows[0]) for name in by], [n for n in names if n != y]
    )
    groups: dict[tuple[Cell, ...], dict[Cell, list[Row]]] = {}
    for row in usable:
        groups.setdefault(tuple(row[key] for key in keys), {}).setdefault(row[x], []).append(row)
    return [
        Curve(
            y,
            dict(zip(keys, key, strict=True)),
            tuple(
                _point(at, cells[at], y, None if is_share else statistic, below)
                for at in sorted(cells, key=order)
            ),
            any(row["emulated"] for cell in cells.values() for row in cell),
            is_share,
        )
        for key, cells in sorted(groups.items(), key=lambda item: list(map(order, item[0])))
    ]


def is_number(cell: Cell) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def order(cell: Any) -> float:
    """Sorts numbers by size, and leaves text after them in the study's order."""
    return cell if is_number(cell) else math.inf


def _is_same(cell: Cell, wanted: Any) -> bool:
    if is_number(cell) and isinstance(wanted, str):
        try:
            wanted = float(wanted)
        except ValueError:
            return False
    return plain_name(str(as_cell(wanted))) == plain_name(str(cell)) or as_cell(wanted) == cell


def _splitting(rows: Sequence[Row], x: str, by: list[str], names: Sequence[str]) -> list[str]:
    """`by`, and then each setting that x and those before it do not already determine."""
    keys = list(by)
    for name in sorted(names, key=lambda name: name not in NAMES):
        before = {tuple(row[key] for key in (x, *keys)) for row in rows}
        after = {tuple(row[key] for key in (x, *keys, name)) for row in rows}
        names_a_curve = name == "name" != x and len({row[name] for row in rows}) > 1
        if len(after) > len(before) or (names_a_curve and name not in keys):
            keys.append(name)
    return keys


def _point(
    x: Cell, rows: Sequence[Row], y: str, statistic: str | None, below: float | None
) -> Point:
    values = np.sort(np.array([row[y] for row in rows], dtype=float))
    if statistic is None:
        found = _share(values > 0 if below is None else values <= below)
    elif statistic == "median":
        found = _median(values)
    elif statistic == "mean":
        found = _mean(values)
    else:
        found = np.sqrt(_mean(values**2).clip(min=0))
    value, low, high = found.tolist()
    return Point(
        x, value, low, high, len(rows), 2 * sum(row["verified"] == 0 for row in rows) > len(rows)
    )


def _share(successes: Any) -> Floats:
    """With Wilson's interval."""
    test = stats.binomtest(int(successes.sum()), len(successes))
    return np.array([test.statistic, *test.proportion_ci(LEVEL, method="wilson")])


def _median(values: Floats) -> Floats:
    """With the interval between two order statistics. Under 6 values, that is their range."""
    low, high = stats.quantile_test(values).confidence_interval(LEVEL)
    return np.array([np.median(values), np.fmax(low, values.min()), np.fmin(high, values.max())])


def _mean(values: Floats) -> Floats:
    """With the bootstrap's interval, or Student's for many values."""
    if not np.ptp(values):
        return np.full(3, values[0])
    if len(values) > _MOST_RESAMPLED:
        interval = stats.ttest_1samp(values, 0).confidence_interval(LEVEL)
    else:
        interval = stats.bootstrap(
            [values],
            np.mean,
            n_resamples=_RESAMPLES,
            confidence_level=LEVEL,
            method="percentile",
            rng=0,
        ).confidence_interval
    return np.array([values.mean(), *interval])
