"""The files of a run folder. docs/runs.md describes the format."""

import json
import platform
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from qpn.errors import InputError
from qpn.files.text import read_text
from qpn.model.arrays import Booleans
from qpn.storage import atomic_writer, write_text

FORMAT_VERSION = 1
_PACKAGES = ("qpn", "qiskit", "qiskit-aer", "numpy", "scipy")


@dataclass(frozen=True)
class RunFolder:
    """A run on disk. Every file in it appears whole or not at all."""

    path: Path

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
        path = self._shots_path(batch)
        if not path.exists():
            return None
        try:
            with np.load(path) as saved:
                shapes, bits = saved["shapes"], np.unpackbits(saved["bits"]).astype(bool)
            parts = np.split(bits, np.cumsum(shapes.prod(axis=1)))[:-1]
            return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{path} is damaged. Restore it from a copy.") from None

    def save_manifest(self, **entries: Any) -> None:
        versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
        manifest = {"format_version": FORMAT_VERSION, **entries, "versions": versions}
        write_text(self.path / "run.json", json.dumps(manifest, indent=2) + "\n")

    def save_shots(self, batch: int, outcomes: list[Booleans]) -> None:
        path = self._shots_path(batch)
        path.parent.mkdir(exist_ok=True)
        bits = np.packbits(np.concatenate([part.ravel() for part in outcomes]))
        with atomic_writer(path) as stream:
            np.savez_compressed(stream, shapes=[part.shape for part in outcomes], bits=bits)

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
