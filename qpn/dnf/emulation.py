"""Exact biased Fourier samples of a formula, from its decision diagram.

Draw x from the distribution, then apply H_mu to one qubit at a time. A gate leaves the joint
distribution of all other bits as it was, so only its own bit is drawn again, from two amplitudes.
The diagram gives both in time linear in its width.
"""

import numpy as np
from scipy import sparse

from qpn.model.arrays import Booleans, Floats
from qpn.model.formula import Formula
from qpn.model.formula_diagram import DecisionDiagram, diagram_of
from qpn.model.product import draw_inputs, stray_rates
from qpn.progress import track

_CELLS_AT_ONCE = 2**26
_LEVEL_CELLS_AT_ONCE = 2**20


def draw_dnf(
    formula: Formula,
    probabilities: Floats,
    basis: Floats,
    label_rate: float,
    shots: int,
    rng: np.random.Generator,
) -> Booleans:
    """Outcome bits of shape (shots, variables + 1), of which `label_rate` have label 1."""
    diagram = diagram_of(formula)
    order = np.array(diagram.order, np.int64)
    # Label 0 leaves the inputs in a product state, and so does label 1 those that f ignores.
    bits = draw_inputs(np.append(stray_rates(probabilities, basis), label_rate), shots, rng)
    kept = np.flatnonzero(bits[:, -1])
    width = max((level.shape[1] for level in diagram.children), default=1)
    at_once = max(min(_CELLS_AT_ONCE // diagram.nodes, _LEVEL_CELLS_AT_ONCE // width), 1)
    for start in track(range(0, len(kept) if len(order) else 0, at_once), "groups of shots"):
        rows = kept[start : start + at_once]
        sets = _draw_sets(diagram, probabilities[order], basis[order], len(rows), rng)
        bits[np.ix_(rows, order)] = sets.T
    return bits


def _draw_sets(
    diagram: DecisionDiagram,
    probabilities: Floats,
    basis: Floats,
    count: int,
    rng: np.random.Generator,
) -> Booleans:
    """Sets of shape (levels, count)."""
    bits = draw_inputs(probabilities, count, rng).T.copy()
    # signs[k][node, shot] is the value, +1 or -1, of a node of level k on the bits from k on.
    signs = [np.repeat(1 - 2 * diagram.leaves[:, None].astype(np.int8), count, axis=1)]
    for (low, high), bit in zip(diagram.children[::-1], bits[::-1], strict=True):
        signs.append(np.where(bit, signs[-1][high], signs[-1][low]))
    signs.reverse()

    # What the bits already transformed leave of f is a weighted sum of the level's nodes.
    weights = np.ones((1, count))
    for level, children in enumerate(diagram.children):
        below, nodes = signs[level + 1], np.arange(children.shape[1] + 1)
        low, high = (
            sparse.csc_array((np.full(len(child), root), child, nodes), (len(below), len(child)))
            @ weights
            for child, root in zip(children, _roots(probabilities[level]), strict=True)
        )
        p, q = _roots(basis[level])
        outcomes = p * low + q * high, q * low - p * high
        zero, one = (np.einsum("ij,ij->j", outcome, below) ** 2 for outcome in outcomes)
        bits[level] = rng.random(count) * (zero + one) < one
        weights = np.where(bits[level], outcomes[1], outcomes[0])
        weights /= np.sqrt(np.where(bits[level], one, zero))
    return bits


def _roots(probability: float) -> Floats:
    return np.sqrt([1 - probability, probability])
