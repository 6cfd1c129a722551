"""Judge the weights and the verdicts of random problems, in untidy units and on short budgets.

python benchmarks/false_success.py [PROBLEMS] [FIRST_SEED] [STRIDE]

A seed's last digit picks the family, so a stride of 10 runs one family alone. Users' circuits run
on Aer, and all else on the emulator.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import signal, stats

import qpn

Floats = np.typing.NDArray[np.float64]

METHODS = {"hallgren": 0.2, "qsq": 0.15, "joint": 0.35, "gradient": 0.2, "lattice": 0.1}
DISTRIBUTIONS = ("uniform", "gaussian", "logistic", "laplace", "gumbel_r")
FLAWS = {"none": 0.4, "noise": 0.2, "drift": 0.3, "second wave": 0.1}
NETWORK_FLAWS = {"none": 0.5, "noise": 0.3, "drift": 0.2}
DrawInputs = Callable[[np.random.Generator, int, float], dict[str, Any]]


@dataclass(frozen=True)
class Case:
    """A problem, how it is run, and the truth."""

    problem: qpn.Problem
    arguments: dict[str, Any]
    weights: Floats
    """With a row for each neuron."""
    function: Any
    kinds: tuple[str, ...]
    is_solvable: bool


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: np.random.Generator, chances: dict[str, float]) -> str:
    return str(rng.choice(list(chances), p=list(chances.values())))


def draw_inputs(rng: np.random.Generator, dimension: int, length: float) -> dict[str, Any]:
    """From a fiftieth of the shortest period wide to several, and a third of them far from 0."""
    name = str(rng.choice(DISTRIBUTIONS))
    spread = log_uniform(rng, 0.02, 0.4) if rng.random() < 0.25 else log_uniform(rng, 0.4, 3)
    far = rng.normal(size=dimension) * log_uniform(rng, 10, 1e4) * (rng.random() < 1 / 3)
    widening = {"uniform": 3.5, "gaussian": 1.0}.get(name, 0.6)
    return {"distribution": name, "scale": widening * spread * length, "loc": far * length}


def draw_correlated(rng: np.random.Generator, dimension: int, length: float) -> dict[str, Any]:
    """One to three Gaussians with random axes, whose variances differ by up to a hundredfold."""
    spread = log_uniform(rng, 0.1, 1.5) * length
    far = rng.normal(size=dimension) * log_uniform(rng, 10, 1e4) * (rng.random() < 1 / 3) * length
    components = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        axes = stats.ortho_group.rvs(dimension, random_state=rng).reshape(dimension, -1)
        variances = spread**2 * np.geomspace(1, log_uniform(rng, 0.01, 1), dimension)
        place = far + 2 * spread * rng.normal(size=dimension)
        components.append({"loc": place, "covariance": axes * variances @ axes.T})
    return {"components": components}


def draw_small(rng: np.random.Generator, dimension: int, length: float) -> dict[str, Any]:
    """A grid of at most 10 bits in all, for a state that Aer runs as a black box."""
    bits = int(rng.integers(5, 8)) if dimension == 1 else int(rng.integers(4, 6))
    return {"bits": bits, "step": length * rng.uniform(0.08, 0.16)}


def draw_flaw(rng: np.random.Generator, name: str, setting: Any) -> Any:
    """A function of x, of no set size, that is no part of the neuron."""
    direction, kind = rng.normal(size=setting.dimension), rng.integers(3)
    direction *= np.arange(setting.dimension) < rng.integers(1, setting.dimension + 1)
    table = rng.normal(size=(setting.size,) * setting.dimension)
    other = rng.uniform(-1, 1, setting.dimension) * setting.weight_bound

    def flaw(x: Floats) -> Floats:
        if name == "noise":
            places = np.rint((x - setting.centre) / setting.step).astype(int) + setting.size // 2
            return table[tuple(places.T)]
        if name == "second wave":
            return np.sin(2 * np.pi * x @ other)
        along = (x - setting.means) / setting.deviations @ direction / np.linalg.norm(direction)
        return (along, along + along**2 / 2, np.tanh(along + 0.5))[kind]

    return flaw


def draw_neuron(rng: np.random.Generator, inputs_of: DrawInputs = draw_inputs) -> Case:
    """One to three harmonics, and any method."""
    method, flaw_name = pick(rng, METHODS), pick(rng, FLAWS)
    is_function = (
        flaw_name not in ("none", "noise") or rng.random() < 0.3 or inputs_of is draw_small
    )
    dimension = int(rng.choice([1, 2] if is_function else [1, 2, 3, 5, 12]))
    count = 1 if method == "lattice" else int(rng.integers(1, 4))
    sizes = rng.dirichlet(np.ones(count))
    sizes[0] = max(sizes[0], 0.05)
    turns = rng.random(count) if rng.random() < 0.5 else rng.integers(2, size=count) / 2
    length = log_uniform(rng, 1e-3, 1e3)
    weights = rng.uniform(-1, 1, dimension) / length
    tables: dict[str, Any] = {
        "inputs": inputs_of(rng, dimension, length),
        "prior": {"harmonics": min(3, count + int(rng.integers(3))), "weight_bound": 1 / length},
        "label": {"encoding": str(rng.choice(["amplitude", "register"]))},
    }
    size = log_uniform(rng, 1e-4, 1e4 if is_function else 0.5)
    offset = size * log_uniform(rng, 0.1, 1e3) if is_function else rng.uniform(0.01, 0.5)
    terms = sizes / sizes.sum() * np.exp(2j * np.pi * turns)
    is_square = flaw_name == "none" and method != "lattice" and rng.random() < 0.15

    def wave(x: Floats) -> Floats:
        phases = 2 * np.pi * (x @ weights % 1)
        if is_square:
            return offset + size * signal.square(phases)
        series = (np.exp(-1j * np.outer(phases, np.arange(1, count + 1))) @ terms).real
        return offset + size * series

    target: dict[str, Any] = {"beta": size * terms.real, "sines": size * terms.imag}
    target["constant"] = offset
    if is_square:
        target = {"activation": lambda t: offset + size * signal.square(2 * np.pi * t)}
    blank = {"weights": weights, "beta": 1}
    setting = qpn.Problem(target=blank, **tables).setting
    x = sample(setting, 4000, rng)
    # The flaw holds from a 10,000th of the variance to a twentieth, which is past the default.
    share = 0.0 if flaw_name == "none" else log_uniform(rng, 1e-4, 0.05)
    deviation, function = float(wave(x).std()), wave
    if is_function:
        flaw = draw_flaw(rng, flaw_name, setting)
        factor = np.sqrt(share) * deviation / flaw(x).std()

        def function(x: Floats) -> Floats:
            return wave(x) + factor * flaw(x)

        target = {"function": function, "dimension": dimension}
    else:
        target["weights"] = weights
        if share:
            tables["label"] = {"noise": np.sqrt(3 * share) * deviation}

    copies = int(log_uniform(rng, 1, 3000)) if rng.random() < 0.3 else None
    is_loose = is_square or rng.random() < 0.2
    epsilon = deviation**2 * log_uniform(rng, 0.05, 3) if is_loose else None
    arguments = {"method": method, "copies": copies, "epsilon": epsilon}
    if method == "gradient":
        can_be_exact = not is_function and not is_square and rng.random() < 0.3
        arguments |= {"gradients": "exact", "restarts": 5} if can_be_exact else {"restarts": 1000}
    kinds = {
        method: True,
        flaw_name: flaw_name != "none",
        "square wave": is_square,
        "faint, under 1% of the offset": size < 0.01 * offset,
        "far inputs": is_far(setting),
        "under one period": np.std(x @ weights) < 12**-0.5,
        "a budget": copies is not None,
        "a loose epsilon": is_loose,
    }
    is_quantum = method in ("hallgren", "qsq", "joint")
    return Case(
        qpn.Problem(target=target, **tables),
        arguments,
        weights[None],
        function,
        tuple(name for name, applies in kinds.items() if applies),
        is_quantum and copies is None and not is_square and share <= 0.01,
    )


def draw_network(rng: np.random.Generator, inputs_of: DrawInputs = draw_inputs) -> Case:
    """One to five neurons of up to three harmonics, and a prior that allows up to three more."""
    flaw_name, count, harmonics = pick(rng, NETWORK_FLAWS), rng.integers(1, 6), rng.integers(1, 4)
    is_function = flaw_name == "drift" or rng.random() < 0.25
    dimension = int(rng.choice([1, 2] if is_function else [1, 2, 3, 5, 12]))
    length, size = log_uniform(rng, 1e-3, 1e3), log_uniform(rng, 1e-4, 1e4)
    weights = rng.uniform(-1, 1, (count, dimension)) / length
    terms = rng.uniform(0.3, 1, (count, harmonics)) * 0.2 ** rng.random((count, 1))
    terms = size * terms * np.exp(2j * np.pi * rng.random(terms.shape))
    neurons = [qpn.Neuron(w, t.real, t.imag) for w, t in zip(weights, terms, strict=True)]
    network = function = qpn.Network(neurons, size * log_uniform(rng, 0.1, 1e3))
    inputs = inputs_of(rng, dimension, length * rng.choice([1, 4]))
    prior = {"harmonics": rng.integers(harmonics, 4), "weight_bound": 1 / length}
    prior["neurons"] = max(2, count + rng.integers(4))
    problem = qpn.Problem(target=network, inputs=inputs, prior=prior)
    setting = problem.setting
    x = sample(setting, 4000, rng)
    share = 0.0 if flaw_name == "none" else log_uniform(rng, 1e-4, 0.02)
    deviation = float(network(x).std())
    tables: dict[str, Any] = {}
    if is_function and setting.bits * dimension <= 16:
        flaw = draw_flaw(rng, flaw_name, setting)
        factor = np.sqrt(share) * deviation / flaw(x).std()

        def function(x: Floats) -> Floats:
            return network(x) + factor * flaw(x)

        tables["target"] = qpn.FunctionTarget(function=function, dimension=dimension)
        tables["label"] = {"encoding": str(rng.choice(["amplitude", "register"]))}
    elif share:
        flaw_name, tables["label"] = "noise", {"noise": min(10, np.sqrt(3 * share) * deviation)}
    copies = int(log_uniform(rng, 30, 10_000)) if rng.random() < 0.3 else None
    waves = network.waves[0] * setting.deviations
    gaps = np.linalg.norm(waves[:, None] - np.vstack([waves, -waves]), axis=2)
    is_crowded = np.sum(gaps < 0.6) > len(waves)
    kinds = {
        flaw_name: flaw_name != "none",
        "far inputs": is_far(setting),
        "a network's waves " + ("within two peak widths" if is_crowded else "apart"): True,
        "a budget": copies is not None,
    }
    return Case(
        problem.replace(**tables),
        {"copies": copies},
        weights,
        function,
        tuple(name for name, applies in kinds.items() if applies),
        copies is None and share <= 0.01,
    )


def draw_circuit(rng: np.random.Generator) -> Case:
    """A small neuron's state as a user's circuit. A register label comes with no function."""
    case = draw_neuron(rng, draw_small)
    known, is_register = case.problem.as_exported(), case.problem.label.is_register
    box = qpn.CircuitTarget(
        circuit=qpn.circuits.state_circuit(known),
        dimension=known.target.dimension,
        function=None if is_register else case.function,
    )
    arguments = case.arguments | {"backend": "aer"}
    is_solvable = case.is_solvable and not is_register
    return replace(
        case, problem=known.replace(target=box), arguments=arguments, is_solvable=is_solvable
    )


FAMILIES: dict[str, tuple[str, Callable[[np.random.Generator], Case]]] = {
    "one neuron": ("01256", draw_neuron),
    "a network": ("34", draw_network),
    "one neuron, correlated inputs": ("7", lambda rng: draw_neuron(rng, draw_correlated)),
    "a network, correlated inputs": ("8", lambda rng: draw_network(rng, draw_correlated)),
    "a user's circuit": ("9", draw_circuit),
}


def run(seed: int) -> tuple[Case, qpn.NeuronResult]:
    """A problem that qpn refuses, as too large for a table or the emulator, is drawn again."""
    name = next(name for name, (digits, _) in FAMILIES.items() if str(seed)[-1] in digits)
    rng, kinds = np.random.default_rng(seed), (name,)
    while True:
        try:
            case = FAMILIES[name][1](rng)
            arguments = {"backend": "emulator", "seed": seed, "progress": False} | case.arguments
            result = qpn.learn(case.problem, **arguments)
            return replace(case, kinds=kinds + case.kinds), result
        except qpn.InputError:
            kinds = (name, "drawn again after a refusal")


def is_far(setting: Any) -> bool:
    return bool(np.abs(setting.means / setting.deviations).max() > 5)


def sample(setting: Any, count: int, rng: np.random.Generator) -> Floats:
    if not setting.distribution.is_product:
        return setting.points(setting.distribution.draw(count, rng))
    offsets = setting.step * (np.arange(setting.size) - setting.size // 2)
    columns = [rng.choice(offsets, count, p=m.probabilities) for m in setting.marginals]
    return setting.centre + np.column_stack(columns)


def true_loss(case: Case, result: qpn.NeuronResult) -> float:
    """Where the labels were measured, both sides are rounded as the register rounds."""
    setting, label = case.problem.setting, case.problem.label
    x = sample(setting, 30_000, np.random.default_rng(0))
    values = np.array([result.predict(x), case.function(x)])
    if case.problem.target.black_box and label.is_register:
        half, offset, unit = 2 ** (setting.label_bits - 1), label.offset or 0, label.unit or 1
        values = np.floor((values - offset) / unit * half).clip(-half, half - 1) * unit / half
    return float(np.mean((values[0] - values[1]) ** 2) + label.noise**2 / 3)


def judge(case: Case, result: qpn.NeuronResult) -> dict[str, bool]:
    """A neuron is right if each weight is within four of its errors, or 1%, of a true one's."""
    truth, neurons = np.vstack([case.weights, -case.weights]), result.neurons or [result]
    errors = np.array([neuron.weight_errors for neuron in neurons])
    misses = np.abs(np.array([neuron.weights for neuron in neurons])[:, None] - truth)
    is_right = (misses <= np.maximum(4 * errors[:, None], 0.01 * abs(truth))).all(2).any(1).all()
    is_sharp = len(neurons) == len(case.weights) and errors.max() < 0.01 * truth.max()
    is_classical = result.method in ("gradient", "lattice") and not case.problem.target.black_box
    spent = result.examples + result.queries if is_classical else result.copies
    return {
        "Runs": True,
        "Verified": result.verified,
        "Wrong weights": result.verified and not is_right,
        "Loss past epsilon": result.verified and true_loss(case, result) > result.epsilon,
        "Sharp": result.verified and is_sharp,
        "Solvable": case.is_solvable,
        "Solvable and verified": case.is_solvable and result.verified,
        "Over budget": spent > (case.arguments["copies"] or np.inf),
    }


def main(problems: int = 1000, first_seed: int = 0, stride: int = 1) -> None:
    tallies = defaultdict(Counter[str], {n: Counter[str]() for n in ("all", *FAMILIES, *METHODS)})
    for seed in range(first_seed, first_seed + problems * stride, stride):
        case, result = run(seed)
        verdicts = judge(case, result)
        if verdicts["Wrong weights"] or verdicts["Loss past epsilon"]:
            print(f"Seed {seed} is wrongly verified.", file=sys.stderr)
        for row in ("all", *case.kinds):
            tallies[row].update({name: int(holds) for name, holds in verdicts.items()})
    columns = list(tallies["all"])
    print(f"| Runs with | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for row, tally in tallies.items():
        print(f"| {row} | {' | '.join(f'{tally[column]:,}' for column in columns)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
