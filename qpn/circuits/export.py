"""Writing a circuit to a file: QPY, OpenQASM 3 or a drawing."""

import re
import warnings
from os import PathLike
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Bit, ClassicalRegister, Parameter, QuantumRegister, Register
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import ExperimentalWarning

from qpn.arguments import checked
from qpn.circuits.reading import qpy_bytes
from qpn.circuits.unroll import unroll
from qpn.errors import InputError, KeyFault
from qpn.storage import write_output

_MANY_GATES = 50_000
_DRAWINGS = ("svg", "png", "pdf", "tex")
_FORMATS = ("qpy", "qasm", *_DRAWINGS)
# From stdgates.inc, which every reader of OpenQASM 3 knows, phases included.
_QASM_GATES = [
    *("h", "x", "y", "z", "s", "sdg", "t", "tdg", "sx", "rx", "ry", "rz", "p"),
    *("cx", "cy", "cz", "cp", "crx", "cry", "crz", "swap", "ccx", "measure", "reset", "if_else"),
]
# Qiskit, Cirq and Braket all know these by one name. Braket has no cx.
_PORTABLE_GATES = ["h", "x", "rx", "ry", "rz", "cz", "measure", "reset", "if_else"]
_GATE_NAMES = {*get_standard_gate_name_mapping(), "CX", "U", "cphase", "phase"}
# The language's keywords, constants, functions and units. Qiskit's writers miss many of them.
_RESERVED = _GATE_NAMES | set(
    """OPENQASM angle arccos arcsin arctan array barrier bit bool box break cal case ceiling complex
    const continue cos creg ctrl def defcal defcalgrammar default delay duration durationof else end
    euler exp extern false float floor for gate gphase if im imag in include input int inv let log
    mod mutable negctrl nop output pi popcount pow pragma qreg qubit readonly real return rotl rotr
    sin sizeof sqrt stretch switch tan tau true uint void while π τ""".split()  # noqa: SIM905
)
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_\u0391-\u03a1\u03a3-\u03a9\u03b1-\u03c9]")


def _format(path: str | PathLike[str]) -> str:
    """The format that a file's ending names."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in _FORMATS:
        raise InputError(
            f"{path}: end the name of a circuit's file in .qpy, .qasm, .svg, .png, .pdf or .tex."
        )
    return ending


def is_drawing(path: str | PathLike[str]) -> bool:
    """Whether a file's ending names a drawing, and not a format that loads back."""
    return _format(path) in _DRAWINGS


@checked
def export_circuit(
    circuit: QuantumCircuit,
    path: str | PathLike[str],
    *,
    decompose: int = 0,
    qpy_version: int | None = None,
    overwrite: bool | None = None,
) -> None:
    """Write a circuit to a file, in the format that its ending names.

    The file appears whole or not at all, and ends in a checksum by which qpn knows its own
    unedited output.

    Args:
        circuit: Any circuit.
        path: A `.qpy` file keeps the named blocks. A `.qasm` file is OpenQASM 3 in standard
            gates, where names that it forbids get underscores. Both load back as the same
            operator, global phase included. A `.svg`, `.png` or `.pdf` file is the drawing of
            `qpn.draw_circuit`, and a `.tex` file is that drawing as a LaTeX document, in quantikz.
        decompose: Open the blocks this many levels deep.
        qpy_version: For a `.qpy` file. By default the newest. An older Qiskit reads 13.
        overwrite: For a file at `path` that qpn did not write, or that was edited. True replaces
            it and False refuses. By default it is first copied to NAME.old1.ENDING, with a warning.

    Raises:
        InputError: For another ending, a drawing that is too large, or a file that is refused.

    Example:
        >>> import qpn
        >>> from qiskit import qasm3
        >>> qpn.export_circuit(qpn.circuits.semiclassical_fourier(3), "fourier.qasm")
        >>> qasm3.load("fourier.qasm").num_qubits
        3
    """
    ending = _format(path)
    if qpy_version is not None and ending != "qpy":
        raise KeyFault({"qpy_version": "is for a .qpy file. Leave it out."})
    if ending == "qasm":
        content = qasm_text(circuit).encode()
    elif ending == "tex":
        from qpn.circuits.quantikz import latex_source

        content = latex_source(circuit, decompose).encode()
    elif ending == "qpy":
        opened = circuit.decompose(reps=decompose) if decompose else circuit
        content = qpy_bytes(opened, qpy.QPY_VERSION if qpy_version is None else qpy_version)
    else:
        from qpn.canvas import save_figure  # Matplotlib is slow to import.
        from qpn.circuits.drawing import draw_circuit

        return save_figure(draw_circuit(circuit, decompose=decompose), path, overwrite=overwrite)
    return write_output(Path(path), content, overwrite=overwrite)


def portable(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same operator on any input, up to its global phase, in gates that every reader has."""
    flat = unroll(circuit, _GATE_NAMES)
    if not {"barrier", "delay"}.isdisjoint(flat.count_ops()):
        flat = flat.copy()
        flat.data = [step for step in flat.data if step.name not in ("barrier", "delay")]
    # Higher levels drop small phases, and move qubits in place of swapping them.
    flat = transpile(
        flat, basis_gates=_PORTABLE_GATES, optimization_level=1, qubits_initially_zero=False
    )
    flat.global_phase = 0
    return flat


def with_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """Braket measures into one classical register only. Conditions keep the registers they name."""
    if circuit.has_control_flow_op():
        return circuit
    joined = QuantumCircuit(*circuit.qregs, ClassicalRegister(circuit.num_clbits, "c"))
    return joined.compose(circuit, copy=False)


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
    flat = _with_legal_names(flat)
    is_plain = _are_in_order(flat.cregs, flat.clbits) and not flat.parameters
    # With constants, an angle within 1e-9 of a fraction of pi would be rounded to it.
    if len(flat) < _MANY_GATES or flat.has_control_flow_op() or not is_plain:
        text = qasm3.dumps(flat, disable_constants=True)
    else:
        # This writer is ten times as fast, but is right only for the plainest circuits.
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            text = qasm3.dumps_experimental(flat, disable_constants=True)
    return f"{text}gphase({flat.global_phase});\n" if flat.global_phase else text


def _are_in_order(registers: list[Register], bits: list[Bit]) -> bool:
    return [bit for register in registers for bit in register] == bits


def _with_legal_names(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with registers and parameters that no writer has to rename."""
    qregs = circuit.qregs
    if not _are_in_order(qregs, circuit.qubits):  # The file declares qubits by their registers.
        qregs = [QuantumRegister(name="qubits", bits=circuit.qubits)]
    registers, taken = qregs + circuit.cregs, set(_RESERVED)
    given = {thing.name for thing in (*registers, *circuit.parameters)}

    def legal(own: str) -> str:
        name = _NOT_IN_A_NAME.sub("_", own)
        name = name if name == own and name.isidentifier() else f"_{name}"
        while name in taken or (name != own and name in given):
            name += "_0"
        taken.add(name)
        return name

    renamed = [type(each)(name=legal(each.name), bits=list(each)) for each in registers]
    if [each.name for each in renamed] != [each.name for each in circuit.qregs + circuit.cregs]:
        circuit = QuantumCircuit(circuit.qubits, circuit.clbits, *renamed).compose(circuit)
    names = {each: legal(each.name) for each in circuit.parameters}
    changes = {each: Parameter(name) for each, name in names.items() if name != each.name}
    return circuit.assign_parameters(changes) if changes else circuit
