"""Refusing an argument of the wrong type by name, from the annotations of a public function.

It is as lenient as NumPy's users expect: an array is a sequence, and 1e4 is a whole number.
"""

import functools
import inspect
import itertools
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from types import UnionType
from typing import Annotated, Any, ParamSpec, TypeVar, Union, cast, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from qpn.errors import KeyFault

P = ParamSpec("P")
R = TypeVar("R")

# A long sequence is judged by its start, so that checking it costs nothing.
_ITEMS_CHECKED = 64
_ARRAY_LIKE = frozenset(get_args(getattr(ArrayLike, "__value__", ArrayLike)))
_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "True or False"}
# The likeliest mistake is to pass a file's name in place of what it holds.
_READERS = {"Problem": "qpn.load", "Formula": "qpn.load_dnf"}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, raising an `InputError` for an argument that its annotation rules out."""
    parameters = inspect.signature(function).parameters
    hints = {name: parameter.annotation for name, parameter in parameters.items()}
    positional = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]

    def fitted(name: str, value: Any) -> Any:
        hint = hints.get(name, Any)
        if type(value) is hint:
            return value
        if not _fits(value, hint):
            wanted = " or ".join(dict.fromkeys(map(_in_words, _options(hint))))
            raise KeyFault({name: f"must be {wanted}, but is {reprlib.repr(value)}."})
        is_whole = isinstance(value, float) and {int, float} & {*_options(hint)} == {int}
        return int(value) if is_whole else value

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> R:
        first = [*map(fitted, positional, args), *args[len(positional) :]]
        named = {name: fitted(name, value) for name, value in kwargs.items()}
        return cast(Callable[..., R], function)(*first, **named)

    return call


def checked_dataclass(kind: type[R]) -> type[R]:
    """The same for the constructor of a dataclass."""
    setattr(kind, "__init__", checked(kind.__init__))  # noqa: B010 (mypy forbids the assignment)
    return kind


@functools.cache
def _options(hint: Any) -> list[Any]:
    # Newer NumPy names its array types by `type` statements, which hide what they stand for.
    hint = getattr(get_origin(hint) or hint, "__value__", hint)
    if get_origin(hint) is Annotated:
        return _options(get_args(hint)[0])
    if get_origin(hint) not in (Union, UnionType):
        return [hint]
    if _ARRAY_LIKE.issubset(get_args(hint)):
        return [np.ndarray, *(each for each in get_args(hint) if each not in _ARRAY_LIKE)]
    return [option for each in get_args(hint) for option in _options(each)]


def _fits(value: Any, hint: Any) -> bool:
    return type(value) is hint or any(_is_a(value, option) for option in _options(hint))


def _is_a(value: Any, hint: Any) -> bool:
    kind = get_origin(hint) or hint
    if kind in (int, bool):
        return isinstance(value, Integral | np.bool_) or (
            isinstance(value, float) and value.is_integer()
        )
    if kind is float:
        return isinstance(value, Real) or (isinstance(value, np.ndarray) and not value.ndim)
    if kind is np.ndarray:
        return _holds_numbers(value)
    if kind in (Sequence, Iterable, list, tuple):
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            return False
        hints = [each for each in get_args(hint) if each is not Ellipsis] or [Any]
        items = () if isinstance(value, Iterator) else itertools.islice(value, _ITEMS_CHECKED)
        return all(map(_fits, items, itertools.cycle(hints)))
    if getattr(kind, "_is_protocol", False):
        names = [name for name in vars(kind) if not name.startswith("_") or name == "__call__"]
        return {*names} <= {*dir(value)}
    if kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type):
        return True
    return isinstance(value, Mapping if kind is dict else kind)


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return True
    try:
        np.asarray(value, dtype=complex)
    except (TypeError, ValueError, OverflowError):
        return False
    return value is not None and not isinstance(value, str)


def _in_words(hint: Any) -> str:
    kind = get_origin(hint) or hint
    if kind in (Sequence, Iterable, list, tuple):
        items = dict.fromkeys(map(_in_words, _options(get_args(hint)[0])))
        return f"a list (each item {' or '.join(items)})"
    special = {type(None): "None", np.ndarray: "numbers", Mapping: "a dict", Callable: "a function"}
    name = getattr(kind, "__name__", "value").replace("PathLike", "path")
    source = f" (as from {_READERS[name]})" if name in _READERS else ""
    return _WORDS.get(kind) or special.get(kind) or f"a {name}{source}"
