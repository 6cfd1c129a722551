"""qpn dnf"""

from pathlib import Path
from typing import Annotated, Any

import typer

from qpn.cli import options
from qpn.errors import InputError

ProbabilitiesOption = Annotated[
    str | None,
    typer.Option(
        "--probabilities",
        "-p",
        help="That each variable is true: one number, a list with commas, or a file.",
        show_default="the file's weights, or 0.5",
    ),
]
OutputColumnOption = Annotated[
    str | None,
    typer.Option(help="Which output of a PLA or a table: its name, or its number from 1."),
]


@options.runs()
def dnf(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="DIMACS 'p dnf', Espresso PLA, an expression, a truth table in CSV, or your own "
            "state's circuit. Without one, the state is prepared elsewhere: give --variables."
        ),
    ] = None,
    probabilities: ProbabilitiesOption = None,
    output_column: OutputColumnOption = None,
    variables: Annotated[
        int | None, typer.Option(help="Add irrelevant variables, up to this number in all.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto, feldman for the paper's learner, or a classical rival: classical, cover, "
            "junta, elimination or ekm."
        ),
    ] = "auto",
    estimate: Annotated[
        bool, typer.Option("--estimate", help="The learner must estimate the probabilities.")
    ] = False,
    copies: Annotated[
        int | None, typer.Option(help="A budget for quantum copies and examples together.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(
            help="The error rate to verify.",
            show_default="0.05, or a quarter of the rarer label's probability if that is less",
        ),
    ] = None,
    noise: Annotated[float, typer.Option(help="The chance that each label is flipped.")] = 0.0,
    membership: Annotated[
        bool, typer.Option("--membership", help="Take the shots from the membership circuit.")
    ] = False,
    settings: options.SetOption = None,
    **run: Any,
) -> options.Reportable:
    """Learn a DNF formula under a product distribution, by biased Fourier sampling."""
    target = _target(file, output_column, variables)
    from qpn.dnf.formats.reading import read_probabilities
    from qpn.dnf.workflow import METHODS, learn_dnf

    method_options = options.method_options(settings)
    METHODS.find(method).check_options(method_options)
    return learn_dnf(
        target,
        probabilities=None if probabilities is None else read_probabilities(probabilities),
        copies=copies,
        method=method,
        estimate=estimate,
        epsilon=epsilon,
        noise=noise,
        membership=membership,
        **run,
        **method_options,
    )


def _target(file: Path | None, output_column: str | None, variables: int | None) -> Any:
    if file is None and variables is None:
        raise InputError("give a formula's file or, for a state prepared elsewhere, --variables.")
    if file is not None and file.suffix.lower() == ".toml":
        raise InputError(f"{file}: a formula is no TOML file. Learn a neuron with qpn learn.")
    from qpn.circuits.reading import as_circuit, is_circuit_file
    from qpn.dnf.formats.reading import load_dnf
    from qpn.model.circuit_target import CircuitTarget
    from qpn.model.formula import check_size

    if file is not None and not is_circuit_file(file):
        formula = load_dnf(file, output=output_column)
        return formula if variables is None else formula.padded(variables)
    if output_column is not None:
        raise InputError("--output-column does not apply to a circuit. Remove it.")
    circuit = None if file is None else as_circuit(file)
    if variables is None:
        return circuit
    check_size(variables)
    return CircuitTarget(circuit=circuit, dimension=variables)
