"""Backend profiles: a backend's name with its settings. docs/backends.md lists the keys."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StrictBool

from qpn.errors import InputError, KeyFault
from qpn.model.schema import Count, Number, Positive, Section, field_name, plain_name, suggestion
from qpn.text import FilePath, blaming, read_toml

Chance = Annotated[Number, Field(ge=0, le=1)]
_EXAMPLES = ("fake_boston", "ibm_boston", "ibm")


class ReadoutNoise(Section):
    readout: Chance = 0.0
    """The chance that each measured bit is flipped."""


class Noise(ReadoutNoise):
    """The others are average gate errors, as in calibration data, of depolarising channels."""

    one_qubit: Annotated[Number, Field(ge=0, le=0.5)] = 0.0
    two_qubit: Annotated[Number, Field(ge=0, le=0.75)] = 0.0


class Profile(Section):
    backend: str
    spends_device_time: ClassVar[bool] = False

    def table(self) -> str | dict[str, object]:
        """What `read_profile` turns into this profile again."""
        table = self.model_dump(exclude_defaults=True)
        return self.backend if len(table) == 1 else table


class AerProfile(Profile):
    options: dict[str, bool | int | float | str | list[int] | list[str]] = Field(default={})
    noise: Noise = Noise()


class EngineProfile(Profile):
    """For clifft, and for auto, which takes the quicker of Clifft and Aer."""

    noise: Noise = Noise()


class EmulatorProfile(Profile):
    noise: ReadoutNoise = ReadoutNoise()


class SnapshotProfile(Profile):
    dynamic: StrictBool | None = None
    idle_noise: StrictBool = True
    engine: Literal["aer", "clifft"] | None = None
    dynamical_decoupling: StrictBool = True
    twirling: Literal["readout", False] = "readout"


class OfflineProfile(Profile):
    spends_device_time: ClassVar[bool] = True
    qpy_version: Count | None = None


class IbmProfile(Profile):
    spends_device_time: ClassVar[bool] = True
    max_seconds: Positive | None = None
    account: str | None = None
    instance: str | None = None
    dynamic: StrictBool | None = None
    dynamical_decoupling: StrictBool = True
    twirling: StrictBool | Literal["readout"] = "readout"
    min_usable_share: Chance | None = None


_KINDS: dict[str, type[Profile]] = {
    "aer": AerProfile,
    "clifft": EngineProfile,
    "auto": EngineProfile,
    "emulator": EmulatorProfile,
    "offline": OfflineProfile,
}


def read_profile(source: FilePath | Mapping[str, Any]) -> Profile:
    """The profile for a name, a TOML file or a table. No service is contacted."""
    if isinstance(source, Mapping):
        return _from_table(source)
    text = os.fspath(source)
    if isinstance(source, str) and _kind(text) is not None:
        return _from_table({"backend": text})
    if Path(text).is_file() or Path(text).suffix or os.sep in text:
        table = read_toml(source)
        with blaming(source):
            return _from_table(table)
    raise InputError(f"unknown backend {text!r}. {_remedy(text)} A profile's path works too.")


def with_qpy_version(backend: Any, version: int | None) -> Any:
    """The backend, or the profile of `offline` with this version of QPY."""
    if version is None:
        return backend
    is_named = isinstance(backend, str | os.PathLike | Mapping)
    if not (is_named and isinstance(read_profile(backend), OfflineProfile)):
        raise KeyFault({"qpy_version": "is for the backend offline. Leave it out."})
    return OfflineProfile(backend="offline", qpy_version=version).table()


def _from_table(table: Mapping[str, Any]) -> Profile:
    if list(table) == ["object"]:
        raise InputError(
            f"this run began on the Python object {table['object']}. Continue it from Python, "
            "with qpn.resume(folder, backend=that_object)."
        )
    key = next((key for key in table if plain_name(key) == "backend"), None)
    if key is None or not isinstance(table[key], str):
        raise KeyFault({"backend": 'needs a name. Start with a line such as: backend = "aer"'})
    kind = _kind(table[key])
    if kind is None:
        raise KeyFault({key: f"unknown backend {table[key]!r}. {_remedy(table[key])}"})
    if any(plain_name(other) == "token" for other in table):
        raise KeyFault({"token": "does not belong in a profile. Set QISKIT_IBM_TOKEN instead."})
    return kind(**{**table, key: field_name(table[key])})


def _kind(name: str) -> type[Profile] | None:
    name = field_name(name)
    if not name.isidentifier():
        return None
    if name == "ibm" or name.startswith(("ibm_", "mock_")):
        return IbmProfile
    return SnapshotProfile if name.startswith("fake") else _KINDS.get(name)


def _remedy(name: str) -> str:
    plain = field_name(name)
    return suggestion("aer" if "simulator" in plain else plain, (*_KINDS, *_EXAMPLES))
