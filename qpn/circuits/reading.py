"""Reading a user's circuit from QPY or OpenQASM."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qasm2, qasm3, qpy

from qpn import limits
from qpn.errors import InputError, KeyFault, QpnError, TooLargeError
from qpn.text import FilePath, blaming, read_bytes, read_text

_ENDINGS = (".qpy", ".qasm", ".qasm2", ".qasm3")
_COMMENT = re.compile(r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_WIDTH = re.compile(r"\b(?:qubit|bit|[qc]reg\s++\w++)\s*+\[([^\]]*+)")
_REGISTER = re.compile(r"\bqreg\s++(\w++)\s*+\[\s*+(\d++)|\bqubit\s*+\[\s*+(\d++)\s*+\]\s*+(\w++)")
_WHOLE_WORD = re.compile(r"\b\w++(?!\s*+\[)")
_DEFINITION = re.compile(r"\bgate\s++(\w++)[^{};]*+\{?([^{}]*+)")
_QPY_HEADER, _QPY_CIRCUIT_HEADER = struct.Struct("!6sB3xQ2x"), struct.Struct("!5xII")
# From this version, a table of offsets stands between the two headers.
_QPY_WITH_OFFSETS, _OLDEST_QPY = 16, 10
_SHOWN_CHARACTERS = 200


def is_circuit_file(path: FilePath) -> bool:
    """Whether the name of a file marks it as a circuit."""
    return Path(path).suffix.lower() in _ENDINGS


def as_circuit(source: Any) -> QuantumCircuit:
    """A circuit, or the one in a QPY or OpenQASM file."""
    if isinstance(source, QuantumCircuit):
        return source
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"circuit: is a {type(source).__name__}. Give a Qiskit QuantumCircuit, or the path of "
            "a .qpy or .qasm file."
        )
    if not is_circuit_file(source):
        raise InputError(f"{str(source)[:_SHOWN_CHARACTERS]}: end its name in .qpy or .qasm.")
    if Path(source).suffix.lower() == ".qpy":
        content = read_bytes(source)
        with blaming(source):
            return from_qpy(content)
    text = read_text(source, limits.QASM_BYTES)
    with blaming(source):
        return _from_qasm(text)


def check_qpy_version(version: int | None) -> None:
    oldest, newest = qpy.QPY_COMPATIBILITY_VERSION, qpy.QPY_VERSION
    if version is not None and not oldest <= version <= newest:
        message = f"is {version}. Use {oldest} to {newest}, or read the OpenQASM file."
        raise KeyFault({"qpy_version": message})


def qpy_bytes(circuit: QuantumCircuit, version: int | None = None) -> bytes:
    """By default in the oldest version that this Qiskit writes, which the most readers know."""
    stream, oldest = io.BytesIO(), qpy.QPY_COMPATIBILITY_VERSION
    check_qpy_version(version)
    try:
        qpy.dump(circuit, stream, version=version or oldest)
    except qpy.UnsupportedFeatureForVersion as error:
        if version is None:
            return qpy_bytes(circuit, qpy.QPY_VERSION)
        raise InputError(f"{error.message} Raise the QPY version.") from None
    return stream.getvalue()


def from_qpy(content: bytes) -> QuantumCircuit:
    """The one circuit of a QPY file. Its headers are checked before any memory is spent."""
    if not content.startswith(b"QISKIT"):
        raise InputError("is not a QPY file. Write it with qiskit.qpy.dump, opened with 'wb'.")
    with _refusing("is cut or damaged", "Save it again."):
        _, version, circuits = _QPY_HEADER.unpack_from(content)
        if not _OLDEST_QPY <= version <= qpy.QPY_VERSION:
            raise InputError(
                f"has QPY version {version}, and qpn reads {_OLDEST_QPY} to {qpy.QPY_VERSION}. "
                "Save it with another version=, or as OpenQASM."
            )
        if circuits != 1:
            raise InputError(f"holds {circuits:,} circuits. Save the state's circuit alone.")
        start = _QPY_HEADER.size + 8 * (version >= _QPY_WITH_OFFSETS)
        _check_width(sum(_QPY_CIRCUIT_HEADER.unpack_from(content, start)))
        return qpy.load(io.BytesIO(content))[0]


def _from_qasm(text: str) -> QuantumCircuit:
    bare = _COMMENT.sub(" ", text)
    widths = [width.strip() for width in _WIDTH.findall(bare)]
    if not all(width.isdecimal() for width in widths):
        raise InputError("a register's size is an expression. Write it as a plain number.")
    if "$" in bare:
        raise InputError("names physical qubits, such as $0. Save the circuit before transpiling.")
    _check_width(sum(int(width[:20]) for width in widths))
    _check_expansion(bare)
    with _refusing("is not OpenQASM that Qiskit reads", "Correct it, or save the circuit as QPY."):
        if re.match(r"\s*OPENQASM\s+2", bare):
            known = qasm2.LEGACY_CUSTOM_INSTRUCTIONS
            return qasm2.loads(text, include_path=(), custom_instructions=known)
        return qasm3.loads(text)


def _check_expansion(text: str) -> None:
    """The reader opens every gate and register, so a few lines can make a vast circuit."""
    sizes: dict[str, int] = {}
    registers = {old or new: int(m or n) for old, m, n, new in _REGISTER.findall(text)}

    def size(body: str, widths: dict[str, int]) -> int:
        total = 0
        for statement in body.split(";")[:-1]:
            words = _WHOLE_WORD.findall(statement)
            width = max((widths.get(word, 1) for word in words), default=1)
            total += width * (1 + sum(sizes.get(word, 0) for word in words))
        if total > limits.CIRCUIT_GATES:
            raise TooLargeError(f"has more than {limits.CIRCUIT_GATES:,} gates. Use fewer.")
        return total

    for name, body in _DEFINITION.findall(text):
        sizes[name] = size(body, {})
    size(_DEFINITION.sub("", text), registers)


def _check_width(bits: int) -> None:
    if bits > limits.CIRCUIT_BITS:
        raise TooLargeError(
            f"declares more than {limits.CIRCUIT_BITS:,} qubits and bits. Use a smaller circuit."
        )


@contextmanager
def _refusing(fault: str, remedy: str) -> Iterator[None]:
    """Qiskit's readers fail in many ways, and a panic of its Rust code is no `Exception`."""
    try:
        yield
    except (QpnError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        detail = (_place_of(error) or str(error))[:_SHOWN_CHARACTERS].strip(" .'\"")
        raise InputError(f"{fault}{f' ({detail})' * bool(detail)}. {remedy}") from None


def _place_of(error: BaseException) -> str:
    """The OpenQASM 3 parser keeps the place of a fault only in the errors that it wraps."""
    causes = getattr(error.__cause__, "args", ())
    tokens = (getattr(cause, "offendingToken", None) for cause in causes)
    return next((f"line {token.line}, at {token.text}" for token in tokens if token), "")
