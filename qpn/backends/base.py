"""What every backend offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qpn.circuits.experiment import Experiment
from qpn.model.arrays import Booleans


@dataclass(frozen=True)
class Request:
    """An experiment and its number of shots, which is at least 1."""

    experiment: Experiment
    shots: int


@dataclass(frozen=True, eq=False)
class Batch:
    """One round trip: all the requests that a learner can make before it needs an answer."""

    requests: tuple[Request, ...]
    seed: np.random.SeedSequence
    """The source of all of a simulator's randomness for this batch."""
    index: int = 0
    """Its place in the run, from 0."""
    folder: Path | None = None
    """The run's folder, if it has one."""
    readouts: tuple[dict[str, object], ...] = ()
    """What the learner asked to have measured, in JSON's types, for the run's record."""

    def summary(self) -> str:
        shots = sum(request.shots for request in self.requests)
        width = max(request.experiment.num_qubits for request in self.requests)
        return (
            f"Batch {self.index + 1}: {shots:,} shot(s) of {len(self.requests):,} circuit(s) "
            f"with up to {width:,} qubits"
        )


@dataclass(frozen=True)
class Spending:
    """A caller's terms for using device time. With the defaults, nothing is sent to a device."""

    max_seconds: float | None = None
    """A cap on device seconds over the whole run, across resumes."""
    confirm: Callable[[str], bool] | None = None
    """Is shown each batch's plan, and must return True for it to be sent."""
    dry_run: bool = False
    detach: bool = False


class Backend(ABC):
    """Runs experiments."""

    name: str
    emulated = False
    """Whether shots are drawn from a formula, and not by running a circuit."""
    spends_device_time = False
    """Whether shots cost device time. Such a run always gets a folder."""

    @abstractmethod
    def run(self, batch: Batch) -> list[Booleans]:
        """For each request, its outcome bits in an array of shape (shots, experiment.num_bits).

        The rows are independent shots, in the order of no outcome.
        """

    def plan(self, batch: Batch) -> str:
        """What running `batch` would take, in words. Nothing is run or sent."""
        cost = (
            "It would take device time"
            if self.spends_device_time
            else "No device time would be spent"
        )
        return f"{batch.summary()} on {self.name}. {cost}."

    def description(self) -> str | dict[str, object]:
        """The name or profile that opens this backend again. It holds no credential."""
        return self.name
