"""Choosing Aer's simulation method, from what is known of an experiment before it is built."""

import math

from qpn import limits
from qpn.backends.base import Request
from qpn.errors import TooLargeError

VECTOR, MPS = "statevector", "matrix_product_state"
_AMPLITUDE_BYTES = 16
_REMEDY = "Use --backend emulator, or a problem with fewer bits."


def choose_methods(requests: tuple[Request, ...], *, noisy: bool) -> list[str]:
    """The quicker method for each request. Refuses a batch that is too large for both."""
    choices = [_quickest(request, noisy) for request in requests]
    seconds = sum(seconds for seconds, _ in choices)
    if seconds > limits.AER_SECONDS:
        width = max(request.experiment.num_qubits for request in requests)
        shots = sum(request.shots for request in requests)
        raise TooLargeError(
            f"Aer would need about {seconds / 3600:,.0f} hour(s) for {shots:,} shots of "
            f"{len(requests):,} circuit(s) on up to {width:,} qubits"
            + (" with noise. Use fewer copies or bits." if noisy else f". {_REMEDY}")
        )
    return [method for _, method in choices]


def check_vector_fits(qubits: int, name: str) -> None:
    if not _vector_fits(qubits):
        raise TooLargeError(
            f"{name} holds a state vector, and one of {qubits:,} qubits passes the limit of "
            f"{limits.AER_BYTES >> 30} GiB. Use the backend aer or emulator."
        )


def _vector_fits(qubits: int) -> bool:
    return _AMPLITUDE_BYTES << qubits <= limits.AER_BYTES


def _quickest(request: Request, noisy: bool) -> tuple[float, str]:
    """Rough seconds on one core. With noise, every shot is a simulation of its own."""
    experiment = request.experiment
    qubits = experiment.num_qubits if noisy else max(1, experiment.entangled_qubits)
    bond = min(experiment.bond_dimension, 1 << qubits // 2)
    passes = request.shots if noisy else 1
    seconds = {VECTOR: math.inf, MPS: math.inf}
    if _vector_fits(qubits):
        seconds[VECTOR] = passes * 1.2e-8 * qubits * 2**qubits + 1e-6 * request.shots
    if 2 * _AMPLITUDE_BYTES * qubits * bond**2 <= limits.AER_BYTES:
        sampling = request.shots * (5e-8 + 1e-10 * bond**2)
        seconds[MPS] = qubits * (passes * (2e-4 + 3e-7 * bond**2 + 1e-9 * bond**3) + sampling)
    method = min(seconds, key=seconds.__getitem__)
    if seconds[method] == math.inf:
        raise TooLargeError(
            f"a circuit of {qubits:,} qubits is too entangled for Aer to simulate in "
            f"{limits.AER_BYTES >> 30} GiB. {_REMEDY}"
        )
    return seconds[method], method
