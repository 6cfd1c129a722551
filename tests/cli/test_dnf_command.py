import json
from pathlib import Path

import pytest

from qpn.cli import main
from qpn.cli.options import method_options

CIRCUITS = Path(__file__).parents[2] / "circuits"


@pytest.fixture
def dnf(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(
            "sys.argv", ["qpn", "dnf", str(CIRCUITS / name), "--seed=1", *arguments]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_learned_formula_is_printed(dnf):
    status, out, _ = dnf("parity-majority.expr", "-p", "0.3", "--copies", "1000")
    assert status == 0
    assert "x3 ^ x17 ^ x29 ^ x48 ^ x71 ^ x100 ^ ((x8 & x55) | (x8 & x86) | (x55 & x86))" in out


def test_json_keeps_a_plas_names(dnf):
    status, out, _ = dnf("full-adder.pla", "--output-column=carry_out", "--variables=40", "--json")
    result = json.loads(out)
    assert (status, result["verified"], result["qubits"]) == (0, True, 41)
    assert result["formula"] == "(a & b) | (a & carry_in) | (b & carry_in)"


def test_exit_statuses(dnf):
    assert dnf("three-terms.dnf", "--copies", "5")[0] == 1
    status, out, error = dnf("full-adder.pla")
    assert (status, out) == (2, "") and "--output-column" in error
    assert "has 2 values" in dnf("three-terms.dnf", "-p", "0.1,0.2")[2]


def test_set_gives_the_method_its_options(dnf):
    feldman = "three-terms.dnf", "--method=feldman", "--backend=emulator", "--json"
    sets = json.loads(dnf(*feldman, "--set", "degree=1")[1])["hypothesis"]["sets"]
    assert max(map(len, sets)) == 1
    for setting, cause in (("seed=2", "no option 'seed'"), ("degree", "NAME=VALUE")):
        status, _, error = dnf(*feldman, "--set", setting)
        assert status == 2 and cause in error


def test_set_reads_each_value_as_its_type():
    given = ["strict=True", "a = false", "mu-error=1e-2", "n=-3", "worst_case=up"]
    expected = {"strict": True, "a": False, "mu_error": 0.01, "n": -3, "worst_case": "up"}
    assert repr(method_options(given)) == repr(expected)
