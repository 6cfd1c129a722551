"""Simulating a device from a snapshot of its calibration data."""

from collections.abc import Callable
from functools import cache

import numpy as np
from qiskit.providers import BackendV2

from qpn.backends.base import Backend, Batch
from qpn.backends.clifft.program import Program, has_clifft, require_clifft, stand_ins
from qpn.backends.device.faults import Suppression, timeline
from qpn.backends.device.forecast import Forecast
from qpn.backends.device.operations import Operation, on_few_qubits, operations_of, width_of
from qpn.backends.device.outlook import Outlook
from qpn.backends.device.parities import with_parities
from qpn.backends.device.placement import NARROW, Device, Placed
from qpn.backends.profiles import SnapshotProfile
from qpn.circuits.unroll import is_dynamic
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Booleans
from qpn.model.schema import suggestion
from qpn.progress import report, track

# Aer is not asked about a batch that Clifft runs in less, as it could save nothing.
_QUICK_SECONDS = 3.0
# Up to this width Aer holds a density matrix, which reusing qubits would rule out.
_DENSITY_QUBITS = 10
# From this width a state vector for each shot is slower than a matrix-product state.
_VECTOR_QUBITS = 14
_Offer = tuple[float, str, Callable[[int, Placed, np.random.Generator], Booleans]]
"""An engine's seconds for a batch, its name, and its way to run the request at a place."""


class SnapshotBackend(Backend):
    """Places circuits as for the real device, and simulates them with that device's noise.

    Each batch runs on the quicker engine, unless `engine` names one.
    """

    spends_device_time = False

    def __init__(
        self, device: Device, *, idle_noise: bool = True, engine: str | None = None
    ) -> None:
        if engine == "clifft":
            require_clifft()
        self.name, self._device, self._idle_noise = device.name, device, idle_noise
        self._asked = engine or (None if has_clifft() else "aer")
        if self._asked == "aer":
            device.trees = False

    @classmethod
    def from_profile(cls, profile: SnapshotProfile) -> "SnapshotBackend":
        suppression = Suppression(profile.dynamical_decoupling, bool(profile.twirling))
        snapshot = load_snapshot(profile.backend)
        device = Device(snapshot.name, snapshot.target, profile.dynamic, suppression)
        return cls(device, idle_noise=profile.idle_noise, engine=profile.engine)

    def description(self) -> str:
        return self.name

    def plan(self, batch: Batch) -> str:
        forecast = Forecast.rough(batch, self._device)
        return f"{_with_outlook(forecast)}\n  This is a snapshot, so no device time would be spent."

    def run(self, batch: Batch) -> list[Booleans]:
        forecast = Forecast.rough(batch, self._device)
        seconds, self.engine, run = self._quickest(forecast)
        report(
            f"{_with_outlook(forecast)}\n"
            f"  Simulating its noise takes roughly {seconds:,.0f} s on {self.engine}."
        )
        if not self._device.trees and batch.qubits > NARROW:
            report("  The device may get a better placement, a tree, which only Clifft simulates.")
        rng, outcomes = np.random.default_rng(batch.seed), []
        for place, request in track(list(enumerate(batch.requests)), "noisy circuits"):
            placed = self._device.place(request.experiment)
            bits = with_parities(run(place, placed, rng), placed.parities)
            outcomes.append(bits[:, : request.experiment.num_bits])
        return outcomes

    def _quickest(self, forecast: Forecast) -> _Offer:
        offers, refusals = [], []
        for engine, offer in ("clifft", self._on_clifft), ("aer", self._on_aer):
            if self._asked in (None, engine):
                try:
                    offers.append(offer(forecast))
                except InputError as refusal:
                    refusals.append(refusal)
            if offers and offers[0][0] < _QUICK_SECONDS:
                break
        if not offers:
            raise refusals[-1]
        return min(offers, key=lambda offer: offer[0])

    def _on_clifft(self, forecast: Forecast) -> _Offer:
        requests, placing = forecast.batch.requests, self._device.place
        compiled, seconds = stand_ins(
            forecast.batch, lambda each: self._compile(placing(each.experiment), each.shots)
        )

        def run(place: int, placed: Placed, rng: np.random.Generator) -> Booleans:
            shots = requests[place].shots
            return (compiled.get(place) or self._compile(placed, shots)).sample(shots, rng)

        return seconds, "clifft", run

    def _on_aer(self, forecast: Forecast) -> _Offer:
        # Aer is slow to import.
        from qiskit_aer import AerSimulator

        from qpn.backends.aer.method import Size, choose_noisy_methods
        from qpn.backends.aer.runner import sample
        from qpn.backends.device.noisy import with_noise

        @cache
        def size(placed: Placed) -> Size:
            if placed.qubits > _DENSITY_QUBITS:
                operations = on_few_qubits(self._operations(placed), placed.circuit.clbits)
                # Aer ties a readout error to its qubit, unless the qubit is then done with.
                is_exact = all(o.freed for o in operations if o.instruction.name == "measure")
                width = width_of(operations)
                if is_exact and width < min(placed.qubits, _VECTOR_QUBITS):
                    return Size(width, len(placed.circuit), is_dynamic=True)
            if placed.is_tree and placed.qubits > _VECTOR_QUBITS:
                raise TooLargeError(
                    "this circuit is placed on a tree, which Aer cannot simulate, and is too much "
                    'for Clifft. Use fewer copies or bits, or a profile with engine = "aer".'
                )
            return Size(placed.qubits, len(placed.circuit), is_dynamic(placed.circuit))

        requests, sizes = forecast.batch.requests, [size(placed) for placed in forecast.placed]
        methods, seconds = choose_noisy_methods(requests, sizes)

        def run(place: int, placed: Placed, rng: np.random.Generator) -> Booleans:
            operations = self._operations(placed)
            if sizes[place].qubits < forecast.placed[place].qubits:
                operations = on_few_qubits(operations, placed.circuit.clbits)
            circuit, noise = with_noise(operations, placed.circuit)
            simulator, shots = AerSimulator(noise_model=noise), requests[place].shots
            return sample(simulator, [circuit], shots, rng, method=methods[place])[0]

        return seconds, "aer", run

    def _compile(self, placed: Placed, shots: int) -> Program:
        bits = placed.circuit.clbits
        return Program(on_few_qubits(self._operations(placed), bits), bits, shots)

    def _operations(self, placed: Placed) -> list[Operation]:
        steps, _ = timeline(placed.circuit, self._device.target, self._device.suppression)
        return operations_of(steps, self._idle_noise)


def _with_outlook(forecast: Forecast) -> str:
    outlook = Outlook.of(forecast)
    return f"{forecast}{outlook.text}" + "\n  A device would refuse it." * bool(outlook.refusal)


@cache
def load_snapshot(name: str) -> BackendV2:
    """The client's fake backend of a name such as fake_boston."""
    from qiskit_ibm_runtime import fake_provider

    kinds = {
        kind.backend_name: kind
        for kind in vars(fake_provider).values()
        if isinstance(getattr(kind, "backend_name", None), str)
    }
    for known, kind in kinds.items():
        if name.replace("_", "") in (known.replace("_", ""), kind.__name__.lower()):
            return kind()
    raise InputError(f"unknown snapshot {name!r}. {suggestion(name, sorted(kinds))}")
