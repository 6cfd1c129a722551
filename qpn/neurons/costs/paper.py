"""What the paper's own sizes would cost with qpn's circuits."""

import math
from dataclasses import dataclass
from functools import lru_cache

from scipy import stats

from qpn import limits
from qpn.circuits.cost import Cost, cost_table
from qpn.circuits.experiment import Style
from qpn.circuits.fourier import Transform
from qpn.circuits.hadamard_test import shift_transform
from qpn.circuits.labels.arithmetic import arithmetic_label_bound
from qpn.circuits.labels.filter import LabelFilterGate
from qpn.core.options import Goal
from qpn.errors import TooLargeError
from qpn.model.distributions import ProductDistribution
from qpn.model.marginals import DEFAULT_INFIDELITY, DensityMarginal
from qpn.model.problem import Problem
from qpn.model.setting import Setting
from qpn.neurons.costs.conditions import Condition, flatness_conditions, weight_condition
from qpn.neurons.costs.theorems import CONSTANTS, TheoremSizes, theorem_sizes
from qpn.neurons.preparation import inputs_cost
from qpn.printing import Cell, Notes, Part, PrintedTable, heading

_MOST_BITS = 1000
# Below these, each further bit of a smooth loader is one rotation.
_LOADED_BITS = 32
_CIRCUIT_CONSTANTS = (
    "Gates are upper bounds, for unitary circuits with any two qubits coupled. The arithmetic "
    "oracle is wide enough to put every label within one level.",
    "Theorem 9's inputs are Gaussian, of the least width that Corollary 10 allows.",
)


@dataclass(frozen=True)
class PaperCircuit:
    """The widths of a circuit's registers, and its cost."""

    bits: int
    label_bits: int
    state_qubits: int
    """The inputs and the label, without work qubits."""
    cost: Cost
    table_bits: int
    phase_bits: int


@dataclass(frozen=True)
class PaperResources:
    """A theorem's sizes, and whether the problem as it stands meets the theorem's assumptions."""

    sizes: TheoremSizes
    circuits: dict[str, PaperCircuit]
    copies: int
    conditions: tuple[Condition, ...]
    flat: bool
    """Whether the inputs meet appendix E's conditions, as uniform ones always do."""
    constants: tuple[str, ...] = CONSTANTS + _CIRCUIT_CONSTANTS


def paper_resources(problem: Problem, epsilon: float) -> PaperResources:
    setting = problem.setting
    weights = neuron.weights if (neuron := problem.target.single_neuron) else ()
    # Where there is no weight to measure, the prior bounds the norm.
    norm = math.hypot(*weights) or setting.weight_bound * math.sqrt(setting.dimension)
    uniform = problem.inputs.is_uniform
    Goal(epsilon=epsilon)  # The theorems are for values from -1 to 1.
    sizes = theorem_sizes(setting.dimension, setting.harmonics, norm, epsilon, uniform=uniform)
    # Verification runs at m M1 and m M2 for m up to D, on a grid that is m M1 times as long.
    longest, finest = sizes.truncation * sizes.m1 * setting.harmonics, sizes.m2 * setting.harmonics
    if _bits(longest) > _MOST_BITS or _bits(finest) > limits.GATE_BITS:
        raise TooLargeError(
            f"target.weights: at a norm of {norm:g}, the theorem needs {_bits(longest):,} bits a "
            "coordinate, which is too many to count. Rescale x so that the weights are nearer 1."
        )
    flatness = flatness_conditions(setting, norm)
    return PaperResources(
        sizes,
        {
            "fourier": _circuit(setting, sizes.truncation, sizes.m2, is_test=False),
            "shift-test": _circuit(setting, longest, finest, is_test=True),
        },
        sizes.queries * sizes.copies_per_query,
        (*flatness, weight_condition(weights, norm)) if weights else flatness,
        all(condition.met for condition in flatness),
    )


def _bits(reach: int) -> int:
    """The width of a register that holds -reach to reach - 1."""
    return (2 * reach - 1).bit_length()


def _circuit(setting: Setting, truncation: int, levels: int, *, is_test: bool) -> PaperCircuit:
    dimension, bits, label_bits = setting.dimension, _bits(truncation), _bits(levels)
    table_bits = math.ceil(math.log2(2 * math.pi * setting.harmonics * levels))
    phase_bits = table_bits + bits + (dimension - 1).bit_length()
    cost = wide_circuit_bound(
        setting,
        bits,
        label_bits=label_bits,
        table_bits=table_bits,
        phase_bits=phase_bits,
        is_test=is_test,
    )
    qubits = dimension * bits + label_bits
    return PaperCircuit(bits, label_bits, qubits, cost, table_bits, phase_bits)


def flat_marginal(bits: int, infidelity: float = DEFAULT_INFIDELITY) -> DensityMarginal:
    """The top bits of the narrowest Gaussian that Corollary 10 allows."""
    return _flat_marginal(min(bits, _LOADED_BITS), infidelity)


@lru_cache(maxsize=8)  # Its loader is kept with it.
def _flat_marginal(bits: int, infidelity: float) -> DensityMarginal:
    flat = stats.norm(scale=2 * math.sqrt(math.pi))
    return DensityMarginal(bits, 2.0 ** (1 - bits), flat, infidelity)


def wide_circuit_bound(
    setting: Setting, bits: int, *, label_bits: int, table_bits: int, phase_bits: int, is_test: bool
) -> Cost:
    """Fourier sampling or a shift test of one coordinate, from sizes alone."""
    marginal, loaded = setting.marginals[0], min(bits, _LOADED_BITS)
    loader = (
        DensityMarginal(loaded) if marginal.is_uniform else flat_marginal(bits, marginal.infidelity)
    )
    low_bits = Cost(rotations=0 if marginal.is_uniform else setting.dimension * (bits - loaded))
    oracle = arithmetic_label_bound(
        setting.dimension,
        bits,
        phase_bits=phase_bits,
        table_bits=table_bits,
        label_bits=label_bits,
        uniform=marginal.is_uniform,
    )
    transform = shift_transform(bits, 1) if is_test else Transform(bits)
    readout = Cost.side_by_side([transform.cost(Style()), LabelFilterGate(label_bits).cost()])
    total = (
        inputs_cost(ProductDistribution((loader,) * setting.dimension))
        + low_bits
        + oracle
        + readout
    )
    return total.on(oracle.qubits + is_test)


def paper_tables(paper: PaperResources) -> list[Part]:
    sizes, circuits = paper.sizes, paper.circuits
    parameters: dict[str, Cell] = {
        "M1": sizes.m1,
        "M2": sizes.m2,
        "R": sizes.truncation,
        "tolerance": sizes.tolerance,
        "queries": sizes.queries,
        "copies a query": sizes.copies_per_query,
        "copies": paper.copies,
        "gradient steps": sizes.gradient_steps,
    }
    widths = ((name, c.bits, c.label_bits, c.state_qubits) for name, c in circuits.items())
    checks = ((c.name, c.value, c.limit, "yes" if c.met else "NO") for c in paper.conditions)
    meets = "meets" if paper.flat else "does NOT meet"
    return [
        heading(f"The sizes that Theorem {sizes.theorem} demands"),
        PrintedTable([("size", "value"), *parameters.items()]),
        PrintedTable([("circuit", "bits a coordinate", "label bits", "state qubits"), *widths]),
        cost_table("circuit", {name: circuit.cost for name, circuit in circuits.items()}),
        Notes(paper.constants),
        heading(f"On its own grid, the problem {meets} the flatness conditions of appendix E."),
        PrintedTable([("assumption", "value", "limit", "met"), *checks]),
    ]
