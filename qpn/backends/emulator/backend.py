"""The emulator as a backend."""

from collections.abc import Hashable

import numpy as np

from qpn.backends.base import Backend, Batch
from qpn.circuits.experiment import Experiment
from qpn.model.arrays import Booleans, Floats


def sampling_error(experiment: Experiment) -> float:
    """A bound on the total variation distance between an emulated shot and an ideal one."""
    return experiment.emulation_error


def outcome_probabilities(experiment: Experiment) -> Floats:
    """An array with an axis for each window, or the test bit, and a last one: kept, discarded.

    It needs at most 20 measured bits, and for a register label at most 20 input bits in all.
    """
    return experiment.outcome_probabilities()


class EmulatorBackend(Backend):
    """Draws what an ideal device would measure, within the error that docs/emulator.md states."""

    name = "emulator"
    emulated = True
    spends_device_time = False

    def description(self) -> str:
        return self.name

    def run(self, batch: Batch) -> list[Booleans]:
        rng, requests = np.random.default_rng(batch.seed), batch.requests
        groups: dict[Hashable, list[int]] = {}
        for place, request in enumerate(requests):
            groups.setdefault(request.experiment.emulation_group, []).append(place)
        results: dict[int, Booleans] = {}
        for places in groups.values():
            experiments = [requests[place].experiment for place in places]
            drawn = experiments[0].emulate(experiments, [requests[k].shots for k in places], rng)
            results.update(zip(places, drawn, strict=True))
        return [results[place] for place in range(len(requests))]
