"""Multiplexed rotations: a rotation of one qubit by an angle that other qubits select.

The angles are a sum of parities of the controls (their Walsh series). CX gates gather each parity
on the target in turn, in Gray-code order, so that a dense series costs one CX a term.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from qiskit.circuit import CircuitInstruction, Parameter, QuantumCircuit, Qubit
from qiskit.circuit.library import CXGate

from qpn.circuits.qiskit_internals import append, append_standard
from qpn.model.arrays import Floats, Integers

_NEGLIGIBLE_ANGLE = 1e-13
_CX = CircuitInstruction(CXGate())


def walsh_coefficients(values: Floats) -> Floats:
    """The c with values[x] = sum_m c[m] (-1)**popcount(m & x)."""
    series = np.asarray(values, dtype=float)
    for _ in range(series.size.bit_length() - 1):
        even, odd = series[0::2], series[1::2]
        series = np.concatenate([even + odd, even - odd])
    return series / series.size


def gray_code(bits: int) -> Integers:
    order = np.arange(1 << bits)
    return order ^ (order >> 1)


def gray_terms(coefficients: Floats) -> tuple[Integers, Floats]:
    """The parity masks and angles of the terms that are not negligible, in Gray-code order."""
    masks = gray_code(coefficients.size.bit_length() - 1)
    masks = masks[np.abs(coefficients[masks]) > _NEGLIGIBLE_ANGLE]
    return masks, coefficients[masks]


def free_start_terms(coefficients: Floats) -> tuple[Integers, Floats]:
    """The same backwards and never empty, for a target in |+>, which holds any parity for free."""
    masks, angles = gray_terms(coefficients)
    return (masks[::-1], angles[::-1]) if masks.size else (np.zeros(1, np.int64), np.zeros(1))


def append_walk(
    circuit: QuantumCircuit,
    axis: Literal["y", "z"],
    masks: Integers,
    angles: Floats,
    controls: Sequence[Qubit],
    target: Qubit,
    *,
    start: int = 0,
) -> None:
    """Rotate by each angle while the target holds the parity of the controls in its mask.

    The target holds the parity `start` on entry and none on exit.
    """
    flips = [_CX.replace(qubits=(control, target)) for control in controls]
    rotation, held = f"r{axis}", start
    for mask, angle in zip([*masks.tolist(), 0], [*angles.tolist(), 0.0], strict=True):
        change, held = held ^ mask, mask
        while change:
            append(circuit, flips[(change & -change).bit_length() - 1])
            change &= change - 1
        if isinstance(angle, Parameter) or angle:
            append_standard(circuit, rotation, (target,), (angle,))


def append_multiplexed(
    circuit: QuantumCircuit,
    axis: Literal["y", "z"],
    angles: Floats,
    controls: Sequence[Qubit],
    target: Qubit,
) -> None:
    """Rotate the target by angles[x], where the little-endian controls hold x."""
    append_walk(circuit, axis, *gray_terms(walsh_coefficients(angles)), controls, target)
