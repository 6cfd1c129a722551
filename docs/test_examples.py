"""Every example in the README and the manual runs, and every name that they give exists."""

import os
import pkgutil
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from support.ibm_mock import TOKEN, MockService
from support.ibm_mock_client import client_on_loopback

import qpn
from qpn.cli import main
from qpn.studies.study import expand

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
# Its commands name a device, so they run in this process, where the client reaches only the mock.
ON_A_DEVICE = "hardware.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], flags=re.MULTILINE | re.DOTALL)


def pages_with(language):
    return sorted(page for page in PAGES if blocks(page, language))


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for folder in "backends", "circuits", "studies":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page):
    for block in blocks(page, "python"):
        subprocess.run([sys.executable, "-c", block], check=True)


@pytest.mark.parametrize("page", [page for page in pages_with("sh") if page != ON_A_DEVICE])
def test_shell(page):
    for block in blocks(page, "sh"):
        if "pip install" in block:
            assert block.strip() in (ROOT / ".ci" / "run").read_text()
            continue
        assert "ibm_" not in block
        shell = subprocess.Popen(["bash", "-e", "-c", block], start_new_session=True)
        try:
            assert shell.wait() == 0
        finally:
            with suppress(ProcessLookupError):  # Only a cluster leaves anything running.
                os.killpg(shell.pid, signal.SIGTERM)


def test_commands_on_a_device(tmp_path, monkeypatch, capsys):
    service = MockService()
    service.devices = {"ibm_boston": ("boston", 0)}
    with client_on_loopback(service.url, tmp_path, TOKEN):
        for line in "".join(blocks(ON_A_DEVICE, "sh")).splitlines():
            monkeypatch.setattr(sys, "argv", shlex.split(line))
            with pytest.raises(SystemExit) as ending:
                main()
            assert ending.value.code == 0
    service.close()
    assert len(service.jobs) == 1 and "ibm_boston: verified" in capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with("toml"))
def test_toml(page):
    known = qpn.example_problem().replace(inputs={"bits": 5, "step": 0.125, "scale": 100})
    qpn.export_circuit(qpn.circuits.state_circuit(known), "state.qpy")
    for block in blocks(page, "toml"):
        table = tomllib.loads(block)
        Path("example.toml").write_text(block)
        if "project" in table:
            assert table["project"]["entry-points"]["qpn.learners"]
        elif "seeds" in table:
            assert expand(table, Path())
        else:
            assert qpn.learn(qpn.load("example.toml"), seed=1).verified


@pytest.mark.parametrize("page", PAGES)
def test_named_code_and_tests_exist(page):
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    for name in re.findall(r"`(qpn\.[\w.]+)[`(]", PAGES[page]):
        pkgutil.resolve_name(name)
    for name in re.findall(r"`(test_\w+)`", PAGES[page]):
        assert f"def {name}(" in tests


def test_the_reference_has_every_public_name():
    listed = " ".join(blocks("api.md", r"\{api\}")).split()
    public = [*qpn.__all__, *(f"circuits.{name}" for name in qpn.circuits.__all__)]
    assert {*public} - {"circuits"} <= {*listed}
