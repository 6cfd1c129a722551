import math

import numpy as np
import pytest

from qpn.model.labels import register_values


@pytest.mark.parametrize(("weight", "least_share"), [(0.25, 1), (0.731, 33 / 35), (0.9, 33 / 35)])
def test_the_rounded_label_is_pseudoperiodic(weight, least_share):
    # Lemma 6's sizes at D = 2: M1 >= 70 pi D^3 and M2 < M1 / (8 pi D). Lemma 5 has 1/w whole.
    m1, label_bits = 2048, 6
    period = m1 / weight

    def label(k):
        phase = 2 * np.pi * weight * k / m1
        return register_values(0.6 * np.cos(phase) + 0.4 * np.cos(2 * phase), label_bits)

    def share_that_repeats(shift):
        k = np.arange(math.floor(period) + 1)
        below, above = label(k + math.floor(shift)), label(k + math.ceil(shift))
        return np.mean((below == label(k)) | (above == label(k)))

    assert min(share_that_repeats(turns * period) for turns in range(1, 30)) >= least_share
    assert share_that_repeats(1.1 * period) < 0.2
