"""From what a user writes after --backend, or passes in Python, to a backend."""

from typing import Any

from qpn.backends.base import Backend, Spending
from qpn.errors import InputError

BackendLike = Any
"""A name, a profile's path or table, a `Backend`, a Qiskit `BackendV2` or a V2 sampler."""


def open_backend(backend: BackendLike, spending: Spending | None = None) -> Backend:
    if isinstance(backend, Backend):
        return backend
    if backend == "emulator":
        from qpn.backends.emulator import EmulatorBackend

        return EmulatorBackend()
    if backend == "aer":
        from qpn.backends.aer import AerBackend

        return AerBackend()
    raise InputError(f"unknown backend {backend!r}. Use aer or emulator.")
