"""The jobs of one batch at another provider, recorded so that a resume need not pay again.

A job's id is saved as soon as it is sent, and its raw result before anything decodes it.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from qiskit.providers import JobStatus
from qiskit.result.models import ExperimentResultData

from qpn.backends.counts import (
    Asked,
    batch_folder,
    checked_counts,
    read_counts,
    read_record,
    write_record,
)
from qpn.backends.spending import announce
from qpn.errors import BackendError, RunPaused
from qpn.storage import write_text
from qpn.text import read_text

Decode = Callable[[Any, int], Mapping[Any, Any]]
"""From a job's result and a circuit's place in the job, to that circuit's counts."""
_FAILED = (JobStatus.ERROR, JobStatus.CANCELLED, "ERROR", "CANCELLED")
_DATA = (
    *("job_id", "results", "success", "status", "shots", "header", "data"),
    *("counts", "memory", "probabilities", "array", "num_bits"),
)
_DEEPEST = 32
_NAMES_FILE = "circuits.txt"


def decoded(result: Any, asked: Sequence[Asked], decode: Decode) -> list[dict[int, int]]:
    """The counts of a job's circuits. It raises whatever the provider's own code does."""
    pairs = ((decode(result, k).items(), each) for k, each in enumerate(asked))
    return [checked_counts(items, each, is_padded=False) for items, each in pairs]


def save_raw(folder: Path, name: str, result: Any) -> str:
    """Keep a result as it came, and give the line that says where."""
    folder.mkdir(parents=True, exist_ok=True)
    write_text(path := folder / f"{name}.result.json", json.dumps(_plain(result, 0)) + "\n")
    return f"\nIt is kept in {path}."


class ProviderJobs:
    """Each job has a record `NAME.job.json`, named after its first circuit."""

    def __init__(
        self, run: Path, index: int, provider: str, retrieve: Callable[[str], Any] | None
    ) -> None:
        self._run, self._folder = run, batch_folder(run, index)
        self._provider, self._retrieve = provider, retrieve
        self._live: dict[Path, Any] = {}

    @property
    def sent(self) -> dict[str, Asked]:
        """The circuits that some job holds, by name."""
        return {each.name: each for path in self._records() for each in read_record(path, "id")[0]}

    @property
    def names(self) -> list[str]:
        """All circuits of a batch that was begun, sent or not."""
        return read_text(self._folder / _NAMES_FILE).split()

    def record(self, job: Any, asked: Sequence[Asked], names: Sequence[str]) -> None:
        path = self._folder / f"{asked[0].name}.job.json"
        self._folder.mkdir(parents=True, exist_ok=True)
        write_text(self._folder / _NAMES_FILE, "\n".join(names))
        job_id = str(job.job_id()) if callable(getattr(job, "job_id", None)) else ""
        write_record(path, asked, id=job_id)
        self._live[path] = job
        announce(f"Sent job {job_id} to {self._provider}.")

    def counts(self, decode: Decode, *, detach: bool = False) -> dict[str, dict[int, int]]:
        """The counts of every circuit that was sent. One job's fault does not cost another's."""
        faults = []
        for path in self._records():
            asked, job_id = read_record(path, "id")
            try:
                if not all((self._folder / each.file).exists() for each in asked):
                    self._fetch(path, job_id, asked, decode, detach)
            except BackendError as error:
                faults.append(str(error))
        if faults:
            raise BackendError("\n".join(faults))
        sent = self.sent.items()
        return {name: read_counts(self._folder / each.file, each) for name, each in sent}

    def _fetch(
        self, record: Path, job_id: str, asked: list[Asked], decode: Decode, detach: bool
    ) -> None:
        by_hand = (
            f"Save its counts as {self._folder / asked[0].file}{' and so on' * (len(asked) > 1)}, "
            f"or delete {record.name} to send it again. Then resume {self._run}."
        )
        job: Any = self._live.get(record)
        what = f"job {job_id} on {self._provider}"
        if job is None and self._retrieve is None:
            raise BackendError(f"{what} was sent, but the backend has no retrieve_job. {by_hand}")
        try:
            job = self._retrieve(job_id) if job is None and self._retrieve else job
            if detach and self._retrieve and not job.in_final_state():
                raise RunPaused(f"The {what} is not done. Later, pass its backend to qpn.resume.")
            result = job.result()
        except RunPaused:
            raise
        except Exception as error:
            if _has_failed(job):
                record.replace(record.with_suffix(".failed"))
                raise BackendError(f"{what} failed: {error}. A resume sends it again.") from None
            raise BackendError(
                f"{what} gave no result: {error!r}. Its id is saved, so qpn.resume with the same "
                f"backend can collect it."
            ) from None
        kept = save_raw(self._folder, asked[0].name, result)
        try:
            counts = decoded(result, asked, decode)
        except Exception as error:
            fault = f"the result of {what} cannot be read: {error}{kept} {by_hand}"
            raise BackendError(fault) from None
        for each, seen in zip(asked, counts, strict=True):
            write_text(self._folder / each.file, json.dumps({hex(k): n for k, n in seen.items()}))

    def _records(self) -> list[Path]:
        return sorted(self._folder.glob("*.job.json"))


def _has_failed(job: Any) -> bool:
    try:
        return job.status() in _FAILED
    except Exception:
        return False


def _plain(value: Any, depth: int) -> Any:
    """A result's data in JSON's types. Other objects are only named: they may hold credentials."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth == _DEEPEST:
        return type(value).__name__
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist(), depth + 1)
    if isinstance(value, bytes | complex):
        return repr(value)
    if hasattr(value, "items"):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item, depth + 1) for item in value]
    parts = {name: getattr(value, name, None) for name in _DATA}
    held = {name: part for name, part in parts.items() if part is not None and not callable(part)}
    if isinstance(value, ExperimentResultData):
        held = value.to_dict()
    return _plain(held, depth + 1) or type(value).__name__
