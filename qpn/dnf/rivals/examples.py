"""The rivals that spend the whole budget on random examples."""

from collections.abc import Callable
from functools import partial

import numpy as np

from qpn.dnf.estimators.data import Evidence, Examples, Hypothesis, LearnedDnf
from qpn.dnf.estimators.junta import fit_table
from qpn.dnf.estimators.parity import ParityHypothesis, fit_parity
from qpn.dnf.estimators.selection import MOST_EXAMPLES, best_hypothesis, ranked_variables
from qpn.dnf.estimators.terms import fit_terms
from qpn.dnf.learners.access import DnfAccess, usable
from qpn.model.arrays import Integers

USUAL_BUDGET = 4000
# Enough for a parity among 100 variables at a noise of 0.1, of which one unit finds a third.
_PARITY_EFFORT = 8


def classical(oracle: DnfAccess, epsilon: float, rng: np.random.Generator) -> LearnedDnf:
    """All that `auto` does, with examples in place of its shots."""
    return best_hypothesis(_evidence(oracle))


def cover(oracle: DnfAccess, epsilon: float, rng: np.random.Generator) -> LearnedDnf:
    """A beam search for terms."""
    return _learned(oracle, lambda examples, _: fit_terms(examples, examples.x[:0]))


def junta(oracle: DnfAccess, epsilon: float, rng: np.random.Generator) -> LearnedDnf:
    """A beam search for the variables of one table."""
    return _learned(oracle, fit_table)


def elimination(oracle: DnfAccess, epsilon: float, rng: np.random.Generator) -> LearnedDnf:
    """Gaussian elimination over GF(2)."""
    return _learned(oracle, partial(fit_parity, effort=_PARITY_EFFORT))


def _evidence(oracle: DnfAccess) -> Evidence:
    oracle.draw_examples(usable(oracle, oracle.remaining or USUAL_BUDGET, MOST_EXAMPLES))
    return oracle.evidence


def _learned(
    oracle: DnfAccess, fit: Callable[[Examples, Integers], Hypothesis | None]
) -> LearnedDnf:
    """A search that finds nothing gives the commoner label."""
    evidence = _evidence(oracle)
    constant = ParityHypothesis((0,) * int(evidence.examples.labels.mean() > 0.5))
    return LearnedDnf(fit(evidence.examples, ranked_variables(evidence)) or constant, evidence)
