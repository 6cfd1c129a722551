"""Compiling a circuit for Clifft, judging what its shots will cost, and taking them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from qiskit.circuit import Clbit

from qpn import interrupts, limits
from qpn.backends.base import Batch, Request
from qpn.backends.clifft.text import clifft_text
from qpn.backends.device.operations import Operation, width_of
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans

# Fitted to runs on one core, and good to a factor of about 3.
_OPERATION_SECONDS = 1e-4
_ACTION_SECONDS, _AMPLITUDE_SECONDS = 2e-9, 3e-10
# Below this many amplitudes in all shots, a search for a narrower order costs more than it saves.
_WORTH_SEARCHING = 2**17
_AMPLITUDE_BYTES = 16
_BITS_AT_ONCE = 2**26


def has_clifft() -> bool:
    return find_spec("clifft") is not None


def require_clifft() -> None:
    if not has_clifft():
        raise InputError(
            "Clifft is not installed. It comes with qpn on Python 3.12 and later. Install qpn "
            "there, or use aer."
        )


class Program:
    """The measurement of `bits`, compiled with as much care as so many `shots` repay.

    The operations must come from `on_few_qubits`: Clifft's own passes do not find that order.
    """

    def __init__(self, operations: Sequence[Operation], bits: Sequence[Clbit], shots: int) -> None:
        clifft = import_module("clifft")
        text, places = clifft_text(operations)
        self._operations, self._columns = len(operations), [places.get(bit, -1) for bit in bits]
        quick = clifft.HirPassManager()
        for each in "PeepholeFusionPass", "StatevectorSqueezePass", "ActiveWidthSchedulePass":
            quick.add(getattr(clifft, each)())
        # Each further effort takes about three times as long, and may find a narrower order.
        efforts = [{"hir_passes": passes, "reconstruction": False} for passes in (None, quick)]
        self.active_width = width_of(operations)
        """A shot holds 2**active_width amplitudes."""
        first = int(shots << self.active_width >= _WORTH_SEARCHING)
        for options in [*efforts[first:], {}]:
            with suppress(OverflowError), interrupts.abrupt():
                self._program = clifft.compile(text, **options)
                self.active_width = self._program.peak_active_width
                if shots << self.active_width < _WORTH_SEARCHING:
                    break
        if _AMPLITUDE_BYTES << self.active_width > limits.AER_BYTES:
            raise TooLargeError(
                f"a circuit is too entangled for Clifft to simulate in {limits.AER_BYTES >> 30} "
                "GiB. Use the backend aer or emulator, or a problem with fewer bits."
            )

    def seconds(self, shots: int) -> float:
        """The time to compile a circuit like this one, and take its shots."""
        action = _ACTION_SECONDS + _AMPLITUDE_SECONDS * 2**self.active_width
        return self._operations * _OPERATION_SECONDS + shots * self._program.num_actions * action

    def sample(self, shots: int, rng: np.random.Generator) -> Booleans:
        clifft, columns = import_module("clifft"), np.array(self._columns)
        bits = np.zeros((shots, len(columns)), dtype=bool)
        at_once = max(1, _BITS_AT_ONCE // max(1, self._program.num_measurements))
        # Clifft may group shots by their faults.
        for rows in np.split(rng.permutation(shots), range(at_once, shots, at_once)):
            with interrupts.abrupt():
                result = clifft.sample(self._program, len(rows), seed=int(rng.integers(2**62)))
            record = np.pad(result.measurements, ((0, 0), (0, 1)))  # A bit never measured is 0.
            bits[rows] = record[:, columns]
        return bits


def stand_ins(
    batch: Batch, compiled: Callable[[Request], Program]
) -> tuple[dict[int, Program], float]:
    """The first circuit of each size, by its place, and the seconds that they forecast for all."""
    firsts, seconds = {}, 0.0
    for places in batch.by_size():
        firsts[places[0]] = first = compiled(batch.requests[places[0]])
        seconds += sum(first.seconds(batch.requests[place].shots) for place in places)
    if seconds > limits.AER_SECONDS:
        raise TooLargeError(
            f"Clifft would need about {seconds / 3600:,.0f} hour(s) for one batch. Use --backend "
            "emulator, or fewer copies or bits."
        )
    return firsts, seconds
