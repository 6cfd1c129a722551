"""qpn plot"""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qpn.cli.circuit import ForceOption
from qpn.errors import InputError


def plot(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A sweep's CSV file.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=".png, .svg or .pdf. RESULTS.png by default.")
    ] = None,
    x: Annotated[
        str | None,
        typer.Option("--x", "-x", help="A setting. By default the one with most values."),
    ] = None,
    y: Annotated[
        list[str] | None,
        typer.Option("--y", "-y", help="A result: verified by default. Repeat for dashed lines."),
    ] = None,
    by: Annotated[list[str] | None, typer.Option(help="A setting that names the curves.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Keep only these rows.")
    ] = None,
    statistic: Annotated[str, typer.Option(help="median, mean or rms.")] = "median",
    below: Annotated[
        float | None, typer.Option(help="Draw the share of runs whose result is at most this.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="Goes above the figure.")] = None,
    xlabel: Annotated[str | None, typer.Option(help="Replaces the words for x.")] = None,
    ylabel: Annotated[str | None, typer.Option(help="Replaces the words for y.")] = None,
    legend: Annotated[
        str, typer.Option(metavar="PLACE", help="below, right, none, or inside, as in upper-left.")
    ] = "below",
    caption: Annotated[
        bool, typer.Option(help="The small print on seeds, intervals and failed tasks.")
    ] = True,
    size: Annotated[
        str | None,
        typer.Option(metavar="WIDTHxHEIGHT", help="In inches, as in 3.4x2.6 for one column."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Draw a result of a sweep against a setting, with 95% confidence intervals."""
    if results.suffix.lower() == ".toml":
        raise InputError(f"{results}: give the CSV file that qpn sweep writes, not its study.")
    from qpn.core.figures import save_plot
    from qpn.studies.plotting import plot_sweep
    from qpn.studies.results import read_results

    wanted = {}
    for condition in where or []:
        key, equals, wanted[key] = condition.partition("=")
        if not equals:
            raise InputError(f"--where {condition}: write KEY=VALUE, as in method=joint.")
    try:
        inches = None if size is None else [float(n) for n in re.split(r"[xX\u00d7,]", size)]
    except ValueError:
        raise InputError(f"--size {size}: write WIDTHxHEIGHT in inches, as in 3.4x2.6.") from None
    rows, out = read_results(results), out or results.with_suffix(".png")
    data: dict[str, Any] = {"by": by or (), "where": wanted, "statistic": statistic, "below": below}
    words: dict[str, Any] = {"title": title, "xlabel": xlabel, "ylabel": ylabel, "legend": legend}
    draw = partial(plot_sweep, rows, x, y or "verified", caption=caption, **data, **words)
    save_plot(lambda ax: draw(ax=ax), out, inches, overwrite=force)
    print(out)
