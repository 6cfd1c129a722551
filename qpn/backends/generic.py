"""Any other Qiskit backend or V2 sampler, used through its own `run`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CONTROL_FLOW_OP_NAMES
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import TranspilerError, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qpn.arguments import checked
from qpn.backends.aer import mps
from qpn.backends.aer.method import check_method_is_exact, check_vector_fits
from qpn.backends.aer.runner import fresh_seed
from qpn.backends.aer.writers import aer_writer
from qpn.backends.base import Backend, Batch, Quote, Request, Spending
from qpn.backends.counts import Asked, batch_folder, circuit_names
from qpn.backends.device.placement import Writer, check_width, placing_writer
from qpn.backends.emulator.sampler import EmulatorSampler
from qpn.backends.jobs import ProviderJobs, decoded, save_raw
from qpn.backends.shots import from_registers
from qpn.circuits.experiment import Experiment
from qpn.circuits.qiskit_internals import SAMPLER_SEED, simulator_of
from qpn.circuits.unroll import ELEMENTARY, unroll
from qpn.errors import BackendError, InputError
from qpn.model.arrays import Booleans
from qpn.progress import track

_SIMULATORS = (AerSimulator, BasicSimulator, GenericBackendV2, StatevectorSampler)
_NOT_PLACED = {*CONTROL_FLOW_OP_NAMES, "barrier", "delay"}


class QiskitBackend(Backend):
    """A Qiskit `BackendV2` or V2 sampler, called through its own `run`.

    Such an object can be passed as `backend=` as it is. Wrap it only to say that it costs nothing,
    or which device a sampler runs on. A seeded sampler repeats its stream on every call, so
    Qiskit's and Aer's are lent a fresh seed for each. Your own must give fresh shots by itself.

    Args:
        source: The backend or the sampler.
        free: Your word that its shots cost nothing. Without it, each batch needs `confirm=`, and
            each job's id and raw result are saved in the run's folder.
        device: The backend whose gates and couplers a sampler needs. Without one, a sampler
            that qpn does not know gets circuits of elementary gates between any qubits.

    Raises:
        InputError: If the source is an Aer simulator whose options make it inexact.

    Example:
        >>> import qpn
        >>> from qiskit.primitives import StatevectorSampler
        >>> backend = qpn.QiskitBackend(StatevectorSampler(), free=True)
        >>> qpn.find_period([3, 1, 4, 1] * 4, backend=backend, seed=1).period
        4
    """

    @checked
    def __init__(
        self,
        source: BackendV2 | BaseSamplerV2,
        *,
        free: bool = False,
        device: BackendV2 | None = None,
    ) -> None:
        self.name = source.name if isinstance(source, BackendV2) else type(source).__name__
        self.spends_device_time = not free
        self.emulated = isinstance(source, EmulatorSampler)
        self._source = source
        self._engine = device or _engine(source)
        if isinstance(self._engine, AerSimulator):
            _check_exact(dict(self._engine.options))
        if isinstance(source, AerSampler | BackendSamplerV2):
            _check_exact(source.options.run_options or {})
        # The emulator takes a circuit only as it was built.
        self._write = methodcaller("circuit") if self.emulated else _writer_for(self._engine)

    def run(self, batch: Batch) -> list[Booleans]:
        return self._run(batch, Spending())

    def quote(self, batch: Batch, spending: Spending) -> Quote:
        sent = self._jobs(batch.folder, batch.index).sent if batch.folder else {}
        text = self.plan(batch) + f" {len(sent):,} circuit(s) were sent before." * bool(sent)
        return Quote(text, partial(self._run, batch, spending), len(sent) == len(batch.requests))

    def collect(self, folder: Path, index: int, spending: Spending) -> list[Booleans] | None:
        jobs, rng = self._jobs(folder, index), np.random.default_rng(index)
        if not (sent := jobs.sent):
            return None
        counts = jobs.counts(self._counts, detach=spending.detach)
        return [
            sent[name].rows(counts[name], rng) if name in sent else np.zeros((0, 1), bool)
            for name in jobs.names
        ]

    def _run(self, batch: Batch, spending: Spending) -> list[Booleans]:
        if _holds_a_state_vector(self._engine):
            check_vector_fits(batch.qubits, self.name)
        rng = np.random.default_rng(batch.seed)
        names = circuit_names(batch.index, len(batch.requests))
        if self.spends_device_time:
            with nullcontext(batch.folder) if batch.folder else TemporaryDirectory() as folder:
                jobs = self._jobs(Path(folder), batch.index)
                self._send(jobs, dict(zip(names, batch.requests, strict=True)))
                counts, sent = jobs.counts(self._counts, detach=spending.detach), jobs.sent
            return [sent[name].rows(counts[name], rng) for name in names]
        # A seeded simulator gives each circuit of one call the same stream.
        requests = zip(names, track(batch.requests, "circuits"), strict=True)
        return [self._run_free(name, request, batch, rng) for name, request in requests]

    def _send(self, jobs: ProviderJobs, requests: dict[str, Request]) -> None:
        """All that was not sent before, in as few jobs as the provider allows."""
        sent, groups = jobs.sent, defaultdict(list)
        for name, request in requests.items():
            if name not in sent:
                circuit = self._write(request.experiment)
                asked = Asked.of(name, request.shots, circuit, request.experiment.num_bits)
                # A backend takes one number of shots for all circuits of a job.
                groups[request.shots if self._backend else 0].append((circuit, asked))
        for group in groups.values():
            most = getattr(self._backend, "max_circuits", None) or len(group)
            for start in range(0, len(group), most):
                circuits, part = zip(*group[start : start + most], strict=True)
                jobs.record(self._submit(circuits, part, None), part, list(requests))

    def _run_free(
        self, name: str, request: Request, batch: Batch, rng: np.random.Generator
    ) -> Booleans:
        circuit, bits = self._write(request.experiment), request.experiment.num_bits
        asked, seed = Asked.of(name, request.shots, circuit, bits), fresh_seed(rng)
        with _seeded(self._source, seed), self._failing():
            result = self._submit([circuit], [asked], seed).result()
        try:
            if self._backend:
                return asked.rows(decoded(result, [asked], self._counts)[0], rng)
            registers = [register.name for register in circuit.cregs]
            # Some samplers sort their shots.
            return rng.permutation(from_registers(result[0].data, registers, bits))
        except Exception as error:
            kept = ""
            if batch.folder:
                kept = save_raw(batch_folder(batch.folder, batch.index), name, result)
            raise BackendError(f"the result of {self.name} cannot be read: {error}{kept}") from None

    def _submit(
        self, circuits: Sequence[QuantumCircuit], asked: Sequence[Asked], seed: int | None
    ) -> Any:
        with self._failing():
            if not (backend := self._backend):
                pubs = zip(circuits, asked, strict=True)
                return self._source.run([(circuit, None, each.shots) for circuit, each in pubs])
            options = (
                {} if backend is self._source else dict(self._source.options.run_options or {})
            )
            if seed is not None and (is_simulator(backend) or "seed_simulator" in backend.options):
                options["seed_simulator"] = seed
            return backend.run(list(circuits), **options | {"shots": asked[0].shots})

    def _counts(self, result: Any, place: int) -> Mapping[Any, Any]:
        """Providers differ in what they give as memory, if anything, and agree on counts."""
        return result.get_counts(place) if self._backend else result[place].join_data().get_counts()

    @property
    def _backend(self) -> BackendV2 | None:
        """The backend to call. Qiskit's sampler of a backend is passed by, as it reads memory."""
        source = (
            self._source.backend if isinstance(self._source, BackendSamplerV2) else self._source
        )
        return source if isinstance(source, BackendV2) else None

    def _jobs(self, folder: Path, index: int) -> ProviderJobs:
        source = self._backend or self._source
        holders = (source, getattr(source, "provider", None))
        finders = (getattr(holder, "retrieve_job", None) for holder in holders)
        return ProviderJobs(folder, index, self.name, next(filter(None, finders), None))

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except QiskitError as error:
            raise BackendError(f"{self.name} failed: {error} Try the backend aer.") from None


def is_simulator(source: BackendV2 | BaseSamplerV2) -> bool:
    """Whether it is one of Qiskit's or Aer's local simulators, or their own sampler on one."""
    return isinstance(_engine(source), _SIMULATORS)


def _engine(source: BackendV2 | BaseSamplerV2) -> BackendV2 | BaseSamplerV2:
    """What runs the circuits, as far as Qiskit's own samplers tell."""
    if isinstance(source, BackendSamplerV2):
        return source.backend
    return simulator_of(source) if isinstance(source, AerSampler) else source


def _check_exact(options: dict[str, Any]) -> None:
    check_method_is_exact(options.get("method"))
    mps.check_not_truncating(options)


def _writer_for(engine: BackendV2 | BaseSamplerV2) -> Writer:
    if not isinstance(engine, BackendV2):
        return lambda experiment: unroll(experiment.circuit(), ELEMENTARY)
    if isinstance(engine, AerSimulator):
        return aer_writer(engine)
    target, couplers = engine.target, engine.coupling_map
    gates = [name for name in target.operation_names if name not in _NOT_PLACED]
    if couplers is not None and all(target.qargs_for_operation_name(name) for name in gates):
        return placing_writer(engine)
    # Global gates say nothing of single qubits, so there is no best place to look for.
    width = engine.num_qubits
    is_sparse = couplers is not None and len(couplers.get_edges()) < width * (width - 1)
    terms = {"target": target}
    if is_sparse and target.build_coupling_map() is None:
        standard = get_standard_gate_name_mapping()
        terms = {"coupling_map": couplers, "basis_gates": [g for g in gates if g in standard]}
    passes = generate_preset_pass_manager(1, **terms, seed_transpiler=0)

    def write(experiment: Experiment) -> QuantumCircuit:
        check_width(experiment.num_qubits, engine.name, width)
        try:
            return passes.run(unroll(experiment.circuit(), ELEMENTARY))
        except TranspilerError as error:
            raise InputError(f"{engine.name} cannot run the circuit: {error.message}") from None

    return write


def _holds_a_state_vector(engine: BackendV2 | BaseSamplerV2) -> bool:
    if isinstance(engine, AerSimulator):
        return engine.options.method in ("automatic", "statevector")
    return isinstance(engine, StatevectorSampler | BasicSimulator)


@contextmanager
def _seeded(sampler: BaseSamplerV2, seed: int) -> Iterator[None]:
    """Lend a sampler a seed for one call. With its own, every call would repeat one stream."""
    if not isinstance(sampler, StatevectorSampler | AerSampler):
        yield
        return
    own = getattr(sampler, SAMPLER_SEED)
    setattr(sampler, SAMPLER_SEED, seed)
    try:
        yield
    finally:
        setattr(sampler, SAMPLER_SEED, own)
