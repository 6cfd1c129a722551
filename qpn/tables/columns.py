"""Choosing the values and the x among a table's columns."""

import numpy as np
import pandas as pd

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.tables.axis import Axis, NoAxisError, read_axis
from qpn.tables.cells import Cells, is_missing, is_number, numbers

_SAMPLED_ROWS, _LISTED_NAMES = 1000, 14
_DATE = r"\d[-/.:QM].*\d|(?i:\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W.*\d\d)"
_CLOCK = r"(?i)\d\d?:\d\d[:.\d]*(?: ?[ap]m)?"


def series(cells: Cells, column: str | None) -> tuple[list[int | float | str], Axis]:
    """The values at every step of x, with NaN for a gap."""
    chosen = _chosen(cells, column)
    values = _values(cells.frame.iloc[:, chosen])
    axis = _axis(cells, chosen, is_named=column is not None)
    if (length := int(axis.places.max()) + 1) > 1 << limits.TABLE_BITS:
        raise TooLargeError(f"holds more than {1 << limits.TABLE_BITS:,} values. Shorten it.")
    filled = np.full(length, np.nan, dtype=object)
    filled[axis.places] = values
    return filled.tolist(), axis


def _chosen(cells: Cells, column: str | None) -> int:
    frame, width = cells.frame, cells.frame.shape[1]
    is_stray = (frame.iloc[:, -1] != "").to_numpy()
    if width > 1 and is_stray.mean() < 0.5 and not (cells.names and cells.names[-1]):
        raise InputError(
            f"line {frame.index[is_stray][0]} has more cells than most. Mend that line."
        )
    names = [name or str(place) for place, name in enumerate(cells.names or [""] * width, 1)]
    listed = ", ".join(names[:_LISTED_NAMES]) + ", ..." * (width > _LISTED_NAMES)
    if column is None and width > 2:
        wrapped = "" if cells.names else " If every cell is a value, write one a line."
        raise InputError(
            f"has {width} columns: {listed}. Pick the values with --column NAME.{wrapped}"
        )
    if column is None:
        return 0 if _is_dated(last := frame.iloc[:, -1]) and last.is_unique else width - 1
    for known in (names, [name.casefold() for name in names], [*map(str, range(1, width + 1))]):
        for asked in (column, column.casefold()):
            if known.count(asked) == 1:
                return known.index(asked)
    raise InputError(
        f"has no single column {column!r}. Give one of these, or its number: {listed}."
    )


def _is_dated(column: pd.Series) -> bool:
    sample = column.head(_SAMPLED_ROWS)
    return bool(sample.str.contains(_DATE).all() and not is_number(sample).any())


def _values(column: pd.Series) -> np.ndarray:
    sample = column.iloc[:: max(1, len(column) // _SAMPLED_ROWS)]
    given = sample[~is_missing(sample)]
    if len(given) and not given.str.fullmatch(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?").any():
        return column.mask(column.str.fullmatch("|NA|N/A|#N/A|NaN|nan"), np.nan).to_numpy()
    floats = numbers(column, gaps=True)
    values = floats.astype(object)
    # Whole numbers stay exact, however large.
    for row in np.flatnonzero(np.abs(floats) >= 2**53):
        if column.iloc[row].lstrip("+-").isdigit():
            values[row] = int(column.iloc[row])
    return values


def _axis(cells: Cells, chosen: int, *, is_named: bool) -> Axis:
    """The first dates, with any times beside them, or else the first column, or the rows."""
    frame = cells.frame
    others = [frame.iloc[:, place] for place in range(frame.shape[1]) if place != chosen]
    dated = [each for each in others if _is_dated(each)]
    if len(dated) > 1 and dated[1].head(_SAMPLED_ROWS).str.fullmatch(_CLOCK).all():
        dated.insert(0, dated[0] + " " + dated[1])
    # One date on every row is that of the export.
    dated = [each for each in dated if (each != each.iloc[0]).any()]
    for column in (*dated, *others[: bool(chosen)]) if len(frame) > 1 else ():
        try:
            if axis := read_axis(column):
                return axis
        except NoAxisError as fault:
            if not is_named:
                name = cells.names[chosen] if cells.names and cells.names[chosen] else chosen + 1
                raise InputError(
                    f"its first column could be x, or other data. As x it fails at {fault} To "
                    f"read the second column in the rows' order, give --column {name}. If the "
                    "2 columns are one number with a decimal comma, write decimal points."
                ) from None
    _refuse_scattered_empty_lines(cells)
    return Axis(np.arange(len(frame)))


def _refuse_scattered_empty_lines(cells: Cells) -> None:
    """One break, or one after every row, is layout. Others may be a spreadsheet's empty cells."""
    breaks = len(set(np.searchsorted(cells.frame.index, cells.empty_lines).tolist()))
    if 1 < breaks < len(cells.frame) - 1:
        raise InputError(
            f"line {cells.empty_lines[0]} and other empty lines could be missing values, or mere "
            "spacing. Write NA for each missing value, or delete the empty lines."
        )
