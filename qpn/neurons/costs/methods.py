"""What each quantum learner runs, and how often."""

from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from qpn.circuits.cost import Cost
from qpn.circuits.experiment import Style
from qpn.circuits.loader import loader_circuit
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DensityMarginal, Marginal, TabulatedMarginal, group_coordinates
from qpn.model.problem import Problem
from qpn.model.readouts import FourierReadout, Readout, ShiftReadout, Window
from qpn.neurons.estimators.samples import DITHER_STEPS
from qpn.neurons.experiment import NeuronExperiment
from qpn.neurons.learners import hallgren, joint, qsq
from qpn.neurons.learners.signs import sign_tests
from qpn.neurons.oracles.slicing import is_worth_slicing
from qpn.neurons.states import ExampleState, TableState


@dataclass(frozen=True)
class MethodCost(Cost):
    """The most that any one circuit of a method takes, and the plan for its first round."""

    copies: int = 0
    queries: int = 0
    sliced: bool = False
    """Whether the oracle draws the inputs that a circuit traces out, and leaves them out of it."""


@dataclass(frozen=True)
class Plan:
    """A readout of each kind that a method takes, at its costliest, and its first round."""

    readouts: list[Readout]
    copies: int
    queries: int = 0


def method_plans(problem: Problem, measured: int) -> dict[str, Plan]:
    """`measured` copies, of a user's own state, come on top of each method's."""
    setting = problem.setting
    # Under a joint distribution, every readout has the same loader.
    groups = group_coordinates(setting.marginals[: None if setting.distribution.is_product else 1])
    worst = groups[max(groups, key=lambda m: len(groups) > 1 and len(loader_circuit(m)))][0]
    dithers = np.random.default_rng(0).integers(DITHER_STEPS, size=setting.dimension) | 1
    everything = [
        Window(k, setting.bits, dither=n / DITHER_STEPS) for k, n in enumerate(dithers.tolist())
    ]
    sizes = np.full(min(2, setting.dimension), setting.weight_bound / setting.bin)
    signs = [test.readout for test in sign_tests(setting, sizes, setting.harmonics).values()]
    return {
        "hallgren": Plan(
            [FourierReadout((everything[worst],)), ShiftReadout(worst, 1), *signs],
            measured + hallgren.planned_copies(setting),
        ),
        "qsq": Plan(
            [FourierReadout((Window(worst, setting.bits),)), ShiftReadout(worst, 1), *signs],
            measured + qsq.planned_copies(setting),
            qsq.planned_queries(setting),
        ),
        "joint": Plan(
            [FourierReadout(tuple(everything))], measured + joint.planned_copies(setting)
        ),
    }


def method_costs(
    problem: Problem, state: ExampleState, style: Style, measured: int
) -> dict[str, MethodCost]:
    is_sliced = partial(is_worth_slicing, state, to_shed_work=not problem.label.phase_bits)

    def cost(plan: Plan) -> MethodCost:
        runs = ((_slice if is_sliced(r) else NeuronExperiment)(state, r) for r in plan.readouts)
        costs = (astuple(experiment.cost(style)) for experiment in runs)
        qubits, gates, rotations, depth = map(max, zip(*costs, strict=True))
        sliced = any(map(is_sliced, plan.readouts))
        return MethodCost(qubits, gates, rotations, depth, plan.copies, plan.queries, sliced)

    return {name: cost(plan) for name, plan in method_plans(problem, measured).items()}


def _slice(state: ExampleState, readout: Readout) -> NeuronExperiment:
    """Slices differ by shot, so the costliest stands for them all."""
    local: Readout
    if isinstance(readout, ShiftReadout):
        marginals, local = [state.marginals[readout.coordinate]], replace(readout, coordinate=0)
    else:
        marginals = [_costliest(state.marginals[w.coordinate], w.bits) for w in readout.windows]
        windows = (Window(k, w.bits, dither=w.dither) for k, w in enumerate(readout.windows))
        local = FourierReadout(tuple(windows))
    # A table with one entry set has every term in its Walsh series.
    table = np.zeros([marginal.size for marginal in marginals], dtype=np.int64)
    table.flat[0] = (1 << (state.label_bits or 1)) - 1
    return NeuronExperiment(
        TableState(ProductDistribution(tuple(marginals)), table, state.label_bits), local
    )


def _costliest(marginal: Marginal, bits: int) -> Marginal:
    """A distribution of some of a coordinate's bits, whose loader is as long as any."""
    if bits == marginal.bits:
        return marginal
    if marginal.is_uniform:
        return DensityMarginal(bits)
    return TabulatedMarginal(np.random.default_rng(0).random(1 << bits))
