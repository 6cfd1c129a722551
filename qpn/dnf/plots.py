"""Figures of a formula's Fourier spectrum."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qpn.arguments import checked
from qpn.core.figures import COLOURS, GREY, add_legend, axes, literal, save_plots, set_title
from qpn.dnf.result import DnfResult, SampledSpectrum
from qpn.errors import InputError
from qpn.model.arrays import Floats

_SETS = 16


@checked
def plot_dnf_spectrum(result: DnfResult, ax: Axes | None = None, *, count: int = _SETS) -> Axes:
    """Draw a formula's heaviest coefficients, with 99% bounds that hold for all sizes at once.

    Args:
        result: From `qpn.learn_dnf`.
        ax: Where to draw. By default a new figure.
        count: The most sets of variables to draw.

    Returns:
        The axes.

    Raises:
        InputError: For a result of another kind, or a count below 1.

    Example:
        >>> import qpn
        >>> result = qpn.learn_dnf(qpn.Formula([[1, 2], [3]], 3), backend="emulator", seed=1)
        >>> qpn.plot_dnf_spectrum(result).get_ylabel()
        'set of variables'
    """
    if count < 1:
        raise InputError(f"count is {count!r}. Give the number of sets to draw, from 1.")
    ax, spectrum = axes(ax), result.spectrum
    labels = spectrum.set_names(result.names, count)
    rows, values = np.arange(len(labels)), spectrum.coefficients[:count]
    low, high = (np.copysign(bound[:count], values) for bound in spectrum.size_bounds)
    _draw_bars(ax, labels, values)
    ax.hlines(rows, low, high, color="black", linewidth=1)
    ax.set_xlabel("Fourier coefficient (lines: 99% bounds on its size)")
    ax.set_title(f"{spectrum.samples:,} {'emulated ' * result.emulated}Fourier samples")
    return ax


def plot_squares(result: SampledSpectrum, ax: Axes) -> None:
    _draw_bars(ax, result.set_names(_SETS), np.array(result.squares[:_SETS]))
    ax.set_xlabel("share of the kept shots: the squared coefficient")
    ax.set_title(f"Fourier samples of {result.copies:,} {'emulated ' * result.emulated}copies")


def plot_errors(result: DnfResult, ax: Axes) -> None:
    rates: dict[str, Any] = {f"{kind}, held out": rate for kind, rate in result.held_out.items()}
    rates |= {"final check": result.loss, "its 99% bound": result.loss_bound}
    _draw_bars(ax, list(rates), np.array([*rates.values()]))
    ax.axvline(result.epsilon or 0, color="black", linestyle="dashed", label="epsilon")
    ax.set(xlabel="error rate", ylabel="")
    add_legend(ax)
    set_title(ax, "Errors of the hypotheses", result)


def save_figures(result: DnfResult, folder: Path) -> None:
    save_plots(dict([*result._plots().items()][:1]), folder)


def _draw_bars(ax: Axes, labels: Sequence[str], values: Floats) -> None:
    ax.barh(range(len(labels)), values, color=np.where(values < 0, COLOURS[1], COLOURS[0]))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels], fontsize="small")
    ax.set(ylim=(max(len(labels), 1) - 0.4, -0.6), ylabel="set of variables")
