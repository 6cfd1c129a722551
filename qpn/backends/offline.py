"""A backend for any machine: it writes circuits, and reads the counts that the user brings back."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from qpn.backends.base import Backend, Batch, Quote, Spending
from qpn.backends.counts import (
    ENDING,
    Asked,
    batch_folder,
    circuit_names,
    read_batch,
    read_record,
    write_record,
)
from qpn.backends.spending import resume_command
from qpn.circuits.export import portable, qasm_text, with_one_register
from qpn.circuits.reading import check_qpy_version, qpy_bytes
from qpn.errors import InputError, RunPaused
from qpn.model.arrays import Booleans
from qpn.progress import track
from qpn.storage import write_text

PENDING, _SHOTS_FILE, _GATES_FILE = "pending", "shots.json", "stdgates.inc"
# Qiskit and Cirq demand the include and never open the file. Braket opens it, and has all the
# gates in use built in. It fails on an empty file, so it gets the one that users would miss most.
_GATES = "gate cx a, b { ctrl @ x a, b; }\n"


class OfflineBackend(Backend):
    """Pauses the run at each batch, until its counts are in the run's folder."""

    name, is_offline = "offline", True

    def __init__(self, qpy_version: int | None) -> None:
        check_qpy_version(qpy_version)
        self._qpy_version = qpy_version

    def plan(self, batch: Batch) -> str:
        return f"{batch.summary()}, for you to run."

    def quote(self, batch: Batch, spending: Spending) -> Quote:
        """qpn sends nothing, so it needs no approval. A caller's `confirm` is still asked."""
        is_written = batch.folder is not None and _Exchange(batch.folder, batch.index).is_open
        return Quote(self.plan(batch), partial(self.run, batch), is_written, is_capped=True)

    def run(self, batch: Batch) -> list[Booleans]:
        if batch.folder is None:
            raise InputError("the backend offline needs a run folder. Give one with out=.")
        exchange = _Exchange(batch.folder, batch.index)
        if not exchange.is_written(self._qpy_version):
            exchange.write(batch, self._qpy_version)
        return exchange.read(np.random.default_rng(batch.seed))

    def collect(self, folder: Path, index: int, spending: Spending) -> list[Booleans] | None:
        """Circuits that were handed out may be running, so they are waited for."""
        exchange = _Exchange(folder, index)
        return exchange.read(np.random.default_rng(index)) if exchange.is_open else None


class _Exchange:
    """One batch's files. They are in `pending` until all counts are right, and then in `counts`."""

    def __init__(self, run: Path, index: int) -> None:
        self._run, self._pending, self._done = run, run / PENDING, batch_folder(run, index)
        self._record = self._done / "asked.json"

    @property
    def is_open(self) -> bool:
        return self._record.exists()

    def is_written(self, qpy_version: int | None) -> bool:
        if not self.is_open:
            return False
        asked, version = read_record(self._record, "qpy_version")
        waiting = [each.name for each in asked if not self._place(each.file).exists()]
        needed = [_SHOTS_FILE, *(name + end for name in waiting for end in (".qpy", ".qasm"))]
        is_there = all((self._pending / name).exists() for name in needed)
        return not waiting or (is_there and version == qpy_version)

    def write(self, batch: Batch, qpy_version: int | None) -> None:
        names, asked = circuit_names(batch.index, len(batch.requests)), []
        for name, request in zip(names, track(batch.requests, "circuits"), strict=True):
            circuit = portable(request.experiment.circuit())
            circuit.name = name
            content = qpy_bytes(circuit, qpy_version)
            self._pending.mkdir(exist_ok=True)
            (self._pending / f"{name}.qpy").write_bytes(content)
            text = qasm_text(with_one_register(circuit))
            (self._pending / f"{name}.qasm").write_bytes(text.encode())
            asked.append(Asked.of(name, request.shots, circuit, request.experiment.num_bits))
        write_text(self._pending / _GATES_FILE, _GATES)
        shots = {each.name: each.shots for each in asked}
        write_text(self._pending / _SHOTS_FILE, json.dumps(shots, indent=1) + "\n")
        write_record(self._record, asked, qpy_version=qpy_version)

    def read(self, rng: np.random.Generator) -> list[Booleans]:
        asked, _ = read_record(self._record, "qpy_version")
        paths = [self._place(each.file) for each in asked]
        if not any(path.exists() for path in paths):
            raise RunPaused(self._instructions(asked))
        try:
            counts = read_batch(paths, asked, self._run)
        except InputError as error:
            raise InputError(f"{error} Then run: {resume_command(self._run)}") from None
        self._put_away(asked)
        return [each.rows(seen, rng) for each, seen in zip(asked, counts, strict=True)]

    def _place(self, name: str) -> Path:
        """A crash may have left some of the files moved."""
        return self._done / name if (self._done / name).exists() else self._pending / name

    def _instructions(self, asked: list[Asked]) -> str:
        names = asked[0].name + f" to {asked[-1].name}" * (len(asked) > 1)
        strays = sorted({path.name for path in self._pending.glob("*.json")} - {_SHOTS_FILE})
        return (
            f"Waiting for counts. {self._pending} holds {names}, as NAME.qpy and NAME.qasm.\n"
            f"Run each for the shots in {_SHOTS_FILE}, and save its get_counts() beside it, as "
            f"{asked[0].file}{' and so on' * (len(asked) > 1)}.\n"
            + "".join(f"{name} is there, but is not one of those.\n" for name in strays[:1])
            + f"Then run: {resume_command(self._run)}"
        )

    def _put_away(self, asked: list[Asked]) -> None:
        """Only qpn's own names are moved. Whatever else the user keeps there stays."""
        names = [each.name + ending for each in asked for ending in (".qpy", ".qasm", ENDING)]
        for name in (_SHOTS_FILE, _GATES_FILE, *names):
            with suppress(FileNotFoundError):
                (self._pending / name).replace(self._done / name)
        with suppress(OSError):
            self._pending.rmdir()
