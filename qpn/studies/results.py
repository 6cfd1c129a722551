"""A sweep's file: one CSV row for each finished task, which may pass through a spreadsheet."""

import codecs
import csv
import io
import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qpn import limits
from qpn.arguments import checked
from qpn.errors import InputError, TooLargeError
from qpn.model.schema import field_name
from qpn.storage import write_text
from qpn.studies.keys import is_setting
from qpn.text import FilePath, blaming

Cell = str | int | float | bool | None
Row = dict[str, Cell]

FORMAT = "qpn-sweep-2"
FLAGS = ("verified", "emulated")
MEASURES = (
    "loss",
    "loss_bound",
    "clean_loss",
    "epsilon_used",
    "explained",
    "copies_used",
    "queries",
    "examples",
    "gradient_steps",
    "qubits",
    "neurons_found",
    "weight_error",
    "quantum_weight_error",
    "cramer_rao",
    "seconds",
)
PROVENANCE = ("qpn_study", "qpn_version")
# A row is `task`, its settings, and then these. `format` is last, so a torn row lacks it.
AFTER_SETTINGS = ("seed", "method_used", *FLAGS, *MEASURES, "notes", "error", *PROVENANCE, "format")
# For each format, the columns that it did not have yet. They are read as empty.
_LACKING = {"qpn-sweep-1": ("epsilon_used", "explained", "neurons_found", *PROVENANCE), FORMAT: ()}

_TASK_NAME = re.compile(r"t[0-9a-f]{16}")
_LONGEST_CELL = 30_000  # Spreadsheets cut cells off soon after.


def setting_names(row: Iterable[str]) -> list[str]:
    """The columns that hold settings, or the digest of the files that those name."""
    return [name for name in row if is_setting(name) or name == "files"]


def as_cell(value: Any) -> Cell:
    """A value as it will be read back from the file."""
    return _parse(_spell(value, ","), ",")


@checked
def read_results(path: FilePath) -> list[Row]:
    """Read a sweep's CSV file, as qpn wrote it or as a spreadsheet saved it again.

    Each row has a column for each setting, and these:

    - `task`, a hash of the settings, the files that they name and the `seed`. `files` is a
      digest of those files.
    - `method_used`, `verified`, `emulated`, `loss`, `loss_bound`, `epsilon_used`, `explained`,
      `copies_used`, `queries`, `examples`, `gradient_steps`, `qubits` and `notes`, from the result.
    - `clean_loss`, a neuron's loss without the label noise, and `neurons_found`.
    - `weight_error` and `quantum_weight_error`, the root-mean-square error of a weight, at the
      end and from shots alone. `cramer_rao` is the bound of the kept shots on the latter, with
      the amplitude label.
    - `seconds` of CPU time, and `error`, which says why a task failed.
    - `qpn_study` and `qpn_version`, digests of the study and of qpn's source, and `format`.

    Args:
        path: The file, in UTF-8 with any usual separator.

    Returns:
        A dict for each task, as `pandas.DataFrame` takes them. An empty cell is None.

    Raises:
        InputError: If the file cannot be read, or is not a sweep's.

    Example:
        >>> import qpn
        >>> text = "task,copies,seed,verified,emulated,format\\n"
        >>> text += "t0123456789abcdef,100,0,true,false,qpn-sweep-2\\n"
        >>> with open("study.csv", "w") as file:
        ...     print(text, file=file)
        >>> [(row["copies"], row["verified"]) for row in qpn.read_results("study.csv")]
        [(100, True)]
    """
    with blaming(path):
        try:
            return list(ResultsFile(Path(path)).rows.values())
        except OSError as error:
            raise InputError(f"{error.strerror}. Check the path.") from None


@contextmanager
def open_results(path: Path) -> Iterator["ResultsFile"]:
    """The file, closed to other sweeps."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not an ordinary file, so it cannot hold rows. Name one.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another sweep is writing to {path}. Wait for it, or choose another file."
        ) from None
    with held:
        path.touch()
        with blaming(path):
            results = ResultsFile(path)
        yield results


class ResultsFile:
    """Keeps the file's own separator and order of columns, and all that a user has added."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._kept: dict[str, Row] = {}
        self._separator: str
        self._columns: list[str]
        self._load()

    def keep(self, tasks: Iterable[str]) -> None:
        """Write these tasks' rows again if the file should lose them, like those appended."""
        self._kept |= {task: self.rows[task] for task in tasks if task in self.rows}

    def prepare(self, settings: Sequence[str]) -> None:
        """Add any missing columns, drop a torn row and end the last line."""
        missing = [name for name in (*settings, *AFTER_SETTINGS) if name not in self._columns]
        if not missing and self._is_ended:
            return
        lines = self._lines[: -1 if self._torn else None]
        for name in missing:
            place = self._columns.index("format" if name in AFTER_SETTINGS else "seed")
            self._columns.insert(place, name)
            for number, cells in enumerate(lines[self._start :]):
                cells[place:place] = ["" if number else name] * (len(cells) > place)
        write_text(self.path, self._join(lines))
        self._load()

    def append(self, row: Row) -> None:
        """Save a row at once."""
        if self._stamp() != self._saved:  # Someone has saved or deleted the file since.
            self.reload()
        self._write([row])

    def reload(self) -> None:
        """Make `rows` what the file holds now, after putting back any that it has lost."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch()
        if lost := self._lost():
            logging.getLogger("qpn").warning(
                "%s lost %d row(s) during the sweep. They were written again.", self.path, len(lost)
            )
            self._write(lost)
            if self._lost():
                raise InputError(f"{self.path}: does not keep its rows. Choose another file.")

    def _lost(self) -> list[Row]:
        with blaming(self.path):
            self._load()
        return [
            row
            for task, row in self._kept.items()
            if task not in self.rows or self.rows[task]["error"] not in (None, row.get("error"))
        ]

    def _write(self, rows: Sequence[Row]) -> None:
        self.prepare(setting_names(dict.fromkeys(name for row in rows for name in row)))
        lines = ([_spell(row.get(name), self._separator) for name in self._columns] for row in rows)
        try:
            with self.path.open("a", encoding="utf-8", newline="") as stream:
                stream.write(self._join(lines))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self._kept |= {str(row["task"]): row for row in rows}
        self._saved = self._stamp()

    def _stamp(self) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()

    def _load(self) -> None:
        self._saved, text = self._stamp(), _read(self.path)
        self._separator, self._start, self._lines = _split(text)
        self._columns = list(map(field_name, self._lines[self._start]))
        self._known = (*setting_names(self._columns), *AFTER_SETTINGS)
        # After an open quotation mark, a line's end belongs to the cell, and so would a new row.
        is_open = "".join(self._lines[-1][-1:]).endswith(("\n", "\r"))
        self._is_ended = bool(text.strip()) and text.endswith(("\n", "\r")) and not is_open
        self._torn = False
        self.rows: dict[str, Row] = {}
        for number, cells in enumerate(self._lines[self._start + 1 :], self._start + 2):
            self._take(number, dict(zip(self._columns, map(str.strip, cells), strict=False)))

    def _join(self, lines: Iterable[Sequence[str]]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows(lines)
        return text.getvalue()

    def _take(self, number: int, cells: Mapping[str, str]) -> None:
        version, task = cells.get("format", "").lower(), cells.get("task", "").lower()
        if version not in _LACKING and re.fullmatch(r"qpn-sweep-\d+", version):
            raise InputError(f"row {number} is in the format {version}. Update qpn.")
        if number == len(self._lines) and not self._is_ended:
            is_short = any(name in self._columns and name not in cells for name in self._known)
            if is_short or version not in _LACKING:
                self._torn = bool(re.fullmatch(r"t[0-9a-f]{0,16}", task))
                return
        if version not in _LACKING:
            return  # One of the user's own rows.
        row = {name: _parse(cells.get(name, ""), self._separator) for name in self._known}
        row |= dict.fromkeys(_LACKING[version])
        _check(number, task, row)
        if task not in self.rows or self.rows[task]["error"]:
            self.rows[task] = {"task": task} | row | {"format": version}


def _check(number: int, task: str, row: Row) -> None:
    wrong = [name for name in (*MEASURES, "seed") if isinstance(row[name], str)]
    wrong += [name for name in FLAGS if row[name] not in (True, False) and not row["error"]]
    wrong += [] if _TASK_NAME.fullmatch(task) else ["task"]
    if wrong:
        raise InputError(
            f"row {number}: {wrong[0]} cannot be {row.get(wrong[0], task) or ''!r}. Save the "
            "file with plain numbers and true or false, or delete the row to run its task again."
        )


def _read(path: Path) -> str:
    with path.open("rb") as stream:
        if path.stat().st_size > limits.SWEEP_FILE_BYTES:
            raise TooLargeError(f"is past the limit of {limits.SWEEP_FILE_BYTES >> 20} MiB.")
        data = stream.read(limits.SWEEP_FILE_BYTES)
    try:
        # This decoder leaves out a character that was torn in two.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save it as CSV with the UTF-8 encoding.") from None


def _split(text: str) -> tuple[str, int, list[list[str]]]:
    """The separator, the place of the header, and the cells of every line."""
    if not text.strip():
        return ",", 0, [["task", *AFTER_SETTINGS]]
    for separator in ",;\t|":
        with suppress(csv.Error):
            stream = io.StringIO(text, newline="")
            lines = list(csv.reader(stream, delimiter=separator, skipinitialspace=True))
            for place, cells in enumerate(lines):
                if {"task", "seed", "format"} <= set(map(field_name, cells)):
                    return separator, place, lines
    raise InputError(
        "is not a sweep's results, as no row names the columns task, seed and format. "
        "Choose another file, or save it as CSV with the UTF-8 encoding."
    )


def _spell(value: Any, separator: str) -> str:
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if isinstance(value, int | float):
        digits = str(value) if isinstance(value, int) else f"{value:.12g}"
        return digits.replace(".", ",") if separator == ";" else digits
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.replace("\0", " ").split())[:_LONGEST_CELL]
    # A leading apostrophe keeps a spreadsheet from taking text for a formula, number or date.
    is_plain = not text or ((text[0].isalpha() or text[0] in "[{") and _parse(text, ",") == text)
    return text if is_plain else f"'{text}"


def _parse(text: str, separator: str) -> Cell:
    if not text or text[0] == "'":
        return text[1:] or None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    digits = text if separator == "," else text.replace(",", ".")
    with suppress(ValueError):
        return int(digits)
    with suppress(ValueError):
        return number if math.isfinite(number := float(digits)) else None
    return text
