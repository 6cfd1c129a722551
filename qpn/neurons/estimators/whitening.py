"""Fits to examples whose coordinates are correlated, made in coordinates that are not."""

from dataclasses import replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.regression import Fit, refine

# The variance of a value within its grid cell, in steps. It keeps a fixed coordinate from counting.
_CELL_VARIANCE = 1 / 12


def symmetric_roots(covariance: Floats) -> tuple[Floats, Floats]:
    """R and its inverse, such that rows of that covariance are white rows times R.

    Of all such matrices, this one keeps each white coordinate closest to its original.
    """
    spreads = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    root, inverse = ((vectors * values**power) @ vectors.T for power in (0.5, -0.5))
    return root * spreads, inverse / spreads[:, None]


def input_roots(setting: Setting) -> tuple[Floats, Floats]:
    """With R and its inverse, w . x is (R w) . (x R^-1)."""
    if setting.distribution.is_product:
        return (np.eye(setting.dimension),) * 2
    covariance = setting.distribution.covariance + _CELL_VARIANCE * np.eye(setting.dimension)
    return symmetric_roots(covariance * setting.step**2)


def refine_within(x: Floats, y: Floats, start: Neuron, reach: Floats, setting: Setting) -> Fit:
    """The best neuron whose weights are within about `reach` of the start's."""
    weights = np.array(start.weights)
    if setting.distribution.is_product:
        return refine(x, y, start, (weights - reach, weights + reach))
    root, inverse = input_roots(setting)
    weights, reach = root @ weights, np.sqrt(root**2 @ reach**2)
    fit = refine(
        x @ inverse, y, Neuron.of(weights, start.series), (weights - reach, weights + reach)
    )
    return replace(fit, neuron=Neuron.of(inverse @ fit.neuron.weights, fit.neuron.series))
