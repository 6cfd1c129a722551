"""Example states: what each holds, the gate that labels it, and how it is emulated.

In each, coordinate k is a register with the value n_k, and |n_0, n_1, ...> has the amplitude
sqrt(D(n)). The states differ in how they attach a label.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from qpn.circuits.labels.arithmetic import ArithmeticLabelGate
from qpn.circuits.labels.base import LabelGate
from qpn.circuits.labels.network import NetworkLabelGate
from qpn.circuits.labels.series import SeriesLabelGate
from qpn.circuits.labels.table import TableLabelGate
from qpn.errors import InputError
from qpn.model.arrays import Complexes, Floats, Integers
from qpn.model.distributions import GridDistribution
from qpn.model.marginals import Marginal
from qpn.neurons.emulation.accumulator import Accumulator
from qpn.neurons.emulation.labels import (
    LookupLabel,
    NetworkLabel,
    SeriesLabel,
    WaveLabel,
    lookup_label,
)


class ExampleState(ABC):
    """An example state: inputs with the amplitudes `sqrt(D(n))`, and a label attached to each.

    For a state of your own, subclass it with the two attributes and `label_gate`, and return it
    from your target's `example_state(setting)`.

    Attributes:
        distribution: D on the grid, such as `setting.distribution`.
        label_bits: The width of the register that holds the label's value. With None, the label is
            an amplitude: its qubits read 0 with amplitude g(n), and their other outcomes are of no
            use to a learner.

    Example:
        >>> import qpn
        >>> class Ramp(qpn.ExampleState):
        ...     distribution, label_bits = qpn.device_problem().setting.distribution, 2
        ...     def label_gate(self, *, keep_label=True, keep_work=True):
        ...         return qpn.circuits.TableLabelGate([[n % 4] * 32 for n in range(32)], 2)
        >>> qpn.circuits.NeuronExperiment(Ramp(), qpn.ShiftReadout(0, 4)).circuit().num_qubits
        13
    """

    distribution: GridDistribution
    label_bits: int | None
    kind: ClassVar[str] = "custom"
    """The name of its oracle in a table of resources."""
    can_be_sliced: ClassVar[bool] = False
    """Whether qpn built it from the target's values, and so may run it a slice at a time."""

    @abstractmethod
    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        """The gate that labels the loaded inputs.

        A register that is not kept is about to be traced out, so its last gates may be left off.
        """

    @property
    def marginals(self) -> tuple[Marginal, ...]:
        """Each coordinate's own distribution."""
        return self.distribution.marginals

    @property
    def widths(self) -> list[int]:
        """The bits of each coordinate."""
        return [marginal.bits for marginal in self.marginals]

    @property
    def is_uniform(self) -> bool:
        """Whether Hadamard gates alone load the inputs."""
        return all(factor.is_uniform for factor in set(self.distribution.factors))

    @property
    def is_unitary(self) -> bool:
        """Whether its circuit neither measures nor resets, so that all copies are alike."""
        return True

    @property
    def emulated_label(self) -> WaveLabel | LookupLabel:
        """The label as the emulator measures it."""
        raise InputError(f"the emulator cannot draw a {type(self).__name__}. Use the backend aer.")

    def bond_dimension(self, plane_wave: int) -> int | None:
        """About its largest bond on a line, given that of one plane wave. None if unknown."""
        return None

    def _with_inputs(self, plane_wave: int) -> int:
        """The bond of one plane wave, with that between the coordinates themselves."""
        # Both have Schmidt weights that fall geometrically, so half of their products vanish.
        return plane_wave * (self.distribution.bond_dimension + 1) // 2

    def reordered(self, order: Sequence[int]) -> Self | None:
        """The same state with coordinate `order[k]` as coordinate k, if it can be had."""
        return None

    def rounded_labels(self, registers: Integers) -> Integers | None:
        """The register's values at `registers`, if the circuit's may differ from the exact ones."""
        return None

    @property
    def frequency_error(self) -> float:
        """The standard error that the circuit adds to each step * w_k."""
        return 0.0


@dataclass(frozen=True, eq=False)
class TableState(ExampleState):
    """Labels listed for the whole grid, as `values[n_0, n_1, ...]`.

    They are register values if `label_bits` is set, and else amplitudes from -1 to 1.
    """

    distribution: GridDistribution
    values: NDArray[Any]
    label_bits: int | None
    kind, can_be_sliced = "table", True

    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        return TableLabelGate(self.values, self.label_bits, tidy=keep_label)

    @cached_property
    def emulated_label(self) -> LookupLabel:
        widths = self.widths
        strides = [1 << sum(widths[k + 1 :]) for k in range(len(widths))]
        address = Accumulator(strides, 0, sum(widths))
        return lookup_label(self.values.ravel(), address, self.label_bits, is_whole_table=True)

    def reordered(self, order: Sequence[int]) -> Self:
        values = self.values.transpose(order)
        return replace(self, distribution=self.distribution.reordered(order), values=values)


@dataclass(frozen=True, eq=False)
class SeriesState(ExampleState):
    """The amplitude label g(n) = sum_h c_h exp(2 pi i h frequencies . k), with sum |c_h| <= 1.

    Here k = n - 2**(bits - 1), and `frequencies` is step * w, in cycles per grid step.
    """

    distribution: GridDistribution
    frequencies: Floats
    coefficients: dict[int, complex]
    label_bits: None = None
    kind = "series"

    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        return SeriesLabelGate(
            self.frequencies,
            self.coefficients,
            self.widths,
            uniform=self.is_uniform,
            tidy=keep_label,
        )

    @cached_property
    def emulated_label(self) -> SeriesLabel:
        return SeriesLabel(self.frequencies, self.coefficients, self.widths)

    def bond_dimension(self, plane_wave: int) -> int:
        """Each harmonic is a product over the coordinates, so the bond does not grow with d."""
        return self._with_inputs(plane_wave) * len(self.coefficients)

    def reordered(self, order: Sequence[int]) -> Self:
        frequencies = np.asarray(self.frequencies)[list(order)]
        return replace(
            self, distribution=self.distribution.reordered(order), frequencies=frequencies
        )


@dataclass(frozen=True, eq=False)
class NetworkState(ExampleState):
    """The amplitude label g(n) = Re sum_m terms[m] exp(2 pi i frequencies[m] . k).

    The terms' sizes sum to at most 1, and k and the frequencies are as in `SeriesState`.
    """

    distribution: GridDistribution
    frequencies: Floats
    terms: Complexes
    label_bits: None = None
    kind = "network"

    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        return NetworkLabelGate(
            self.frequencies, self.terms, self.widths, uniform=self.is_uniform, tidy=keep_label
        )

    @cached_property
    def emulated_label(self) -> NetworkLabel:
        return NetworkLabel(self.frequencies, self.terms, self.widths)

    def bond_dimension(self, plane_wave: int) -> int:
        return self._with_inputs(plane_wave) * 2 * len(self.terms)

    def reordered(self, order: Sequence[int]) -> Self:
        frequencies = self.frequencies[:, list(order)]
        return replace(
            self, distribution=self.distribution.reordered(order), frequencies=frequencies
        )


@dataclass(frozen=True, eq=False)
class ArithmeticState(ExampleState):
    """A register label looked up from the top bits of an accumulator.

    The accumulator holds (offset + sum_k increments[k] n_k) mod 2**phase_bits, and its top
    log2(len(lookup)) bits address `lookup`, which holds register values.
    """

    distribution: GridDistribution
    increments: tuple[int, ...]
    offset: int
    phase_bits: int
    lookup: Integers
    label_bits: int
    kind, can_be_sliced = "arithmetic", True

    @property
    def table_bits(self) -> int:
        return len(self.lookup).bit_length() - 1

    def label_gate(self, *, keep_label: bool = True, keep_work: bool = True) -> LabelGate:
        return ArithmeticLabelGate(
            self.increments,
            self.lookup,
            self.widths,
            phase_bits=self.phase_bits,
            label_bits=self.label_bits,
            offset=self.offset,
            uniform=self.is_uniform,
            tidy=keep_work,
        )

    @cached_property
    def emulated_label(self) -> LookupLabel:
        accumulator = Accumulator(self.increments, self.offset, self.phase_bits)
        return lookup_label(self.lookup, accumulator, self.label_bits, is_whole_table=False)

    def bond_dimension(self, plane_wave: int) -> int:
        return max(self._with_inputs(plane_wave), 1 << self.phase_bits // 2) << self.phase_bits

    def reordered(self, order: Sequence[int]) -> Self:
        increments = tuple(self.increments[k] for k in order)
        return replace(self, distribution=self.distribution.reordered(order), increments=increments)

    @property
    def frequency_error(self) -> float:
        return 2.0**-self.phase_bits / 12**0.5

    def rounded_labels(self, registers: Integers) -> Integers:
        # Unsigned words wrap around exactly. A wider accumulator takes Python's integers.
        word: Any = np.uint64 if self.phase_bits < 64 else object
        total = registers.astype(word) @ np.array(self.increments, dtype=word) + self.offset
        addresses = total % (1 << self.phase_bits) >> (self.phase_bits - self.table_bits)
        return self.lookup[addresses.astype(np.int64)]
