"""The only door to a formula."""

import numpy as np

from qpn.analysis.bounds import Check, check_loss
from qpn.analysis.dnf.data import Examples, FourierShots, Hypothesis
from qpn.backends.base import Backend, Request
from qpn.circuits.dnf.experiment import DnfExperiment
from qpn.model.arrays import Floats
from qpn.model.formula import Formula, satisfied
from qpn.model.product import draw_inputs
from qpn.oracles.base import Oracle

_CHECK_CELLS_AT_ONCE = 2**24


class DnfOracle(Oracle):
    """Hands out Fourier shots and examples, from one budget for both."""

    def __init__(
        self,
        formula: Formula,
        probabilities: Floats,
        backend: Backend,
        *,
        seed: int | None = None,
        budget: int | None = None,
        hide_probabilities: bool = False,
    ) -> None:
        super().__init__(backend, seed=seed, budget=budget)
        self.variables = formula.variables
        self.probabilities = None if hide_probabilities else probabilities
        self._formula, self._probabilities = formula, probabilities

    @property
    def remaining(self) -> int | None:
        return None if self.budget is None else self.budget - self.copies - self.examples

    def sample(self, basis: Floats, copies: int) -> FourierShots:
        """Fourier-sample, with the transform built for the probabilities in `basis`."""
        bits = np.zeros((0, self.variables + 1), bool)
        if copies:
            experiment = DnfExperiment(self._formula, self._probabilities, basis)
            readout = {"kind": "biased-fourier", "basis": basis.tolist(), "shots": copies}
            (bits,) = self._run([Request(experiment, copies)], [readout | {"circuits": 1}])
        return FourierShots(bits[bits[:, -1], :-1], bits[~bits[:, -1], :-1])

    def draw_examples(self, count: int) -> Examples:
        self._afford(count)
        self.examples += count
        return self._draw(count, self._example_rng)

    def check(self, hypothesis: Hypothesis, epsilon: float) -> Check:
        """The final check, on examples that no learner sees and no budget covers."""
        at_once = _CHECK_CELLS_AT_ONCE // self.variables

        def mistakes(count: int) -> Floats:
            self.check_examples += count
            sizes = (min(at_once, count - start) for start in range(0, count, at_once))
            blocks = (self._draw(size, self._check_rng) for size in sizes)
            return np.hstack([hypothesis.predict(b.x) != b.labels for b in blocks]).astype(float)

        return check_loss(mistakes, 1.0, epsilon)

    def _draw(self, count: int, rng: np.random.Generator) -> Examples:
        x = draw_inputs(self._probabilities, count, rng)
        return Examples(x, satisfied(self._formula.terms, x))
