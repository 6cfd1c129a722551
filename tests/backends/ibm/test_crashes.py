"""A crash at any point costs no shot and sends nothing twice."""

import itertools
from pathlib import Path

import pytest
from qiskit_ibm_runtime.api.session import RetrySession
from support.experiments import batch, number, numbers

from qpn.backends.base import Spending
from qpn.backends.ibm import backend as ibm_backend
from qpn.backends.ibm import packing
from qpn.backends.ibm.journal import Journal, device_seconds
from qpn.backends.registry import open_backend
from qpn.errors import RunPaused

PROFILE = {"backend": "ibm_small", "twirling": False, "dynamical_decoupling": False}
PAIRS = (number(5, 3), 4), (number(2, 3), 4)


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def two_jobs(monkeypatch):
    monkeypatch.setattr(packing, "MAX_EXECUTIONS", 4)


def finish(backend, folder, service):
    outcomes = backend.run(batch(*PAIRS, folder=folder))
    assert [numbers(bits) for bits in outcomes] == [[5] * 4, [2] * 4]
    assert (service.statuses, service.shots) == (["Completed"] * 2, 8)
    assert device_seconds(folder) == 6


def test_a_kill_before_and_after_each_write_and_each_submission(service, monkeypatch):
    """Nothing else changes the state of the folder or of the service."""
    fuse = [0]

    def tick():
        fuse[0] -= 1
        if fuse[0] == 0:
            raise Killed

    def fused(function, applies=lambda *_: True):
        def call(*arguments, **keywords):
            if not applies(*arguments):
                return function(*arguments, **keywords)
            tick()
            value = function(*arguments, **keywords)
            tick()
            return value

        return call

    backend = open_backend(PROFILE, Spending(100))
    monkeypatch.setattr(Journal, "record", fused(Journal.record))
    monkeypatch.setattr(ibm_backend, "save_shots", fused(ibm_backend.save_shots))
    posts = fused(RetrySession.request, lambda _, method, url: method == "POST")
    monkeypatch.setattr(RetrySession, "request", posts)
    for step in itertools.count(1):
        service.reset()
        service.polls, folder, fuse[0] = 1, Path(str(step)), step
        folder.mkdir()
        try:
            finish(backend, folder, service)
            break
        except Killed:
            finish(backend, folder, service)
    assert step > 20


@pytest.mark.parametrize("kept", [0, 0.2, 0.5, 0.7, 0.99])
def test_a_half_written_journal(service, kept):
    service.polls = 10**6
    with pytest.raises(RunPaused):
        open_backend(PROFILE, Spending(100, detach=True)).run(batch(*PAIRS, folder=Path()))
    [path] = Path("jobs").glob("*.jsonl")
    content = path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))] + b"\0\xff")
    service.polls = 0
    finish(open_backend(PROFILE, Spending(100)), Path(), service)
