import json
import subprocess
import sys

import pytest
from support.problems import PROBLEM_TEXT, command

FIELDS = {
    *("method", "verified", "weights", "beta", "quantum_weights", "loss"),
    *("copies", "queries", "examples", "gradient_steps", "qubits"),
}


@pytest.fixture
def problem_file(tmp_path):
    path = tmp_path / "problem.toml"
    path.write_text(PROBLEM_TEXT)
    return path


def test_help_imports_no_qiskit():
    line = [sys.executable, "-X", "importtime", "-m", "qpn", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "learn" in done.stdout and "typer" in done.stderr
    assert "qiskit" not in done.stderr and "scipy" not in done.stderr


def test_the_built_in_problem():
    done = command("learn", "--seed", 1, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0 and result.keys() >= FIELDS and "confirmed" in done.stderr
    assert result["method"] == "hallgren" and result["verified"]
    assert result["weights"] == pytest.approx([0.731, 0.412], abs=1e-4)


def test_too_few_copies_exit_with_1(problem_file):
    done = command("learn", problem_file, "--copies", 2, "--method", "hallgren")
    assert done.returncode == 1 and "NOT verified" in done.stdout and "budget" in done.stdout


def test_a_bad_problem_exits_with_2(problem_file):
    problem_file.write_text(PROBLEM_TEXT.replace("0.125", "0.5"))
    done = command("learn", problem_file)
    assert (done.returncode, done.stdout) == (2, "")
    assert "inputs.step" in done.stderr and "Traceback" not in done.stderr


def test_period(tmp_path):
    path = tmp_path / "powers.txt"
    path.write_text("value\n" + "\n".join(str(pow(2, x, 21)) for x in range(1024)))
    done = command("period", path, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["period"], result["verified"]) == (0, 6, True)
