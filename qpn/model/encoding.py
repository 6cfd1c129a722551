"""From a problem to its example state."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qpn import limits
from qpn.model.arrays import Floats, Integers
from qpn.model.labels import register_values
from qpn.model.marginals import draw_registers
from qpn.model.problem import Problem
from qpn.model.series import Series
from qpn.model.setting import Setting
from qpn.model.states import ArithmeticState, ExampleState, SeriesState, TableState
from qpn.model.target import FunctionTarget, Target

_USUAL_TABLE_BITS = 8
_MISMATCH_PROBES = 1 << 14


@dataclass(frozen=True)
class Approximation:
    """How an example state differs from its definition, if it does."""

    note: str = ""
    label_mismatch: float = 0.0
    """The share of register labels that differ from the exact ones."""
    weight_error: float = 0.0
    """The standard error that an accumulator adds by rounding a weight."""


def example_state(problem: Problem) -> ExampleState:
    """The cheapest description of the example state that is as exact as the problem asks."""
    setting, target = problem.setting, problem.target
    if isinstance(target, FunctionTarget):
        return _table_state(problem)
    fits_table = setting.dimension * setting.bits <= limits.TABLE_BITS
    if setting.label_bits is None:
        if fits_table and not (target.series and target.series.norm <= 1 + 1e-12):
            return _table_state(problem)
        series = _held_series(target, setting)
        terms = {h: term / max(1.0, series.norm) for h, term in series.exponentials.items()}
        return SeriesState(setting.marginals, setting.step * np.array(target.weights), terms)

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
    return _arithmetic_state(target, setting, phase_bits, table_bits, setting.label_bits)


def approximation(problem: Problem) -> Approximation:
    """A statement of any approximation in `example_state(problem)`."""
    state, setting, target = example_state(problem), problem.setting, problem.target
    if isinstance(state, ArithmeticState) and setting.bits > limits.LEARNABLE_COORDINATE_BITS:
        note = (
            "The grid is too fine to measure how many of the arithmetic oracle's labels are exact."
        )
        return Approximation(note, label_mismatch=1.0)
    if isinstance(state, ArithmeticState) and (share := _label_mismatch(problem, state)):
        note = (
            f"The arithmetic oracle's labels differ from the exact ones on {share:.2%} of inputs."
        )
        return Approximation(note, share, 2.0**-state.phase_bits / setting.step / math.sqrt(12))
    if isinstance(state, SeriesState) and isinstance(target, Target):
        series = _held_series(target, setting)
        if target.series is None or series.norm > 1 + 1e-12:
            return Approximation(
                f"The grid is too large for a table, so the state holds the activation's series "
                f"to harmonic {len(series.beta)}, divided by {max(1.0, series.norm):.3g}."
            )
    return Approximation()


def target_on_grid(problem: Problem) -> tuple[Callable[[Integers], Floats], float]:
    """g as a function of register values, of shape (..., coordinates), and a bound on |g|."""
    setting, target = problem.setting, problem.target
    if isinstance(target, Target):
        return lambda registers: target(setting.points(registers)), 1.0
    table = target.tabulate(setting.points(np.arange(setting.size)))
    bound = max(1.0, float(np.abs(table).max()))
    return lambda registers: table[tuple(np.moveaxis(registers, -1, 0))], bound


def _table_state(problem: Problem) -> TableState:
    setting = problem.setting
    function, bound = target_on_grid(problem)
    values = function(np.moveaxis(np.indices((setting.size,) * setting.dimension), 0, -1)) / bound
    if setting.label_bits is None:
        return TableState(setting.marginals, np.clip(values, -1, 1), None)
    labels = register_values(values, setting.label_bits)
    return TableState(setting.marginals, labels, setting.label_bits)


def _held_series(target: Target, setting: Setting) -> Series:
    return target.series or Series.of_function(target.activate, setting.harmonics)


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
    target: Target, setting: Setting, phase_bits: int, table_bits: int, label_bits: int
) -> ArithmeticState:
    modulus = 1 << phase_bits
    increments = tuple(
        round(Fraction(setting.step * w) * modulus) % modulus for w in target.weights
    )
    offset = -sum(increments) * (setting.size // 2) % modulus
    # Each entry stands for the middle of the accumulator values that share its address.
    phases = (np.arange(1 << table_bits) + 0.5) / (1 << table_bits) - 0.5 / modulus
    lookup = register_values(target.activate(phases), label_bits)
    return ArithmeticState(setting.marginals, increments, offset, phase_bits, lookup, label_bits)


def _label_mismatch(problem: Problem, state: ArithmeticState) -> float:
    """Measured on inputs drawn from the distribution, with a fixed seed."""
    probes = min(_MISMATCH_PROBES, 2**23 // len(state.marginals))
    registers = draw_registers(state.marginals, probes, np.random.default_rng(0))
    exact = register_values(target_on_grid(problem)[0](registers), state.label_bits)
    return float(np.mean(state.labels(registers) != exact))
