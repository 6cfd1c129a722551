"""Espresso PLA files: rows of an input pattern and one mark for each output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from qpn.dnf.formats.outputs import output_place
from qpn.errors import InputError
from qpn.model.formula import Formula, Term, check_size

HEADER = re.compile(r"^[^\S\n]*\.(i|mv)\b", re.IGNORECASE | re.MULTILINE)
_SEPARATORS = re.compile(r"[\s|,;]+")
_INPUT_MARKS, _OUTPUT_MARKS = "01-2", "01-~234"
# The marks of the on-set, the off-set and the don't-cares, by their letters in `.type`.
_SET_MARKS = {"f": "14", "r": "0", "d": "-2"}
# These steer Espresso's search, and leave the function as it is.
_IGNORED = (".phase", ".pair", ".model", ".name")


@dataclass
class _Pla:
    counts: dict[str, int] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    rows: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line on which each row starts."""
    type: str = "fd"
    pending: str = ""
    """The start of a row that goes on in the next line."""
    pending_line: int = 0


def parse_pla(text: str, output: int | str | None = None) -> Formula:
    """One output, given by its name or its number from 1, read as espresso(5) defines it."""
    table, last = _Pla(), 0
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
    return _formula(table, output_place(output, table.counts[".o"], table.names.get(".ob", [])))


def _formula(table: _Pla, output: int) -> Formula:
    """True on the on-set, less the don't-cares: the oracle needs a value for those too."""
    inputs = table.counts[".i"]
    rows = {
        letter: [k for k, row in enumerate(table.rows) if row[inputs + output] in marks]
        for letter, marks in _SET_MARKS.items()
        if letter in table.type
    }
    on, off, free = ([table.rows[k][:inputs] for k in rows.get(letter, [])] for letter in "frd")
    terms, off_set, dont_cares = (_terms(patterns, inputs) for patterns in (on, off, free))
    for row, met in zip(rows["f"], _overlaps(terms, off, inputs), strict=True):
        if met:
            raise InputError(
                f"line {table.lines[row]}: the row is true on an input on which line "
                f"{table.lines[rows['r'][met[0]]]} is false. Correct one, or use '.type f'."
            )
    pieces: list[Term] = []
    literals = 0
    for term, met in zip(terms, _overlaps(terms, free, inputs), strict=True):
        left = [term]
        for other in met:
            cut = (piece for whole in left for piece in _sharp(whole, dont_cares[other]))
            left = []
            for piece in cut:
                literals += len(piece)
                check_size(inputs, literals)
                left.append(piece)
        pieces += left
    names, listed = table.names.get(".ilb"), off_set if "r" in rows else None
    return Formula(pieces, inputs, names, off_set=listed, dont_cares=dont_cares)


def _terms(patterns: Sequence[str], inputs: int) -> list[Term]:
    check_size(inputs, sum(row.count("0") + row.count("1") for row in patterns))
    return [
        tuple(mark.end() if mark[0] == "1" else -mark.end() for mark in re.finditer("[01]", row))
        for row in patterns
    ]


def _overlaps(terms: Sequence[Term], patterns: Sequence[str], inputs: int) -> Iterator[list[int]]:
    """For each term, the numbers of the patterns that share an input with it."""
    marks = np.frombuffer("".join(patterns).encode(), "S1").reshape(-1, inputs).T
    # Row k holds the patterns that allow literal k, and negative indices serve the negations.
    allows = np.vstack([marks[:1] != b"", marks != b"0", marks[::-1] != b"1"])
    allowed = np.ascontiguousarray(np.packbits(allows, axis=1))
    for term in terms:
        shared = np.bitwise_and.reduce(allowed[[0, *term]], axis=0)
        yield np.flatnonzero(np.unpackbits(shared)).tolist() if shared.any() else []


def _sharp(term: Term, hole: Term) -> Iterator[Term]:
    """Disjoint terms for the inputs that meet `term` and not `hole`."""
    if any(-literal in term for literal in hole):
        yield term
        return
    for literal in hole:
        if literal not in term:
            yield (*term, -literal)
            term = (*term, literal)


def _read_keyword(table: _Pla, keyword: str, words: list[str], number: int) -> None:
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
        table.type = "".join(words).lower()
        if "f" not in table.type or not set(table.type) <= set(_SET_MARKS):
            raise InputError(
                f"line {number}: a table of this type does not list a DNF's terms. Use type f, "
                "fd, fr or fdr."
            )
    elif keyword not in _IGNORED:
        raise InputError(
            f"line {number}: qpn does not read {keyword[:20]!r}. It takes two-valued tables, with "
            ".i, .o, .p, .ilb, .ob, .type and .e."
        )


def _read_row(table: _Pla, marks: str, number: int) -> None:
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
        table.lines.append(start)
        row = ""
    table.pending, table.pending_line = row, start


def _wrong_length(table: _Pla, number: int) -> InputError:
    return InputError(
        f"line {number}: the row does not have {table.counts['.i']} inputs and "
        f"{table.counts['.o']} outputs. Check that it is not cut off, or correct '.i' and '.o'."
    )
