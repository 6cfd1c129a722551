"""From a problem to its example state."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qpn import limits
from qpn.arguments import checked
from qpn.errors import KeyFault
from qpn.model.arrays import Floats, Integers
from qpn.model.frame import Frame
from qpn.model.labels import register_values
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.series import Neuron, Series
from qpn.model.setting import Setting
from qpn.model.target import Target
from qpn.neurons.boxed import boxed_state
from qpn.neurons.states import ArithmeticState, ExampleState, NetworkState, SeriesState, TableState

_USUAL_TABLE_BITS = 8
_MISMATCH_PROBES = 1 << 14
# A function activation is only probed, so it may pass its measured range by a little.
_MOST_OVERSHOOT = 0.01


@dataclass(frozen=True)
class Approximation:
    """How an example state differs from its definition, if it does."""

    note: str = ""
    label_mismatch: float = 0.0
    """The share of register labels that differ from the exact ones."""
    weight_error: float = 0.0
    """The standard error that an accumulator adds by rounding a weight."""


@checked
def example_state(problem: Problem) -> ExampleState:
    """The cheapest description of the example state that is as exact as the problem asks.

    Args:
        problem: Its target may supply a state of its own.

    Returns:
        A table, a series, a network, an accumulator with a lookup, or the user's own circuit.

    Raises:
        InputError: If g passes `label.unit`, or a network's register label is too large a table.

    Example:
        >>> import qpn
        >>> state = qpn.example_state(qpn.device_problem())
        >>> state.kind, state.widths, state.label_gate().num_qubits
        ('table', [5, 5], 12)
    """
    setting, target = problem.setting, problem.target.single_neuron
    if (own := problem.target.example_state(setting)) is not None:
        return own
    if box := problem.target.black_box:
        return boxed_state(box, setting, problem.label.bits)
    if target is None:
        network = problem.target.network
        if network is None or setting.label_bits:
            return _table_state(problem)
        return _network_state(setting, GridTarget(problem).frame.network_to_standard(network))
    frame = GridTarget(problem).frame
    fits_table = _fits_table(setting)
    if setting.label_bits is None:
        series = _held_series(target, setting, frame)
        if fits_table and not (target.series and series.norm <= 1 + 1e-12):
            return _table_state(problem)
        terms = {h: term / max(1.0, series.norm) for h, term in series.exponentials.items()}
        return SeriesState(setting.distribution, setting.step * np.array(target.weights), terms)

    phase_bits, table_bits = problem.label.phase_bits, problem.label.table_bits
    if phase_bits is None:
        fraction_bits = _fraction_bits(target, setting.step)
        exact_bits = max(1, *fraction_bits)
        if exact_bits <= limits.TABLE_BITS and (
            not fits_table or _arithmetic_is_cheaper(setting, fraction_bits)
        ):
            phase_bits = table_bits = exact_bits
        elif fits_table:
            return _table_state(problem)
        else:
            # Rounding the weights then moves w.x by about a hundredth of a cycle.
            phase_bits = setting.bits + 3 + math.ceil(math.log2(setting.dimension) / 2)
    table_bits = min(phase_bits, table_bits or _USUAL_TABLE_BITS)
    return _arithmetic_state(target, setting, frame, phase_bits, table_bits, setting.label_bits)


def approximation(problem: Problem) -> Approximation:
    """A statement of any approximation in `example_state(problem)`."""
    state, setting, target = example_state(problem), problem.setting, problem.target.single_neuron
    if state.frequency_error and setting.bits > limits.LEARNABLE_COORDINATE_BITS:
        note = (
            "The grid is too fine to measure how many of the arithmetic oracle's labels are exact."
        )
        return Approximation(note, label_mismatch=1.0)
    if state.frequency_error and (share := _label_mismatch(problem, state)):
        note = (
            f"The arithmetic oracle's labels differ from the exact ones on {share:.2%} of inputs."
        )
        return Approximation(note, share, state.frequency_error / setting.step)
    if target and setting.label_bits is None and not _fits_table(setting):
        series = _held_series(target, setting, GridTarget(problem).frame)
        if target.series is None or series.norm > 1 + 1e-12:
            return Approximation(
                f"The grid is too large for a table, so the state holds the activation's series "
                f"to harmonic {len(series.beta)}, divided by {max(1.0, series.norm):.3g}."
            )
    return Approximation()


class GridTarget:
    """g as a function of register values, of shape (..., coordinates)."""

    def __init__(self, problem: Problem) -> None:
        values = problem.target.on_grid(problem.setting)
        self._values, self.range = values.at, values.range
        self.frame = _label_frame(problem, values.extremes)

    def __call__(self, registers: Integers) -> Floats:
        return self._values(registers)

    def held(self, registers: Integers) -> Floats:
        """The values that the state holds, before a register rounds them."""
        return np.clip(self.frame.labels(self(registers)), -1, 1)


def _label_frame(problem: Problem, values: Floats) -> Frame:
    """Without a unit, the state holds g as it is, unless that would pass 1."""
    offset, unit = problem.label.offset or 0.0, problem.label.unit
    largest = float(np.abs(values - offset).max(initial=0))
    if unit is None:
        unit = largest if largest > 1 + 1e-9 else 1.0
    elif largest > unit * (1 + _MOST_OVERSHOOT):
        message = f"is {unit:g}, but g - offset reaches {largest:.4g}. Raise it, or remove it."
        raise KeyFault({"label.unit": message})
    return Frame(problem.setting.centre, offset, unit)


def _fits_table(setting: Setting) -> bool:
    return setting.dimension * setting.bits <= limits.TABLE_BITS


def _table_state(problem: Problem) -> TableState:
    setting = problem.setting
    if setting.dimension * setting.bits > limits.TARGET_TABLE_BITS:
        message = (
            f"a network's register label is a table, of at most 2^{limits.TARGET_TABLE_BITS} "
            'values. Use fewer inputs.bits, or encoding = "amplitude".'
        )
        raise KeyFault({"label.encoding": message})
    registers = np.moveaxis(np.indices((setting.size,) * setting.dimension), 0, -1)
    values = GridTarget(problem).held(registers)
    if setting.label_bits is None:
        return TableState(setting.distribution, values, None)
    labels = register_values(values, setting.label_bits)
    return TableState(setting.distribution, labels, setting.label_bits)


def _network_state(setting: Setting, network: Network) -> NetworkState:
    """A constant is one more wave, of frequency 0."""
    frequencies, terms = network.waves
    if network.constant:
        frequencies = np.vstack([frequencies, np.zeros(setting.dimension)])
        terms = np.append(terms, network.constant)
    terms = terms / max(1.0, np.abs(terms).sum())
    return NetworkState(setting.distribution, setting.step * frequencies, terms)


def _held_series(target: Target, setting: Setting, frame: Frame) -> Series:
    series = target.series or Series.of_function(target.activate, setting.harmonics)
    return frame.to_standard(Neuron.of(target.weights, series)).series


def _fraction_bits(target: Target, step: float) -> list[int]:
    """For each step * w_k, the narrowest accumulator that holds it without rounding."""
    return [Fraction(step * w).denominator.bit_length() - 1 for w in target.weights]


def _arithmetic_is_cheaper(setting: Setting, fraction_bits: list[int]) -> bool:
    """Compare CX gates: additions, transforms and a small table, or one whole table.

    Input bits above a weight's fraction do not change the label, so neither pays for them.
    """
    label_bits, phase_bits = setting.label_bits or 1, max(fraction_bits)
    used = [min(bits, setting.bits) for bits in fraction_bits]
    additions = sum(n * (2 * bits + 3 - n) for n, bits in zip(used, fraction_bits, strict=True))
    arithmetic = additions + phase_bits * (phase_bits + 1) + (label_bits << phase_bits)
    return arithmetic < label_bits << sum(used)


def _arithmetic_state(
    target: Target,
    setting: Setting,
    frame: Frame,
    phase_bits: int,
    table_bits: int,
    label_bits: int,
) -> ArithmeticState:
    modulus = 1 << phase_bits
    increments = tuple(
        round(Fraction(setting.step * w) * modulus) % modulus for w in target.weights
    )
    offset = -sum(increments) * (setting.size // 2) % modulus
    # Each entry stands for the middle of the accumulator values that share its address.
    phases = (np.arange(1 << table_bits) + 0.5) / (1 << table_bits) - 0.5 / modulus
    phases += frame.origin @ target.weights % 1
    lookup = register_values(frame.labels(target.activate(phases)), label_bits)
    return ArithmeticState(setting.distribution, increments, offset, phase_bits, lookup, label_bits)


def _label_mismatch(problem: Problem, state: ExampleState) -> float:
    """Measured on inputs drawn from the distribution, with a fixed seed."""
    probes = min(_MISMATCH_PROBES, 2**23 // len(state.marginals))
    registers = state.distribution.draw(probes, np.random.default_rng(0))
    exact = register_values(GridTarget(problem).held(registers), state.label_bits or 1)
    return float(np.mean(state.rounded_labels(registers) != exact))
