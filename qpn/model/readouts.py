"""The measurements that a learner may ask for on a copy of the example state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpn.arguments import checked_dataclass
from qpn.errors import InputError
from qpn.model.arrays import Booleans, Floats, Integers


@checked_dataclass
@dataclass(frozen=True)
class Window:
    """Some adjacent bits of one coordinate, to be measured in the Fourier basis.

    With `q = 2**bits` and m the value of those bits, outcome y projects on the plane wave
    `exp(2 pi i m (y + dither) / q)`. A frequency of f cycles per unit of m peaks at
    `y + dither = f q`, modulo q.

    Args:
        coordinate: Its index, from 0.
        bits: How many bits are transformed. The coordinate's others are traced out.
        low: The least significant of them.
        dither: Moves every outcome's frequency by this part of a bin, by phase gates alone.

    Example:
        >>> import qpn
        >>> qpn.Window(0, bits=3, low=5)  # The top three of eight bits.
        Window(coordinate=0, bits=3, low=5, dither=0.0)
    """

    coordinate: int
    bits: int
    low: int = 0
    dither: float = 0.0


@dataclass(frozen=True, eq=False)
class Shots:
    """The decoded shots of one readout.

    `outcomes` has a row for each shot, with y for each window or the Hadamard test's one bit.
    `kept` marks the shots whose label read 0.
    """

    outcomes: Integers
    kept: Booleans


class _Measurement(ABC):
    filtered: bool

    @property
    @abstractmethod
    def coordinates(self) -> list[int]: ...

    @property
    @abstractmethod
    def outcome_widths(self) -> list[int]:
        """The bits of each outcome, but for the label's."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The readout as a run folder holds it."""

    def decode(self, bits: Booleans) -> Shots:
        """Numbers from rows of each outcome's bits, least significant first, then the label's."""
        widths = np.array(self.outcome_widths)
        starts, total = np.cumsum(widths) - widths, widths.sum()
        places = np.arange(total) - np.repeat(starts, widths)
        outcomes = np.add.reduceat(bits[:, :total].astype(np.int64) << places, starts, axis=1)
        return Shots(outcomes, np.asarray(~bits[:, total:].any(axis=1)))


@checked_dataclass
@dataclass(frozen=True)
class FourierReadout(_Measurement):
    """Fourier sampling: transform some windows of the inputs, and trace out the rest.

    Args:
        windows: At most one for each coordinate. A shot has an outcome for each.
        filtered: Measure the label too, a register label after its filter, and keep the shots in
            which it reads 0. If False, the label is traced out, as in textbook period finding, and
            every shot is kept.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.device_problem(), "emulator", seed=1)
        >>> [shots] = oracle.sample([(qpn.FourierReadout((qpn.Window(0, bits=5),)), 1000)])
        >>> sizes = [min(y, 32 - y) for y in shots.outcomes[shots.kept, 0].tolist()]
        >>> max(sizes, key=sizes.count)  # Nearest to 32 * step * w_0 = 2.92.
        3
    """

    windows: tuple[Window, ...]
    filtered: bool = True

    @property
    def coordinates(self) -> list[int]:
        return [window.coordinate for window in self.windows]

    @property
    def outcome_widths(self) -> list[int]:
        return [window.bits for window in self.windows]

    def describe(self) -> dict[str, Any]:
        return {"kind": "fourier", "filtered": self.filtered, "windows": [*map(vars, self.windows)]}


@checked_dataclass
@dataclass(frozen=True)
class ShiftReadout(_Measurement):
    """A Hadamard test of the cyclic shift of one coordinate (D.49), with the label filtered.

    A kept shot reads 0 with probability `(1 + C(shift) / C(0)) / 2`.

    Args:
        coordinate: Its index, from 0.
        shift: T, in grid steps. It is taken modulo the grid's size.
        wrap: 1, or -1 to negate the inputs that the shift carries round the grid. That takes only
            phase gates, and serves where those inputs would cancel the others.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.device_problem(), "emulator", seed=1)
        >>> [shots] = oracle.sample([(qpn.ShiftReadout(0, shift=11), 1000)])  # About one period.
        >>> float(shots.outcomes[shots.kept].mean()) < 0.1
        True
    """

    coordinate: int
    shift: int
    wrap: int = 1
    filtered = True

    def __post_init__(self) -> None:
        if self.wrap not in (1, -1):
            raise InputError(f"wrap: must be 1 or -1, but is {self.wrap}.")

    @property
    def coordinates(self) -> list[int]:
        return [self.coordinate]

    @property
    def outcome_widths(self) -> list[int]:
        return [1]

    def describe(self) -> dict[str, Any]:
        return {"kind": "shift-test", **vars(self)}


Readout = FourierReadout | ShiftReadout
Measurements = Sequence[tuple[Readout, Shots]]
"""Readouts with their shots: all that an estimator works from."""


def decode_saved(description: dict[str, Any], bits: Booleans) -> list[tuple[Readout, Shots]]:
    """A saved readout with its shots, or nothing if it is of an unknown kind."""
    readout: Readout
    if description["kind"] == "fourier":
        windows = tuple(Window(**window) for window in description["windows"])
        readout = FourierReadout(windows, description["filtered"])
    elif description["kind"] == "shift-test":
        wrap = description.get("wrap", 1)
        readout = ShiftReadout(description["coordinate"], description["shift"], wrap)
    else:
        return []
    return [(readout, readout.decode(bits))]


@dataclass(frozen=True, eq=False)
class OutcomeHistogram:
    """The kept Fourier outcomes of one coordinate, as signed positions in bins, with weights."""

    positions: Floats
    weights: Floats
