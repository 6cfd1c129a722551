"""A real Dask scheduler and two workers, on loopback alone."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import qpn

TASKS = 200
STUDY = f"""
seeds = {TASKS // 2}
backend = "emulator"
dimension = 2
inputs.bits = 5
prior.harmonics = 1
epsilon = 0.1
grid.method = ["joint", "gradient"]
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*words):
            line = [sys.executable, "-m", *map(str, words)]
            process = stack.enter_context(subprocess.Popen(line, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        yield start


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def untimed(rows):
    return {row["task"]: row | {"seconds": None} for row in rows}


def test_rows_match_a_local_sweep_though_a_worker_and_the_sweep_are_killed(tmp_path, start):
    study, results, found = (tmp_path / name for name in ("s.toml", "s.csv", "scheduler.json"))
    study.write_text(STUDY)
    start("dask", "scheduler", "--port", 0, "--scheduler-file", found, *LOOPBACK)
    wait_for(lambda: found.exists() and found.read_text().endswith("}"))
    address = json.loads(found.read_text())["address"]
    workers = [
        start("dask", "worker", address, "--no-nanny", "--nthreads", threads, *LOOPBACK)
        for threads in (1, 2)
    ]

    def saved():
        return results.read_bytes().count(b"\n") - 1 if results.exists() else 0

    first = start("qpn", "sweep", study, "--scheduler", address)
    wait_for(lambda: saved() >= 10)
    workers[0].kill()
    wait_for(lambda: saved() >= 30)
    first.kill()
    first.wait()
    assert saved() < TASKS

    qpn.sweep(study, scheduler=address)
    local = qpn.sweep(study, tmp_path / "local.csv", workers=2)
    assert saved() == TASKS
    assert not any(row["error"] for row in local)
    assert untimed(qpn.read_results(results)) == untimed(local)
