"""A target that is known only through copies of its example state."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from qpn import limits
from qpn.errors import InputError, KeyFault
from qpn.model.arrays import Floats
from qpn.model.schema import Count, Section
from qpn.model.setting import Setting
from qpn.model.target import BaseTarget, FunctionTarget, GridValues

# Inputs on which a function's range is sought, where the grid is too large for a table.
_PROBES = 4096


class CircuitTarget(Section, BaseTarget):
    """Your own example state, which qpn measures and never looks into.

    Args:
        circuit: A Qiskit circuit, or the path of a QPY or OpenQASM file. It prepares the state on
            the registers `x0`, `x1`, ... and `label`, or `x` and `label` for a formula. Any other
            qubit must end in 0. Leave it out if the state is prepared elsewhere: only the backend
            `offline` can then run it.
        dimension: The number of coordinates, or of a formula's variables.
        function: The values of g, as for a `FunctionTarget`. Examples and the final check then
            come from it. An amplitude label gives none, so without it a result is not verified.

    Example:
        >>> import qpn
        >>> inputs, label = {"bits": 5, "step": 0.125}, {"bits": 3}
        >>> known = qpn.Problem(target={"weights": [0.7], "beta": [1]}, inputs=inputs, label=label)
        >>> box = qpn.CircuitTarget(circuit=qpn.circuits.state_circuit(known), dimension=1)
        >>> round(qpn.learn(known.replace(target=box), seed=1).weights[0], 2)
        0.7
    """

    circuit: Any = None
    dimension: Annotated[Count, Field(ge=1, le=limits.DIMENSION)]
    function: Any = None

    def __call__(self, x: Floats) -> Floats:
        if self.function is None:
            raise InputError("a circuit target has no values but those that its copies show.")
        try:
            values = np.asarray(getattr(self.function, "predict", self.function)(x), dtype=float)
        except (TypeError, ValueError) as error:
            raise KeyFault({"target.function": f"fails on rows of inputs: {error}"}) from None
        if values.size != len(x) or not np.isfinite(values).all():
            raise KeyFault({"target.function": "must give one finite value for each row."})
        return values.ravel()

    @property
    def black_box(self) -> "CircuitTarget":
        return self

    @property
    def most_bits(self) -> int:
        return limits.COORDINATE_BITS

    def on_grid(self, setting: Setting) -> GridValues:
        if table := self._table(setting):
            return table.on_grid(setting)
        if self.function is None:
            return GridValues(lambda n: self(setting.points(n)), np.zeros(0), (0.0, 0.0))
        ends = self(setting.points(setting.distribution.draw(_PROBES, np.random.default_rng(0))))
        return GridValues(lambda n: self(setting.points(n)), ends, (ends.min(), ends.max()))

    def centring(self, setting: Setting) -> None:
        """The state holds what it holds. Only `label.offset` and `label.unit` can say what."""

    def saved(self, setting: Setting) -> dict[str, Any]:
        table = self._table(setting)
        return self.given() | (table.saved(setting) if table else {})

    def _table(self, setting: Setting) -> FunctionTarget | None:
        if self.function is None or self.dimension * setting.bits > limits.TABLE_BITS:
            return None
        return FunctionTarget(function=self.function, dimension=self.dimension)
