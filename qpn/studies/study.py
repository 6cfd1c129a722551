"""A study: fixed settings, a grid and cases, expanded into tasks. docs/sweeps.md has the format."""

import hashlib
import itertools
import json
import math
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from qpn import limits
from qpn.core.learner import Learner, as_learner
from qpn.core.trial import Trial
from qpn.errors import InputError, KeyFault, TooLargeError
from qpn.model.schema import Count, Section, field_name, suggestion
from qpn.progress import track
from qpn.studies.keys import KEYS, TABLES, is_setting
from qpn.studies.results import Cell, Row, as_cell
from qpn.studies.trials import make_trial
from qpn.text import blaming

Settings = dict[str, Any]
_DEEPEST = 6
_Seed = Annotated[Count, Field(ge=0, lt=10**12)]


@dataclass(frozen=True, eq=False)
class Task:
    """One run. Its name is a hash of all that decides its result."""

    name: str
    settings: Row
    seed: int
    trial: Trial


class _Seeds(Section):
    seeds: Annotated[tuple[_Seed, ...], Field(min_length=1)]


def expand(study: Mapping[str, Any], folder: Path) -> list[Task]:
    """Every task of a study, checked. The paths in it are relative to `folder`."""
    fixed = _named(study)
    fixed.pop("title", None)
    seeds, cases = fixed.pop("seeds", 1), fixed.pop("cases", [{}])
    if not (isinstance(cases, list | tuple) and cases and all(map(_is_table, cases))):
        raise KeyFault({"cases": "must be a list of tables. Start each with the line [[cases]]."})
    shared = _axes(fixed)
    grids = [shared | _axes(_named(case)) for case in cases]
    seeds = _plain(seeds)
    if isinstance(seeds, int) and not isinstance(seeds, bool):
        seeds = _plain(range(min(seeds, limits.SWEEP_TASKS + 1)))
    seeds = _values("seeds", seeds, "a count, or a list such as [1, 2, 3]")
    if len(seeds) * sum(math.prod(map(len, g.values())) for g in grids) > limits.SWEEP_TASKS:
        raise TooLargeError(f"a study has at most {limits.SWEEP_TASKS:,} tasks. Split it up.")
    seeds = _Seeds(seeds=tuple(seeds)).seeds

    points = [
        dict(zip(g, row, strict=True)) for g in grids for row in itertools.product(*g.values())
    ]
    varying = [key for key in dict.fromkeys(itertools.chain(*grids)) if _varies(key, grids)]
    tasks: dict[str, Task] = {}
    for point in track(points, "settings checked"):
        place = ", ".join(f"{key} = {_shown(point[key])}" for key in varying if key in point)
        with blaming(f"at {place}" if place else "its settings"):
            _check_single(point)
            trial = make_trial(point, folder)
            trial.check(seeds[0])
        if isinstance(learner := point.get("method"), Learner):
            trial.sources.append(learner.fingerprint)
            point["method"] = learner.name
        settings = {key: as_cell(value) for key, value in point.items()}
        if trial.sources:
            settings["files"] = "f" + _digest(trial.sources)[:8]
        identity = _digest([point, trial.sources])
        for seed in seeds:
            name = "t" + _digest([identity, seed])[:16]
            tasks.setdefault(name, Task(name, settings, seed, trial))
    return list(tasks.values())


def _axes(table: Settings) -> dict[str, list[Any]]:
    """The values of each dotted key: one for a fixed setting, and a list for one in `grid`."""
    grid = table.pop("grid", {})
    if not _is_table(grid):
        raise KeyFault({"grid": "must be a table. Start it with the line [grid]."})
    axes = {key: [value] for key, value in _flatten(table)}
    for key, values in _flatten(grid):
        if key in axes:
            raise KeyFault({key: "is both fixed and in the grid, or given twice. Remove one."})
        axes[key] = _values(f"grid.{key}", values, "a list, or the key above the line [grid]")
    for key in axes:
        if not is_setting(key):
            head = key.partition(".")[0]
            known = {*KEYS, *TABLES, "title", "seeds", "grid", "cases"} - {head}
            remedy = suggestion(head, sorted(known))
            if head in TABLES:
                remedy = f"Name one of its keys, as in {head}.KEY."
            elif head in ("title", "seeds", "cases"):
                remedy = "Move it to the top of the study."
            raise KeyFault({key: f"unknown key here. {remedy}"})
    for key in axes.keys() & {"method", "backend"}:
        axes[key] = [v.lower() if isinstance(v, str) and v.isidentifier() else v for v in axes[key]]
    return axes


def _shown(value: Any) -> Cell:
    return as_cell(value.name if isinstance(value, Learner) else value)


def _check_single(point: Settings) -> None:
    for key in KEYS:
        if isinstance(point.get(key), list) and key != "weight_range":
            raise KeyFault({key: "takes one value. To try several, move it under [grid]."})


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    if prefix.count(".") > _DEEPEST:
        raise TooLargeError(f"{prefix[:-1]}: its tables are nested too deeply. Flatten them.")
    for key, value in _named(table).items():
        if _is_table(value):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _methods(value) if prefix + key == "method" else _plain(value)


def _methods(value: Any) -> Any:
    """From Python, a method may also be a function."""
    if isinstance(value, list | tuple):
        return [_methods(item) for item in value]
    return as_learner(value) if callable(value) or isinstance(value, Learner) else _plain(value)


def _named(table: Mapping[str, Any]) -> Settings:
    named = {field_name(key): value for key, value in table.items()}
    if len(named) < len(table):
        raise InputError(f"one of the keys {', '.join(named)} is given twice. Remove one.")
    return named


def _plain(value: Any, depth: int = 0) -> Any:
    """A value in JSON's types, with whole numbers as integers, so that 8 and 8.0 hash alike."""
    if depth > _DEEPEST:
        raise TooLargeError("its lists are nested too deeply. Flatten them.")
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple | range):
        if value[limits.SWEEP_TASKS :]:
            raise TooLargeError(f"a list has at most {limits.SWEEP_TASKS:,} values. Shorten it.")
        return [_plain(item, depth + 1) for item in value]
    if _is_table(value):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, str | int | float | Path | None):
        return str(value) if isinstance(value, Path) else value
    raise InputError(
        f"a study holds numbers, text, lists and tables, but no {type(value).__name__}. "
        "Give a name, a path or a table in its place."
    )


def _values(key: str, values: Any, wanted: str) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise KeyFault({key: f"cannot be {reprlib.repr(values)}. Write {wanted}."})
    return values


def _varies(key: str, grids: list[dict[str, list[Any]]]) -> bool:
    return any(len(grid.get(key, [])) != 1 or grid[key] != grids[0].get(key) for grid in grids)


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
