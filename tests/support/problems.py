"""Small problems, and a run of the command line."""

import subprocess
import sys

import numpy as np

import qpn

RANDOM_READOUT = {"backend": "aer", "noise": {"readout": 0.5}}

PROBLEM_TEXT = """\
[target]
weights = [0.731, -0.412]
beta = [0.6, 0.4]

[inputs]
distribution = "gaussian"
scale = 8.0
bits = 6
step = 0.125

[label]
encoding = "amplitude"

[prior]
harmonics = 2
weight_bound = 1.0
"""


def problem(weights=(0.731, -0.412), beta=(0.6, 0.4), label_bits=None, harmonics=None, **inputs):
    return qpn.Problem(
        target={"weights": weights, "beta": beta},
        inputs={"bits": 8, "step": 1 / 16} | inputs,
        label={"bits": label_bits},
        prior={"harmonics": harmonics or len(beta)},
    )


def neuron_values(x, weights, beta):
    phases = np.asarray(x) @ np.asarray(weights)
    return sum(b * np.cos(2 * np.pi * j * phases) for j, b in enumerate(beta, 1))


def bins_off(task, weights):
    """Each weight's error in bins, under the better of the two overall signs."""
    errors = (np.array(weights) - sign * np.array(task.target.weights) for sign in (1, -1))
    return min(errors, key=np.linalg.norm) / task.setting.bin


def command(*arguments, **options):
    line = [sys.executable, "-m", "qpn", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=120, **options)
