"""Learning a periodic neuron, from a problem to a checked result."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from qpn import limits
from qpn.arguments import checked
from qpn.core.folder import Files, Readouts, RunFolder
from qpn.core.learner import Access, Learner, Method
from qpn.core.options import NeuronGoal, RunOptions
from qpn.core.result import run_fields, saved_fields
from qpn.core.run import Inheritance, Run
from qpn.core.workflow import Workflow
from qpn.errors import InputError, KeyFault, TooLargeError
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.model.readouts import decode_saved
from qpn.model.schema import choose
from qpn.model.series import Neuron
from qpn.neurons import files, format_1
from qpn.neurons.black_box import black_box_fields
from qpn.neurons.built_in import built_in_problem
from qpn.neurons.estimators.choice import ESTIMATORS, best_estimate
from qpn.neurons.estimators.estimate import Estimate
from qpn.neurons.estimators.rates import label_gain
from qpn.neurons.learners.access import GradientAccess, Learned, MembershipAccess, NeuronAccess
from qpn.neurons.learners.finish import finish
from qpn.neurons.learners.told import ToldOracle
from qpn.neurons.methods import METHODS, choose_method
from qpn.neurons.needs import need_of
from qpn.neurons.oracles.circuit import CircuitOracle
from qpn.neurons.oracles.neuron import NeuronOracle
from qpn.neurons.oracles.slicing import was_sliced
from qpn.neurons.result import NeuronResult
from qpn.neurons.verdict import by_coordinate_notes, checked_fields, unchecked_fields
from qpn.progress import report

_BY_COORDINATE = ("hallgren", "qsq")
_OWN_OPTIONS = ("method", "epsilon", "copies", "function")


@checked
def learn(
    problem: Problem | None = None,
    *,
    method: Method | None = None,
    epsilon: float | None = None,
    copies: int | None = None,
    **options: Any,
) -> NeuronResult:
    """Learn a problem's hidden neuron or network, and check the loss on fresh examples.

    Args:
        problem: From `qpn.load` or `qpn.Problem`. If left out, `qpn.example_problem()`, or
            on a device or a snapshot `qpn.device_problem()`.
        method: hallgren, qsq, joint, gradient, lattice, membership, a registered name, or your
            own `function(oracle, epsilon, rng)` that returns a `qpn.Neuron` or a `qpn.Network`.
            By default hallgren for one neuron with the register label, and otherwise joint.
        epsilon: What a 99% upper bound on the loss must meet. By default, 2% of the labels'
            variance. A verified result also beats the best constant, and was not given up on.
        copies: A budget that is never exceeded. For a classical method it counts examples.
        options: Those of `qpn.RunOptions` (`backend`, `seed`, `out`, `max_seconds`, `confirm`,
            `dry_run`, `detach` and `progress`), and the method's own, which the reference lists.

    Returns:
        The weights and the activation, with the verdict and the cost.

    Raises:
        InputError: For a bad argument, or device time that was not approved.
        RunPaused: In a dry run, or if a detached run must wait.

    Example:
        >>> import qpn
        >>> result = qpn.learn(backend="emulator", seed=1)
        >>> result.verified, [round(weight, 3) for weight in result.weights]
        (True, [0.731, 0.412])
    """
    goal, (run, settings) = NeuronGoal(epsilon=epsilon, copies=copies), RunOptions.split(options)
    problem = built_in_problem(run.backend) if problem is None else problem
    problem = problem.sized_for(goal.epsilon)
    method = choose_method(problem, method, settings)
    learner = METHODS.find(method)
    _check_size(problem, has_budget=copies is not None or learner.classical)
    if box := problem.target.black_box:
        problem = files.with_circuit_read(problem)
    if learner.classical and not box:
        run = run.without_circuits(learner.name)
    settings = {name: np.asarray(value).tolist() for name, value in settings.items()}
    return NeuronWorkflow(problem, method, goal.epsilon, goal.copies, settings).start(run)


@dataclass(frozen=True)
class NeuronWorkflow(Workflow[NeuronResult]):
    problem: Problem
    """With every size written out."""
    method: Method
    epsilon: float | None
    copies: int | None
    settings: dict[str, Any]
    """The method's options."""
    kind, objects = "neuron", ("problem", "method")

    def options(self) -> dict[str, Any]:
        goal = {"epsilon": self.epsilon, "copies": self.copies}
        return self.settings | METHODS.saved(self.method) | goal

    def files(self) -> Files:
        return files.problem_files(self.problem)

    @classmethod
    def reopen(cls, folder: RunFolder, **given: Any) -> Self:
        settings = dict(folder.manifest["options"])
        method = METHODS.reopened(settings, given.get("method"))
        _, epsilon, copies, _ = (settings.pop(key, None) for key in _OWN_OPTIONS)
        return cls(_saved_problem(folder, given.get("problem")), method, epsilon, copies, settings)

    def solve(self, run: Run) -> NeuronResult:
        problem, learner, settings = self.problem, METHODS.find(self.method), dict(self.settings)
        oracle_options = {key: settings.pop(key, None) for key in learner.oracle_options}
        fields: dict[str, Any] = {"backend": run.backend.name}
        if learner.classical and not problem.target.black_box:
            fields = {"backend": "classical examples"}
        elif oracle_options.get("worst_case") is not None:
            fields = {"backend": "exact expectations", "emulated": True}
        report(
            f"Learning {problem.setting.dimension} weights by {learner.name} on "
            f"{fields['backend']}: {problem.setting.bits} bits a coordinate, "
            f"{problem.setting.encoding} label"
        )
        is_built_in = learner in METHODS.built_in.values()
        oracle = (CircuitOracle if problem.target.black_box else NeuronOracle)(
            problem,
            run.backend,
            seed=run.seed,
            budget=self.copies,
            classical=learner.classical,
            # A caller's learner works in the caller's units.
            standard=run.is_closed or is_built_in,
            **oracle_options,
        )
        if is_built_in:
            oracle.need = need_of(learner.name, problem.setting, self.copies)
        oracle.inherit(run.inherited)
        oracle.open(run, self.epsilon)
        epsilon = self.epsilon or oracle.default_epsilon()
        told = _as_told(problem, oracle, learner, run, settings)
        protocol: type = GradientAccess if learner.classical else NeuronAccess
        access = Access(told, MembershipAccess if learner.membership else protocol)
        goal = (epsilon + oracle.rounding_loss) / oracle.frame.unit**2
        if run.is_closed:
            learned = finish(cast(NeuronAccess, access), goal, iter(()))
        else:
            returned = learner.function(access, goal, run.learner_rng(), **settings)
            learned = _as_learned(returned, learner, problem.setting.dimension)
        if isinstance(oracle, CircuitOracle):
            checked = black_box_fields(problem, oracle, learned, epsilon, built_in=is_built_in)
        else:
            checked = checked_fields(problem, oracle, learned, epsilon)
        fields |= {"sliced": oracle.sliced, "source": problem}
        if learner.name in _BY_COORDINATE and not checked.get("verified", True):
            checked["notes"] += by_coordinate_notes(problem.setting, learner.name)
        return NeuronResult(method=learner.name, **checked, **run_fields(run, oracle) | fields)

    @classmethod
    def analyse(
        cls, folder: RunFolder, shots: Inheritance, estimator: Any, **given: Any
    ) -> NeuronResult:
        if "problem" in given:
            setting = _saved_problem(folder, given["problem"]).told
        else:
            setting = files.saved_setting(folder.path / files.PROBLEM_FILE)
        measurements = [pair for saved in shots.shots for pair in decode_saved(*saved)]
        if estimator is None:
            name, estimate = best_estimate(setting, measurements) or ("any estimator", None)
        elif callable(estimator):
            name = getattr(estimator, "__name__", "estimator")
            estimate = estimator(setting, measurements)
        else:
            name = choose(estimator, ESTIMATORS, "estimator")
            estimate = ESTIMATORS[name](setting, measurements)
        if estimate is None:
            raise InputError(
                f"the shots in {folder.path} do not suit {name}. joint needs all coordinates "
                "transformed in one shot, and hallgren each of them in some shot."
            )
        if not isinstance(estimate, Estimate):
            raise KeyFault({"estimator": "must return a qpn.Estimate, or None."})
        fields = unchecked_fields(estimate, setting)
        fields["sliced"] = any(was_sliced(readout, setting) for readout, _ in shots.shots)
        return NeuronResult(method=name, source=setting, **fields, **saved_fields(folder, shots))

    def draw(self, result: NeuronResult, figures: Path) -> None:
        from qpn.neurons.plots import save_figures  # Matplotlib is slow to import.

        save_figures(result, figures)

    def format_1_readouts(
        self, folder: RunFolder, rng: np.random.Generator, index: int, shots: list[int]
    ) -> Iterable[Readouts]:
        return format_1.spectrum_readouts(self.problem.setting, folder, rng, index, shots)


def _as_told(
    problem: Problem, oracle: NeuronOracle, learner: Learner, run: Run, settings: dict[str, Any]
) -> object:
    """The oracle with the inputs that the prior tells. A built-in method finds unknown ones out."""
    if problem.prior.inputs == "known":
        return oracle
    setting = replace(problem.told, origin=oracle.setting.origin)
    told = ToldOracle(oracle, setting, classical=learner.classical)
    is_built_in = run.is_closed or learner in METHODS.built_in.values()
    is_strict = str(settings.get("strict")).lower() in ("true", "1")
    if is_built_in and oracle.has_examples and not (setting.inputs_known or is_strict):
        told.study_inputs()
    return told


def _saved_problem(folder: RunFolder, given: Problem | None) -> Problem:
    path = folder.path / files.PROBLEM_FILE
    if given is None:
        return files.load(path)
    problem = files.with_saved_sizes(files.with_circuit_read(given), path)
    for name, text in files.problem_files(problem).items():
        if not files.is_same(text, folder.path / name):
            raise InputError(
                f"this problem is not the one in {path}. Pass the one that the run had."
            )
    return problem


def _as_learned(returned: object, learner: Learner, dimension: int) -> Learned:
    if isinstance(returned, Neuron | Network):
        returned = Learned.of(Network.of(returned))
    if not isinstance(returned, Learned):
        raise InputError(
            f"the method {learner.name} returned a {type(returned).__name__}. It must return "
            "qpn.Neuron(weights=..., beta=...), or a qpn.Network of them."
        )
    for neuron in returned.neuron, *returned.others:
        terms = [*neuron.weights, *neuron.beta, *neuron.sines, neuron.constant]
        if len(neuron.weights) != dimension or not np.isfinite(terms).all():
            raise InputError(
                f"the method {learner.name} must return {dimension} finite weights and finite "
                f"terms, but gave {reprlib.repr(neuron.weights)} and {reprlib.repr(neuron.beta)}."
            )
    return returned


def _check_size(problem: Problem, *, has_budget: bool) -> None:
    if problem.target.dimension > limits.LEARNABLE_DIMENSION:
        raise TooLargeError(
            f"target.weights: at most {limits.LEARNABLE_DIMENSION:,} weights can be learned. Use "
            "fewer, or only count this problem's resources."
        )
    if not has_budget and (problem.setting.label_bits or 0) > limits.UNBUDGETED_LABEL_BITS:
        raise TooLargeError(
            f"label.bits: under one shot in {1 / label_gain(problem.setting):,.0f} would pass the "
            f"label's filter. Use at most {limits.UNBUDGETED_LABEL_BITS} bits or the amplitude "
            "label, or give a budget of copies."
        )
