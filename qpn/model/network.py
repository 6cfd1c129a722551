"""Networks: sums of periodic neurons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qpn.errors import InputError
from qpn.model.arrays import Complexes, Floats
from qpn.model.series import Neuron, as_points
from qpn.model.trained import read_pipeline

_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Network:
    """The sum of some neurons, plus `constant`. It can be a target, or a learner's answer.

    Call it on points of shape (rows, dimension) for its values.

    Args:
        neurons: Each is a `qpn.Neuron` or a dict of its fields. Their constants move to `constant`.
        constant: Is added to the sum.

    Raises:
        InputError: If there is no neuron, or two differ in their number of weights.

    Example:
        >>> import qpn
        >>> neurons = [qpn.Neuron([0.25, 0.0], [1.0]), qpn.Neuron([0.0, 0.5], [0.5])]
        >>> qpn.Network(neurons, constant=2)([[2.0, 2.0]]).tolist()
        [1.5]
    """

    neurons: Sequence[Neuron]
    constant: float = 0.0

    def __post_init__(self) -> None:
        try:
            neurons = [Neuron(**n) if isinstance(n, Mapping) else n for n in self.neurons]
            constant = float(self.constant) + sum(neuron.constant for neuron in neurons)
            neurons = [replace(neuron, constant=0.0) for neuron in neurons]
        except (TypeError, AttributeError, ValueError):
            raise InputError(
                "a network takes a list of qpn.Neuron(weights=..., beta=...), and a number."
            ) from None
        if len({len(neuron.weights) for neuron in neurons}) != 1:
            raise InputError("a network needs one neuron at least, and as many weights in each.")
        object.__setattr__(self, "neurons", tuple(neurons))
        object.__setattr__(self, "constant", constant)

    @classmethod
    def of(cls, hypothesis: "Neuron | Self") -> Self:
        """A neuron is a network of one."""
        return cls([hypothesis]) if isinstance(hypothesis, Neuron) else hypothesis

    @classmethod
    def from_arrays(
        cls, weights: ArrayLike, biases: ArrayLike, output_weights: ArrayLike, constant: float = 0.0
    ) -> Self:
        """The model `cos(x @ weights + biases) @ output_weights + constant`.

        Args:
            weights: In radians per unit of x, with a column for each neuron.
            biases: In radians. For a sine, take pi / 2 from its bias.
            output_weights: One for each neuron. A neuron whose output weight is 0 is left out.
            constant: The output's bias.

        Raises:
            InputError: If the shapes disagree.

        Example:
            >>> import qpn, numpy as np
            >>> qpn.Network.from_arrays([[np.pi], [0.0]], [0.0], [2.0]).neurons[0].weights
            (0.5, 0.0)
        """
        try:
            matrix, lags, sizes = (np.array(a, float) for a in (weights, biases, output_weights))
        except (TypeError, ValueError):
            raise InputError("weights, biases and output_weights must hold numbers.") from None
        lags, sizes = lags.ravel(), sizes.ravel()
        if matrix.ndim != 2 or not matrix.shape[1] == len(lags) == len(sizes):
            raise InputError(
                f"weights has the shape {matrix.shape}, beside {len(lags)} biases and "
                f"{len(sizes)} output weights. It needs a row for each coordinate and a column "
                "for each neuron, so transpose a matrix from PyTorch."
            )
        rows = zip(matrix.T / (2 * np.pi), sizes * np.exp(1j * lags), strict=True)
        return cls([Neuron(w, (c.real,), (0.0 - c.imag,)) for w, c in rows if c], constant)

    @classmethod
    def from_pipeline(cls, pipeline: Any) -> Self:
        """A fitted scikit-learn pipeline of `RBFSampler` and a linear model with one output.

        Args:
            pipeline: It may have linear steps, such as `StandardScaler`, around the sampler.

        Returns:
            Its `predict`, or a classifier's `decision_function`, as a network.

        Raises:
            InputError: If the pipeline computes anything else.

        Example:
            >>> import qpn, numpy as np
            >>> from sklearn import kernel_approximation, linear_model, pipeline
            >>> features = kernel_approximation.RBFSampler(n_components=5, random_state=0)
            >>> model = pipeline.make_pipeline(features, linear_model.Ridge())
            >>> len(qpn.Network.from_pipeline(model.fit(np.eye(3), [1, 2, 4])).neurons)
            5
        """
        return cls.from_arrays(*read_pipeline(pipeline))

    @property
    def dimension(self) -> int:
        """The number of weights in each neuron."""
        return len(self.neurons[0].weights)

    @cached_property
    def weights(self) -> Floats:
        """With a row for each neuron."""
        return np.array([neuron.weights for neuron in self.neurons])

    @cached_property
    def terms(self) -> Complexes:
        """Neuron i is the real part of `sum_j terms[i, j - 1] exp(2 pi i j w.x)`."""
        terms = np.zeros((len(self.neurons), max(len(n.beta) for n in self.neurons)), complex)
        for row, neuron in zip(terms, self.neurons, strict=True):
            row[: len(neuron.beta)] = np.array(neuron.beta) - 1j * np.array(neuron.sines)
        return terms

    @cached_property
    def waves(self) -> tuple[Floats, Complexes]:
        """The frequency vector and the term of each harmonic that is not 0."""
        owners, orders = np.nonzero(self.terms)
        return self.weights[owners] * (orders[:, None] + 1), self.terms[owners, orders]

    @property
    def norm(self) -> float:
        """The sum of all terms' sizes, which bounds how far the network is from its constant."""
        return float(np.abs(self.terms).sum())

    @property
    def shares(self) -> Floats:
        """Each neuron's share of the variance, where all have many cycles and none overlap."""
        powers = np.sum(np.abs(self.terms) ** 2, axis=1)
        return powers / (powers.sum() or 1)

    def __call__(self, x: ArrayLike) -> Floats:
        points, (frequencies, terms) = as_points(x, self.dimension), self.waves
        rows, step = points.reshape(-1, self.dimension), 1 + _VALUES_AT_ONCE // (1 + len(terms))
        values = np.empty(len(rows))
        for start in range(0, len(rows), step):
            turns = rows[start : start + step] @ frequencies.T + np.angle(terms) / (2 * np.pi)
            turns -= np.rint(turns)
            values[start : start + step] = np.cos(2 * np.pi * turns) @ np.abs(terms)
        return values.reshape(points.shape[:-1]) + self.constant

    def range(self, phase_range: Callable[..., tuple[float, float]]) -> tuple[float, float]:
        """Bounds on the values, given a function from weights to bounds on weights . x."""
        ends = np.sum([n.series.range(*phase_range(n.weights)) for n in self.neurons], axis=0)
        return float(ends[0] + self.constant), float(ends[1] + self.constant)

    @property
    def as_neuron(self) -> Neuron:
        """The first neuron, with the constant: the whole of a network of one."""
        return replace(self.neurons[0], constant=self.constant)
