"""From what a user writes after --backend, or passes in Python, to a backend.

Each kind of backend is imported only when it is asked for, as Aer and IBM's client load slowly.
"""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from qpn.backends.base import Backend, Spending
from qpn.backends.profiles import (
    AerProfile,
    EmulatorProfile,
    IbmProfile,
    Profile,
    SnapshotProfile,
    read_profile,
)
from qpn.backends.simulated import ProfiledSimulator
from qpn.extras import require

BackendLike = Any
"""A name, a profile's path or table, a `Backend`, a Qiskit `BackendV2` or a V2 sampler."""


def open_backend(backend: BackendLike, spending: Spending | None = None) -> Backend:
    """A backend that uses device time only on the terms of `spending`."""
    spending = spending or Spending()
    if isinstance(backend, str | PathLike | Mapping):
        opened = _open_profile(read_profile(backend), spending)
    elif isinstance(backend, Backend):
        opened = backend
    else:
        from qpn.backends.foreign import open_object

        opened = open_object(backend, spending)
    is_guarded = opened.spends_device_time and opened is not backend
    if spending.dry_run and not is_guarded:
        return ProfiledSimulator(opened, opened.description(), dry_run=True)
    return opened


def _open_profile(profile: Profile, spending: Spending) -> Backend:
    if isinstance(profile, IbmProfile):
        require("qiskit_ibm_runtime", extra="ibm", purpose="An IBM device")
        from qpn.backends.ibm.backend import IbmBackend

        return IbmBackend.connect(profile, spending)
    simulator = _simulator(profile)
    noise = profile.noise if isinstance(profile, AerProfile | EmulatorProfile) else None
    if isinstance(profile.table(), str):
        return simulator
    return ProfiledSimulator(simulator, profile.table(), readout=noise.readout if noise else 0.0)


def _simulator(profile: Profile) -> Backend:
    if isinstance(profile, AerProfile):
        from qpn.backends.aer import AerBackend

        return AerBackend.from_profile(profile)
    if isinstance(profile, SnapshotProfile):
        require("qiskit_ibm_runtime", extra="ibm", purpose="A device snapshot")
        from qpn.backends.snapshot import SnapshotBackend

        return SnapshotBackend.from_profile(profile)
    from qpn.backends.emulator import EmulatorBackend

    return EmulatorBackend()
