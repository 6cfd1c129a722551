"""Aer's matrix-product states: sampling one, and keeping it exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpn.errors import BackendError, InputError
from qpn.model.arrays import Booleans, Complexes, Floats
from qpn.model.product import draw_inputs

# Far above rounding errors, and far below what a state that has lost a branch shows.
_NORM_TOLERANCE = 1e-3
# A truncation threshold up to this drops only rounding errors.
_EXACT_THRESHOLD = 1e-14
_SHOTS_AT_ONCE, _TABLE_ENTRIES = 4096, 1 << 22
VidalForm = tuple[Sequence[tuple[NDArray[Any], NDArray[Any]]], Sequence[Floats]]
"""A matrix-product state: two matrices a qubit, and the Schmidt coefficients of each bond."""


def sample_state(
    state: VidalForm, qubits: list[int], shots: int, rng: np.random.Generator
) -> Booleans:
    """Shots of `qubits` by Born's rule.

    Aer's own quick sampler multiplies up an outcome's probability, which underflows past about
    1,000 random bits. Its safe one needs a decomposition for each qubit of each shot.
    """
    gammas, lambdas = state
    if all(len(schmidt) == 1 for schmidt in lambdas):  # As a wide formula's idle variables are.
        squares = np.abs(np.array(gammas)[:, :, 0, 0]) ** 2
        _check_norm(squares.sum(axis=1))
        return draw_inputs(squares[:, 1], shots, rng)[:, qubits]
    first, ends = min(qubits), [np.ones(1), *lambdas, np.ones(1)]
    # In this form, all that lies beyond a bond is summed up by its Schmidt coefficients.
    sites = [np.array(gammas[k]) * ends[k + 1] for k in range(first, max(qubits) + 1)]
    weights, places = np.square(ends[first]), np.subtract(qubits, first)
    bond, measured = max(site.shape[1] for site in sites), np.unique(places)
    if 1 << len(measured) > min(shots, _TABLE_ENTRIES // bond**2):
        counts = np.diff([*range(0, shots, _SHOTS_AT_ONCE), shots])
        return np.vstack([_walk(sites, weights, count, rng)[places].T for count in counts])
    chances = _probabilities(sites, weights, set(measured.tolist()))
    _check_norm(chances.sum())
    outcomes = rng.choice(len(chances), shots, p=chances / chances.sum())
    return outcomes[:, None] >> len(measured) - 1 - measured.searchsorted(places) & 1 > 0


def _probabilities(sites: list[Complexes], weights: Floats, measured: set[int]) -> Floats:
    """Of each outcome, with the first site as its top bit. The other sites are traced out."""
    right = np.eye(sites[-1].shape[2], dtype=complex)[None]
    for place, site in reversed([*enumerate(sites)]):
        both = site[:, None] @ right @ site.conj().swapaxes(1, 2)[:, None]
        right = np.concatenate(both) if place in measured else both.sum(axis=0)
    return np.einsum("oaa,a->o", right, weights).real.clip(min=0)


def _walk(
    sites: list[Complexes], weights: Floats, shots: int, rng: np.random.Generator
) -> Booleans:
    """Measure one site after another, for many shots at once. Each site has a row."""
    _check_norm(weights.sum())
    left = np.eye(len(weights))[rng.choice(len(weights), shots, p=weights / weights.sum())]
    rows, bits = np.arange(shots), np.empty((len(sites), shots), bool)
    for site, bit in zip(sites, bits, strict=True):
        branches = (left @ np.hstack([*site])).reshape(shots, 2, -1)
        parts = branches.view(float)
        chances = np.einsum("sbk,sbk->sb", parts, parts)
        _check_norm(total := chances[:, 0] + chances[:, 1])
        bit[:] = rng.random(shots) * total >= chances[:, 0]
        taken = rows, bit.view(np.uint8)
        left = branches[taken] / np.sqrt(chances[taken])[:, None]
    return bits


def _check_norm(norms: Floats | float) -> None:
    if not np.mean(np.abs(norms - 1)) < _NORM_TOLERANCE:
        raise BackendError("Aer's state lost its norm. Use --backend emulator.")


def check_not_truncating(options: Any) -> None:
    """Aer reports success whatever it drops, so it must not be allowed to drop anything."""
    if (
        options.get("matrix_product_state_max_bond_dimension") is not None
        or (options.get("matrix_product_state_truncation_threshold") or 0) > _EXACT_THRESHOLD
    ):
        raise InputError(
            "Aer would truncate its state silently, and give wrong shots. Remove "
            "matrix_product_state_max_bond_dimension and "
            "matrix_product_state_truncation_threshold from its options."
        )
