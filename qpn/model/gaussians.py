"""Correlated Gaussians and their mixtures, as densities and on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import special, stats

from qpn import limits
from qpn.errors import KeyFault, TooLargeError
from qpn.model.arrays import Complexes, Floats, Integers
from qpn.model.conditionals import Conditionals
from qpn.model.distributions import (
    Grid,
    GridDistribution,
    InputDistribution,
    Span,
    TabulatedDistribution,
    grid_indices,
)
from qpn.model.marginals import DensityMarginal, Marginal, normalised

# In steps. Below this a peak fills the whole spectrum, and the grid does not show the shape.
_NARROWEST = 0.5
# Without a table, what a grid may cut off. The marginals are then still right to that share.
_LARGEST_CUT = 0.01
# On a grid this many standard deviations wide, the bins bias a centre by under 0.001 of a bin.
_SMOOTH_WIDTH = 9.0
# Aer keeps Schmidt weights down to 1e-16, which is exp(-37). No larger bond fits in memory.
_BOND_DECAY, _LARGEST_BOND = 37.0, 1 << 14


@dataclass(frozen=True, eq=False)
class Gaussians(InputDistribution):
    """A mixture of one or more, with a row of `means` and a matrix of `covariances` for each."""

    weights: Floats
    means: Floats
    covariances: Floats

    def log_density(self, x: Floats) -> Floats:
        return special.logsumexp(self.log_shares(x), axis=0)

    def log_shares(self, x: Floats) -> Floats:
        """For each component, the logarithm of its weight times its density."""
        roots = map(stats.Covariance.from_cholesky, np.linalg.cholesky(self.covariances))
        logs = [
            stats.multivariate_normal(*pair).logpdf(x)
            for pair in zip(self.means, roots, strict=True)
        ]
        return np.log(self.weights)[:, None] + np.reshape(logs, (len(logs), -1))

    @cached_property
    def narrowest(self) -> Floats:
        """Each coordinate's least standard deviation in any component, given all the others."""
        return np.diagonal(np.linalg.inv(self.covariances), axis1=1, axis2=2).max(axis=0) ** -0.5

    def span(self, tail: float) -> Span:
        reach = -special.ndtri(tail) * np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))
        low, high = (self.means - reach).min(axis=0), (self.means + reach).max(axis=0)
        # The spectrum has the standard deviation 1 / (4 pi s), and must end by 1 / (2 step).
        step = 2 * np.pi * self.narrowest.min() / -special.ndtri(tail)
        return Span((low + high) / 2, high - low, float(step))

    @property
    def prefers_table(self) -> bool:
        return len(self.weights) > 1

    def check_step(self, step: float) -> None:
        if (least := self.narrowest.min()) < _NARROWEST * step:
            message = (
                f"is too narrow for the grid: given the others, x{self.narrowest.argmin()} has a "
                f"standard deviation of {least:.3g}, which is under half of the step, "
                f"{step:g}. Widen it, use a step of at most {least:.2g}, or leave bits and "
                "step out to have them derived."
            )
            raise KeyFault({"inputs.covariance": message})

    def on_grid(self, grid: Grid, infidelity: float) -> GridDistribution:
        self.check_step(grid.step)
        whole = self.without_table(grid, infidelity)
        shares = np.array([part.held_shares for _, part in whole.parts])
        cut = (1 - shares).sum(axis=1).max()
        if len(grid.origin) * grid.bits <= limits.TABLE_BITS:
            if len(shares) > 1 or cut > _LARGEST_CUT:
                return TabulatedDistribution(self.tabulate(grid), infidelity, self.weights @ shares)
        elif cut > _LARGEST_CUT:
            message = (
                f"the grid cuts off up to {min(cut, 1):.1%} of a Gaussian, most of it in "
                f"x{shares.min(axis=0).argmin()}. That needs a table, of at most "
                f"2^{limits.TABLE_BITS} grid points. Use more bits, move origin to the middle of "
                "the inputs, or leave bits and step out to have them derived."
            )
            raise KeyFault({"inputs.bits": message})
        return whole

    def without_table(self, grid: Grid, infidelity: float) -> GridDistribution:
        """On a grid that is taken to hold it."""
        centres, spreads = (self.means - grid.origin) / grid.step, self.covariances / grid.step**2
        parts = tuple(
            GaussianDistribution(grid.bits, mean, covariance, infidelity)
            for mean, covariance in zip(centres, spreads, strict=True)
        )
        return parts[0] if len(parts) == 1 else MixedDistribution(self.weights, parts)


class GaussianDistribution(GridDistribution):
    """A Gaussian density read at the grid's points. Its mean and covariance are in signed steps."""

    may_be_clustered = False

    def __init__(self, bits: int, mean: Floats, covariance: Floats, infidelity: float) -> None:
        self.bits, self.mean, self._covariance = bits, mean, covariance
        self.infidelity = infidelity
        self.conditionals = Conditionals.of(mean, covariance)

    @cached_property
    def marginals(self) -> tuple[Marginal, ...]:  # type: ignore[override]
        return self._normals(self.conditionals.spreads)

    @cached_property
    def sections(self) -> tuple[Marginal, ...]:
        return self._normals(np.diag(self.precision) ** -0.5)

    def _normals(self, deviations: Floats) -> tuple[Marginal, ...]:
        return tuple(
            DensityMarginal(self.bits, 1 / deviation, stats.norm, origin=-mean / deviation)
            for mean, deviation in zip(self.mean.tolist(), deviations.tolist(), strict=True)
        )

    @property
    def gaussian(self) -> "GaussianDistribution":
        return self

    @property
    def covariance(self) -> Floats:
        return self._covariance

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self._covariance).astype(float)

    @property
    def held_shares(self) -> Floats:
        return 1 - self.conditionals.tails(1 << self.bits)

    def peak(self, offsets: Floats) -> tuple[Floats, Floats]:
        scale = (4 * np.pi / 2**self.bits) ** 2
        slopes = -scale * offsets @ self._covariance
        height = np.log(self.conditionals.deviations * np.sqrt(scale / (2 * np.pi))).sum()
        return height + np.einsum("ij,ij->i", offsets, slopes) / 2, slopes

    @property
    def peak_work(self) -> int:
        return self._covariance.size

    @property
    def peak_covariance(self) -> Floats:
        return self.precision * (2**self.bits / (4 * np.pi)) ** 2

    @property
    def has_smooth_peak(self) -> bool:
        return bool(self.conditionals.spreads.max() * _SMOOTH_WIDTH <= 2**self.bits)

    def wave_means(self, frequencies: Floats) -> tuple[Complexes, Complexes]:
        """Those of the continuous Gaussian, so they are off by the share that the grid cuts."""
        rates = 2 * np.pi / 2**self.bits * frequencies
        pulls = rates @ self._covariance
        means = np.exp(1j * rates @ self.mean - np.einsum("ij,ij->i", pulls, rates) / 2)
        return means, 2 * np.pi / 2**self.bits * means[:, None] * (1j * self.mean - pulls)

    @cached_property
    def factors(self) -> tuple[Marginal, ...]:
        return (_GaussianFactor(self),)

    @cached_property
    def probabilities(self) -> Floats:
        dimension = len(self.mean)
        if dimension * self.bits > (most := limits.TABLE_BITS):
            raise TooLargeError(
                "inputs.bits: this needs a table of the distribution, which has at most "
                f"2^{most} grid points. Use at most {most // dimension} bits."
            )
        logs = self.log_weights(grid_indices(dimension, self.bits))
        return normalised(logs).reshape((1 << self.bits,) * dimension)

    def log_weights(self, indices: Floats | Integers) -> Floats:
        """Log-probabilities, up to one constant, of rows of signed indices."""
        offsets = indices - self.mean
        return -np.einsum("...i,...i", offsets @ self.precision, offsets) / 2

    def log_ratios(
        self, registers: Integers, coordinates: Sequence[int], values: Integers
    ) -> Floats:
        picked = list(coordinates)
        pulls = (registers - (1 << self.bits - 1) - self.mean) @ self.precision[:, picked]
        moves = (values - registers[:, None, picked]).astype(float)
        bends = moves @ self.precision[np.ix_(picked, picked)]
        return -np.einsum("svk,svk->sv", moves, pulls[:, None] + bends / 2)

    def neighbour_ratios(self, registers: Integers) -> Floats:
        pulls = (registers - (1 << self.bits - 1) - self.mean) @ self.precision
        return np.stack([pulls, -pulls]) - np.diag(self.precision) / 2

    @cached_property
    def bond_dimension(self) -> int:
        """The Schmidt values across a cut fall geometrically, for each canonical correlation."""
        bond = 1
        for cut in np.unique(np.linspace(1, len(self.mean) - 1, 4).astype(int)):
            products = -self._covariance[:cut, cut:] @ self.precision[cut:, :cut]
            odds = np.linalg.eigvals(products).real.clip(1e-300)
            decays = 2 * np.log((np.sqrt(1 + odds) + 1) / np.sqrt(odds))
            energies = np.zeros(1)
            for decay in decays[decays < _BOND_DECAY]:
                levels = np.arange(0, _BOND_DECAY, decay)[: 1 << self.bits]
                energies = np.add.outer(energies, levels).ravel()
                energies = energies[energies < _BOND_DECAY][:_LARGEST_BOND]
            bond = max(bond, len(energies))
        return bond

    def draw(self, count: int, rng: np.random.Generator) -> Integers:
        half = 1 << self.bits - 1
        values = np.empty((count, len(self.mean)), dtype=np.int64)
        pending = np.arange(count)
        while pending.size:
            drawn = self.conditionals.draw(np.zeros((len(pending), len(self.mean))), rng) + half
            values[pending] = drawn
            pending = pending[((drawn < 0) | (drawn >= 2 * half)).any(axis=1)]
        return values

    def reordered(self, order: Sequence[int]) -> "GaussianDistribution":
        covariance = self._covariance[np.ix_(order, order)]
        return GaussianDistribution(self.bits, self.mean[list(order)], covariance, self.infidelity)


class _GaussianFactor(Marginal):
    """All the coordinates as one register, the first in its lowest bits."""

    is_uniform = False

    def __init__(self, distribution: GaussianDistribution) -> None:
        self._distribution, self.infidelity = distribution, distribution.infidelity
        self.bits = distribution.bits * len(distribution.mean)
        self.conditionals = distribution.conditionals

    def log_weights(self, indices: Floats) -> Floats:
        table = self._distribution.probabilities.ravel(order="F")
        with np.errstate(divide="ignore"):
            return np.log(table[np.asarray(indices).astype(np.int64) + self.size // 2])


class MixedDistribution(GridDistribution):
    """A mixture too large for a table. Each copy of its state holds one component, at random."""

    def __init__(self, weights: Floats, components: tuple[GaussianDistribution, ...]) -> None:
        self._weights, self._components = weights, components

    @property
    def parts(self) -> tuple[tuple[float, GridDistribution], ...]:
        return tuple(zip(self._weights.tolist(), self._components, strict=True))

    @cached_property
    def marginals(self) -> tuple[Marginal, ...]:  # type: ignore[override]
        columns = zip(*(part.marginals for part in self._components), strict=True)
        return tuple(_Blend(self._weights, column) for column in columns)

    @cached_property
    def sections(self) -> tuple[Marginal, ...]:
        """The components' sections, moved to one place, as no two of them interfere."""
        bits = self._components[0].bits
        widths = np.array([np.diag(part.precision) ** 0.5 for part in self._components]).T
        return tuple(
            _Blend(self._weights, [DensityMarginal(bits, w, stats.norm) for w in row], apart=True)
            for row in widths.tolist()
        )

    @cached_property
    def covariance(self) -> Floats:
        means = np.array([part.mean for part in self._components])
        return self.coherent_covariance + np.cov(means.T, aweights=self._weights, ddof=0)

    @property
    def held_shares(self) -> Floats:
        return self._weights @ [part.held_shares for part in self._components]

    def peak(self, offsets: Floats) -> tuple[Floats, Floats]:
        logs, slopes = zip(*(part.peak(offsets) for part in self._components), strict=True)
        weighted = np.log(self._weights)[:, None] + logs
        chances = special.softmax(weighted, axis=0)
        return special.logsumexp(weighted, axis=0), np.einsum("cs,csk->sk", chances, slopes)

    @property
    def peak_work(self) -> int:
        return sum(part.peak_work for part in self._components)

    @property
    def peak_covariance(self) -> Floats:
        return np.tensordot(self._weights, [part.peak_covariance for part in self._components], 1)

    @property
    def has_smooth_peak(self) -> bool:
        return all(part.has_smooth_peak for part in self._components)

    def wave_means(self, frequencies: Floats) -> tuple[Complexes, Complexes]:
        means, slopes = zip(*(p.wave_means(frequencies) for p in self._components), strict=True)
        return np.tensordot(self._weights, means, 1), np.tensordot(self._weights, slopes, 1)

    @cached_property
    def factors(self) -> tuple[Marginal, ...]:
        return (_NoPureState(self._components[0].factors[0]),)

    @property
    def probabilities(self) -> Floats:
        return np.tensordot(self._weights, [part.probabilities for part in self._components], 1)

    def neighbour_ratios(self, registers: Integers) -> Floats:
        parts = self._components
        heights = np.log(self._weights) - [np.log(p.conditionals.deviations).sum() for p in parts]
        logs = [part.log_weights(registers - (1 << part.bits - 1)) for part in parts]
        chances = special.log_softmax(heights[:, None] + logs, axis=0)[..., None]
        each = (
            c + part.neighbour_ratios(registers) for c, part in zip(chances, parts, strict=True)
        )
        return reduce(np.logaddexp, each)

    def draw(self, count: int, rng: np.random.Generator) -> Integers:
        chosen = rng.choice(len(self._weights), count, p=self._weights)
        values = np.empty((count, len(self.marginals)), dtype=np.int64)
        for index, part in enumerate(self._components):
            values[chosen == index] = part.draw(int(np.sum(chosen == index)), rng)
        return values

    def reordered(self, order: Sequence[int]) -> "MixedDistribution":
        return MixedDistribution(self._weights, tuple(p.reordered(order) for p in self._components))


class _NoPureState(Marginal):
    """Stands for all the qubits of a mixture that no loader can prepare."""

    is_uniform = False

    def __init__(self, component: Marginal) -> None:
        self.bits, self.infidelity = component.bits, component.infidelity

    @property
    def probabilities(self) -> Floats:
        return self.log_weights(np.zeros(0))

    def log_weights(self, indices: Floats) -> Floats:
        raise TooLargeError(
            f"inputs.components: one circuit holds a mixture on at most 2^{limits.TABLE_BITS} "
            "grid points. Beyond that, each shot of a run loads one component. Use fewer bits, or "
            "build the circuit of one component, given as loc and covariance."
        )


class _Blend(Marginal):
    """A mixture of normal marginals. If they are `apart`, a state holds only one at a time."""

    is_uniform = False

    def __init__(self, weights: Floats, parts: Sequence[Marginal], *, apart: bool = False) -> None:
        self._weights, self._parts, self._apart = weights, parts, apart
        self.bits, self.infidelity = parts[0].bits, parts[0].infidelity

    def log_weights(self, indices: Floats) -> Floats:
        return special.logsumexp(self._log_shares(indices), axis=0)

    def _log_shares(self, indices: Floats) -> Floats:
        scales = np.log(self._weights / np.sqrt([part.variance for part in self._parts]))
        return np.array(
            [s + p.log_weights(indices) for s, p in zip(scales, self._parts, strict=True)]
        )

    def _bulk(self) -> tuple[int, int]:
        ends = np.array([part._bulk() for part in self._parts])
        return int(ends.min()), int(ends.max())

    @cached_property
    def lines(self) -> Floats:
        if not self._apart:
            return super().lines
        return np.sqrt(special.softmax(self._log_shares(self.sketch.indices)))
