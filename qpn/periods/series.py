"""A table of values f(0), f(1), ..., in the forms that period finding needs."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Floats, Integers
from qpn.text import read_text

VALUES_FILE = "values.txt"
Value = int | float | str

_FEWEST_VALUES = 8
# Values this close, as a share of their range, differ only by the arithmetic that made them.
_SAME = 1e-9
# No more decimals than this are looked for, as a share of the range.
_FINEST_ROUNDING = 1e-5
# Months and daylight saving make steps of x differ by less than this factor.
_UNEVEN = 1.5


class TimeSeries:
    """Numbers or text, with None or NaN for a gap."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = _checked(values)
        self.known = np.array([value == value for value in self.values])
        self.points = np.flatnonzero(self.known)
        self._given = [value for value in self.values if value == value]
        self.count = len(self._given)
        if self.count < _FEWEST_VALUES:
            raise InputError(f"the table has {self.count} values. Give {_FEWEST_VALUES} at least.")
        kinds = set(map(type, self._given))
        self.is_text = str in kinds
        if self.is_text and len(kinds) > 1:
            x = next(x for x, value in enumerate(self.values) if isinstance(value, str))
            raise InputError(f"f({x}) is {self.values[x]!r}. Give only numbers, or only text.")

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def load(cls, folder: Path) -> "TimeSeries":
        """The values of a run folder."""
        path = folder / VALUES_FILE
        try:
            return cls(json.loads("[" + read_text(path).strip().replace("\n", ",") + "]"))
        except json.JSONDecodeError:
            raise InputError(f"{path} is damaged. Restore it from a copy.") from None

    def text(self) -> str:
        """One JSON value a line, with NaN for a gap."""
        return json.dumps(self.values, separators=("\n", ":"))[1:-1] + "\n"

    @cached_property
    def is_whole(self) -> bool:
        return not self.is_text and all(value % 1 == 0 for value in self._given)

    @cached_property
    def _heights(self) -> Floats:
        # Whole numbers are subtracted exactly, however large.
        least = min(self._given)
        return np.array([value - least for value in self._given], dtype=float)

    @cached_property
    def range(self) -> float:
        return float(self._heights.max()) or 1.0

    @cached_property
    def numbers(self) -> Floats:
        """The values less their mean, over their range, and 0 in the gaps."""
        numbers = np.zeros(len(self))
        numbers[self.known] = self._heights / self.range
        return (numbers - numbers.sum() / self.count) * self.known

    @cached_property
    def labels(self) -> Integers:
        """The distinct values, numbered in order from 0. Gaps have -1."""
        labels = np.full(len(self), -1)
        if self.is_text or self.is_whole:
            rank = {value: index for index, value in enumerate(sorted(set(self._given)))}
            labels[self.known] = [rank[value] for value in self._given]
        else:
            distinct, ranks = np.unique(self._heights / self.range, return_inverse=True)
            labels[self.known] = np.cumsum(np.diff(distinct, prepend=0) > _SAME)[ranks]
        return labels

    @property
    def distinct(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def may_repeat(self) -> bool:
        """Whether there are few enough distinct values for an exact repeat."""
        return self.is_text or self.distinct <= min(len(self) / 2, self.count - 1)

    @cached_property
    def rounding(self) -> float:
        """The step that the values seem rounded to, over their range."""
        steps = np.unique(self._heights)
        coarse = np.diff(steps, append=2 * self.range).min()
        first = math.floor(math.log10(self.range))
        for unit in (coarse, *(10.0**power for power in range(first, first - 6, -1))):
            if unit > _FINEST_ROUNDING * self.range:
                counts = steps / unit
                if np.abs(counts - np.rint(counts)).max() < 1e-3:
                    return float(np.gcd.reduce(np.rint(counts).astype(int)) * unit / self.range)
        return _FINEST_ROUNDING


def _checked(values: Any) -> list[Any]:
    if isinstance(values, str | PathLike):
        raise InputError("values must be a list. Give qpn.read_values(path) to read a file.")
    if (
        isinstance(values, Mapping | Set | bytes)
        or getattr(values, "ndim", 1) != 1
        or not hasattr(values, "__len__")
    ):
        raise InputError(f"values is a {type(values).__name__}. Give a list, or one column.")
    if len(values) > 1 << limits.TABLE_BITS:
        raise TooLargeError(
            f"the table has {len(values):,} values. Give at most {1 << limits.TABLE_BITS:,}."
        )
    if hasattr(values, "iloc"):
        values = _of_pandas(values)
    listed = values.tolist() if hasattr(values, "tolist") else values
    return [
        value if type(value) in (int, float) and abs(value) < 1e300 else _plain(x, value)
        for x, value in enumerate(listed)
    ]


def _of_pandas(series: Any) -> Any:
    """A Series's values. Rows that were dropped from it would shorten the period unseen."""
    if series.index.dtype.kind in "iufmM" and series.index.is_monotonic_increasing:
        steps = np.asarray(series.index[1:] - series.index[:-1]).astype(float)
        if len(steps) and steps.max() > _UNEVEN * steps.min() > 0:
            raise InputError(
                f"the Series skips rows after {series.index[steps.argmax()]}. Keep them as NaN, by "
                "asfreq or reindex, or give its to_numpy() if the values are evenly spaced."
            )
    return series.astype(object).where(series.notna(), None)


def _plain(x: int, value: Any) -> Value:
    if isinstance(value, str):
        return str(value)
    if value is None:
        return math.nan
    number: Any = value
    if isinstance(value, Real | np.bool_) and not abs(number) >= 1e300:
        return int(value) if isinstance(value, Integral) else float(value)
    raise InputError(f"f({x}) is {value!r:.40}. Give finite numbers or text, and NaN for a gap.")
