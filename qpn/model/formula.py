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
from qpn.arguments import checked
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.product import as_probabilities
from qpn.printing import SHOWN, Fields, Part, Report, listed

Term = tuple[int, ...]
"""An AND of literals, numbered as in DIMACS: 3 is the third variable, and -3 its negation."""


@dataclass(frozen=True, init=False, repr=False)
class Formula(Report):
    """A formula in disjunctive normal form. With no term it is false, and with an empty term true.

    Args:
        terms: Each is an AND of literals, numbered as in DIMACS: 3 is the third variable, and -3
            its negation. Repeats, and terms that hold a variable with its negation, are dropped.
        variables: Their number. By default that of the names, or else the largest literal.
        names: One for each variable. By default x1, x2 and so on.
        probabilities: That each variable is true: one number, or one for each. A run that is given
            none uses these.
        off_set: If given, an input that meets neither these terms nor `terms` is unspecified.
        dont_cares: An input that meets one of these terms is unspecified.

    Raises:
        InputError: For a literal out of range, repeated names, or a formula past the limits.

    Example:
        >>> import qpn
        >>> formula = qpn.Formula([(1, -2), (3,)])
        >>> print(formula)
        (x1 & ~x2) | x3
        >>> formula.evaluate([[1, 0, 0], [1, 1, 0]]).tolist()
        [1, 0]
    """

    terms: tuple[Term, ...]
    variables: int
    names: tuple[str, ...]
    probabilities: tuple[float, ...] | None
    off_set: tuple[Term, ...] | None
    dont_cares: tuple[Term, ...]

    def __init__(
        self,
        terms: Iterable[Iterable[int]],
        variables: int | None = None,
        names: Sequence[str] | None = None,
        *,
        probabilities: ArrayLike | None = None,
        off_set: Iterable[Iterable[int]] | None = None,
        dont_cares: Iterable[Iterable[int]] = (),
    ) -> None:
        try:
            covers = [
                [set(map(operator.index, term)) for term in cover]
                for cover in (terms, () if off_set is None else off_set, dont_cares)
            ]
            sets = list(chain(*covers))
            largest = max((abs(literal) for term in sets for literal in term), default=1)
            names = () if names is None else tuple(names)
            size = operator.index(len(names) or largest if variables is None else variables)
        except TypeError:
            raise InputError(
                "a formula needs lists of whole numbers, such as Formula([(1, -2), (3,)], 4)."
            ) from None
        check_size(size, max(sum(map(len, cover)) for cover in covers))
        if largest > size or any(0 in term for term in sets):
            raise InputError(
                f"literal {largest if largest > size else 0} is out of range. Number the "
                f"variables from 1 to {size}, with a minus sign for a negation."
            )
        names = names or tuple(f"x{number}" for number in range(1, size + 1))
        if not len(names) == len({name for name in names if isinstance(name, str)}) == size:
            raise InputError(f"give {size} different names, one for each variable.")
        if probabilities is not None:
            probabilities = tuple(as_probabilities(probabilities, size).tolist())
        on, off, free = map(_tidy, covers)
        vars(self).update(terms=on, variables=size, names=names, probabilities=probabilities)
        vars(self).update(off_set=None if off_set is None else off, dont_cares=free)

    @cached_property
    def mentioned(self) -> tuple[int, ...]:
        """The columns, from 0, of the variables that some term holds."""
        return tuple(sorted({abs(literal) - 1 for term in self.terms for literal in term}))

    def evaluate(self, x: ArrayLike) -> Integers:
        """The value, 0 or 1, on each row of a 0/1 array of shape (rows, variables)."""
        return satisfied(self.terms, as_assignments(x, self.variables)).astype(np.int64)

    @property
    def is_partial(self) -> bool:
        """Whether some inputs may be unspecified, as in a PLA with don't-cares."""
        return self.off_set is not None or bool(self.dont_cares)

    def specifies(self, x: Booleans) -> Booleans:
        """Whether the value on each row of bits is specified, and not false for want of one."""
        listed = True if self.off_set is None else satisfied(self.terms + self.off_set, x)
        return listed & ~satisfied(self.dont_cares, x)

    def distribution(self, probabilities: ArrayLike | None = None) -> Floats:
        """Each variable's probability of being true: as given, or else the file's, or else 1/2."""
        given = self.probabilities if probabilities is None else probabilities
        return as_probabilities(given, self.variables)

    @checked
    def padded(self, variables: int) -> "Formula":
        """The same formula, followed by irrelevant variables up to this number in all."""
        check_size(variables)
        if variables < self.variables:
            raise InputError(f"the formula has {self.variables} variables. Ask for at least those.")
        taken = set(self.names)
        fresh = (name for k in count(self.variables + 1) if (name := f"x{k}") not in taken)
        names = [*islice(chain(self.names, fresh), variables)]
        return self.moved(dict(enumerate(range(self.variables))), variables, names)

    def compacted(self) -> tuple["Formula", list[int]]:
        """The same function on only the variables that it reads, and their columns here."""
        cubes = chain(self.terms, self.off_set or (), self.dont_cares)
        columns = sorted({abs(literal) - 1 for cube in cubes for literal in cube}) or [0]
        return self.moved({old: new for new, old in enumerate(columns)}, len(columns)), columns

    def moved(
        self, columns: dict[int, int], variables: int, names: Sequence[str] | None = None
    ) -> "Formula":
        """The same function among `variables`, with each column c moved to `columns[c]`."""

        def move(cover: Iterable[Term]) -> list[list[int]]:
            return [[(columns[abs(k) - 1] + 1) * (k // abs(k)) for k in term] for term in cover]

        chances = np.full(variables, 0.5)
        chances[list(columns.values())] = self.distribution()[list(columns)]
        return Formula(
            move(self.terms),
            variables,
            names,
            probabilities=None if self.probabilities is None else chances,
            off_set=None if self.off_set is None else move(self.off_set),
            dont_cares=move(self.dont_cares),
        )

    def _parts(self) -> list[Part]:
        rows = [("variables", listed(self.names))]
        if self.probabilities:
            rows.append(("probabilities", listed(self.probabilities, "{:.3g}".format)))
        for k, term in enumerate(self.terms[:SHOWN], 1):
            rows.append((f"term {k}", terms_text([term], self.names)))
        title = f"A formula of {len(self.terms):,} terms on {self.variables:,} variables"
        return [Fields(title + ", with some inputs unspecified" * self.is_partial, rows)]

    def __str__(self) -> str:
        return terms_text(self.terms, self.names)

    def __repr__(self) -> str:
        return f"Formula({reprlib.repr(self.terms)}, variables={self.variables})"


def _tidy(cover: Iterable[set[int]]) -> tuple[Term, ...]:
    possible = (term for term in cover if not any(-literal in term for literal in term))
    return tuple(dict.fromkeys(tuple(sorted(term, key=abs)) for term in possible))


def check_size(variables: int, literals: int = 0) -> None:
    """Refuse a formula of a size that qpn cannot take."""
    if variables < 1:
        raise InputError("a formula needs at least 1 variable. Give a whole number of them.")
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
