"""Exact outcome probabilities, where they fit in a table."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from qpn import limits
from qpn.backends.emulator.accumulator import Words
from qpn.backends.emulator.drawing import chunks, power
from qpn.backends.emulator.labels import Label, LookupLabel, SeriesLabel, label_of
from qpn.circuits.neuron_experiment import NeuronExperiment
from qpn.errors import TooLargeError
from qpn.model.arrays import Complexes, Floats, Integers
from qpn.model.readouts import FourierReadout, Readout, ShiftReadout, Window
from qpn.model.states import ExampleState

# Amplitudes that one call may work through, a few at a time.
_WORK_BITS = 28


def outcome_probabilities(experiment: NeuronExperiment) -> Floats:
    """An array with an axis for each window, or the test bit, and a last one: kept, discarded."""
    state, readout = experiment.state, experiment.readout
    _require(sum(experiment.outcome_widths), limits.TABLE_BITS, "measured bits")
    label = label_of(state)
    if isinstance(label, SeriesLabel):
        kept, total = _series_probabilities(state, label, readout)
    else:
        inputs = sum(marginal.bits for marginal in state.marginals)
        _require(inputs, limits.TABLE_BITS, "input bits")
        kept = grid_probabilities(state, label, readout, np.zeros(1, dtype=np.int64))[0]
        total = _traced_probabilities(state, label, readout, inputs)
    if isinstance(readout, FourierReadout) and not readout.filtered:
        kept = total
    return np.maximum(np.stack([kept, total - kept], axis=-1), 0)


def _require(bits: int, most: int, what: str) -> None:
    if bits > most:
        raise TooLargeError(
            f"exact probabilities need at most {most} {what}, not {bits}. Use fewer bits or "
            "coordinates, or take shots."
        )


def grid_probabilities(
    state: ExampleState, label: Label, readout: Readout, outcomes: Integers
) -> Floats:
    """The probability of each of these label outcomes, on the first axis, with each reading."""
    totals = _grid_totals(state, label)
    amplitudes = label.amplitudes(outcomes.reshape(-1, *[1] * totals.ndim), totals)
    return _measure(amplitudes, state, readout)


def _traced_probabilities(
    state: ExampleState, label: LookupLabel, readout: Readout, inputs: int
) -> Floats:
    """The probability of each reading, with the label traced out."""
    if state.label_bits is None:
        return grid_probabilities(state, label, readout, np.arange(2)).sum(axis=0)
    values = label.values_at(_grid_totals(state, label))
    used = np.unique(values).reshape(-1, *[1] * values.ndim)
    _require(inputs + (len(used) - 1).bit_length(), _WORK_BITS, "input and label bits")
    parts = (values == used[part] for part in chunks(len(used), values.size))
    return np.asarray(sum(_measure(part, state, readout).sum(axis=0) for part in parts))


def _grid_totals(state: ExampleState, label: Label) -> Words:
    accumulator = label.accumulator
    totals = np.array([accumulator.offset], dtype=accumulator.word)
    for coordinate, marginal in enumerate(state.marginals):
        step = accumulator.increments[coordinate : coordinate + 1]
        totals = totals[..., None] + accumulator.times(np.arange(marginal.size), step)
    return totals[0]


def _measure(labels: NDArray[Any], state: ExampleState, readout: Readout) -> Floats:
    """From label amplitudes on the grid to the probabilities of readings, after a first axis."""
    amplitudes, count = labels, len(state.marginals)
    for coordinate, marginal in enumerate(state.marginals):
        roots = np.sqrt(marginal.probabilities)
        amplitudes = amplitudes * roots.reshape(-1, *[1] * (count - coordinate - 1))
    if isinstance(readout, ShiftReadout):
        shift = readout.shift % state.marginals[readout.coordinate].size
        moved = np.roll(amplitudes, shift, axis=1 + readout.coordinate)
        branches = np.stack([amplitudes + moved, amplitudes - moved], axis=1) / 2
        return power(branches).reshape(len(labels), 2, -1).sum(axis=2)
    # Each window's bits go to a new last axis, and the rest of its register stays in place.
    for window in readout.windows:
        amplitudes = _transform(amplitudes, 1 + window.coordinate, window)
    return power(amplitudes).sum(axis=tuple(range(1, 1 + count)))


def _transform(amplitudes: NDArray[Any], axis: int, window: Window) -> Complexes:
    size, before, after = 1 << window.bits, amplitudes.shape[:axis], amplitudes.shape[axis + 1 :]
    split = amplitudes.reshape(math.prod(before), -1, size, math.prod(after) << window.low)
    split = split.swapaxes(2, 3)
    if window.dither:
        split = split * np.exp(-2j * np.pi * window.dither / size * np.arange(size))
    return fft.fft(split, norm="ortho").reshape(*before, -1, *after, size)


def _series_probabilities(
    state: ExampleState, label: SeriesLabel, readout: Readout
) -> tuple[Floats, Floats]:
    """Kept and total probabilities. For each pair of harmonics they factor over coordinates."""
    accumulator, harmonics = label.accumulator, label.harmonics
    if isinstance(readout, ShiftReadout):
        measured = {readout.coordinate: readout}
    else:
        measured = {window.coordinate: window for window in readout.windows}
    start = label.matrix[0] * label.waves(np.array([accumulator.offset], accumulator.word))[0]
    pairs = np.outer(start, start.conj())
    factors = {}
    for coordinate, marginal in enumerate(state.marginals):
        step = accumulator.increments[coordinate : coordinate + 1]
        if coordinate not in measured and marginal.is_uniform:
            pairs = pairs * _uniform_pairs(label, step, marginal.bits)
            continue
        _require(marginal.bits, limits.TABLE_BITS, "bits in a coordinate")
        waves = label.waves(accumulator.times(np.arange(marginal.size), step)).T
        waves = waves * np.sqrt(marginal.probabilities)
        part = measured.get(coordinate)
        if part is None:
            pairs = pairs * (waves @ waves.conj().T)
        elif isinstance(part, Window):
            factors[coordinate] = _transform(waves, 1, part)
        else:
            moved = np.roll(waves, part.shift % marginal.size, axis=1)
            factors[coordinate] = np.stack([waves + moved, waves - moved], axis=2) / 2

    kept, total = np.zeros(()), np.zeros(())
    for row, share in enumerate(power(label.matrix).sum(axis=0)):
        products = np.ones(len(harmonics), dtype=complex)
        for coordinate in measured:
            factor = factors[coordinate]
            crossed = np.einsum("ry,jry->jy", factor[row], factor.conj())
            products = np.einsum("j...,jy->j...y", products, crossed)
        kept = kept + np.tensordot(pairs[row], products, 1).real
        total = total + share * products[row].real
    return kept, total


def _uniform_pairs(label: SeriesLabel, step: Words, bits: int) -> Complexes:
    """The inner products of the harmonics' waves on a uniform register, one qubit at a time."""
    waves = label.waves(label.accumulator.times(1 << np.arange(bits), step))
    return ((1 + waves[:, :, None] * waves[:, None].conj()) / 2).prod(axis=0)
