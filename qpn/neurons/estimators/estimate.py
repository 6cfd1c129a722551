"""What an estimator gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.readouts import Measurements, OutcomeHistogram
from qpn.model.setting import Setting
from qpn.neurons.estimators.fractions import Expansion
from qpn.neurons.estimators.shift_test import PeriodTrial


@dataclass(frozen=True, eq=False)
class Estimate:
    """The weights as shots alone give them, with their standard errors and the evidence.

    An estimator of your own needs only the first two fields. Where the shots show a network, the
    weights are its strongest neuron's, and `neurons` has all.

    Args:
        weights: An array with one for each coordinate.
        errors: The standard error of each.
        trusted: Whether the shots showed any periodic signal. If not, `weights` is a blind guess.
        spectra: Each coordinate's kept Fourier outcomes, for plots.
        trials: The candidate periods of the paper's pipeline, with their verdicts.
        share: This neuron's share of the shots that any neuron claims, and so of the variance.
        others: The weaker neurons.
        waves: The centre of every cluster of shots, in units of w, from the largest down.
        strays: The shots that fit those worst. Each may be the only sign of a faint neuron.
        expansions: The pairs of outcomes that went through continued fractions.

    Example:
        >>> import qpn, numpy as np
        >>> def guess(setting, measurements):
        ...     return qpn.Estimate(np.array([0.7, 0.4]), errors=np.full(2, setting.bin))
        >>> _ = qpn.learn(backend="emulator", seed=1, out="run")
        >>> qpn.analyse("run", guess).weights
        (0.7, 0.4)
    """

    weights: Floats
    errors: Floats
    trusted: bool = True
    spectra: tuple[OutcomeHistogram, ...] = ()
    trials: tuple[PeriodTrial, ...] = ()
    share: float = 1.0
    others: tuple["Estimate", ...] = ()
    waves: Floats | None = None
    strays: Floats | None = None
    expansions: tuple[Expansion, ...] = ()

    @property
    def neurons(self) -> tuple["Estimate", ...]:
        """An estimate for each neuron, strongest first."""
        return (self, *self.others)

    @property
    def starts(self) -> tuple[Floats, Floats]:
        """`waves` and `strays`. An estimator that gives none has its weights stand in."""
        weights = np.array([neuron.weights for neuron in self.neurons])
        waves = weights if self.waves is None else self.waves
        return waves, weights[:0] if self.strays is None else self.strays


Estimator = Callable[[Setting, Measurements], Estimate | None]
"""A function of readouts and shots alone. It gives None if none of them suit it."""
