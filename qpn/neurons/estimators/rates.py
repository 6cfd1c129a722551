"""What a prior implies about a state's shots, and the quantum limit on what they can tell."""

import math

import numpy as np

from qpn.arguments import checked
from qpn.model.arrays import Floats
from qpn.model.labels import filter_norm
from qpn.model.series import Series
from qpn.model.setting import Setting


def label_gain(setting: Setting) -> float:
    """The share of shots that keep their label, per unit of E[g^2]."""
    if setting.label_bits is None:
        return 1.0
    return 4 ** (setting.label_bits - 1) / filter_norm(setting.label_bits)


def least_kept_share(setting: Setting) -> float:
    """E[g^2] = sum(beta^2) / 2 is at least 1/(2D), as sum |beta| = 1."""
    return label_gain(setting) / (2 * setting.harmonics)


@checked
def cramer_rao_errors(setting: Setting, series: Series, copies: int) -> Floats:
    """The least standard error of each weight from the kept shots of the amplitude label.

    From N copies, `var(w_k) >= 1 / (16 pi^2 N Var(x_k) m)`, where `m = sum_j j^2 beta_j^2 / 2`.
    Under correlations, Var(x_k) is what is left of it once the other coordinates are regressed out.

    Args:
        setting: `problem.setting`, which gives the inputs.
        series: The activation as the state holds it, such as `problem.target.series`.
        copies: The copies spent, kept or not.

    Returns:
        An array with an error for each weight.

    Example:
        >>> import qpn
        >>> inputs = {"distribution": "gaussian", "scale": 1.0}
        >>> problem = qpn.Problem(target={"weights": [0.7], "beta": [1]}, inputs=inputs)
        >>> qpn.cramer_rao_errors(problem.setting, problem.target.series, 200).round(3).tolist()
        [0.008]
    """
    moment = sum(abs(h * term) ** 2 for h, term in series.exponentials.items())
    deviations = setting.deviations
    if not setting.distribution.is_product:
        inverse = np.linalg.pinv(setting.distribution.coherent_covariance, hermitian=True)
        deviations = setting.step / np.sqrt(np.diag(inverse))
    return 1 / (4 * np.pi * deviations * math.sqrt(copies * moment))
