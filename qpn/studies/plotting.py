"""Figures from a sweep's rows."""

import itertools
import logging
import textwrap
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from qpn.arguments import checked
from qpn.core.figures import (
    COLOURS,
    GREY,
    add_legend,
    axes,
    characters_across,
    legend_place,
    literal,
)
from qpn.errors import InputError
from qpn.studies.provenance import mixture_note
from qpn.studies.results import Cell, Row, read_results
from qpn.studies.summary import (
    LEVEL,
    NAMES,
    Curve,
    column,
    completed,
    curves,
    default_x,
    is_number,
    order,
    select,
)
from qpn.text import FilePath

# For the columns whose names are no words. Others lose their dots and underscores.
_WORDS = {
    "dimension": "dimension $d$",
    "sigma_norm": r"norm times width $\sigma |w|$",
    "norm": "norm $|w|$",
    "weight_range": "range of the weights",
    "target.beta": "activation's terms",
    "inputs.scale": "width of the inputs",
    "inputs.bits": "bits a coordinate",
    "inputs.step": "grid step",
    "inputs.distribution": "inputs",
    "prior.harmonics": "most harmonics",
    "prior.neurons": "most neurons",
    "prior.weight_bound": "bound on the weights",
    "options.tolerance": "tolerance of a query",
    "options.worst_case": "answers err",
    "options.mu_error": r"error in each $\mu$",
    "backend.noise.one_qubit": "error of a one-qubit gate",
    "backend.noise.two_qubit": "error of a two-qubit gate",
    "backend.noise.readout": "chance that a bit flips",
    "qpn_study": "version of the study",
    "qpn_version": "version of qpn",
    "quantum_weight_error": "error of a weight, from shots alone",
    "weight_error": "error of a weight",
    "cramer_rao": "Cramér-Rao bound of the kept shots",
    "seconds": "CPU seconds",
}
_MARKERS = "osD^v<>P"
_MOST_CURVES = 56
_MOST_TICKS = 10
_LONGEST_LABEL = 60
# Values that span this ratio get a logarithmic axis.
_WIDE = 12


@checked
def plot_sweep(
    results: FilePath | Sequence[Mapping[str, Any]],
    x: str | None = None,
    y: str | Sequence[str] = "verified",
    *,
    by: str | Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    statistic: str = "median",
    below: float | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    legend: str = "below",
    caption: bool = True,
    size: Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a result against a setting, over the seeds, with 95% confidence intervals.

    Only seeds are pooled: any other setting that varies splits the curves. The intervals are
    Wilson's for a share, order statistics for a median, and the bootstrap for a mean or rms. A
    hollow marker means that most of its runs were not verified. Failed tasks are left out, and
    counted under the figure.

    Args:
        results: A sweep's file, the rows that `sweep` returned, or dicts of your own. Those
            need only `x` and `y`, and a column that is no setting splits curves only by `by`.
        x: A setting. By default, the numeric one with the most values.
        y: A result. Any further ones are drawn as dashed lines for reference.
        by: Settings that name the curves, or `qpn_study` or `qpn_version`.
        where: Keep only the rows with these values.
        statistic: median, mean or rms, for a numeric result.
        below: Draw the share of runs in which the result is at most this.
        title: Goes above the axes. Like the labels it is plain text, in which Unicode works.
        xlabel: Replaces the words for `x`.
        ylabel: Replaces the words for `y`.
        legend: below or right, where it covers no curve, none, or one of Matplotlib's places
            inside the axes, such as "upper left".
        caption: False leaves out the small print on seeds, intervals and failed tasks.
        size: The figure's width and height in inches, such as (3.4, 2.6) for one column. By
            default it is 6.4 by 4, and taller for its legend.
        ax: The axes to draw on. By default, those of a new pyplot figure, which embeds no
            Type 3 font. For a figure of your own, set Matplotlib's `pdf.fonttype` to 42.

    Returns:
        The axes.

    Raises:
        InputError: For an unknown column, or if no row or too many curves are left.

    Example:
        >>> import qpn
        >>> rows = [{"copies": n, "verified": n > 10} for n in (10, 30, 100)]
        >>> qpn.plot_sweep(rows, size=(3.4, 2.6)).lines[0].get_ydata().tolist()
        [0.0, 1.0, 1.0]
    """
    if size is not None and ax is not None:
        raise InputError("size is for a new figure. Give size or ax, not both.")
    legend = legend_place(legend)
    rows = read_results(results) if isinstance(results, str | PathLike) else completed(results)
    if not rows:
        raise InputError("there are no rows to draw. Run the sweep first.")
    rows = select(rows, where or {})
    x = column(x or default_x(rows), rows[0])
    first, *references = (
        curves(rows, x, name, by=_several(by), statistic=statistic, below=below)
        for name in _several(y) or ["verified"]
    )
    if not first:
        raise InputError(f"no finished task has both {x} and {_several(y)[0]}. Choose others.")
    if len(first) > _MOST_CURVES:
        raise InputError(
            f"{', '.join(first[0].key)} would give {len(first):,} curves. Pick some with --where."
        )
    ax, is_share = axes(ax, size), first[0].is_share
    places = _lay_out_x(
        ax, [p.x for curve in itertools.chain(first, *references) for p in curve.points]
    )
    lines = [_draw(ax, curve, index, places, is_share) for index, curve in enumerate(first)]
    labels = [_label(curve) for curve in first]
    for dashes, family in zip(itertools.cycle(("--", ":", "-.")), filter(None, references)):
        for curve in family:
            xs, values = zip(*((places[p.x], p.value) for p in curve.points), strict=True)
            (line,) = ax.plot(xs, values, linestyle=dashes, color=GREY)
        lines.append(line)
        labels.append(_axis_name(family[0].column))

    name = _axis_name(first[0].column)
    if is_share:
        name = f"share {name}" if below is None else f"share with {name} at most {below:g}"
        ax.set_ylim(-0.04, 1.04)
    elif _is_wide([p.value for curve in itertools.chain(first, *references) for p in curve.points]):
        ax.set_yscale("log")
    ax.set_xlabel(_axis_name(x) if xlabel is None else literal(xlabel))
    ax.set_ylabel(name if ylabel is None else literal(ylabel), wrap=True)
    if title:
        ax.set_title(literal(title), fontsize=1.2 * float(ax.xaxis.label.get_fontsize()), wrap=True)
    box = add_legend(ax, lines, labels, place=legend)
    text = _caption(first, rows, None if is_share else statistic, has_legend=bool(box))
    if caption:
        _write_under(ax, box if box and legend == "below" else ax.xaxis.label, text)
    return ax


def _draw(ax: Axes, curve: Curve, index: int, places: Mapping[Cell, float], is_share: bool) -> Any:
    xs = np.array([places[point.x] for point in curve.points])
    value, low, high = np.array([(p.value, p.low, p.high) for p in curve.points]).T
    style: dict[str, Any] = {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        # Shares often coincide, so the markers underneath are larger.
        "markersize": max(9 - 2.2 * index, 4) if is_share else 5,
    }
    is_numeric = all(map(is_number, places))
    (line,) = ax.plot(xs, value, "-" if is_numeric else " ", **style)
    if is_numeric and len(xs) > 1:
        ax.fill_between(xs, low, high, color=style["color"], alpha=0.15, linewidth=0)
    else:
        xs = xs + 0.06 * index * (not is_numeric)
        line.set_xdata(xs)
        ax.vlines(xs, low, high, color=style["color"], alpha=0.5)
    if not is_share:
        hollow = np.array([point.is_doubtful for point in curve.points])
        ax.plot(xs[hollow], value[hollow], " ", markerfacecolor="white", **style)
    return line


def _lay_out_x(ax: Axes, cells: Sequence[Any]) -> dict[Cell, float]:
    """Set the scale and the ticks, and give the place of each value."""
    values = sorted(dict.fromkeys(cells), key=order)
    if not all(map(is_number, values)):
        ax.set_xticks(range(len(values)), [_text(value) for value in values])
        ax.set_xlim(-0.5, len(values) - 0.5)
        return {value: place for place, value in enumerate(values)}
    positive = [value for value in values if value > 0]
    if values[0] >= 0 and _is_wide(positive):
        if values[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positive[0], linscale=0.5)
        if len(values) <= _MOST_TICKS:
            ax.set_xticks(values, [f"{value:,g}" for value in values])
            ax.xaxis.set_minor_locator(ticker.NullLocator())
    elif all(isinstance(value, int) for value in values):
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return {value: value for value in values}


def _caption(
    drawn: Sequence[Curve], rows: Sequence[Row], statistic: str | None, *, has_legend: bool
) -> str:
    points = [point for curve in drawn for point in curve.points]
    runs = sorted({min(p.runs for p in points), max(p.runs for p in points)})
    parts = [f"{' to '.join(map(str, runs))} seed{'s' * (runs[-1] > 1)} a point"]
    if statistic:
        parts[0] = f"{statistic} of {parts[0]}"
    has_interval = statistic is None or runs[0] >= 6
    parts.append(f"{LEVEL:.0%} intervals" if has_interval else "too few for 95% intervals")
    if statistic and any(point.is_doubtful for point in points):
        parts.append("hollow: most not verified")
    if any(curve.emulated for curve in drawn) and not has_legend:
        parts.append("emulated")
    if failed := sum(bool(row["error"]) for row in rows):
        parts.append(f"{failed:,} failed tasks left out")
    text = "; ".join(parts)
    if mixed := mixture_note(rows):
        text += f"\n{mixed}"
        logging.getLogger("qpn").warning(
            "note: the figure %s. Part them by the columns qpn_study and qpn_version, with --by "
            "or --where.",
            mixed,
        )
    return text


def _write_under(ax: Axes, above: Any, text: str) -> None:
    place: dict[str, Any] = {"xycoords": above, "textcoords": "offset points", "va": "top"}
    note = ax.annotate("", (0.5, 0), (0, -3), color=GREY, fontsize="x-small", ha="center", **place)
    width = max(20, characters_across(ax, float(note.get_fontsize())))
    note.set_text("\n".join(textwrap.fill(line, width) for line in text.splitlines()))


def _label(curve: Curve) -> str:
    text = ", ".join(
        _setting(name, value) for name, value in curve.key.items() if value is not None
    )
    if curve.emulated:
        return f"{text} (emulated)" if text else "emulated"
    return text or ("default" if curve.key else "")


def _setting(name: str, value: Cell) -> str:
    """One setting of a curve, in words."""
    if name in (*NAMES, "method_used"):
        return _text(value)
    if isinstance(value, bool):
        return "not " * (not value) + _axis_name(name)
    if is_number(value):
        return f"{_axis_name(name)} = {value:,{'g' * isinstance(value, float)}}"
    return f"{_axis_name(name)}: {_text(value)}"


def _text(value: Cell) -> str:
    text = str(value)
    return literal(text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}...")


def _axis_name(name: str) -> str:
    words = name.removeprefix("options.").removeprefix("dnf.").replace(".", " ").replace("_", " ")
    return _WORDS.get(name) or _text(words)


def _is_wide(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) >= _WIDE * min(values)


def _several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
