"""One neuron whose harmonics' peaks overlap, so that their amplitudes add and not their powers.

A kept shot then has the probability |sum_h c_h a(y - h centre)|^2 / E[g^2], where a is the
transform of sqrt(D). The terms c_h are fitted with the centre.
"""

from dataclasses import dataclass, replace

import numpy as np

from qpn.model.arrays import Complexes, Floats
from qpn.model.setting import Setting
from qpn.neurons.estimators.frequency import Frequency
from qpn.neurons.estimators.peaks import overlap

# Interference biases the mixture by about an error bar once the overlap passes this, over the
# root of the shots.
_MATTERS = 0.4
# With fewer shots, the terms' phases are anyone's guess.
_FEWEST_SHOTS = 100
# The mixture's evidence, which this fit must beat, takes in no more coordinates.
_MOST_COORDINATES = 32
# Bounds time and memory: the amplitudes of all shots. So many grid points cost as much as one.
_MOST_AMPLITUDES, _POINTS_AN_AMPLITUDE = 1 << 19, 16
# The mixture tells nothing of the phases, so the search has this many starts, on so many shots.
_STARTS, _SEARCHED_SHOTS = 8, 512
_MOST_STEPS, _LEAST_GAIN = 40, 0.02
# The share of shots that are taken to be random.
_STRAYS = 1e-3
# Where the terms can imitate a move, the likelihood is far from a parabola. That part of the
# variance is widened by this factor, which is set so that 95% bars cover 95%.
_WIDENING = 6.0


@dataclass(frozen=True, eq=False)
class _Model:
    values: Floats
    """The centre, and then the cosines, the sines and the constant."""
    evidence: float
    """The logarithm of its likelihood over that of uniformly random outcomes."""
    pull: Floats
    information: Floats


def allowing_interference(positions: Floats, setting: Setting, fit: Frequency) -> Frequency:
    """The fit with interference if that explains the shots better, and else `fit`."""
    dimension, mixture = setting.dimension, fit.mixture
    points = len(setting.marginals[0].sketch.indices) // _POINTS_AN_AMPLITUDE
    count = min(len(positions), _MOST_AMPLITUDES // dimension // max(points, 2 * setting.harmonics))
    if count < _FEWEST_SHOTS or dimension > _MOST_COORDINATES or not fit.significant:
        return fit
    if overlap(setting.marginals, fit.centre) * count**0.5 < _MATTERS:
        return fit
    rng, sizes = np.random.default_rng(0), np.sqrt(mixture.shares[1:-1])
    few, found = _Shots(positions[: min(count, _SEARCHED_SHOTS)], setting), []
    # Interference pushes the peaks apart, so the mixture's centre is too large if anything.
    for scale in np.linspace(1.05, 0.6, _STARTS):
        terms = sizes * np.exp(2j * np.pi * rng.random(len(sizes)))
        found.append(few.climb(np.r_[scale * fit.centre, terms.real, terms.imag, 0]))
    start = max(found, key=lambda model: model.evidence).values
    best = _Shots(positions[:count], setting).climb(start)
    centre, bound = best.values[:dimension], setting.weight_bound / setting.bin
    if best.evidence < count / len(positions) * mixture.evidence:
        return fit
    free = np.diag(np.linalg.pinv(best.information, rcond=1e-10, hermitian=True))[:dimension]
    held = 1 / np.diag(best.information)[:dimension]
    errors = np.minimum(np.sqrt(held + _WIDENING * np.abs(free - held)), fit.errors)
    allowed = centre.clip(-bound, bound)
    errors = np.hypot(errors, centre - allowed)
    return replace(fit, mixture=replace(mixture, centre=allowed), errors=errors)


class _Shots:
    def __init__(self, positions: Floats, setting: Setting) -> None:
        self._orders = orders = np.arange(-setting.harmonics, setting.harmonics + 1)
        sides = np.abs(orders)[:, None] == orders[orders > 0]
        self._to_terms = np.c_[sides, -1j * np.sign(orders)[:, None] * sides, orders == 0]
        self._coordinates = []
        for column, marginal in zip(positions.T, setting.marginals, strict=True):
            sketch, (readings, rows) = marginal.sketch, np.unique(column, return_inverse=True)
            held = sketch.probabilities > 1e-12
            chances = sketch.probabilities[held]
            rates = 2j * np.pi * (sketch.indices[held] - marginal.mean) / marginal.size
            transform = np.exp(-np.outer(readings, rates)) * np.sqrt(chances * sketch.stride)
            self._coordinates.append((rates[:, None] * orders, chances, transform, rows))

    def climb(self, start: Floats) -> _Model:
        """Fisher scoring, with damped steps."""
        model, damping = self._model(start), 0.01
        for _ in range(_MOST_STEPS):
            ridge = (damping + 1e-6) * np.diag(np.diag(model.information) + 1e-6)
            move = np.linalg.solve(model.information + ridge, model.pull)
            if move @ model.pull < _LEAST_GAIN:
                break
            trial = self._model(model.values + move)
            is_better = trial.evidence > model.evidence
            model, damping = (trial, damping / 5) if is_better else (model, damping * 10)
        return model

    def _model(self, values: Floats) -> _Model:
        centre, series = np.split(values, [len(self._coordinates)])
        terms, peaks, means = self._to_terms @ series, [], []
        for place, (rates, chances, transform, rows) in zip(centre, self._coordinates, strict=True):
            waves = np.exp(rates * place)
            waves = np.stack([waves, waves * rates])
            peaks.append((transform @ waves)[:, rows])
            means.append((waves[0].conj().T * chances) @ waves)
        (peak, peak_slopes), (gram, gram_slopes) = _product(peaks), _product(means)
        amplitudes, total = peak @ terms[:, None], (terms.conj() @ gram @ terms).real
        slopes = np.c_[(peak_slopes @ terms).T, peak @ self._to_terms]
        rises = np.r_[gram_slopes @ terms @ terms.conj(), terms.conj() @ gram @ self._to_terms]
        powers = np.abs(amplitudes) ** 2
        ratios = powers * (1 - _STRAYS) + _STRAYS * total
        scores = 2 * (amplitudes.conj() * slopes - powers * rises / total).real / ratios
        return _Model(values, np.log(ratios / total).sum(), scores.sum(axis=0), scores.T @ scores)


def _product(factors: list[Complexes]) -> tuple[Complexes, Complexes]:
    """Of factors that each come with their slope, and its slope in each."""
    values, slopes = np.stack(factors, axis=1)
    product = values.prod(axis=0)
    return product, product * slopes / (values + 1e-100)
