"""A periodic-neuron problem: a hidden target, and what the learner is told about it."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from qpn import limits
from qpn.model.inputs import Inputs
from qpn.model.marginals import quantiles
from qpn.model.schema import (
    Count,
    KeyFault,
    Number,
    Positive,
    Section,
    choose,
    field_name,
    plain_name,
)
from qpn.model.setting import Encoding, Setting
from qpn.model.target import FunctionTarget, Target

DEFAULT_EPSILON = 0.01
_FEWEST_DERIVED_BITS, _USUAL_BITS, _MOST_DERIVED_BITS = 5, 8, 10


def _encoding(name: Any) -> str:
    return choose(name, ("register", "amplitude"), "encoding")


class Label(Section):
    """How an example state holds g(x).

    The encoding is "register" if a width is given, and otherwise "amplitude". `noise` adds an
    error, uniform from -noise to noise, to each label of each example and copy.
    """

    encoding: Annotated[Encoding, BeforeValidator(_encoding)] | None = None
    bits: Annotated[Count, Field(ge=1, le=limits.LABEL_BITS)] | None = None
    phase_bits: Annotated[Count, Field(ge=1, le=limits.PHASE_BITS)] | None = None
    table_bits: Annotated[Count, Field(ge=1, le=limits.TABLE_BITS)] | None = None
    noise: Annotated[Number, Field(ge=0, le=10)] = 0.0

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.table_bits and self.phase_bits and self.table_bits > self.phase_bits:
            message = f"cannot exceed phase_bits, which is {self.phase_bits}. Lower it."
            raise KeyFault({"table_bits": message})
        if self.noise and self.is_register:
            raise KeyFault({"noise": 'needs encoding = "amplitude". Change that, or remove it.'})
        return self

    @property
    def is_register(self) -> bool:
        if self.encoding is None:
            return bool(self.bits or self.phase_bits or self.table_bits)
        return self.encoding == "register"


class Prior(Section):
    """Upper bounds on the number of harmonics D, and on every |w_k|."""

    harmonics: Annotated[Count, Field(ge=1, le=limits.HARMONICS)] = 3
    weight_bound: Annotated[Positive, Field(ge=1e-50, le=1e50)] = 1.0


class Problem(Section):
    """A target with its inputs, label and prior. Each part may also be given as a dict."""

    target: Target | FunctionTarget
    inputs: Inputs = Inputs()
    label: Label = Label()
    prior: Prior = Prior()

    @field_validator("target", mode="before")
    @classmethod
    def _pick_kind_of_target(cls, target: Any) -> Any:
        if isinstance(target, dict):
            is_function = "function" in map(plain_name, target)
            return FunctionTarget(**target) if is_function else Target(**target)
        if not isinstance(target, Target | FunctionTarget):
            raise ValueError("must be a table. Start it with the line [target].")
        return target

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        dimension, scales = self.target.dimension, len(self.inputs.scale)
        if scales not in (0, 1, dimension):
            message = f"has {scales} values for {dimension} coordinates. Give 1 or {dimension}."
            raise KeyFault({"inputs.scale": message})
        if isinstance(self.target, Target):
            self._check_prior_holds(self.target)
        elif dimension * self.setting.bits > limits.TABLE_BITS:
            message = (
                f"a function target is tabulated, on at most 2^{limits.TABLE_BITS} grid points. "
                f"Use at most {limits.TABLE_BITS // dimension} bits."
            )
            raise KeyFault({"inputs.bits": message})
        highest = self.prior.harmonics * self.prior.weight_bound
        if highest * self.setting.step >= 0.5:
            message = (
                f"harmonics alias, as harmonics x weight_bound x step = "
                f"{highest * self.setting.step:g} is not below 1/2. Use a step below "
                f"{0.5 / highest:g}, or lower prior.harmonics or prior.weight_bound."
            )
            raise KeyFault({"inputs.step": message})
        return self

    def _check_prior_holds(self, target: Target) -> None:
        largest = max(map(abs, target.weights))
        if largest > self.prior.weight_bound:
            message = (
                f"{largest:g} is beyond prior.weight_bound = {self.prior.weight_bound:g}. Raise "
                "the bound, or check that no decimal comma has split a number in two."
            )
            raise KeyFault({"target.weights": message})
        highest = max(target.series.exponentials) if target.series else 0
        if highest > self.prior.harmonics:
            message = f"is {self.prior.harmonics}, but target.beta has {highest}. Raise it."
            raise KeyFault({"prior.harmonics": message})

    @cached_property
    def setting(self) -> Setting:
        """What the learner is told, with the sizes that were left out derived."""
        bits, step = self._grid()
        return Setting(
            self.inputs.marginals(self.target.dimension, bits, step),
            step,
            self._label_bits(DEFAULT_EPSILON),
            self.prior.harmonics,
            self.prior.weight_bound,
        )

    def sized_for(self, epsilon: float) -> "Problem":
        """The same problem with every size written out, as derived for the loss `epsilon`."""
        return self.replace(
            inputs={"bits": self.setting.bits, "step": self.setting.step},
            label={"encoding": self.setting.encoding, "bits": self._label_bits(epsilon)},
        )

    def replace(self, **tables: Mapping[str, Any] | Section) -> "Problem":
        """A checked copy with some keys changed: `problem.replace(inputs={"bits": 6})`."""
        current = {name: table.given() for name, table in self.given().items()}
        for name, table in tables.items():
            keys = table.given() if isinstance(table, Section) else table
            if not isinstance(keys, Mapping):
                raise KeyFault({name: 'is no table. Write, for example, inputs={"bits": 6}.'})
            current[name] = current.get(name, {}) | {field_name(k): v for k, v in keys.items()}
        return Problem(**current)

    def _label_bits(self, epsilon: float) -> int | None:
        if not self.label.is_register:
            return None
        # Rounding to steps of 1/M2 adds a variance of 1/(12 M2^2), which should not pass epsilon.
        return self.label.bits or min(6, max(3, 1 + math.ceil(-math.log2(12 * epsilon) / 2)))

    def _grid(self) -> tuple[int, float]:
        # The fastest wave that the prior allows gets at least 4 points a period.
        coarsest = 2.0 ** -math.ceil(math.log2(4 * self.prior.harmonics * self.prior.weight_bound))
        bits, step, width = self.inputs.bits, self.inputs.step, self._natural_width()
        if width is None:
            return bits or _USUAL_BITS, step or coarsest
        if bits is None:
            needed = math.ceil(math.log2(width / (step or coarsest)))
            affordable = _MOST_DERIVED_BITS
            if isinstance(self.target, FunctionTarget):
                affordable = min(affordable, limits.TABLE_BITS // self.target.dimension)
            bits = min(max(needed, _FEWEST_DERIVED_BITS), affordable)
        return bits, step or min(coarsest, width / 2**bits)

    def _natural_width(self) -> float | None:
        """The width of a grid that holds all but a thousandth of the distribution."""
        scale = max(self.inputs.scale, default=None)
        width = scale
        if not self.inputs.is_uniform:
            ends = quantiles(self.inputs.density(scale), np.array([5e-4, 1 - 5e-4]))
            width = 2 * float(np.abs(ends).max())
        if width is not None and math.isnan(width):
            raise KeyFault({"inputs.distribution": "has no quantiles. Check its shape and scale."})
        return None if width is None else min(max(width, 1e-50), 1e50)


def example_problem() -> Problem:
    """The built-in problem: two coordinates, Gaussian inputs and the paper's register label."""
    return Problem(
        target=Target(weights=(0.731, 0.412), beta=(0.6, 0.4)),
        inputs=Inputs(distribution="gaussian", scale=(8.0,), bits=8, step=0.0625),
        label=Label(encoding="register", bits=3),
        prior=Prior(harmonics=2, weight_bound=1.0),
    )
