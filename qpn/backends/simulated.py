"""What a profile and a dry run add to any simulator."""

import numpy as np

from qpn.backends.base import Backend, Batch
from qpn.errors import RunPaused
from qpn.model.arrays import Booleans


class ProfiledSimulator(Backend):
    """Flips each measured bit with the chance `readout`, or stops at the plan of a dry run."""

    def __init__(
        self,
        inner: Backend,
        description: str | dict[str, object],
        *,
        readout: float = 0.0,
        dry_run: bool = False,
    ) -> None:
        self.name, self.emulated = inner.name, inner.emulated
        self._inner, self._description = inner, description
        self._readout, self._dry_run = readout, dry_run

    def run(self, batch: Batch) -> list[Booleans]:
        if self._dry_run:
            raise RunPaused(f"{self.plan(batch)}\nDry run: nothing was run.")
        outcomes = self._inner.run(batch)
        if not self._readout:
            return outcomes
        # Far along the batch's stream, so that the flips are independent of the shots.
        rng = np.random.Generator(np.random.PCG64(batch.seed).jumped())
        return [bits ^ (rng.random(bits.shape, np.float32) < self._readout) for bits in outcomes]

    def plan(self, batch: Batch) -> str:
        return self._inner.plan(batch)

    def description(self) -> str | dict[str, object]:
        return self._description
