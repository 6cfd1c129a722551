"""Exact outcome probabilities, where they fit in a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpn import limits
from qpn.model.arrays import Floats, Integers
from qpn.model.readouts import Readout, ShiftReadout
from qpn.neurons.emulation.accumulator import Words
from qpn.neurons.emulation.drawing import chunks, power
from qpn.neurons.emulation.labels import LabelMeasurement, LookupLabel, WaveLabel
from qpn.neurons.emulation.pairs import series_probabilities
from qpn.neurons.emulation.tables import require_bits, transform
from qpn.neurons.states import ExampleState

# Amplitudes that one call may work through, a few at a time.
_WORK_BITS = 28


def outcome_probabilities(state: ExampleState, readout: Readout) -> Floats:
    """An array with an axis for each window, or the test bit, and a last one: kept, discarded."""
    require_bits(sum(readout.outcome_widths), limits.TABLE_BITS, "measured bits")
    label = state.emulated_label
    if isinstance(label, WaveLabel) and state.distribution.is_product:
        kept, total = series_probabilities(state, label, readout)
    else:
        inputs = sum(marginal.bits for marginal in state.marginals)
        require_bits(inputs, limits.TABLE_BITS, "input bits")
        kept = grid_probabilities(state, label, readout, np.zeros(1, dtype=np.int64))[0]
        total = _traced_probabilities(state, label, readout, inputs)
    if not readout.filtered:
        kept = total
    return np.maximum(np.stack([kept, total - kept], axis=-1), 0)


def grid_probabilities(
    state: ExampleState, label: LabelMeasurement, readout: Readout, outcomes: Integers
) -> Floats:
    """The probability of each of these label outcomes, on the first axis, with each reading."""
    totals = _grid_totals(state, label)
    amplitudes = label.amplitudes(outcomes.reshape(-1, *[1] * len(state.marginals)), totals)
    return _measure(amplitudes, state, readout)


def _traced_probabilities(
    state: ExampleState, label: WaveLabel | LookupLabel, readout: Readout, inputs: int
) -> Floats:
    """The probability of each reading, with the label traced out."""
    if isinstance(label, WaveLabel) or state.label_bits is None:
        outcomes = np.arange(label.outcomes)[:, None]
        return np.sum([grid_probabilities(state, label, readout, one)[0] for one in outcomes], 0)
    values = label.values_at(_grid_totals(state, label))
    used = np.unique(values).reshape(-1, *[1] * values.ndim)
    require_bits(inputs + (len(used) - 1).bit_length(), _WORK_BITS, "input and label bits")
    parts = (values == used[part] for part in chunks(len(used), values.size))
    return np.asarray(sum(_measure(part, state, readout).sum(axis=0) for part in parts))


def _grid_totals(state: ExampleState, label: LabelMeasurement) -> Words:
    accumulator = label.accumulator
    totals = accumulator.offset
    for coordinate, marginal in enumerate(state.marginals):
        moves = accumulator.moves(coordinate, np.arange(marginal.size))
        totals = np.expand_dims(totals, coordinate + 1) + moves
    return totals[0]


def _measure(labels: NDArray[Any], state: ExampleState, readout: Readout) -> Floats:
    """From label amplitudes on the grid to the probabilities of readings, after a first axis."""
    amplitudes, count = labels * np.sqrt(state.distribution.probabilities), len(state.marginals)
    if isinstance(readout, ShiftReadout):
        shift = readout.shift % state.marginals[readout.coordinate].size
        moved = np.roll(amplitudes, shift, axis=1 + readout.coordinate)
        moved.swapaxes(0, 1 + readout.coordinate)[:shift] *= readout.wrap
        branches = np.stack([amplitudes + moved, amplitudes - moved], axis=1) / 2
        return power(branches).reshape(len(labels), 2, -1).sum(axis=2)
    for window in readout.windows:
        amplitudes = transform(amplitudes, 1 + window.coordinate, window)
    return power(amplitudes).sum(axis=tuple(range(1, 1 + count)))
