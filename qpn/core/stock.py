"""Classical examples of a state that can only be measured.

Copies are measured ahead of need, so that round trips stay few. Each is handed out once, to the
default epsilon, the learner or the final check, so the check's examples are fresh.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpn.backends.base import Backend, Request
from qpn.circuits.box import Box, BoxExperiment
from qpn.core.check import Check, Examiner
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans
from qpn.progress import report

KIND = "examples"
"""The kind of such a readout in a run folder."""
# Gives a cosine's variance to about 4%, which is enough for a default.
_PILOT_EXAMPLES = 256
# Copies that must all agree for the target to look constant.
_PATIENCE = 8192
# Further round trips that an open verdict may take, and the least that each adds to all so far.
_CHECK_TRIPS, _GROWTH = 2, 1.5
# On a short budget, the most of the first batch that the check and the pilot may keep.
_CHECK_SHARE, _PILOT_SHARE = 0.8, 1 / 16
_FEWEST_COPIES = 32
_WORTH_A_LOOK = 0.1
_UNSEEN_BOND = (
    "\nThat is a guess, as qpn does not look into your circuit, and cannot emulate it either. To "
    'have Aer try, give it a profile with method = "matrix_product_state" under [options].'
)

Decode = Callable[[Booleans], tuple[NDArray[Any], NDArray[Any]]]
"""From measured rows to inputs and labels."""


@dataclass(frozen=True)
class Needs:
    """The examples that a run expects to use, and the most of a budget that they may take."""

    learner: int
    check: int
    budget_share: float

    @property
    def first_batch(self) -> int:
        return _PILOT_EXAMPLES + self.learner + self.check


def check_backend(box: Box, backend: Backend) -> None:
    """A readout alone would run anywhere, and measure nothing but |0>."""
    if box.circuit is None and not backend.is_offline:
        raise InputError(
            f"the target has no circuit, so its state is prepared elsewhere, and {backend.name} "
            "cannot run it. Use --backend offline, or give the circuit."
        )


class Stock:
    """Measured copies that are not yet used.

    Args:
        box: The state.
        measure: Runs requests with their readouts, and counts their shots as measured copies.
        allowance: The copies that may still be taken, or None if there is no budget.
        decode: Turns rows into examples.
    """

    def __init__(
        self,
        box: Box,
        measure: Callable[[list[Request], list[dict[str, object]]], list[Booleans]],
        allowance: Callable[[], int | None],
        decode: Decode,
    ) -> None:
        self._box, self._measure, self._allowance, self._decode = box, measure, allowance, decode
        self._rows: Booleans = np.zeros((0, box.num_qubits), bool)
        self._used = self._reserved = self._trips = 0
        self._most_for_pilot = _PATIENCE
        self.checked = 0
        """The copies that went to the default epsilon and the check."""
        self.ran_short = False
        """Whether the check wanted more copies than it could have."""

    @property
    def rows(self) -> Booleans:
        """All copies measured so far, used or not."""
        return self._rows

    def add(self, rows: Booleans) -> None:
        self._rows = np.concatenate([self._rows, rows])

    def open(self, needs: Needs) -> None:
        """Take the first batch, less any copies that a resumed run has."""
        first, budget = needs.first_batch, self._allowance()
        if budget is not None:
            first = min(first, len(self._rows) + int(needs.budget_share * budget))
            self._most_for_pilot = min(_PILOT_EXAMPLES, int(_PILOT_SHARE * first))
        if first < _FEWEST_COPIES:
            least = int(_FEWEST_COPIES / needs.budget_share) + 1
            raise InputError(
                "copies: a circuit target's examples are measured copies too, and this budget "
                f"leaves {first} for them. Give at least {least}."
            )
        self._reserved = min(needs.check, int(_CHECK_SHARE * first))
        self.fill(first)

    def fill(self, total: int) -> None:
        self._buy(total - len(self._rows))

    @property
    def spare(self) -> int:
        """The copies in stock that a learner may have."""
        return max(0, len(self._rows) - self._used - self._reserved)

    def for_learner(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """`count` examples, or fewer if a budget has no more."""
        return self._decode(self._take(count, self._reserved))

    def default_epsilon(self, *, binary: bool) -> float:
        most = self._most_for_pilot
        draw = partial(self._for_examiner, keep=self._reserved)
        examiner = Examiner(draw, binary=binary, patience=most, pilot=min(most, _PILOT_EXAMPLES))
        return examiner.default_epsilon()

    def check(
        self, predict: Callable[[Any], Any], epsilon: float, *, binary: bool, **terms: Any
    ) -> Check:
        """The final check. `terms` are those of `Examiner.check`."""
        draw = partial(self._for_examiner, keep=0, last_trip=self._trips + _CHECK_TRIPS)
        check = Examiner(draw, binary=binary, patience=_PATIENCE).check(predict, epsilon, **terms)
        is_flat = check.looks_constant and not np.ptp(self._decode(self._rows)[1].astype(float))
        return replace(check, looks_constant=is_flat)

    def _for_examiner(
        self, count: int, keep: int, last_trip: int | None = None
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        # A look at what is in stock may settle the question, and saves a round trip.
        if _WORTH_A_LOOK * count <= (held := len(self._rows) - self._used - keep) < count:
            count = held
        rows = self._take(count, keep, may_buy=self._trips != last_trip)
        self.checked += len(rows)
        self.ran_short = len(rows) < count
        if len(rows):
            yield self._decode(rows)

    def _take(self, count: int, keep: int, *, may_buy: bool = True) -> Booleans:
        if may_buy and (short := self._used + count + keep - len(self._rows)) > 0:
            ahead = int(_GROWTH * len(self._rows)) if self._allowance() is None else 0
            self._buy(max(short, ahead))
        start = self._used
        self._used = max(start, min(start + count, len(self._rows) - keep))
        return self._rows[start : self._used]

    def _buy(self, count: int) -> None:
        budget = self._allowance()
        if (count := count if budget is None else min(count, budget)) > 0:
            report(f"Measuring {count:,} copies as they are")
            readout = {"kind": KIND, "shots": count, "circuits": 1}
            try:
                self.add(self._measure([Request(BoxExperiment(self._box), count)], [readout])[0])
            except TooLargeError as error:
                raise TooLargeError(f"{error}{_UNSEEN_BOND * ('Aer' in str(error))}") from None
            self._trips += 1
