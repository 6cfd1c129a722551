"""The options that all verbs share, checked once."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from qpn import limits
from qpn.backends.base import Spending
from qpn.backends.profiles import read_profile
from qpn.errors import RunPaused
from qpn.model.schema import Count, Number, Positive, Section


class RunOptions(Section):
    """Where a run takes its shots, where it keeps them, and what it may spend.

    `learn`, `find_period` and `learn_dnf` take these as keywords, and `resume` takes all but
    `seed` and `out`.

    Args:
        backend: A name, a profile, a `qpn.Backend`, a Qiskit `BackendV2` or a V2 sampler.
        seed: The same seed gives the same result on a simulator.
        out: A new folder for the problem, shots, result and figures.
        max_seconds: A cap on device time. Without it or `confirm`, nothing is sent to a device.
        confirm: Is shown the plan of each batch, on any backend, and must return True.
        dry_run: Raise `RunPaused` with the plan of the next batch, and send nothing.
        detach: Raise `RunPaused` where the run would wait for a device.
        progress: True or False. By default progress is shown once a run proves long.
        qpy_version: The version of QPY that the backend offline writes. By default the oldest.

    Example:
        >>> import qpn
        >>> qpn.learn(backend="emulator", seed=7, out="run", progress=False).seed
        7
    """

    backend: Any = "aer"
    seed: Annotated[Count, Field(ge=0)] | None = None
    out: Path | None = None
    max_seconds: Positive | None = None
    confirm: Callable[[str], Any] | None = None
    dry_run: bool = False
    detach: bool = False
    progress: bool | None = None
    qpy_version: Count | None = None

    @classmethod
    def split(cls, keywords: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """The run's options among `keywords`, and all the others."""
        others = {key: value for key, value in keywords.items() if key not in cls.model_fields}
        return cls(**{key: keywords[key] for key in keywords.keys() - others.keys()}), others

    def without_circuits(self, method: str) -> Self:
        """For a classical method, which needs no backend but must still name a real one."""
        if isinstance(self.backend, str):
            read_profile(self.backend)
        if self.dry_run:
            raise RunPaused(f"Dry run: {method} is classical, and would run no circuit.")
        return self.model_copy(update={"backend": "aer"})

    @property
    def spending(self) -> Spending:
        return Spending(self.max_seconds, self.confirm, self.dry_run, self.detach)


class Goal(Section):
    """The loss to verify and the budget. NumPy's numbers become Python's."""

    epsilon: Annotated[Number, Field(ge=1e-5, le=1)] | None = None
    """An error rate, or a share of the variance. None is the default, which follows the target."""
    copies: Annotated[Count, Field(ge=1, le=limits.COPIES)] | None = None


class NeuronGoal(Goal):
    """A neuron's epsilon is in the target's own units, squared, so any size can make sense."""

    epsilon: Annotated[Positive, Field(ge=1e-100, le=1e100)] | None = None
