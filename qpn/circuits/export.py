"""Writing a circuit to a file: QPY, OpenQASM 3 or a drawing."""

import warnings
from os import PathLike
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import ExperimentalWarning

from qpn.circuits.unroll import unroll
from qpn.errors import InputError
from qpn.storage import atomic_writer, write_text

_MANY_GATES = 50_000
_DRAWINGS = ("svg", "png", "pdf")
_FORMATS = ("qpy", "qasm", *_DRAWINGS)
# From stdgates.inc, which every reader of OpenQASM 3 knows, phases included.
_QASM_GATES = [
    *("h", "x", "y", "z", "s", "sdg", "t", "tdg", "sx", "rx", "ry", "rz", "p"),
    *("cx", "cy", "cz", "cp", "crx", "cry", "crz", "swap", "ccx", "measure", "reset", "if_else"),
]
_GATE_NAMES = {*get_standard_gate_name_mapping(), "CX", "U", "cphase", "phase"}


def _format(path: str | PathLike[str]) -> str:
    """The format that a file's ending names."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in _FORMATS:
        raise InputError(
            f"{path}: end the name of a circuit's file in .qpy, .qasm, .svg, .png or .pdf."
        )
    return ending


def is_drawing(path: str | PathLike[str]) -> bool:
    """Whether a file's ending names a drawing, and not a format that loads back."""
    return _format(path) in _DRAWINGS


def export_circuit(
    circuit: QuantumCircuit, path: str | PathLike[str], *, decompose: int = 0
) -> None:
    """Write `circuit` atomically, in the format that the file's ending names.

    A `.qpy` or `.qasm` file loads back as the same operator, global phase included. A `.svg`,
    `.png` or `.pdf` drawing shows the circuit's blocks, opened `decompose` levels deep.
    """
    ending = _format(path)
    if ending == "qasm":
        write_text(Path(path), qasm_text(circuit))
        return
    with atomic_writer(Path(path)) as stream:
        if ending == "qpy":
            qpy.dump(circuit.decompose(reps=decompose) if decompose else circuit, stream)
        else:
            from qpn.circuits.drawing import draw_circuit  # Matplotlib is slow to import.

            figure = draw_circuit(circuit, decompose=decompose)
            figure.savefig(stream, format=ending, dpi=100, bbox_inches="tight")


def qasm_text(circuit: QuantumCircuit) -> str:
    """An OpenQASM 3 program in standard gates.

    Qiskit's writer drops the global phase of a circuit and of each gate that it defines. So the
    blocks are opened first, which gathers those phases into one.
    """
    flat = unroll(circuit, _GATE_NAMES)
    if flat.has_control_flow_op() or not set(flat.count_ops()) <= set(_QASM_GATES):
        flat = transpile(
            flat, basis_gates=_QASM_GATES, optimization_level=0, qubits_initially_zero=False
        )
    # With constants, an angle within 1e-9 of a fraction of pi would be rounded to it.
    clashes = any(register.name in _GATE_NAMES for register in flat.qregs + flat.cregs)
    if len(flat) < _MANY_GATES or flat.has_control_flow_op() or clashes:
        text = qasm3.dumps(flat, disable_constants=True)
    else:
        # This writer is ten times as fast, but knows no feed-forward and renames no register.
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            text = qasm3.dumps_experimental(flat, disable_constants=True)
    return f"{text}gphase({flat.global_phase});\n" if flat.global_phase else text
