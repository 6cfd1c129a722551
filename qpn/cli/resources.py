"""qpn resources"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import qpn
from qpn import progress
from qpn.cli import options
from qpn.cli.dnf import OutputColumnOption, ProbabilitiesOption
from qpn.errors import InputError

ProblemArgument = Annotated[
    Path | None,
    typer.Argument(help="A problem file in TOML, or a formula. Without one, a built-in problem."),
]
LineOption = Annotated[bool, typer.Option("--line", help="Lay the qubits out on a line.")]
DynamicOption = Annotated[
    bool, typer.Option("--dynamic", help="Save gates by mid-circuit measurement and feed-forward.")
]
_ORDINARY = "circuits without --fault-tolerant"
_FAULT_TOLERANT = "On a fault-tolerant machine"
FaultTolerantOption = Annotated[
    bool,
    typer.Option(
        "--fault-tolerant",
        help="Use Clifford, T and Toffoli gates.",
        rich_help_panel=_FAULT_TOLERANT,
    ),
]
ErrorOption = Annotated[
    float | None,
    typer.Option(
        help="One bound for all of a circuit's approximations, on the change in any probability.",
        show_default="0.001",
        rich_help_panel=_FAULT_TOLERANT,
    ),
]
WorkQubitsOption = Annotated[
    int | None,
    typer.Option(
        help="Use at most this many, at more gates.",
        show_default="as many as save gates",
        rich_help_panel=_FAULT_TOLERANT,
    ),
]
PhysicalOption = Annotated[
    bool,
    typer.Option(
        "--physical",
        help="Add physical qubits and hours, from Microsoft's estimator (the extra 'estimator').",
        rich_help_panel=_FAULT_TOLERANT,
    ),
]
PhysicalErrorOption = Annotated[
    float | None,
    typer.Option(
        help="The error rate of a physical gate. It implies --physical.",
        show_default="0.0001",
        rich_help_panel=_FAULT_TOLERANT,
    ),
]
LatexOption = Annotated[bool, typer.Option("--latex", help="Print LaTeX tables.")]


def resources(
    problem: ProblemArgument = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Add the sizes that Theorems 5 and 9 demand.")
    ] = False,
    epsilon: Annotated[
        float | None, typer.Option(help="The loss to reach.", show_default="as when learning")
    ] = None,
    line: LineOption = False,
    dynamic: DynamicOption = False,
    probabilities: ProbabilitiesOption = None,
    output_column: OutputColumnOption = None,
    fault_tolerant: FaultTolerantOption = False,
    error: ErrorOption = None,
    work_qubits: WorkQubitsOption = None,
    physical: PhysicalOption = False,
    physical_error: PhysicalErrorOption = None,
    latex: LatexOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Count the qubits, gates, copies and queries that a problem takes, without running it."""
    target, chances = read_problem(problem, probabilities, output_column)
    from qpn.circuits.experiment import Style
    from qpn.model.problem import Problem

    asked = _given(epsilon=epsilon) | allowance(fault_tolerant, error, work_qubits)
    refuse_options("--json", latex=latex and as_json)
    if fault_tolerant:
        from qpn.core.physical import Hardware

        refuse_options("--fault-tolerant", line=line, dynamic=dynamic)
        if physical or physical_error is not None:
            asked["hardware"] = Hardware(**_given(error_rate=physical_error))
    else:
        refuse_options(_ORDINARY, physical=physical, physical_error=physical_error)
    count: Any
    if isinstance(target, Problem):
        count = qpn.fault_tolerant_resources if fault_tolerant else qpn.estimate_resources
        asked |= {"paper": paper} | ({} if fault_tolerant else {"style": Style(line, dynamic)})
    else:
        refuse_options("a formula", paper=paper, line=line, dynamic=dynamic)
        count = qpn.fault_tolerant_dnf_resources if fault_tolerant else qpn.dnf_resources
        asked["probabilities"] = chances
    with progress.showing(None):
        found = count(target, **asked)
    if as_json:
        print(json.dumps(found.to_dict(), allow_nan=False))
    else:
        print(found.latex() if latex else found.summary())


def allowance(fault_tolerant: bool, error: float | None, work_qubits: int | None) -> dict[str, Any]:
    """The keywords that a fault-tolerant circuit was given."""
    if not fault_tolerant:
        refuse_options(_ORDINARY, error=error, work_qubits=work_qubits)
    return _given(error=error, work_qubits=work_qubits)


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def read_problem(
    path: Path | None, probabilities: str | None, output_column: str | None
) -> tuple[Any, list[float] | None]:
    """A problem, or a formula and its probabilities, as the file's ending says."""
    from qpn.dnf.formats.reading import is_formula_file, load_dnf, read_probabilities
    from qpn.model.problem import example_problem
    from qpn.neurons.files import load

    if path is not None and is_formula_file(path):
        chances = None if probabilities is None else read_probabilities(probabilities)
        return load_dnf(path, output=output_column), chances
    refuse_options("a periodic neuron", probabilities=probabilities, output_column=output_column)
    return example_problem() if path is None else load(path), None


def refuse_options(subject: str, **given: object) -> None:
    """An option that would be ignored is more likely a mistake."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {subject}. Remove it.")
