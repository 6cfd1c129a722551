"""Espresso PLA files: rows of an input pattern and one mark for each output."""

import re
from dataclasses import dataclass, field

from qpn.errors import InputError
from qpn.model.formula import Formula, check_size
from qpn.model.schema import suggestion

HEADER = re.compile(r"^[^\S\n]*\.(i|mv)\b", re.IGNORECASE | re.MULTILINE)
_SEPARATORS = re.compile(r"[\s|,;]+")
_INPUT_MARKS, _OUTPUT_MARKS, _TRUE_MARKS = "01-2", "01-~234", "14"
# These steer Espresso's search, and leave the function as it is.
_IGNORED = (".phase", ".pair", ".model", ".name")


@dataclass
class _Table:
    counts: dict[str, int] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    rows: list[str] = field(default_factory=list)
    pending: str = ""
    """The start of a row that goes on in the next line."""
    pending_line: int = 0


def parse_pla(text: str, output: int | str | None = None) -> Formula:
    """The on-set of one output, given by its name or its number from 1. Don't-cares are false."""
    table, last = _Table(), 0
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip()
        if not line:
            continue
        last = number
        keyword, *words = line.split()
        if keyword.lower() in (".e", ".end"):
            break
        if keyword.startswith("."):
            _read_keyword(table, keyword.lower(), words, number)
        elif table.counts or not re.search("[A-Za-z]", line):  # Otherwise it is a title.
            _read_row(table, _SEPARATORS.sub("", line), number)
    if not {".i", ".o"} <= table.counts.keys():
        raise InputError("has no header. Start the file with '.i INPUTS' and '.o OUTPUTS'.")
    if table.pending:
        raise _wrong_length(table, table.pending_line)
    promised = table.counts.get(".p", len(table.rows))
    if not table.rows and ".p" not in table.counts:
        raise InputError(
            f"line {last}: the table has no rows, so it may be cut off. For a formula that is "
            "always false, add '.p 0'."
        )
    if promised != len(table.rows):
        raise InputError(
            f"line {last}: the file ends after {len(table.rows)} rows, but '.p' promises "
            f"{promised}. Check that it is not cut off, or correct '.p'."
        )
    inputs = table.counts[".i"]
    column = inputs + _output_column(table, output)
    patterns = [row[:inputs] for row in table.rows if row[column] in _TRUE_MARKS]
    check_size(inputs, sum(row.count("0") + row.count("1") for row in patterns))
    terms = (
        [mark.end() if mark[0] == "1" else -mark.end() for mark in re.finditer("[01]", row)]
        for row in patterns
    )
    return Formula(terms, inputs, table.names.get(".ilb"))


def _read_keyword(table: _Table, keyword: str, words: list[str], number: int) -> None:
    if keyword in (".i", ".o", ".p"):
        if len(words) != 1 or not re.fullmatch("[0-9]{1,9}", words[0]):
            raise InputError(f"line {number}: write one whole number after '{keyword}'.")
        if table.counts.setdefault(keyword, int(words[0])) != int(words[0]):
            raise InputError(f"line {number}: '{keyword}' is given twice. Remove one.")
        if keyword != ".p" and int(words[0]) == 0:
            raise InputError(f"line {number}: '{keyword}' must be at least 1.")
        check_size(table.counts.get(".i", 1))
    elif keyword in (".ilb", ".ob"):
        count = ".i" if keyword == ".ilb" else ".o"
        if not table.counts.get(count) == len(words) == len(set(words)):
            raise InputError(
                f"line {number}: '{keyword}' needs as many different names as a '{count}' line "
                "above it declares. Correct the names, or remove the line."
            )
        table.names[keyword] = words
    elif keyword == ".type":
        if "f" not in "".join(words).lower() or not set("".join(words).lower()) <= set("fdr"):
            raise InputError(
                f"line {number}: a table of this type does not list a DNF's terms. Use type f, "
                "fd, fr or fdr."
            )
    elif keyword not in _IGNORED:
        raise InputError(
            f"line {number}: qpn does not read {keyword[:20]!r}. It takes two-valued tables, with "
            ".i, .o, .p, .ilb, .ob, .type and .e."
        )


def _read_row(table: _Table, marks: str, number: int) -> None:
    if not {".i", ".o"} <= table.counts.keys():
        raise InputError(f"line {number}: put '.i INPUTS' and '.o OUTPUTS' above the first row.")
    inputs, length = table.counts[".i"], table.counts[".i"] + table.counts[".o"]
    row, start = table.pending + marks, table.pending_line if table.pending else number
    if wrong := row[:inputs].strip(_INPUT_MARKS) or row[inputs:].strip(_OUTPUT_MARKS):
        raise InputError(
            f"line {number}: {wrong[0]!r} has no meaning here. Write 0, 1 or - for each input "
            "and output, and start a comment with #."
        )
    if len(row) > length:
        raise _wrong_length(table, start)
    if len(row) == length:
        table.rows.append(row)
        row = ""
    table.pending, table.pending_line = row, start


def _wrong_length(table: _Table, number: int) -> InputError:
    return InputError(
        f"line {number}: the row does not have {table.counts['.i']} inputs and "
        f"{table.counts['.o']} outputs. Check that it is not cut off, or correct '.i' and '.o'."
    )


def _output_column(table: _Table, output: int | str | None) -> int:
    outputs, names = table.counts[".o"], table.names.get(".ob", [])
    if output is None and outputs == 1:
        return 0
    if output in names:
        return names.index(str(output))
    if re.fullmatch("[0-9]{1,9}", str(output)) and 1 <= int(str(output)) <= outputs:
        return int(str(output)) - 1
    cause = f"has {outputs} outputs" if output is None else f"has no output {output!r}"
    raise InputError(
        f"{cause}. Pick one with --output-column (output= in Python), by its number from 1 to "
        f"{outputs}"
        + (f" or by its name. {suggestion(str(output or ''), names)}" if names else ".")
    )
