"""What every backend offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from qpn.circuits.experiment import Experiment
from qpn.errors import InputError, QpnError
from qpn.model.arrays import Booleans


@dataclass(frozen=True)
class Request:
    """An experiment and its number of shots, which is at least 1."""

    experiment: Experiment
    shots: int


@dataclass(frozen=True)
class Survival:
    """The shares of a batch's shots that a device's noise leaves alone."""

    whole: float
    """With no fault at all."""
    register: float
    """With no fault on the qubits of one classical register, for the register that fares worst."""


@dataclass(frozen=True)
class Need:
    """What a learner needs of a noisy device, so that a run that would fail is not sent."""

    learner: str
    copies: Callable[[Survival], float]
    """The copies that give the run an even chance."""
    most: int
    """The copies that it may spend."""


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
    need: Need | None = None

    @property
    def shots(self) -> int:
        return sum(request.shots for request in self.requests)

    @property
    def qubits(self) -> int:
        """The width of the widest circuit."""
        return max(request.experiment.num_qubits for request in self.requests)

    def by_size(self) -> list[list[int]]:
        """The places of requests whose circuits have the same numbers of qubits and bits."""
        alike: dict[tuple[int, int], list[int]] = {}
        for place, request in enumerate(self.requests):
            size = request.experiment.num_qubits, request.experiment.num_bits
            alike.setdefault(size, []).append(place)
        return list(alike.values())

    def summary(self) -> str:
        return (
            f"Batch {self.index + 1}: {self.shots:,} shot(s) of {len(self.requests):,} "
            f"circuit(s) with up to {self.qubits:,} qubits"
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


class SpendingRefused(InputError):
    """A batch was not sent, as it had no approval or would not pay."""


class CapReached(SpendingRefused):
    """A batch was not sent, as it would have passed the cap."""


class PlanChanged(QpnError):
    """A run's folder holds another batch at this place than the one that is now asked for."""


@dataclass(frozen=True)
class Quote:
    """What a batch would take, and the way to run it on exactly those terms."""

    text: str
    run: Callable[[], list[Booleans]]
    is_paid_for: bool = False
    """Whether all of it was approved and sent before, so that `run` only collects."""
    is_capped: bool = False
    """Whether `run` is held to a cap on device time that the caller gave."""
    refusal: SpendingRefused | None = None
    """Why it must not be sent, whoever approves."""
    remedy: str = (
        "qpn cannot hold it to a cap. Approve each batch with confirm=. If it costs nothing, wrap "
        "a Qiskit object in qpn.QiskitBackend(it, free=True), or give your own Backend the "
        "attribute spends_device_time = False."
    )
    """How a caller who cannot be asked may approve."""


class Backend(ABC):
    """The base class of your own backend: something that runs circuits and returns their shots.

    A subclass needs only `name` and `run`. Pass an instance as `backend=`. Its shots are taken to
    cost money, so each batch needs `confirm=`, unless `spends_device_time` is set to False.

    Example:
        >>> import qpn
        >>> import numpy as np
        >>> class Coins(qpn.Backend):
        ...     name, spends_device_time = "coins", False
        ...
        ...     def run(self, batch):
        ...         rng = np.random.default_rng(batch.seed)
        ...         sizes = [(each.shots, each.experiment.num_bits) for each in batch.requests]
        ...         return [rng.random(size) < 0.5 for size in sizes]
        >>> result = qpn.find_period([1, 2, 3] * 20, backend=Coins(), seed=1)
        >>> result.backend, result.period  # Random shots show no period.
        ('coins', None)
    """

    name: str
    """What results and plans call it."""
    emulated = False
    """Whether shots are drawn from their known distribution, and not by running a circuit."""
    engine: str | None = None
    """The simulator that ran its circuits gate by gate: aer or clifft."""
    spends_device_time = True
    """Whether shots may cost anything. Such a run always gets a folder."""
    is_offline = False
    """Whether it hands circuits to the user, who can put their own preparation in front."""

    @abstractmethod
    def run(self, batch: Batch) -> list[Booleans]:
        """Run one batch.

        Args:
            batch: Each of its `requests` has a number of `shots` and an `experiment`, whose
                `circuit()` is a Qiskit circuit. Its `seed` is the source of any randomness.

        Returns:
            For each request, a Boolean array of shape `(shots, experiment.num_bits)`, with the
            circuit's first classical bit in column 0. The rows must be independent shots, and
            so not sorted by outcome.
        """

    def plan(self, batch: Batch) -> str:
        """What running `batch` would take, in words. Nothing is run or sent."""
        if self.spends_device_time:
            return f"{batch.summary()} on {self.name}, which may be a paid device of unknown cost."
        return f"{batch.summary()} on {self.name}. No device time would be spent."

    def quote(self, batch: Batch, spending: Spending) -> Quote:
        """The offer that the gate approves or refuses. Nothing is run or sent."""
        return Quote(self.plan(batch), partial(self.run, batch))

    def collect(self, folder: Path, index: int, spending: Spending) -> list[Booleans] | None:
        """The classical bits of a batch that an earlier process sent, if any. Nothing is sent.

        A circuit of the batch may have fewer rows than were asked for, or none.
        """
        return None

    def description(self) -> str | dict[str, object]:
        """The name or profile that opens this backend again. It holds no credential."""
        return {"object": self.name}


def all_engines(engines: Iterable[str | None]) -> str | None:
    """One name for the engines of several batches, such as "aer and clifft"."""
    names = {name for engine in engines if engine for name in engine.split(" and ")}
    return " and ".join(sorted(names)) or None
