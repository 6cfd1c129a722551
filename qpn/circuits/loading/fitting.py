"""Fitting the angles of a short RY and CZ circuit that clears the lowest of a few qubits."""

import math
from functools import cache

import numpy as np
from qiskit import QuantumCircuit

from qpn.circuits.loading.orthogonal import TURN
from qpn.model.arrays import Floats, Integers

_STARTS_BY_WIDTH = {2: 4, 3: 8, 4: 3}
WIDEST_FIT = max(_STARTS_BY_WIDTH)
_EASED_STEPS, _FINAL_STEPS, _IDLE_STEPS = 100, 30, 4
_EASED_RANGE = 100
_PROGRESS = 0.97


def fitted_circuit(state: Floats, allowance: float, most: int) -> QuantumCircuit | None:
    """The shortest circuit found, of at most `most` CZ gates between neighbours.

    `state` has orthogonal columns, longest first. At most `allowance` of their squared length may
    be left where qubit 0 reads 1.
    """
    width = len(state).bit_length() - 1
    tails = np.cumsum(np.sum(state**2, axis=0)[::-1])[::-1]
    rank = np.count_nonzero(tails > allowance)
    state = state[:, tails > allowance / 100]
    # Each CZ brings two angles, and each column that matters sets 2**(width - 1) conditions.
    enough = math.ceil((rank * len(state) // 2 - width + 1) / 2)
    length = min(enough, most)
    best = _fit(state, length, allowance)
    if best is None:
        for longer in range(length + 1, min(most, length + 2) + 1):
            if best := _fit(state, longer, allowance):
                break
        return best
    while length > 1 and width < WIDEST_FIT and (shorter := _fit(state, length - 1, allowance)):
        best, length = shorter, length - 1
    return best


def _fit(state: Floats, length: int, allowance: float) -> QuantumCircuit | None:
    width = len(state).bit_length() - 1
    ladder = _Ladder(width, length)
    angles = np.random.default_rng(length).uniform(
        -np.pi, np.pi, (_STARTS_BY_WIDTH[width], ladder.size)
    )
    sizes = np.linalg.norm(state, axis=0)
    # Columns of very unequal length make narrow valleys, so the long ones start shortened.
    eased = state * np.minimum(1, _EASED_RANGE * math.sqrt(allowance) / sizes)
    angles, _ = _descend(ladder, eased, angles, allowance / 4, _EASED_STEPS)
    angles, leaks = _descend(ladder, state, angles, allowance / 100, _FINAL_STEPS)
    # The margin covers the columns that were too short to take part.
    return ladder.circuit(angles[leaks.argmin()]) if leaks.min() <= 0.98 * allowance else None


def _descend(
    ladder: "_Ladder", state: Floats, angles: Floats, goal: float, steps: int
) -> tuple[Floats, Floats]:
    """Levenberg-Marquardt from several starts at once, until one of them reaches the goal."""
    residuals, slopes = ladder.leak(state, angles)
    leaks = np.sum(residuals**2, axis=1)
    damping = np.ones(len(angles))
    idle = 0
    for _ in range(steps):
        if leaks.min() <= goal or idle == _IDLE_STEPS:
            break
        normal = slopes @ slopes.mT
        floor = 1e-15 * np.sum(state**2)
        normal += (damping * leaks + floor)[:, None, None] * np.eye(ladder.size)
        trial = angles - np.linalg.solve(normal, slopes @ residuals[..., None])[..., 0]
        new_residuals, new_slopes = ladder.leak(state, trial)
        new_leaks = np.sum(new_residuals**2, axis=1)
        idle = 0 if np.any(new_leaks < _PROGRESS * leaks) else idle + 1
        better = new_leaks < leaks
        angles[better], leaks[better] = trial[better], new_leaks[better]
        residuals[better], slopes[better] = new_residuals[better], new_slopes[better]
        damping *= np.where(better, 1 / 3, 4)
    return angles, leaks


class _Ladder:
    """RY on every qubit, then CZ gates on neighbours in turn, each followed by RY on its two."""

    def __init__(self, width: int, length: int) -> None:
        self._width = width
        self._pairs = [gate % (width - 1) for gate in reversed(range(length))]
        turned = [range(width), *([low, low + 1] for low in self._pairs[:-1]), [0]]
        self._layers = np.array([layer for layer, qubits in enumerate(turned) for _ in qubits])
        self._qubits = np.concatenate(turned)
        self.size = len(self._qubits)
        values = np.arange(1 << width)
        signs = [np.ones(1 << width), *(1 - 2.0 * (values >> low & 3 == 3) for low in self._pairs)]
        self._signs = np.array(signs)[:, None, :]
        self._halves = np.zeros((self.size, (length + 1) * width))
        self._halves[np.arange(self.size), self._layers * width + self._qubits] = 0.5
        self._turns = _products(width)[1 << self._qubits] / 2

    def leak(self, state: Floats, angles: Floats) -> tuple[Floats, Floats]:
        """For each row of angles, the amplitudes where qubit 0 reads 1, and their derivatives."""
        starts, size = len(angles), len(state)
        halves = (angles @ self._halves).reshape(starts, -1, self._width)
        factors = np.concatenate([np.cos(halves), np.sin(halves)], axis=-1)
        weights = factors[..., _choices(self._width)].prod(axis=-1)
        layers = weights.reshape(-1, size) @ _products(self._width).reshape(size, -1)
        layers = layers.reshape(starts, -1, size, size) * self._signs
        for layer in range(1, layers.shape[1]):
            layers[:, layer] = layers[:, layer] @ layers[:, layer - 1]
        leaking = layers[:, -1, 1::2]
        # An angle's derivative inserts TURN / 2 after its layer, and later layers are the whole
        # circuit with the earlier ones undone.
        before = (layers @ state)[:, self._layers]
        after = (leaking[:, None] @ layers.mT)[:, self._layers]
        slopes = after @ (self._turns @ before)
        return (leaking @ state).reshape(starts, -1), slopes.reshape(starts, self.size, -1)

    def circuit(self, angles: Floats) -> QuantumCircuit:
        circuit = QuantumCircuit(self._width)
        for layer, low in enumerate([None, *self._pairs]):
            if low is not None:
                circuit.cz(low, low + 1)
            here = self._layers == layer
            for qubit, angle in zip(self._qubits[here], angles[here], strict=True):
                circuit.ry(float(angle), int(qubit))
        return circuit


@cache
def _products(width: int) -> Floats:
    """For each subset of the qubits, the matrix with TURN on each of them."""
    products = np.ones((1, 1, 1))
    for _ in range(width):
        products = np.kron(np.array([np.eye(2), TURN]), products)
    return products


@cache
def _choices(width: int) -> Integers:
    """For each subset of the qubits, where each qubit's cosine or sine stands."""
    qubits = np.arange(width)
    return qubits + width * (np.arange(1 << width)[:, None] >> qubits & 1)
