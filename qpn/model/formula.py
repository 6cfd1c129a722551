"""Formulas in disjunctive normal form."""

import operator
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice

import numpy as np
from numpy.typing import ArrayLike

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans, Integers

DEFAULT_ERROR_RATE = 0.05

Term = tuple[int, ...]
"""An AND of literals, numbered as in DIMACS: 3 is the third variable, and -3 its negation."""


@dataclass(frozen=True, init=False, repr=False)
class Formula:
    """An OR of terms. With no term it is false, and with an empty term true.

    >>> print(Formula([(1, -2), (3,)], variables=4))
    (x1 & ~x2) | x3
    """

    terms: tuple[Term, ...]
    """In the order given, less repeats and terms that hold a variable with its negation."""
    variables: int
    names: tuple[str, ...]

    def __init__(
        self,
        terms: Iterable[Iterable[int]],
        variables: int | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        try:
            sets = [set(map(operator.index, term)) for term in terms]
            largest = max((abs(literal) for term in sets for literal in term), default=1)
            size = operator.index(len(names or ()) or largest if variables is None else variables)
        except TypeError:
            raise InputError(
                "a formula needs lists of whole numbers, such as Formula([(1, -2), (3,)], 4)."
            ) from None
        check_size(size, sum(map(len, sets)))
        if largest > size or any(0 in term for term in sets):
            raise InputError(
                f"literal {largest if largest > size else 0} is out of range. Number the "
                f"variables from 1 to {size}, with a minus sign for a negation."
            )
        names = tuple(names or (f"x{number}" for number in range(1, size + 1)))
        if len(names) != size or len(set(names)) != size:
            raise InputError(f"give {size} different names, one for each variable.")
        possible = (term for term in sets if not any(-literal in term for literal in term))
        ordered = dict.fromkeys(tuple(sorted(term, key=abs)) for term in possible)
        object.__setattr__(self, "terms", tuple(ordered))
        object.__setattr__(self, "variables", size)
        object.__setattr__(self, "names", names)

    @cached_property
    def mentioned(self) -> tuple[int, ...]:
        """The columns, from 0, of the variables that some term holds."""
        return tuple(sorted({abs(literal) - 1 for term in self.terms for literal in term}))

    def evaluate(self, x: ArrayLike) -> Integers:
        """The value, 0 or 1, on each row of a 0/1 array of shape (rows, variables)."""
        return satisfied(self.terms, as_assignments(x, self.variables)).astype(np.int64)

    def padded(self, variables: int) -> "Formula":
        """The same formula, followed by irrelevant variables up to this number in all."""
        if variables < self.variables:
            raise InputError(f"the formula has {self.variables} variables. Ask for at least those.")
        check_size(variables)
        taken = set(self.names)
        fresh = (name for k in count(self.variables + 1) if (name := f"x{k}") not in taken)
        return Formula(self.terms, variables, [*islice(chain(self.names, fresh), variables)])

    def __str__(self) -> str:
        return terms_text(self.terms, self.names)

    def __repr__(self) -> str:
        return f"Formula({reprlib.repr(self.terms)}, variables={self.variables})"


def check_size(variables: int, literals: int = 0) -> None:
    """Refuse a formula of a size that qpn cannot take."""
    if variables < 1:
        raise InputError("a formula needs at least 1 variable. Raise the number of variables.")
    for size, limit, what in (
        (variables, limits.FORMULA_VARIABLES, "variables"),
        (literals, limits.FORMULA_LITERALS, "literals"),
    ):
        if size > limit:
            raise TooLargeError(f"the formula has more than {limit:,} {what}. Use a smaller one.")


def as_assignments(x: ArrayLike, variables: int) -> Booleans:
    """A caller's 0/1 array of shape (rows, variables), checked."""
    try:
        array = np.asarray(x)
    except ValueError:
        raise InputError(f"the rows of x differ in length. Give each {variables} values.") from None
    if array.ndim != 2 or array.shape[1] != variables:
        raise InputError(f"x has shape {array.shape}. Give it the shape (rows, {variables}).")
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        raise InputError("x holds other values than 0 and 1. Write 0 for false and 1 for true.")
    return array.astype(bool, copy=False)


def satisfied(terms: Iterable[Term], x: Booleans) -> Booleans:
    """Whether each row of `x` meets some term."""
    packed = np.ascontiguousarray(np.packbits(x, axis=0).T)
    # Row k serves literal k, and NumPy's negative indices serve the negations.
    rows = np.concatenate([packed[:1], packed, ~packed[::-1]])
    met = np.zeros(packed.shape[1], np.uint8)
    for term in terms:
        met |= np.bitwise_and.reduce(rows[list(term)], axis=0)
    return np.unpackbits(met, count=len(x)).astype(bool)


def all_assignments(variables: int) -> Booleans:
    """Every assignment. Row r holds the binary digits of r, lowest first."""
    return (np.arange(1 << variables)[:, None] >> np.arange(variables) & 1).astype(bool)


def terms_text(terms: Sequence[Term], names: Sequence[str]) -> str:
    """An OR of terms in SymPy's notation."""
    parts = []
    for term in terms:
        text = " & ".join("~" * (literal < 0) + names[abs(literal) - 1] for literal in term)
        parts.append(f"({text})" if len(term) > 1 and len(terms) > 1 else text or "True")
    return " | ".join(parts) or "False"
