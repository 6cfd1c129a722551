"""Loading a correlated Gaussian, one coordinate at a time.

Given the earlier coordinates, the next is a Gaussian of fixed width whose mean they set. In
frequency space it is narrow, so a few qubits hold it, and a move of its mean is a phase. The bound
on the infidelity sums, over the steps, the spectrum that is cut, the qubits that are left out and
the tails that wrap around the grid.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit
from scipy import special, stats

from qpn.circuits.amplitudes import amplitudes_circuit
from qpn.circuits.fourier import FourierGate
from qpn.circuits.gates import phase_each, place, put, put_each, turn
from qpn.circuits.loader import LoaderGate
from qpn.circuits.multiplexer import gray_code
from qpn.model.arrays import Floats
from qpn.model.conditionals import Conditionals
from qpn.model.marginals import DensityMarginal

# Up to this many frequency qubits, the exact tree of rotations is the smaller circuit.
_TREE_QUBITS = 6
# The rest is left for a transpiler, which rounds small angles away.
_CIRCUIT_SHARE = 0.95
# Fitting a loader takes about as long as writing this many coordinates.
_MOST_FITTED = 16
# The loader of one register reaches no less.
_LEAST_ERROR = 3e-8


def gaussian_circuit(
    gaussian: Conditionals, bits: int, infidelity: float
) -> tuple[QuantumCircuit, float]:
    """The loader and a bound on its infidelity, which must be allowed `least_infidelity`."""
    dimension, bound = len(gaussian.means), _Bound(gaussian, bits)
    least, goal = bound.least_errors, _CIRCUIT_SHARE * infidelity
    allowances = least + _largest(lambda extra: bound(least + extra) <= goal)
    steps = [_Step.within(gaussian, k, bits, allowances[k]) for k in range(1, dimension)]
    later = [step.error for step in steps]
    allowance = _largest(lambda error: bound(np.array([error, *later])) <= goal)
    mean, deviation = gaussian.means[0], gaussian.deviations[0]
    first, reached = _normal(bits, mean, deviation, allowance)

    circuit = QuantumCircuit(dimension * bits, name="gaussian")
    qubits = circuit.qubits
    # On |0> this is the global phase that the steps leave out.
    turn(circuit, "rz", -2 * math.fsum(step.global_turns for step in steps), qubits[0])
    place(circuit, first, qubits[:bits])
    for k, step in enumerate(steps, 1):
        step.write(circuit, qubits, qubits[k * bits : (k + 1) * bits])
    return circuit, bound(np.array([reached, *later]))


def least_infidelity(gaussian: Conditionals, bits: int) -> float:
    """What the grid's ends and its step leave, however many gates are spent."""
    bound = _Bound(gaussian, bits)
    return bound(bound.least_errors) / _CIRCUIT_SHARE


class _Bound:
    """On the squared distance from the Gaussian, given each coordinate's error within the grid."""

    def __init__(self, gaussian: Conditionals, bits: int) -> None:
        size = 1 << bits
        tails = gaussian.tails(size) + 2 * np.exp(-((size / gaussian.deviations) ** 2) / 2)
        # Tails wrap around the grid, except the first coordinate's, which are normalised away.
        self._wraps = np.append(tails[0] + gaussian.ripples[0], np.sqrt(tails[1:]))
        self._overlaps = gaussian.tail_peaks(size) + gaussian.ripples
        bands = [_band_error(bits, _width(bits, s)) for s in gaussian.deviations[1:].tolist()]
        self.least_errors = np.array([0.0, *bands]) + _LEAST_ERROR

    def __call__(self, errors: Floats) -> float:
        sizes = self._wraps + errors
        overlaps, total = self._overlaps + errors * sizes, 0.0
        for size, overlap in zip(sizes.tolist(), overlaps.tolist(), strict=True):
            total += size**2 + 2 * math.sqrt(total) * min(overlap, size)
        return total


@dataclass(frozen=True, eq=False)
class _Step:
    """Writes sum_f a(f) exp(-2 pi i f (n - mean) / q), over half-integers f, on one register."""

    spectrum: QuantumCircuit
    """Prepares a(f) on the top qubits, with each bit of f but the top one as a difference."""
    moves: dict[int, float]
    """For each earlier qubit, what it adds to n - mean when it turns from 0 to 1."""
    idle_bits: int
    """So many of the register's own low bits move n too little to matter."""
    offset: float
    """n - mean, with those qubits at 1/2 and the top ones at 0, in units of the lowest of these."""
    error: float

    @classmethod
    def within(cls, gaussian: Conditionals, k: int, bits: int, allowance: float) -> "_Step":
        deviation, slopes = float(gaussian.deviations[k]), gaussian.slopes[k, :k]
        width = _width(bits, deviation)
        fits = (r for r in range(1, bits) if _band_error(r, width) <= 0.9 * allowance)
        band = next(fits, bits)
        error = _band_error(band, width)
        spectrum, reached = _spectrum(band, width, (allowance - error) / 2, k > _MOST_FITTED)
        error += reached

        # An error e in n - mean moves the state by e / (2 deviation). The smallest go first.
        room = 2 * deviation * (allowance - error)
        swings = np.abs(slopes) * gaussian.spreads[:k]
        order = np.argsort(swings)
        used = order[np.cumsum(swings[order]) > room / 2]
        missed = float(np.delete(swings, used).sum())
        each = (room - missed) / (len(used) + 1)
        moves: dict[int, float] = {}
        for j in sorted(used.tolist()):
            idle = _idle_bits(each / abs(slopes[j]), bits)
            moves |= {j * bits + bit: -slopes[j] * 2.0**bit for bit in range(idle, bits)}
            missed += abs(slopes[j]) * (2**idle - 1) / 2
        idle = _idle_bits(each, bits - band)
        missed += (2**idle - 1) / 2

        mean = 2 ** (bits - 1) + gaussian.means[k] - slopes[used] @ (0.5 + gaussian.means[used])
        offset = 0.5 - (0.5 + mean) / 2 ** (bits - band)
        return cls(spectrum, moves, idle, float(offset), error + missed / (2 * deviation))

    @property
    def _middle(self) -> float:
        """The top qubits hold f + (2**r - 1) / 2. This is that constant over 2**r."""
        return (1 - 0.5**self.spectrum.num_qubits) / 2

    @property
    def global_turns(self) -> float:
        return self._middle * self.offset

    def write(self, circuit: QuantumCircuit, qubits: Sequence[Qubit], own: Sequence[Qubit]) -> None:
        """Each qubit that moves n - mean takes the parity of each bit of f in turn, by one CX."""
        band, size = self.spectrum.num_qubits, 2.0 ** len(own)
        hub, low = own[::-1][:band], own[:-band]
        fresh = {low[bit]: 2.0**bit for bit in range(self.idle_bits, len(low))}
        walkers = fresh | {qubits[index]: move for index, move in self.moves.items()}
        place(circuit, self.spectrum, hub)
        put_each(circuit, "h", low)
        for qubit, move in reversed(walkers.items()):
            for bit in reversed(range(band)):
                # A CX does nothing to |+>.
                if bit < band - 1 or qubit not in fresh:
                    put(circuit, "cx", hub[bit], qubit)
                turn(circuit, "rz", 2.0**bit * move / (2 * size), qubit)
        for upper, lower in pairwise(hub[::-1]):
            put(circuit, "cx", upper, lower)
        for qubit in walkers:
            put(circuit, "cx", hub[0], qubit)
        place(circuit, FourierGate(band, dither=self.offset).definition, hub)
        phase_each(circuit, [self._middle * 2**bit for bit in range(band)], own[-band:])


def _spectrum(
    band: int, width: float, allowance: float, quick: bool
) -> tuple[QuantumCircuit, float]:
    circuit = QuantumCircuit(band)
    qubits = circuit.qubits
    if band > _TREE_QUBITS:
        whole, reached = _normal(band, -0.5, width, allowance, quick)
        place(circuit, whole, qubits)
        for lower, upper in pairwise(qubits):
            put(circuit, "cx", upper, lower)
        return circuit, reached
    # The spectrum is even, so the differences of its bits do not depend on the sign.
    put(circuit, "h", qubits[-1])
    if band > 1:
        half = np.empty(1 << band - 1)
        squares = (np.arange(len(half)) - len(half) + 0.5) ** 2
        half[gray_code(band - 1)] = np.exp((0.25 - squares) / (4 * width**2))
        place(circuit, amplitudes_circuit(half), qubits[:-1])
    return circuit, 0.0


def _normal(
    bits: int, mean: float, deviation: float, distance: float, quick: bool = False
) -> tuple[QuantumCircuit, float]:
    """The loader of one register to within a distance, and the distance that it reaches."""
    infidelity = distance**2 * (1 - distance**2 / 4)
    gate = LoaderGate(DensityMarginal(bits, 1.0, stats.norm(mean, deviation), infidelity, quick))
    return gate.definition, math.sqrt(2 * gate.infidelity / (1 + math.sqrt(1 - gate.infidelity)))


def _width(bits: int, deviation: float) -> float:
    """The standard deviation of the spectrum, in bins."""
    return 2**bits / (4 * math.pi * deviation)


@lru_cache(maxsize=1024)
def _band_error(band: int, width: float) -> float:
    """The distance of a spectrum from its normalised part on `band` qubits."""
    edge = 2.0 ** (band - 1)
    if width < 16:
        beyond = 2 * stats.norm.pdf(edge + 0.5 + np.arange(256), scale=width).sum()
    else:
        beyond = 2 * special.ndtr(-edge / width)
    ripple = 2 * math.exp(-2 * (math.pi * width) ** 2)
    return math.hypot(math.sqrt(beyond), beyond + ripple)


def _idle_bits(error: float, most: int) -> int:
    """How many low bits can be taken as 1/2 each, within an error in the register's value."""
    return min(most, int(math.log2(2 * max(error, 0) + 1)))


def _largest(is_allowed: Callable[[float], bool]) -> float:
    """By bisection, from 0 to 1."""
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if is_allowed(middle) else (low, middle)
    return low
