"""Finite Fourier series of period 1, and the periodic neurons made from them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qpn.arguments import checked
from qpn.errors import InputError, KeyFault
from qpn.model.arrays import Complexes, Floats

_QUADRATURE_POINTS = 1 << 16


@dataclass(frozen=True)
class Series:
    """constant + sum over j >= 1 of beta_j cos(2 pi j t) + sines_j sin(2 pi j t).

    Equation (B.2) is the case with cosines alone. `beta` and `sines` have the same length.
    """

    beta: tuple[float, ...]
    sines: tuple[float, ...]
    constant: float = 0.0

    @classmethod
    def of_function(cls, function: Callable[[Floats], Floats], harmonics: int) -> Self:
        """The first terms of the Fourier series of a function of period 1."""
        values = function((np.arange(_QUADRATURE_POINTS) + 0.5) / _QUADRATURE_POINTS)
        midpoint_phases = np.exp(-1j * np.pi * np.arange(harmonics + 1) / _QUADRATURE_POINTS)
        terms = np.fft.rfft(values)[: harmonics + 1] * midpoint_phases / _QUADRATURE_POINTS
        terms = terms.round(12)
        beta, sines = 2 * terms[1:].real, -2 * terms[1:].imag
        return cls(tuple(beta.tolist()), tuple(sines.tolist()), float(terms[0].real))

    def __call__(self, phases: Floats) -> Floats:
        angles = 2 * np.pi * (np.asarray(phases) % 1)
        values = np.full(angles.shape, self.constant)
        for harmonic, (cosine, sine) in enumerate(zip(self.beta, self.sines, strict=True), 1):
            if cosine or sine:
                amplitude, lag = np.hypot(cosine, sine), np.arctan2(sine, cosine)
                values += amplitude * np.cos(harmonic * angles - lag)
        return values

    @property
    def exponentials(self) -> dict[int, complex]:
        """The coefficients c_h, where not zero, of the same series as sum c_h exp(2 pi i h t)."""
        positive: Complexes = (np.array(self.beta) - 1j * np.array(self.sines)) / 2
        terms = [*positive[::-1].conj(), self.constant, *positive]
        return {h: complex(c) for h, c in enumerate(terms, -len(self.beta)) if c}

    @property
    def norm(self) -> float:
        """sum |c_h|, which bounds the size of the series everywhere."""
        return sum(map(abs, self.exponentials.values()))

    def range(self, first: float = 0.0, last: float = 1.0) -> tuple[float, float]:
        """Bounds on the values at phases from `first` to `last`."""
        span, points = min(1.0, last - first), 256 * len(self.beta)
        values = self(first + np.linspace(0, span, points + 1))
        # The most that the series can pass the chord between two of those points.
        bend = sum((2 * np.pi * h) ** 2 * abs(c) for h, c in self.exponentials.items())
        slack = bend * (span / points) ** 2 / 8
        return float(values.min() - slack), float(values.max() + slack)

    def advanced(self, phase: float) -> "Series":
        """The series t -> self(t + phase)."""
        turns = np.exp(2j * np.pi * (phase % 1) * np.arange(1, len(self.beta) + 1))
        terms = (np.array(self.beta) - 1j * np.array(self.sines)) * turns
        return Series(tuple(terms.real.tolist()), tuple((0.0 - terms.imag).tolist()), self.constant)

    def rescaled(self, offset: float, unit: float) -> "Series":
        """The series (self - offset) / unit."""
        beta, sines = (tuple(term / unit for term in terms) for terms in (self.beta, self.sines))
        return Series(beta, sines, (self.constant - offset) / unit)

    def tidied(self, slack: float) -> "Series":
        """Without as many of its smallest terms as have a mean square below `slack` together."""
        terms = np.array([*self.beta, *self.sines, self.constant])
        squares = np.append(terms[:-1] ** 2 / 2, self.constant**2)
        order = np.argsort(squares)
        terms[order[np.cumsum(squares[order]) <= slack]] = 0
        beta, sines = terms[:-1].reshape(2, -1).tolist()
        return Series(tuple(beta), tuple(sines), float(terms[-1]))


@dataclass(frozen=True)
class Neuron:
    """A periodic neuron: `constant + sum_j beta_j cos(2 pi j w.x) + sines_j sin(2 pi j w.x)`.

    It is what a learner of your own returns, and what a `qpn.Network` is made of. Call it on
    points of shape (rows, dimension) for its values.

    Args:
        weights: The vector w, in cycles per unit of x.
        beta: The terms of the cosines, for the harmonics j = 1, 2, ...
        sines: The terms of the sines. The shorter of `beta` and `sines` is filled with zeros.
        constant: Is added to the sum.

    Raises:
        InputError: If a field does not hold numbers.

    Example:
        >>> import qpn
        >>> qpn.Neuron(weights=[0.25, 0.0], beta=[1.0])([[2.0, 7.0]]).tolist()
        [-1.0]
    """

    weights: tuple[float, ...]
    beta: tuple[float, ...]
    sines: tuple[float, ...] = ()
    constant: float = 0.0

    def __post_init__(self) -> None:
        weights, beta, sines, constant = (_row(self, field.name) for field in fields(self))
        terms = max(len(beta), len(sines), 1)
        for name, row in (("beta", beta), ("sines", sines)):
            object.__setattr__(self, name, (*row, *[0.0] * (terms - len(row))))
        object.__setattr__(self, "weights", tuple(weights))
        object.__setattr__(self, "constant", sum(constant))

    @classmethod
    def of(cls, weights: Floats | tuple[float, ...], series: Series) -> Self:
        """The neuron whose activation is `series`."""
        return cls(tuple(weights), series.beta, series.sines, series.constant)

    @property
    def series(self) -> Series:
        """The activation, as a function of the phase w.x."""
        return Series(self.beta, self.sines, self.constant)

    @checked
    def __call__(self, x: ArrayLike) -> Floats:
        return self.series(as_points(x, len(self.weights)) @ np.array(self.weights))

    def with_sign(self, sign: float) -> "Neuron":
        """The same function, written with weights multiplied by `sign`, which is 1 or -1."""
        weights, sines = (tuple(sign * v + 0.0 for v in row) for row in (self.weights, self.sines))
        return replace(self, weights=weights, sines=sines)


def as_points(x: ArrayLike, dimension: int) -> Floats:
    """A caller's inputs, with the coordinates along the last axis."""
    points = np.asarray(x, dtype=float)
    if dimension == 1 and points.shape[-1:] != (1,):
        points = points[..., None]
    if points.shape[-1:] != (dimension,):
        raise InputError(f"x must have shape (rows, {dimension}), not {points.shape}.")
    return points


def _row(neuron: Neuron, name: str) -> list[float]:
    try:
        return np.asarray(getattr(neuron, name), dtype=float).ravel().tolist()
    except (TypeError, ValueError):
        raise KeyFault({name: "must hold numbers."}) from None
