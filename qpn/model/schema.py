"""The base of every table in a user's file: frozen, checked, and with errors that name the key."""

import difflib
import inspect
import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from qpn.errors import InputError, KeyFault

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_PLAIN_WORDS = {
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "float_parsing": "should be a number",
    "bool_parsing": "should be true or false",
}


def plain_name(name: Any) -> Any:
    """A name as people type it, brought to lower case with hyphens."""
    return (
        name.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(name, str) else name
    )


def field_name(key: Any) -> str:
    """A key as people type it, brought to lower case with underscores."""
    return plain_name(str(key)).replace("-", "_")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest known one, or else all of them."""
    known = list(known)
    closest = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean '{closest[0]}'?" if closest else f"Use one of: {', '.join(known)}."


def choose(name: str, known: Iterable[str], what: str) -> str:
    """`name` in its plain form, which must be among `known`."""
    known, plain = list(known), plain_name(name)
    if plain not in known:
        raise InputError(f"unknown {what} {name!r}. {suggestion(str(plain), known)}")
    return plain


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}")
    return value


def _as_sequence(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return value if isinstance(value, list | tuple) else (value,)


Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, BeforeValidator(_not_boolean)]
OneOrMany = BeforeValidator(_as_sequence)
Numbers = Annotated[tuple[Number, ...], OneOrMany]


class _PlainHelp(ModelMetaclass):
    """Keeps pydantic's hundred members and the fields' validators out of `help` and completion."""

    def __init__(cls, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        keys = inspect.signature(cls).parameters.values()
        cls.__signature__ = inspect.Signature([key.replace(annotation=key.empty) for key in keys])

    def __dir__(cls) -> list[str]:
        names = {*super().__dir__()} - {*dir(BaseModel)}
        return sorted(name for name in names if not name.startswith("_"))


class Section(BaseModel, metaclass=_PlainHelp):
    """A table of keys. Building one from bad values raises an `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            faults: dict[str, str] = {}
            for details in error.errors():
                faults = faults | _describe(details)
            raise KeyFault(faults) from None

    def given(self) -> dict[str, Any]:
        """The keys that were given a value, with those values."""
        values = {key: getattr(self, key) for key in type(self).model_fields}
        return {k: v for k, v in values.items() if k in self.model_fields_set and v is not None}

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        matched: dict[str, Any] = {}
        for key, value in values.items():
            field = field_name(key)
            if field not in cls.model_fields:
                raise KeyFault({key: f"unknown key. {suggestion(field, cls.model_fields)}"})
            if field in matched:
                raise KeyFault({key: "is given twice. Remove one."})
            matched[field] = value
        return matched


def _describe(details: ErrorDetails) -> dict[str, str]:
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in details["loc"]).lstrip(".")
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, KeyFault):
        return {f"{key}.{inner}".strip("."): text for inner, text in cause.faults.items()}
    if isinstance(cause, ValueError):
        return {key: str(cause)}
    if details["type"] == "missing":
        return {key: "is missing. Add it."}
    if details["type"] == "model_type":
        return {key: f"must be a table. Start it with the line [{key}]."}
    given = details["input"]
    if details["type"] == "too_short":
        return {key: "is empty. Give one value at least."}
    if details["type"] == "too_long":
        return {key: f"has more than {details['ctx']['max_length']:,} values. Use fewer."}
    wanted = _PLAIN_WORDS.get(details["type"], details["msg"].removeprefix("Input "))
    message = f"{wanted}, but is {reprlib.repr(given)}."
    message += {"less": " Lower it.", "greater": " Raise it."}.get(
        details["type"].split("_")[0], ""
    )
    if details["type"] == "float_parsing" and "," in given:
        message += " Write a decimal point, not a comma, and a list as [0.7, 0.4]."
    return {key: message}
