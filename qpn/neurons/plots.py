"""Figures of one periodic-neuron run: its spectrum, its autocorrelation and its fit."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qpn.arguments import checked
from qpn.core.figures import COLOURS, GREY, add_legend, axes, save_plots, set_title
from qpn.core.result import Plots
from qpn.errors import InputError
from qpn.model.problem import Problem
from qpn.model.readouts import OutcomeHistogram
from qpn.model.setting import Setting
from qpn.neurons.encoding import GridTarget
from qpn.neurons.estimators.shift_test import PeriodTrial
from qpn.neurons.result import NeuronResult

_SAVED_COORDINATES = 2
_BARS = 256
_LEAST_MARKED = 0.005
# A shape for each verdict too, so that none rests on colour alone.
_VERDICTS = {
    "confirmed": (COLOURS[2], "o"),
    "rejected": (COLOURS[1], "X"),
    "inconclusive": (COLOURS[4], "s"),
    "untested": (GREY, "D"),
}


@checked
def plot_spectrum(
    result: NeuronResult, problem: Problem, coordinate: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw one coordinate's kept Fourier outcomes, the learned harmonics and the candidates.

    Args:
        result: Of a quantum method, on one neuron.
        problem: The one that it was run on.
        coordinate: The one to draw.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Raises:
        InputError: If the result has no Fourier outcomes for the coordinate, or is a network.

    Example:
        >>> import qpn
        >>> problem = qpn.example_problem()
        >>> result = qpn.learn(problem, backend="emulator", seed=1)
        >>> qpn.plot_spectrum(result, problem, 1).get_title()
        'Fourier spectrum of x1 (emulated)'
    """
    return _draw_spectrum(result, problem, coordinate, ax)


def _draw_spectrum(
    result: NeuronResult, source: Problem | Setting, coordinate: int, ax: Axes | None
) -> Axes:
    spectrum, setting, ax = _spectrum(result, coordinate), setting_of(source), axes(ax)
    reach = min(
        setting.size // 2, int(1.3 * setting.harmonics * setting.weight_bound / setting.bin)
    )
    edges = np.linspace(-reach - 1.5, reach + 1.5, min(2 * reach + 3, _BARS) + 1) * setting.bin
    shares = spectrum.weights / spectrum.weights.sum()
    ax.hist(spectrum.positions * setting.bin, edges.tolist(), weights=shares, label="kept outcomes")
    terms = result.neuron.series.exponentials if result.beta else {-1: 0.5 + 0j, 1: 0.5 + 0j}
    if result.beta and isinstance(source, Problem):
        terms = terms | {0: terms.get(0, 0) - (source.sized_for(None).label.offset or 0)}
    least = _LEAST_MARKED * sum(map(abs, terms.values()))
    marks = [h * result.weights[coordinate] for h, c in terms.items() if abs(c) > least]
    ax.vlines(
        marks,
        0,
        1,
        transform=ax.get_xaxis_transform(),
        colors=GREY,
        linestyles="dotted",
        label="learned harmonics",
    )
    ax.set_ylim(top=1.2 * ax.get_ylim()[1])
    for verdict, (colour, marker) in _VERDICTS.items():
        if trials := _trials(result, coordinate, verdict):
            frequencies = [1 / (trial.period * setting.step) for trial in trials]
            height, label = [0.93 * ax.get_ylim()[1]] * len(trials), f"candidate: {verdict}"
            ax.plot(frequencies, height, marker, color=colour, label=label, scaley=False)
    ax.set(xlabel=f"frequency along x{coordinate} (cycles per unit)", ylabel="share of outcomes")
    return _label(ax, f"Fourier spectrum of x{coordinate}", result)


@checked
def plot_autocorrelation(
    result: NeuronResult, problem: Problem, coordinate: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw C(T)/C(0) as the Fourier outcomes estimate it, and as the shift tests measured it.

    Args:
        result: Of a quantum method, on one neuron.
        problem: The one that it was run on.
        coordinate: The one to draw.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Raises:
        InputError: If the result has no Fourier outcomes for the coordinate, or is a network.

    Example:
        >>> import qpn
        >>> problem = qpn.example_problem()
        >>> result = qpn.learn(problem, backend="emulator", seed=1)
        >>> qpn.plot_autocorrelation(result, problem).get_title()
        'Autocorrelation along x0 (emulated)'
    """
    return _draw_autocorrelation(result, problem.setting, coordinate, ax)


def _draw_autocorrelation(
    result: NeuronResult, setting: Setting, coordinate: int, ax: Axes | None
) -> Axes:
    spectrum, ax = _spectrum(result, coordinate), axes(ax)
    frequency = abs(result.weights[coordinate]) * setting.step
    tested = _trials(result, coordinate, "confirmed", "rejected", "inconclusive")
    longest = max([2.3 / max(frequency, 4.6 / setting.size), *(1.1 * t.shift for t in tested)])
    shifts = np.linspace(0, longest, 300)
    shown = slice(4096)
    waves = np.cos(2 * np.pi * np.outer(shifts, spectrum.positions[shown]) / setting.size)
    ratios = np.average(waves, axis=1, weights=spectrum.weights[shown])
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.plot(shifts, ratios, color=COLOURS[0], label="from the Fourier outcomes")
    if tested:
        at, expected = np.array([(trial.shift, trial.expected) for trial in tested]).T
        ax.plot(at, expected, "_", color="black", markersize=14, label="if it is the period")
    for verdict, (colour, marker) in _VERDICTS.items():
        if trials := [trial for trial in tested if trial.verdict == verdict]:
            at, ratio, low, high = np.array(
                [(t.shift, t.ratio, t.ratio_low, t.ratio_high) for t in trials]
            ).T
            bars, label = (ratio - low, high - ratio), f"shift test: {verdict}"
            ax.errorbar(at, ratio, bars, fmt=marker, capsize=3, color=colour, label=label)
    ax.set(xlabel="shift T (grid steps)", ylabel="C(T) / C(0)")
    return _label(ax, f"Autocorrelation along x{coordinate}", result)


@checked
def plot_fit(result: NeuronResult, problem: Problem, ax: Axes | None = None) -> Axes:
    """Draw the target at some inputs, folded by the learned phase, and the learned activation.

    Args:
        result: Of any method, on one neuron.
        problem: The one that it was run on.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Raises:
        InputError: If the result has no activation, or is a network.

    Example:
        >>> import qpn
        >>> problem = qpn.example_problem()
        >>> ax = qpn.plot_fit(qpn.learn(problem, backend="emulator", seed=1), problem)
        >>> [line.get_label() for line in ax.lines]
        ['target', 'learned']
    """
    neuron, setting, ax = result.neuron, problem.setting, axes(ax)
    registers = setting.distribution.draw(300, np.random.default_rng(0))
    phases = setting.points(registers) @ np.array(neuron.weights) % 1
    ax.plot(phases, GridTarget(problem)(registers), ".", color=COLOURS[0], label="target")
    cycle = np.linspace(0, 1, 400)
    # Inputs that span less than a period say nothing of the rest of it.
    first, last = setting.phase_range(neuron.weights)
    curve = np.where((cycle - first) % 1 <= last - first, neuron.series(cycle), np.nan)
    ax.plot(cycle, curve, color=COLOURS[1], label="learned")
    ax.set(xlabel="learned phase, w\N{MIDDLE DOT}x mod 1", ylabel="g(x)")
    return _label(ax, "Fit", result)


def weights(result: NeuronResult, ax: Axes) -> Axes:
    """Each weight with its standard error, from the shots alone and at the end."""
    estimates = {"from shots alone": (result.quantum_weights, result.quantum_errors)}
    if result.beta:
        estimates["learned"] = result.weights, result.weight_errors
    for (label, (values, errors)), marker, colour in zip(
        estimates.items(), "o.", COLOURS, strict=False
    ):
        if values:
            places = range(len(values))
            ax.errorbar(places, values, errors, fmt=marker, color=colour, mfc="none", label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="coordinate", ylabel="weight", xlim=(-0.5, len(result.weights) - 0.5))
    return _label(ax, "Weights and their standard errors", result)


def plots_of(result: NeuronResult, source: Problem | Setting | None) -> Plots:
    """The fit, and the spectrum and autocorrelation of the first coordinates."""
    plots: Plots = {}
    if isinstance(source, Problem):
        has_values = getattr(source.target.black_box, "function", True) is not None
        plots |= {"fit": partial(plot_fit, result, source)} if result.beta and has_values else {}
    for k, spectrum in enumerate(result.spectra[:_SAVED_COORDINATES]):
        if source and spectrum.weights.any():
            plots[f"spectrum-x{k}"] = partial(_draw_spectrum, result, source, k)
            setting = setting_of(source)
            plots[f"autocorrelation-x{k}"] = partial(_draw_autocorrelation, result, setting, k)
    return plots


def save_figures(result: NeuronResult, folder: Path) -> None:
    save_plots({name: draw for name, draw in result._plots().items() if name != "weights"}, folder)


def setting_of(source: Problem | Setting) -> Setting:
    return source.setting if isinstance(source, Problem) else source


def _trials(result: NeuronResult, coordinate: int, *verdicts: str) -> list[PeriodTrial]:
    return [t for t in result.periods if t.coordinate == coordinate and t.verdict in verdicts]


def _spectrum(result: NeuronResult, coordinate: int) -> OutcomeHistogram:
    if not 0 <= coordinate < len(result.spectra) or not result.spectra[coordinate].weights.any():
        raise InputError(
            f"this result has no Fourier outcomes for coordinate {coordinate}. Choose another, "
            "or run a quantum method with more copies."
        )
    return result.spectra[coordinate]


def _label(ax: Axes, title: str, result: NeuronResult) -> Axes:
    add_legend(ax)
    return set_title(ax, title, result)
