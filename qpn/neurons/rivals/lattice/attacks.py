"""Which examples each attack gets, with what effort, and how its candidates are judged."""

import math
from collections.abc import Iterator

import numpy as np

from qpn.model.arrays import Floats, Integers
from qpn.model.series import Neuron, Series
from qpn.model.setting import Setting
from qpn.neurons.estimators.regression import Fit, fit_series
from qpn.neurons.estimators.waves import cosines_and_sines
from qpn.neurons.rivals.lattice.crests import crest_waves, rows_wanted
from qpn.neurons.rivals.lattice.held import HeldExamples
from qpn.neurons.rivals.lattice.signs import solutions
from qpn.neurons.rivals.peeling import Peeler
from qpn.progress import report

# Near +-1 a label says little about its phase, so the signs draw this many times what they use.
_OVERDRAW, _SIGN_ATTEMPTS, _SPARE_EXAMPLES = 1.5, 2, 12
# A wrong pattern of signs gives random weights, which leave nearly all the variance unexplained.
_UNEXPLAINED_SHARE = 0.1
# One cosine has the mean square 1/2, and stays within 1. Other labels are not worth a slow failure.
_LEAST_SQUARE, _LARGEST_LABEL = 0.33, 1.02
# The first examples, for each row of the lattice, and the factor by which they then grow.
_FIRST_EXAMPLES_A_ROW, _GROWTH = 20, 8
# Even clean labels need about this factor more examples for each weight, so fewer are not tried.
_NEED_A_WEIGHT = 1.19
# A sieve this wide takes about as long as LLL. No wider one runs while more examples can come.
_CHEAP_SIEVE, _SIEVE_STEP = 36, 4
# The tails are alike, so that both serve, if their lengths differ by less than this share.
_ALIKE = 0.1
# Inputs near the centre have smaller whole numbers, so later attempts take the innermost of this
# many times the crests that they need.
_POOLS = (1, 3, 12)
# A candidate is judged on this many examples from each tail. Chance gives the score once in 1e11.
_JUDGES, _CONVINCING = 512, 5.0
# A neuron is fitted to inputs with this many values in all before it is peeled off.
_REFIT_VALUES = 1 << 22


def attack_signs(held: HeldExamples, setting: Setting) -> Neuron | None:
    """One cosine, from about three examples a weight."""
    start = 0
    for attempt in range(1, _SIGN_ATTEMPTS + 1):
        rank = 2 * setting.dimension + attempt * _SPARE_EXAMPLES
        held.draw_up_to(end := start + math.ceil(_OVERDRAW * rank))
        (x, y), start = held[start:end], end
        if len(y) <= setting.dimension + 1 or not _may_be_a_cosine(held.labels):
            break
        steepest = np.argsort(np.abs(y))[:rank]
        # The column of ones stands for b.
        points = np.column_stack([np.rint(x / setting.step), np.ones(len(y))]).astype(np.int64)
        phases = np.arccos(np.clip(y[steepest], -1, 1)) / (2 * np.pi)
        for theta in solutions(points[steepest], phases):
            fit = _cosine(setting, x, y, theta[:-1] / setting.step)
            if fit.loss <= _UNEXPLAINED_SHARE * y.var() + 1e-18:
                return fit.neuron
    return None


def _may_be_a_cosine(labels: Floats) -> bool:
    """Few labels are cheap to attack, and tell too little to rule a cosine out."""
    is_few = len(labels) < 5 * _SPARE_EXAMPLES
    is_spread = is_few or np.mean(labels**2) > _LEAST_SQUARE
    return bool(is_spread and np.abs(labels).max() < _LARGEST_LABEL)


def _cosine(setting: Setting, x: Floats, y: Floats, wave: Floats) -> Fit:
    """The best cosine along `wave`, as the lowest harmonic of weights that fit the prior."""
    found = fit_series(x @ wave, y, 1)
    overshoot = np.abs(wave).max() / (setting.weight_bound + setting.bin / 2)
    harmonic = int(np.clip(np.ceil(overshoot), 1, setting.harmonics))
    beta, sines = np.zeros((2, setting.harmonics))
    terms = np.round([*found.beta, *found.sines, found.constant], 10) + 0.0
    beta[harmonic - 1], sines[harmonic - 1], constant = terms.tolist()
    series = Series(tuple(beta.tolist()), tuple(sines.tolist()), constant)
    neuron = Neuron.of(tuple((wave / harmonic).tolist()), series)
    return Fit(neuron, float(np.mean((neuron(x) - y) ** 2)), 0)


def attack_crests(
    held: HeldExamples, setting: Setting, peeler: Peeler, sieve: int, rng: np.random.Generator
) -> None:
    """Hand waves to `peeler` until it is done. More examples come first, and then more effort."""
    rows = rows_wanted(setting.dimension)
    held.draw_up_to(max(_FIRST_EXAMPLES_A_ROW * rows, round(_NEED_A_WEIGHT**setting.dimension)))
    if len(held) < 4 * rows or not np.ptp(held.labels):
        return
    if _is_slow(*(fair := held[: peeler.examples_wanted])):
        peeler.offer(*fair, np.zeros((1, setting.dimension)))
    while not peeler.is_done:
        is_last = len(held) == held.most
        residuals = np.concatenate([peeler.residuals(x, y) for x, y in held.chunks()])
        for waves in _convincing_waves(held, residuals, setting, sieve, is_last, rng):
            held.draw_up_to(peeler.examples_wanted)
            if peeler.offer(*held[: peeler.examples_wanted], waves):
                if not peeler.is_done:
                    # What a fit misses of this neuron blunts the crests of the next.
                    peeler.offer(*held[: _REFIT_VALUES // setting.dimension], waves[:0])
                break
        else:
            if is_last:
                return
            held.draw_up_to(_GROWTH * len(held))


def _is_slow(x: Floats, y: Floats) -> bool:
    """Whether the labels slope or bend. A wave of under a cycle does, and has only one crest."""
    points = np.column_stack([(x - x.mean(axis=0)) / x.std(axis=0).clip(1e-100), np.ones(len(x))])
    votes = (y - y.mean()) / np.linalg.norm(y - y.mean())
    by_chance = 2 * math.sqrt(points.shape[1])
    return bool(np.linalg.norm(points.T * votes @ points, 2) > by_chance + _CONVINCING)


def _convincing_waves(
    held: HeldExamples,
    labels: Floats,
    setting: Setting,
    sieve: int,
    is_last: bool,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """The best candidate of any batch in which it fits examples that its lattice did not hold."""
    spreads = held[:_JUDGES][0].std(axis=0).clip(min=setting.step)
    rows, ranked = rows_wanted(setting.dimension), np.argsort(labels)
    largest = setting.weight_bound * math.sqrt(np.mean(spreads**2) / 3)
    extremes = np.union1d(ranked[:_JUDGES], ranked[-_JUDGES:])
    for tails, pool, widths in _attempts(labels[ranked], rows, sieve, is_last):
        report(f"  crests of {len(held):,} examples, with a sieve in {widths[-1]} dimensions")
        wanted = rows_wanted(setting.dimension, sieved=widths[-1] > 0)
        count = max(wanted, widths[-1] + len(tails)) // len(tails)
        groups = [_innermost(held, ranked[::side], labels, count, pool, spreads) for side in tails]
        x, _ = held[judges := np.setdiff1d(extremes, np.concatenate(groups))]
        votes = labels[judges] - labels[judges].mean()
        votes /= np.linalg.norm(votes) or 1
        for batch in crest_waves([held[g][0] / spreads for g in groups], largest, widths, rng):
            waves = batch / spreads
            waves -= np.rint(waves * setting.step) / setting.step
            scores = np.hypot(*(votes @ part for part in cosines_and_sines(x @ waves.T)))
            if scores.max() > _CONVINCING:
                yield waves[scores.argmax(), None]


def _attempts(
    ordered: Floats, rows: int, sieve: int, is_last: bool
) -> Iterator[tuple[list[int], int, list[int]]]:
    """The tails (-1 for crests, 1 for troughs), the pool and the sieves of each attempt."""
    low, middle, high = ordered[[rows, len(ordered) // 2, -rows]]
    longer = -1 if high - middle > middle - low else 1
    are_alike = abs(high + low - 2 * middle) < _ALIKE * (high - low)
    likeliest, *others = ([-1, 1], [longer]) if are_alike else ([longer], [-1, 1], [-longer])
    cheap = min(sieve, _CHEAP_SIEVE)
    yield likeliest, 1, [0]
    yield likeliest, 1, [cheap]
    if is_last:
        widths = [*range(cheap, sieve, _SIEVE_STEP), sieve]
        for tails in others:
            yield tails, 1, widths[:2]
        for pool in _POOLS:
            yield likeliest, pool, widths


def _innermost(
    held: HeldExamples, ranked: Integers, labels: Floats, count: int, pool: int, spreads: Floats
) -> Integers:
    """Those nearest the centre, among the first `pool` times `count` and any that tie with them."""
    size = min(pool * count, max(count, len(ranked) // 8))
    ties = labels[ranked[size : 100 * count]] == labels[ranked[size - 1]]
    x, _ = held[rows := ranked[: size + ties.sum()]]
    return rows[np.argsort(np.sum(((x - x.mean(axis=0)) / spreads) ** 2, axis=1))[:count]]
