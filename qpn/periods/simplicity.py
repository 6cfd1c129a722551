"""How simple a wave is: the one measure that chooses between a period and its aliases.

Samples that repeat after R values are explained equally well by R / k for any k coprime to R. Each
choice lists the same spectral lines in another order, and folds the same values into another shape.
"""

import numpy as np
from scipy import optimize

from qpn.model.arrays import Floats

# Sampling mostly resolves a wave, so power past the Nyquist frequency costs this many nats for the
# whole, up to a limit. Rounding then costs next to nothing, and an arbitrary pattern the limit.
_ALIASING_COST, _MOST_ALIASING_COST = 50.0, 4.0
# Aliased lines count only for their power past this many times the noise's.
_NOISE_SLACK = 1.5
# Nats to name one line of a sparse spectrum, beside the logarithm of its order; and the most lines.
_NAMING_COST, _MOST_NAMED = 2.5, 8
# Few orders of the values rise once and fall once: each value past the first few saves nats.
_HUMP_SAVING, _CHANCE_HUMP_VALUES, _MOST_HUMP_SAVING = 1.0, 8, 8.0
# Below this period no overtone is resolved, and a pattern of fewer lines could pass for a shape.
_SHORTEST_SHAPE, _FEWEST_LINES_OF_A_SHORT_SHAPE = 4, 7
# The first overtones of a pulse or a saw hold this much of the power of its later ones.
_FEWEST_OVERTONES = 0.7


def envelope(powers: Floats) -> Floats:
    """The likeliest falling variances of harmonics 1, 2, ... that have these powers."""
    return optimize.isotonic_regression(powers, increasing=False).x


def description_length(powers: Floats, period: float, noise: float, *, hump: bool = False) -> float:
    """The nats that it takes to give the harmonics, to within lines of the power `noise`.

    They fall, perhaps with the even ones fainter, or they are a few resolved lines. With
    `hump`, the wave rises and falls once.
    """
    powers, resolved = powers / noise, int(period / 2 + 0.01)
    aliased = max(0.0, (powers[resolved:] - _NOISE_SLACK).sum())
    length = _as_falling(powers)
    if powers.argmax() == 0:
        length = min(length, _as_falling(powers[::2]) + _as_falling(powers[1::2]) + _NAMING_COST)
    if hump and aliased and _has_falling_overtones(powers, period):
        saving = _HUMP_SAVING * (2 * len(powers) - _CHANCE_HUMP_VALUES)
        return length - min(_MOST_HUMP_SAVING, max(0.0, saving))
    # The more lines there are, the more aliases may look simple by chance.
    limit = _MOST_ALIASING_COST + 2 * np.log(len(powers))
    if period < _SHORTEST_SHAPE:
        aliasing = min(2 * limit, aliased)
    else:
        aliasing = min(limit, _ALIASING_COST * aliased / (powers.sum() + 1))
    return float(min(length, _as_few_lines(powers, resolved)) + aliasing)


def _has_falling_overtones(powers: Floats, period: float) -> bool:
    """As those of a pulse or a saw do, and not those of a sine beside a faint longer wave."""
    if period < _SHORTEST_SHAPE and len(powers) < _FEWEST_LINES_OF_A_SHORT_SHAPE:
        return False
    first = max(3, int(period / 2 + 0.01))
    later = (powers[first:] - _NOISE_SLACK).sum()
    return bool(powers[1:first].sum() > _FEWEST_OVERTONES * later)


def _as_falling(powers: Floats) -> float:
    return float(np.log1p(envelope(powers)).sum()) if len(powers) else 0.0


def _as_few_lines(powers: Floats, resolved: int) -> float:
    """The strongest lines by name, and the rest as one floor. Those named must fix the period."""
    orders = 1 + np.argsort(-powers[:resolved])[:_MOST_NAMED]
    named = powers[orders - 1]
    others = len(powers) - np.arange(1, len(orders) + 1)
    floor = np.maximum(powers.sum() - named.cumsum(), 0) / np.maximum(others, 1)
    lengths = np.cumsum(np.log1p(named) + np.log(orders) + _NAMING_COST) + others * np.log1p(floor)
    return float(lengths[np.gcd.accumulate(orders) == 1].min(initial=np.inf))
