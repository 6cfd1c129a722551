"""A phase that couples every input qubit to a small register, the hub.

Both scalable labels are such a phase: the hub is the amplitude label's choice of harmonic, or the
register label's accumulator in the Fourier basis.

The phase of a pair is x a = (x + a - (x xor a)) / 2, so the input has to hold x xor a_i for each
hub bit in turn. If the hub holds the differences a_0, a_0 xor a_1, a_1 xor a_2, ..., each of
those is one CX from the last: r + 1 CX for r hub bits, where controlled phases take 2 r. An input
in |+> already holds any parity, which saves one more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit, Qubit

from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.gates import cross, phase_each, place, put, turn
from qpn.circuits.native import phased_swap
from qpn.model.arrays import Floats, Integers

Qubits = Sequence[Qubit]


def by_differences(values: NDArray[Any]) -> NDArray[Any]:
    """A table indexed by a register's value, indexed by the differences of its bits instead."""
    indices = np.arange(len(values))
    table = np.empty_like(values)
    table[(indices ^ indices << 1) % len(values)] = values
    return table


def takes_differences(style: Style, uniform: bool) -> bool:
    """Whether the hub must enter as differences. It always leaves as plain bits."""
    return not style.native and (uniform or not style.line)


def reaches(pairs: Floats) -> Integers:
    """For each input, the number of hub bits up to the last one that it is coupled to."""
    return ((pairs != 0) * np.arange(1, pairs.shape[1] + 1)).max(axis=1)


def coupling_cost(reach: Integers, hub_bits: int, style: Style, uniform: bool) -> Cost:
    inputs, decoding = len(reach), (hub_bits - 1) * takes_differences(style, uniform)
    if style.line:
        pairs, each = inputs * hub_bits, 2 if uniform else 3
        gates, depth = each * pairs, each * (inputs + hub_bits - 1)
    else:
        pairs, coupled = int(reach.sum()), int(np.count_nonzero(reach))
        closing = 0 if uniform else coupled
        gates, depth = pairs + closing, coupled + hub_bits - 1 + closing
    return Cost(inputs + hub_bits, gates + decoding, pairs + inputs + hub_bits, depth + decoding)


@dataclass(frozen=True, eq=False)
class Coupling:
    """The phase x . pairs . a + input_turns . x + hub_turns . a, in turns, on bits x and a."""

    pairs: Floats
    input_turns: Floats
    hub_turns: Floats

    def write(
        self, circuit: QuantumCircuit, inputs: Qubits, hub: Qubits, style: Style, uniform: bool
    ) -> tuple[Qubits, Qubits]:
        """Apply the phase, and return where the inputs and the hub then are.

        `uniform` promises that the inputs are in |+>. On a line the hub starts just before the
        inputs, and walks past them all.
        """
        input_turns, hub_turns = self.input_turns, self.hub_turns
        if not style.native:
            input_turns = input_turns + self.pairs.sum(axis=1) / 2
            hub_turns = hub_turns + self.pairs.sum(axis=0) / 2
        if style.line:
            line = [*hub, *inputs]
            self._walk(circuit, line, style, uniform)
            inputs, hub = line[: len(inputs)], line[len(inputs) :]
        elif style.native:
            for qubit, row in zip(inputs, self.pairs.tolist(), strict=True):
                for control, turns in zip(hub, row, strict=True):
                    turn(circuit, "cp", turns, control, qubit)
        else:
            self._gather(circuit, inputs, hub, uniform)
        if takes_differences(style, uniform):
            for previous, qubit in pairwise(hub):
                put(circuit, "cx", previous, qubit)
        if not (style.line or style.native or uniform):
            for qubit, reach in zip(inputs, reaches(self.pairs).tolist(), strict=True):
                if reach:
                    put(circuit, "cx", hub[reach - 1], qubit)
        phase_each(circuit, input_turns.tolist(), inputs)
        phase_each(circuit, hub_turns.tolist(), hub)
        return inputs, hub

    def _gather(self, circuit: QuantumCircuit, inputs: Qubits, hub: Qubits, uniform: bool) -> None:
        rows = zip(inputs, self.pairs.tolist(), reaches(self.pairs).tolist(), strict=True)
        for qubit, row, reach in rows:
            if uniform:
                for i in reversed(range(reach)):
                    turn(circuit, "p", -row[i] / 2, qubit)
                    put(circuit, "cx", hub[i], qubit)
            else:
                for i in range(reach):
                    put(circuit, "cx", hub[i], qubit)
                    turn(circuit, "p", -row[i] / 2, qubit)

    def _walk(self, circuit: QuantumCircuit, line: Qubits, style: Style, uniform: bool) -> None:
        for start, row in enumerate(self.pairs.tolist()):
            for i in reversed(range(len(row))):
                carrier, qubit = line[start + i : start + i + 2]
                if style.native:
                    place(circuit, phased_swap(row[i]), (carrier, qubit))
                    continue
                if not uniform:
                    put(circuit, "cx", carrier, qubit)
                turn(circuit, "p", -row[i] / 2, qubit)
                cross(circuit, carrier, qubit)
