"""The distribution of one input coordinate on its grid.

A register of `bits` qubits holds n = k + 2**(bits - 1) for the grid point x = origin + step * k.
Marginals hash by identity, so work that is cached for one serves every coordinate that shares it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats.sampling import DiscreteGuideTable

from qpn import limits
from qpn.errors import InputError, TooLargeError
from qpn.model.arrays import Floats, Integers
from qpn.model.conditionals import Conditionals

DEFAULT_INFIDELITY = 1e-8
_SKETCH_BITS = 12
# Below the spacing of the random doubles that draw from a table.
_NEVER_DRAWN = 1e-18


@dataclass(frozen=True, eq=False)
class Sketch:
    """Probabilities at signed grid indices that are `stride` apart."""

    indices: Floats
    probabilities: Floats
    stride: int


class Marginal(ABC):
    """Probabilities of the values 0 <= n < 2**bits of a register."""

    bits: int
    infidelity: float
    """How far a loader's state may be from the square roots of the probabilities."""
    quick: bool = False
    """Whether its loader is built in a tenth of the time, at about twice the gates."""
    conditionals: Conditionals | None = None
    """Set if the register is a row of equally wide coordinates that are jointly Gaussian."""

    @property
    @abstractmethod
    def is_uniform(self) -> bool:
        """Whether every value is equally likely."""

    @abstractmethod
    def log_weights(self, indices: Floats) -> Floats:
        """Log-probabilities, up to one constant, at the signed grid indices k."""

    @property
    def held_share(self) -> float:
        """The share of the distribution that lies on the grid."""
        return 1.0

    @property
    def size(self) -> int:
        return 1 << self.bits

    @cached_property
    def probabilities(self) -> Floats:
        """The dense vector of probabilities, by register value."""
        if self.bits > limits.TABLE_BITS:
            raise TooLargeError(
                f"inputs.bits: a dense distribution has at most {limits.TABLE_BITS} bits, "
                f"not {self.bits}. Use fewer bits."
            )
        return normalised(self.log_weights(np.arange(self.size, dtype=float) - self.size // 2))

    @cached_property
    def sketch(self) -> Sketch:
        """The distribution on at most 4,096 points, which is exact up to 12 bits."""
        half = self.size // 2
        low, high = (-half, half) if self.bits <= _SKETCH_BITS else self._bulk()
        stride = -(-(high - low) >> _SKETCH_BITS)
        indices = float(low) + float(stride) * np.arange(-(-(high - low) // stride), dtype=float)
        return Sketch(indices, normalised(self.log_weights(indices)), stride)

    @cached_property
    def lines(self) -> Floats:
        """Rows of amplitudes at the sketch's points. Their spectra add up to the register's."""
        return np.sqrt(self.sketch.probabilities)[None]

    def _bulk(self) -> tuple[int, int]:
        """A range of signed indices that holds nearly all of the probability."""
        return -self.size // 2, self.size // 2

    @cached_property
    def mean(self) -> float:
        """The mean of the signed index k."""
        return float(self.sketch.indices @ self.sketch.probabilities)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest signed index that a draw can give."""
        if self.bits > _SKETCH_BITS:
            return -self.size / 2, self.size / 2
        possible = self.sketch.indices[self.sketch.probabilities > _NEVER_DRAWN]
        return float(possible[0]), float(possible[-1])

    @cached_property
    def variance(self) -> float:
        """The variance of the register value."""
        return float(np.cov(self.sketch.indices, aweights=self.sketch.probabilities, ddof=0))

    def draw(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> Integers:
        """Independent register values."""
        if self.is_uniform:
            return rng.integers(self.size, size=shape)
        # The same draws as rng.choice gives, in a ninth of the time.
        return DiscreteGuideTable(self.probabilities, random_state=rng).rvs(shape).astype(np.int64)


@dataclass(frozen=True, eq=False)
class DensityMarginal(Marginal):
    """A continuous `scipy.stats` distribution, read at the grid points. None is uniform."""

    bits: int
    step: float = 1.0
    distribution: Any = None
    infidelity: float = DEFAULT_INFIDELITY
    quick: bool = False
    origin: float = 0.0
    """Where on the distribution's own axis the grid has k = 0."""

    @property
    def is_uniform(self) -> bool:
        return self.distribution is None

    @property
    def held_share(self) -> float:
        return 1.0 if self.is_uniform else float(np.ptp(self._shares_at_ends()))

    def log_weights(self, indices: Floats) -> Floats:
        if self.distribution is None:
            return np.zeros(np.shape(indices))
        with np.errstate(all="ignore"):
            return np.asarray(self.distribution.logpdf(self.origin + indices * self.step), float)

    def draw(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> Integers:
        if self.is_uniform or self.bits <= limits.TABLE_BITS:
            return super().draw(shape, rng)
        # On a grid this fine, the mass of a cell stands for the density at its centre.
        half = self.size // 2
        indices = np.rint(self._indices_at(rng.random(shape)))
        return np.clip(indices, -half, half - 1).astype(np.int64) + half

    def _bulk(self) -> tuple[int, int]:
        first, last = super()._bulk()
        if self.is_uniform:
            return first, last
        low, high = np.nan_to_num(self._indices_at(np.array([1e-3, 1 - 1e-3])))
        margin = high - low + 2
        low, high = np.clip([low - margin, high + margin], float(first), float(last))
        return (int(low), int(high)) if high - low >= 2 else (first, last)

    def _indices_at(self, shares: Floats) -> Floats:
        """Quantiles, in grid steps, of the part of the distribution that lies on the grid."""
        low, high = self._shares_at_ends()
        return (quantiles(self.distribution, low + (high - low) * shares) - self.origin) / self.step

    def _shares_at_ends(self) -> Floats:
        ends = (np.array([-0.5, 0.5]) * self.size - 0.5) * self.step
        with np.errstate(all="ignore"):
            return self.distribution.cdf(self.origin + ends)


class TabulatedMarginal(Marginal):
    """Probabilities proportional to `weights`, of which there are a power of two."""

    def __init__(self, weights: Floats, infidelity: float = DEFAULT_INFIDELITY) -> None:
        weights = np.asarray(weights, dtype=float)
        if weights.ndim != 1 or weights.size < 2 or weights.size.bit_count() != 1:
            raise InputError(f"give 2, 4, 8, ... weights in one row, not shape {weights.shape}.")
        with np.errstate(divide="ignore", invalid="ignore"):
            self._log_weights = np.log(weights)
        self.bits = weights.size.bit_length() - 1
        self.infidelity = infidelity
        self.probabilities = normalised(self._log_weights)

    @property
    def is_uniform(self) -> bool:
        return bool(np.all(self._log_weights == self._log_weights[0]))

    def log_weights(self, indices: Floats) -> Floats:
        return self._log_weights[np.asarray(indices).astype(np.int64) + self.size // 2]


def quantiles(distribution: Any, shares: Floats) -> Floats:
    """The inverse distribution function, which SciPy's two families of classes name apart."""
    with np.errstate(all="ignore"):
        return (distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf)(shares)


def normalised(log_weights: Floats) -> Floats:
    """Probabilities from their logarithms."""
    peak = log_weights.max()
    if not np.isfinite(peak):
        raise InputError(
            "the density must be finite and not negative at every grid point, and positive at "
            "one at least. Change its shape or position, or the grid."
        )
    weights = np.exp(log_weights - peak)
    return weights / weights.sum()


def group_coordinates(marginals: tuple[Marginal, ...]) -> dict[Marginal, list[int]]:
    """The coordinates that share each marginal."""
    groups: dict[Marginal, list[int]] = {}
    for coordinate, marginal in enumerate(marginals):
        groups.setdefault(marginal, []).append(coordinate)
    return groups
