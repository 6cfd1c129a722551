"""From what a user writes after --backend, or passes in Python, to a backend."""

from typing import Any

from qpn.backends.base import Backend, Spending

BackendLike = Any
"""A name, a profile's path or table, a `Backend`, a Qiskit `BackendV2` or a V2 sampler."""


def open_backend(backend: BackendLike, spending: Spending | None = None) -> Backend:
    if isinstance(backend, Backend):
        return backend
    raise NotImplementedError
