"""Rebuild every figure in docs/figures, most of them from the studies in studies/.

python benchmarks/figures.py [NAME ...] [--workers N] [--keep FOLDER]
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import frontier
import run_figures
from matplotlib.axes import Axes

import qpn
from qpn.canvas import save_figure
from qpn.core.figures import panels

ROOT = Path(__file__).resolve().parents[1]
SIGMA, MU = "\N{GREEK SMALL LETTER SIGMA}", "\N{GREEK SMALL LETTER MU}"
DISTRIBUTIONS: dict[str, dict[str, Any]] = {
    "uniform": {"distribution": "uniform"},
    "Gaussian": {"distribution": "gaussian", "scale": 2.5},
    "generalized Gaussian, shape 4": {
        "distribution": "generalized-gaussian",
        "shape": 4,
        "scale": 6,
    },
    "logistic": {"distribution": "logistic", "scale": 0.6},
}


@dataclass
class Runner:
    folder: Path
    workers: int | None

    def rows(self, study: str) -> list[Any]:
        out = self.folder / f"{study}.csv"
        rows = qpn.sweep(ROOT / "studies" / f"{study}.toml", out, workers=self.workers)
        verified = sum(bool(row["verified"]) for row in rows)
        failed = sum(bool(row["error"]) for row in rows)
        seconds = sum(float(row["seconds"] or 0) for row in rows)
        print(f"| {study} | {len(rows)} | {verified} | {failed} | {seconds:.0f} |", flush=True)
        return rows


Panel = Callable[[Runner, Axes], object]


def study(name: str, x: str, y: Any = "verified", **options: Any) -> Panel:
    return lambda runner, ax: qpn.plot_sweep(runner.rows(name), x, y, ax=ax, **options)


def landscape(_: Runner, ax: Axes) -> None:
    for size in (0.25, 1, 4):
        inputs = {"distribution": "gaussian", "scale": 8.0}
        problem = qpn.random_neuron(16, sigma_norm=size, seed=0, inputs=inputs)
        qpn.plot_landscape(problem, ax, label=f"{SIGMA}|w| = {size}")
    ax.set_title("The loss along one line, Gaussian inputs")


def variance(_: Runner, ax: Axes) -> None:
    sizes = [0.1, 0.2, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 5, 8]
    for name, inputs in DISTRIBUTIONS.items():
        grid = {"bits": 11, "step": 1 / 32}
        problem = qpn.random_neuron(16, seed=0, inputs=inputs | grid, prior={"harmonics": 1})
        qpn.plot_gradient_variance(problem, sizes, ax, label=name)
    ax.set(title="The gradient across 200 targets, $d$ = 16", ylim=(1e-16, 1e5))


MEAN_ERROR: dict[str, Any] = {"statistic": "mean", "ylabel": "error rate"}
FIGURES: dict[str, list[Panel]] = {
    "frontier": [lambda runner, ax: frontier.draw(runner.rows("frontier"), ax)],
    "hardness": [landscape, variance],
    "copies": [study("copies", "dimension", "copies_used")],
    "error": [study("error", "copies", ["quantum_weight_error", "cramer_rao"], statistic="rms")],
    "tolerance": [study("tolerance", "options.tolerance")],
    "flatness": [
        study(
            "flatness",
            "inputs.scale",
            "quantum_weight_error",
            below=0.02,
            xlabel=f"{SIGMA} of the inputs",
            ylabel="share within 0.02, by shots",
        )
    ],
    "inputs": [
        study(
            "inputs",
            "inputs.scale",
            "quantum_weight_error",
            below=0.1,
            title="From 1,000 copies alone: 3 neurons, d = 8",
            xlabel=f"{SIGMA} within a cluster",
            ylabel="share within 0.1",
        ),
        study(
            "inputs",
            "inputs.scale",
            "weight_error",
            below=0.001,
            title="After the fit to examples",
            xlabel=f"{SIGMA} within a cluster",
            ylabel="share within 0.001",
        ),
        study("iris", "copies", title="3 neurons, under a mixture fitted to the iris data"),
    ],
    "noise": [
        study("device-noise", "backend.noise.two_qubit", title="Circuits on Aer"),
        study("readout-noise", "backend.noise.readout", title="Readout"),
    ],
    "dnf-bias": [
        study("dnf-bias", "dnf.bias", "loss", xlabel=f"largest |{MU}|", **MEAN_ERROR),
        study("dnf-mu", "options.mu_error", "loss", **MEAN_ERROR),
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(FIGURES)}; all by default")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep", type=Path, help="keep the rows here, and reuse those there")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - FIGURES.keys():
        parser.error(f"no figure is named {', '.join(unknown)}")

    print("| Study | Tasks | Verified | Failed | CPU seconds |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(arguments.keep or Path(scratch), arguments.workers)
        for name in arguments.names or FIGURES:
            axes = panels(len(FIGURES[name]), (12, 6.4) if name == "frontier" else None)
            for panel, ax in zip(FIGURES[name], axes, strict=True):
                panel(runner, ax)
            save_figure(axes[0].figure, ROOT / "docs" / "figures" / f"{name}.png")
    if not arguments.names:
        run_figures.main()


if __name__ == "__main__":
    main()
