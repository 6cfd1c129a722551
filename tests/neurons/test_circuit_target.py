"""A neuron's state from the user's own circuit, whose weights only the test knows."""

import io
import json

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import XGate
from support import lab

import qpn
from qpn.circuits.cost import Cost
from qpn.circuits.reading import as_circuit
from qpn.core.inspection import input_notes
from qpn.studies.trials import make_trial

WEIGHTS, BETA = [0.63, -0.41], (0.6, 0.4)
REGISTER, AMPLITUDE = lab.register_state(WEIGHTS, BETA), lab.amplitude_state(WEIGHTS)
TOML = '[target]\ncircuit = "{}"\ndimension = 2\n[inputs]\nbits = 5\nstep = 0.125\n'


@pytest.fixture(autouse=True)
def few_figures(monkeypatch, request):
    if "figures" not in request.node.name:
        monkeypatch.setattr("qpn.neurons.plots.save_figures", lambda *_: None)


def problem(circuit, label_bits=None, function=None, **tables):
    target = qpn.CircuitTarget(circuit=circuit, dimension=2, function=function)
    label = {"bits": label_bits} if label_bits else {}
    given = qpn.Problem(target=target, inputs=lab.INPUTS, label=label, prior={"harmonics": 2})
    return given.replace(**tables)


def extended(circuit, *registers):
    circuit = circuit.copy()
    circuit.add_register(*registers)
    return circuit


@pytest.mark.parametrize(("method", "bits"), [("joint", 2), ("hallgren", 3), ("qsq", 3)])
def test_rounded_labels_give_the_weights_and_the_activation(method, bits):
    result = qpn.learn(
        problem(lab.register_state(WEIGHTS, BETA, bits), bits), method=method, seed=1
    )
    assert result.verified and "rounded as the register rounds" in result.summary()
    # Least squares on the cells' middles is off by 0.02 at three bits, and 0.05 at two.
    assert result.beta == pytest.approx(BETA, abs=0.006)
    x = lab.grid(2)
    assert np.mean((result.predict(x) - lab.wave(np.array(WEIGHTS), BETA)(x)) ** 2) < 1e-4


@pytest.mark.parametrize("unit", [{}, {"unit": 5}])
def test_a_state_without_a_function_may_have_any_offset(unit):
    result = qpn.learn(problem(REGISTER, 3, label={"offset": 300} | unit), method="joint", seed=1)
    assert result.verified and result.constant == pytest.approx(300, abs=0.03)
    assert np.divide(result.beta, unit.get("unit", 1)) == pytest.approx(BETA, abs=0.006)


def test_one_bit_shows_the_weights_and_claims_no_activation():
    result = qpn.learn(problem(lab.register_state(WEIGHTS, label_bits=1), 1), seed=1)
    assert result.verified and "beta is a guess" in result.summary()
    assert result.weights == pytest.approx(WEIGHTS, abs=0.003)
    assert np.abs(result.predict(lab.grid(2))).max() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("copies", [None, 6000, 300])
def test_every_copy_is_approved_saved_counted_and_within_the_budget(copies, tmp_path):
    plans, run = [], {"method": "joint", "copies": copies, "seed": 1, "out": tmp_path}
    result = qpn.learn(problem(REGISTER, 3), confirm=lambda p: not plans.append(p), **run)
    taken = [sum(map(len, qpn.RunFolder(tmp_path).shots(k))) for k in range(len(plans))]
    assert len(plans) == 2 and result.copies == sum(taken) == (copies or result.copies)
    assert result.examples + result.check_examples <= result.measured_copies == taken[0]
    assert result.verified == (copies != 300) == ("ran out of copies" not in result.summary())
    assert qpn.resume(tmp_path).to_dict() == result.to_dict()


def test_the_check_is_on_fresh_copies_and_can_fail():
    def answering(weights):
        def method(oracle, epsilon, rng):
            oracle.draw_examples(5000)
            return qpn.Neuron(weights, BETA)

        return qpn.learn(problem(REGISTER, 3), method=method, seed=1)

    right = answering(WEIGHTS)
    assert right.verified and right.measured_copies >= 5000 + right.check_examples
    assert not answering([0.63, -0.4]).verified


def test_a_finished_run_opens_under_another_plan(tmp_path, monkeypatch):
    first = qpn.learn(problem(REGISTER, 3), method="joint", seed=1, out=tmp_path)
    monkeypatch.setattr("qpn.core.stock._PILOT_EXAMPLES", 300)
    again = qpn.resume(tmp_path)
    assert again.verified and "earlier plan" in again.summary()
    assert (again.copies, again.measured_copies) == (first.copies, first.measured_copies)


@pytest.mark.parametrize("method", ["joint", "hallgren", "qsq"])
def test_an_amplitude_label_is_verified_only_with_a_function(method):
    alone = qpn.learn(problem(AMPLITUDE), method=method, seed=1)
    assert (alone.verified, alone.loss, alone.examples) == (False, None, 0)
    assert alone.weights == pytest.approx(WEIGHTS, abs=0.06) and "function" in alone.notes[-1]
    told = qpn.learn(
        problem(AMPLITUDE, function=lab.wave(np.array(WEIGHTS))), method=method, seed=1
    )
    assert told.verified and told.weights == pytest.approx(WEIGHTS)


def test_a_function_of_other_weights_is_not_verified():
    other = lab.wave(np.array([0.2, 0.9]))
    assert not qpn.learn(problem(AMPLITUDE, function=other), copies=400, seed=1).verified


def test_figures_need_no_target_and_an_edited_circuit_is_noticed(tmp_path):
    qpn.learn(problem(AMPLITUDE), seed=1, out=tmp_path)
    assert (tmp_path / "figures" / "spectrum-x0.png").exists()
    assert qpn.analyse(tmp_path).weights == pytest.approx(WEIGHTS, abs=0.06)
    with pytest.raises(qpn.InputError, match="not the one"):
        qpn.resume(tmp_path, problem=problem(lab.amplitude_state([0.1, 0.2])))
    assert qpn.resume(tmp_path, problem=problem(AMPLITUDE)).weights
    qpn.export_circuit(lab.amplitude_state([0.1, 0.2]), tmp_path / "state.qpy", overwrite=True)
    with pytest.raises(qpn.InputError, match=r"state\.qpy was edited"):
        qpn.resume(tmp_path)


@pytest.mark.parametrize("name", ["own.qpy", "own.qasm", "old.qasm"])
def test_a_problem_file_names_the_circuit(name, tmp_path):
    # Aer has an instruction of this name, which is not what the user means by it.
    part = QuantumCircuit(11, name="diagonal").compose(AMPLITUDE)
    circuit = AMPLITUDE.copy_empty_like().compose(part.to_gate())
    if name == "own.qpy":
        qpn.export_circuit(circuit, tmp_path / name)
    else:
        (tmp_path / name).write_text((qasm3 if name == "own.qasm" else qasm2).dumps(circuit))
    (tmp_path / "p.toml").write_text(TOML.format(name))
    result = qpn.learn(qpn.load(tmp_path / "p.toml"), seed=1)
    assert result.weights == pytest.approx(WEIGHTS, abs=0.06)


def test_work_qubits_classical_bits_and_any_order_of_registers():
    spare, seen = QuantumRegister(1, "spare"), ClassicalRegister(1, "flag")
    circuit = QuantumCircuit(spare, *AMPLITUDE.qregs[::-1], seen)
    circuit.append(XGate().inverse(annotated=True), spare)
    circuit.measure(spare, seen)
    with circuit.if_test((seen, 1)):
        circuit.x(spare)
    circuit.compose(AMPLITUDE, AMPLITUDE.qubits, inplace=True)
    result = qpn.learn(problem(circuit), copies=240, seed=1)
    assert result.weights == pytest.approx(WEIGHTS, abs=0.06) and len(result.notes) == 1


def test_a_dirty_work_qubit_stops_the_run_or_earns_a_note():
    for controls in 1, 4:
        circuit = extended(REGISTER, QuantumRegister(2, "work"))
        circuit.mcx(list(range(controls)), circuit.qubits[-1])
        if controls == 1:
            with pytest.raises(qpn.InputError, match=r"work qubit 1 read 1 in [45]\d"):
                qpn.learn(problem(circuit, 3), seed=1)
        else:
            assert "not clean" in qpn.learn(problem(circuit, 3), method="joint", seed=1).summary()


def test_a_state_that_does_not_match_the_inputs_gets_a_message():
    with pytest.raises(qpn.InputError, match=r"does not match \[inputs\]: x\d read"):
        qpn.learn(problem(REGISTER, 3, inputs={"distribution": "gaussian", "scale": 0.5}), seed=1)
    copied = lab.blank(2, 1).copy_empty_like()
    copied.h(range(5))
    copied.cx(range(5), range(5, 10))
    with pytest.raises(qpn.InputError, match="x0 and x1 were both high or both low in 100%"):
        qpn.learn(problem(copied), seed=1)
    mild = problem(REGISTER, 3, inputs={"distribution": "gaussian", "scale": 1.3})
    assert "does not match" in qpn.learn(mild, method="joint", seed=1).summary()


def test_a_right_state_raises_no_alarm():
    rng = np.random.default_rng(0)
    for _ in range(100):
        seen, expected = (rng.binomial(31, 0.4, (rows, 3)) for rows in (200, 2000))
        assert input_notes(seen, expected, [*"abc"], "[inputs]") == []


def unbound():
    circuit = AMPLITUDE.copy()
    circuit.rz(Parameter("t"), 0)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "bits", "cause"),
    [
        (QuantumCircuit(11), None, r"are q\[11\], but the problem needs x0\[5\], x1\[5\], label"),
        (REGISTER, 2, "differ first at label"),
        (lab.blank(2, 1, bits=4), None, "differ first at x0"),
        (lab.blank(3, 1), None, "differ first at x2"),
        (AMPLITUDE.measure_all(inplace=False), None, "remove_final_measurements"),
        (unbound(), None, "parameter t has no value"),
        (AMPLITUDE.compose(Gate("mystery", 1, []), [0]), None, "mystery has no definition"),
        ("state.txt", None, "end its name"),
        (7, None, "is a int"),
    ],
)
def test_a_wrong_circuit_is_refused_before_anything_is_saved(circuit, bits, cause, tmp_path):
    with pytest.raises(qpn.InputError, match=cause):
        qpn.learn(problem(circuit, bits), out=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def saved(*circuits):
    qpy.dump(circuits, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.qpy", saved(AMPLITUDE)[:-99], "cut or damaged"),
        ("a.qpy", saved(AMPLITUDE, AMPLITUDE), "holds 2 circuits"),
        ("a.qpy", saved(AMPLITUDE)[:33] + b"\x7f" + saved(AMPLITUDE)[34:], "more than 131,072"),
        ("a.qpy", b"OPENQASM 3;", "not a QPY file"),
        ("a.qasm", b"OPENQASM 3;\nqubit[1] a\nqubit[1] b;", "line 3"),
        ("a.qasm", b"OPENQASM 3; qubit[9000000000] x0;", "more than 131,072"),
        ("a.qasm", b"OPENQASM 3; qubit[100000] w;" + b"reset w;" * 30, "2,000,000 gates"),
        ("a.qasm", b"OPENQASM 2.0; qreg w[100000];" + b"reset w;" * 30, "2,000,000 gates"),
        ("a.qasm", b"OPENQASM 3; qubit[2**40] x0;", "plain number"),
        ("a.qasm", b"// x\n" * 2**20, "limit of 4 MiB"),
    ],
    ids=range(10),
)
def test_a_bad_circuit_file_is_refused_by_name(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(qpn.InputError, match=f"{name}: .*{cause}"):
        as_circuit(tmp_path / name)


def test_gates_that_nest_into_a_vast_circuit_are_refused(tmp_path):
    gates = "".join(f"gate g{k + 1} a {{ g{k} a; g{k} a; }}\n" for k in range(40))
    registers = "qubit[5] x0; qubit[5] x1; qubit[1] label;"
    text = f"OPENQASM 3; gate g0 a {{ U(1, 0, 0) a; }}\n{gates}{registers} g40 x0[0];"
    (tmp_path / "a.qasm").write_text(text)
    with pytest.raises(qpn.TooLargeError, match="2,000,000 gates"):
        qpn.learn(problem(tmp_path / "a.qasm"))


@pytest.mark.parametrize("label", [{"bits": 3}, {}])
def test_a_network_is_learned_from_its_circuit(label):
    weights = [[0.8, -0.3], [0.2, 0.7]]
    neurons = [{"weights": w, "beta": [b]} for w, b in zip(weights, (0.6, 0.4), strict=True)]
    prior = {"harmonics": 1, "neurons": 3}
    known = qpn.Problem(target={"neurons": neurons}, inputs=lab.INPUTS, label=label, prior=prior)
    box = qpn.CircuitTarget(circuit=qpn.circuits.state_circuit(known), dimension=2)
    result = qpn.learn(known.replace(target=box), seed=1)
    assert result.verified == bool(label)
    found = np.array([neuron.weights for neuron in result.neurons])
    assert found == pytest.approx(np.array(weights), abs=0.002 if label else 0.06)


@pytest.mark.parametrize(
    "named", [{"problem": "p.toml"}, {"target.circuit": "own.qpy", "target.dimension": 2}]
)
def test_a_study_takes_a_circuit_and_notices_when_it_changes(named, tmp_path):
    (tmp_path / "p.toml").write_text(TOML.format("own.qpy"))
    sources = []
    for weights in [0.1, 0.2], WEIGHTS, WEIGHTS:
        qpn.export_circuit(lab.amplitude_state(weights), tmp_path / "own.qpy")
        trial = make_trial(named | {"inputs.bits": 5, "inputs.step": 0.125}, tmp_path)
        sources.append(json.dumps(trial.sources))
    assert sources[0] != sources[1] == sources[2] and trial.run(0)["copies_used"]


def test_a_label_that_the_inputs_do_not_fix_gets_a_message():
    with pytest.raises(qpn.InputError, match="label is no function of the inputs"):
        qpn.learn(problem(AMPLITUDE.compose(XGate().power(0.5), [10]), 1), seed=1)
    misread = {"backend": "aer", "noise": {"readout": 0.001}}
    result = qpn.learn(problem(REGISTER, 3), method="joint", backend=misread, epsilon=0.03, seed=1)
    assert result.verified and "Such noise adds to the loss" in result.summary()
    assert result.weights == pytest.approx(WEIGHTS, abs=0.002)


def test_a_laboratory_need_not_know_its_distribution():
    inputs = lab.INPUTS | {"distribution": "gaussian", "scale": 0.7}
    known = qpn.Problem(target={"weights": WEIGHTS, "beta": [1]}, inputs=inputs, label={"bits": 3})
    unknown = problem(qpn.circuits.state_circuit(known), 3, prior={"inputs": "unknown"})
    result = qpn.learn(unknown, method="joint", seed=1)
    assert result.verified and result.weights == pytest.approx(WEIGHTS, abs=0.003)


def test_a_wide_circuit_runs_as_a_matrix_product_state_when_asked():
    weights = np.linspace(0.3, 0.9, 8)
    target = qpn.CircuitTarget(circuit=lab.amplitude_state(weights), dimension=8)
    wide = qpn.Problem(target=target, inputs=lab.INPUTS, prior={"harmonics": 1})
    with pytest.raises(qpn.TooLargeError, match="matrix_product_state"):
        qpn.learn(wide)
    profile = {"backend": "aer", "options": {"method": "matrix_product_state"}}
    assert qpn.learn(wide, backend=profile, seed=1).weights == pytest.approx(weights, abs=0.06)


def test_a_circuit_is_costed_without_loaders_of_qpn():
    gaussian = problem(AMPLITUDE, inputs={"distribution": "gaussian", "scale": 0.5})
    readout = qpn.FourierReadout((qpn.Window(0, 5),))
    experiment = qpn.circuits.NeuronExperiment(qpn.example_state(gaussian), readout)
    assert experiment.cost().two_qubit_gates == Cost.of(experiment.circuit()).two_qubit_gates


def test_a_reset_in_a_wide_circuit_is_drawn_afresh_for_each_copy():
    circuit = lab.blank(2, 1, bits=7)
    circuit.add_register(work := QuantumRegister(1, "work"))
    circuit.h(work)
    circuit.cz(work, 0)
    circuit.reset(work)
    task = qpn.Problem(
        target=qpn.CircuitTarget(circuit=circuit, dimension=2), inputs={"bits": 7, "step": 0.1}
    )
    [shots] = qpn.NeuronOracle(task, seed=0).sample([(qpn.FourierReadout((qpn.Window(0, 1),)), 40)])
    assert 8 < shots.outcomes.sum() < 32
