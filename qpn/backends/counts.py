"""Counts that come from outside qpn: reading them, and checking them against what was asked."""

import json
import math
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from qiskit import QuantumCircuit
from scipy import special

from qpn.backends.shots import from_counts
from qpn.backends.spending import announce
from qpn.errors import InputError
from qpn.model.arrays import Booleans
from qpn.storage import write_text
from qpn.text import blaming, read_text

FOLDER, ENDING = "counts", ".counts.json"
# A file may take this much beside two characters for each bit, in all and for each shot.
_SPARE_BYTES, _SPARE_BYTES_A_SHOT = 2**20, 64
# Two files with the same counts are refused, or queried, if chance gives that less often than so.
_SURELY_A_COPY, _LIKELY_A_COPY = 1e-5, 1e-2
_FAULTS_SHOWN = 8
_FORM = "Save one circuit's get_counts() in it, with json.dump."


@dataclass(frozen=True)
class Asked:
    """One circuit of a batch."""

    name: str
    shots: int
    registers: Sequence[int]
    """The sizes of its classical registers, in the circuit's order."""
    outcome_bits: int

    @classmethod
    def of(cls, name: str, shots: int, circuit: QuantumCircuit, outcome_bits: int) -> Self:
        return cls(name, shots, [len(register) for register in circuit.cregs], outcome_bits)

    @property
    def file(self) -> str:
        return self.name + ENDING

    def rows(self, counts: Mapping[int, int], rng: np.random.Generator) -> Booleans:
        return from_counts({hex(key): n for key, n in counts.items()}, self.outcome_bits, rng)


def batch_folder(run: Path, index: int) -> Path:
    """Where a batch's counts are kept."""
    return run / FOLDER / f"batch-{index:04d}"


def circuit_names(index: int, count: int) -> list[str]:
    """No name comes twice in a run, so an earlier batch's counts cannot pass for this one's."""
    return [f"batch{index}-circuit{k:0{len(str(count - 1))}d}" for k in range(count)]


def write_record(path: Path, asked: Sequence[Asked], **detail: Any) -> None:
    """Keep the circuits that were handed out, with one more detail."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, json.dumps({**detail, "circuits": [*map(vars, asked)]}) + "\n")


def read_record(path: Path, detail: str) -> tuple[list[Asked], Any]:
    try:
        record = json.loads(read_text(path))
        return [Asked(**each) for each in record["circuits"]], record[detail]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged. Restore it, or delete it to ask again.") from None


def read_counts(path: Path, asked: Asked) -> dict[int, int]:
    """Each outcome as a number, whose lowest bit is the circuit's first, with its count."""
    most = _SPARE_BYTES + asked.shots * (2 * sum(asked.registers) + _SPARE_BYTES_A_SHOT)
    text = read_text(path, most)
    with blaming(path):
        try:
            # Python prints a dict with single quotes.
            pairs = json.loads(text.replace("'", '"'), object_pairs_hook=tuple)
        except json.JSONDecodeError as error:
            fault = "holds more than one" if error.msg == "Extra data" else "is cut off, or is no"
            raise InputError(f"{fault} JSON object (line {error.lineno}). {_FORM}") from None
        except (RecursionError, ValueError):
            raise InputError(f"holds no counts. {_FORM}") from None
        if isinstance(pairs, list) and len(pairs) == 1:
            pairs = pairs[0]
        if isinstance(pairs, tuple):
            pairs = next((value for key, value in pairs if key.lower() == "counts"), pairs)
        if not isinstance(pairs, tuple):
            raise InputError(f"holds no counts. {_FORM}")
        return checked_counts(pairs, asked)


def checked_counts(
    pairs: Iterable[tuple[Any, Any]], asked: Asked, *, is_padded: bool = True
) -> dict[int, int]:
    """Without `is_padded`, a key may lack its leading zeros."""
    counts: dict[int, int] = {}
    for key, count in pairs:
        outcome = _outcome(str(key), asked.registers, is_padded)
        if outcome in counts:
            raise InputError(f"has the outcome {reprlib.repr(key)} twice. Add up its counts.")
        if isinstance(count, str) and re.fullmatch("[0-9]{1,18}", count):
            count = int(count)
        if isinstance(count, bool) or not isinstance(count, Real) or count < 0 or count % 1:
            raise InputError(
                f"gives {reprlib.repr(key)} the count {reprlib.repr(count)}. Save whole numbers of "
                "shots, and not probabilities."
            )
        counts[outcome] = int(count)  # type: ignore[call-overload]
    if (total := sum(counts.values())) != asked.shots:
        raise InputError(
            f"holds {reprlib.repr(total)} shots, where {asked.shots} were asked for. Run "
            f"{asked.name} with exactly that many."
        )
    return {outcome: count for outcome, count in counts.items() if count}


def _outcome(key: str, registers: Sequence[int], is_padded: bool) -> int:
    text, width, shown = key.strip().lower(), sum(registers), reprlib.repr(key)
    if re.fullmatch(r"0x[0-9a-f]+|0b[01]+", text):
        bits = max(width, int(text, 0).bit_length())
    elif re.fullmatch(r"[01][01\s_]*", text):
        groups, sizes = re.findall("[01]+", text), list(reversed(registers))
        bits, text = sum(map(len, groups)), "0b" + "".join(groups)
        if is_padded and bits == width and len(groups) > 1 and [*map(len, groups)] != sizes:
            raise InputError(
                f"has the key {shown}, but the registers have {reprlib.repr(sizes)} bits. Write "
                "the last register first, and its last bit first, as Qiskit does."
            )
    else:
        raise InputError(f"has the key {shown}. Write bits, as '01 101', or hexadecimal, as '0xd'.")
    if bits > width or (is_padded and bits < width):
        raise InputError(
            f"has the key {shown} of {bits:,} bits, but the circuit measures {width:,}. Check that "
            "these are its counts, and that your preparation adds no classical bit."
        )
    return int(text, 0)


def read_batch(paths: Sequence[Path], asked: Sequence[Asked], run: Path) -> list[dict[int, int]]:
    """All counts of a batch, or one error that names every file at fault."""
    found, faults = {}, []
    for path, each in zip(paths, asked, strict=True):
        try:
            if not path.exists():
                raise InputError(f"{path}: is missing. Run {each.name}, and save its counts there.")
            found[path] = read_counts(path, each)
        except InputError as error:
            faults.append(str(error))
    faults += _repeats(found, dict(zip(paths, asked, strict=True)), run)
    if faults:
        more = [f"... and {len(faults) - _FAULTS_SHOWN:,} more."] * (len(faults) > _FAULTS_SHOWN)
        kept = f"The other {len(paths) - len(faults):,} file(s) are right, and are kept."
        raise InputError("\n".join([*faults[:_FAULTS_SHOWN], *more, kept]))
    return list(found.values())


def _repeats(found: dict[Path, dict[int, int]], asked: dict[Path, Asked], run: Path) -> list[str]:
    """Counts that are those of another file, in this batch or an earlier one."""
    suspects = {p: c for p, c in found.items() if _chance_of_repeat(c) < _LIKELY_A_COPY}
    seen: dict[frozenset[tuple[int, int]], Path] = {}
    shapes = {(asked[p].shots, sum(asked[p].registers)): asked[p] for p in suspects}
    for path in sorted((run / FOLDER).glob(f"*/*{ENDING}")) if suspects else ():
        for shape in shapes.values() if path not in found else ():
            try:
                seen[frozenset(read_counts(path, shape).items())] = path
            except InputError:
                continue
    faults, doubts = [], []
    for path, counts in suspects.items():
        if (first := seen.setdefault(frozenset(counts.items()), path)) != path:
            finding = f"{path}: has the very counts of {first.name}"
            if _chance_of_repeat(counts) < _SURELY_A_COPY:
                faults.append(f"{finding}. Run each circuit by itself, with fresh randomness.")
            else:
                doubts.append(finding)
    for finding in doubts[:_FAULTS_SHOWN]:
        announce(f"warning: {finding}. With so few shots that can be chance, so they are used.")
    return faults


def _chance_of_repeat(counts: Mapping[int, int]) -> float:
    """No distribution gives these counts more often than their own frequencies do."""
    each = np.array(list(counts.values()), dtype=float)
    log_ways = special.gammaln(each.sum() + 1) - special.gammaln(each + 1).sum()
    return math.exp(log_ways + each @ np.log(each / each.sum()))
