"""qpn learn"""

from pathlib import Path
from typing import Annotated, Any

import typer

from qpn.cli import options
from qpn.errors import InputError

_METHODS = (
    "hallgren, qsq or joint; a classical rival: gradient, lattice or membership; or one that a "
    "package adds. By default hallgren for one neuron with a register label, and otherwise joint."
)


@options.runs()
def learn(
    problem: Annotated[
        Path | None, typer.Argument(help="A problem file in TOML. Without one, a built-in problem.")
    ] = None,
    method: Annotated[str | None, typer.Option(help=_METHODS)] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(help="The mean squared error to verify. By default 2% of the variance."),
    ] = None,
    copies: Annotated[
        int | None,
        typer.Option(help="The most example states to use, or examples for a classical method."),
    ] = None,
    settings: options.SetOption = None,
    trace: options.TraceOption = False,
    **run: Any,
) -> options.Reportable:
    """Learn a periodic neuron from quantum example states."""
    from qpn.dnf.formats.reading import is_formula_file
    from qpn.neurons.files import load

    if problem is not None and is_formula_file(problem):
        raise InputError(f"{problem}: its ending marks a formula. Learn it with qpn dnf.")
    loaded = None if problem is None else load(problem)
    from qpn.neurons import workflow
    from qpn.neurons.methods import choose_method

    method_options = options.method_options(settings)
    return workflow.learn(
        loaded,
        method=choose_method(loaded, method, method_options),
        epsilon=epsilon,
        copies=copies,
        **run,
        **method_options,
    )
