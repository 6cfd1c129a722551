"""The figure of studies/frontier.toml: a row for each learner, and a column for each problem."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from qpn.core.figures import COLOURS

LEARNERS = {
    "joint": "joint, amplitude label",
    "joint, register": "joint, the paper's state",
    "hallgren, register": "hallgren, the paper's state",
    "qsq, register": "qsq, the paper's state",
    "lattice, 100000": "lattice, up to 100,000 examples",
    "lattice, 10000": "lattice, up to 10,000 examples",
    "lattice, 1000": "lattice, up to 1,000 examples",
    "gradient, 100000": "gradient, up to 100,000 examples",
    "membership": "membership, which picks its own x",
}
QUANTUM_ROWS, ROWS_ON_EXAMPLES = 4, 4
LABELS = {True: ", register", False: ""}
GROUPS = ("One neuron", "One neuron, Gaussian noise", "Networks")
# Under noise epsilon is loose, so a run must also come this near to the clean labels.
CLEAN_LOSS = 0.01


def cells(rows: list[Any]) -> pd.DataFrame:
    """For each learner and problem: the runs solved, and their median data and CPU seconds."""
    table = pd.DataFrame(rows).rename(columns={"label.noise": "noise", "label.bits": "bits"})
    numbers = ["noise", "neurons", "copies", "copies_used", "examples", "queries", "clean_loss"]
    table[numbers] = table[numbers].apply(pd.to_numeric)
    table = table.fillna({"noise": 0, "neurons": 1})
    budgets = table.copies.map(", {:.0f}".format).where(table.method.isin(["lattice", "gradient"]))
    table["name"] = table.method + budgets.fillna(table.bits.notna().map(LABELS))
    table["solved"] = (table.verified == 1) & ~(table.clean_loss > CLEAN_LOSS)
    table["group"] = (table.noise > 0) + 2 * (table.neurons > 1)
    chosen = table.queries.where(table.name == "membership", 0)
    table["data"] = table.copies_used + table.examples + chosen
    return table.groupby(["group", "dimension", "neurons", "noise", "name"]).agg(
        solved=("solved", "sum"),
        runs=("solved", "size"),
        data=("data", "median"),
        seconds=("seconds", "median"),
    )


def draw(rows: list[Any], ax: Axes) -> None:
    table = cells(rows)
    problems = list(table.index.droplevel("name").unique())
    places = [place + 0.3 * problem[0] for place, problem in enumerate(problems)]
    shade = LinearSegmentedColormap.from_list("share", ["#F6C9A8", "white", "#A6D3EC"])
    heights = [row + 0.3 * (row >= QUANTUM_ROWS) for row in range(len(LEARNERS))]
    heights[-1] += 0.3
    for x, problem in zip(places, problems, strict=True):
        column = table.loc[problem].reindex(list(LEARNERS))
        for y, cell in zip(heights, column.itertuples(), strict=True):
            if cell.runs > 0:
                colour = shade(cell.solved / cell.runs)
                ax.add_patch(Rectangle((x - 0.48, y - 0.47), 0.96, 0.94, color=colour))
                ax.text(
                    x, y - 0.08, f"{cell.solved:.0f}/{cell.runs:.0f}", ha="center", weight="bold"
                )
                cost = f"{cell.data:,.0f}\n{cell.seconds:.2f} s"
                ax.text(x, y + 0.19, cost, ha="center", va="center", size=7, linespacing=1)
        rivals = column.solved.iloc[QUANTUM_ROWS:][:ROWS_ON_EXAMPLES].dropna()
        if column.solved.iloc[0] == column.runs.iloc[0] and len(rivals) > 1 and not rivals.any():
            corner, height = (x - 0.5, -0.52), heights[-2] + 1.04
            ax.add_patch(
                Rectangle(corner, 1, height, fill=False, color=COLOURS[6], lw=1.5, zorder=3)
            )
    labels = [
        f"d = {d}\n" + ("", f"sd {noise:g}", f"{k:.0f} neurons")[group]
        for group, d, k, noise in problems
    ]
    for group, title in enumerate(GROUPS):
        members = [x for x, problem in zip(places, problems, strict=True) if problem[0] == group]
        ax.text(sum(members) / len(members), -0.7, title, ha="center", size=11)
    ax.set_xticks(places, labels, size=8.5)
    ax.set_yticks(heights, list(LEARNERS.values()))
    ax.set(xlim=(-0.6, places[-1] + 0.6), ylim=(heights[-1] + 0.6, -1.1))
    ax.set_xlabel(
        "Runs solved, then the median data (copies, examples and chosen x) and CPU time. Shots are "
        "emulated.\nFramed: only a quantum learner succeeds without picking x. Blank: not run.",
        size=9,
    )
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
