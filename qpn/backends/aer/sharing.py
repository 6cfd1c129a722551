"""Work that many ideal circuits share, done once: a state's preparation, and a call to Aer.

Aer applies every gate. qpn then draws the shots from the probabilities that Aer gives.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from qpn.backends.aer.method import MPS, VECTOR, check_stacks_are_quick
from qpn.backends.aer.mps import sample_state
from qpn.backends.aer.runner import execute, strip_measurements
from qpn.backends.aer.writers import for_aer, gates_of
from qpn.backends.base import Request
from qpn.circuits.experiment import Experiment, Preparation, Style
from qpn.circuits.unroll import unroll
from qpn.model.arrays import Booleans, Floats, Integers
from qpn.progress import track

# Past this size a stack gains nothing, and its padding to a power of two costs more.
_STACK_QUBITS = 16


class SharedWork:
    def __init__(self, simulator: AerSimulator) -> None:
        self._simulator = simulator
        self._held: tuple[Hashable, Experiment, Preparation, Any] | None = None

    def run_prepared(self, request: Request, method: str, rng: np.random.Generator) -> Booleans:
        """Run the rest of an experiment from its prepared state, which is kept for the next."""
        experiment, style = request.experiment, Style(line=method == MPS, native=True)
        write = partial(for_aer, gates=set(gates_of(method)), is_mps=style.line)
        key = experiment.preparation_key(style)
        if not self._held or self._held[0] != key:
            preparation, self._held = experiment.preparation(style), None
            # The experiment is held too, so that no other state can take its key.
            state = self._final_state(write(preparation.circuit), method)
            self._held = key, experiment, preparation, state
        *_, preparation, state = self._held
        rest = write(preparation.rest_of(experiment))
        circuit = rest.copy_empty_like()
        if method == MPS:
            measured = cast(list[int], strip_measurements(rest))
            circuit.set_matrix_product_state(state)
            return self.run_mps(circuit.compose(rest, copy=False), measured, request.shots, rng)
        circuit.set_statevector(np.pad(state.data, (0, (1 << rest.num_qubits) - len(state.data))))
        chances = self._probabilities(circuit.compose(rest, copy=False), [])
        return _bits(_draw(chances, [request.shots], rng), experiment.num_bits)

    def run_mps(
        self, gates: QuantumCircuit, measured: list[int], shots: int, rng: np.random.Generator
    ) -> Booleans:
        return sample_state(self._final_state(gates, MPS), measured, shots, rng)

    def run_stacks(
        self, requests: Sequence[Request], rng: np.random.Generator
    ) -> dict[int, Booleans]:
        """The shots of the requests that can be stacked, by their place."""
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for place, request in enumerate(requests):
            alike[request.experiment.stack_key].append(place)
        alike.pop(None, None)
        stacks, amplitudes = [], 0
        for places in alike.values():
            width = requests[places[0]].experiment.num_qubits
            if (most := 1 << max(0, _STACK_QUBITS - width)) > 1 and len(places) > 1:
                stacks += [places[start : start + most] for start in range(0, len(places), most)]
                amplitudes += len(places) << width
        check_stacks_are_quick(amplitudes)
        outcomes: dict[int, Booleans] = {}
        for places in track(stacks, "calls to Aer"):
            outcomes.update(
                zip(places, self._run_stack([requests[k] for k in places], rng), strict=True)
            )
        return outcomes

    def _run_stack(self, requests: list[Request], rng: np.random.Generator) -> list[Booleans]:
        experiments, shots = [r.experiment for r in requests], [r.shots for r in requests]
        first, size = experiments[0], max(2, 1 << (len(requests) - 1).bit_length())
        circuit, selector = first.stack(experiments + [first] * (size - len(experiments)))
        chances = self._probabilities(circuit, [circuit.find_bit(q).index for q in selector])
        bits, ends = _bits(_draw(chances, shots, rng), first.num_bits), np.cumsum(shots).tolist()
        return [bits[end - count : end] for end, count in zip(ends, shots, strict=True)]

    def _probabilities(self, circuit: QuantumCircuit, selector: list[int]) -> Floats:
        """Of the outcomes, in a row for each value of the selector."""
        gates = unroll(circuit, gates_of(VECTOR))
        measured = cast(list[int], strip_measurements(gates))
        gates.save_probabilities(measured + selector)
        result = execute(self._simulator, [gates], shots=1, method=VECTOR)
        return result.data(0)["probabilities"].reshape(1 << len(selector), -1)

    def _final_state(self, gates: QuantumCircuit, method: str) -> Any:
        gates.save_state()
        return execute(self._simulator, [gates], shots=1, method=method).data(0)[method]


def _draw(chances: Floats, shots: Sequence[int], rng: np.random.Generator) -> Integers:
    """So many outcomes from each row in turn."""
    rows, width = np.repeat(np.arange(len(shots)), shots), chances.shape[1]
    sums = np.r_[0, chances[: len(shots)].cumsum()]
    low, high = sums[rows * width], sums[(rows + 1) * width]
    places = sums.searchsorted(low + rng.random(len(rows)) * (high - low), "right") - 1
    return (places - rows * width).clip(0, width - 1)


def _bits(numbers: Integers, width: int) -> Booleans:
    words = numbers.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(words, axis=1, count=width, bitorder="little").view(bool)
