"""Running tasks in local processes or on a Dask cluster, so that a crash costs one task at most."""

import gc
import importlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import loky
import psutil

from qpn import extras
from qpn.errors import BackendError, InputError
from qpn.progress import report

T = TypeVar("T")
Outcome = dict[str, Any]

# The workers fill the cores, and sums that are split among threads round differently.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)
_CRASHED = "The worker process died, perhaps for lack of memory."
_CONNECT_SECONDS = 10
_TASKS_AT_SCHEDULER = 4096


def run_locally(
    function: Callable[[T], Outcome], tasks: Sequence[T], workers: int | None
) -> Generator[tuple[T, Outcome]]:
    """Yield each task with its outcome as it finishes. A task whose process dies runs twice."""
    # A pool fails as a whole, so each process gets a pool to itself.
    pools = [_new_process() for _ in range(min(workers or loky.cpu_count(), len(tasks)))]
    running: dict[Future[Outcome], tuple[int, T, bool]] = {}
    waiting = iter(tasks)

    def start(slot: int, task: T, is_retry: bool) -> None:
        try:
            future = pools[slot].submit(function, task)
        except BrokenExecutor:
            pools[slot] = _new_process()
            future = pools[slot].submit(function, task)
        running[future] = (slot, task, is_retry)

    try:
        for slot in range(len(pools)):
            start(slot, next(waiting), False)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, task, is_retry = running.pop(future)
                crashed = isinstance(future.exception(), BrokenExecutor)
                if crashed and not is_retry:
                    start(slot, task, True)
                    continue
                for following in itertools.islice(waiting, 1):
                    start(slot, following, False)
                yield task, {"error": _CRASHED} if crashed else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=bool(running))


def run_on_cluster(
    function: Callable[[T], Outcome], tasks: Sequence[T], scheduler: str
) -> Generator[tuple[T, Outcome]]:
    """The same on a Dask cluster, whose scheduler moves the tasks of a worker that dies."""
    extras.require("distributed", extra="cluster", purpose="A sweep on a cluster")
    from distributed import Client, KilledWorker, as_completed
    from distributed.comm.addressing import resolve_address

    try:
        resolve_address(scheduler)  # A client that is given a malformed address hangs at exit.
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        if not client.nthreads():
            report(f"Waiting for a worker. Start one with: dask worker {scheduler}")
        running: dict[Any, T] = {}
        waiting, finishing = iter(tasks), as_completed(loop=client.loop)
        while True:
            for task in itertools.islice(waiting, _TASKS_AT_SCHEDULER - len(running)):
                future = client.submit(function, task, pure=False)
                running[future] = task
                finishing.add(future)
            if not running:
                return
            future = next(finishing)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = {"error": _CRASHED}
            except Exception as error:
                raise BackendError(
                    f"the cluster at {scheduler} failed: {error!r}. Check that it is up and that "
                    "its workers have this version of qpn, then run the sweep again to continue."
                ) from None
            yield running.pop(future), outcome


def _new_process() -> loky.ProcessPoolExecutor:
    # Unlike the standard library's, this pool does not run the caller's script again.
    return loky.ProcessPoolExecutor(
        1, env=_ONE_THREAD, initializer=_start_worker, initargs=(os.getpid(),)
    )


def _start_worker(parent: int) -> None:
    _end_with_parent(parent)
    # Searching the libraries for garbage, as they load and at exit, takes a fifth of a short sweep.
    gc.disable()
    importlib.import_module("qpn.studies.sweeping")
    gc.freeze()
    gc.enable()


def _end_with_parent(parent: int) -> None:
    """Leave no worker behind if the sweep is killed.

    On Windows a process keeps its dead parent's id, so the parent itself is watched.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
