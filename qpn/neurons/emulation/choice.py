"""Choosing how to draw the shots of a periodic neuron's experiment."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np

from qpn import limits
from qpn.errors import TooLargeError
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.model.readouts import FourierReadout, Readout, ShiftReadout
from qpn.neurons.emulation.dense import draw_dense
from qpn.neurons.emulation.drawing import chunks, draw_indices
from qpn.neurons.emulation.exact import grid_probabilities
from qpn.neurons.emulation.gaussian import gaussian_spectrum
from qpn.neurons.emulation.incoherent import SAMPLING_ERROR, incoherent_harmonics
from qpn.neurons.emulation.labels import LookupLabel, WaveLabel
from qpn.neurons.emulation.series import draw_series
from qpn.neurons.emulation.shift import draw_shift
from qpn.neurons.emulation.stepwise import draw_stepwise, stepwise_work
from qpn.neurons.emulation.windows import WindowedState, layout_of, windowed_state
from qpn.neurons.states import ExampleState
from qpn.progress import track

# A state this small is cheaper to transform whole than shot by shot.
_SMALL_STATE = 1 << 13
_VALUES_AT_ONCE = 1 << 18
# An exact method that transforms this few entries costs less than a bound on the mixture's error.
_LITTLE_WORK = 1 << 18
# A transform of this many bits takes a millisecond.
_MOST_BITS_A_SHOT = 14

WIDE_SAMPLING_ERROR = 1e-2
"""What is allowed in place of `SAMPLING_ERROR` when registers are too wide for an exact method."""

Method = Callable[[Floats, np.random.Generator], tuple[Integers, Integers]]
"""From each shot's dithers to the windows' outcomes and the label's."""


def draw_shots(
    state: ExampleState,
    readouts: Sequence[Readout],
    shots: Sequence[int],
    num_bits: int,
    rng: np.random.Generator,
) -> list[Booleans]:
    """The outcome bits of each of some readouts that differ only in their dither."""
    readout = readouts[0]
    widths = [marginal.bits for marginal in state.marginals]
    if max(widths) > limits.LEARNABLE_COORDINATE_BITS:
        raise TooLargeError(
            f"inputs.bits: the emulator takes at most {limits.LEARNABLE_COORDINATE_BITS} bits a "
            f"coordinate, not {max(widths)}. Use fewer bits."
        )
    label = state.emulated_label
    if label.outcomes << sum(widths) <= _SMALL_STATE:
        pairs = zip(readouts, shots, strict=True)
        return [_draw_whole(state, *pair, num_bits, rng) for pair in pairs]

    bits = np.empty((sum(shots), num_bits), dtype=bool)
    if isinstance(readout, FourierReadout):
        method = _choose_method(windowed_state(state, layout_of(readout)), len(bits), len(shots))
        windows = [cast(FourierReadout, each).windows for each in readouts]
        dithers = np.array([[w.dither for w in row] for row in windows], dtype=float)
        settings = np.repeat(np.arange(len(shots)), shots)
    parts = list(chunks(len(bits), len(widths) + min(label.outcomes, 64), _VALUES_AT_ONCE))
    for part in track(parts, "blocks of emulated shots"):
        if isinstance(readout, ShiftReadout):
            outcomes, labels = draw_shift(state, readout, part.stop - part.start, rng)
        else:
            outcomes, labels = method(dithers[settings[part]], rng)
        _encode(outcomes, readout.outcome_widths, label.reported(labels), bits[part])
    return np.split(bits, np.cumsum(shots)[:-1])


def _choose_method(windowed: WindowedState, shots: int, settings: int) -> Method:
    """The cheapest way to draw `shots` over so many dither `settings`, within the stated error."""
    if not windowed.state.distribution.is_product:
        return _coupled_method(windowed)[0]
    label, measured = windowed.label, int(windowed.bits.sum())
    if isinstance(label, WaveLabel):
        return partial(draw_series, windowed, label)
    exact = _exact_methods(windowed, label, shots, settings)
    work, method = min(exact, key=lambda pair: pair[0], default=(math.inf, None))
    if method and (work <= _LITTLE_WORK or label.is_whole_table):
        return method
    mixture = incoherent_harmonics(windowed, label)
    if mixture.error <= (SAMPLING_ERROR if method else WIDE_SAMPLING_ERROR):
        return mixture.draw
    if method:
        return method
    raise TooLargeError(
        f"the emulator cannot draw {measured} measured bits of a register label with a "
        f"{label.accumulator.bits}-bit accumulator: that is too wide to do exactly, and the bound "
        f"on the overlap of its harmonics, {min(mixture.error, 1):.1g}, is above "
        f"{WIDE_SAMPLING_ERROR:g}. Use the amplitude label, or make inputs.bits and "
        f"label.phase_bits at most {limits.TABLE_BITS}."
    )


def _coupled_method(windowed: WindowedState) -> tuple[Method, float]:
    """For coordinates that are not independent, with its error."""
    spectrum, measured = gaussian_spectrum(windowed), int(windowed.bits.sum())
    # With bits traced out, each shot needs a transform of its own.
    is_quick = measured <= (_MOST_BITS_A_SHOT if windowed.traces_out else limits.TABLE_BITS)
    if spectrum and spectrum.error <= (SAMPLING_ERROR if is_quick else WIDE_SAMPLING_ERROR):
        return spectrum.draw, max(spectrum.error, SAMPLING_ERROR)
    if measured <= limits.TABLE_BITS:
        return partial(draw_dense, windowed), SAMPLING_ERROR
    cause = "it needs the amplitude label of a series or a network, and whole registers. Use those"
    if spectrum:
        cause = (
            f"the grid's ends or its step cut the Gaussian, so the error could reach "
            f"{min(spectrum.error, 1):.2g}, which is above {WIDE_SAMPLING_ERROR:g}. Use more bits, "
            "leave bits and step out to have them derived"
        )
    raise TooLargeError(
        f"the emulator cannot draw {measured} measured bits of correlated inputs: {cause}, or "
        f"measure at most {limits.TABLE_BITS} bits."
    )


def _exact_methods(
    windowed: WindowedState, label: LookupLabel, shots: int, settings: int
) -> list[tuple[int, Method]]:
    """Those that fit in memory for a looked-up label, each with the entries it would transform."""
    methods: list[tuple[int, Method]] = []
    measured, widest = int(windowed.bits.sum()), max(label.accumulator.bits, windowed.bits.max())
    if label.is_whole_table or measured <= limits.TABLE_BITS:
        transforms = shots if windowed.traces_out else min(shots, settings * label.outcomes)
        methods.append((transforms << measured, partial(draw_dense, windowed)))
    if not label.is_whole_table and widest <= limits.TABLE_BITS:
        methods.append((shots * stepwise_work(windowed), partial(draw_stepwise, windowed)))
    return methods


def sampling_error(state: ExampleState, readout: Readout) -> float:
    """A bound on the total variation distance between an emulated shot and an ideal one."""
    if isinstance(readout, FourierReadout):
        windowed, label = windowed_state(state, layout_of(readout)), state.emulated_label
        if not state.distribution.is_product:
            return _coupled_method(windowed)[1]
        if isinstance(label, LookupLabel) and not _exact_methods(windowed, label, 1, 1):
            return max(SAMPLING_ERROR, incoherent_harmonics(windowed, label).error)
    return SAMPLING_ERROR


def _draw_whole(
    state: ExampleState, readout: Readout, shots: int, num_bits: int, rng: np.random.Generator
) -> Booleans:
    label = state.emulated_label
    outcomes = np.arange(label.outcomes)
    weights = grid_probabilities(state, label, readout, outcomes)
    # Reversed axes put the first window in a place's lowest bits, and the label in its highest.
    places = draw_indices(weights.transpose(0, *range(weights.ndim - 1, 0, -1)), shots, rng)
    labels, readings = np.divmod(places, weights[0].size)
    places = readings + label.reported(labels) * weights[0].size
    return places[:, None] >> np.arange(num_bits) & 1 == 1


def _encode(outcomes: Integers, widths: list[int], labels: Integers, bits: Booleans) -> None:
    """Write the little-endian bits of each column of `outcomes`, and then of `labels`."""
    word = np.min_scalar_type((1 << max(widths)) - 1).newbyteorder("<")
    unpacked = np.unpackbits(outcomes.astype(word).view(np.uint8), axis=1, bitorder="little")
    if min(widths) < 8 * word.itemsize:
        unpacked = unpacked[:, (np.arange(8 * word.itemsize) < np.c_[widths]).ravel()]
    bits[:, : sum(widths)] = unpacked.view(bool)
    bits[:, sum(widths) :] = labels[:, None] >> np.arange(bits.shape[1] - sum(widths)) & 1
