"""Figures of a table's period."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from qpn.core.figures import COLOURS, GREY, add_legend, save_plots, set_title
from qpn.core.result import Plots
from qpn.periods.candidates import shot_spectrum
from qpn.periods.result import PeriodResult
from qpn.periods.series import TimeSeries

_MOST_POINTS, _MOST_MARKS = 5000, 80


def plots_of(result: PeriodResult) -> Plots:
    """The folded series, if a period was checked on it, and the shots' spectrum."""
    if result.series is None:
        return {}
    plots: Plots = {}
    if result.period is not None and result.loss is not None:
        plots["folded"] = partial(_draw_fold, result, result.series)
    return plots | {"spectrum": partial(_draw_spectrum, result, len(result.series))}


def save_figures(result: PeriodResult, folder: Path) -> None:
    save_plots(plots_of(result), folder)


def _draw_spectrum(result: PeriodResult, length: int, ax: Axes) -> None:
    filtered = any(readout.filtered for readout, _ in result.measured)
    counts = shot_spectrum(result.measured, 1 << (length - 1).bit_length(), filtered=filtered)
    cells = np.flatnonzero(counts)
    ax.vlines((cells + 0.5) / (2 * len(counts)), 0, counts[cells], color=COLOURS[0])
    # Register labels know only which values are equal, and so show the exact repeat.
    if period := result.period if filtered else result.exact_repeat:
        lines = np.arange(1, min(_MOST_MARKS, int(period / 2)) + 1) / period
        label = f"harmonics of {period:.5g}"
        ax.plot(lines, 0 * lines, "^", color=COLOURS[1], clip_on=False, zorder=3, label=label)
    ax.set(xlim=(-0.005, 0.505), ylim=(0, 1.15 * max(1, counts.max())))
    ax.set(xlabel="frequency (cycles a step)", ylabel="shots")
    add_legend(ax)
    kind = "amplitude" if filtered else "register"
    ax.set_title(f"{counts.sum():,} kept {'emulated ' * result.emulated}shots, {kind} label")


def _draw_fold(result: PeriodResult, series: TimeSeries, ax: Axes) -> None:
    # In a random order, so that late points do not hide the early ones.
    points = np.random.default_rng(0).permutation(np.flatnonzero(series.known))[:_MOST_POINTS]
    if result.levelled is not None:
        heights, name = result.levelled[points] * series.range, "f(x), less its trend"
    elif series.is_text:
        heights, name = series.labels[points].astype(float), "value, numbered in alphabetical order"
    else:
        heights, name = np.array([series.values[x] for x in points], dtype=float), "f(x)"
    dots = ax.scatter(points % (result.period or 1), heights, c=points, s=9, linewidths=0)
    ax.figure.colorbar(dots, ax=ax, label="x (steps)").outline.set_edgecolor(GREY)
    ax.set(xlabel="x modulo the period (steps)", ylabel=name)
    set_title(ax, f"Folded at {result.period_text()}", result)
