"""The cells of a table file, which pandas splits, and the numbers in them."""

import io
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Floats

# A spreadsheet's error, such as #N/A or #DIV/0!, is a missing value and no comment.
_ERROR_CODE = r"#(?:N/A|NV|NAME\?|[A-Z/0]+!)"
_COMMENT = re.compile(rf"^[ \t]*(?!{_ERROR_CODE})#.*|(?<=[\d ])(?!{_ERROR_CODE})#[^\"\n]*$", re.M)
_MISSING = rf"|(?i:n/?a|nan|null|none|missing)|[-?.]|{_ERROR_CODE}"
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
# A number with a unit or a slip of the pen is no title.
_DAMAGED = r"[-+~<>$]?\d[\d.,\s]*\S{0,3}|(?i:[-+]?inf\w*)"
_PRINTED_LIST = re.compile(r"\s*+\[([^\[\]]++)\]\s*+")
_NUMBERED_LINE = re.compile(r"\n[-+ \t\"]*+(\d)")
_MOST_CELLS = 8 << limits.TABLE_BITS
_MOST_COLUMNS = 1 << 14
_MOST_TITLE_LINES, _SAMPLED_LINES = 100, 200


@dataclass(frozen=True)
class Cells:
    """The rows of data as text, by line number, and the header above them if there is one."""

    frame: pd.DataFrame
    names: list[str]
    empty_lines: list[int]
    """Those between rows of data."""


def split_cells(text: str, most_rows: int = 1 << limits.TABLE_BITS) -> Cells:
    """Titles, comments and empty columns are passed over. A single row comes as a column."""
    text = text.replace("\u2212", "-").replace("\u00a0", " ")
    if listed := _PRINTED_LIST.fullmatch(text):
        text = listed[1].replace("\n", " ")
    if sum(map(text.count, "\n,;\t|")) > _MOST_CELLS:
        raise TooLargeError(f"holds more than {_MOST_CELLS:,} cells. Shorten it.")
    most_lines = most_rows + _MOST_TITLE_LINES
    if text.count("\n") > most_lines and len(_NUMBERED_LINE.findall(text)) > most_lines:
        raise TooLargeError(f"holds more than {most_rows:,} values. Shorten it.")
    lines = pd.Series(text.split("\n"), dtype=object, index=pd.RangeIndex(1, text.count("\n") + 2))
    is_empty = lines.str.strip(" \t,;|") == ""
    if "#" in text:
        lines[:] = _COMMENT.sub("", text).split("\n")
        lines = lines[is_empty | (lines.str.strip() != "")]
    lines = lines[~is_empty[lines.index]]
    if lines.empty:
        raise InputError("no line of numbers was found. Give one value a line.")
    separator = _separator(lines)
    if (row := _single_row(lines, separator)) is not None:
        return Cells(row.to_frame(), [], [])
    frame = _parsed(lines, separator)
    start = _first_data_row(frame)
    header, frame = frame.iloc[:start].tail(1), frame.iloc[start:]
    used = (frame != "").any()
    names = [] if header.empty else header.loc[:, used].iloc[0].tolist()
    if used.sum() == 1 and (header != "").to_numpy().sum() > 1:
        raise InputError("only one of the named columns has values. Fill or delete the others.")
    between = is_empty.loc[frame.index[0] : frame.index[-1]]
    return Cells(frame.loc[:, used], names, between.index[between].tolist())


def is_missing(column: pd.Series) -> pd.Series:
    return column.str.fullmatch(_MISSING)


def is_number(column: pd.Series) -> pd.Series:
    return column.str.fullmatch(f"{_NUMBER}|{_THOUSANDS}")


def numbers(column: pd.Series, *, gaps: bool) -> Floats:
    """A column's numbers, with NaN for a missing one if `gaps` are allowed."""
    text = column
    if "," in (joined := "\n".join(column)):
        marked = column[column.str.contains(",")]
        is_grouped = marked.str.fullmatch(_THOUSANDS).all()
        if is_grouped and marked.str.contains(r"[.,].*[.,]").any():
            text = column.str.replace(",", "")
        elif is_grouped or ("." in joined and marked.str.contains(r"\d,\d").all()):
            raise InputError(
                f"line {marked.index[0]}: the comma in {marked.iloc[0][:40]!r} could mark decimals "
                "or thousands. Write decimal points, and no thousands marks."
            )
        else:
            text = column.str.replace(",", ".")
    elif "." in joined and _may_group_by_points(joined):
        raise InputError(
            "its points, as in 1.234, could mark thousands, since smaller numbers have none. Write "
            "no thousands marks, or give every number its decimals."
        )
    is_bad = ~np.isfinite(pd.to_numeric(text, errors="coerce").to_numpy(dtype=float))
    wrong = column[is_bad][~is_missing(column[is_bad])] if gaps else column[is_bad]
    if len(wrong):
        remedy = "Mend it, or write NA for a gap" if gaps else "Mend that line"
        raise InputError(
            f"line {wrong.index[0]}: {wrong.iloc[0][:40]!r} is not a finite number. {remedy}."
        )
    # pandas' own conversion may be off in the last digit.
    return text.mask(is_bad, "nan").to_numpy().astype(float)


def all_numbers(cells: Cells) -> Floats:
    """Every cell's number, by row and column."""
    frame = cells.frame
    column = pd.Series(frame.to_numpy().ravel(), frame.index.repeat(frame.shape[1]), dtype=object)
    return numbers(column, gaps=False).reshape(frame.shape)


def _may_group_by_points(lines: str) -> bool:
    decimal = r"\.(?!\d{3}$)|^[-+]?(?:0?|\d{4,})\."
    return not re.search(decimal, lines, re.M) and bool(re.search(r"^-?\d{3}$", lines, re.M))


def _separator(lines: pd.Series) -> str:
    """The first of the usual marks that the rows of data have. A newline stands for none."""
    rows = lines.tail(max(1, min(_SAMPLED_LINES, len(lines) // 2 + 1)))
    rows = rows.str.replace(r'"[^"]*"', "0", regex=True).str.strip()
    for mark in ";\t|":
        if rows.str.contains(mark, regex=False).mean() >= 0.5:
            return mark
    has_words_and_commas = rows.str.contains(",").all() and rows.str.contains("[A-Za-z]{3}").all()
    if (
        not has_words_and_commas
        and rows.str.fullmatch(rf"(?:[^\s,]+ +|{_NUMBER} +)++{_NUMBER}").mean() >= 0.5
    ):
        return " "
    if rows.str.contains(",").any() and not _has_decimal_commas(lines):
        return ","
    return ";"


def _has_decimal_commas(lines: pd.Series) -> bool:
    """Whether `0,5` is one number and not two. Refuses where it may well be either."""
    bare = lines.str.strip(' ,"')
    fits = bare.str.fullmatch(r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?")
    if fits.sum() < 2 or lines.str.contains('","').any():
        return False
    header, rest = bare[: int(fits.argmax())], bare[int(fits.argmax()) :]
    if not (fits[rest.index] | ~rest.str.contains(",")).all():
        return False
    if len(header) and re.search(r"\S,\S|^,", lines[header.index[-1]]):
        return False
    steps = np.diff(bare[fits].str.extract(r"([-+]?\d+)")[0].astype(float))
    usual = np.median(steps)
    if not usual or np.mean(steps == usual) < 0.7:
        return True
    if (steps / usual > 0).all():
        return False
    example = rest[rest.str.contains(",")].head(1)
    for line, cell in example.items():
        raise InputError(
            f"line {line}: {cell[:40]!r} could be one number with a decimal comma, or a counter "
            "and a value. Write decimal points, or add a header such as hour,value."
        )
    return False


def _single_row(lines: pd.Series, separator: str) -> pd.Series | None:
    """The cells of a table that is one row under any titles. pandas is slow over many columns."""
    if len(lines) > _MOST_TITLE_LINES:
        return None
    mark, most = None if separator == " " else separator, 1 << limits.TABLE_BITS
    rows = lines.str.strip(" " + separator).str.split(mark, n=most)
    if len(rows.iloc[-1]) > most:
        raise TooLargeError(f"a row holds more than {most:,} values. Shorten it.")
    cells = rows.explode().str.strip(" \"'")
    numeric = cells.groupby(level=0).head(_SAMPLED_LINES).pipe(is_number).groupby(level=0).mean()
    is_title = (numeric == 0) | ((numeric < 0.5) & (rows.str.len() != len(rows.iloc[-1])))
    is_single = len(rows.iloc[-1]) > 1 and numeric.iloc[-1] > 0.5 and is_title.iloc[:-1].all()
    return cells.loc[lines.index[-1:]] if is_single else None


def _parsed(lines: pd.Series, separator: str) -> pd.DataFrame:
    if separator == " ":
        lines = lines.str.split().str.join(" ")
    width = 1 + max(line.count(separator) for line in lines)
    if width > _MOST_COLUMNS or width * len(lines) > _MOST_CELLS:
        raise TooLargeError(
            f"has {len(lines):,} rows of up to {width:,} cells. Keep fewer columns."
        )
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=separator,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).set_axis(lines.index)
    except ValueError:
        line = (lines.str.count('"') % 2).idxmax()
        raise InputError(f"line {line}: a quotation mark is not closed. Mend that line.") from None
    return frame.map(lambda cell: cell.strip(" \t'"))


def _first_data_row(frame: pd.DataFrame) -> int:
    """The first that holds a number or, in a table of text, a value that recurs."""
    top = frame.head(_MOST_TITLE_LINES)
    cells = pd.Series(top.to_numpy().ravel())
    used = (frame.tail(max(1, len(frame) // 2)) != "").any().to_numpy()
    is_filled = (top != "").to_numpy()
    is_value = (is_number(cells) | is_missing(cells)).to_numpy().reshape(top.shape) & is_filled
    is_data = is_value.any(axis=1)
    if used.sum() > 1:
        # A header may be whole numbers over an unnamed index, and a title a lone number.
        is_decimal = cells.str.fullmatch(r"[-+]?\d*[.,]\d+").to_numpy().reshape(top.shape)
        is_data &= is_filled[:, used.argmax()] | is_decimal.any(axis=1)
        is_data |= top.iloc[:, used.argmax()].str.match(r"\d+[-/.]\d+[-/.]\d+").to_numpy()
        headers = np.flatnonzero(~is_data & is_filled[:, used].all(axis=1))
        if len(headers) and (is_filled[: headers[0]].sum(axis=1) < 2).all():
            is_data[: headers[0]] = False
    elif is_data.any():
        damaged = cells.str.fullmatch(_DAMAGED).to_numpy().reshape(top.shape).any(axis=1)
        is_data |= damaged | ~is_filled.any(axis=1)
    if not is_data.any():
        last = frame.iloc[:, len(used) - 1 - used[::-1].argmax()]
        is_data = (last.duplicated(keep=False) & (last != "")).to_numpy()[: len(top)]
    if not is_data.any():
        raise InputError("no line of numbers was found at its start. Give one value a line.")
    return int(is_data.argmax())
