"""Letting Ctrl-C stop the command while compiled code keeps Python from handling it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_owns_process: ContextVar[bool] = ContextVar("owns_process", default=False)


@contextmanager
def owning_process() -> Iterator[None]:
    """Declare that this process holds nothing but qpn's work, as a notebook's does not."""
    token = _owns_process.set(True)
    try:
        yield
    finally:
        _owns_process.reset(token)


@contextmanager
def abrupt() -> Iterator[None]:
    """Inside, Ctrl-C ends a process that qpn owns at once, so nothing may be left unsaved."""
    if not _owns_process.get() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
