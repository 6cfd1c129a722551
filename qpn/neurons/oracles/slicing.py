"""Smaller circuits for readouts that trace most of the inputs out.

An input bit that nothing acts on may as well be measured first. So those bits are drawn
classically, afresh for each shot, and the circuit holds only the rest and the label. The outcome
distribution is exactly that of the whole state.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpn.backends.base import Backend
from qpn.model.arrays import Floats, Integers
from qpn.model.bits import moved_bits
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import (
    DensityMarginal,
    Marginal,
    TabulatedMarginal,
    normalised,
)
from qpn.model.noise import LabelNoise
from qpn.model.readouts import Readout, ShiftReadout, Window
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.regression import waves
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.slices import SliceExperiment
from qpn.neurons.states import ExampleState, SeriesState, TableState

Part = tuple[NeuronExperiment, Integers]
"""An experiment, and which of a readout's shots it provides."""

_MOST_SLICE_BITS = 16
# Stands for the amplitude 0, which has no series.
_NEVER_KEPT = 1e-9
# Aer prepares a state of this size in about a second, and reads it in a tenth of that.
_MOST_WHOLE_QUBITS = 20
# Tables are made a cache's worth at a time.
_CHUNK_VALUES = 1 << 16


def is_worth_slicing(state: ExampleState, readout: Readout, *, to_shed_work: bool) -> bool:
    """A register label has few distinct tables, and its whole state is the costly one.

    With `to_shed_work`, a table also replaces an accumulator when nothing is traced out.
    """
    used = sum(window.bits for window in _windows(state, readout))
    whole = sum(marginal.bits for marginal in state.marginals)
    is_smaller = used < whole or (to_shed_work and state.frequency_error > 0)
    is_possible = state.can_be_sliced and state.distribution.is_product and bool(state.label_bits)
    return is_possible and is_smaller and used <= _MOST_SLICE_BITS


def was_sliced(saved: dict[str, Any], setting: Setting) -> bool:
    """Of a readout in a run folder. With a register label, only slices make several circuits."""
    return saved["circuits"] > 1 and bool(setting.label_bits)


def fits_whole(state: ExampleState, backend: Backend) -> bool:
    """An ideal simulator applies a table in one step. With noise, each of its gates would count."""
    is_ideal = backend.emulated or backend.description() == "aer"
    return is_ideal and state.label_gate().num_qubits <= _MOST_WHOLE_QUBITS


def slices(
    state: ExampleState,
    tables: Callable[[Integers, Integers], Integers],
    readout: Readout,
    shots: int,
    rng: np.random.Generator,
) -> list[Part]:
    """One experiment for each distinct slice that the shots fall on.

    `tables` gives the label at each sum of a corner, in a row, and an offset, in a column.
    """
    windows = _windows(state, readout)
    shape = tuple(1 << window.bits for window in windows)
    offsets = np.zeros((np.prod(shape), len(state.marginals)), dtype=np.int64)
    for window, values in zip(windows, np.indices(shape), strict=True):
        offsets[:, window.coordinate] = values.ravel() << window.low
    corners, corner_of_shot = _distinct(state.distribution.draw(shots, rng) & ~offsets[-1])
    # Unless a coordinate is uniform, its other bits change the distribution of a window's.
    shaping = [not state.marginals[w.coordinate].is_uniform for w in windows]
    own_bits, kind_of_corner = _distinct(corners[:, [w.coordinate for w in windows]] * shaping)
    distributions = [
        ProductDistribution(
            tuple(
                _conditional(state.marginals[window.coordinate], window, corner)
                for window, corner in zip(windows, row, strict=True)
            )
        )
        for row in own_bits.tolist()
    ]

    numbers: dict[tuple[int, bytes], int] = {}
    number_of_corner = []
    word = np.min_scalar_type((1 << (state.label_bits or 1)) - 1)
    stride = max(1, _CHUNK_VALUES // len(offsets))
    for chunk in (slice(start, start + stride) for start in range(0, len(corners), stride)):
        labels = _as_bytes(tables(corners[chunk], offsets).astype(word)).tolist()
        keys = zip(kind_of_corner[chunk].tolist(), labels, strict=True)
        number_of_corner += [numbers.setdefault(key, len(numbers)) for key in keys]

    local, bits = _on_slice(readout, windows), state.label_bits
    states = (
        TableState(distributions[kind], np.frombuffer(table, word).reshape(shape), bits)
        for kind, table in numbers
    )
    experiments = [SliceExperiment(each, local) for each in states]
    return list(zip(experiments, _rows_of(np.array(number_of_corner)[corner_of_shot]), strict=True))


def neuron_values(neuron: Neuron, setting: Setting, corners: Integers, offsets: Integers) -> Floats:
    """A neuron of x less the origin at each such sum, which is one product of matrices."""
    weights, harmonics = setting.step * np.array(neuron.weights), len(neuron.beta)
    first, second = (
        waves(points @ weights, harmonics) for points in (corners - setting.size // 2, offsets)
    )
    cosines, sines = first[:, :harmonics], first[:, harmonics:-1]
    beta, gamma = np.array(neuron.beta), np.array(neuron.sines)
    terms = [cosines * beta + sines * gamma, cosines * gamma - sines * beta]
    return np.hstack([*terms, neuron.constant * first[:, -1:]]) @ second.T


def dephased_parts(
    state: ExampleState, readout: Readout, shots: int, noise: LabelNoise, rng: np.random.Generator
) -> list[Part]:
    """Copies with the amplitude (g(x) + e_x) / (1 + the largest error), for independent e_x.

    Averaged over e, the kept state is a mixture of the clean one and a fully dephased one. A plane
    wave of random frequency is such a state. It need vary only along the windows, and by whole
    bins, so that many shots share each wave.
    """
    clean = rng.random(shots) < (1 + noise.largest) ** -2
    parts = [(NeuronExperiment(state, readout), np.flatnonzero(clean))] * bool(clean.any())
    if clean.all():
        return parts
    windows, noisy = _windows(state, readout), np.flatnonzero(~clean)
    bins = rng.integers([1 << w.bits for w in windows], size=(len(noisy), len(windows)))
    # Most of these shots lose their label. They are chosen beforehand, and share one wave.
    is_lost = rng.random(len(noisy)) >= noise.variance / (noise.largest * (2 + noise.largest))
    bins[is_lost] = bins[is_lost.argmax()]
    distinct, wave_of_shot = _distinct(np.column_stack([bins, is_lost]))
    distinct, sizes = distinct[:, :-1], np.where(distinct[:, -1], _NEVER_KEPT, 1.0)
    frequencies = np.zeros((len(distinct), len(state.marginals)))
    frequencies[:, readout.coordinates] = distinct / [2.0 ** (w.bits + w.low) for w in windows]
    return parts + [
        (NeuronExperiment(SeriesState(state.distribution, each, {1: size}), readout), noisy[rows])
        for each, size, rows in zip(frequencies, sizes + 0j, _rows_of(wave_of_shot), strict=True)
    ]


def _as_bytes(rows: NDArray[Any]) -> NDArray[np.void]:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def _distinct(rows: Integers) -> tuple[Integers, Integers]:
    """The distinct rows, and which of them each row is. Quicker than `np.unique` along an axis."""
    _, firsts, places = np.unique(_as_bytes(rows), return_index=True, return_inverse=True)
    return rows[firsts], places


def _rows_of(numbers: Integers) -> list[Integers]:
    """For each number from 0 up, the places that hold it."""
    order, ends = np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers)).tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


def _windows(state: ExampleState, readout: Readout) -> tuple[Window, ...]:
    if isinstance(readout, ShiftReadout):
        # A shift that ends in zeros leaves those bits alone.
        bits = state.marginals[readout.coordinate].bits
        moved = max(1, moved_bits(bits, readout.shift))
        return (Window(readout.coordinate, moved, low=bits - moved),)
    return readout.windows


def _on_slice(readout: Readout, held: tuple[Window, ...]) -> Readout:
    if isinstance(readout, ShiftReadout):
        return ShiftReadout(0, readout.shift >> held[0].low, readout.wrap)
    windows = (replace(w, coordinate=k, low=0) for k, w in enumerate(readout.windows))
    return replace(readout, windows=tuple(windows))


@lru_cache(maxsize=4096)
def _conditional(marginal: Marginal, window: Window, corner: int) -> Marginal:
    """The distribution of a window's bits, given the coordinate's other bits."""
    if window.bits == marginal.bits:
        return marginal
    if marginal.is_uniform:
        return _uniform(window.bits)
    indices = corner - marginal.size // 2 + (np.arange(1 << window.bits) << window.low)
    return TabulatedMarginal(normalised(marginal.log_weights(indices.astype(float))))


_uniform = cache(DensityMarginal)
