"""An oracle for readouts of a labelled example state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qpn import limits
from qpn.arguments import checked
from qpn.backends.base import Request
from qpn.backends.registry import BackendLike, open_backend
from qpn.core.oracle import Oracle
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans
from qpn.model.readouts import Measurements, Readout, ShiftReadout, Shots, decode_saved
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.oracles.slicing import Part
from qpn.neurons.states import ExampleState


class StateOracle(Oracle):
    """Measures copies of one example state."""

    def __init__(
        self, state: ExampleState, backend: BackendLike, *, seed: int | None, budget: int | None
    ) -> None:
        super().__init__(open_backend(backend), seed=seed, budget=budget)
        self._state = state
        self._record: list[tuple[Readout, Shots]] = []

    @property
    def record(self) -> Measurements:
        """Every readout sampled so far with its shots, those of a resumed run included."""
        return tuple(self._record)

    @checked
    def sample(self, requests: Sequence[tuple[Readout, int]]) -> list[Shots]:
        """Spend the given number of copies on each readout, in one round trip.

        Returns:
            The shots of each request. Their `outcomes` have a row for each shot, with y for each
            window or the Hadamard test's bit, and `kept` marks those whose label read 0.
        """
        samples = self._measure(requests)
        self._record += zip((readout for readout, _ in requests), samples, strict=True)
        return samples

    def _remember(self, readout: dict[str, Any], bits: Booleans) -> None:
        self._record += decode_saved(readout, bits)

    def _measure(self, requests: Sequence[tuple[Readout, int]]) -> list[Shots]:
        for readout, shots in requests:
            self._check(readout, shots)
        self._afford(sum(shots for _, shots in requests))
        self._check_batch_size(
            [(n, NeuronExperiment(self._state, r).num_bits) for r, n in requests]
        )
        splits = [self._split(readout, shots) for readout, shots in requests]
        batch = [Request(experiment, len(rows)) for parts in splits for experiment, rows in parts]
        record = [
            readout.describe() | {"shots": shots, "circuits": len(parts)}
            for (readout, shots), parts in zip(requests, splits, strict=True)
        ]
        returned = iter(self._run(batch, record))
        samples = []
        for (readout, _), parts in zip(requests, splits, strict=True):
            # A part may have more label bits than another, but all must read 0.
            width, pieces = sum(readout.outcome_widths), [next(returned) for _ in parts]
            if len({bits.shape[1] for bits in pieces}) > 1:
                pieces = [np.c_[bits[:, :width], bits[:, width:].any(axis=1)] for bits in pieces]
            order = np.argsort(np.concatenate([rows for _, rows in parts]))
            samples.append(readout.decode(np.concatenate(pieces)[order]))
        return samples

    def _split(self, readout: Readout, shots: int) -> list[Part]:
        return [(NeuronExperiment(self._state, readout), np.arange(shots))]

    def _check(self, readout: Readout, shots: int = 1) -> None:
        marginals = self._state.marginals
        if shots < 1:
            raise InputError(f"a readout needs at least 1 shot, not {shots}.")
        if marginals[0].bits > limits.LEARNABLE_COORDINATE_BITS:
            raise TooLargeError(
                f"inputs.bits: shots are decoded for at most {limits.LEARNABLE_COORDINATE_BITS} "
                "bits a coordinate. Use fewer."
            )
        used = readout.coordinates
        if (
            not used
            or len(set(used)) < len(used)
            or not 0 <= min(used) <= max(used) < len(marginals)
        ):
            raise InputError(
                f"a readout needs distinct coordinates from 0 to {len(marginals) - 1}."
            )
        for window in () if isinstance(readout, ShiftReadout) else readout.windows:
            if not 0 <= window.low < window.low + window.bits <= marginals[0].bits:
                raise InputError(f"{window} does not fit a register of {marginals[0].bits} bits.")
