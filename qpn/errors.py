"""The errors that qpn raises on purpose. Each message names a cause and a remedy."""


class QpnError(Exception):
    """Base class. The command line prints the message and exits with `exit_status`."""

    exit_status = 1


class InputError(QpnError, ValueError):
    """A file, option or argument that cannot be used."""

    exit_status = 2


class TooLargeError(InputError):
    """A valid problem that is past a limit of qpn or of the chosen backend."""


class BackendError(QpnError):
    """A simulator or service failed to return shots."""


class BudgetError(QpnError):
    """A request would take more copies than the budget has left. Nothing was spent on it."""


class RunPaused(QpnError):
    """The run stopped early because the caller asked it to, as in a dry run or a detached one."""

    exit_status = 0
