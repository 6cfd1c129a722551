"""The errors that qpn raises on purpose. Each message names a cause and a remedy."""

from collections.abc import Mapping

_FAULTS_SHOWN = 5


class QpnError(Exception):
    """The base of qpn's errors. The command line prints the message and exits with `exit_status`.

    Example:
        >>> import qpn
        >>> try:
        ...     qpn.learn(method="jiont")
        ... except qpn.QpnError as error:
        ...     print(error.exit_status, error)
        2 unknown method 'jiont'. Did you mean 'joint'?
    """

    exit_status = 1


class InputError(QpnError, ValueError):
    """A file, option or argument that cannot be used, or device time that was not approved.

    Example:
        >>> import qpn
        >>> try:
        ...     qpn.Target(weights=[0.7], beta=[3, 1])
        ... except qpn.InputError as error:
        ...     print(error)
        beta: the sizes must sum to 1, but sum to 4. Use [0.75, 0.25]. ...
    """

    exit_status = 2


class KeyFault(InputError):
    """Faults in the values of named keys or arguments. Enclosing tables prefix their own names."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        shown = list(self.faults.items())[:_FAULTS_SHOWN]
        return "\n".join(f"{key}: {message}" if key else message for key, message in shown)


class TooLargeError(InputError):
    """A valid problem that is past a limit of qpn or of the chosen backend.

    Example:
        >>> import qpn
        >>> qpn.learn(qpn.example_problem().replace(label={"bits": 20}))
        Traceback (most recent call last):
        qpn.errors.TooLargeError: label.bits: ... Use at most 13 bits or the amplitude label, ...
    """


class BackendError(QpnError):
    """A simulator or service failed to return shots.

    Example:
        >>> import qpn
        >>> class Silent(qpn.Backend):
        ...     name, spends_device_time = "silent", False
        ...     def run(self, batch):
        ...         return []
        >>> qpn.learn(backend=Silent())
        Traceback (most recent call last):
        qpn.errors.BackendError: silent did not return the shots it was asked for.
    """


class BudgetError(QpnError):
    """A request to an oracle would take more copies than the budget has left. Nothing was spent.

    Example:
        >>> import qpn
        >>> oracle = qpn.NeuronOracle(qpn.example_problem(), "emulator", budget=10)
        >>> oracle.sample([(qpn.ShiftReadout(0, 22), 11)])
        Traceback (most recent call last):
        qpn.errors.BudgetError: 11 more are needed, but only 10 of the budget of 10 are left. ...
    """


class RunPaused(QpnError):
    """The run stopped as the caller asked: a dry run, or a detached or offline one that now waits.

    Example:
        >>> import qpn
        >>> qpn.learn(dry_run=True)
        Traceback (most recent call last):
        qpn.errors.RunPaused: ...
    """

    exit_status = 0
