"""Learners: the built-in ones, a caller's function, and those that packages register."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import entry_points
from types import CodeType, FunctionType
from typing import Any, Protocol

import numpy as np

from qpn.errors import InputError
from qpn.model.schema import choose, plain_name, suggestion

ENTRY_POINTS = "qpn.learners"
# A function may refer to itself.
_DEEPEST = 6


class LearnFunction(Protocol):
    """From an oracle to a hypothesis. Any further keyword parameters are the method's options."""

    def __call__(self, oracle: Any, epsilon: float, rng: np.random.Generator, /) -> Any: ...


@dataclass(frozen=True)
class Learner:
    """A method of learning. Wherever one is asked for, a plain function will do.

    Args:
        function: Is called as `function(oracle, epsilon, rng, **options)`.
        name: Its name in results and figures. By default that of the function.
        classical: Whether it takes no shots, so that a budget counts its examples and queries.
        oracle_options: Options of the method that set up the oracle, and do not reach `function`.
        membership: Whether it may ask `oracle.labels_at(x)` for inputs of its own choice.

    Example:
        >>> import qpn, numpy as np
        >>> def guess(oracle, epsilon, rng):
        ...     x, y = oracle.draw_examples(oracle.remaining)
        ...     return qpn.Neuron(weights=rng.random(x.shape[1]), beta=[np.std(y)])
        >>> result = qpn.learn(method=qpn.Learner(guess, classical=True), copies=50, seed=1)
        >>> result.method, result.examples, result.verified
        ('guess', 50, False)
    """

    function: LearnFunction
    name: str = ""
    classical: bool = False
    oracle_options: tuple[str, ...] = ()
    membership: bool = False

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind_partial("oracle", "epsilon", "rng")
        except (TypeError, ValueError):
            raise InputError(
                f"method: {self.function!r} is neither a name nor a function of "
                "(oracle, epsilon, rng). Give one of those."
            ) from None
        if not self.name:
            named = getattr(self.function, "func", self.function)
            name = getattr(named, "__name__", type(named).__name__)
            object.__setattr__(self, "name", name)

    @property
    def fingerprint(self) -> str:
        """Text that changes if the function's own code, or a value that is bound to it, does."""
        return _fingerprint(self.function)

    def check_options(self, names: Iterable[str]) -> None:
        """Refuse any option that the method does not have."""
        parameters = list(inspect.signature(self.function).parameters.values())[3:]
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return
        known = [*(parameter.name for parameter in parameters), *self.oracle_options]
        for name in sorted({*names} - {*known}):
            remedy = suggestion(name, known) if known else "Remove it."
            raise InputError(f"the method {self.name} has no option '{name}'. {remedy}")


def _fingerprint(value: Any, depth: int = 0) -> str:
    parts: list[Any]
    if isinstance(value, CodeType):
        parts = [value.co_code, *value.co_names, *value.co_consts]
    elif isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, *cells]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif " at 0x" in repr(value):  # An address differs from one process to the next.
        parts = [type(value).__call__, getattr(value, "__dict__", None)]
    else:
        return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
    return "" if depth == _DEEPEST else repr([_fingerprint(part, depth + 1) for part in parts])


Method = str | Learner | LearnFunction


def as_learner(function: Learner | LearnFunction) -> Learner:
    return function if isinstance(function, Learner) else Learner(function)


class Methods:
    """A family's built-in learners, and the way from what a caller gives to any learner."""

    def __init__(self, *built_in: Learner) -> None:
        self.built_in = {learner.name: learner for learner in built_in}

    def find(self, method: Method) -> Learner:
        """A name is a built-in one or an installed entry point's, and never a path to code."""
        if not isinstance(method, str):
            return as_learner(method)
        if plain_name(method) in self.built_in:
            return self.built_in[plain_name(method)]
        points = {plain_name(point.name): point for point in entry_points(group=ENTRY_POINTS)}
        point = points[choose(method, [*self.built_in, *points], "method")]
        try:
            loaded = point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"the method {point.name} cannot be loaded: {error}. Install its package again."
            ) from None
        return replace(as_learner(loaded), name=point.name)

    def saved(self, method: Method) -> dict[str, Any]:
        """How a run folder records a method."""
        name = self.find(method).name
        return {"method": name} if isinstance(method, str) else {"method": name, "function": True}

    def reopened(self, options: Mapping[str, Any], method: Method | None) -> Method:
        """The method of a saved run. A function cannot be saved, so it must be given again."""
        name = options["method"]
        if method is None and options.get("function"):
            raise InputError(
                f"this run used the Python function {name}. Continue it from Python, with "
                "qpn.resume(folder, method=that_function), or read its shots with qpn analyse."
            )
        if method is not None and self.find(method).name != name:
            raise InputError(f"this run used the method {name}. Give that, or start a new run.")
        return name if method is None else method


class Access:
    """An oracle as a learner gets it: the members that a protocol names, and no others.

    It holds the oracle only inside a closure, so that no attribute leads to the target.
    """

    def __init__(self, oracle: object, protocol: type) -> None:
        names = [name for name in dir(protocol) if not name.startswith("_")]

        def member(name: str) -> Any:
            if name not in names:
                raise AttributeError(f"a learner's oracle has no {name!r}, but {', '.join(names)}")
            value = getattr(oracle, name)
            return (lambda *args, **kwargs: value(*args, **kwargs)) if callable(value) else value

        self.__dict__["_member"] = member

    def __getattr__(self, name: str) -> Any:
        member: Callable[[str], Any] = self.__dict__["_member"]
        return member(name)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a learner cannot set its oracle's {name!r}")
