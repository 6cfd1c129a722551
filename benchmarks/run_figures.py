"""Draw the built-in problem's run and one small circuit, for the README and the docs."""

from pathlib import Path

import qpn
from qpn.canvas import save_figure
from qpn.core.figures import panels

ROOT = Path(__file__).parents[1]


def main() -> None:
    result, axes = qpn.learn(seed=1), panels(3, (14, 4))
    for kind, ax in zip(("spectrum", "autocorrelation", "fit"), axes, strict=True):
        result.plot(kind, ax)
    save_figure(axes[0].figure, ROOT / "docs/figures/run.png")
    small = qpn.load(ROOT / "circuits/amplitude.toml").replace(inputs={"bits": 3})
    qpn.export_circuit(
        qpn.circuits.fourier_circuit(small), ROOT / "docs/figures/circuit.png", overwrite=True
    )


if __name__ == "__main__":
    main()
