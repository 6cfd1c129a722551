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
    EngineProfile,
    IbmProfile,
    OfflineProfile,
    Profile,
    SnapshotProfile,
    read_profile,
)
from qpn.backends.readout_noise import NoisyReadout
from qpn.backends.spending import Gate
from qpn.extras import require

BackendLike = Any
"""A name, a profile's path or table, a `Backend`, a Qiskit `BackendV2` or a V2 sampler."""


def open_backend(backend: BackendLike, spending: Spending | None = None) -> Gate:
    """The backend behind the gate, which lets it spend only on the terms of `spending`."""
    if isinstance(backend, Gate):
        return Gate(backend.backend, spending, backend.description()) if spending else backend
    spending = spending or Spending()
    if isinstance(backend, str | PathLike | Mapping):
        return _open_profile(read_profile(backend), spending)
    if isinstance(backend, Backend):
        return Gate(backend, spending)
    from qpn.backends.objects import open_object

    return Gate(open_object(backend), spending)


def _open_profile(profile: Profile, spending: Spending) -> Gate:
    if isinstance(profile, IbmProfile):
        require("qiskit_ibm_runtime", extra="ibm", purpose="An IBM device")
        from qpn.backends.ibm.account import find_device
        from qpn.backends.ibm.backend import IbmBackend

        return Gate(IbmBackend(find_device(profile), profile), spending)
    if isinstance(profile, OfflineProfile):
        from qpn.backends.offline import OfflineBackend

        return Gate(OfflineBackend(profile.qpy_version), spending, profile.table())
    simulator = _simulator(profile)
    if isinstance(profile, AerProfile | EngineProfile | EmulatorProfile) and profile.noise.readout:
        simulator = NoisyReadout(simulator, profile.noise.readout)
    return Gate(simulator, spending, profile.table())


def _simulator(profile: Profile) -> Backend:
    if isinstance(profile, AerProfile):
        from qpn.backends.aer import AerBackend

        return AerBackend.from_profile(profile)
    if isinstance(profile, EngineProfile):
        from qpn.backends.clifft.backend import ClifftBackend, QuickestBackend
        from qpn.backends.clifft.program import require_clifft

        if profile.backend == "auto":
            return QuickestBackend(profile.noise)
        require_clifft()
        return ClifftBackend(profile.noise)
    if isinstance(profile, SnapshotProfile):
        require("qiskit_ibm_runtime", extra="ibm", purpose="A device snapshot")
        from qpn.backends.snapshot import SnapshotBackend

        return SnapshotBackend.from_profile(profile)
    from qpn.backends.emulator.backend import EmulatorBackend

    return EmulatorBackend()
