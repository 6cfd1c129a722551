"""Any other Qiskit backend or V2 sampler, used through its own `run`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import packages_distributions
from operator import methodcaller
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qpn.backends.aer import mps
from qpn.backends.aer.method import check_method_is_exact, check_vector_fits
from qpn.backends.aer.runner import fresh_seed
from qpn.backends.aer.writers import aer_writer
from qpn.backends.base import Backend, Batch, Spending
from qpn.backends.device.placement import Writer, placing_writer
from qpn.backends.emulator import EmulatorSampler
from qpn.backends.shots import from_registers
from qpn.backends.spending import ask, stop_if_dry_run
from qpn.circuits.unroll import ELEMENTARY, unroll
from qpn.errors import BackendError, InputError
from qpn.model.arrays import Booleans
from qpn.progress import track

_SIMULATORS = (AerSimulator, BasicSimulator, GenericBackendV2, StatevectorSampler, EmulatorSampler)
_UNKNOWN = (
    "qpn cannot hold it to a cap. Approve each batch with confirm=, or, if it costs nothing, "
    "pass qpn.backends.generic.QiskitBackend(it, free=True)."
)


class QiskitBackend(Backend):
    """Unless it is `free`, the object may be a paid device, and each batch must be confirmed."""

    def __init__(
        self,
        source: BackendV2 | BaseSamplerV2,
        spending: Spending | None = None,
        *,
        free: bool = False,
    ) -> None:
        self.name = source.name if isinstance(source, BackendV2) else type(source).__name__
        self.spends_device_time = not free
        self._spending = spending or Spending()
        self._sampler = (
            BackendSamplerV2(backend=source) if isinstance(source, BackendV2) else source
        )
        self._layers = _layers(self._sampler)
        backend = next((layer for layer in self._layers if isinstance(layer, BackendV2)), None)
        for options in map(_aer_options, self._layers):
            check_method_is_exact(options.get("method"))
            if mps.may_truncate(options):
                raise InputError(
                    f"{self.name} may truncate its state, and a sampler hides whether it did. "
                    "Pass the AerSimulator itself, so that qpn can check."
                )
        self.emulated = any(isinstance(layer, EmulatorSampler) for layer in self._layers)
        # The emulator takes a circuit only as it was built.
        self._write = methodcaller("circuit") if self.emulated else _writer_for(backend)

    def description(self) -> dict[str, object]:
        return {"object": self.name}

    def run(self, batch: Batch) -> list[Booleans]:
        requests, rng = batch.requests, np.random.default_rng(batch.seed)
        if any(map(_holds_a_state_vector, self._layers)):
            check_vector_fits(max(r.experiment.num_qubits for r in requests), self.name)
        calls = [[request] for request in requests]
        if self.spends_device_time:
            plan = f"{batch.summary()} on {self.name}, which may be a paid device of unknown cost."
            stop_if_dry_run(plan, self._spending)
            ask(plan, self._spending, _UNKNOWN)
            calls = [list(requests)]
        outcomes = []
        for call in track(calls, "circuits"):
            circuits = [self._write(request.experiment) for request in call]
            results = self._sample(circuits, [request.shots for request in call], rng)
            for request, circuit, result in zip(call, circuits, results, strict=True):
                names = [register.name for register in circuit.cregs]
                bits = from_registers(result.data, names, request.experiment.num_bits)
                outcomes.append(rng.permutation(bits))  # Some samplers sort their shots.
        return outcomes

    def _sample(
        self, circuits: list[QuantumCircuit], shots: list[int], rng: np.random.Generator
    ) -> Any:
        pubs = [(circuit, None, count) for circuit, count in zip(circuits, shots, strict=True)]
        with ExitStack() as stack:
            for layer in [] if self.spends_device_time else self._layers:
                stack.enter_context(_seeded(layer, fresh_seed(rng)))
            try:
                return self._sampler.run(pubs).result()
            except QiskitError as error:
                raise BackendError(f"{self.name} failed: {error} Try the backend aer.") from None


def is_free(source: BackendV2 | BaseSamplerV2) -> bool:
    """Whether it is a known simulator or the caller's own sampler, and holds nothing but those."""
    if isinstance(source, _SIMULATORS) or ".fake_provider." in type(source).__module__:
        return True
    inner = _wrapped(source)
    return all(map(is_free, inner)) if inner else _is_callers_sampler(source)


def _is_callers_sampler(source: BackendV2 | BaseSamplerV2) -> bool:
    """A provider's sampler comes from an installed package, and the caller's own from none."""
    added = set(type(source).__mro__) - set(BaseSamplerV2.__mro__)
    packages = {kind.__module__.partition(".")[0] for kind in added}
    return isinstance(source, BaseSamplerV2) and packages.isdisjoint(packages_distributions())


def _writer_for(backend: BackendV2 | None) -> Writer:
    """A sampler with no backend gets elementary gates."""
    if backend is None:
        return lambda experiment: unroll(experiment.circuit(), ELEMENTARY)
    if isinstance(backend, AerSimulator):
        return aer_writer(backend)
    if backend.coupling_map is not None:
        return placing_writer(backend)
    passes = generate_preset_pass_manager(1, target=backend.target, seed_transpiler=0)
    return lambda experiment: passes.run(unroll(experiment.circuit(), ELEMENTARY))


def _aer_options(layer: Any) -> Mapping[str, Any]:
    """A simulator's own options, or those that a sampler passes with each call."""
    if isinstance(layer, AerSampler | BackendSamplerV2):
        return layer.options.run_options or {}
    return layer.options if isinstance(layer, AerSimulator) else {}


def _holds_a_state_vector(layer: Any) -> bool:
    if isinstance(layer, AerSimulator):
        return layer.options.method in ("automatic", "statevector")
    return isinstance(layer, StatevectorSampler | BasicSimulator)


def _wrapped(source: Any) -> list[Any]:
    """What a sampler holds. A backend is no wrapper: a device may keep a simulator of itself."""
    held = () if isinstance(source, BackendV2) else vars(source).values()
    return [value for value in held if isinstance(value, BackendV2 | BaseSamplerV2)]


def _layers(source: Any) -> list[Any]:
    return [source, *(layer for inner in _wrapped(source) for layer in _layers(inner))]


@contextmanager
def _seeded(layer: Any, seed: int) -> Iterator[None]:
    """Lend a sampler a seed for one call. With its own, every call would repeat one stream."""
    if isinstance(layer, StatevectorSampler | AerSampler):
        holder, name = layer, "_seed"
    elif isinstance(layer, BackendSamplerV2):
        holder, name = layer.options, "seed_simulator"
    elif hasattr(getattr(layer, "options", None), "simulator"):  # IBM's sampler in local mode.
        holder, name = layer.options.simulator, "seed_simulator"
    else:
        yield
        return
    own = getattr(holder, name)
    setattr(holder, name, seed)
    try:
        yield
    finally:
        setattr(holder, name, own)
