"""Clifft as a backend, and the backend that takes whichever of Clifft and Aer is quicker."""

import math
from functools import cache

import numpy as np
from qiskit.circuit import Clbit
from qiskit.transpiler import PassManager, generate_preset_pass_manager

from qpn.backends.base import Backend, Batch, Request
from qpn.backends.clifft.program import Program, has_clifft, stand_ins
from qpn.backends.device.faults import evenly_noisy
from qpn.backends.device.operations import Operation, on_few_qubits, operations_of, width_of
from qpn.backends.profiles import AerProfile, Noise
from qpn.circuits.experiment import Style
from qpn.circuits.unroll import ELEMENTARY, unroll
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans
from qpn.progress import track

# A circuit that needs more qubits at once may need fewer when it is written for a line.
_FEW_QUBITS = 16
# A line has about twice the gates, and twice their noise, so it must save this many qubits.
_LINE_HANDICAP = 4
# For a batch that Aer runs in less, compiling a circuit to compare would not pay.
_QUICK_SECONDS = 1.0


class ClifftBackend(Backend):
    """Runs every gate, with the same gate noise as Aer gets from a profile."""

    name, engine, spends_device_time = "clifft", "clifft", False

    def __init__(self, noise: Noise) -> None:
        self._errors = noise.one_qubit, noise.two_qubit

    def plan(self, batch: Batch) -> str:
        stand_ins(batch, self.program)
        return super().plan(batch)

    def run(self, batch: Batch, compiled: dict[int, Program] | None = None) -> list[Booleans]:
        compiled = compiled or stand_ins(batch, self.program)[0]
        rng = np.random.default_rng(batch.seed)
        return [
            (compiled.get(place) or self.program(request)).sample(request.shots, rng)
            for place, request in track(list(enumerate(batch.requests)), "circuits on Clifft")
        ]

    def program(self, request: Request) -> Program:
        ways: list[tuple[int, list[Operation], list[Clbit]]] = []
        for style in Style(), Style(line=True):
            circuit = unroll(request.experiment.circuit(style), ELEMENTARY)
            if any(self._errors):
                circuit = _noisy_gates().run(circuit)
            bits = circuit.clbits[: request.experiment.num_bits]
            operations = operations_of(evenly_noisy(circuit, *self._errors), idle_noise=False)
            operations = on_few_qubits(operations, bits)
            ways.append((width_of(operations) + _LINE_HANDICAP * style.line, operations, bits))
            if ways[-1][0] <= _FEW_QUBITS:
                break
        _, operations, bits = min(ways, key=lambda way: way[0])
        return Program(operations, bits, request.shots)


class QuickestBackend(Backend):
    """Runs each batch on the engine with the shorter forecast. Without Clifft, that is Aer."""

    name, spends_device_time = "auto", False

    def __init__(self, noise: Noise) -> None:
        from qpn.backends.aer import AerBackend

        self._aer = AerBackend.from_profile(AerProfile(backend="aer", noise=noise))
        self._clifft, self._is_noisy = ClifftBackend(noise), noise.one_qubit or noise.two_qubit

    def plan(self, batch: Batch) -> str:
        return (self._aer if self._for_clifft(batch) is None else self._clifft).plan(batch)

    def run(self, batch: Batch) -> list[Booleans]:
        compiled = self._for_clifft(batch)
        self.engine = "aer" if compiled is None else "clifft"
        return self._aer.run(batch) if compiled is None else self._clifft.run(batch, compiled)

    def _for_clifft(self, batch: Batch) -> dict[int, Program] | None:
        from qpn.backends.aer.method import choose_noisy_methods, ideal_seconds

        requests, is_noisy = batch.requests, self._is_noisy
        try:
            on_aer = choose_noisy_methods(requests)[1] if is_noisy else ideal_seconds(requests)
        except TooLargeError:
            on_aer = math.inf
        if on_aer < _QUICK_SECONDS or not has_clifft():
            return None
        try:
            compiled, seconds = stand_ins(batch, self._clifft.program)
        except InputError:
            return None
        return compiled if seconds < on_aer else None


@cache
def _noisy_gates() -> PassManager:
    """A profile's noise belongs to the gates u and cx."""
    return generate_preset_pass_manager(1, basis_gates=["u", "cx"], seed_transpiler=0)
