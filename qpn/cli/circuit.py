"""qpn circuit"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import qpn
from qpn import limits, progress
from qpn.cli import options
from qpn.cli.dnf import OutputColumnOption, ProbabilitiesOption
from qpn.cli.resources import (
    DynamicOption,
    ErrorOption,
    FaultTolerantOption,
    LineOption,
    ProblemArgument,
    WorkQubitsOption,
    allowance,
    read_problem,
    refuse_options,
)
from qpn.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

    from qpn.model.problem import Problem

_OPTIONS_OF_KIND = {
    "inputs": (),
    "state": ("dynamic",),
    "fourier": ("coordinate", "line", "dynamic", "qft_error", "dither"),
    "shift-test": ("coordinate", "line", "dynamic", "shift"),
}
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace a file that qpn did not write, or that was edited.")
]


def circuit(
    out: Annotated[
        Path,
        typer.Option("--out", "-o", help="A .qpy, .qasm, .svg, .png, .pdf or .tex file."),
    ],
    problem: ProblemArgument = None,
    kind: Annotated[
        str,
        typer.Option(help="inputs, state, fourier or shift-test (for a formula, membership)."),
    ] = "fourier",
    coordinate: Annotated[
        list[int] | None,
        typer.Option(
            help="The coordinate to transform or shift, from 0. Repeat it to transform several.",
            show_default="all, or 0 for a shift",
        ),
    ] = None,
    shift: Annotated[
        int | None, typer.Option(help="The shift to test, in grid steps.", show_default="1")
    ] = None,
    line: LineOption = False,
    dynamic: DynamicOption = False,
    qft_error: Annotated[
        float | None,
        typer.Option(help="Approximate the transforms, within this total variation distance."),
    ] = None,
    dither: Annotated[
        float | None, typer.Option(help="Move the frequencies by this many bins.")
    ] = None,
    decompose: Annotated[int, typer.Option(min=0, help="Open the blocks this many levels.")] = 0,
    probabilities: ProbabilitiesOption = None,
    output_column: OutputColumnOption = None,
    fault_tolerant: FaultTolerantOption = False,
    error: ErrorOption = None,
    work_qubits: WorkQubitsOption = None,
    qpy_version: Annotated[
        int | None, typer.Option(help="Use 13 for an older Qiskit.", show_default="the newest")
    ] = None,
    force: ForceOption = False,
    quiet: options.QuietOption = False,
) -> None:
    """Export or draw one of a problem's circuits."""
    target, chances = read_problem(problem, probabilities, output_column)
    from qpn.circuits.export import export_circuit, is_drawing
    from qpn.model.problem import Problem

    as_blocks = is_drawing(out) and not (decompose or line or dynamic)
    given: dict[str, Any] = {"coordinate": coordinate or None, "shift": shift, "line": line}
    given |= {"dynamic": dynamic, "qft_error": qft_error, "dither": dither}
    allowed = allowance(fault_tolerant, error, work_qubits)
    if fault_tolerant:
        refuse_options("--fault-tolerant", line=line, dynamic=dynamic, qft_error=qft_error)
    with progress.showing(False if quiet else None):
        if isinstance(target, Problem):
            target = target.as_exported()
            kind, note = _checked_kind(target, kind, given)
            if fault_tolerant:
                built = _fault_tolerant_circuit(target, kind, given, allowed)
            else:
                built = _neuron_circuit(target, kind, given, as_blocks)
        else:
            refuse_options("a formula", **given)
            build: Any = qpn.fault_tolerant_dnf_circuit if fault_tolerant else qpn.dnf_circuit
            built, note = build(target, kind, probabilities=chances, **allowed), ""
        progress.report(f"Writing {out}")
        export_circuit(built, out, decompose=decompose, qpy_version=qpy_version, overwrite=force)
    if note:
        print(f"note: {note}", file=sys.stderr)
    if not quiet:
        print(f"Wrote {out}: {built.num_qubits:,} qubits.")


def _checked_kind(problem: "Problem", kind: str, given: dict[str, Any]) -> tuple[str, str]:
    """The kind, and a statement of any approximation in its label."""
    from qpn.model.schema import choose
    from qpn.neurons.encoding import approximation

    kind = choose(kind, _OPTIONS_OF_KIND, "kind of circuit")
    foreign = {name: value for name, value in given.items() if name not in _OPTIONS_OF_KIND[kind]}
    refuse_options(f"--kind {kind}", **foreign)
    qubits = problem.setting.dimension * problem.setting.bits
    if qubits > limits.EXPORT_QUBITS:
        raise TooLargeError(
            f"the circuit has {qubits:,} input qubits, past the limit of {limits.EXPORT_QUBITS:,}. "
            "Use fewer weights or bits, or count its gates with qpn resources."
        )
    if kind == "shift-test" and len(given["coordinate"] or ()) > 1:
        raise InputError("--coordinate: a shift test moves one coordinate. Give it once.")
    offset, unit = problem.label.offset or 0, problem.label.unit or 1
    held = f"The state holds (g - {offset:.6g}) / {unit:.6g}. " * ((offset, unit) != (0, 1))
    return kind, "" if kind == "inputs" else (held + approximation(problem).note).strip()


def _fault_tolerant_circuit(
    problem: "Problem", kind: str, given: dict[str, Any], allowed: dict[str, Any]
) -> "QuantumCircuit":
    shift = 1 if given["shift"] is None else given["shift"]
    return qpn.fault_tolerant_circuit(
        problem,
        kind,
        coordinates=given["coordinate"],
        shift=shift,
        dither=given["dither"] or 0.0,
        **allowed,
    )


def _neuron_circuit(
    problem: "Problem", kind: str, given: dict[str, Any], as_blocks: bool
) -> "QuantumCircuit":
    from qpn.circuits import builders
    from qpn.circuits.experiment import Style
    from qpn.neurons.encoding import example_state

    if kind == "inputs":
        return builders.inputs_circuit(problem)
    style = Style(given["line"], given["dynamic"])
    if not as_blocks:
        from qpn.neurons.costs.circuits import circuit_cost

        progress.report("Counting gates")
        gates = circuit_cost(example_state(problem), kind, style).two_qubit_gates
        if gates > limits.EXPORT_GATES:
            raise TooLargeError(
                f"the circuit has {gates:,} two-qubit gates, past the limit of "
                f"{limits.EXPORT_GATES:,}. Draw its blocks as .svg, or use fewer bits."
            )
    if kind == "state":
        return builders.state_circuit(problem, dynamic=style.dynamic)
    if kind == "fourier":
        dither, error = given["dither"] or 0.0, given["qft_error"] or 0.0
        return builders.fourier_circuit(
            problem, given["coordinate"], dither=dither, error=error, style=style
        )
    [coordinate] = given["coordinate"] or [0]
    shift = 1 if given["shift"] is None else given["shift"]
    return builders.shift_test_circuit(problem, shift, coordinate, style=style)
