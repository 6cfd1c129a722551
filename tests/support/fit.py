"""Goodness of fit of drawn shots."""

import numpy as np
from scipy import stats


def as_numbers(bits):
    return bits @ (1 << np.arange(bits.shape[1]))


def fit(draws, probabilities):
    """The chi-square test's p-value, with rare outcomes pooled in order. Impossible ones give 0."""
    probabilities = np.ravel(probabilities)
    counts = np.bincount(draws, minlength=len(probabilities))
    if counts[probabilities < 1e-14].any():
        return 0.0
    expected = probabilities * len(draws)
    rare = expected < 10
    pools = (np.cumsum(expected[rare]) // 10).astype(int)
    pools = np.minimum(pools, max(0, pools.max(initial=0) - 1))
    counts = np.concatenate([counts[~rare], np.bincount(pools, counts[rare])])
    expected = np.concatenate([expected[~rare], np.bincount(pools, expected[rare])])
    terms = (counts - expected)[expected > 1] ** 2 / expected[expected > 1]
    return stats.chi2.sf(terms.sum(), max(1, len(terms) - 1))
