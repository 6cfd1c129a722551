"""The look that all plots share: their colours, their size and the place of their legends."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from qpn.canvas import PaperFigure, save_figure
from qpn.core.result import Result
from qpn.errors import KeyFault
from qpn.model.schema import choose, plain_name

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"
_PLACES = ("below", "right", "none", *map(plain_name, Legend.codes))
# In inches.
_WIDTH, _HEIGHT, _SMALLEST, _LARGEST = 6.4, 4.0, 1, 50
_NARROW, _NARROW_POINTS = 4, 8
# In units of the font's size: a usual character, the rest of a legend's entry, and its font.
_CHARACTER, _HANDLE, _SMALL = 0.55, 3.5, 0.85

Draw = Callable[[Axes], object]
Size = Sequence[float] | None


def axes(ax: Axes | None = None, size: Size = None) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Slow to import, and it picks a window system.

    return panels(1, size, lambda **options: pyplot.figure(FigureClass=PaperFigure, **options))[0]


def panels(count: int, size: Size = None, make: Callable[..., Any] = PaperFigure) -> list[Axes]:
    """Axes side by side. By default their figure has no window and no global state."""
    if size is not None and (len(size) != 2 or not all(_SMALLEST <= n <= _LARGEST for n in size)):
        message = f"needs a width and a height in inches, each from {_SMALLEST} to {_LARGEST}."
        raise KeyFault({"size": message})
    inches = (_WIDTH * count, _HEIGHT) if size is None else tuple(size)
    figure = make(figsize=inches, layout="constrained")
    figure.is_sized = size is not None
    for ax in figure.subplots(1, count, squeeze=False)[0]:
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
        if inches[0] / count < _NARROW:
            ax.tick_params(labelsize=_NARROW_POINTS)
            ax.xaxis.label.set_fontsize(_NARROW_POINTS)
            ax.yaxis.label.set_fontsize(_NARROW_POINTS)
    return figure.axes


def literal(text: str) -> str:
    """A user's text, guarded against being read as mathematics."""
    return text.replace("$", r"\$")


def legend_place(place: str) -> str:
    return choose(place, dict.fromkeys(_PLACES), "place for the legend")


def add_legend(ax: Axes, *entries: Sequence[Any], place: str = "below") -> Legend | None:
    """By default under the axis's label, where it covers nothing. `entries` are handles, labels."""
    handles, labels = entries or ax.get_legend_handles_labels()
    if place == "none" or not any(labels):
        return None
    figure, label = cast(PaperFigure, ax.get_figure(root=True)), ax.xaxis.label
    points, columns = _SMALL * float(label.get_fontsize()), 1
    where: dict[str, Any] = {"loc": place.replace("-", " ")}
    if place == "below":
        entry = max(map(len, labels)) + _HANDLE / _CHARACTER
        fitting = max(1, int(characters_across(ax, points) / entry))
        columns = math.ceil(len(labels) / math.ceil(len(labels) / fitting))
        tick = ax.xaxis.get_major_ticks(1)[0].label1
        lines = float(label.get_fontsize()) * len(label.get_text().split("\n"))
        lines += float(tick.get_fontsize())
        under = offset_copy(ax.transAxes, figure, y=-8 - 1.2 * lines, units="points")
        where = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    elif place == "right":
        where = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if not getattr(figure, "is_sized", True):
        tall = 1.5 * points * math.ceil(len(labels) / columns) / 72
        figure.set_figheight(max(_HEIGHT, tall + (_HEIGHT if place == "below" else 1)))
    return ax.legend(
        handles, labels, ncols=columns, fontsize=points, frameon=False, columnspacing=1, **where
    )


def characters_across(ax: Axes, points: float) -> int:
    """About how many characters of this size fit under the axes."""
    grid = ax.get_gridspec()
    # The axes have yet to spread into their share of the figure.
    width = 0.87 * ax.figure.bbox.width / grid.ncols if grid else ax.bbox.width
    return int(72 * width / ax.figure.dpi / (_CHARACTER * points))


def set_title(ax: Axes, title: str, result: Result) -> Axes:
    """A figure may be passed on without its result, so it carries the caveats itself."""
    caveats = ", ".join(["emulated"] * result.emulated + ["not verified"] * (not result.verified))
    ax.set_title(literal(f"{title} ({caveats})" if caveats else title))
    return ax


def save_plot(draw: Draw, path: Path, size: Size = None, *, overwrite: bool = True) -> None:
    [ax] = panels(1, size)
    draw(ax)
    save_figure(ax.figure, path, overwrite=overwrite)


def save_plots(plots: Mapping[str, Draw], folder: Path) -> None:
    """The figures of a run folder."""
    folder.mkdir(exist_ok=True)
    for name, draw in plots.items():
        save_plot(draw, folder / f"{name}.png")
