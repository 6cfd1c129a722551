"""Dithered Fourier readouts, for the learners that take single shots."""

from collections.abc import Sequence

import numpy as np

from qpn.arguments import checked
from qpn.model.readouts import FourierReadout, Readout, Window
from qpn.model.setting import Setting
from qpn.neurons.estimators.samples import DITHER_STEPS


@checked
def dithered_readouts(
    setting: Setting,
    coordinates: Sequence[int],
    copies: int,
    rng: np.random.Generator,
    dithers: int = 8,
) -> list[tuple[Readout, int]]:
    """Requests that share some copies among Fourier transforms with different dithers.

    Without dither, centres at k + e and k - e bins look alike. Each coordinate's dithers are
    spread evenly over a bin, from a random start and in a random order.

    Args:
        setting: What the learner is told: `oracle.setting`.
        coordinates: Those that each shot transforms, whole.
        copies: The shots of all requests together.
        rng: Draws the dithers.
        dithers: How many requests to make, if there are as many copies.

    Returns:
        Pairs of a readout and its shots, as `oracle.sample` takes them.

    Example:
        >>> import qpn
        >>> import numpy as np
        >>> setting, rng = qpn.example_problem().setting, np.random.default_rng(1)
        >>> [shots for _, shots in qpn.dithered_readouts(setting, [0, 1], 10, rng, dithers=3)]
        [3, 3, 4]
    """
    count, requests = min(dithers, copies), []
    ranks = rng.permuted(np.tile(np.arange(count)[:, None], len(coordinates)), axis=0)
    fractions = (ranks + rng.random(len(coordinates))) / count
    for index, row in enumerate((np.floor(fractions * DITHER_STEPS) / DITHER_STEPS).tolist()):
        windows = (Window(k, setting.bits, dither=d) for k, d in zip(coordinates, row, strict=True))
        requests.append((FourierReadout(tuple(windows)), (copies + index) // count))
    return list(requests)
