"""All that a periodic-neuron learner can see and do, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from qpn.model.arrays import Floats
from qpn.model.readouts import Readout, Shots
from qpn.model.series import Neuron
from qpn.model.setting import Setting


class NeuronAccess(Protocol):
    """The oracle, as a learner sees it."""

    @property
    def setting(self) -> Setting: ...

    @property
    def remaining(self) -> int | None:
        """The copies left in the budget, if there is one."""

    def sample(self, requests: Sequence[tuple[Readout, int]]) -> list[Shots]:
        """Spend the given number of copies on each readout, in one round trip."""

    def draw_examples(self, count: int) -> tuple[Floats, Floats]:
        """Classical examples: x of shape (count, dimension), and g(x)."""


@dataclass(frozen=True, eq=False)
class Learned:
    """A learner's hypothesis. Whether it is verified is not the learner's to say."""

    neuron: Neuron
    gradient_steps: int = 0
    notes: tuple[str, ...] = field(default=())
    """Sentences for the user, such as why the learner gave up."""
