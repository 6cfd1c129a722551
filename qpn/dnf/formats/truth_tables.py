"""Formulas from truth tables, and from Python functions of a few bits."""

import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from qpn import limits
from qpn.dnf.formats.outputs import output_place
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.formula import Formula, check_size
from qpn.model.formula_cover import prime_cover

_WORDS = {"true": "1", "false": "0"}
_MARKS = {"f": "0", "t": "1"} | dict.fromkeys(("", "-", "x", "?"), "nan")


def from_function(function: Callable[..., Any], variables: int | None) -> Formula:
    """From `f(a, b, c)`, or from `f(bits)` with the number of `variables`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError("the function has no signature. Wrap it in a lambda.") from None
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL and p.default is p.empty]
    takes_row = len(names) == 1 and variables is not None
    if variables is None and not names:
        raise InputError("the function names no variable. Give their number as variables=.")
    names = [] if takes_row else names
    if names and variables not in (None, len(names)):
        raise InputError(f"the function takes {len(names)} variables. Leave variables= out.")
    count = _checked_count(len(names) or variables or 0)
    values = []
    for row in itertools.product((0, 1), repeat=count):
        try:
            value = function(row) if takes_row else function(*row)
        except (TypeError, IndexError, ValueError) as error:
            raise InputError(
                f"the function fails on {row}: {error}. It must take one argument for each "
                "variable, or one tuple of all, with variables= for their number."
            ) from None
        if not (np.ndim(value) == 0 and value in (0, 1)):
            raise InputError(
                f"the function gives {value!r:.40} on {row}. It must give 0, 1, False or True. "
                "Negate a bit with not, as ~ makes it negative."
            )
        values.append(bool(value))
    return _formula(np.array(values), np.ones(len(values), bool), names or None)


def from_array(table: Any, output: int | str | None) -> Formula:
    """From 2^n values with x1 changing slowest, or from rows of inputs and then outputs."""
    names = [str(name) for name in getattr(table, "columns", ())]
    try:
        values = np.asarray(table, dtype=float)
    except (TypeError, ValueError):
        raise InputError("a truth table holds 0 and 1, in rows of equal length.") from None
    if values.ndim == 2:
        return _from_rows(values, np.arange(len(values)), names, output, "row")
    if values.size < 2 or values.size & values.size - 1 or max(values.shape[1:], default=2) != 2:
        raise InputError(
            f"a truth table has 2, 4, 8, ... values, but this has the shape {values.shape}. Give "
            "one for each assignment, or rows of inputs that end in the output."
        )
    _checked_count(values.size.bit_length() - 1)
    if not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise InputError("a truth table holds other values than 0 and 1. Write NaN for don't-care.")
    return _formula(values.ravel() == 1, ~np.isnan(values.ravel()), None)


def parse_table(text: str, output: int | str | None) -> Formula:
    """From a spreadsheet's rows, under a header of names if there is one."""
    from qpn.tables.cells import split_cells  # pandas is slow to import.

    cells = split_cells(re.sub(r"(?i)\b(true|false)\b", lambda m: _WORDS[m[0].lower()], text))
    frame = cells.frame.map(cache(_cell))
    if frame.shape[1] == 1:
        return from_array(frame.to_numpy(dtype=float)[:, 0], output)
    names = [name.strip(" ,") for name in cells.names]
    if names and {"0", "1"}.intersection(names) and "" in names:
        raise InputError(f"line {frame.index[0] - 1}: an input is empty. Write 0 or 1 there.")
    values, lines = frame.to_numpy(dtype=float), frame.index.to_numpy()
    return _from_rows(values, lines, names, output, "line")


def _cell(text: str) -> float:
    """NaN for a value that does not matter, and infinity for one that is no number."""
    try:
        return float(_MARKS.get(text.lower(), text.replace(",", ".")))
    except ValueError:
        return np.inf


def _from_rows(
    rows: Floats, lines: Integers, names: list[str], output: int | str | None, word: str
) -> Formula:
    """A table that lists every assignment of its first columns has all others as outputs."""
    if not rows.size or rows.shape[1] < 2:
        raise InputError("a truth table's rows need an input and an output. Give both.")
    inputs = len(rows).bit_length() - 1
    if not (0 < inputs < rows.shape[1] and len(np.unique(rows[:, :inputs], axis=0)) == len(rows)):
        inputs = rows.shape[1] - 1
    _checked_count(inputs)
    is_bad = (rows != 0) & (rows != 1) & ~(np.isnan(rows) & (np.arange(rows.shape[1]) >= inputs))
    for row, column in np.argwhere(is_bad)[:1]:
        raise InputError(
            f"{word} {lines[row]}: column {column + 1} is neither 0 nor 1. Keep only inputs and "
            "outputs, and write - for an output that does not matter."
        )
    values = rows[:, inputs + output_place(output, rows.shape[1] - inputs, names[inputs:])]
    places = rows[:, :inputs].astype(np.int64) @ (1 << np.arange(inputs)[::-1])
    true, false = np.zeros((2, 1 << inputs), bool)
    true[places[values == 1]], false[places[values == 0]] = True, True
    for row in np.flatnonzero((true & false)[places])[-1:]:
        raise InputError(
            f"{word} {lines[row]}: its inputs have both outputs. Delete one row, or check that the "
            "output's column is there and has values."
        )
    return _formula(true, true | false, names[:inputs] if all(names[:inputs]) else None)


def _checked_count(variables: int) -> int:
    check_size(variables)
    if variables > limits.TRUTH_TABLE_VARIABLES:
        raise TooLargeError(
            f"a truth table or a function may have {limits.TRUTH_TABLE_VARIABLES} variables, and "
            f"this has {variables:,}. Write it as terms, or add irrelevant ones with padded()."
        )
    return variables


def _formula(true: Booleans, specified: Booleans, names: Sequence[str] | None) -> Formula:
    off_set = None if specified.all() else prime_cover(specified & ~true)
    return Formula(prime_cover(true), len(true).bit_length() - 1, names or None, off_set=off_set)
