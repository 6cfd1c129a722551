"""The files of a run folder. docs/runs.md describes the format."""

import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qpn.backends.shots import load_shots, save_shots
from qpn.errors import InputError
from qpn.files.text import read_text
from qpn.model.arrays import Booleans
from qpn.storage import write_text

FORMAT_VERSION = 1
_PACKAGES = ("qpn", "qiskit", "qiskit-aer", "numpy", "scipy")


@dataclass(frozen=True)
class RunFolder:
    """A run on disk. Every file in it appears whole or not at all."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))

    @property
    def manifest(self) -> dict[str, Any]:
        """What the run was asked: its kind, seed, backend and options, and the versions in use."""
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} holds no run.json. Give the folder that a run wrote.")
        manifest = self._read_json("run.json")
        if manifest.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {manifest.get('format_version')}, and this qpn "
                f"reads version {FORMAT_VERSION}. Upgrade qpn."
            )
        return manifest

    @property
    def result(self) -> dict[str, Any] | None:
        """The saved result, or None if the run has not finished."""
        return self._read_json("result.json") if (self.path / "result.json").exists() else None

    def shots(self, batch: int) -> list[Booleans] | None:
        """Each circuit's outcome bits in one batch, or None if that batch has not come back."""
        return load_shots(self._shots_path(batch))

    def readouts(self, batch: int) -> list[dict[str, Any]]:
        """What a batch that has come back measured. Each entry covers its next `circuits`."""
        return self._read_json(f"shots/batch-{batch:04d}.json")["readouts"]

    def save_manifest(self, **entries: Any) -> None:
        versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
        manifest = {"format_version": FORMAT_VERSION, **entries, "versions": versions}
        write_text(self.path / "run.json", json.dumps(manifest, indent=2) + "\n")

    def save_shots(self, batch: int, outcomes: list[Booleans], readouts: Sequence[Any]) -> None:
        path = self._shots_path(batch)
        path.parent.mkdir(exist_ok=True)
        write_text(path.with_suffix(".json"), json.dumps({"readouts": readouts}) + "\n")
        save_shots(path, outcomes)

    def save_cap(self, max_seconds: float) -> None:
        """Replace the cap on device time, for this resume and all later ones."""
        manifest = self.manifest | {"max_seconds": max_seconds}
        write_text(self.path / "run.json", json.dumps(manifest, indent=2) + "\n")

    def save_result(self, result: dict[str, Any]) -> None:
        """Mark the run as finished. A result that is already there stays as it is."""
        if not (self.path / "result.json").exists():
            write_text(self.path / "result.json", json.dumps(result, indent=2) + "\n")

    def _shots_path(self, batch: int) -> Path:
        return self.path / "shots" / f"batch-{batch:04d}.npz"

    def _read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self.path / name)))
        except (TypeError, ValueError):
            raise InputError(f"{self.path / name} is damaged. Restore it from a copy.") from None
