"""Tables, as people type them and spreadsheets save them.

pandas is slow to import, so each reader imports the modules that need it.
"""

import re
from typing import NamedTuple

from qpn import limits
from qpn.arguments import checked
from qpn.model.arrays import Floats
from qpn.text import FilePath, blaming, read_text

# What a program writes: one number a line, all whole or none. It needs no pandas.
_PLAIN = re.compile(r"(?:-?\d{1,15}\n)++|(?:-?\d{1,15}(?=[.e])(?:\.\d+)?(?:e[-+]\d\d)?\n)++")


class Table(NamedTuple):
    """f(0), f(1), ..., with NaN for a gap, and the length of one step of x."""

    values: list[int | float | str]
    step: float
    unit: str


@checked
def read_table(path: FilePath, column: str | None = None) -> Table:
    """Read f(0), f(1), ... from a file, with the length of one step of x.

    The file holds one value a line, one row of values, or columns. x is a column of dates, or else
    the first column, at any regular step. A missing row, an empty cell or `NA` is a gap. Titles,
    headers, `#` comments, semicolons, tabs and decimal commas are understood.

    Args:
        path: A text or CSV file in UTF-8.
        column: The name of the values' column, or its number from "1". Needed past two columns.
            With it, a first column that cannot be x is ignored.

    Returns:
        A named tuple of `values`, `step` and `unit`, which `qpn.find_period` takes by those names.

    Raises:
        InputError: If the file cannot be read, or could mean two things.

    Example:
        >>> import qpn
        >>> from pathlib import Path
        >>> _ = Path("sales.csv").write_text("week;sold\\n2031-03-01;5,5\\n2031-03-08;8\\n")
        >>> qpn.read_table("sales.csv")
        Table(values=[5.5, 8.0], step=7.0, unit='days')
    """
    text = read_text(path)
    may_be_plain = column is None and text.count("\n") < 1 << limits.TABLE_BITS
    if may_be_plain and _PLAIN.fullmatch(text.rstrip() + "\n"):
        return Table([float(line) for line in text.split()], 1.0, "")
    from qpn.tables.cells import split_cells
    from qpn.tables.columns import series

    with blaming(path):
        values, axis = series(split_cells(text), column)
    return Table(values, axis.step, axis.unit)


@checked
def read_values(path: FilePath, column: str | None = None) -> list[int | float | str]:
    """Read f(0), f(1), ... from a file, as `qpn.read_table` does, and give only the values.

    Args:
        path: A text or CSV file in UTF-8.
        column: The name of the values' column, or its number from "1". Needed past two columns.

    Returns:
        Numbers or text, with NaN for an empty cell or a missing row.

    Raises:
        InputError: If the file cannot be read, or could mean two things.

    Example:
        >>> import qpn
        >>> from pathlib import Path
        >>> _ = Path("visits.csv").write_text("day,visits\\n1,5\\n2,8\\n4,7\\n")
        >>> qpn.read_values("visits.csv")
        [5.0, 8.0, nan, 7.0]
    """
    return read_table(path, column).values


def read_rows(path: FilePath) -> Floats:
    """Rows of equally many numbers. A file of one row comes as a column."""
    text = read_text(path, most=limits.TABLE_FILE_BYTES)
    from qpn.tables.cells import all_numbers, split_cells

    with blaming(path):
        return all_numbers(split_cells(text, 1 << limits.TARGET_TABLE_BITS))
