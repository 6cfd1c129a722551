import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from scipy import stats
from typer.testing import CliRunner

import qpn
from qpn.circuits.builders import state_circuit
from qpn.cli import app

EXAMPLES = Path(__file__).parents[2] / "circuits"


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def load(path):
    if path.suffix == ".qasm":
        return qasm3.load(str(path))
    with path.open("rb") as stream:
        return qpy.load(stream)[0]


def written(path, problem, *options):
    assert command("circuit", EXAMPLES / problem, "-o", path, *options).exit_code == 0
    return load(path)


@pytest.mark.parametrize("name", ["s.qasm", "s.qpy"])
def test_the_exported_state_is_the_papers(tmp_path, name):
    circuit = written(tmp_path / name, "table.toml", "--kind", "state")
    x = np.arange(-32, 32) / 8
    g = 0.6 * np.cos(2 * np.pi * 0.731 * x) + 0.4 * np.cos(4 * np.pi * 0.731 * x)
    expected = np.zeros((8, 64))
    expected[np.floor(4 * g).clip(max=3).astype(int) + 4, range(64)] = (
        stats.norm.pdf(x, 0, 4) ** 0.5
    )
    overlap = expected.ravel() @ Statevector(circuit).data / np.linalg.norm(expected)
    assert abs(overlap - 1) < 1e-8
    assert [register.name for register in circuit.qregs] == ["x0", "label"]


@pytest.mark.parametrize("options", [[], ["--line"], ["--dynamic"], ["--qft-error", 0.5]])
def test_an_exported_fourier_circuit_shows_the_weight(tmp_path, options):
    circuit = written(tmp_path / "f.qasm", "amplitude.toml", "--coordinate", 0, *options)
    counts = AerSimulator(seed_simulator=0).run(circuit, shots=200).result().get_counts()
    kept = {int(key.split()[1], 2): n for key, n in counts.items() if int(key.split()[0]) == 0}
    # The first harmonic is at 0.731 * 32 / 8 = 2.9 bins.
    assert max(kept, key=kept.get) in (3, 29)


def test_an_exported_shift_test_passes_at_the_period(tmp_path):
    def zeros(shift):
        circuit = written(
            tmp_path / "t.qasm", "table.toml", "--kind", "shift-test", "--shift", shift
        )
        counts = AerSimulator(seed_simulator=0).run(circuit, shots=2000).result().get_counts()
        return counts["000 0"] / (counts["000 0"] + counts["000 1"])

    assert zeros(11) > 0.85 > 0.5 > zeros(3)


@pytest.mark.parametrize("name", ["table", "arithmetic", "amplitude"])
def test_the_stored_exports_are_current(name):
    stored = Statevector(load(EXAMPLES / "exports" / f"{name}-state.qpy"))
    problem = qpn.load(EXAMPLES / f"{name}.toml")
    assert abs(stored.inner(Statevector(state_circuit(problem)))) > 1 - 1e-7


def test_formulas_are_routed_by_their_ending(tmp_path):
    circuit = written(tmp_path / "i.qasm", "three-terms.dnf", "--kind", "inputs", "-p", 0.3)
    assert Statevector(circuit).probabilities([0]) == pytest.approx([0.7, 0.3])
    printed = command("resources", EXAMPLES / "three-terms.dnf").stdout
    assert printed == qpn.dnf_resources(qpn.load_dnf(EXAMPLES / "three-terms.dnf")).summary() + "\n"


def test_resources_prints_what_python_returns():
    printed = command("resources", EXAMPLES / "wide.toml", "--paper", "--json").stdout
    found = qpn.estimate_resources(qpn.load(EXAMPLES / "wide.toml"), paper=True)
    assert json.loads(printed) == json.loads(json.dumps(found.to_dict()))
    assert "hallgren" in command("resources").stdout


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("table.toml", ["--kind", "furier"], "Did you mean 'fourier'"),
        ("table.toml", ["--shift", 0], "--shift does not apply"),
        ("table.toml", ["--kind", "state", "--line"], "--line does not apply"),
        ("table.toml", ["--coordinate", 1], "coordinate"),
        ("table.toml", ["--qft-error", -1], "error"),
        ("table.toml", ["-p", 0.3], "--probabilities does not apply"),
        ("three-terms.dnf", ["--dynamic"], "--dynamic does not apply"),
    ],
)
def test_bad_options_are_named(tmp_path, problem, options, message):
    with pytest.raises(qpn.InputError, match=message):
        command("circuit", EXAMPLES / problem, "-o", tmp_path / "c.qpy", *options)
    assert not list(tmp_path.iterdir())


def test_a_circuit_past_the_limit_can_still_be_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr("qpn.limits.EXPORT_GATES", 1000)
    with pytest.raises(qpn.TooLargeError, match="past the limit"):
        command("circuit", "-o", tmp_path / "c.qasm")
    command("circuit", "-o", tmp_path / "c.svg")
    assert "table label" in (tmp_path / "c.svg").read_text()


def test_too_many_qubits_are_refused_before_any_is_made(tmp_path):
    text = f"target.weights = {[0.5] * 16_384}\ntarget.beta = 1\ninputs.bits = 128"
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(qpn.TooLargeError, match="2,097,152 input qubits"):
        command("circuit", tmp_path / "p.toml", "-o", tmp_path / "c.png")


def test_the_widest_register_is_written_with_a_note(tmp_path):
    text = (EXAMPLES / "table.toml").read_text().replace("bits = 6", "bits = 128")
    (tmp_path / "p.toml").write_text(text.replace("scale = 4.0", "scale = 1e36"))
    result = command("circuit", tmp_path / "p.toml", "--kind", "state", "-o", tmp_path / "s.qpy")
    assert load(tmp_path / "s.qpy").qregs[0].size == 128
    assert "arithmetic oracle" in result.stderr
