"""Writing an experiment in the gates, and on the qubits, that a Qiskit backend has."""

from collections.abc import Callable
from functools import cache

from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator

from qpn.backends import mps
from qpn.backends.aer_method import MPS
from qpn.backends.device.placement import Device
from qpn.backends.unroll import ELEMENTARY, unroll
from qpn.circuits.experiment import Experiment, Style

_WIDEST_MPS_DIAGONAL = 8
Writer = Callable[[Experiment], QuantumCircuit]


def writer_for(backend: BackendV2 | None, method: str | None = None) -> Writer:
    """`method` is Aer's, if it is not the simulator's own. With no backend, gates are plain."""
    if backend is None:
        return lambda experiment: unroll(experiment.circuit(), ELEMENTARY)
    if backend.coupling_map is not None:
        device = Device(backend.name, backend.target, dynamic=False)
        return lambda experiment: device.place(experiment).circuit
    if not isinstance(backend, AerSimulator):
        passes = generate_preset_pass_manager(1, target=backend.target, seed_transpiler=0)
        return lambda experiment: passes.run(unroll(experiment.circuit(), ELEMENTARY))
    method = method or backend.options.method
    line, gates = method == MPS, set(gates_of(method))
    if has_gate_noise(backend) or backend.options.noise_model is None:
        gates &= set(backend.configuration().basis_gates)
    if has_gate_noise(backend) or not gates >= {"u", "cx"}:
        # Noise belongs to named gates, so the circuit must be written in those.
        names = sorted(gates.intersection(get_standard_gate_name_mapping()))
        passes = generate_preset_pass_manager(1, basis_gates=names, seed_transpiler=0)
        return lambda experiment: passes.run(unroll(experiment.circuit(Style(line)), ELEMENTARY))
    if line and mps.may_truncate(backend.options):
        gates &= ELEMENTARY | {"cp", "swap"}
    return lambda experiment: _for_aer(experiment.circuit(Style(line, native=True)), gates, line)


def _for_aer(circuit: QuantumCircuit, gates: set[str], is_mps: bool) -> QuantumCircuit:
    # For a matrix-product state, Aer turns a diagonal into a full matrix.
    if is_mps and any(len(step.qubits) > _WIDEST_MPS_DIAGONAL for step in circuit.data):
        gates = gates - {"diagonal"}
    return unroll(circuit, gates)


def has_gate_noise(simulator: AerSimulator) -> bool:
    model = simulator.options.noise_model
    return model is not None and bool(set(model.noise_instructions) - {"measure"})


@cache
def gates_of(method: str) -> frozenset[str]:
    return frozenset(AerSimulator(method=method).configuration().basis_gates)
