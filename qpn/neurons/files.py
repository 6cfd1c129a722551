"""Problem files, in TOML. docs/problems.md describes the format."""

import itertools
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from qpn import limits
from qpn.arguments import checked
from qpn.errors import InputError
from qpn.model.inputs import Inputs
from qpn.model.problem import Problem
from qpn.model.schema import plain_name
from qpn.model.setting import Setting
from qpn.model.target import Target
from qpn.tables.reading import read_rows
from qpn.text import FilePath, blaming, read_text, read_toml

PROBLEM_FILE = "problem.toml"
PYTHON_OBJECT = "an object from Python"
"""Stands in a saved problem for a function or a distribution that TOML cannot hold."""

_CIRCUIT_FILE = "state.qpy"
_DISTRIBUTION_KEYS = ("distribution", "shape", "loc", "scale")
_SIZES = {"inputs": ("bits", "step", "origin"), "label": ("encoding", "bits", "offset", "unit")}


@checked
def load(path: FilePath) -> Problem:
    """Read a problem file.

    Args:
        path: A TOML file in UTF-8, with the tables of a `qpn.Problem`. The files that it names are
            relative to it.

    Returns:
        The problem, checked.

    Raises:
        InputError: With the file, the key and the remedy.

    Example:
        >>> import qpn, pathlib
        >>> _ = pathlib.Path("mine.toml").write_text("target = {weights = [0.7, 0.3], beta = [1]}")
        >>> qpn.load("mine.toml").setting.dimension
        2
    """
    if Path(path).suffix.lower() in (".qpy", ".qasm"):
        raise InputError(f'{path}: is a circuit. Name it in a problem file, as circuit = "FILE".')
    tables = read_toml(path)
    with blaming(path):
        _refuse_python_objects(tables)
        for name, table in tables.items():
            if plain_name(name) == "target" and isinstance(table, dict):
                _read_named_files(table, Path(path).parent)
        _read_densities(tables, Path(path).parent)
        return Problem(**tables)


def with_circuit_read(problem: Problem) -> Problem:
    """A circuit's file is read once, so that the run and its folder hold the same circuit."""
    box = problem.target.black_box
    if box is None or box.circuit is None:
        return problem
    from qpn.circuits.reading import as_circuit  # Other problems load without Qiskit.

    return problem.replace(target={"circuit": as_circuit(box.circuit)})


def problem_files(problem: Problem) -> dict[str, str | bytes]:
    """The names and contents of the files that hold a problem."""
    tables = {name: t.given() for name, t in problem.given().items() if name != "target"}
    tables = {"target": problem.target.saved(problem.setting)} | tables
    if "inputs" in tables:
        tables["inputs"] = problem.inputs.saved()
    files: dict[str, str | bytes] = {}
    if "circuit" in tables["target"]:
        from qpn.circuits.reading import qpy_bytes

        files[_CIRCUIT_FILE] = qpy_bytes(tables["target"]["circuit"])
        tables["target"]["circuit"] = _CIRCUIT_FILE
    for name, table in tables.items():
        _make_savable(name, table, files)
    return files | {PROBLEM_FILE: tomli_w.dumps(tables)}


def _make_savable(name: str, table: dict[str, Any], files: dict[str, str | bytes]) -> None:
    """An array goes to a file of its own."""
    for key, value in table.items():
        if isinstance(value, np.ndarray):
            rows = (",".join(map(repr, row)) + "\n" for row in value.tolist())
            table[key], files[f"{name}.csv"] = f"{name}.csv", "".join(rows)
        elif isinstance(value, Inputs):
            table[key] = value.saved()
            _make_savable(f"{name}-{key}", table[key], files)
        elif not isinstance(value, str | int | float | tuple):
            table[key] = PYTHON_OBJECT


def problem_texts(problem: Problem) -> dict[str, str]:
    """The same as text that is equal for equal problems, which the bytes of QPY are not."""
    from qpn.circuits.export import qasm_text

    return {
        name: qasm_text(problem.target.black_box.circuit) if isinstance(content, bytes) else content
        for name, content in problem_files(problem).items()
    }


def saved_setting(path: FilePath) -> Setting:
    """What the learner of a saved problem was told. The target is not read."""
    tables = read_toml(path)
    with blaming(path):
        target = tables.pop("target", {})
        _refuse_python_objects(tables)
        first = target.get("neurons", [target])[0]
        weights = (0.0,) * target.get("dimension", len(first.get("weights", ())))
        _read_densities(tables, Path(path).parent)
        return Problem(target=Target(weights=weights, beta=(1.0,)), **tables).told


def with_saved_sizes(problem: Problem, path: FilePath) -> Problem:
    """`problem`, with the sizes that it leaves out as the problem saved at `path` has them."""
    saved = read_toml(path)
    sizes = {
        name: {
            key: value
            for key, value in saved.get(name, {}).items()
            if key in keys and key not in getattr(problem, name).given()
        }
        for name, keys in _SIZES.items()
    }
    return problem.replace(**sizes)


def is_same(content: str | bytes, path: Path) -> bool:
    """Whether one of a problem's files says what a saved one does, in any order of its keys."""
    if isinstance(content, bytes):
        from qpn.circuits.reading import as_circuit, from_qpy

        return from_qpy(content) == as_circuit(path)
    if path.name == PROBLEM_FILE:
        given, saved = tomllib.loads(content), read_toml(path)
        # Folders of format 1 hold no numbers for a distribution from SciPy.
        if saved.get("inputs", {}).get("distribution") == PYTHON_OBJECT:
            for tables, key in itertools.product((given, saved), _DISTRIBUTION_KEYS):
                tables.get("inputs", {}).pop(key, None)
        return given == saved
    return content == read_text(path, most=limits.TABLE_FILE_BYTES)


def _refuse_python_objects(tables: dict[str, Any]) -> None:
    if any(PYTHON_OBJECT in table.values() for _, table in _all_tables(tables)):
        raise InputError(
            "it could not hold a function or distribution from Python. Continue from Python, with "
            "qpn.resume(folder, problem=problem)."
        )


def _all_tables(tables: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Those of the file and those right inside them, each with its plain name."""
    outer = [(plain_name(k), table) for k, table in tables.items() if isinstance(table, dict)]
    inner = (pair for _, table in outer for pair in table.items())
    return outer + [(plain_name(k), table) for k, table in inner if isinstance(table, dict)]


def _read_densities(tables: dict[str, Any], folder: Path) -> None:
    for name, table in _all_tables(tables):
        for key, value in table.items():
            if (name, plain_name(key)) == ("inputs", "table") and isinstance(value, str):
                table[key] = read_rows(folder / value)


def _read_named_files(target: dict[str, Any], folder: Path) -> None:
    for key, value in target.items():
        if plain_name(key) == "function" and isinstance(value, str):
            target[key] = np.array(read_rows(folder / value), dtype=float)
        elif plain_name(key) == "circuit" and isinstance(value, str):
            from qpn.circuits.reading import as_circuit

            target[key] = as_circuit(folder / value)
