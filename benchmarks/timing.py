"""Time and peak memory of every command and its Python twin, on a small and a tenfold input.

python benchmarks/timing.py [WORD ...] runs the rows whose names hold any WORD, or all of them.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

import qpn
from qpn.dnf.formats.dimacs import dimacs_text
from qpn.neurons.files import PROBLEM_FILE, problem_files

CLASSICAL = ("gradient", "lattice", "membership")
# The twin's clock starts once the library is imported, as in a notebook that is already running.
TWIN = """
from contextlib import suppress
import time, qpn, qpn.neurons.workflow, qpn.periods.workflow, qpn.dnf.workflow, qiskit_aer
FILE = {file!r}
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


@dataclass(frozen=True)
class Row:
    name: str
    size: str
    small: int
    write: Callable[[int], str]
    """Makes the input of a size in the current folder, and returns its name."""
    command: str
    call: str


def neuron(label_bits: int | None = None, **tables: object) -> Callable[[int], str]:
    usual = {
        "target": {"beta": (0.45, -0.35, 0.2)},
        "inputs": {"distribution": "logistic", "scale": 1.7, "bits": 7, "step": 0.09},
        "label": {"bits": label_bits},
    }

    def write(dimension: int) -> str:
        return _save_problem(
            qpn.random_neuron(dimension, weight_range=(0.3, 1), seed=77, **usual | tables)
        )

    return write


def network(neurons: int) -> str:
    return _save_problem(qpn.random_network(neurons, 16, seed=77))


def chain(variance: float, **grid: float) -> Callable[[int], str]:
    def write(dimension: int) -> str:
        lags = np.abs(np.subtract.outer(*[np.arange(dimension)] * 2))
        inputs = {"distribution": "gaussian", "covariance": variance * 0.6**lags}
        return neuron(inputs=inputs | {"infidelity": 1e-4} | grid)(dimension)

    return write


def own_circuit(repeats: int) -> str:
    """One state, from a circuit that is made longer by undoing and redoing it."""
    known = qpn.load(neuron(2, inputs={"bits": 4, "step": 0.15})(2))
    state = qpn.circuits.state_circuit(known)
    for _ in range(repeats - 1):
        state = state.compose(qpn.circuits.state_circuit(known).inverse())
        state = state.compose(qpn.circuits.state_circuit(known))
    return _save_problem(known.replace(target=qpn.CircuitTarget(circuit=state, dimension=2)))


def table(length: int) -> str:
    values = np.round(np.sin(2 * np.pi * np.arange(length) / 37.713) ** 3, 3)
    return _save("table.txt", "\n".join(map(str, values)))


def formula(variables: int) -> str:
    return _save("formula.dnf", dimacs_text(qpn.random_dnf(6, variables, seed=77)))


def study(seeds: int) -> str:
    settings = {"seeds": seeds, "backend": "emulator", "grid": {"dimension": [2, 4]}}
    return _save("study.toml", tomli_w.dumps(settings))


def swept(seeds: int) -> str:
    qpn.sweep(study(seeds), "results.csv", progress=False)
    return "results.csv"


def saved_run(dimension: int) -> str:
    """By another process, as a child's peak memory is never below its parent's."""
    command = f"-m qpn learn {neuron()(dimension)} --backend emulator --seed 1 --out run"
    subprocess.run([sys.executable, *command.split()], capture_output=True, check=True)
    return "run"


def learning(
    method: str, backend: str, small: int, write: Callable[[int], str], label: str, size: str = "d"
) -> Row:
    return Row(
        f"learn: {method}, {label}" + ("" if method in CLASSICAL else f", {backend}"),
        size,
        small,
        write,
        f"learn FILE --method {method} --backend {backend} --seed 1",
        f"qpn.learn(qpn.load(FILE), method={method!r}, backend={backend!r}, seed=1)",
    )


def rows() -> Iterator[Row]:
    for method in ("hallgren", "qsq", "joint"):
        yield learning(method, "aer", 2, neuron(), "amplitude")
        yield learning(method, "aer", 1, neuron(3), "register")
        yield learning(method, "emulator", 100 if method == "joint" else 5, neuron(), "amplitude")
        yield learning(method, "emulator", 100 if method == "joint" else 1, neuron(3), "register")
    on_device = neuron(
        target={"beta": (1,)}, inputs={"bits": 3, "step": 0.3}, prior={"harmonics": 1}
    )
    yield learning("joint", "fake_boston", 1, on_device, "3 bits")
    cosine = neuron(target={"beta": (1,)}, prior={"harmonics": 1})
    for method in CLASSICAL:
        yield learning(method, "aer", 2, cosine, "one cosine")
    yield learning("joint", "emulator", 4, network, "network", "neurons")
    yield learning("joint", "aer", 2, chain(0.2, bits=5, step=0.16), "correlated")
    yield learning("joint", "emulator", 25, chain(2), "correlated")
    yield learning("joint", "emulator", 25, neuron(prior={"inputs": "unknown"}), "unknown inputs")
    yield learning("joint", "aer", 1, own_circuit, "own circuit", "repeats")
    yield Row(
        "learn: qsq, strict, emulator",
        "d",
        2,
        neuron(),
        "learn FILE --method qsq --set strict=true --backend emulator --seed 1",
        "qpn.learn(qpn.load(FILE), method='qsq', strict=True, backend='emulator', seed=1)",
    )
    yield Row(
        "learn: joint, offline",
        "d",
        5,
        neuron(),
        "learn FILE --backend offline --out run",
        "with suppress(qpn.RunPaused): qpn.learn(qpn.load(FILE), backend='offline', out='twin')",
    )
    yield Row(
        "period",
        "values",
        3000,
        table,
        "period FILE --seed 1",
        "qpn.find_period(qpn.read_values(FILE), seed=1)",
    )
    for backend in ("aer", "emulator"):
        yield Row(
            f"dnf, {backend}",
            "n",
            100,
            formula,
            f"dnf FILE --copies 2000 --backend {backend} --seed 1",
            f"qpn.learn_dnf(qpn.load_dnf(FILE), copies=2000, backend={backend!r}, seed=1)",
        )
    for ending in ("qpy", "qasm", "png"):
        yield Row(
            f"circuit, {ending}",
            "d",
            10,
            neuron(),
            f"circuit FILE -o out.{ending}",
            f"qpn.export_circuit(qpn.circuits.fourier_circuit(qpn.load(FILE)), 'out.{ending}')",
        )
    yield Row(
        "resources",
        "d",
        100,
        neuron(),
        "resources FILE --paper",
        "qpn.estimate_resources(qpn.load(FILE), paper=True)",
    )
    yield Row(
        "resources, fault-tolerant",
        "d",
        100,
        neuron(),
        "resources FILE --fault-tolerant",
        "qpn.fault_tolerant_resources(qpn.load(FILE))",
    )
    yield Row(
        "circuit, fault-tolerant",
        "d",
        2,
        neuron(),
        "circuit FILE --fault-tolerant -o out.qpy",
        "qpn.export_circuit(qpn.fault_tolerant_circuit(qpn.load(FILE)), 'out.qpy')",
    )
    yield Row("sweep", "seeds", 20, study, "sweep FILE", "qpn.sweep(FILE, 'twin.csv')")
    yield Row(
        "plot", "seeds", 20, swept, "plot FILE", "qpn.plot_sweep(FILE).figure.savefig('out.png')"
    )
    yield Row("analyse", "d", 100, saved_run, "analyse FILE", "qpn.analyse(FILE)")
    yield Row("resume", "d", 100, saved_run, "resume FILE", "qpn.resume(FILE)")


def measure(row: Row, size: int) -> tuple[str, str, str]:
    """The command's seconds and peak MiB, and the twin's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        file = row.write(size)
        started = time.perf_counter()
        command = [sys.executable, "-m", "qpn", *row.command.replace("FILE", file).split()]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, status = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        twin = [sys.executable, "-c", TWIN.format(file=file, call=row.call)]
        printed = subprocess.run(twin, capture_output=True, text=True).stdout
        os.chdir(Path(folder).parent)
    mark = {0: "", 1: " (not verified)", 2: " (refused)"}[status]
    in_python = f"{float(printed):.2f}" if printed else "-"
    return f"{seconds:.1f}{mark}", in_python, f"{usage.ru_maxrss // 1024:,}"


def _save(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


def _save_problem(problem: qpn.Problem) -> str:
    for name, content in problem_files(problem).items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return PROBLEM_FILE


def main() -> None:
    print("| Task | Size | Command (s) | Python (s) | Peak MiB |\n" + "|---" * 5 + "|")
    for row in rows():
        if any(word in row.name for word in sys.argv[1:] or [""]):
            small, large = measure(row, row.small), measure(row, 10 * row.small)
            cells = " | ".join(" / ".join(pair) for pair in zip(small, large, strict=True))
            sizes = f"{row.size} = {row.small:,} / {10 * row.small:,}"
            print(f"| {row.name} | {sizes} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
