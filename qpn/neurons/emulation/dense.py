"""Exact Fourier shots by one FFT over all the windows, for any label and any distribution."""

import numpy as np
from scipy import fft, special

from qpn.model.arrays import Complexes, Floats, Integers
from qpn.neurons.emulation.drawing import chunks, draw_from_rows, power
from qpn.neurons.emulation.windows import WindowedState
from qpn.progress import track


def draw_dense(
    windowed: WindowedState, dithers: Floats, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """The windows' and the label's outcomes, for one shot at each row of `dithers`.

    The label and the traced-out bits are read first, which commutes with the transform. Shots
    that then leave the windows in the same state share one.
    """
    label, distribution = windowed.label, windowed.state.distribution
    registers = distribution.draw(len(dithers), rng)
    labels = label.draw(label.accumulator.totals(registers), rng)
    rest = windowed.cleared(registers)
    totals, places = label.accumulator.totals(rest), np.empty(len(labels), dtype=np.int64)
    if distribution.is_product:
        rest = np.c_[np.unique(totals, return_inverse=True)[1], rest[:, windowed.coordinates]]
    keys = np.column_stack([labels, rest, dithers.view(np.int64)])
    order = np.lexsort(keys.T)
    fresh = np.concatenate([[True], np.diff(keys[order], axis=0).any(axis=1), [True]])
    starts, kinds = np.flatnonzero(fresh), fresh[:-1].cumsum() - 1
    sizes = (1 << windowed.bits).tolist()
    units = [np.arange(size) << low for size, low in zip(sizes, windowed.lows, strict=True)]
    moves = list(map(label.accumulator.moves, windowed.coordinates, units))
    for part in track(list(chunks(len(starts) - 1, 1 << int(windowed.bits.sum()))), "transforms"):
        first, span = order[starts[part]], slice(starts[part.start], starts[part.stop])
        amplitudes = label.on_lattice(labels[first], totals[first], moves)
        for factor in _factors(windowed, registers[first], dithers[first], units):
            amplitudes = amplitudes * factor
        spectra = fft.fftn(amplitudes, axes=range(1, len(sizes) + 1), overwrite_x=True)
        weights = power(spectra).reshape(len(first), -1)
        places[order[span]] = draw_from_rows(weights, rng, kinds[span] - part.start)
    return np.stack(np.unravel_index(places, sizes), axis=1), labels


def _factors(
    windowed: WindowedState, registers: Integers, dithers: Floats, units: list[Integers]
) -> list[Complexes | Floats]:
    """Of the windows' amplitudes, given the other bits of each row, with an axis for a window."""
    distribution, coordinates = windowed.state.distribution, windowed.coordinates.tolist()
    beside = windowed.cleared(registers)[:, coordinates]
    factors: list[Complexes | Floats] = []
    for axis, size in enumerate(map(len, units)):
        factor = windowed.roots(axis, beside[:, axis]) if distribution.is_product else np.ones(size)
        if dithers[:, axis].any():
            settings, rows = np.unique(dithers[:, axis], return_inverse=True)
            factor = factor * np.exp(-2j * np.pi / size * np.outer(settings, range(size)))[rows]
        factors.append(factor.reshape(-1, *(size if k == axis else 1 for k in range(len(units)))))
    if distribution.is_product:
        return factors
    if not windowed.traces_out:
        return [np.sqrt(distribution.probabilities).transpose(coordinates), *factors]
    cells = np.stack(np.meshgrid(*units, indexing="ij"), axis=-1)
    values = beside[:, None] + cells.reshape(-1, len(units))
    logs = distribution.log_ratios(registers, coordinates, values)
    return [np.sqrt(special.softmax(logs, axis=1)).reshape(-1, *cells.shape[:-1]), *factors]
