"""A tree of tables as a Boolean expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from qpn.model.arrays import Booleans, Integers
from qpn.model.formula import all_assignments, terms_text
from qpn.model.formula_cover import prime_cover

_Text = tuple[str, list[str]]
"""An outermost operator, if there is one, and its operands."""

# A table of more inputs is unreadable.
_MOST_INPUTS = 5
# In characters. Each level of tables can multiply the length.
_LONGEST = 2000


@dataclass(frozen=True, eq=False)
class TruthTable:
    """A wire whose value is values[left wire's value, right wire's value]."""

    left: int
    right: int
    values: Integers


class _Unreadable(Exception):
    """The expression would be too long to read."""


def tree_text(names: Sequence[str], tables: Sequence[TruthTable]) -> str | None:
    """The last table's expression in SymPy's notation, or None if it would not be readable."""
    by_wire = dict(enumerate(tables, len(names)))

    def inputs(wire: int) -> list[int]:
        """The nearest wires below this one that have two values."""
        found = []
        for child in (by_wire[wire].left, by_wire[wire].right):
            largest = by_wire[child].values.max() if child in by_wire else 1
            found += [] if largest == 0 else [child] if largest == 1 else inputs(child)
        return found

    def value(wire: int, given: dict[int, Integers]) -> Integers:
        if wire in given:
            return given[wire]
        table = by_wire[wire]
        if not table.values.any():
            return np.zeros((), np.int64)
        return table.values[value(table.left, given), value(table.right, given)]

    @cache
    def write(wire: int, sign: bool) -> _Text:
        """A wire, or its negation."""
        if wire not in by_wire:
            return "", ["~" * (not sign) + names[wire]]
        wires = inputs(wire)
        if len(wires) > _MOST_INPUTS:
            raise _Unreadable
        rows = all_assignments(len(wires))[:, ::-1]
        given = dict(zip(wires, rows.T.astype(np.int64), strict=True))
        truth = np.broadcast_to(value(wire, given) == sign, len(rows))
        if not wires or truth.all() or not truth.any():
            return "", [str(bool(truth[0]))]
        if (truth ^ truth[0] == rows.sum(axis=1) % 2).all():
            signs = [not truth[0], *[True] * (len(wires) - 1)]
            return _join(" ^ ", [write(*pair) for pair in zip(wires, signs, strict=True)])
        terms = [[write(wires[abs(k) - 1], k > 0) for k in term] for term in prime_cover(truth)]
        return _join(" | ", [_join(" & ", term) for term in terms])

    try:
        operator, operands = write(len(names) + len(tables) - 1, True)
    except _Unreadable:
        return None
    return operator.join(operands)


def table_text(names: Sequence[str], values: Booleans) -> str | None:
    """The same for one table, whose places count in the order of `all_assignments`."""
    if values.all() or not values.any():
        return str(bool(values[0]))
    if len(names) > _MOST_INPUTS:
        return None
    return terms_text(prime_cover(values.reshape((2,) * len(names)).T.ravel()), names)


def _join(operator: str, parts: Sequence[_Text]) -> _Text:
    if len(parts) == 1:
        return parts[0]
    operands: list[str] = []
    for inner, texts in parts:
        operands += texts if inner in ("", operator) else [f"({inner.join(texts)})"]
    if sum(map(len, operands)) > _LONGEST:
        raise _Unreadable
    return operator, sorted(operands, key=lambda text: (len(text.lstrip("~")), text.lstrip("~")))
