"""The problem that a run gets when it is given none."""

from collections.abc import Mapping
from os import PathLike

from qpn.backends.profiles import IbmProfile, SnapshotProfile, read_profile
from qpn.backends.registry import BackendLike
from qpn.model.inputs import Inputs
from qpn.model.problem import Label, Prior, Problem, example_problem
from qpn.model.target import Target


def device_problem() -> Problem:
    """The built-in problem of a device or a snapshot, which is small enough for their noise.

    Returns:
        One cosine of two weights, on uniform inputs of 5 bits and a step of 1/8, with a register
        label of 2 bits.

    Example:
        >>> import qpn
        >>> qpn.learn(qpn.device_problem(), backend="emulator", seed=1).verified
        True
    """
    return Problem(
        target=Target(weights=(0.731, 0.412), beta=(1.0,)),
        inputs=Inputs(distribution="uniform", bits=5, step=0.125),
        label=Label(encoding="register", bits=2),
        prior=Prior(harmonics=1, weight_bound=1.0),
    )


def built_in_problem(backend: BackendLike) -> Problem:
    """A circuit of `example_problem` has about 2,000 two-qubit gates, which no device survives."""
    if isinstance(backend, str | PathLike | Mapping):
        is_device = isinstance(read_profile(backend), IbmProfile | SnapshotProfile)
    else:
        is_device = getattr(backend, "coupling_map", None) is not None
    return device_problem() if is_device else example_problem()
