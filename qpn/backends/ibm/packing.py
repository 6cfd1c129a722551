"""Packing a batch into few jobs, with exactly the shots that were asked for.

All circuits of a job take the same number of shots, but a circuit may be repeated. One job takes
each request's whole multiples of a common number, and a second takes what is left, if anything.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

JOB_SECONDS = 2.0
"""IBM's figure for the overhead of a job."""
REPEAT_SECONDS = 0.002
"""An allowance for loading one repeat of a circuit, which IBM does not publish."""
MAX_EXECUTIONS = 10**7
# The service allows three hours and 300 MB. Once twirled, an instruction takes about 400 bytes.
MAX_SECONDS = 3600.0
MAX_INSTRUCTIONS = 300_000
MAX_REPEATS = 10**4


@dataclass(frozen=True)
class Job:
    """`parts` pairs a request's place in the batch with its repeats, each of `shots` shots."""

    shots: int
    parts: tuple[tuple[int, int], ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.shots, self.parts)).encode()).hexdigest()[:8]

    def seconds(self, shot_seconds: Sequence[float]) -> float:
        """The estimated device time, given that of one shot of each request."""
        return JOB_SECONDS + sum(
            repeats * (REPEAT_SECONDS + self.shots * shot_seconds[place])
            for place, repeats in self.parts
        )


def pack(shots: Sequence[int], shot_seconds: Sequence[float], sizes: Sequence[int]) -> list[Job]:
    """Jobs for requests with these shots, seconds a shot and instructions a circuit."""
    asked = np.array(shots)
    most = max(1, min(MAX_EXECUTIONS, int(MAX_SECONDS / max(shot_seconds))))
    units = np.unique(np.minimum([math.gcd(*shots), *shots], most)).tolist()
    rounds = min((_rounds(asked, unit) for unit in reversed(units)), key=_overhead)
    return [job for unit, repeats in rounds for job in _split(unit, repeats.tolist(), most, sizes)]


def twirls(shots: int) -> int:
    """A number of randomisations that divides `shots`. With any other, the client adds shots."""
    return max(count for count in range(1, 33) if shots % count == 0)


def _rounds(asked: np.ndarray, unit: int) -> list[tuple[int, np.ndarray]]:
    repeats, rest = np.divmod(asked, unit)
    small = int(np.gcd.reduce(rest))
    return [(unit, repeats), (small, rest // small)] if small else [(unit, repeats)]


def _overhead(rounds: list[tuple[int, np.ndarray]]) -> float:
    return sum(JOB_SECONDS + REPEAT_SECONDS * repeats.sum() for _, repeats in rounds)


def _split(unit: int, repeats: list[int], most: int, sizes: Sequence[int]) -> list[Job]:
    jobs: list[list[tuple[int, int]]] = []
    room = instructions = 0
    for place, left in enumerate(repeats):
        while left:
            if not room or instructions + sizes[place] > MAX_INSTRUCTIONS:
                jobs.append([])
                room, instructions = min(MAX_REPEATS, most // unit), 0
            taken = min(left, room)
            jobs[-1].append((place, taken))
            left, room, instructions = left - taken, room - taken, instructions + sizes[place]
    return [Job(unit, tuple(parts)) for parts in jobs]
