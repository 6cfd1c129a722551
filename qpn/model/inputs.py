"""The [inputs] table: a distribution on a grid."""

from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy import stats

from qpn import limits
from qpn.errors import InputError, KeyFault
from qpn.model.components import (
    Component,
    Correlation,
    Covariance,
    Position,
    Table,
    gaussians_of,
    keys_of,
)
from qpn.model.distributions import (
    Grid,
    GridDistribution,
    InputDistribution,
    ProductDistribution,
    TabulatedDistribution,
)
from qpn.model.marginals import DEFAULT_INFIDELITY, DensityMarginal, Marginal
from qpn.model.schema import (
    Count,
    Number,
    Numbers,
    OneOrMany,
    Positive,
    Section,
    plain_name,
    suggestion,
)

_SCIPY_NAMES = {
    "uniform": "uniform",
    "gaussian": "norm",
    "generalized-gaussian": "gennorm",
    "logistic": "logistic",
    "generalized-logistic": "genlogistic",
    "stable": "levy_stable",
    "normal": "norm",
}
_MOST_FITTED_LOADERS = 64
_JOINT_KEYS = {"covariance", "components"}
_GRID_KEYS = ("bits", "step", "origin", "infidelity")


class Inputs(Section):
    """The table `[inputs]`: the distribution of x, and the grid that it is read on.

    The points are `x = origin + step * k`, for `-2**(bits-1) <= k < 2**(bits-1)`. A derived grid is
    centred on the inputs, has 5 to 16 bits, and holds 99.9% of each coordinate, or the problem is
    refused. Where a grid of your own cuts the distribution, a note states the spread that was used.

    Args:
        distribution: "uniform", "gaussian", "generalized-gaussian", "logistic",
            "generalized-logistic", "stable", or the name of any continuous distribution in
            `scipy.stats`. In Python, also such a distribution with its parameters set, a
            `multivariate_normal`, a fitted `GaussianMixture` or a `qpn.InputDistribution`. SciPy's
            `Mixture` and `rv_histogram` apply to each coordinate. A run folder cannot hold those,
            nor the objects `uniform` and `levy_stable`, so `qpn.resume` needs the problem again.
        scale: Of the density, as SciPy defines it: one number, or one for each coordinate. Uniform
            inputs always fill the grid, so their scale and loc only place a derived one.
        shape: SciPy's shape parameters, as one number or a list.
        loc: The density's position: one number, or one for each coordinate.
        correlation: With `scale`, one correlation for all pairs of a Gaussian's coordinates.
        covariance: A Gaussian's, in place of `scale`. It is symmetric and positive definite, and
            given the others, each coordinate must spread over half a step.
        components: A mixture of Gaussians. Each is a table of `weight` (1), `loc` (0), and
            `covariance` or `scale` and `correlation`. One with no spread takes that of this table.
        table: Any density, as its values on the grid, with the last coordinate changing fastest.
            In a file, the name of a CSV file.
        bits: The qubits of each coordinate. Derived by default, and 8 if there is no scale.
        step: The distance between points, the paper's 1/M1. By default the fastest wave that the
            prior allows gets 4 points a period or more.
        origin: The middle of the grid: one number, or one for each coordinate. By default 0 if
            `bits` and `step` are both set, and else the distribution's middle.
        infidelity: What the loader of each coordinate, or of a whole joint distribution, may miss.
            From 1e-14 to 0.5.

    Raises:
        InputError: For an unknown key or a value that cannot be used, with the remedy.

    Example:
        >>> import qpn
        >>> inputs = qpn.Inputs(distribution="gaussian", scale=2, loc=10)
        >>> setting = qpn.Problem(target={"weights": [0.7], "beta": [1]}, inputs=inputs).setting
        >>> setting.bits, setting.origin
        (8, (10.0,))
    """

    distribution: Any = "uniform"
    scale: Annotated[tuple[Positive, ...], OneOrMany] = ()
    shape: Numbers = ()
    loc: Position = 0.0
    correlation: Correlation | None = None
    covariance: Covariance | None = None
    components: Annotated[tuple[Component, ...], Field(min_length=1)] | None = None
    table: Table | None = None
    bits: Annotated[Count, Field(ge=1, le=limits.COORDINATE_BITS)] | None = None
    step: Annotated[Positive, Field(ge=1e-100, le=1e100)] | None = None
    origin: Position | None = None
    infidelity: Annotated[Number, Field(ge=1e-14, le=0.5)] = DEFAULT_INFIDELITY

    @field_validator("distribution")
    @classmethod
    def _check_distribution(cls, distribution: Any) -> Any:
        if isinstance(distribution, InputDistribution) or keys_of(distribution):
            return distribution
        if hasattr(distribution, "logpdf") and hasattr(distribution, "cdf"):
            return distribution
        if hasattr(distribution, "n_components"):
            raise ValueError("is a mixture that has not been fitted. Call its fit method first.")
        if isinstance(distribution, np.ndarray | list | tuple):
            raise ValueError("cannot be an array. Give the values of a density as table.")
        name = distribution_name(distribution)
        if not isinstance(_scipy_family(name), stats.rv_continuous):
            raise ValueError(
                f"{distribution!r} is neither one of qpn's names nor that of a continuous "
                f"distribution in scipy.stats. {suggestion(name, _SCIPY_NAMES)}"
            )
        return name

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        family = self._family
        if self._joint_keys:
            self._check_joint_keys()
        elif family is None:
            if self.scale or self.shape or np.any(self.loc):
                message = "already has its parameters. Remove scale, shape and loc."
                raise KeyFault({"distribution": message})
        elif len(self.shape) != family.numargs:
            message = f"{family.name} takes none. Remove it."
            if family.numargs:
                message = (
                    f"needs {family.numargs} value(s). Give shape = [{family.shapes}], as "
                    f"scipy.stats.{family.name} defines them."
                )
            raise KeyFault({"shape": message})
        elif np.isnan(family.support(*self.shape)).any():
            raise KeyFault({"shape": f"is out of range. See scipy.stats.{family.name}."})
        elif not self.scale and not self.is_uniform:
            raise KeyFault({"scale": "is missing. Give the scale of the density."})
        return self

    @property
    def _joint_keys(self) -> list[str]:
        keys = "table", "components", "covariance", "correlation"
        return [key for key in keys if getattr(self, key) is not None]

    def _check_joint_keys(self) -> None:
        key, *others = self._joint_keys
        others += ["scale"] * bool(self.scale)
        needy = [k for k, part in enumerate(self.components or ()) if not part.has_spread]
        if needy and not others:
            raise KeyFault({f"components[{needy[0]}]": "needs scale or covariance. Add one."})
        if needy or key in ("covariance", "correlation"):
            _ = self._common  # It checks the spread, to which the other keys belong.
            others = []
        others += ["shape"] * bool(self.shape)
        others += ["loc"] * bool(key in ("table", "components") and np.any(self.loc))
        if others:
            raise KeyFault({others[0]: f"cannot go with {key}. Remove one of the two."})
        if "distribution" in self.model_fields_set and (
            key == "table" or self._family is not stats.norm
        ):
            remedy = "Remove it." if key == "table" else 'Write "gaussian".'
            raise KeyFault({"distribution": f"cannot go with {key}. {remedy}"})

    @cached_property
    def _common(self) -> Component:
        """The one Gaussian, or the spread of the components that have none."""
        return Component(**{k: v for k, v in self.given().items() if k in Component.model_fields})

    @cached_property
    def plain(self) -> "Inputs":
        """The same inputs, with an object from SciPy or scikit-learn as numbers, if it can be."""
        keys = keys_of(self.distribution)
        return Inputs(**self.given() | keys) if keys else self

    def saved(self) -> dict[str, Any]:
        """The [inputs] table of a problem file."""
        keys = self.plain.given()
        if "components" in keys:
            keys["components"] = tuple(part.given() for part in keys["components"])
        return keys

    def for_dimension(self, dimension: int) -> "Inputs":
        """Checked against a target. Coordinates that turn out to be independent are given so."""
        inputs = self.plain if keys_of(self.distribution).keys() & _JOINT_KEYS else self
        for key in ("scale", "loc", "origin"):
            if (count := np.size(getattr(inputs, key))) not in (0, 1, dimension):
                message = f"has {count} values for {dimension} coordinates. Give 1 or {dimension}."
                raise KeyFault({f"inputs.{key}": message})
        if inputs.table is not None:
            return inputs.model_copy(
                update={"bits": _table_bits(inputs.table.size, inputs.bits, dimension)}
            )
        if not inputs._joint_keys:
            return inputs
        density = gaussians_of(inputs.components, inputs._common, dimension)
        first = density.covariances[0]
        keys = {k: v for k, v in inputs.given().items() if k in _GRID_KEYS}
        keys["distribution"] = density
        if len(density.weights) == 1 and np.count_nonzero(first) == dimension:
            density.check_step(inputs.step or 0.0)
            scale = np.sqrt(np.diag(first))
            keys |= {"distribution": "gaussian", "scale": scale, "loc": density.means[0]}
        return Inputs(**keys)

    @property
    def _family(self) -> Any:
        """The SciPy family, unless the user gave a distribution with its parameters set."""
        if isinstance(self.distribution, str):
            return _scipy_family(self.distribution)
        is_family = isinstance(self.distribution, stats.rv_continuous)
        # A histogram is a family to SciPy, but is complete without a scale.
        is_complete = isinstance(self.distribution, stats.rv_histogram) and not self.scale
        return self.distribution if is_family and not is_complete else None

    @property
    def is_uniform(self) -> bool:
        return bool(self.distribution == "uniform") and not self._joint_keys

    @property
    def is_joint(self) -> bool:
        return isinstance(self.distribution, InputDistribution)

    def on_grid(self, grid: Grid) -> GridDistribution:
        if self.table is not None:
            table = self.table.reshape((1 << grid.bits,) * len(grid.origin)) / self.table.max()
            return TabulatedDistribution(table / table.sum(), self.infidelity)
        if self.is_joint:
            return self.distribution.on_grid(grid, self.infidelity)
        return ProductDistribution(
            self.marginals(len(grid.origin), grid.bits, grid.step, grid.origin)
        )

    def density(self, scale: float | None, loc: float | None = None) -> Any:
        """The SciPy distribution at a scale and a loc, or None for the uniform one."""
        if self.is_uniform:
            return None
        if self._family is None:
            return self.distribution
        return self._family(*self.shape, loc=self.loc if loc is None else loc, scale=scale)

    def places(self, dimension: int) -> list[tuple[float | None, float]]:
        """The scale and the loc of each coordinate."""
        scales: tuple[float | None, ...] = self.scale or (None,)
        locs = np.broadcast_to(self.loc, dimension).tolist()
        return list(zip(scales * (dimension // len(scales)), locs, strict=True))

    def marginals(
        self, dimension: int, bits: int, step: float, origin: tuple[float, ...] = (0.0,)
    ) -> tuple[Marginal, ...]:
        """One marginal for each coordinate. Those that lie alike on their grids share one."""
        origins = np.broadcast_to(origin, dimension).tolist()
        keys: list[tuple[float | None, float]] = [
            (None, 0.0) if self.is_uniform else (scale, middle - loc)
            for (scale, loc), middle in zip(self.places(dimension), origins, strict=True)
        ]
        quick = len(set(keys)) > _MOST_FITTED_LOADERS
        shared = {
            key: DensityMarginal(
                bits, step, self.density(key[0], 0.0), self.infidelity, quick, origin=key[1]
            )
            for key in dict.fromkeys(keys)
        }
        try:
            # The first stands for the family, and the farthest is the first to miss its grid.
            for key in (keys[0], max(keys, key=lambda key: abs(key[1]))):
                _ = shared[key].sketch
        except InputError as error:
            raise KeyFault({"inputs.distribution": str(error)}) from None
        return tuple(shared[key] for key in keys)


def _table_bits(count: int, bits: int | None, dimension: int) -> int:
    bits = bits or max(1, (count.bit_length() - 1) // dimension)
    if bits * dimension > limits.TABLE_BITS or count != 1 << bits * dimension:
        message = (
            f"has {count:,} values, but {dimension} coordinate(s) of {bits} bits have "
            f"2^{bits * dimension} grid points. Give one value for each, and check inputs.bits."
        )
        raise KeyFault({"inputs.table": message})
    return bits


def distribution_name(typed: Any) -> str:
    """A distribution's name in its plain form."""
    return plain_name(str(typed)).replace("generalised", "generalized")


def _scipy_family(name: str) -> Any:
    return getattr(stats, _SCIPY_NAMES.get(name, name.replace("-", "_")), None)
