"""The optimiser of both gradient searches.

For a fixed frequency the best single wave is a linear fit, and its loss falls as its correlation
with the labels grows. So the searches climb that correlation, in the frequency alone. Positions
are in radians per standard deviation of x, where a peak is about 1 wide.
"""

from collections.abc import Callable

import numpy as np

from qpn.model.arrays import Floats

CLIMB_STEPS = 25
GAVE_UP = "No start reached the target loss."
_FIRST_STRIDE = 1.0
_MOMENTUM = 0.7
_NEAREST_START = 0.5


def random_starts(count: int, reach: Floats, rng: np.random.Generator) -> Floats:
    """Starts with |u_k| <= reach[k], in uniform directions.

    In many dimensions only short ones feel the peak, and in few it pays to look everywhere. So
    their lengths are spread evenly on a logarithmic scale.
    """
    longest = float(np.linalg.norm(reach))
    lengths = np.exp(rng.uniform(np.log(min(_NEAREST_START, longest)), np.log(longest), count))
    directions = rng.normal(size=(count, len(reach)))
    return np.clip(lengths[:, None] * _unit(directions), -reach, reach)


def climb(uphill: Callable[[Floats], Floats], starts: Floats) -> Floats:
    """Normalised gradient ascent with momentum, for every row of `starts` at once.

    Only the gradient's direction is used, so an exponentially flat slope is no obstacle in itself.
    """
    positions, velocity = starts, np.zeros_like(starts)
    for step in range(CLIMB_STEPS):
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * _unit(uphill(positions))
        positions = positions + _FIRST_STRIDE * (1 - step / CLIMB_STEPS) * velocity
    return positions


def _unit(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
