"""Reaching IBM's service, and turning its client's failures into messages without the token."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import qiskit_ibm_runtime
from qiskit.exceptions import QiskitError
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountNotFoundError
from qiskit_ibm_runtime.exceptions import IBMInputValueError

from qpn.backends.profiles import IbmProfile
from qpn.errors import BackendError, InputError, QpnError
from qpn.model.schema import suggestion

LEAST_BUSY = "ibm"
_SIGN_IN = "Set QISKIT_IBM_TOKEN, or save an account with QiskitRuntimeService.save_account."


def find_device(profile: IbmProfile) -> IBMBackend:
    service = _sign_in(profile)
    with calling(service, "Try again."):
        try:
            if profile.backend == LEAST_BUSY:
                return service.least_busy()
            return service.backend(profile.backend)
        except QiskitBackendNotFoundError:
            names = [device.name for device in service.backends()]
    if not names or profile.backend == LEAST_BUSY:
        raise InputError("this IBM account has no device online. Check its instance, or try later.")
    raise InputError(
        f"this IBM account has no device {profile.backend}. {suggestion(profile.backend, names)}"
    )


def without_token(service: QiskitRuntimeService, text: str) -> str:
    """The service's words, which may quote a request."""
    return text.replace(service.active_account()["token"], "[token]")


@contextmanager
def calling(service: QiskitRuntimeService, remedy: str) -> Iterator[None]:
    try:
        with _hiding_sign_in_warnings():
            yield
    except QpnError:
        raise
    except (QiskitError, ValueError) as error:
        cause = without_token(service, str(error))
        raise BackendError(f"a request to IBM's service failed: {cause}\n{remedy}") from None


@contextmanager
def _hiding_sign_in_warnings() -> Iterator[None]:
    """When the client cannot renew its access, it warns with the service's reply, unfiltered."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unable to retrieve IBM Cloud access token")
        yield


@_hiding_sign_in_warnings()
def _sign_in(profile: IbmProfile) -> QiskitRuntimeService:
    # The client's own messages are left out, as some of them quote the token.
    try:
        return qiskit_ibm_runtime.QiskitRuntimeService(
            name=profile.account, instance=profile.instance
        )
    except AccountNotFoundError:
        named = f" named {profile.account!r}" if profile.account else ""
        raise InputError(f"no IBM account{named} was found. {_SIGN_IN}") from None
    except IBMInputValueError:
        raise InputError(
            "this IBM account has no such instance. Check QISKIT_IBM_INSTANCE, the profile's "
            "instance, and that the token is of the account that owns it."
        ) from None
    except (QiskitError, ValueError):
        raise InputError(
            "could not sign in to IBM Quantum: the token was refused, or the service cannot be "
            f"reached. Check the connection. {_SIGN_IN}"
        ) from None
