import json

import pytest
from qiskit_aer import AerSimulator

import qpn
from qpn.errors import InputError, RunPaused

PROBLEM = qpn.Problem(
    target={"weights": [0.731, -0.412], "beta": [1.0]},
    inputs={"distribution": "uniform", "bits": 4, "step": 0.25},
    label={"encoding": "amplitude"},
    prior={"harmonics": 1, "weight_bound": 1.0},
)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("qpn.plots.neuron.save_figures", lambda *_: None)


def interrupt(folder):
    """Leave the folder as a crash during the last batch would."""
    (folder / "result.json").unlink()
    max((folder / "shots").iterdir()).unlink()


@pytest.mark.parametrize("backend", ["emulator", {"backend": "aer", "noise": {"readout": 0.01}}])
def test_an_interrupted_run_ends_as_if_it_had_gone_on(tmp_path, backend):
    result = qpn.learn(PROBLEM, method="hallgren", backend=backend, seed=1, out=tmp_path)
    interrupt(tmp_path)
    with pytest.raises(RunPaused, match="Dry run"):
        qpn.resume(tmp_path, dry_run=True)
    assert qpn.resume(tmp_path).to_dict() == result.to_dict()


@pytest.mark.parametrize("kind", ["period", "dnf"])
def test_other_kinds_of_run_resume(tmp_path, kind):
    folder = tmp_path / "run"
    if kind == "period":
        result = qpn.find_period([k % 7 for k in range(128)], seed=1, out=folder)
    else:
        (tmp_path / "formula.expr").write_text("(a & b) | ~c")
        result = qpn.learn_dnf(qpn.load_dnf(tmp_path / "formula.expr"), seed=1, out=folder)
    interrupt(folder)
    assert qpn.resume(folder).to_dict() == result.to_dict()


def test_a_run_on_an_object_needs_that_object_again(tmp_path):
    result = qpn.learn(PROBLEM, backend=AerSimulator(), copies=50, seed=1, out=tmp_path)
    interrupt(tmp_path)
    with pytest.raises(InputError, match="backend=that_object"):
        qpn.resume(tmp_path)
    with pytest.raises(InputError, match="cannot go on with emulator"):
        qpn.resume(tmp_path, backend="emulator")
    assert qpn.resume(tmp_path, backend=AerSimulator()).to_dict() == result.to_dict()


def test_a_folder_that_is_not_a_run(tmp_path):
    with pytest.raises(InputError, match=r"no run\.json"):
        qpn.resume(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 1, "kind": "other"}))
    with pytest.raises(InputError, match="unknown kind"):
        qpn.resume(tmp_path)
