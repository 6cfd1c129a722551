"""Figures of a run that learned a network: the shots' clusters, and each neuron's share."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from qpn.arguments import checked
from qpn.core.figures import COLOURS, GREY, add_legend, axes, set_title
from qpn.core.result import Plots
from qpn.errors import InputError
from qpn.model.arrays import Floats, Integers
from qpn.model.problem import Problem
from qpn.model.setting import Setting
from qpn.neurons.estimators.peaks import Peaks
from qpn.neurons.result import NeuronResult

_SHOWN_SHOTS = 4000
# Shares that differ by more than this factor are drawn on a logarithmic axis.
_WIDE_RANGE = 30


@checked
def plot_clusters(
    result: NeuronResult,
    problem: Problem,
    coordinates: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The kept shots along two coordinates, coloured by neuron, with the learned harmonics ringed.

    Args:
        result: Of the method joint.
        problem: The one that it was run on.
        coordinates: The two to draw. A shot's colour is decided in all of them.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Raises:
        InputError: If the result has no shots of all coordinates, or there are no such two.

    Example:
        >>> import qpn
        >>> problem = qpn.random_network(3, 8, seed=1)
        >>> result = qpn.learn(problem, backend="emulator", seed=1)
        >>> qpn.plot_clusters(result, problem, (2, 5)).get_xlabel()
        'frequency along x2 (cycles per unit)'
    """
    return _draw_clusters(result, problem.setting, coordinates, ax)


def _draw_clusters(
    result: NeuronResult, setting: Setting, coordinates: tuple[int, int], ax: Axes | None
) -> Axes:
    columns = [spectrum.positions for spectrum in result.spectra]
    if not (_has_whole_shots(result) and result.neurons):
        raise InputError("this result has no neuron, or no shots of all coordinates. Use joint.")
    if len(coordinates) != 2 or not all(0 <= k < len(columns) for k in coordinates):
        raise InputError(f"give two coordinates from 0 to {len(columns) - 1}, not {coordinates}.")
    ax, shots = axes(ax), np.column_stack(columns)[:_SHOWN_SHOTS]
    centres, owners = _harmonics(result)
    scores = Peaks.of(setting.marginals).scorer(shots)(centres / setting.bin)
    nearest = np.where(scores.max(axis=1) > 0, owners[scores.argmax(axis=1)], -1)
    x, y = shots[:, list(coordinates)].T * setting.bin
    colours = [GREY if k < 0 else COLOURS[k % len(COLOURS)] for k in nearest]
    area = np.clip(1500 / len(shots), 9, 25)
    ax.scatter(x, y, s=area, c=colours, alpha=0.6, linewidths=0, label="kept shots, by neuron")
    rings = centres[:, list(coordinates)].T
    ax.plot(rings[0], rings[1], "ko", ms=10, mfc="none", mew=0.6, label="learned harmonics")
    if len(result.neurons) <= len(COLOURS):
        for k in range(len(result.neurons)):
            place = rings[:, np.argmax(owners == k)]
            ax.annotate(str(k + 1), tuple(place), (6, 6), textcoords="offset points")
    first, second = (f"frequency along x{k} (cycles per unit)" for k in coordinates)
    across, up = 1.15 * np.abs(rings).max(axis=1) + 4 * setting.bin
    ax.set(xlabel=first, ylabel=second, xlim=(-across, across), ylim=(-up, up))
    add_legend(ax)
    return set_title(ax, "Clusters of Fourier shots", result)


@checked
def plot_shares(result: NeuronResult, ax: Axes | None = None) -> Axes:
    """Each neuron's share of the network's variance, strongest first.

    Args:
        result: Of any method.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Raises:
        InputError: If the result has no neuron.

    Example:
        >>> import qpn
        >>> result = qpn.learn(qpn.random_network(3, 8, seed=1), backend="emulator", seed=1)
        >>> len(qpn.plot_shares(result).patches)
        3
    """
    if not result.neurons:
        raise InputError("this result has no neuron. Run it again with more copies.")
    ax, shares = axes(ax), np.array([neuron.share for neuron in result.neurons])
    is_wide = shares.max() > _WIDE_RANGE * shares.min() > 0
    colours = COLOURS[: len(shares)] if len(shares) <= len(COLOURS) else COLOURS[0]
    ax.bar(np.arange(1, len(shares) + 1), shares, color=colours, log=is_wide)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if not is_wide:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="neuron", ylabel="share of the variance", xlim=(0.4, len(shares) + 0.6))
    return set_title(ax, "Neurons by size", result)


def plots_of(result: NeuronResult, setting: Setting | None) -> Plots:
    plots: Plots = {}
    if setting and len(result.spectra) > 1 and _has_whole_shots(result):
        plots["clusters"] = partial(_draw_clusters, result, setting, (0, 1))
    return plots | {"shares": partial(plot_shares, result)}


def _has_whole_shots(result: NeuronResult) -> bool:
    lengths = {len(spectrum.positions) for spectrum in result.spectra}
    return len(lengths) == 1 and 0 not in lengths


def _harmonics(result: NeuronResult) -> tuple[Floats, Integers]:
    """Every harmonic's frequency, mirror images included, and the number of its neuron."""
    rows = [
        (k, sign * order * np.array(neuron.weights))
        for k, neuron in enumerate(result.neurons)
        for order in 1 + np.flatnonzero(np.hypot(neuron.beta or 1, neuron.sines or 0))
        for sign in (1, -1)
    ]
    return np.array([row for _, row in rows]), np.array([k for k, _ in rows])
