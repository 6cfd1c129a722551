"""A run's record of its jobs: one line of JSON for each event, on disk before the next step.

The file is named after the tag that all of the run's jobs carry. Even with every line lost, the
jobs can therefore be found at the service, and a line that a crash cut short is just skipped.
"""

import hashlib
import json
import os
import secrets
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from qpn.backends.base import Batch
from qpn.backends.ibm.packing import Job
from qpn.errors import InputError
from qpn.files.text import FilePath

_FOLDER = "jobs"


@dataclass
class Submission:
    """One job at the service. `seconds` is its charge, once that is final."""

    tag: str
    limit: float
    status: str | None = None
    seconds: float | None = None


class Journal:
    def __init__(self, run_folder: Path) -> None:
        found = sorted((run_folder / _FOLDER).glob("qpn-*.jsonl"))
        self._path = (
            found[0] if found else run_folder / _FOLDER / f"qpn-{secrets.token_hex(8)}.jsonl"
        )
        self.run_tag = self._path.stem
        self.is_new = not found
        self.plans: dict[int, list[Job]] = {}
        self._readouts: dict[int, str] = {}
        """A digest of what each planned batch measures."""
        self.submissions: dict[str, Submission] = {}
        """By job id."""
        self.limits: dict[str, float] = {}
        """The device seconds last allowed to each tag."""
        self.unanswered: set[str] = set()
        """Tags that were about to be sent, and for which no job has been seen since."""
        for line in self._path.read_bytes().splitlines() if found else []:
            try:
                self._apply(**json.loads(line))
            except (KeyError, TypeError, ValueError):
                continue

    @property
    def seconds(self) -> float:
        """Device time charged so far, with the whole limit of each job whose charge is open."""
        return sum(s.limit if s.seconds is None else s.seconds for s in self.submissions.values())

    def tags(self, batch: int, jobs: list[Job]) -> list[str]:
        return [f"{self._prefix(batch)}{k}-{job.digest}" for k, job in enumerate(jobs)]

    def shots_path(self, tag: str) -> Path:
        return self._path.with_name(f"{tag}.npz")

    def record_plan(self, batch: Batch, jobs: list[Job]) -> None:
        planned = [asdict(job) for job in jobs]
        self.record("planned", batch=batch.index, jobs=planned, readouts=_digest(batch))

    def check_plan(self, batch: Batch, jobs: list[Job]) -> None:
        """The jobs that were sent for this batch must be the ones that it now calls for."""
        totals: Counter[int] = Counter()
        for job in jobs:
            totals.update({place: repeats * job.shots for place, repeats in job.parts})
        prefix = self._prefix(batch.index)
        sent = {s.tag for s in self.submissions.values() if s.tag.startswith(prefix)}
        if (
            dict(totals) != dict(enumerate(request.shots for request in batch.requests))
            or self._readouts.get(batch.index) not in (None, _digest(batch))
            or not sent.issubset(self.tags(batch.index, jobs))
        ):
            raise InputError(
                f"{batch.folder}: the jobs sent for batch {batch.index + 1} are not those that the "
                "learner now asks for. Restore the folder, and use the versions in its run.json."
            )

    def record(self, event: str, **details: Any) -> None:
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("ab") as stream:
            # Starting with the line end keeps an entry apart from one that was cut short.
            line = json.dumps({"event": event, **details})
            stream.write(("\n" * bool(stream.tell()) + line).encode())
            stream.flush()
            os.fsync(stream.fileno())
        self.is_new = False
        self._apply(**json.loads(line))

    def _prefix(self, batch: int) -> str:
        return f"{self.run_tag}-{batch}-"

    def _apply(self, event: str, **entry: Any) -> None:
        if event == "planned":
            self.plans[entry["batch"]] = [
                Job(job["shots"], tuple((place, repeats) for place, repeats in job["parts"]))
                for job in entry["jobs"]
            ]
            self._readouts[entry["batch"]] = entry["readouts"]
        elif event == "sending":
            self.limits[entry["tag"]] = float(entry["limit"])
            self.unanswered.add(entry["tag"])
        elif event == "accepted":
            self.submissions[entry["id"]] = Submission(entry["tag"], float(entry["limit"]))
            self.unanswered.discard(entry["tag"])
        elif event == "ended":
            submission = self.submissions[entry["id"]]
            submission.status, submission.seconds = entry["status"], entry["seconds"]


def _digest(batch: Batch) -> str:
    return hashlib.sha256(json.dumps(batch.readouts, sort_keys=True).encode()).hexdigest()[:16]


def device_seconds(run_folder: FilePath) -> float:
    """The device time that a run has spent, or that its unfinished jobs may still spend."""
    journal = Journal(Path(run_folder))
    return journal.seconds + sum(journal.limits[tag] for tag in journal.unanswered)
