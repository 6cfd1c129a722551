"""The circuits that a caller can ask of a problem, with their arguments checked."""

import math
from collections.abc import Iterable

from qpn.circuits.gates import whole_number
from qpn.errors import InputError
from qpn.model.problem import Problem
from qpn.model.readouts import FourierReadout, ShiftReadout, Window

KINDS = ("inputs", "state", "fourier", "shift-test")

Coordinates = int | Iterable[int] | None


def fourier_readout(
    problem: Problem, coordinates: Coordinates = None, dither: float = 0.0, filtered: bool = True
) -> FourierReadout:
    """Of whole coordinates, by default all."""
    setting = problem.setting
    listed = _listed(problem, range(setting.dimension) if coordinates is None else coordinates)
    if not math.isfinite(dither):
        raise InputError("dither must be a finite number of bins.")
    return FourierReadout(tuple(Window(k, setting.bits, dither=dither) for k in listed), filtered)


def shift_readout(problem: Problem, shift: int = 1, coordinate: Coordinates = None) -> ShiftReadout:
    first, *others = _listed(problem, 0 if coordinate is None else coordinate)
    if others:
        raise InputError("a shift test moves one coordinate. Give only one.")
    return ShiftReadout(first, whole_number("shift", shift))


def _listed(problem: Problem, coordinates: int | Iterable[int]) -> list[int]:
    listed = list(coordinates) if isinstance(coordinates, Iterable) else [coordinates]
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f"give at least one coordinate and none twice, not {listed}.")
    return [whole_number("coordinate", k, 0, problem.setting.dimension - 1) for k in listed]
