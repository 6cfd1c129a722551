"""Aer as a backend."""

from collections import defaultdict
from functools import cache, partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from qpn.backends.aer import mps
from qpn.backends.aer.method import (
    MPS,
    check_method_is_exact,
    check_vector_fits,
    choose_methods,
    choose_noisy_methods,
)
from qpn.backends.aer.profile import profile_simulator
from qpn.backends.aer.runner import SEED_GAP, sample, strip_measurements
from qpn.backends.aer.sharing import SharedWork
from qpn.backends.aer.writers import aer_writer, gates_of, has_gate_noise
from qpn.backends.base import Backend, Batch, Request
from qpn.backends.profiles import AerProfile
from qpn.circuits.experiment import Experiment, Style
from qpn.circuits.unroll import split_off_lone_qubits, unroll
from qpn.model.arrays import Booleans
from qpn.progress import track

_GROUP_SIZE = 32
_GROUP_QUBITS, _KEPT_QUBITS = 14, 24


class AerBackend(Backend):
    """Runs on a simulator with its own noise model and options, seeded from each batch.

    With `plain`, the simulator has neither, and qpn measures its matrix-product states.
    """

    engine, spends_device_time = "aer", False

    def __init__(self, simulator: AerSimulator, name: str, *, plain: bool = False) -> None:
        check_method_is_exact(simulator.options.method)
        mps.check_not_truncating(simulator.options)
        self.name, self._simulator, self._plain = name, simulator, plain
        self._noisy = has_gate_noise(self._simulator)
        self._writer = cache(partial(aer_writer, self._simulator))
        self._shared = SharedWork(simulator)

    @classmethod
    def from_profile(cls, profile: AerProfile) -> "AerBackend":
        """Aer with a profile's options and gate noise. Readout noise is not Aer's to add."""
        simulator = profile_simulator(profile)
        return cls(simulator, "aer", plain=not profile.options and not has_gate_noise(simulator))

    def description(self) -> str | dict[str, object]:
        return self.name if self._plain else {"object": self.name}

    def plan(self, batch: Batch) -> str:
        self._methods(batch.requests)
        return super().plan(batch)

    def run(self, batch: Batch) -> list[Booleans]:
        rng, requests = np.random.default_rng(batch.seed), batch.requests
        if not self._plain:
            return self._run_each(requests, rng)
        stacked = self._shared.run_stacks(requests, rng)
        others = tuple(request for k, request in enumerate(requests) if k not in stacked)
        rest = iter(self._run_each(others, rng) if others else [])
        return [stacked[k] if k in stacked else next(rest) for k in range(len(requests))]

    def _run_each(self, requests: tuple[Request, ...], rng: np.random.Generator) -> list[Booleans]:
        outcomes: dict[int, Booleans] = {}
        for method, places in track(self._groups(requests), "calls to Aer"):
            if self._is_worth_sharing(requests[places[0]].experiment, method):
                outcomes[places[0]] = self._shared.run_prepared(requests[places[0]], method, rng)
                continue
            circuits = [self._writer(method)(requests[place].experiment) for place in places]
            shots = requests[places[0]].shots
            if self._is_split(requests[places[0]].experiment):
                sampled = [self._sample_split(circuits[0], shots, method, rng)]
            else:
                sampled = self._sample(circuits, shots, method, rng)
            for place, bits in zip(places, sampled, strict=True):
                outcomes[place] = bits[:, : requests[place].experiment.num_bits]
        return [outcomes[place] for place in range(len(requests))]

    def _methods(self, requests: tuple[Request, ...]) -> list[str]:
        method = self._simulator.options.method
        if method == "automatic":
            return choose_noisy_methods(requests)[0] if self._noisy else choose_methods(requests)
        if method == "statevector" and self._simulator.options.max_memory_mb is None:
            width = max(request.experiment.num_qubits for request in requests)
            check_vector_fits(width, "Aer with method statevector")
        return [method] * len(requests)

    def _groups(self, requests: tuple[Request, ...]) -> list[tuple[str, list[int]]]:
        """Requests that can share a call. Aer converts the whole noise model for each call."""
        groups, shared = [], defaultdict(list)
        for place, method in enumerate(self._methods(requests)):
            shots, width = requests[place].shots, requests[place].experiment.num_qubits
            if shots <= SEED_GAP and (self._noisy or (method != MPS and width <= _GROUP_QUBITS)):
                shared[method, shots].append(place)
            else:
                groups.append((method, [place]))
        for (method, _), places in shared.items():
            starts = range(0, len(places), _GROUP_SIZE)
            groups += [(method, places[start : start + _GROUP_SIZE]) for start in starts]
        return groups

    def _is_worth_sharing(self, experiment: Experiment, method: str) -> bool:
        """Whether to keep its prepared state, which takes as much memory again."""
        is_sized = method == MPS or _GROUP_QUBITS < experiment.num_qubits <= _KEPT_QUBITS
        key = experiment.preparation_key(Style(line=method == MPS, native=True))
        return self._plain and is_sized and key is not None and not self._is_split(experiment)

    def _is_split(self, experiment: Experiment) -> bool:
        options = self._simulator.options
        is_free = options.method == "automatic" and options.noise_model is None
        return is_free and experiment.num_qubits > max(_GROUP_QUBITS, experiment.entangled_qubits)

    def _sample_split(
        self, circuit: QuantumCircuit, shots: int, method: str, rng: np.random.Generator
    ) -> Booleans:
        """Qubits that no gate joins to another are independent, and cost next to nothing."""
        bits = np.zeros((shots, circuit.num_clbits), dtype=bool)
        for part, how in zip(split_off_lone_qubits(circuit), (method, MPS), strict=True):
            if part.num_clbits:
                columns = [circuit.find_bit(bit).index for bit in part.clbits]
                gates = unroll(part, gates_of(how))
                bits[:, columns] = self._sample([gates], shots, how, rng)[0]
        return bits

    def _sample(
        self, circuits: list[QuantumCircuit], shots: int, method: str, rng: np.random.Generator
    ) -> list[Booleans]:
        if (
            self._plain
            and method == MPS
            and (measured := strip_measurements(gates := circuits[0].copy()))
        ):
            return [self._shared.run_mps(gates, measured, shots, rng)]
        return sample(self._simulator, circuits, shots, rng, method=method)
