"""A column of x: numbers or dates at a regular step, of which some may be missing."""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from qpn.errors import InputError
from qpn.model.arrays import Floats, Integers
from qpn.tables.cells import is_number, numbers

# Months differ in length by less than this share of a step, and so do rounded decimal years.
_SLACK = 0.15
_FEWEST_FILLED = 0.2
_DAY = 86_400
_CALENDAR_UNITS = {"years": 365.25 * _DAY, "months": 30.4375 * _DAY, "days": _DAY}
_CLOCK_UNITS = {"days": _DAY, "hours": 3600, "minutes": 60}
_OTHER_FORMATS = (
    "ISO8601",
    "%Y%m",
    "%YM%m",
    "%G-W%V-%u",
    "%b-%y",
    "%H:%M",
    "%H:%M:%S",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
)
_SAMPLED_ROWS = 50


class Axis(NamedTuple):
    """The number of steps from the least x to each row's, and the length of a step."""

    places: Integers
    step: float = 1.0
    unit: str = ""


class NoAxisError(InputError):
    """The column neither rises nor falls, and so may not be x at all."""


def read_axis(column: pd.Series) -> Axis | None:
    """None for a column of names. Of several ways to read it, the one with fewest gaps wins."""
    axes: list[Axis] = []
    faults: list[InputError] = []
    for x, is_time in _readings(column):
        try:
            axes.append(_regular(x, column, is_time))
        except InputError as fault:
            faults.append(fault)
    if not axes and faults:
        raise faults[0]
    fullest = [axis for axis in axes if axis.places.max() == min(a.places.max() for a in axes)]
    if len({axis.unit for axis in fullest} - {""}) > 1:
        raise InputError(
            f"line {column.index[1]}: {column.iloc[1]!r} could have the day or the month first. "
            "Write dates as 2031-03-01."
        )
    return fullest[-1] if fullest else None


def _readings(column: pd.Series) -> Iterator[tuple[Floats, bool]]:
    """x as numbers, and as seconds in each format of date that fits most rows."""
    if re.fullmatch(r"\d{4}-W\d\d", column.iloc[0]):
        column = column + "-1"
    sample = column.iloc[:: max(1, len(column) // _SAMPLED_ROWS)]
    if is_number(sample).mean() > 0.5:
        yield numbers(column, gaps=False), False
        if not sample.str.fullmatch(r"(?:1[6-9]|2[01])\d\d(?:0[1-9]|1[0-2])(?:\d\d)?").all():
            return
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(sample.iloc[0], dayfirst=first) for first in (False, True)}
    # Nobody writes the year, then the day, then the month.
    formats = sorted(form for form in guesses if form and not re.match(r"%Y.?%d", form))
    formats += _OTHER_FORMATS
    if not any(guesses) and sample.str.contains(r"\d{4}").all():
        formats.append("mixed")
    shares = {form: _dates(sample, form).notna().mean() for form in formats}
    for form in sorted(shares, key=lambda form: -shares[form]):
        if shares[form] > 0.5 and shares[form] == max(shares.values()):
            dates = _dates(column, form)
            yield (dates - dates.min()).dt.total_seconds().to_numpy(), True


def _dates(column: pd.Series, form: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(column, format=form, errors="coerce", utc=True)


def _regular(x: Floats, column: pd.Series, is_time: bool) -> Axis:
    def at(row: int) -> str:
        return f"line {column.index[row]}: {column.iloc[row][:40]!r}"

    if np.isnan(x).any():
        raise InputError(f"{at(int(np.isnan(x).argmax()))} is not a date like the others. Mend it.")
    order = np.argsort(x, kind="stable")
    gaps = np.diff(x[order])
    is_ordered = (np.diff(x) > 0).all() or (np.diff(x) < 0).all()
    fault = InputError if is_time or is_ordered else NoAxisError
    if not gaps.all():
        raise fault(
            f"{at(order[1 + gaps.argmin()])} comes twice. Keep one row for each x, or delete that "
            "column."
        )
    usual = np.quantile(gaps, 0.2, method="lower")
    step = gaps[np.abs(gaps / usual - 1) < 2 * _SLACK].mean()
    steps = np.maximum(1, np.rint(gaps / step))
    if (is_off := np.abs(gaps / step - steps) > _SLACK + steps / 200).any():
        raise fault(
            f"{at(order[1 + is_off.argmax()])} is not a whole number of steps after the x before "
            "it. Give x at a regular step, or delete that column."
        )
    if len(x) < _FEWEST_FILLED * steps.sum():
        raise fault(
            f"{at(order[1 + gaps.argmax()])} follows a gap of {steps.max():,.0f} steps, and most "
            "steps have no row. Check x there, or keep one stretch of the table."
        )
    places = np.empty(len(x), dtype=np.int64)
    places[order] = np.r_[0, steps.cumsum()]
    step = float(f"{gaps.sum() / steps.sum():.10g}")
    if not is_time:
        return Axis(places, step)
    # Steps of unequal length are the calendar's.
    is_even = np.ptp(gaps / steps) < _DAY / 4 and step < 365 * _DAY
    for unit, seconds in _CLOCK_UNITS.items() if is_even else _CALENDAR_UNITS.items():
        count = round(step / seconds)
        if count and abs(step / seconds - count) < (1e-3 if is_even else _SLACK / 3):
            return Axis(places, float(count), unit)
    return Axis(places, step, "seconds")
