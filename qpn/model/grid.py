"""The grid of a problem: derived so that it holds the inputs, and measured where it does not."""

import math
from contextlib import suppress

import numpy as np

from qpn import limits
from qpn.errors import KeyFault
from qpn.model.arrays import Floats
from qpn.model.distributions import Grid
from qpn.model.inputs import Inputs
from qpn.model.marginals import quantiles
from qpn.model.setting import Setting

_FEWEST_BITS, _USUAL_BITS = 5, 8
# A wider register is slow enough to simulate that the user should ask for it.
MOST_DERIVED_BITS = 16
# The share of a distribution that a derived grid may leave out on each side.
_TAIL = 5e-4
# Each coordinate has four tails, two of them in its spectrum. They get a quarter of the infidelity.
_TAIL_MARGIN = 16
# The narrowest coordinate gets this many points, which is about one a standard deviation.
_FEWEST_POINTS = 8
# A grid that misses this share of a distribution has changed it enough to say so.
_NOTABLE_CUT = 0.003
# Doubles then still place each grid point to a ten-thousandth of a step.
_FARTHEST_STEPS = 2.0**40
_NARROW = (
    "Narrow the distribution, or lower prior.weight_bound or prior.harmonics, which allows a "
    "longer step."
)
_WIDEN = "It is too narrow in one direction for its width in another. Widen it there, or rescale x."


def choose_grid(inputs: Inputs, dimension: int, coarsest: float, most_bits: int) -> Grid:
    """The grid that `inputs` sets, with what it leaves out derived from its distribution.

    A derived step is at most `coarsest`, and derived bits are at most `most_bits`.
    """
    bits, step, origin = inputs.bits, inputs.step, inputs.origin
    if bits and (step or inputs.table is not None):
        step, origins = step or coarsest, np.broadcast_to(origin or 0.0, dimension)
    elif inputs.is_joint:
        bits, step, origins = _joint_grid(inputs, dimension, coarsest, most_bits)
    else:
        places = inputs.places(dimension)
        spans = {scale: _span(inputs, scale) for scale in {scale for scale, _ in places}}
        middles, widths = np.array([(loc + spans[s][0], spans[s][1]) for s, loc in places]).T
        origins = middles if origin is None else np.broadcast_to(origin, dimension)
        if widths.any():
            width = float(np.max(widths + 2 * np.abs(middles - origins) * (not inputs.is_uniform)))
            finest = coarsest if inputs.is_uniform else widths.min() / _FEWEST_POINTS
            bits = bits or _bits_to_hold(width, step or min(coarsest, finest), most_bits)
            step = step or min(coarsest, width / 2**bits)
        bits, step = bits or _USUAL_BITS, step or coarsest
    if np.abs(origins).max() > _FARTHEST_STEPS * step:
        message = (
            f"lies too far from 0 for doubles to tell grid points {step:g} apart. Measure x from "
            "nearer the inputs, and change loc or origin to match."
        )
        raise KeyFault({"inputs.distribution": message})
    return Grid(bits, step, tuple(origins.tolist()))


def _joint_grid(
    inputs: Inputs, dimension: int, coarsest: float, most_bits: int
) -> tuple[int, float, Floats]:
    """Without a table, a loader meets its infidelity only if the grid holds the far tails too."""

    def holding(tail: float, most: int) -> tuple[int, float, Floats]:
        span = inputs.distribution.span(tail)
        origins = (
            span.middles if inputs.origin is None else np.broadcast_to(inputs.origin, dimension)
        )
        width = float(np.max(span.widths + 2 * np.abs(span.middles - origins)))
        longest = inputs.step or min(coarsest, span.step)
        # The grid has one point fewer above its origin than below.
        remedy = _WIDEN if longest == span.step else _NARROW
        bits = inputs.bits or _bits_to_hold(width + longest, longest, most, remedy)
        shortest = width / (2**bits - 1)
        # Any room to spare is shared between the tails of x and those of its spectrum.
        balanced = max(shortest, math.sqrt(shortest * span.step))
        return bits, inputs.step or min(coarsest, balanced), origins

    far_tail = min(_TAIL, inputs.infidelity) / (_TAIL_MARGIN * dimension)
    table_bits = min(most_bits, limits.TABLE_BITS // dimension)
    choices = [(far_tail, most_bits), (_TAIL, table_bits)]
    if inputs.distribution.prefers_table:
        choices.reverse()
    for tail, most in choices:
        with suppress(KeyFault):
            grid = holding(tail, most)
            if tail == far_tail or grid[0] <= most:
                return grid
    return holding(far_tail, most_bits)


def _span(inputs: Inputs, scale: float | None) -> tuple[float, float]:
    """The middle of a distribution at loc = 0, and the width that holds it. 0 if any will do."""
    middle, width = 0.0, scale
    if not inputs.is_uniform:
        low, high = quantiles(inputs.density(scale, 0.0), np.array([_TAIL, 1 - _TAIL])).tolist()
        if math.isnan(high - low):
            raise KeyFault({"inputs.distribution": "has no quantiles. Check its shape and scale."})
        width = high - low
        # The quantiles of a symmetric distribution cancel only up to rounding.
        middle = (low + high) / 2 if abs(low + high) > 1e-6 * width else 0.0
    return middle, 0.0 if width is None else min(max(width, 1e-50), 1e50)


def _bits_to_hold(width: float, step: float, most: int, remedy: str = _NARROW) -> int:
    needed = math.ceil(math.log2(width / step))
    if needed > most:
        message = (
            f"a grid that holds the distribution, {width:.3g} wide at a step of {step:.3g}, needs "
            f"{needed} bits, and at most {most} are derived for this target. {remedy} Or set bits "
            "yourself: too few cut the distribution."
        )
        raise KeyFault({"inputs.bits": message})
    return min(max(needed, _FEWEST_BITS), most)


def describe_cut(inputs: Inputs, setting: Setting) -> str:
    """A statement of the spread really used, if the grid does not hold the distribution."""
    missed, width = 1 - setting.distribution.held_shares, setting.size * setting.step
    if inputs.is_uniform:
        for k, (scale, loc) in enumerate(inputs.places(setting.dimension)):
            misplaced = abs(loc - setting.centre[k]) / width if loc else 0.0
            missed[k] = max(misplaced, abs(1 - width / (scale or width)))
    worst, count = int(missed.argmax()), np.count_nonzero(missed > _NOTABLE_CUT)
    if not count:
        return ""
    cause = f"The grid holds {1 - missed[worst]:.1%} of the distribution of x{worst}"
    if inputs.is_uniform:
        cause = f"A uniform x{worst} fills the grid, whatever its scale and loc"
    spread = max(setting.deviations[worst], setting.step)
    mean = round(float(setting.means[worst]), 1 - math.floor(math.log10(spread))) + 0.0
    others = f" The grid changes {count - 1:,} more coordinate(s)." if count > 1 else ""
    return (
        f"{cause}, so it ran with a mean of {mean:.12g} and a standard deviation "
        f"of {setting.deviations[worst]:.3g}.{others}"
    )
