"""qpn sweep"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from qpn.cli import options

_ERRORS_SHOWN = 3


def sweep(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A study, in TOML.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The CSV file. STUDY.csv by default.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Local processes. One for each core by default.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    max_seconds: Annotated[
        float | None, typer.Option(help="One cap on the device time of the whole sweep.")
    ] = None,
    as_json: options.JsonOption = False,
    quiet: options.QuietOption = False,
) -> None:
    """Run a grid of settings, methods and seeds. Run it again to continue where it stopped.

    The exit status is 1 if a task failed. A result that is not verified is no failure.
    """
    from qpn.studies import sweeping

    if not study.name:
        raise typer.BadParameter("give the name of a file.", param_hint="STUDY")
    out = out or sweeping.default_results(study)
    rows = sweeping.sweep(
        study,
        out,
        workers=workers,
        scheduler=scheduler,
        max_seconds=max_seconds,
        progress=not quiet,
    )
    errors = Counter(row["error"] for row in rows if row["error"])
    for message, count in errors.most_common(_ERRORS_SHOWN):
        print(f"{count:,} failed: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps(rows.counts | {"file": str(out), "notes": rows.notes}))
    else:
        totals, _, table = rows.summary().partition("\n")
        print(f"{out}: {totals}" + f"\n{table}" * (bool(table) and not quiet))
    raise typer.Exit(1 if errors else 0)
