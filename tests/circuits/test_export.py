import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3, qpy
from qiskit.circuit import Parameter, ParameterVector, Qubit
from qiskit.circuit.library import DiagonalGate, GlobalPhaseGate, UCRYGate
from qiskit.quantum_info import Operator, Statevector
from scipy import stats

from qpn.circuits.export import export_circuit
from qpn.circuits.loader import LoaderGate
from qpn.errors import InputError, TooLargeError
from qpn.model.marginals import DensityMarginal


def reloaded(circuit, path):
    export_circuit(circuit, path)
    if path.suffix == ".qasm":
        return qasm3.load(str(path))
    with path.open("rb") as stream:
        return qpy.load(stream)[0]


@pytest.mark.parametrize(("name", "many"), [("c.qpy", 0), ("c.qasm", 0), ("c.qasm", 10**6)])
def test_the_operator_and_its_phase_survive(tmp_path, monkeypatch, name, many):
    monkeypatch.setattr("qpn.circuits.export._MANY_GATES", many)
    phased = QuantumCircuit(1, global_phase=0.3)
    phased.rz(np.pi / 2 + 3e-10, 0)
    circuit = QuantumCircuit(QuantumRegister(4, "x0"), global_phase=0.2)
    for scale in (2, 5):
        circuit.append(LoaderGate(DensityMarginal(4, 1.0, stats.norm(scale=scale))), range(4))
    circuit.append(phased.to_gate(), [1])
    circuit.append(GlobalPhaseGate(0.4), [])
    circuit.append(DiagonalGate(np.exp(1j * np.arange(4) ** 2)), [0, 2])
    circuit.append(UCRYGate([0.1, 0.7]), [3, 1])
    circuit.mcx([0, 1, 2], 3)
    loaded = reloaded(circuit, tmp_path / name)
    assert np.abs(Operator(loaded).data - Operator(circuit).data).max() < 1e-12
    assert loaded.qregs == circuit.qregs


@pytest.mark.parametrize("name", ["c.qpy", "c.qasm"])
def test_a_reloaded_phase_shows_in_a_hadamard_test(tmp_path, name):
    unitary = reloaded(QuantumCircuit(1, global_phase=0.7), tmp_path / name)
    test = QuantumCircuit(2)
    test.h(0)
    test.append(unitary.to_gate().control(), [0, 1])
    state = Statevector(test).data
    assert 2 * state[0].conjugate() * state[1] == pytest.approx(np.exp(0.7j))


NAMES = ["x", "2nd", "tau", "π", "my qubits", "é", "switch", "true", "im", "sin", "U", "a[1]", "θ"]


@pytest.mark.parametrize("many", [0, 10**6])
def test_registers_may_have_any_names(tmp_path, monkeypatch, many):
    monkeypatch.setattr("qpn.circuits.export._MANY_GATES", many)
    circuit = QuantumCircuit(*(QuantumRegister(1, name) for name in [*NAMES, "tau_0"]))
    circuit.global_phase = 0.3
    for qubit in range(circuit.num_qubits):
        circuit.ry(0.1 * qubit, qubit)
    loaded = reloaded(circuit, tmp_path / "c.qasm")
    assert Statevector(loaded) == Statevector(circuit)
    assert loaded.qregs[-1].name == "tau_0"


@pytest.mark.parametrize("many", [0, 10**6])
def test_qubits_may_be_in_no_register_or_in_two(tmp_path, monkeypatch, many):
    monkeypatch.setattr("qpn.circuits.export._MANY_GATES", many)
    first = QuantumRegister(2, "tau")
    circuit = QuantumCircuit(first, [Qubit()], QuantumRegister(name="2nd", bits=first[1:]))
    circuit.h(0)
    circuit.cx(0, 2)
    assert Operator(reloaded(circuit, tmp_path / "c.qasm")) == Operator(circuit)


def test_a_condition_follows_its_renamed_register(tmp_path):
    circuit = QuantumCircuit(QuantumRegister(1), bits := ClassicalRegister(2, "default"))
    circuit.measure(0, 1)
    with circuit.if_test((bits, 2)):
        circuit.x(0)
    loaded = reloaded(circuit, tmp_path / "c.qasm")
    assert loaded.data[-1].operation.condition == (*loaded.cregs, 2)


@pytest.mark.parametrize("many", [0, 10**6])
@pytest.mark.parametrize("names", [None, ("a", "q", "x"), ("1", "pi", "true")])
def test_parameters_may_have_any_names_also_in_the_phase(tmp_path, monkeypatch, many, names):
    monkeypatch.setattr("qpn.circuits.export._MANY_GATES", many)
    circuit = QuantumCircuit(1)
    circuit.u(*(map(Parameter, names) if names else ParameterVector("a", 3)), 0)
    loaded, angles = reloaded(circuit, tmp_path / "c.qasm"), [0.3, 0.5, 1.1]
    assert Operator(loaded.assign_parameters(angles)) == Operator(circuit.assign_parameters(angles))


def test_a_bad_ending_or_a_failed_drawing_leaves_the_old_file(tmp_path):
    circuit = QuantumCircuit(1)
    with pytest.raises(InputError, match=r"\.qpy, \.qasm"):
        export_circuit(circuit, tmp_path / "c.txt")
    long = QuantumCircuit(1)
    long.h([0] * 3000)
    circuit.append(long.to_gate(), [0])
    path = tmp_path / "c.PNG"
    export_circuit(circuit, path)
    before = path.read_bytes()
    with pytest.raises(TooLargeError, match="3,000 gates"):
        export_circuit(circuit, path, decompose=1)
    assert before.startswith(b"\x89PNG")
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_not_qpns_own_is_kept_and_named(tmp_path, caplog):
    path = tmp_path / "c.qpy"
    for text in ("first", "second"):
        path.write_text(text)
        assert reloaded(QuantumCircuit(1), path).num_qubits == 1
    assert reloaded(QuantumCircuit(2), path).num_qubits == 2
    assert [old.read_text() for old in sorted(tmp_path.glob("c.old*"))] == ["first", "second"]
    assert "c.old2.qpy" in caplog.text
