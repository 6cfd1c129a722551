"""The joint distribution of all the input coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from qpn import limits
from qpn.errors import InputError, KeyFault
from qpn.model.arrays import Complexes, Floats, Integers
from qpn.model.marginals import Marginal, TabulatedMarginal, group_coordinates, normalised

if TYPE_CHECKING:
    from qpn.model.gaussians import GaussianDistribution

# The share of a coordinate's spectrum that its section may leave out.
_FAINT_LINES = 1e-6
# A uniform distribution's characteristic function rises again by 0.22.
_REVIVAL = 0.4
_CHUNK = 1 << 19


@dataclass(frozen=True, eq=False)
class Span:
    """What a grid needs to hold a distribution."""

    middles: Floats
    widths: Floats
    step: float
    """The longest that resolves it."""


@dataclass(frozen=True)
class Grid:
    """The points origin + step * k, for -2**(bits-1) <= k < 2**(bits-1), of each coordinate."""

    bits: int
    step: float
    origin: tuple[float, ...]


class GridDistribution(ABC):
    """A distribution of the register values (n_0, n_1, ...)."""

    marginals: tuple[Marginal, ...]
    """Each coordinate's own distribution."""
    is_product = False
    """Whether the coordinates are independent, so that the marginals tell all."""

    @property
    def sections(self) -> tuple[Marginal, ...]:
        """Each coordinate with the others held. Its spectrum is the one that it shows alone."""
        return self.marginals

    @property
    def parts(self) -> tuple[tuple[float, "GridDistribution"], ...]:
        """The distributions that a copy of the state may hold, with their probabilities."""
        return ((1.0, self),)

    @property
    def gaussian(self) -> "GaussianDistribution | None":
        """The distribution as one correlated Gaussian, whose spectrum has a closed form."""
        return None

    @property
    def held_shares(self) -> Floats:
        """The share of each coordinate that lies on the grid."""
        shares = {marginal: marginal.held_share for marginal in set(self.marginals)}
        return np.array([shares[marginal] for marginal in self.marginals])

    @property
    def covariance(self) -> Floats:
        """Of the register values."""
        table = self.probabilities
        points = np.indices(table.shape).reshape(table.ndim, -1)
        return np.atleast_2d(np.cov(points, aweights=table.ravel(), ddof=0))

    def variance_along(self, direction: Floats) -> float:
        """The variance of direction . n."""
        return float(direction @ self.covariance @ direction)

    @property
    def collinearity(self) -> Floats:
        """By what factor the other coordinates widen the error of a slope along each."""
        if self.is_product:
            return np.ones(len(self.marginals))
        inverse = np.linalg.pinv(self.covariance, hermitian=True)
        return np.sqrt(np.maximum(1, np.diag(self.covariance) * np.diag(inverse)))

    @property
    def coherent_covariance(self) -> Floats:
        """That within one copy's state, which sets the information that a shot can hold."""
        return np.sum([share * part.covariance for share, part in self.parts], axis=0)

    def peak(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The log-probability of outcomes at rows of offsets, in bins, from a wave's centre.

        With its gradient in them. It is the squared transform of the probabilities' roots.
        """
        sums = _plane_wave_sums(np.sqrt(self.probabilities), offsets)
        powers = np.abs(sums[:, :1]) ** 2 + 1e-300
        slopes = 2 * (sums[:, :1].conj() * sums[:, 1:]).real / powers
        return np.log(powers[:, 0] / self.probabilities.size), slopes

    @property
    def peak_work(self) -> int:
        """About the multiplications in one value of `peak`."""
        return self.probabilities.size

    @property
    def peak_covariance(self) -> Floats | None:
        """That of the offsets, if their tails are light enough for it to describe them."""
        return None

    @property
    def has_smooth_peak(self) -> bool:
        """Whether it is known that a peak looks the same wherever it lies between two bins."""
        return False

    def wave_means(self, frequencies: Floats) -> tuple[Complexes, Complexes]:
        """E exp(2 pi i f . k / q) over signed indices, for rows f in bins, and its gradient."""
        sums = _plane_wave_sums(self.probabilities, frequencies).conj()
        return sums[:, 0], sums[:, 1:]

    def overlaps(self, gaps: Floats) -> Floats:
        """How much two waves interfere, from 0 to 1, for rows of gaps between them, in bins."""
        return np.sum([share * abs(part.wave_means(gaps)[0]) for share, part in self.parts], 0)

    @property
    def bond_dimension(self) -> int:
        """About the largest Schmidt rank of the loaded state, between coordinates."""
        return 1 << self.marginals[0].bits * (len(self.marginals) // 2)

    def log_ratios(
        self, registers: Integers, coordinates: Sequence[int], values: Integers
    ) -> Floats:
        """How the log-probability of each row changes if `coordinates` take each of its `values`.

        `values` has the shape (rows, alternatives, coordinates).
        """
        index = [column[:, None] for column in registers.T]
        before = self.probabilities[tuple(index)]
        for place, coordinate in enumerate(coordinates):
            index[coordinate] = values[..., place]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self.probabilities[tuple(index)] / before)

    @property
    def may_be_clustered(self) -> bool:
        """False if it is known that no plane wave but the constant has a mean near 1."""
        return True

    def neighbour_ratios(self, registers: Integers) -> Floats:
        """`log_ratios` for a step down, and then a step up, in each coordinate of each row."""
        ratios = np.empty((2, *registers.shape))
        for k, marginal in enumerate(self.marginals):
            values = registers[:, k, None] + np.array([-1, 1])
            inside = values.clip(0, marginal.size - 1)
            found = self.log_ratios(registers, [k], inside[..., None])
            ratios[..., k] = np.where(values == inside, found, -np.inf).T
        return ratios

    @property
    @abstractmethod
    def factors(self) -> tuple[Marginal, ...]:
        """Independent runs of the input qubits, in their order. Each has a loader of its own."""

    @property
    @abstractmethod
    def probabilities(self) -> Floats:
        """The dense table, with an axis for each coordinate."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Integers:
        """Register values of shape (count, coordinates)."""

    @abstractmethod
    def reordered(self, order: Sequence[int]) -> "GridDistribution":
        """The same distribution, with coordinate `order[k]` as coordinate k."""


@dataclass(frozen=True, eq=False)
class ProductDistribution(GridDistribution):
    """Independent coordinates."""

    marginals: tuple[Marginal, ...]
    is_product, bond_dimension = True, 1

    @cached_property
    def may_be_clustered(self) -> bool:
        return any(map(_has_gaps, set(self.marginals)))

    @property
    def covariance(self) -> Floats:
        return np.diag([marginal.variance for marginal in self.marginals])

    def variance_along(self, direction: Floats) -> float:
        return float(direction**2 @ [marginal.variance for marginal in self.marginals])

    def log_ratios(
        self, registers: Integers, coordinates: Sequence[int], values: Integers
    ) -> Floats:
        ratios = np.zeros(values.shape[:-1])
        for place, coordinate in enumerate(coordinates):
            marginal = self.marginals[coordinate]
            both = np.column_stack([registers[:, coordinate], values[..., place]])
            logs = marginal.log_weights((both - marginal.size // 2).astype(float))
            with np.errstate(invalid="ignore"):
                ratios += logs[:, 1:] - logs[:, :1]
        return ratios

    @property
    def factors(self) -> tuple[Marginal, ...]:
        return self.marginals

    @property
    def probabilities(self) -> Floats:
        return reduce(np.multiply.outer, (marginal.probabilities for marginal in self.marginals))

    def draw(self, count: int, rng: np.random.Generator) -> Integers:
        values = np.empty((count, len(self.marginals)), dtype=np.int64)
        for marginal, coordinates in group_coordinates(self.marginals).items():
            drawn = marginal.draw((count, len(coordinates)), rng)
            if drawn.shape == values.shape:
                return drawn
            values[:, coordinates] = drawn
        return values

    def reordered(self, order: Sequence[int]) -> "ProductDistribution":
        return ProductDistribution(tuple(self.marginals[k] for k in order))


class TabulatedDistribution(GridDistribution):
    """Any distribution on a small grid, as a table of probabilities with an axis a coordinate."""

    def __init__(
        self, probabilities: Floats, infidelity: float, held_shares: Floats | None = None
    ) -> None:
        self._table, self._infidelity = probabilities, infidelity
        self._held_shares = np.ones(probabilities.ndim) if held_shares is None else held_shares
        axes = range(probabilities.ndim)
        sums = (probabilities.sum(axis=tuple({*axes} - {k})) for k in axes)
        self.marginals = tuple(map(TabulatedMarginal, sums))

    @cached_property
    def sections(self) -> tuple[Marginal, ...]:
        if self._table.ndim == 1:
            return self.marginals
        roots = np.sqrt(self._table)
        lines = (np.moveaxis(roots, k, -1).reshape(-1, len(roots)) for k in range(roots.ndim))
        return tuple(map(_Lines, lines))

    @property
    def held_shares(self) -> Floats:
        return self._held_shares

    @cached_property
    def covariance(self) -> Floats:
        return super().covariance

    @cached_property
    def factors(self) -> tuple[Marginal, ...]:
        return (TabulatedMarginal(self._table.ravel(order="F"), self._infidelity),)

    @property
    def probabilities(self) -> Floats:
        return self._table

    def draw(self, count: int, rng: np.random.Generator) -> Integers:
        cells = self.factors[0].draw(count, rng)
        return np.stack(np.unravel_index(cells, self._table.shape, order="F"), axis=1)

    def reordered(self, order: Sequence[int]) -> "TabulatedDistribution":
        return TabulatedDistribution(self._table.transpose(order), self._infidelity)


class _Lines(TabulatedMarginal):
    """The lines through a table along one axis, as their few principal shapes."""

    def __init__(self, roots: Floats) -> None:
        super().__init__(np.sum(roots**2, axis=0))
        shares, shapes = np.linalg.eigh(roots.T @ roots)
        clear = np.cumsum(shares) > _FAINT_LINES
        self.lines = (shapes[:, clear] * np.sqrt(shares[clear])).T


class InputDistribution(ABC):
    """Subclass this for a joint density of your own, and pass it as `inputs.distribution`.

    Only `log_density` is needed. It is tabulated on the grid, so set `inputs.bits` and
    `inputs.step`, with at most 20 bits over all coordinates.

    Example:
        >>> import qpn
        >>> class Ring(qpn.InputDistribution):
        ...     def log_density(self, x):
        ...         return -((x[:, 0] ** 2 + x[:, 1] ** 2 - 4) ** 2) / 8
        >>> inputs = {"distribution": Ring(), "bits": 6, "step": 1 / 8}
        >>> problem = qpn.Problem(target={"weights": [0.7, 0.4], "beta": [1]}, inputs=inputs)
        >>> [round(w, 3) for w in qpn.learn(problem, backend="emulator", seed=1).weights]
        [0.7, 0.4]
    """

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """The logarithm of the density, up to a constant, at points of shape (rows, dimension)."""

    def span(self, tail: float) -> Span:
        """The grid that leaves out `tail` of each coordinate, and of its spectrum, on each side."""
        raise KeyFault({"inputs.distribution": "is your own, so give its grid: set bits and step."})

    @property
    def prefers_table(self) -> bool:
        """Whether a derived grid should be small enough for a table, if it can be."""
        return True

    def on_grid(self, grid: Grid, infidelity: float) -> GridDistribution:
        """The density at the grid's points. A subclass that knows more can do without a table."""
        return TabulatedDistribution(self.tabulate(grid), infidelity)

    def tabulate(self, grid: Grid) -> Floats:
        """The probabilities of the grid's points, with an axis for each coordinate."""
        dimension, size = len(grid.origin), 1 << grid.bits
        if dimension * grid.bits > limits.TABLE_BITS:
            message = (
                f"a joint density is tabulated, on at most 2^{limits.TABLE_BITS} grid points. "
                f"Use at most {limits.TABLE_BITS // dimension} bits."
            )
            raise KeyFault({"inputs.bits": message})
        indices = grid_indices(dimension, grid.bits)
        logs = np.asarray(self.log_density(grid.origin + grid.step * indices), dtype=float)
        if logs.shape != (len(indices),):
            raise KeyFault({"inputs.distribution": "log_density must give one value a row."})
        try:
            return normalised(logs).reshape((size,) * dimension)
        except InputError as error:
            raise KeyFault({"inputs.distribution": str(error)}) from None


def _has_gaps(marginal: Marginal) -> bool:
    """Whether its characteristic function rises again by much."""
    probabilities = marginal.sketch.probabilities
    sizes = np.abs(np.fft.rfft(probabilities, 4 * len(probabilities)))
    return bool((sizes - np.minimum.accumulate(sizes)).max() > _REVIVAL)


def _plane_wave_sums(table: Floats, offsets: Floats) -> Complexes:
    """The transform of a table at rows of frequencies, in bins, and then its slope in each."""
    size = len(table)
    rates = -2j * np.pi * (np.arange(size) / size - 0.5)
    sums = []
    for rows in np.array_split(offsets, 1 + len(offsets) * max(size, table.size // size) // _CHUNK):
        waves = np.exp(rows.T[:, :, None] * rates)
        first = np.concatenate([waves[0], waves[0] * rates]).T.copy().view(float)
        parts = (table.reshape(size, -1).T @ first).view(complex).T
        parts = parts.reshape(2, len(rows), -1).swapaxes(0, 1)
        for wave in waves[1:, :, None, None]:
            parts = parts.reshape(len(rows), parts.shape[1], size, -1)
            parts = np.concatenate([wave @ parts, (wave * rates) @ parts[:, :1]], axis=1)
        sums.append(parts.reshape(len(rows), -1))
    return np.concatenate(sums)


def grid_indices(dimension: int, bits: int) -> Integers:
    """A row of signed indices for each grid point, with the last coordinate changing fastest."""
    return np.indices((1 << bits,) * dimension).reshape(dimension, -1).T - (1 << bits - 1)
