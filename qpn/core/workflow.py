"""The one sequence that starts or resumes a run of any family, and saves its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from qpn.backends.base import PlanChanged
from qpn.core.folder import Files, Readouts, RunFolder
from qpn.core.options import RunOptions
from qpn.core.result import Result
from qpn.core.run import Inheritance, Run, reopen_run, start_run
from qpn.progress import report, showing

R = TypeVar("R", bound=Result)


class Workflow(ABC, Generic[R]):
    """One problem of one family, with all that was asked of it but the run's own options."""

    kind: ClassVar[str]
    """The family's name in a run folder."""
    objects: ClassVar[tuple[str, ...]] = ()
    """The arguments that may be Python objects, which a folder cannot hold."""

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """What `reopen` needs beside the files, in JSON's types."""

    @abstractmethod
    def files(self) -> Files:
        """The files that hold the problem."""

    @classmethod
    @abstractmethod
    def reopen(cls, folder: RunFolder, **given: Any) -> Self:
        """The workflow of a saved run. `given` holds any Python objects that it had."""

    @abstractmethod
    def solve(self, run: Run) -> R:
        """Take the shots that are still needed, learn, and check the answer."""

    @classmethod
    @abstractmethod
    def analyse(cls, folder: RunFolder, shots: Inheritance, estimator: Any, **given: Any) -> Result:
        """Estimate from a folder's shots, and from nothing else."""

    @abstractmethod
    def draw(self, result: R, figures: Path) -> None:
        """Save the run's figures in a folder."""

    def format_1_readouts(
        self, folder: RunFolder, rng: np.random.Generator, index: int, shots: list[int]
    ) -> Iterable[Readouts]:
        """What format 1's plans may have sent as batch `index`, with these shots a circuit."""
        return ()

    def start(self, options: RunOptions) -> R:
        with (
            showing(options.progress),
            start_run(self.kind, self.options(), self.files, options) as run,
        ):
            return self._save(self.solve(run), run)

    def resume(self, folder: RunFolder, options: RunOptions) -> R:
        with showing(options.progress), reopen_run(folder, options) as (run, recording):
            try:
                result = self.solve(run)
                recording.check_all_used()
            except PlanChanged:
                report("The saved shots were taken by another plan. Going on from all of them.")
                recording.inherit(partial(self.format_1_readouts, folder, run.learner_rng()))
                run = run.inheriting(folder, recording.inherited)
                result = self.solve(run)
            if copies := run.inherited.copies:
                note = f"{copies:,} of the copies were taken by an earlier plan."
                result = replace(result, notes=(*result.notes, note))
            return self._save(result, run)

    def _save(self, result: R, run: Run) -> R:
        folder = run.folder
        if folder is None or (folder.result is not None and folder.figures.exists()):
            return result
        # A finished run may be read where nothing can be written.
        with suppress(OSError) if folder.result else nullcontext():
            folder.save_result(result.to_dict())
            self.draw(result, folder.figures)
        return result
