"""Telling the shots that label noise has dephased from those that sample the spectrum."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from qpn.dnf.estimators.data import Evidence, FourierShots
from qpn.model.arrays import Booleans, Floats
from qpn.model.product import dephased_rates

_STEPS = 30
# Keeps each logarithm finite, and lets a clean shot hold a variable that no other has shown.
_LEAST_RATE = 1e-4
# A variable matters if the mixture is e to this power more likely for having it.
_EVIDENCE = 4.0


def denoised(evidence: Evidence) -> Evidence:
    shots = without_dephased(evidence.shots, evidence.basis, evidence.examples.noise)
    return replace(evidence, shots=shots)


def without_dephased(shots: FourierShots, basis: Floats, noise: float) -> FourierShots:
    """A dephased shot holds each variable by itself at a known rate, the irrelevant ones too.

    So the kept shots are fitted as a mixture, in which the clean ones have rates of their own.
    """
    kept, share = shots.kept, (1 - 2 * noise) ** 2
    if share == 1 or not len(kept):
        return shots
    rows, known = kept.astype(np.float32), dephased_rates(basis, basis)
    against = _log_chances(rows, known) - special.logit(share)
    rates = (kept.mean(axis=0) - (1 - share) * known) / share
    for _ in range(_STEPS):
        clean = special.expit(_log_chances(rows, rates) - against)
        rates = clean.astype(np.float32) @ rows / max(clean.sum(), 1e-9)
    is_clean = ~kept[:, ~_matters(kept, clean, rates)].any(axis=1)
    return FourierShots(kept[is_clean], shots.failed)


def _log_chances(rows: NDArray[np.float32], rates: Floats) -> Floats:
    rates = rates.clip(_LEAST_RATE, 1 - _LEAST_RATE)
    return rows @ special.logit(rates).astype(np.float32) + np.log1p(-rates).sum()


def _matters(kept: Booleans, clean: Floats, rates: Floats) -> Booleans:
    """What the log-likelihood would lose if no clean shot held a variable."""
    rates, loss = rates.clip(_LEAST_RATE, 1 - _LEAST_RATE), np.zeros(len(rates))
    for k in np.flatnonzero(rates > _LEAST_RATE):
        ratios = np.where(kept[:, k], 0, 1 / (1 - rates[k]))
        loss[k] = -np.log(np.maximum(1 - clean + clean * ratios, 1e-12)).sum()
    return loss > _EVIDENCE
