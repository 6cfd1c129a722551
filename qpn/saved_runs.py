"""The verbs that take a run folder of any family: finishing its run, and analysing its shots."""

from typing import Any

from qpn.arguments import checked
from qpn.core.folder import RunFolder
from qpn.core.learner import Method
from qpn.core.options import RunOptions
from qpn.core.result import Result
from qpn.core.run import Inheritance
from qpn.core.workflow import Workflow
from qpn.dnf.workflow import DnfWorkflow
from qpn.errors import InputError, KeyFault
from qpn.model.problem import Problem
from qpn.neurons.workflow import NeuronWorkflow
from qpn.periods.workflow import PeriodWorkflow
from qpn.text import FilePath

_FAMILIES: tuple[type[Workflow[Any]], ...] = (NeuronWorkflow, PeriodWorkflow, DnfWorkflow)


@checked
def resume(
    folder: FilePath,
    *,
    problem: Problem | None = None,
    method: Method | None = None,
    **options: Any,
) -> Result:
    """Take the shots that a run still lacks, and return its checked result.

    Saved shots are never taken again, so a finished run needs no backend and no account. If the
    learner's plan has changed since, it goes on from all the shots that were saved or sent.

    Args:
        folder: The folder that the run wrote.
        problem: Needed only if the problem held a Python function or distribution.
        method: Needed only if the method was a Python function.
        options: Those of `qpn.RunOptions`, but for `seed` and `out`. `backend` is needed only if
            the run began on an object, and `max_seconds` replaces the run's cap.

    Returns:
        The result, as the verb that began the run returns it.

    Raises:
        InputError: If the folder is damaged or edited, or an object that the run had is missing.
        RunPaused: In a dry run, or if a detached run must wait.

    Example:
        >>> import qpn
        >>> first = qpn.learn(backend="emulator", seed=1, out="run")
        >>> qpn.resume("run").weights == first.weights
        True
    """
    options.setdefault("backend", None)
    saved, run = RunFolder(folder), RunOptions(**options)
    for name in {"seed", "out"} & run.given().keys():
        raise KeyFault({name: "a resumed run keeps its own. Leave it out."})
    given = _given(saved, problem=problem, method=method)
    saved.check_files()
    return _family(saved).reopen(saved, **given).resume(saved, run)


@checked
def analyse(folder: FilePath, estimator: Any = None, *, problem: Problem | None = None) -> Result:
    """Estimate from a run's saved shots alone, with no backend, no target and no example.

    Args:
        folder: The folder of a run, finished or not. Nothing in it is changed.
        estimator: For a neuron: joint, hallgren, or a function like `qpn.estimate_jointly`. By
            default the best one that suits the shots.
        problem: Needed only if the problem held a distribution from Python.

    Returns:
        What the shots show: weights and their errors, a table's candidate periods, or a formula's
        sampled variables and sets. No check runs, so it is never verified.

    Raises:
        InputError: If the folder holds no shots, or none that suit the estimator.

    Example:
        >>> import qpn
        >>> _ = qpn.learn(backend="emulator", seed=1, out="run")
        >>> result = qpn.analyse("run")
        >>> result.verified, [round(weight, 1) for weight in result.weights]
        (False, [0.7, 0.4])
    """
    saved = RunFolder(folder)
    given = _given(saved, problem=problem)
    saved.check_files()
    if not (shots := Inheritance.of(saved)).shots:
        raise InputError(f"{saved.path} holds no shots. If it is not finished, resume it first.")
    return _family(saved).analyse(saved, shots, estimator, **given)


def _family(folder: RunFolder) -> type[Workflow[Any]]:
    for family in _FAMILIES:
        if family.kind == folder.manifest["kind"]:
            return family
    raise InputError(f"{folder.path} holds an unknown kind of run. Upgrade qpn.")


def _given(folder: RunFolder, **objects: Any) -> dict[str, Any]:
    given = {name: value for name, value in objects.items() if value is not None}
    for name in given.keys() - {*_family(folder).objects}:
        raise KeyFault({name: "this kind of run has none. Leave it out."})
    return given
