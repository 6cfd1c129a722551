"""A periodic-neuron problem: a hidden target, and what the learner is told about it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from os import PathLike
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, field_validator, model_validator

from qpn import limits
from qpn.errors import KeyFault
from qpn.model.circuit_target import CircuitTarget
from qpn.model.distributions import Grid
from qpn.model.grid import MOST_DERIVED_BITS, choose_grid
from qpn.model.inputs import Inputs
from qpn.model.network import Network
from qpn.model.noise import NOISE_DISTRIBUTIONS, LabelNoise
from qpn.model.schema import Count, Number, Positive, Section, choose, field_name, plain_name
from qpn.model.setting import Encoding, Setting
from qpn.model.target import KINDS, BaseTarget, Target
from qpn.printing import SHOWN, Fields, Part, Report, listed

_FEWEST_LABEL_BITS, _MOST_LABEL_BITS = 3, 6


def _encoding(name: Any) -> str:
    return choose(name, ("register", "amplitude"), "encoding")


def _noise_distribution(name: Any) -> str:
    return choose(name, NOISE_DISTRIBUTIONS, "distribution of noise")


class Label(Section):
    """The table `[label]`: how an example state holds g(x).

    Args:
        encoding: "register" or "amplitude". By default a register if a width is given.
        bits: The register's width. The paper's M2 is `2**(bits-1)`. By default 3, or up to 6 for a
            small epsilon.
        phase_bits: Asks for the arithmetic oracle, with an accumulator of this width for w.x mod 1.
        table_bits: How many of its top bits address the activation's table. The label is exact if
            these are all, and every `step * w_k` is a multiple of `2**-phase_bits`. Otherwise a
            result's `label_mismatch` is the share that differ, on up to 16,384 drawn inputs.
        noise: Adds an error, uniform up to this size, to every label of every example and copy. The
            final check sees it too, so the loss is at least its variance. An amplitude is divided
            by 1 plus the largest error, and a register clips the sum. Where a readout of a register
            label passes 16 bits, inputs with the same w.x share an error, and a note says so.
        noise_distribution: "uniform", or "gaussian" with the standard deviation `noise`, clipped at
            four of them.
        offset: The state holds `(g - offset) / unit`. `qpn.learn` sets both so that this fills -1
            to 1, and so does `qpn circuit` for one neuron. Python's circuit builders,
            `qpn.NeuronOracle` and `offset = 0` keep g, divided by its largest size if above 1.
        unit: See `offset`. A note gives both, unless they are 0 and 1, as for cosines alone.

    Example:
        >>> import qpn
        >>> target = {"weights": [0.7], "beta": [1]}
        >>> qpn.Problem(target=target, label=qpn.Label(bits=4)).setting.encoding
        'register'
    """

    encoding: Annotated[Encoding, BeforeValidator(_encoding)] | None = None
    bits: Annotated[Count, Field(ge=1, le=limits.LABEL_BITS)] | None = None
    phase_bits: Annotated[Count, Field(ge=1, le=limits.PHASE_BITS)] | None = None
    table_bits: Annotated[Count, Field(ge=1, le=limits.TABLE_BITS)] | None = None
    noise: Annotated[Number, Field(ge=0, le=10)] = 0.0
    noise_distribution: Annotated[str, BeforeValidator(_noise_distribution)] = "uniform"
    offset: Number | None = None
    unit: Positive | None = None

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.table_bits and self.phase_bits and self.table_bits > self.phase_bits:
            message = f"cannot exceed phase_bits, which is {self.phase_bits}. Lower it."
            raise KeyFault({"table_bits": message})
        return self

    @property
    def errors(self) -> LabelNoise:
        return LabelNoise(self.noise, self.noise_distribution)

    @property
    def is_register(self) -> bool:
        if self.encoding is None:
            return bool(self.bits or self.phase_bits or self.table_bits)
        return self.encoding == "register"


def _told_inputs(told: Any) -> str | Inputs:
    if not isinstance(told, Mapping | Inputs):
        return choose(str(told), ("known", "unknown"), "value")
    inputs = told if isinstance(told, Inputs) else Inputs(**told)
    for key in inputs.given().keys() & {"bits", "step", "origin"}:
        raise KeyFault({key: "belongs to the grid, which the learner is always told. Remove it."})
    return inputs


class Prior(Section):
    """The table `[prior]`: what the learner may assume. Tighter bounds save copies.

    Args:
        harmonics: An upper bound on D, the number of terms in a neuron's series.
        weight_bound: An upper bound on the size of every weight.
        neurons: An upper bound on their number. Above 1, the method is joint by default.
        inputs: What the learner is told of their distribution: "known", "unknown" for the grid
            alone, or the keys of another distribution, to see what a wrong belief costs. With
            "unknown", a built-in method fits uniform inputs, histograms or up to 12 Gaussians to
            examples. If it has none, joint takes a width from the shots, and the others assume
            uniform inputs.

    Example:
        >>> import qpn
        >>> prior = qpn.Prior(harmonics=1, weight_bound=4)
        >>> qpn.Problem(target={"weights": [3.2], "beta": [1]}, prior=prior).setting.step
        0.0625
    """

    harmonics: Annotated[Count, Field(ge=1, le=limits.HARMONICS)] = 3
    weight_bound: Annotated[Positive, Field(ge=1e-50, le=1e50)] = 1.0
    neurons: Annotated[Count, Field(ge=1, le=limits.WAVES)] = 1
    inputs: Annotated[str | Inputs, PlainValidator(_told_inputs)] = "known"


class Problem(Section, Report):
    """A hidden target, and what the learner is told about it.

    Each part may also be a dict, and its keys and names may be in any letter case. `setting` has
    the sizes that were left out, derived. `summary()` lists the keys, as a notebook does.

    Args:
        target: A `qpn.Target`, `qpn.Network`, `qpn.FunctionTarget`, `qpn.CircuitTarget` or a
            `qpn.BaseTarget` of your own. Only the oracle sees it.
        inputs: A `qpn.Inputs`. By default uniform, on 8 bits.
        label: A `qpn.Label`. By default an amplitude.
        prior: A `qpn.Prior`.

    Raises:
        InputError: If a part is bad, the prior is false, or the harmonics would alias on the grid.

    Example:
        >>> import qpn
        >>> problem = qpn.Problem(target={"weights": [0.7, -0.3], "beta": [0.6, 0.4]})
        >>> problem.setting.bits, problem.replace(inputs={"bits": 6}).setting.bin
        (8, 0.25)
    """

    target: BaseTarget
    inputs: Inputs = Inputs()
    label: Label = Label()
    prior: Prior = Prior()

    @field_validator("target", mode="before")
    @classmethod
    def _pick_kind_of_target(cls, target: Any) -> Any:
        if isinstance(target, Network):
            target = {"neurons": target.neurons, "constant": target.constant}
        if isinstance(target, dict):
            keys = set(map(plain_name, target))
            if "circuit" in keys or keys == {"dimension"}:
                return CircuitTarget(**target)
            marks = (KINDS[key] for key in map(plain_name, target) if key in KINDS)
            return next(marks, Target)(**target)
        if not isinstance(target, BaseTarget):
            raise ValueError(
                "must be a table. Start it with the line [target]. In Python, wrap a model in "
                "qpn.FunctionTarget or qpn.Network.from_pipeline."
            )
        return target

    @field_validator("inputs", mode="before")
    @classmethod
    def _name_the_key_of_a_distribution(cls, inputs: Any) -> Any:
        if hasattr(inputs, "logpdf") or hasattr(inputs, "score_samples"):
            raise ValueError("is a distribution. Give it as qpn.Inputs(distribution=...).")
        return inputs

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        _ = self.given_inputs
        self.target.check_prior(self.prior.harmonics, self.prior.weight_bound)
        if (network := self.target.network) and len(network.neurons) > self.prior.neurons:
            message = f"is {self.prior.neurons}, but the target has {len(network.neurons)}."
            raise KeyFault({"prior.neurons": f"{message} Raise it."})
        if self.setting.bits > self.target.most_bits:
            message = (
                f"this target is tabulated, on at most 2^{limits.TARGET_TABLE_BITS} grid points. "
                f"Use at most {self.target.most_bits} bits."
            )
            raise KeyFault({"inputs.bits": message})
        if self.label.noise and self.label.is_register and not self.setting.distribution.is_product:
            message = "on a register needs independent coordinates. Use the amplitude label."
            raise KeyFault({"label.noise": message})
        highest = self.prior.harmonics * self.prior.weight_bound
        if highest * self.setting.step >= 0.5:
            message = (
                f"harmonics alias, as harmonics x weight_bound x step = "
                f"{highest * self.setting.step:g} is not below 1/2. Use a step below "
                f"{0.5 / highest:g}, or lower prior.harmonics or prior.weight_bound."
            )
            raise KeyFault({"inputs.step": message})
        _ = self.told
        return self

    @cached_property
    def given_inputs(self) -> Inputs:
        """`inputs`, with a joint distribution as one object."""
        return self.inputs.for_dimension(self.target.dimension)

    @cached_property
    def setting(self) -> Setting:
        """The inputs, the label and the prior, with the sizes that were left out derived."""
        dimension, prior = self.target.dimension, self.prior
        most_bits = min(MOST_DERIVED_BITS, self.target.most_bits)
        if self.target.most_bits * dimension <= limits.TARGET_TABLE_BITS:
            most_bits = min(most_bits, max(1, limits.TABLE_BITS // dimension))
        # The fastest wave that the prior allows gets at least 4 points a period.
        coarsest = 2.0 ** -math.ceil(math.log2(4 * prior.harmonics * prior.weight_bound))
        grid = choose_grid(self.given_inputs, dimension, coarsest, most_bits)
        return Setting(
            self.given_inputs.on_grid(grid),
            grid.step,
            self._label_bits(None),
            prior.harmonics,
            prior.weight_bound,
            grid.origin[:1] if len(set(grid.origin)) == 1 else grid.origin,
            prior.neurons,
        )

    @cached_property
    def told(self) -> Setting:
        """What the learner is told: `setting`, with the inputs as `prior.inputs` has them."""
        setting, told = self.setting, self.prior.inputs
        if told == "known":
            return setting
        grid = Grid(setting.bits, setting.step, tuple(setting.centre.tolist()))
        if not isinstance(told, Inputs):
            return replace(setting, distribution=Inputs().on_grid(grid), inputs_known=False)
        try:
            told = told.model_copy(update={"bits": grid.bits}).for_dimension(setting.dimension)
            return replace(setting, distribution=told.on_grid(grid))
        except KeyFault as error:
            raise KeyFault({f"prior.{key}": text for key, text in error.faults.items()}) from None

    def sized_for(self, epsilon: float | None) -> "Problem":
        """The problem as a run uses it, with every size written out.

        The label is centred and scaled, and is as wide as the loss `epsilon` needs.
        """
        setting, label = self.setting, self.label
        inputs: dict[str, Any] = {"bits": setting.bits, "step": setting.step}
        if any(setting.origin):
            inputs["origin"] = setting.origin
        offset, unit = label.offset, label.unit
        if offset is None and (centring := self.target.centring(setting)):
            offset, unit = centring[0], unit or centring[1]
        sizes: dict[str, Any] = {
            "encoding": setting.encoding,
            "bits": self._label_bits(epsilon and epsilon / (unit or 1) / (unit or 1)) or label.bits,
        }
        return self.replace(inputs=inputs, label=sizes | {"offset": offset, "unit": unit})

    def as_exported(self) -> "Problem":
        """The problem whose state `qpn circuit` writes: centred and scaled, as in a run.

        A network's state holds its terms as they are given, unless their sizes sum past 1.
        """
        return self if self.target.network else self.sized_for(None)

    def replace(self, **tables: Mapping[str, Any] | Section | BaseTarget | Network) -> "Problem":
        """A checked copy with some keys changed: `problem.replace(inputs={"bits": 6})`."""
        current = self.given()
        for name, table in tables.items():
            held = current.get(name, {})
            is_same_table = isinstance(table, Section) and type(table) is type(held)
            if isinstance(table, BaseTarget | Network) and not is_same_table:
                current[name] = table
            elif isinstance(table, Section | Mapping) and isinstance(held, Section | Mapping):
                current[name] = _keys(held) | _keys(table)
            else:
                raise KeyFault({name: 'is no table. Write, for example, inputs={"bits": 6}.'})
        return Problem(**current)

    def _parts(self) -> list[Part]:
        setting, target = self.setting, self.target
        own: Any = target.given() if isinstance(target, Section) else {"class": type(target)}
        neurons = own.pop("neurons", ())
        own |= {f"neurons[{k}]": neuron for k, neuron in enumerate(neurons[:SHOWN])}
        inputs = {"distribution": "uniform" if self.inputs.is_uniform else None}
        inputs |= self.inputs.given()
        label = {"encoding": setting.encoding, "bits": setting.label_bits}
        tables = {
            "target": own | {"neurons": len(neurons) or None, "dimension": setting.dimension},
            "inputs": inputs | {"bits": setting.bits, "step": setting.step},
            "label": self.label.given() | label,
            "prior": dict(self.prior),
        }
        return [
            Fields(name, [(key, _text(value)) for key, value in keys.items() if value is not None])
            for name, keys in tables.items()
        ]

    def _label_bits(self, epsilon: float | None) -> int | None:
        if not self.label.is_register:
            return None
        # Rounding to steps of 1/M2 adds a variance of 1/(12 M2^2), which should not pass epsilon.
        needed = 1 + math.ceil(-math.log2(12 * min(epsilon or 1, 1)) / 2)
        return self.label.bits or min(_MOST_LABEL_BITS, max(_FEWEST_LABEL_BITS, needed))


def _text(value: Any) -> str:
    """A key's value in a line, however large it is."""
    if isinstance(value, Section):
        return "; ".join(f"{key} {_text(each)}" for key, each in value.given().items())
    if isinstance(value, tuple | list):
        return listed(value, lambda n: _text(n) if isinstance(n, Real) else f"[{_text(n)}]")
    if isinstance(value, str | Real | PathLike):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    if (shape := getattr(value, "shape", None)) and isinstance(shape, tuple):
        return f"{' by '.join(map(str, shape))} values"
    if name := getattr(getattr(value, "dist", None), "name", None):  # Frozen, from scipy.stats.
        keywords = (f"{key}={each}" for key, each in value.kwds.items())
        return f"{name}({', '.join([*map(str, value.args), *keywords])})"
    return getattr(value, "__name__", f"a {type(value).__name__}")


def _keys(table: Mapping[str, Any] | Section) -> dict[str, Any]:
    keys = table.given() if isinstance(table, Section) else table
    return {field_name(key): value for key, value in keys.items()}


def example_problem() -> Problem:
    """The built-in problem: two coordinates, Gaussian inputs and the paper's register label.

    Returns:
        The problem that `qpn.learn` takes on a simulator if it is given none.

    Example:
        >>> import qpn
        >>> qpn.example_problem().target.weights
        (0.731, 0.412)
    """
    return Problem(
        target=Target(weights=(0.731, 0.412), beta=(0.6, 0.4)),
        inputs=Inputs(distribution="gaussian", scale=(8.0,), bits=8, step=0.0625),
        label=Label(encoding="register", bits=3),
        prior=Prior(harmonics=2, weight_bound=1.0),
    )
