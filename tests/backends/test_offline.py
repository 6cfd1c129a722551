"""The backend offline: circuits out, counts in."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import qasm3, qpy
from qiskit.quantum_info import Operator
from support import lab
from typer.testing import CliRunner

import qpn
from qpn.backends.counts import Asked, checked_counts, read_counts
from qpn.cli import app

WEIGHTS = [0.63, -0.41]
BLIND = qpn.Problem(
    target={"dimension": 2}, inputs=lab.INPUTS, label={"bits": 3}, prior={"harmonics": 2}
)
KNOWN = qpn.Problem(
    target={"weights": WEIGHTS, "beta": [1]}, inputs=lab.INPUTS, prior={"harmonics": 1}
)
ASKED = Asked("c", 7, [3, 2], 5)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    for family in "neurons.plots", "dnf.plots", "periods.plots":
        monkeypatch.setattr(f"qpn.{family}.save_figures", lambda *_: None)


def started(verb, problem, folder, **options):
    with pytest.raises(qpn.RunPaused, match="qpn resume"):
        verb(problem, backend="offline", out=folder, seed=1, **options)
    return folder


def finished(folder, state=None):
    """The result, and the number of round trips."""
    for trips in range(1, 20):
        lab.run_pending(folder, state, trips)
        try:
            return qpn.resume(folder), trips
        except qpn.RunPaused:
            continue
    raise AssertionError("the run never ended")


@pytest.mark.parametrize(("method", "most_trips"), [("joint", 3), ("hallgren", 6), ("qsq", 9)])
def test_a_blind_run_ends_verified(method, most_trips, tmp_path):
    folder = started(qpn.learn, BLIND, tmp_path, method=method)
    result, trips = finished(folder, lab.register_state(WEIGHTS, (0.6, 0.4)))
    assert result.verified and trips <= most_trips and not (folder / "pending").exists()
    assert result.weights == pytest.approx(WEIGHTS, abs=0.003)
    asked = (json.loads(path.read_text()) for path in folder.glob("counts/*/shots.json"))
    assert result.copies == sum(sum(shots.values()) for shots in asked)
    assert qpn.resume(folder).to_dict() == result.to_dict()


def test_a_table_runs_offline(tmp_path):
    table = started(qpn.find_period, [3, 1, 4, 1, 5] * 12, tmp_path / "table")
    assert finished(table)[0].period == 5


def test_a_sweep_waits_for_each_of_its_runs(tmp_path):
    study = {"backend": "offline", "dnf": {"family": "tribes", "terms": 2, "width": 2}, "seeds": 2}
    rows = qpn.sweep(study, tmp_path / "rows.csv")
    assert ["Waiting for counts" in row["error"] for row in rows] == [True, True]
    for folder in (tmp_path / "rows.csv.runs").iterdir():
        lab.run_pending(folder)
    assert [row["verified"] for row in qpn.sweep(study, tmp_path / "rows.csv")] == [True, True]


def test_no_other_backend_runs_a_blind_problem(tmp_path):
    with pytest.raises(qpn.InputError, match="--backend offline"):
        qpn.learn(BLIND, out=tmp_path)


def test_both_files_hold_one_operator_in_gates_that_every_reader_has(tmp_path):
    problem = BLIND.replace(inputs={"bits": 3}, label={"encoding": "amplitude", "bits": 1})
    pending = started(qpn.learn, problem, tmp_path, copies=7) / "pending"
    name = next(iter(json.loads((pending / "shots.json").read_text())))
    text = (pending / f"{name}.qasm").read_text()
    words = set(re.findall(r"^([a-z]+)[ (]", text, re.MULTILINE))
    assert words <= {"include", "h", "x", "rx", "ry", "rz", "cz"} and text.count("\nbit[") == 1
    with (pending / f"{name}.qpy").open("rb") as stream:
        [circuit] = qpy.load(stream)
    assert [register.name for register in circuit.qregs] == ["x0", "x1", "label"]
    first, second = (c.remove_final_measurements(False) for c in (circuit, qasm3.loads(text)))
    assert Operator(first).equiv(Operator(second))


def test_the_command_line_pauses_with_status_0_and_serves_an_older_qiskit(tmp_path):
    def version():
        return min((tmp_path / "pending").glob("*.qpy")).read_bytes()[6]

    start = ["learn", "circuits/amplitude.toml", "--backend", "offline", "--out", str(tmp_path)]
    for arguments, wanted in (start, 14), (["resume", str(tmp_path)], 15):
        paused = CliRunner().invoke(app, [*arguments, "--qpy-version", str(wanted)]).exception
        assert (paused.exit_status, version()) == (0, wanted)
    with pytest.raises(qpn.RunPaused):
        qpn.resume(tmp_path)
    assert version() == 15
    for backend, wanted in ("aer", 14), ("offline", 3):
        with pytest.raises(qpn.InputError, match="qpy_version"):
            qpn.learn(KNOWN, backend=backend, qpy_version=wanted)


@pytest.mark.parametrize(
    "text",
    [
        '{"10 001": 4, "00 110": 3}',
        '\ufeff{\r\n"00110": 3.0,\r\n"10001": 4, "11111": 0\r\n}\r\n',
        '{"0x11": "4", "0X6": 3}',
        "{'0b10001': 4, '0b110': 3}",
        '[{"10_001": 4, "00_110": 3}]',
        '{"shots": 7, "counts": {"10001": 4, "00110": 3}}',
    ],
)
def test_counts_as_people_save_them(text, tmp_path):
    (tmp_path / "c.json").write_bytes(text.encode())
    assert read_counts(tmp_path / "c.json", ASKED) == {17: 4, 6: 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"10 001": 4, "00 1', "cut off"),
        ('{"10001": 7}{"10001": 7}', "more than one"),
        ('{"10001": 4, "10 001": 3}', "twice"),
        ('{"10001": 6}', "6 shots, where 7"),
        ('{"1001": 7}', "of 4 bits"),
        ('{"0x20": 7}', "of 6 bits"),
        ('{"100 01": 7}', "last register first"),
        ('{"17": 7}', "hexadecimal"),
        ('{"10001": 0.5, "00110": 6.5}', "not probabilities"),
        ('{"10001": NaN}', "not probabilities"),
        ('{"10001": -1, "00110": 8}', "whole numbers"),
        ('["10001", "00110"]', "no counts"),
        pytest.param("[" * 10**5, "no counts", id="deep"),
        pytest.param(" " * 2**21 + "{}", "past the limit", id="long"),
    ],
)
def test_bad_counts_are_refused_by_name(text, cause, tmp_path):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(qpn.InputError, match=f"c.json: .*{cause}"):
        read_counts(tmp_path / "c.json", ASKED)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, 2**130 - 1), st.integers(1, 3), min_size=1, max_size=5))
def test_rows_hold_each_outcome_lowest_bit_first(counts):
    asked = Asked("c", sum(counts.values()), [130], 130)
    read = checked_counts([(f"{key:0130b}", n) for key, n in counts.items()], asked)
    rows = asked.rows(read, np.random.default_rng(0))
    values = [sum(1 << int(k) for k in np.flatnonzero(row)) for row in rows]
    assert sorted(values) == sorted(key for key, n in counts.items() for _ in range(n))


def test_a_missing_cut_or_repeated_file_is_named_and_nothing_is_lost(tmp_path):
    folder = started(qpn.learn, KNOWN, tmp_path, copies=400)
    paths = lab.run_pending(folder)
    right = [path.read_text() for path in paths]
    (folder / "pending" / "notes.txt").write_text("mine")
    paths[1].unlink()
    paths[2].write_text(right[2][:-9])
    paths[4].write_text(right[3])
    with pytest.raises(qpn.InputError) as caught:
        qpn.resume(folder)
    faults = re.findall(r"circuit(\d)\.counts\.json: (\w+ \w+)", str(caught.value))
    assert faults == [("1", "is missing"), ("2", "is cut"), ("4", "has the")]
    for k in 1, 2, 4:
        paths[k].write_text(right[k])
    assert qpn.resume(folder).verified
    assert [path.read_text() for path in sorted(folder.glob("counts/*/*.counts.json"))] == right
    assert [path.name for path in (folder / "pending").iterdir()] == ["notes.txt"]


def test_counts_in_the_wrong_order_are_caught_and_can_be_corrected(tmp_path):
    folder = started(qpn.learn, BLIND, tmp_path, method="joint")
    [path] = lab.run_pending(folder, lab.register_state(WEIGHTS))
    right = path.read_text()
    path.write_text(json.dumps({key[::-1]: n for key, n in json.loads(right).items()}))
    with pytest.raises(qpn.InputError, match="Qiskit's order"):
        qpn.resume(folder)
    (folder / "counts" / "batch-0000" / path.name).write_text(right)
    (folder / "shots" / "batch-0000.npz").unlink()
    with pytest.raises(qpn.RunPaused, match="batch1"):
        qpn.resume(folder)
