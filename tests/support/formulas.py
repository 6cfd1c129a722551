"""Formulas for property tests, and their spectra worked out from the definitions."""

from functools import reduce

import numpy as np
from hypothesis import strategies as st

from qpn.model.formula import Formula


@st.composite
def formulas(draw, most_variables=5, most_terms=5):
    variables = draw(st.integers(1, most_variables))
    literals = st.integers(-variables, variables).filter(bool)
    terms = st.lists(st.lists(literals, min_size=1, max_size=4), max_size=most_terms)
    return Formula(draw(terms), variables)


def rows_of(variables):
    return np.array([[row >> k & 1 for k in range(variables)] for row in range(2**variables)])


def truth(formula):
    def is_true(row):
        return any(all(row[abs(k) - 1] == (k > 0) for k in term) for term in formula.terms)

    return np.array([is_true(row) for row in rows_of(formula.variables)])


def weights(probabilities):
    rows = rows_of(len(probabilities))
    return np.where(rows, probabilities, 1 - probabilities).prod(axis=1)


def coefficients(formula, probabilities):
    """E[f phi_a] for every set a, numbered as the rows are."""
    rows, mu = rows_of(formula.variables), 1 - 2 * probabilities
    factors = (1 - 2 * rows - mu) / np.sqrt(1 - mu**2)
    basis = np.array([factors[:, members == 1].prod(axis=1) for members in rows])
    return basis @ (weights(probabilities) * (1 - 2 * truth(formula)))


def outcome_chances(formula, probabilities, basis, membership=False):
    """The chance of each outcome of Fourier sampling, with the label as the highest bit."""
    gates = [np.sqrt([[1 - p, p], [p, 1 - p]]) * [[1, 1], [1, -1]] for p in basis]
    transform, roots = reduce(np.kron, gates[::-1]), np.sqrt(weights(probabilities))
    failed, kept = (transform @ roots) ** 2, (transform @ (roots * (1 - 2 * truth(formula)))) ** 2
    return np.concatenate([0 * failed, kept] if membership else [failed / 2, kept / 2])
