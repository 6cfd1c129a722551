"""qpn resume and qpn analyse"""

from pathlib import Path
from typing import Annotated, Any

import typer

from qpn.cli import options

FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a run wrote.")]


@options.runs(without=("backend", "seed", "out"))
def resume(
    folder: FolderArgument,
    trace: options.TraceOption = False,
    **run: Any,
) -> options.Reportable:
    """Finish an interrupted or detached run, or fit and check a finished one again."""
    from qpn.saved_runs import resume

    return resume(folder, **run)


def analyse(
    folder: FolderArgument,
    estimator: Annotated[
        str | None,
        typer.Option(help="For a neuron, joint or hallgren.", show_default="the best that suits"),
    ] = None,
    trace: options.TraceOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Estimate from a run's saved shots alone, with no backend and no final check."""
    from qpn.saved_runs import analyse

    options.show(analyse(folder, estimator), as_json, trace)
