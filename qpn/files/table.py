"""Tables of numbers, as people type them and spreadsheets save them."""

import csv
import math
import re
from collections import Counter

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.files.text import FilePath, blaming, read_text

Value = int | float
"""Whole numbers stay exact, however large."""

_MOST_TITLE_LINES = 20
_MOST_CELLS = 2 << limits.TABLE_BITS
# A spreadsheet's error, such as #N/A or #DIV/0!, is a missing value and no comment.
_ERROR_CODE = r"(N/A|NV|NAME\?|[A-Z/0]+!)"
_COMMENT = re.compile(rf"#(?!{_ERROR_CODE}).*")
_MEANT_AS_DATA = re.compile(rf"#{_ERROR_CODE}|^[-+.,;\s\d]*\d[-+.,;\s\d]*$")
_MISSING = re.compile(r"n/?a|null|none|missing", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4}")
_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def read_values(path: FilePath) -> list[Value]:
    """f(0), f(1), ...: one column, one row, or two columns of which the first counts up by 1."""
    rows = read_rows(path)
    if len(rows) == 1:
        return rows[0]
    if len(rows[0]) == 1 or (len(rows[0]) == 2 and _counts_up([row[0] for row in rows])):
        return [row[-1] for row in rows]
    raise InputError(
        f"{path}: has {len(rows[0])} columns. Give one value a line, or x and f(x) with x "
        "counting up by 1."
    )


def read_rows(path: FilePath) -> list[list[Value]]:
    """Rows of equally many numbers. Titles, headers, comments and empty rows are passed over."""
    text = read_text(path)
    with blaming(path):
        if sum(map(text.count, "\n,;\t")) > 2 * _MOST_CELLS:
            raise TooLargeError(f"holds more than {_MOST_CELLS // 2:,} values. Shorten it.")
        lines = _data_lines(text.replace("\u2212", "-"))
        separator, decimal_comma = _dialect(lines)
        rows = {}
        for number, line in lines.items():
            cells = _cells(line, separator)
            rows[number] = [_value(cell, number, decimal_comma) for cell in cells]
        usual = Counter(map(len, rows.values())).most_common(1)[0][0]
        for number, row in rows.items():
            if len(row) != usual:
                raise InputError(
                    f"line {number} has {len(row)} values, and most have {usual}. Mend that line."
                )
        return list(rows.values())


def _data_lines(text: str) -> dict[int, str]:
    """By line number, from the first line that holds nothing but numbers."""
    lines: dict[int, str] = {}
    titles: list[tuple[int, str]] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = _COMMENT.sub("", raw).strip()
        if not line.strip(",;|\t\"' "):
            continue
        if lines or _is_numeric(line) or (_MEANT_AS_DATA.search(line) and not _DATE.match(line)):
            lines[number] = line
        elif len(titles) == _MOST_TITLE_LINES:
            break
        else:
            titles.append((number, line))
    if not lines:
        raise InputError(
            "no line of numbers was found at its start. Give one number a line, and remove any "
            "column of text."
        )
    if titles and _is_damaged_row(titles[-1][1], next(iter(lines.values()))):
        return dict(titles[-1:]) | lines  # Reading it will name the cell.
    return lines


def _is_damaged_row(line: str, following: str) -> bool:
    """Whether the line above the first row of numbers is one too, and so no title or header."""
    cells, width = re.split(r"[,;|\t]", line), len(re.split(r"[,;|\t]", following))
    numbers = sum(_is_numeric(cell) or bool(_MISSING.fullmatch(cell.strip())) for cell in cells)
    return len(cells) == width and 2 * numbers >= width


def _is_numeric(line: str) -> bool:
    try:
        return bool([float(cell) for cell in re.split(r"[\s,;|\"']+", line) if cell])
    except ValueError:
        return False


def _dialect(lines: dict[int, str]) -> tuple[str | None, bool]:
    """The separator (None for white space), and whether a comma is the decimal mark."""
    text = "\n".join(lines.values())
    separator = next((mark for mark in ";\t|" if mark in text), None)
    if separator is None and "," in text:
        bare = [line.strip(",") for line in lines.values()]
        is_one_column = len(bare) > 1 and all(_WITH_COMMA.fullmatch(line) for line in bare)
        if not is_one_column or _counts_up([int(re.split("[,eE]", b)[0]) for b in bare]):
            separator = ","
    with_comma = {
        number: cell
        for number, line in lines.items()
        if "," in line and (separator != "," or '"' in line)
        for cell in _cells(line, separator)
        if "," in cell
    }
    if with_comma and ("." in text or all(map(_THOUSANDS.fullmatch, with_comma.values()))):
        number, cell = next(iter(with_comma.items()))
        raise InputError(
            f"line {number}: the comma in {cell!r} could mark decimals or thousands. Write "
            "decimal points, and no thousands marks."
        )
    return separator, bool(with_comma)


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.strip((separator or ",") + " ")
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
        except csv.Error:
            return [line]
    return line.split(separator)


def _value(cell: str, line: int, decimal_comma: bool) -> Value:
    text = cell.strip(" '\u00a0")
    try:
        number = float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"line {line}: {cell[:40]!r} is not a finite number. Mend or remove it.")
    return int(text) if abs(number) >= 2**53 and text.lstrip("+-").isdigit() else number


def _counts_up(values: list[Value]) -> bool:
    return all(value == values[0] + index for index, value in enumerate(values))
