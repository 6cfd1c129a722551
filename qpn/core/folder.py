"""The files of a run folder. docs/runs.md describes the format."""

import hashlib
import itertools
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from qpn import limits
from qpn.arguments import checked
from qpn.backends.shots import load_shots, save_shots
from qpn.errors import InputError
from qpn.model.arrays import Booleans
from qpn.model.schema import Positive
from qpn.storage import atomic_writer, write_text
from qpn.text import FilePath, read_bytes, read_text

FORMAT_VERSION = 2
_PACKAGES = ("qpn", "qiskit", "qiskit-aer", "numpy", "scipy")

Readouts = list[dict[str, Any]]
"""What a batch measured, in JSON's types. Each entry covers its next `circuits`."""
Files = Mapping[str, str | bytes]
"""The names and contents of the files that hold a problem. Only a `.qpy` file is not text."""


class _Manifest(BaseModel):
    """What a resume relies on. Later versions may add keys."""

    model_config = ConfigDict(strict=True)
    format_version: Annotated[int, Field(ge=1)]
    kind: str
    seed: Annotated[int, Field(ge=0)]
    options: dict[str, Any]
    backend: str | dict[str, Any]
    backend_name: str
    emulated: bool
    max_seconds: Positive | None
    files: dict[str, str] = {}


@dataclass(frozen=True)
class RunFolder:
    """A run on disk. Every file in it appears whole or not at all.

    Args:
        path: The folder that a run wrote, in any format so far.

    Example:
        >>> import qpn
        >>> problem = qpn.random_neuron(2, seed=0)
        >>> _ = qpn.learn(problem, backend="emulator", copies=80, seed=1, out="run")
        >>> folder = qpn.RunFolder("run")
        >>> folder.result["verified"], folder.readouts(0)[0]["kind"], sum(map(len, folder.shots(0)))
        (True, 'fourier', 80)
    """

    path: Path

    @checked
    def __init__(self, path: FilePath) -> None:
        object.__setattr__(self, "path", Path(path))

    @property
    def manifest(self) -> dict[str, Any]:
        """What the run was asked: its kind, seed, backend and options, and the versions in use."""
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} holds no run.json. Give the folder that a run wrote.")
        manifest = self._read_json("run.json")
        if isinstance(found := manifest.get("format_version"), int) and found > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {found}, and this qpn reads up to "
                f"{FORMAT_VERSION}. Upgrade qpn."
            )
        try:
            _Manifest.model_validate(manifest)
        except ValidationError as error:
            raise self._damaged("run.json", f" at {error.errors()[0]['loc'][0]}") from None
        if manifest.get("digest") not in (None, _digest(manifest)):
            raise self._damaged("run.json", " or edited, in its kind or options")
        return manifest

    @property
    def result(self) -> dict[str, Any] | None:
        """The saved result, or None if the run has not finished."""
        return self._read_json("result.json") if (self.path / "result.json").exists() else None

    @checked
    def shots(self, batch: int) -> list[Booleans] | None:
        """Each circuit's outcome bits in one batch, or None if that batch has not come back."""
        return load_shots(self._shots_path(batch))

    @checked
    def readouts(self, batch: int) -> Readouts:
        """What a batch measured. Each entry covers its next `circuits`."""
        readouts = self.description(batch).get("readouts")
        if not (isinstance(readouts, list) and all(isinstance(r, dict) for r in readouts)):
            raise self._damaged(_description_name(batch))
        return readouts

    def description(self, batch: int) -> dict[str, Any]:
        """All that was saved about a batch before it was run."""
        return self._read_json(_description_name(batch))

    def is_described(self, batch: int) -> bool:
        return (self.path / _description_name(batch)).exists()

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def inherited(self) -> int:
        """How many batches the latest plan found already taken."""
        count = sum(1 for _ in itertools.takewhile(self.is_described, itertools.count()))
        return self.description(count - 1).get("inherited", 0) if count else 0

    def check_files(self) -> None:
        """Refuse a problem that was edited, as the saved shots are not of that problem."""
        for name, digest in self.manifest.get("files", {}).items():
            if self._file_digest(Path(name).name) != digest:
                raise InputError(
                    f"{self.path / name} was edited after the run began, so its shots are of "
                    "another problem. Restore the file, or start a new run from a copy of it."
                )

    def save_problem(self, files: Files, **entries: Any) -> None:
        """The problem's files, and then the manifest with `entries`."""
        for name, content in files.items():
            with atomic_writer(self.path / name) as stream:
                stream.write(_encoded(content))
        entries["files"] = {name: self._file_digest(name) for name in files}
        versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
        manifest = {"format_version": FORMAT_VERSION, **entries, "digest": _digest(entries)}
        self._write_json("run.json", manifest | {"versions": versions})

    def describe(self, batch: int, description: Mapping[str, Any]) -> None:
        self._shots_path(batch).parent.mkdir(exist_ok=True)
        write_text(self.path / _description_name(batch), json.dumps(description) + "\n")

    def forget(self, batch: int) -> None:
        """Drop the description of a batch that was never run."""
        (self.path / _description_name(batch)).unlink(missing_ok=True)

    def save_shots(self, batch: int, outcomes: list[Booleans]) -> None:
        save_shots(self._shots_path(batch), outcomes)

    def amend(self, **entries: Any) -> None:
        """Replace the cap or the backend's profile, for this resume and all later ones."""
        self._write_json("run.json", self.manifest | entries)

    def save_result(self, result: dict[str, Any]) -> None:
        """Mark the run as finished. A result that is already there stays as it is."""
        if not (self.path / "result.json").exists():
            self._write_json("result.json", result)

    def _file_digest(self, name: str) -> str:
        path = self.path / name
        return _hash(
            read_bytes(path) if name.endswith(".qpy") else read_text(path, limits.TABLE_FILE_BYTES)
        )

    def _shots_path(self, batch: int) -> Path:
        return self.path / "shots" / f"batch-{batch:04d}.npz"

    def _read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self.path / name)))
        except (TypeError, ValueError):
            raise self._damaged(name) from None

    def _write_json(self, name: str, content: Mapping[str, Any]) -> None:
        write_text(self.path / name, json.dumps(content, indent=2) + "\n")

    def _damaged(self, name: str, where: str = "") -> InputError:
        return InputError(f"{self.path / name} is damaged{where}. Restore it from a copy.")


def _description_name(batch: int) -> str:
    return f"shots/batch-{batch:04d}.json"


def _digest(manifest: Mapping[str, Any]) -> str:
    """The options were checked when the run began, and a resume passes them on as they are."""
    return _hash(json.dumps([manifest["kind"], manifest["options"]], sort_keys=True))


def _hash(content: str | bytes) -> str:
    return hashlib.sha256(_encoded(content)).hexdigest()[:16]


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
