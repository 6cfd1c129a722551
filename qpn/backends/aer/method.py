"""Choosing Aer's simulation method, from what is known of an experiment before it is built."""

from collections.abc import Sequence
from typing import NamedTuple

from qpn import limits
from qpn.backends.base import Request
from qpn.errors import InputError, TooLargeError

VECTOR, MPS, DENSITY = "statevector", "matrix_product_state", "density_matrix"
_INEXACT = ("unitary", "superop", "stabilizer", "extended_stabilizer")
_AMPLITUDE_BYTES = 16
_GATES_PER_QUBIT = 40
_REMEDY = "Use --backend emulator, or a problem with fewer bits."


class Size(NamedTuple):
    """Of a circuit in elementary gates."""

    qubits: int
    gates: int
    is_dynamic: bool


def choose_methods(requests: Sequence[Request]) -> list[str]:
    """The quicker method for each ideal request. Refuses a batch that is too large for both."""
    return _within_limits(requests, [_ideal_seconds(request) for request in requests], _REMEDY)[0]


def ideal_seconds(requests: Sequence[Request]) -> float:
    """The time of those methods."""
    return _within_limits(requests, [_ideal_seconds(request) for request in requests], _REMEDY)[1]


def choose_noisy_methods(
    requests: Sequence[Request], sizes: Sequence[Size] | None = None
) -> tuple[list[str], float]:
    """The same with noise, and the seconds. Without `sizes`, they are guessed."""
    sizes = sizes or [_guessed_size(request) for request in requests]
    times = [_noisy_seconds(r, size) for r, size in zip(requests, sizes, strict=True)]
    return _within_limits(requests, times, "With noise, use fewer copies, coordinates or bits.")


def check_stacks_are_quick(amplitudes: int) -> None:
    if (seconds := 4e-7 * amplitudes) > limits.AER_SECONDS:
        raise TooLargeError(f"Aer would need about {seconds / 3600:,.0f} hour(s). {_REMEDY}")


def check_method_is_exact(method: object) -> None:
    if method in _INEXACT:
        raise InputError(f"Aer's method {method} cannot sample these circuits exactly. Remove it.")


def check_vector_fits(qubits: int, name: str) -> None:
    if not _vector_fits(qubits):
        raise TooLargeError(
            f"{name} holds a state vector, and one of {qubits:,} qubits passes the limit of "
            f"{limits.AER_BYTES >> 30} GiB. Use the backend aer or emulator."
        )


def _vector_fits(qubits: int) -> bool:
    return _AMPLITUDE_BYTES << qubits <= limits.AER_BYTES


def _guessed_size(request: Request) -> Size:
    """A state of bond dimension b, such as a table's, takes at least about b^2 elementary gates."""
    qubits = request.experiment.num_qubits
    gates = max(_GATES_PER_QUBIT * qubits, (_bond_dimension(request, qubits) or 0) ** 2)
    return Size(qubits, gates, is_dynamic=False)


def _bond_dimension(request: Request, qubits: int) -> int | None:
    """Of the matrix-product state, or None if that would not fit."""
    bond = min(request.experiment.bond_dimension, 1 << qubits // 2)
    return bond if 2 * _AMPLITUDE_BYTES * qubits * bond**2 <= limits.AER_BYTES else None


# The constants below were fitted to runs on one core, and are good to a factor of about 3.
def _ideal_seconds(request: Request) -> dict[str, float]:
    qubits, seconds = max(1, request.experiment.entangled_qubits), {}
    if _vector_fits(qubits):
        seconds[VECTOR] = 1.2e-8 * qubits * 2**qubits + 1e-6 * request.shots
    if bond := _bond_dimension(request, qubits):
        # Near either end of the line, bonds cannot be so large.
        wide = max(2, qubits - 2 * bond.bit_length() + 4)
        each = (3e-7 + 1e-10 * request.shots) * bond**2 + 1e-9 * bond**3
        seconds[MPS] = qubits * (2e-4 + 5e-8 * request.shots) + wide * each
    return seconds


def _noisy_seconds(request: Request, size: Size) -> dict[str, float]:
    """Every shot is a simulation of its own, unless one density matrix can serve them all."""
    qubits, per_gate = size.qubits, {}
    if _vector_fits(2 * qubits) and not size.is_dynamic:
        per_gate[DENSITY] = 5e-9 * 4**qubits / request.shots
    if _vector_fits(qubits):
        per_gate[VECTOR] = 2e-6 + 1.4e-9 * 2**qubits
    entangled = max(1, request.experiment.entangled_qubits)
    if bond := _bond_dimension(request, entangled):
        per_gate[MPS] = 4e-6 + (6e-9 * bond**2 + 1e-11 * bond**3) * min(1, entangled / qubits)
    return {how: size.gates * (8e-5 + request.shots * each) for how, each in per_gate.items()}


def _within_limits(
    requests: Sequence[Request], times: list[dict[str, float]], remedy: str
) -> tuple[list[str], float]:
    width = max(request.experiment.num_qubits for request in requests)
    if not all(times):
        raise TooLargeError(
            f"a circuit of {width:,} qubits is too entangled for Aer to simulate in "
            f"{limits.AER_BYTES >> 30} GiB. {remedy}"
        )
    seconds = sum(min(each.values()) for each in times)
    if seconds > limits.AER_SECONDS:
        shots = sum(request.shots for request in requests)
        raise TooLargeError(
            f"Aer would need about {seconds / 3600:,.0f} hour(s) for {shots:,} shots of "
            f"{len(requests):,} circuit(s) on up to {width:,} qubits. {remedy}"
        )
    return [min(each, key=each.__getitem__) for each in times], seconds
