"""Running a study: every task once, each saved as soon as it finishes."""

import logging
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from qpn.arguments import checked
from qpn.backends.base import CapReached
from qpn.backends.ibm.journal import device_seconds
from qpn.errors import InputError, QpnError
from qpn.model.schema import Count, Positive, Section
from qpn.progress import report, showing, track
from qpn.saved_runs import resume
from qpn.studies.executors import Outcome, run_locally, run_on_cluster
from qpn.studies.provenance import qpn_version, study_name, sweep_notes
from qpn.studies.results import AFTER_SETTINGS, FORMAT, Row, as_cell, open_results
from qpn.studies.rows import SweepRows
from qpn.studies.study import Task, expand
from qpn.text import FilePath, blaming, read_toml

_MOST_WORKERS = 1024
_SPENT = "too little of the sweep's device time is left. Raise --max-seconds to go on."


class _Arguments(Section):
    workers: Annotated[Count, Field(ge=1, le=_MOST_WORKERS)] | None
    max_seconds: Positive | None


@checked
def sweep(
    study: FilePath | Mapping[str, Any],
    out: FilePath | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    max_seconds: float | None = None,
    progress: bool | None = None,
) -> SweepRows:
    """Run the tasks of a study that `out` still lacks, and return a row for every task.

    A study has these keys. Paths in it are relative to its file.

    - `title`, and `seeds`: a count or a list.
    - `grid`, a table of lists, of which every combination runs. `cases` is a list of tables of
      settings that go together, each with its own `grid` and its `name` in figures.
    - `method`, `epsilon`, `copies` and `options.NAME`, as in `qpn.learn` and `qpn.learn_dnf`.
    - `backend`: a name, a profile's path or a table, by default `aer`. `backend.KEY` is a key of
      the profile, such as `backend.noise.two_qubit`.
    - `problem`, a file, and `target.KEY`, `inputs.KEY`, `label.KEY` and `prior.KEY`, which are
      laid over it.
    - `dimension`, `neurons`, `norm`, `sigma_norm` and `weight_range`, which draw a target for
      each seed, as `qpn.random_neuron` and `qpn.random_network` do.
    - Or `dnf.file` and `dnf.output`, for a formula. In their place `dnf.family` is `random`
      (`terms`, `variables`, `widths`), `tribes` (`terms`, `width`), `symmetric` (`variables`,
      `counts`), `multiplexer` (`address_bits`) or `parity-xor-majority` (`parity`, `majority`).
      `dnf.embed` scatters its variables among so many. Each is true with `dnf.probabilities`,
      those of `dnf.probabilities_file`, or one drawn from (1 ± `dnf.bias`)/2.

    Args:
        study: A TOML file, or the same tables as a dict.
        out: The CSV file. For STUDY.toml it is STUDY.csv by default, and for a dict there is none.
        workers: Local processes. One for each core by default.
        scheduler: The address of a Dask scheduler, in place of local processes.
        max_seconds: One cap on the device time of all tasks, those of earlier runs included.
            Without it, a study that names a device is refused.
        progress: True or False. By default progress is shown once a sweep proves long.

    Returns:
        A list of the rows that `qpn.read_results` describes. Its `notes`, which are also logged
        as warnings, say if the file has rows of another version of qpn or of an edited study.
        Its `summary()` counts the verified and the failed tasks, as a notebook shows it, and its
        `plot()` is `qpn.plot_sweep`.

    Raises:
        InputError: If the study or the file cannot be used. A task's own failure is in its row.

    Example:
        >>> import qpn
        >>> rows = qpn.sweep({"backend": "emulator", "grid": {"dimension": [1, 2]}}, workers=1)
        >>> [(row["dimension"], row["verified"]) for row in rows]
        [(1, True), (2, True)]
    """
    arguments = _Arguments(workers=workers, max_seconds=max_seconds)
    if workers and scheduler:
        raise InputError("a cluster has its own workers. Give workers or a scheduler, not both.")
    with showing(progress), ExitStack() as stack:
        if isinstance(study, Mapping):
            tasks = expand(study, Path())
        else:
            tables, out = read_toml(study), out or default_results(study)
            with blaming(study):
                tasks = expand(tables, Path(study).parent)
        columns = list(dict.fromkeys(name for task in tasks for name in task.settings))
        results = None if out is None else stack.enter_context(open_results(Path(out)))
        rows = {} if results is None else results.rows
        waiting = [task for task in tasks if task.name not in rows or rows[task.name]["error"]]
        if results and waiting:
            results.prepare(columns)
            results.keep(task.name for task in tasks)
        edition = study_name({id(task.trial): task.settings for task in tasks}.values(), rows)
        report(f"Tasks still to run: {len(waiting):,} of {len(tasks):,}")

        on_device = [task for task in waiting if task.trial.spends_device_time]
        simulated = [task for task in waiting if not task.trial.spends_device_time]
        stages = []
        if simulated and scheduler:
            stages.append((simulated, run_on_cluster(_run_simulated, simulated, scheduler)))
        elif simulated:
            stages.append((simulated, run_locally(_run_simulated, simulated, arguments.workers)))
        # The backend offline spends nothing itself, so any cap will do.
        cap = arguments.max_seconds or all(t.trial.profile.backend == "offline" for t in on_device)
        if on_device and (results is None or not cap):
            raise InputError(
                f"{len(on_device):,} task(s) would spend device time, so nothing was run. Give one "
                "cap for the whole sweep with --max-seconds (in Python: max_seconds and out)."
            )
        if on_device and results:
            runs = results.path.with_name(f"{results.path.name}.runs")
            stages.append((on_device, _run_on_device(on_device, runs, float(cap))))

        for batch, outcomes in stages:
            stack.enter_context(closing(outcomes))
            for _, (task, outcome) in zip(track(batch, "tasks"), outcomes, strict=True):
                row = _row(task, {**outcome, "qpn_study": edition}, columns)
                if results is None:
                    rows[task.name] = row
                elif task.name not in rows or rows[task.name]["error"] != row["error"]:
                    results.append(row)
        if results and waiting:
            results.reload()
            rows = results.rows
    shown = ("task", *columns, *AFTER_SETTINGS)
    found = SweepRows({name: rows[task.name].get(name) for name in shown} for task in tasks)
    found.notes = tuple(sweep_notes(found, rows))
    for note in found.notes:
        logging.getLogger("qpn").warning("note: %s", note)
    return found


def default_results(study: FilePath) -> Path:
    """Where the rows of a study's file go, unless another place is given."""
    return Path(study).with_suffix(".csv")


def _row(task: Task, outcome: Outcome, columns: Sequence[str]) -> Row:
    return {
        "task": task.name,
        **{name: task.settings.get(name) for name in columns},
        **{name: as_cell(outcome.get(name)) for name in AFTER_SETTINGS},
        "seed": task.seed,
        "format": FORMAT,
    }


def _attempt(run: Callable[[], Outcome]) -> Outcome:
    """Whatever goes wrong in a task is that task's outcome."""
    version, start = qpn_version(), time.process_time()
    try:
        outcome = run()
    except QpnError as error:
        outcome = {"error": str(error)}
    except Exception as error:
        outcome = {"error": f"{type(error).__name__}: {error}"}
    seconds = round(time.process_time() - start, 4)
    return outcome | {"seconds": seconds, "qpn_version": version}


def _run_simulated(task: Task) -> Outcome:
    with showing(False):
        return _attempt(lambda: task.trial.run(task.seed))


def _run_on_device(
    tasks: Sequence[Task], runs: Path, cap: float
) -> Generator[tuple[Task, Outcome]]:
    """One task at a time and in this process, so that each knows what the others have spent."""
    spent = {folder.name: device_seconds(folder) for folder in runs.glob("*/")}

    def run(task: Task) -> Outcome:
        folder = runs / task.name
        left = cap - sum(seconds for name, seconds in spent.items() if name != task.name)
        if left <= 0:
            raise InputError(_SPENT)
        allowed = min(left, getattr(task.trial.profile, "max_seconds", None) or left)
        try:
            if (folder / "run.json").exists():
                return task.trial.cells(
                    resume(folder, method=task.trial.arguments.get("method"), max_seconds=allowed),
                    task.seed,
                )
            return task.trial.run(task.seed, out=folder, max_seconds=allowed)
        except CapReached:
            if allowed < left:
                raise
            # Its own message names a cap for this task alone, which is far below the sweep's.
            raise InputError(_SPENT) from None
        finally:
            spent[task.name] = device_seconds(folder)

    for task in tasks:
        yield task, _attempt(partial(run, task))
