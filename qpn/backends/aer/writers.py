"""Writing an experiment in the gates, and on the qubits, that an Aer simulator has."""

from functools import cache

from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator

from qpn.backends.aer.method import MPS
from qpn.backends.device.placement import Writer, placing_writer
from qpn.circuits.experiment import Style
from qpn.circuits.unroll import ELEMENTARY, unroll

_WIDEST_MPS_DIAGONAL = 8


def aer_writer(backend: AerSimulator, method: str | None = None) -> Writer:
    """`method` is needed if it is not the simulator's own."""
    if backend.coupling_map is not None:
        return placing_writer(backend)
    method = method or backend.options.method
    line, gates = method == MPS, set(gates_of(method))
    if has_gate_noise(backend) or backend.options.noise_model is None:
        gates &= set(backend.configuration().basis_gates)
    if has_gate_noise(backend) or not gates >= {"u", "cx"}:
        # Noise belongs to named gates, so the circuit must be written in those.
        names = sorted(gates.intersection(get_standard_gate_name_mapping()))
        passes = generate_preset_pass_manager(1, basis_gates=names, seed_transpiler=0)
        return lambda experiment: passes.run(unroll(experiment.circuit(Style(line)), ELEMENTARY))
    return lambda experiment: for_aer(experiment.circuit(Style(line, native=True)), gates, line)


def for_aer(circuit: QuantumCircuit, gates: set[str], is_mps: bool) -> QuantumCircuit:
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
