"""Why gradients fail: the loss landscape, and how little the gradient depends on the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from qpn.arguments import checked
from qpn.core.figures import add_legend, axes, literal
from qpn.errors import InputError
from qpn.model.arrays import Floats
from qpn.model.marginals import group_coordinates
from qpn.model.problem import Problem
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.population import loss_and_gradient

_NET_ANGLE = 0.51
_NET_TRIES = 20
_RADIUS_RATIO = 1.2
_SQUARE_BINS = 512
_FEWEST_FREQUENCIES = 1 << 14


@dataclass(frozen=True)
class GradientVariance:
    """The variance across targets of the loss's gradient in the weights, and Theorem 1's bound.

    Both are in units of `E |df/dw|^2`, the squared size of the hypothesis's own gradient.

    Attributes:
        variance: Summed over the weights.
        bound: Lemma 3's bound on it.
        targets: How many were found, which in few dimensions is fewer than were asked for.
    """

    variance: float
    bound: float
    targets: int


@checked
def loss_landscape(problem: Problem, offsets: Floats) -> Floats:
    """The exact loss of the true activation at weights near the true ones.

    Args:
        problem: Its target must be one periodic neuron.
        offsets: Of shape (points, dimension). Each row is added to the true weights.

    Returns:
        The mean squared error for each row, over the whole grid.

    Raises:
        InputError: If the target is no single neuron, or a row has the wrong length.

    Example:
        >>> import qpn
        >>> problem = qpn.random_neuron(2, sigma_norm=4, seed=0)
        >>> qpn.loss_landscape(problem, [[0, 0], [0.3, 0.3]]).round(1).tolist()
        [0.0, 1.0]
    """
    target, rows = _neuron(problem), np.atleast_2d(offsets)
    if rows.shape[1:] != (dimension := len(target.weights),):
        raise InputError(f"offsets has shape {rows.shape}. Give each row {dimension} values.")
    guesses = (Neuron.of(tuple(weights), target.series) for weights in target.weights + rows)
    return np.array([loss_and_gradient(problem.setting, target, guess)[0] for guess in guesses])


@checked
def plot_landscape(problem: Problem, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Draw the exact loss along the line through 0 and w. The well narrows as `1 / (sigma |w|)`.

    Args:
        problem: Its target must be one periodic neuron.
        ax: The axes to draw on. By default, those of a new figure.
        label: The curve's name in a legend.

    Returns:
        The axes.

    Raises:
        InputError: If the target is no single neuron.

    Example:
        >>> import qpn
        >>> qpn.plot_landscape(qpn.random_neuron(2, sigma_norm=1, seed=0)).get_ylabel()
        'loss'
    """
    ax, multiples = axes(ax), np.linspace(0, 2, 401)
    losses = loss_landscape(problem, np.outer(multiples - 1, _neuron(problem).weights))
    ax.plot(multiples, losses, label=label and literal(label))
    ax.set(xlabel="weights, as a multiple of the true $w$", ylabel="loss")
    add_legend(ax)
    return ax


@checked
def gradient_variance(
    problem: Problem, norm: float, *, targets: int = 200, seed: int = 0
) -> GradientVariance:
    """Appendix C's experiment: how little one hypothesis's gradient depends on the target.

    Gradients whose noise is larger than this spread cannot tell the targets apart. The targets are
    a 0.51-packing of the set (C.2), and the hypothesis is one more point of it. Lemma 3's
    `exp(-cd)` stands for one over their number (C.54), so no constant is left open.

    Args:
        problem: Gives the inputs and the activation. Its weights are not used.
        norm: The length `|w|` of every target's weights.
        targets: The most targets to take.
        seed: Decides the targets.

    Returns:
        An object with the `variance`, the `bound` on it and the number of `targets`. The first two
        are in units of `E |df/dw|^2`.

    Raises:
        InputError: If the target is no single neuron, or too few targets fit in its dimension.

    Example:
        >>> import qpn
        >>> inputs = {"distribution": "gaussian", "scale": 4.0}
        >>> problem = qpn.random_neuron(8, seed=0, inputs=inputs)
        >>> short, long = (qpn.gradient_variance(problem, norm, targets=20) for norm in (0.05, 0.5))
        >>> long.variance < short.variance / 1000, long.variance < long.bound
        (True, True)
    """
    if not 0 < norm < math.inf or targets < 2:
        raise InputError("give a positive norm, and 2 targets at least.")
    setting, series = problem.setting, _neuron(problem).series
    net = _packing(setting.dimension, targets + 1, np.random.default_rng(seed))
    guess, *others = (Neuron.of(tuple(norm * direction), series) for direction in net)
    gradients = np.array([loss_and_gradient(setting, other, guess)[1] for other in others])
    variance = gradients[:, : setting.dimension].var(axis=0).sum()
    # The gradient is -2 <h, g phi> plus a part that no target changes, hence 4 times (C.6).
    bound = 40 * (1 / len(others) + _summed_tails(setting, norm / 4))
    return GradientVariance(float(variance / _squared_slope(setting, guess)), bound, len(others))


@checked
def plot_gradient_variance(
    problem: Problem, sigma_norms: Sequence[float], ax: Axes | None = None, *, label: str = ""
) -> Axes:
    """Draw `gradient_variance` against `sigma |w|`, with its bound dashed.

    Args:
        problem: Gives the inputs and the activation.
        sigma_norms: The values of `sigma |w|`, the standard deviation of w.x in periods.
        ax: The axes to draw on. By default, those of a new figure.
        label: The curve's name in a legend.

    Returns:
        The axes.

    Raises:
        InputError: As for `gradient_variance`.

    Example:
        >>> import qpn
        >>> ax = qpn.plot_gradient_variance(qpn.random_neuron(4, seed=0), [0.25, 1])
        >>> [line.get_linestyle() for line in ax.lines]
        ['-', '--']
    """
    ax, sigma = axes(ax), float(np.sqrt(np.mean(problem.setting.deviations**2)))
    found = [gradient_variance(problem, size / sigma) for size in sigma_norms]
    (line,) = ax.loglog(sigma_norms, [each.variance for each in found], "o-", label=literal(label))
    ax.loglog(sigma_norms, [each.bound for each in found], "--", color=line.get_color())
    ax.set(
        xlabel=r"norm times width $\sigma |w|$", ylabel="variance of the gradient (dashed: bound)"
    )
    add_legend(ax)
    return ax


def fourier_tail(setting: Setting, radius: float) -> float:
    """epsilon(r) of Definition 3 for the distribution on the grid, rounded up."""
    inside = np.ones(1)
    for marginal, coordinates in group_coordinates(setting.marginals).items():
        count = max(_FEWEST_FREQUENCIES, 4 * marginal.size)
        power = np.abs(np.fft.fft(np.sqrt(marginal.probabilities), count)) ** 2 / count
        squares = np.ceil(_SQUARE_BINS * (np.fft.fftfreq(count, setting.step) / radius) ** 2)
        near = squares < _SQUARE_BINS
        shares = np.bincount(squares[near].astype(int), power[near])
        for _ in coordinates:
            inside = np.convolve(inside, shares)[:_SQUARE_BINS]
    return math.sqrt(max(1 - inside.sum(), 0))


def _summed_tails(setting: Setting, spacing: float) -> float:
    """The sum of epsilon(n spacing) over n >= 1. It ends at the grid's highest frequency."""
    last = math.sqrt(setting.dimension) / (2 * setting.step * spacing)
    total, n = 0.0, 1
    while n <= last:
        following = math.ceil(n * _RADIUS_RATIO)
        total += (following - n) * fourier_tail(setting, n * spacing)
        n = following
    return total


def _squared_slope(setting: Setting, neuron: Neuron) -> float:
    """E |df/dw|^2 = E |x|^2 f'(w.x)^2, from a second difference of the loss in each weight."""
    nudges = 1e-4 / (setting.deviations + setting.step)
    moved = (
        Neuron.of(tuple(weights), neuron.series) for weights in neuron.weights + np.diag(nudges)
    )
    losses = [loss_and_gradient(setting, neuron, guess)[0] for guess in moved]
    return float(np.sum(losses / nudges**2))


def _packing(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` unit vectors of the set (C.2), each two at least `_NET_ANGLE` apart."""
    net = np.empty((0, dimension))
    for _ in range(_NET_TRIES * count):
        point = np.abs(rng.normal(size=dimension))
        point /= np.linalg.norm(point)
        if point.min() >= dimension**-2 and np.all(net @ point <= math.cos(_NET_ANGLE)):
            net = np.vstack([net, point])
        if len(net) == count:
            break
    if len(net) < 3:
        raise InputError(f"too few targets fit apart in {dimension} dimensions. Use 3 or more.")
    return net


def _neuron(problem: Problem) -> Neuron:
    if (target := problem.target.single_neuron) is None:
        raise InputError("the loss has a closed form only if the target is a periodic neuron.")
    return target.neuron
