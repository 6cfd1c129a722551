"""A formula as a network of two-input ANDs, whose outputs are added to the label modulo 2."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qpn.model.arrays import Booleans
from qpn.model.formula import Formula, Term
from qpn.model.formula_order import candidate_orders

# The most mentioned variables for which a truth table is made.
_TABLE_VARIABLES = 24
# Past this many products, listing them takes longer than they can save.
_MOST_CUBES = 2**16

Product = tuple[int, ...]
"""An AND of wires, each numbered from 1 and negative if negated. No wire at all is true."""


@dataclass(frozen=True, eq=False)
class AndNetwork:
    """Wires are the formula's variables, then one work qubit for each of `ands`."""

    variables: int
    order: tuple[int, ...]
    """The columns of the mentioned variables, in the order that the network reads them."""
    ands: tuple[Product, ...]
    outputs: tuple[Product, ...]

    @property
    def two_qubit_gates(self) -> int:
        """In CX, if no output has more than two wires. An AND costs 3 to make and 3 to undo."""
        return 6 * len(self.ands) + sum((0, 1, 6)[len(output)] for output in self.outputs)

    @cached_property
    def line(self) -> tuple[int, ...]:
        """The wires in use, from 0, with each work qubit just after the last wire that it reads."""
        places = {column: (k, 0) for k, column in enumerate(self.order)}
        for wire, product in enumerate(self.ands, self.variables):
            places[wire] = max(places[abs(k) - 1] for k in product)[0], wire
        return tuple(sorted(places, key=places.__getitem__))

    @cached_property
    def crossing_wires(self) -> int:
        """The most wires that are read beyond any cut of the line, with the label at its end."""
        places = {wire: k for k, wire in enumerate(self.line)}
        reaches = np.arange(len(places))
        readers = [places[self.variables + k] for k in range(len(self.ands))]
        readers += [len(places)] * len(self.outputs)
        for product, reader in zip((*self.ands, *self.outputs), readers, strict=True):
            read = [places[abs(k) - 1] for k in product]
            reaches[read] = np.maximum(reaches[read], reader)
        ended = np.cumsum(np.bincount(reaches, minlength=len(places)))[: len(places)]
        return int(np.max(np.arange(1, len(places) + 1) - ended, initial=0))


class _Builder:
    """Makes each AND once, so products that start alike share their work qubits."""

    def __init__(self, formula: Formula) -> None:
        self._variables, self._order = formula.variables, candidate_orders(formula)[0]
        self._places = {column + 1: k for k, column in enumerate(self._order)}
        self._ands: dict[Product, int] = {}

    def in_order(self, terms: Iterable[Term]) -> list[Term]:
        """Terms as the variables are read, each finishing no later than the next."""
        ordered = [tuple(sorted(term, key=lambda k: self._places[abs(k)])) for term in terms]
        return sorted(ordered, key=lambda term: self._places[abs(term[-1])] if term else -1)

    def shorten(self, product: Product, width: int) -> Product:
        """The same AND, of at most `width` wires."""
        while len(product) > width:
            wire = self._ands.setdefault(product[:2], self._variables + len(self._ands) + 1)
            product = (wire, *product[2:])
        return product

    def network(self, outputs: Sequence[Product]) -> AndNetwork:
        return AndNetwork(self._variables, self._order, tuple(self._ands), tuple(outputs))


def _terms_network(formula: Formula) -> AndNetwork:
    """One AND for each literal: the formula is 1 + the AND of the negated terms."""
    builder = _Builder(formula)
    if len(formula.terms) < 2 or () in formula.terms:
        shortest = sorted(formula.terms, key=len)[:1]
        return builder.network([builder.shorten(term, 2) for term in builder.in_order(shortest)])
    none_yet: Product = ()
    for term in builder.in_order(formula.terms):
        (met,) = builder.shorten(term, 1)
        none_yet = (*builder.shorten(none_yet, 1), -met)
    return builder.network([(), none_yet])


def truth_table(formula: Formula) -> Booleans:
    """The formula's values, with one axis for each mentioned variable."""
    numbers = [column + 1 for column in formula.mentioned]
    table = np.zeros((2,) * len(numbers), bool)
    for term in map(set, formula.terms):
        table[tuple(1 if k in term else 0 if -k in term else slice(None) for k in numbers)] = True
    return table


@lru_cache(maxsize=4)
def cubes_of(formula: Formula) -> tuple[Term, ...] | None:
    """The formula as an XOR of products in which each variable keeps one sign (Reed-Muller).

    Signs are flipped while that shortens it. None if there are too many variables or products.
    """
    numbers = [column + 1 for column in formula.mentioned]
    if len(numbers) > _TABLE_VARIABLES:
        return None
    table = truth_table(formula)
    for axis in range(len(numbers)):
        # NumPy is slow along a short last axis, so each run of cells is taken as words.
        words = table.ravel().view(f"u{min(8, table.size >> axis + 1)}")
        halves = words.reshape(1 << axis, 2, -1)
        halves[:, 1] ^= halves[:, 0]
    cubes, signs = np.flatnonzero(table), np.ones(len(numbers), np.int64)
    bits = 1 << np.arange(len(numbers))[::-1]
    improved = len(cubes) <= 16 * _MOST_CUBES
    while improved:
        improved = False
        for axis, bit in enumerate(bits):
            # x = 1 + (not x), so each product with x also gives the product without it.
            flipped = np.setxor1d(cubes, cubes[cubes & bit > 0] ^ bit, assume_unique=True)
            if len(flipped) < len(cubes):
                cubes, signs[axis], improved = flipped, -signs[axis], True
    if len(cubes) > _MOST_CUBES:
        return None
    literals = signs * numbers
    return tuple(tuple(literals[cube & bits > 0].tolist()) for cube in cubes)


@lru_cache(maxsize=4)
def network_of(formula: Formula) -> AndNetwork:
    """The cheaper of a network for the terms and one for the XOR of products."""
    network, cubes = _terms_network(formula), cubes_of(formula)
    if cubes is None or len(cubes) > network.two_qubit_gates:
        return network
    builder = _Builder(formula)
    parity = builder.network([builder.shorten(cube, 2) for cube in builder.in_order(cubes)])
    return min(parity, network, key=lambda candidate: candidate.two_qubit_gates)
