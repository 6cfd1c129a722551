from pathlib import Path

import numpy as np
import pytest

import qpn
from qpn.studies.study import expand
from qpn.text import read_toml

STUDIES = Path(__file__).parents[2] / "studies"


def tasks(folder=Path(), **study):
    return expand(study, folder)


def names(folder=Path(), **study):
    return {task.name for task in expand(study, folder)}


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.toml")), ids=lambda path: path.stem)
def test_ready_studies_are_valid_and_free(path):
    found = expand(read_toml(path), path.parent)
    seeds = read_toml(path)["seeds"]
    seeds = range(seeds) if isinstance(seeds, int) else seeds
    assert {task.seed for task in found} == {*seeds} and len(found) >= 2 * len(seeds)
    assert not any(task.trial.spends_device_time for task in found)


def test_cases_cross_the_grid_and_override_it():
    cases = [{"method": "joint", "copies": 9}, {"method": "lattice", "grid": {"dimension": [5]}}]
    found = tasks(seeds=[3, 7], grid={"dimension": [1, 2]}, cases=cases)
    points = [("joint", 1), ("joint", 2), ("lattice", 5)]
    assert [(t.settings["method"], t.settings["dimension"], t.seed) for t in found] == [
        (*point, seed) for point in points for seed in (3, 7)
    ]


def test_names_ignore_spelling_order_and_the_rest_of_the_grid():
    plain = names(dimension=2, inputs={"bits": 6, "step": 0.125})
    assert plain == names(Inputs={"step": 0.125}, Dimension=2.0, **{"inputs.bits": 6}, title="x")
    wider = names(
        seeds=2, grid={"dimension": np.array([3, 2, 2])}, inputs={"bits": 6, "step": 0.125}
    )
    assert names(dimension=2, method="Joint") == names(dimension=2, method="joint")
    assert plain < wider
    assert len(wider) == 4


def test_names_follow_the_content_of_files(tmp_path):
    seen = set()
    for weight, readout in [(0.3, 0.1), (0.4, 0.1), (0.4, 0.2)]:
        (tmp_path / "p.toml").write_text(f"[target]\nweights = [{weight}]\nbeta = [1]")
        (tmp_path / "b.toml").write_text(f'backend = "aer"\nnoise.readout = {readout}')
        (task,) = tasks(tmp_path, problem="p.toml", backend="b.toml")
        seen |= {task.name, task.settings["files"]}
    assert len(seen) == 6


def test_settings_are_laid_over_files(tmp_path):
    (tmp_path / "p.toml").write_text("[target]\nweights = [0.3, 0.4]\nbeta = [0.5, 0.5]")
    (tmp_path / "b.toml").write_text('backend = "aer"\nnoise.readout = 0.1')
    changes = {"backend.noise.two_qubit": 0.2, "inputs.bits": 5, "norm": 0.9}
    (task,) = tasks(tmp_path, problem="p.toml", backend="b.toml", **changes)
    problem = task.trial.problem(0)
    assert task.trial.profile.table()["noise"] == {"readout": 0.1, "two_qubit": 0.2}
    assert (problem.setting.bits, problem.target.beta) == (5, (0.5, 0.5))
    assert np.hypot(*problem.target.weights) == pytest.approx(0.9)


def test_all_methods_meet_the_same_targets():
    joint, lattice = tasks(dimension=3, grid={"method": ["joint", "lattice"]})
    assert joint.trial.problem(4).target == lattice.trial.problem(4).target


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({}, "nothing is to be learned"),
        ({"dimenson": 2}, "Did you mean 'dimension'"),
        ({"dimension": [2, 3]}, r"\[grid\]"),
        ({"grid": {"dimension": 2}}, "grid.dimension: cannot be 2"),
        ({"grid": {"dimension": [2], "seeds": [1]}}, "top of the study"),
        ({"dimension": 2, "grid": {"dimension": [2]}}, "both fixed and in the grid"),
        ({"dimension": 2, "seeds": 0}, "seeds"),
        ({"dimension": 2, "seeds": [-1]}, "seeds"),
        ({"dimension": 2, "cases": {}}, r"\[\[cases\]\]"),
        ({"dimension": 2, "copies": 0}, "copies"),
        ({"dimension": 2, "grid": {"method": ["joint", "jiont"]}}, "at method = jiont: unknown"),
        ({"dimension": 2, "grid": {"inputs.step": [0.1, 9]}}, "at inputs.step = 9: inputs.step"),
        ({"dimension": 2, "backend": "emulater"}, "Did you mean 'emulator'"),
        ({"dimension": 2, "backend": object()}, "no object"),
        ({"dimension": 2, "options": {"max_seconds": 5}}, "no option 'max_seconds'"),
        ({"dimension": 2, "target": {"weights": [1]}}, "Remove one"),
        ({"dimension": 2, "dnf": {"terms": 2, "variables": 9}}, "is for neurons"),
        ({"dnf": {"terms": 2}}, "dnf.variables: is missing"),
        ({"dnf": {"family": "tribes", "terms": 2, "width": 2, "parity": 1}}, "another family"),
        ({"dnf": {"terms": 2, "variables": 9}, "options": {"out": "x"}}, "no option 'out'"),
        ({"dimension": 2, "seeds": 10**15}, "at most 1,000,000"),
        ({"grid": {"dimension": range(2000), "copies": range(2000)}}, "at most 1,000,000"),
    ],
)
def test_bad_studies_are_refused_by_name(study, message):
    with pytest.raises(qpn.InputError, match=message):
        tasks(**study)
