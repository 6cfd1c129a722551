"""Exact shots of the shift test, for any state.

The test's last Hadamard gate mixes only the inputs x and x + T, so a shot needs two amplitudes.
"""

import numpy as np

from qpn.model.arrays import Integers
from qpn.model.readouts import ShiftReadout
from qpn.neurons.emulation.drawing import power
from qpn.neurons.states import ExampleState


def draw_shift(
    state: ExampleState, readout: ShiftReadout, shots: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """The test bit, as a column, and the label's outcome."""
    label, marginal = state.emulated_label, state.marginals[readout.coordinate]
    registers = state.distribution.draw(shots, rng)
    totals = label.accumulator.totals(registers)
    labels = label.draw(totals, rng)

    # Each branch of the probe is as likely to have supplied x, so its partner is on either side.
    values = registers[:, readout.coordinate]
    shifts = (2 * rng.integers(2, size=shots) - 1) * (readout.shift % marginal.size)
    partners = (values + shifts) % marginal.size
    moved = totals + label.accumulator.moves(readout.coordinate, partners - values)

    ratios = state.distribution.log_ratios(registers, [readout.coordinate], partners[:, None, None])
    logs = np.stack([np.zeros(shots), ratios[:, 0]])
    amplitudes = label.amplitudes(labels, np.stack([totals, moved]))
    amplitudes = amplitudes * np.exp((logs - logs.max(axis=0)) / 2)
    amplitudes[1, partners != values + shifts] *= readout.wrap
    odd = power(amplitudes[0] - amplitudes[1])
    bits = rng.random(shots) * 2 * power(amplitudes).sum(axis=0) < odd
    return bits[:, None].astype(np.int64), labels
