"""Figures of a formula's Fourier spectrum."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes

from qpn.arguments import checked
from qpn.core.figures import COLOURS, GREY, axes, literal, save_plot
from qpn.dnf.estimators.spectrum import FourierSpectrum
from qpn.errors import InputError


class Sampled(Protocol):
    """The result of `qpn.learn_dnf`, as far as a figure needs it."""

    @property
    def spectrum(self) -> FourierSpectrum: ...

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def emulated(self) -> bool: ...


@checked
def plot_dnf_spectrum(result: Sampled, ax: Axes | None = None, *, count: int = 16) -> Axes:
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
    if not isinstance(getattr(result, "spectrum", None), FourierSpectrum):
        raise InputError("result holds no Fourier spectrum. Pass the result of qpn.learn_dnf.")
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"count is {count!r}. Give the number of sets to draw, from 1.")
    ax, spectrum = axes(ax), result.spectrum
    labels = spectrum.set_names(result.names, count)
    rows, values = np.arange(len(labels)), spectrum.coefficients[:count]
    low, high = (np.copysign(bound[:count], values) for bound in spectrum.size_bounds)
    ax.barh(rows, values, color=np.where(values < 0, COLOURS[1], COLOURS[0]))
    ax.hlines(rows, low, high, color="black", linewidth=1)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(rows, [literal(label) for label in labels], fontsize="small")
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    ax.set_xlabel("Fourier coefficient (lines: 99% bounds on its size)")
    ax.set_ylabel("set of variables")
    ax.set_title(f"{spectrum.samples:,} {'emulated ' * result.emulated}Fourier samples")
    return ax


def save_figures(result: Sampled, folder: Path) -> None:
    """The figures of a run folder."""
    folder.mkdir(exist_ok=True)
    save_plot(lambda ax: plot_dnf_spectrum(result, ax), folder / "spectrum.png")
