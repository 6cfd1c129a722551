"""Targets: the hidden functions. Only an oracle may hold one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from qpn import limits
from qpn.errors import KeyFault
from qpn.model.arrays import Floats, Integers
from qpn.model.frame import offset_and_unit
from qpn.model.network import Network
from qpn.model.schema import Count, Number, Numbers, OneOrMany, Section, choose
from qpn.model.series import Neuron, Series
from qpn.model.setting import Setting

# Lets people type 0.333 three times. Such a beta is rescaled to sum to 1 exactly.
_TYPING_SLACK = 2e-3
# Keeps squares, and sums of them, far from overflow.
_LARGEST_VALUE = 10**12
# An activation's values are probed, so they show its centre and size only to about this.
_PROBE_ERROR = 2e-3
_PROBE_PHASES = np.arange(4096) / 4096 + 1e-4

WAVES: dict[str, Callable[[Floats], Floats]] = {
    "triangle": lambda t: np.abs(4 * (t % 1) - 2) - 1,
    "square": lambda t: np.where((t + 0.25) % 1 < 0.5, 1.0, -1.0),
    "sawtooth": lambda t: 2 * ((t + 0.5) % 1) - 1,
}

Coefficient = Annotated[Number, Field(ge=-_LARGEST_VALUE, le=_LARGEST_VALUE)]
Coefficients = Annotated[tuple[Coefficient, ...], OneOrMany, Field(max_length=limits.HARMONICS)]


@dataclass(frozen=True, eq=False)
class GridValues:
    """A target on one grid."""

    at: Callable[[Integers], Floats]
    """g at register values of shape (..., coordinates)."""
    extremes: Floats
    """Values among which are the least and the greatest that a state must hold."""
    range: tuple[float, float]
    """Bounds on the label of any example."""


class BaseTarget(ABC):
    """Subclass this for a target of your own. It needs only `dimension` and `__call__`.

    It is then tabulated on the grid. To do without the table, override `on_grid`, `centring`,
    `most_bits` and `example_state`.

    Example:
        >>> import qpn, numpy as np
        >>> class Ripple(qpn.BaseTarget):
        ...     dimension = 1
        ...     def __call__(self, x):
        ...         return 20 + 3 * np.cos(2 * np.pi * 0.4 * x[:, 0])
        >>> result = qpn.learn(qpn.Problem(target=Ripple()), backend="emulator", seed=1)
        >>> round(result.weights[0], 3), round(result.constant, 3)
        (0.4, 20.0)
    """

    if TYPE_CHECKING:  # A subclass may hold it as an attribute, a field or a property.

        @property
        def dimension(self) -> int: ...

    @abstractmethod
    def __call__(self, x: Floats) -> Floats:
        """The values at points of shape (rows, dimension)."""

    @property
    def single_neuron(self) -> "Target | None":
        """The target as one periodic neuron, if it is known to be one."""
        return None

    @property
    def network(self) -> Network | None:
        """The target as a finite sum of periodic neurons, if it is given as one."""
        return None

    @property
    def black_box(self) -> Any:
        """The target as a `CircuitTarget`, if it is known only through copies of its state."""
        return None

    @property
    def most_bits(self) -> int:
        """The widest register that a coordinate can have."""
        return limits.TARGET_TABLE_BITS // self.dimension

    def check_prior(self, harmonics: int, weight_bound: float) -> None:  # noqa: B027
        """Refuse a prior that is known to be false."""

    def example_state(self, setting: Setting) -> Any:
        """A `qpn.ExampleState` of the target's own, or None to have qpn build one."""
        return None

    def on_grid(self, setting: Setting) -> GridValues:
        table = self.tabulate(setting.axes)
        ends = float(table.min()), float(table.max())
        return GridValues(lambda n: table[tuple(np.moveaxis(n, -1, 0))], np.array(ends), ends)

    def centring(self, setting: Setting) -> tuple[float, float] | None:
        """The offset and unit that make g fill -1 to 1, or None if the state is to hold g."""
        values = self.tabulate(setting.axes)
        mean = float(np.sum(setting.distribution.probabilities * values))
        offset, unit = offset_and_unit(values, mean)
        return offset, unit or 1.0

    def saved(self, setting: Setting) -> dict[str, Any]:
        """The [target] table of a problem file. An array in it is saved as a file of values."""
        table = self.tabulate(setting.axes).reshape(-1, setting.size)
        return {"function": table, "dimension": self.dimension}

    def tabulate(self, axes: Floats) -> Floats:
        """The values on a grid, given as a row of points for each coordinate or one for all."""
        shape = (axes.shape[-1],) * self.dimension
        values = self._at_grid_points(axes)
        try:
            table = np.asarray(values, dtype=float)
        except (TypeError, ValueError, OverflowError):
            message = "must give numbers, in rows of equal length. Or name a file of them."
            raise KeyFault({"target.function": message}) from None
        if table.size != np.prod(shape) or not np.isfinite(table).all():
            message = (
                f"must give one finite value at each of the {np.prod(shape):,} grid points, but "
                f"gave {np.isfinite(table).sum():,} in an array of shape {table.shape}. Check "
                "the values, target.dimension and inputs.bits."
            )
            raise KeyFault({"target.function": message})
        if np.abs(table).max() > _LARGEST_VALUE:
            message = f"has values past {_LARGEST_VALUE:.0e} in size. Scale them down."
            raise KeyFault({"target.function": message})
        return table.reshape(shape)

    def _at_grid_points(self, axes: Floats) -> Any:
        grid = np.meshgrid(*np.broadcast_to(axes, (self.dimension, axes.shape[-1])), indexing="ij")
        return self(np.stack(grid, axis=-1).reshape(-1, self.dimension))


class Target(Section, BaseTarget):
    """The table `[target]` for one periodic neuron, g(x) = activation(w.x).

    Args:
        weights: w, in cycles per unit of x. Any number of them, of any sign, zeros included.
        beta: The coefficients of `cos(2 pi j w.x)`, from j = 1. Alone, their sizes must sum to 1.
            A sum within 0.002 of 1 is rescaled.
        sines: Those of `sin(2 pi j w.x)`. With them or a constant, the series need only stay
            between -1 and 1.
        constant: Is added to the series.
        activation: In place of the series: "triangle", "square", "sawtooth", or a function of
            period 1 with values from -1 to 1. The learned series has at most `prior.harmonics`
            terms, so epsilon must be above the rest: 0.040 for the square wave and 9 harmonics.

    Example:
        >>> import qpn, numpy as np
        >>> target = qpn.Target(weights=[0.5, -0.25], beta=[0.75, 0.25])
        >>> target(np.array([[0.0, 0.0], [1.0, 0.0]]))
        array([ 1. , -0.5])
    """

    weights: Annotated[Numbers, Field(min_length=1, max_length=limits.DIMENSION)]
    beta: Coefficients = ()
    sines: Coefficients = ()
    constant: Coefficient = 0.0
    activation: Any = None

    @field_validator("activation")
    @classmethod
    def _check_activation(cls, activation: Any) -> Any:
        if activation is None:
            return None
        if not callable(activation):
            return choose(str(activation), WAVES, "wave")
        values, next_period = (_apply(activation, _PROBE_PHASES + turn) for turn in (0, 1))
        if not np.all(np.abs(values) <= 1 + 1e-9):
            raise ValueError("must return finite values from -1 to 1. Rescale it.")
        if not np.allclose(values, next_period, atol=1e-6):
            raise ValueError("must have period 1. For period 2 pi, pass lambda t: f(2 * pi * t).")
        return activation

    @model_validator(mode="after")
    def _check_series(self) -> Self:
        if self.activation is not None:
            if self.beta or self.sines or self.constant:
                raise KeyFault({"activation": "replaces beta, sines and constant. Remove them."})
        elif not any(self.beta + self.sines):
            raise KeyFault({"beta": "needs a term that is not zero, as in beta = [1.0]."})
        elif self._has_cosines_only:
            total = sum(map(abs, self.beta))
            if abs(total - 1) > _TYPING_SLACK:
                scaled = [round(term / total, 6) for term in self.beta]
                message = f"the sizes must sum to 1, but sum to {total:g}. Use {scaled}."
                if len(self.beta) > 1 and all(term.is_integer() for term in self.beta):
                    message += " Or write decimal points, if commas have split numbers in two."
                raise KeyFault({"beta": message})
        elif (peak := np.abs(self.probes).max()) > 1 + 1e-9:
            message = f"with sines and constant, it reaches {peak:.4g}. Scale it to at most 1."
            raise KeyFault({"beta": message})
        return self

    @property
    def _has_cosines_only(self) -> bool:
        return not (any(self.sines) or self.constant)

    @property
    def dimension(self) -> int:
        return len(self.weights)

    @cached_property
    def series(self) -> Series | None:
        """The activation, if it is a finite series."""
        if self.activation is not None:
            return None
        scale = sum(map(abs, self.beta)) if self._has_cosines_only else 1.0
        beta, sines = zip(*zip_longest(self.beta, self.sines, fillvalue=0.0), strict=True)
        return Series(tuple(term / scale for term in beta), sines, self.constant)

    @cached_property
    def neuron(self) -> Neuron:
        """The target as a `Neuron`. An infinite series is cut after the most harmonics allowed."""
        return Neuron.of(
            self.weights, self.series or Series.of_function(self.activate, limits.HARMONICS)
        )

    @property
    def probes(self) -> Floats:
        """The activation at phases spread evenly over a period."""
        return self.activate(_PROBE_PHASES)

    def range(self, first: float, last: float) -> tuple[float, float]:
        """Bounds on g where weights . x is from `first` to `last`. Probed, for a function."""
        if self.series is not None:
            return self.series.range(first, last)
        values = self.activate(first + min(1.0, last - first) * np.append(_PROBE_PHASES, [0, 1]))
        return float(values.min()), float(values.max())

    def activate(self, phases: Floats) -> Floats:
        """The activation at `phases`, in cycles."""
        if self.series is not None:
            return self.series(phases)
        named = isinstance(self.activation, str)
        return _apply(WAVES[self.activation] if named else self.activation, phases % 1)

    def __call__(self, x: Floats) -> Floats:
        return self.activate(x @ np.array(self.weights))

    @property
    def single_neuron(self) -> Self:
        return self

    @property
    def most_bits(self) -> int:
        return limits.COORDINATE_BITS

    def check_prior(self, harmonics: int, weight_bound: float) -> None:
        largest = max(map(abs, self.weights))
        if largest > weight_bound:
            message = (
                f"{largest:g} is beyond prior.weight_bound = {weight_bound:g}. Raise "
                "the bound, or check that no decimal comma has split a number in two."
            )
            raise KeyFault({"target.weights": message})
        highest = max(self.series.exponentials) if self.series else 0
        if highest > harmonics:
            message = f"is {harmonics}, but target.beta has {highest}. Raise it."
            raise KeyFault({"prior.harmonics": message})

    def on_grid(self, setting: Setting) -> GridValues:
        ends = self.range(*setting.phase_range(self.weights))
        return GridValues(lambda n: self(setting.points(n)), self.probes, ends)

    def centring(self, setting: Setting) -> tuple[float, float] | None:
        """The paper's neurons need none."""
        if self.series is None:
            offset, unit = offset_and_unit(self.probes, float(self.probes.mean()))
            slack = _PROBE_ERROR
        else:
            offset, slack = self.constant, 1e-12
            unit = self.series.rescaled(offset, 1.0).norm
        return None if max(abs(offset), abs(unit - 1)) <= slack else (offset, unit or 1.0)

    def saved(self, setting: Setting) -> dict[str, Any]:
        return self.given()


class FunctionTarget(Section, BaseTarget):
    """Any function on the grid, of which the nearest periodic neuron or network is to be learned.

    It is tabulated, and may have any size and offset. A result's loss is in its units.

    Args:
        function: Maps an array of shape (rows, dimension) to one value a row, or has a `predict`
            method that does, or is an array of the values on the grid. In a file, the name of a CSV
            file of those, in rows of equal length, with the last coordinate changing fastest.
        dimension: The number of coordinates.

    Example:
        >>> import qpn, numpy as np
        >>> target = qpn.FunctionTarget(function=lambda x: np.tanh(np.sin(2 * x)), dimension=1)
        >>> result = qpn.learn(qpn.Problem(target=target), backend="emulator", seed=1)
        >>> result.verified, round(2 * np.pi * result.weights[0], 2)
        (True, 2.0)
    """

    function: Any
    dimension: Annotated[Count, Field(ge=1, le=limits.TARGET_TABLE_BITS)]

    def __call__(self, x: Floats) -> Floats:
        return self._model(x)

    @property
    def _model(self) -> Any:
        return getattr(self.function, "predict", self.function)

    def _at_grid_points(self, axes: Floats) -> Any:
        return super()._at_grid_points(axes) if callable(self._model) else self._model


class _Member(Target):
    """A neuron of a network. It is a finite series, of any size."""

    @model_validator(mode="after")
    def _check_series(self) -> Self:
        if self.activation is not None:
            raise KeyFault({"activation": "is for a single neuron. Give beta and sines."})
        if self.constant:
            raise KeyFault({"constant": "belongs to the whole network. Move it to [target]."})
        if not any(self.beta + self.sines):
            raise KeyFault({"beta": "needs a term that is not zero, as in beta = [1.0]."})
        return self

    @property
    def _has_cosines_only(self) -> bool:
        return False


class NetworkTarget(Section, BaseTarget):
    """The table `[target]` for a sum of neurons. A `qpn.Network` as a target becomes one of these.

    The terms may have any size. If their sizes sum past 1, the state holds g over that sum.

    Args:
        neurons: For each, a table of `weights`, `beta` and `sines`, or a `qpn.Neuron`. In a file,
            each starts with the line `[[target.neurons]]`.
        constant: Is added to the sum.

    Example:
        >>> import qpn
        >>> neurons = [{"weights": [0.7], "beta": [2]}, {"weights": [0.2], "sines": [1]}]
        >>> problem = qpn.Problem(target=qpn.NetworkTarget(neurons=neurons), prior={"neurons": 2})
        >>> found = qpn.learn(problem, backend="emulator", seed=1).neurons
        >>> [round(neuron.weights[0], 3) for neuron in found]
        [0.7, 0.2]
    """

    neurons: Annotated[tuple[_Member, ...], Field(min_length=1, max_length=limits.WAVES)]
    constant: Coefficient = 0.0

    @field_validator("neurons", mode="before")
    @classmethod
    def _as_tables(cls, neurons: Any) -> Any:
        if not isinstance(neurons, list | tuple):
            raise ValueError(
                "must be a list of neurons. Start each with the line [[target.neurons]]. Their "
                "number is prior.neurons."
            )
        return [vars(neuron) if isinstance(neuron, Neuron) else neuron for neuron in neurons]

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        for place, neuron in enumerate(self.neurons):
            if neuron.dimension != self.dimension:
                message = f"has {neuron.dimension} values. Give {self.dimension}, as the first has."
                raise KeyFault({f"neurons[{place}].weights": message})
        waves = np.count_nonzero(self.network.terms)
        if waves > (most := min(limits.WAVES, limits.NETWORK_VALUES // self.dimension)):
            message = f"have {waves:,} harmonics in all. Use at most {most:,} at this dimension."
            raise KeyFault({"neurons": message})
        return self

    @property
    def dimension(self) -> int:
        return self.neurons[0].dimension

    @cached_property
    def network(self) -> Network:
        return Network([member.neuron for member in self.neurons], self.constant)

    def __call__(self, x: Floats) -> Floats:
        return self.network(x)

    @cached_property
    def single_neuron(self) -> Target | None:
        keys: dict[str, Any] = self.neurons[0].given() | {"constant": self.constant}
        return _Member.model_construct(**keys) if len(self.neurons) == 1 else None

    @property
    def most_bits(self) -> int:
        return limits.COORDINATE_BITS

    def check_prior(self, harmonics: int, weight_bound: float) -> None:
        network = self.network
        faults = {}
        if (largest := np.abs(network.weights).max()) > weight_bound:
            message = f"is {weight_bound:g}, but a weight of target.neurons is {largest:g} in size."
            faults["prior.weight_bound"] = f"{message} Raise it."
        if (highest := np.nonzero(network.terms)[1].max() + 1) > harmonics:
            faults["prior.harmonics"] = f"is {harmonics}, but a neuron has {highest}. Raise it."
        if faults:
            raise KeyFault(faults)

    def on_grid(self, setting: Setting) -> GridValues:
        network = self.network
        extremes = network.constant + network.norm * np.array([-1.0, 1.0])
        ends = network.range(setting.phase_range)
        return GridValues(lambda n: network(setting.points(n)), extremes, ends)

    def centring(self, setting: Setting) -> tuple[float, float] | None:
        offset, unit = self.constant, self.network.norm
        return None if max(abs(offset), abs(unit - 1)) <= 1e-12 else (offset, unit)

    def saved(self, setting: Setting) -> dict[str, Any]:
        neurons = ({"weights": n.weights, "beta": n.beta, "sines": n.sines} for n in self.neurons)
        return {"neurons": tuple(neurons), "constant": self.constant}


KINDS: dict[str, Callable[..., BaseTarget]] = {"function": FunctionTarget, "neurons": NetworkTarget}
"""The kinds of target in a table, by the key that marks each. Any other table is a `Target`."""


def _apply(function: Callable[[Any], Any], phases: Floats) -> Floats:
    """A user's function, which may take arrays or only single numbers."""
    try:
        return np.broadcast_to(np.asarray(function(phases), dtype=float), phases.shape)
    except (TypeError, ValueError):
        return np.vectorize(function, otypes=[float])(phases)
