"""A formula as an ordered decision diagram, level by level."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qpn import limits
from qpn.errors import TooLargeError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.formula import Formula, Term
from qpn.model.formula_order import candidate_orders

# Every order gets a small try first, since a bad one would take long to reach the limit.
_FIRST_TRY_NODES = 2**13
# Bounds the memory of one level, whose nodes each hold a bit for every open term.
_CELLS_PER_NODE = 256


@dataclass(frozen=True, eq=False)
class DecisionDiagram:
    """Level k reads variable order[k]. The first level has one node, and the last is `leaves`."""

    order: tuple[int, ...]
    children: tuple[Integers, ...]
    """children[k][bit, node] is a node of level k + 1."""
    leaves: Booleans

    @property
    def nodes(self) -> int:
        return sum(level.shape[1] for level in self.children) + len(self.leaves)


@lru_cache(maxsize=4)
def diagram_of(formula: Formula) -> DecisionDiagram:
    """A diagram in which no two nodes of a level are the same function."""
    if not formula.terms or () in formula.terms:
        return DecisionDiagram((), (), np.array([bool(formula.terms)]))
    orders = candidate_orders(formula)
    for most_nodes in (_FIRST_TRY_NODES, limits.DIAGRAM_NODES):
        for order in orders:
            if diagram := _unfold(formula.terms, order, most_nodes):
                return _reduce(diagram)
    raise TooLargeError(
        f"this formula's {len(formula.terms):,} terms overlap too much for the emulator: its "
        f"decision diagram passes the limit of {limits.DIAGRAM_NODES:,} nodes. Use fewer terms, "
        "or spread them over more variables."
    )


def is_constant(formula: Formula, probabilities: Floats) -> bool:
    """Whether the formula is shown to have one value on all inputs that can occur."""
    fixed = np.flatnonzero((probabilities == 0) | (probabilities == 1))
    certain = {int(column + 1) * (1 if probabilities[column] else -1) for column in fixed}
    possible = (term for term in formula.terms if certain.isdisjoint(-k for k in term))
    rest = Formula((set(term) - certain for term in possible), formula.variables)
    try:
        return len(diagram_of(rest).leaves) == 1
    except TooLargeError:
        return False


def _unfold(
    terms: Sequence[Term], order: tuple[int, ...], most_nodes: int
) -> DecisionDiagram | None:
    """A node is the set of rests of the begun terms that are still met. None if too large."""
    place = {column + 1: k for k, column in enumerate(order)}
    # A rest is numbered once, however many terms end in it. Rest 0 is empty, and so is true.
    rests: dict[tuple[int, bool, int], int] = {}
    begun_at = defaultdict(list)
    for term in terms:
        rest = 0
        for level, sign in sorted(((place[abs(k)], k > 0) for k in term), reverse=True):
            rest = rests.setdefault((level, sign, rest), len(rests) + 1)
        begun_at[level].append(rest)
    levels, signs, tails = np.array([(-1, 0, 0), *rests]).T

    held, nodes = np.array([0]), np.zeros((1, 1), bool)
    children, count = [], 0
    for level in range(len(order)):
        count += len(nodes)
        held = np.concatenate([held, np.array(begun_at[level], np.int64)])
        if count > most_nodes or len(nodes) * len(held) > most_nodes * _CELLS_PER_NODE:
            return None
        nodes = np.pad(nodes, ((0, 0), (0, len(begun_at[level]))), constant_values=True)
        read = levels[held] == level
        both = np.concatenate([nodes & (~read | (signs[held] == bit)) for bit in (0, 1)])
        following = np.where(read, tails[held], held)
        by_rest = np.argsort(following)
        held, starts = np.unique(following[by_rest], return_index=True)
        both = np.logical_or.reduceat(both[:, by_rest], starts, axis=1)
        both[both[:, 0], 1:] = False
        keys = np.ascontiguousarray(np.packbits(both, axis=1))
        rows = keys.view(f"V{keys.shape[1]}").ravel()
        _, first, numbers = np.unique(rows, return_index=True, return_inverse=True)
        nodes = both[first]
        children.append(numbers.reshape(2, -1))
    return DecisionDiagram(order, tuple(children), nodes[:, 0])


def _reduce(diagram: DecisionDiagram) -> DecisionDiagram:
    """Merge, from the leaves up, the nodes that have the same children."""
    numbers = np.arange(len(diagram.leaves))
    children = []
    for level in reversed(diagram.children):
        (low, high), size = numbers[level], len(numbers)
        pairs, numbers = np.unique(low * size + high, return_inverse=True)
        children.append(np.array(np.divmod(pairs, size)))
    return DecisionDiagram(diagram.order, tuple(reversed(children)), diagram.leaves)
