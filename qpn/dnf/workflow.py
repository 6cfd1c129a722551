"""Learning a DNF formula under a product distribution, from the formula to a checked result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from qiskit import QuantumCircuit

from qpn.arguments import checked
from qpn.core.check import Check
from qpn.core.folder import Files, Readouts, RunFolder
from qpn.core.learner import Access, Learner, Method, Methods
from qpn.core.options import Goal, RunOptions
from qpn.core.result import check_fields, run_fields, saved_fields
from qpn.core.run import Inheritance, Run
from qpn.core.workflow import Workflow
from qpn.dnf.estimators.data import Evidence, FourierShots, LearnedDnf
from qpn.dnf.estimators.dephasing import without_dephased
from qpn.dnf.estimators.spectrum import estimate_spectrum, frequent_sets, numbered, varying
from qpn.dnf.estimators.terms import TermsHypothesis
from qpn.dnf.formats.reading import read_probabilities
from qpn.dnf.learners import auto, feldman
from qpn.dnf.learners.access import DnfAccess, DnfMembershipAccess
from qpn.dnf.oracle import SamplingOracle, biased_readout
from qpn.dnf.result import DnfResult, PredictorHypothesis, SampledSpectrum
from qpn.dnf.rivals import ekm, examples
from qpn.dnf.targets import DnfTarget, as_target, saved_target
from qpn.errors import InputError, KeyFault
from qpn.model.arrays import Floats
from qpn.model.circuit_target import CircuitTarget
from qpn.model.formula import Formula
from qpn.model.product import stray_rates
from qpn.model.schema import Number, Section
from qpn.progress import report

METHODS = Methods(
    Learner(auto.learn, "auto"),
    Learner(feldman.learn, "feldman"),
    *(
        Learner(rival, classical=True)
        for rival in (examples.classical, examples.cover, examples.junta, examples.elimination)
    ),
    Learner(ekm.learn, "ekm", classical=True, membership=True),
)
PROBABILITIES_FILE = "probabilities.txt"


class _Labels(Section):
    noise: Annotated[Number, Field(ge=0, lt=0.5)]


@checked
def learn_dnf(
    formula: Formula | CircuitTarget | QuantumCircuit,
    *,
    probabilities: ArrayLike | None = None,
    copies: int | None = None,
    method: Method | None = "auto",
    estimate: bool = False,
    epsilon: float | None = None,
    noise: float = 0.0,
    membership: bool = False,
    **options: Any,
) -> DnfResult:
    """Learn a hidden formula by biased Fourier sampling, and check it on fresh examples.

    The learner sees shots and examples, and is not told which variables matter. The examples for
    the check and for the default epsilon lie outside the budget, and never reach it.

    The methods, with their options:

    - `auto`: shots find the variables, and held-out examples choose among six kinds of hypothesis.
      Without a budget it starts at 1,000, and doubles up to 32,000 until the error is shown to be
      low. `mu_error` (0) moves each mu of its transform by that much, up or down.
    - `feldman`: the paper's learner, with half of a budget of 16,000 in shots. It cuts sets above
      `degree`, by default the theorem's for a formula of `terms` terms (as many as the budget). It
      takes `mu_error` too.
    - `classical`: all of `auto`, with examples in place of its shots. Each classical method has a
      budget of 4,000 by default.
    - `cover`, `junta` and `elimination`: the search for terms, one table or a parity alone.
    - `ekm`: the extended Kushilevitz-Mansour algorithm, which asks for the labels of inputs that it
      picks. They count as `queries`, and against the budget.

    Args:
        formula: From `qpn.load_dnf` or `qpn.Formula`. Only the oracle sees it. Or your own
            example state, as a circuit or a `qpn.CircuitTarget`: examples are then measured copies.
        probabilities: That each variable is true: one number, or one for each. If left out,
            the weights in the formula's file, or else 1/2.
        copies: A budget for quantum copies, failed shots included, and classical examples together.
            It is never exceeded.
        method: A name from above, one that a package registered, or your own
            `function(oracle, epsilon, rng)` that returns a `qpn.Formula` or anything with
            `predict`.
        estimate: Hide the probabilities from the learner, which estimates them from examples.
        epsilon: The result is verified if a 99% upper bound on the error rate is at most this,
            and it beats both constants. If left out, 0.05 or a quarter of the rarer label's
            probability, whichever is less.
        noise: The chance that each label is flipped, in examples and copies. It is below 1/2,
            and the learner is told it. The check is against the formula itself.
        membership: Take the shots from the membership circuit, in which none fails. Each is a
            query, and the learner takes half as many.
        options: Those of `qpn.RunOptions`, and the method's own.

    Returns:
        The hypothesis, its verdict and its cost.

    Raises:
        InputError: For a bad argument, a formula that is mostly unspecified or too large for the
            backend, or device time that was not approved.
        RunPaused: In a dry run, or if a detached run must wait.

    Example:
        >>> import qpn
        >>> formula = qpn.Formula([(1, -2), (3,)], variables=6)
        >>> result = qpn.learn_dnf(formula, backend="emulator", seed=0)
        >>> result.verified, result.formula
        (True, 'x3 | (x1 & ~x2)')
    """
    goal, (run, settings) = Goal(epsilon=epsilon, copies=copies), RunOptions.split(options)
    target = as_target(formula, _Labels(noise=noise).noise, bool(membership))
    chances, method = target.distribution(probabilities), method or "auto"
    (learner := METHODS.find(method)).check_options(settings)
    if learner.classical and isinstance(formula, Formula):
        run = run.without_circuits(learner.name)
    return DnfWorkflow(target, chances, method, goal, bool(estimate), settings).start(run)


@dataclass(frozen=True, eq=False)
class DnfWorkflow(Workflow[DnfResult]):
    target: DnfTarget
    probabilities: Floats
    method: Method
    goal: Goal
    estimate: bool
    settings: dict[str, Any]
    """The method's options."""
    kind, objects = "dnf", ("method",)

    def options(self) -> dict[str, Any]:
        asked = METHODS.saved(self.method) | self.goal.model_dump() | self.target.options()
        return asked | {
            "estimate": self.estimate,
            "names": self.target.names,
            "settings": self.settings,
        }

    def files(self) -> Files:
        lines = "".join(f"{p!r}\n" for p in self.probabilities.tolist())
        return {**self.target.files(), PROBABILITIES_FILE: lines}

    @classmethod
    def reopen(cls, folder: RunFolder, **given: Any) -> Self:
        asked, target = folder.manifest["options"], saved_target(folder)
        return cls(
            target,
            target.distribution(read_probabilities(folder.path / PROBABILITIES_FILE)),
            METHODS.reopened(asked, given.get("method")),
            Goal(epsilon=asked["epsilon"], copies=asked["copies"]),
            asked["estimate"],
            asked.get("settings", {}),
        )

    def solve(self, run: Run) -> DnfResult:
        names, learner = self.target.names, METHODS.find(self.method)
        report(f"Learning a formula on {len(names):,} variables on {run.backend.name}")
        oracle = self.target.oracle(
            self.probabilities,
            run.backend,
            seed=run.seed,
            budget=self.goal.copies,
            hide_probabilities=self.estimate,
        )
        oracle.inherit(run.inherited)
        oracle.open(run, self.goal.epsilon)
        epsilons, rng = oracle.epsilons(self.goal.epsilon), run.learner_rng()
        if run.is_closed and run.folder and (saved := run.folder.result):
            oracle.draw_examples(saved["examples"])
            learned = (feldman if learner.name == "feldman" else auto).estimate(
                oracle.evidence, rng
            )
        else:
            goal = oracle.learner_goal(epsilons)
            access = Access(oracle, DnfMembershipAccess if learner.membership else DnfAccess)
            returned = learner.function(access, goal, rng, **self.settings)
            learned = _as_learned(returned, learner, oracle.evidence)
        result = _checked_result(run, oracle, names, learner.name, learned, epsilons)
        is_classical = learner.classical and not result.copies
        return replace(result, backend="classical examples") if is_classical else result

    @classmethod
    def analyse(
        cls, folder: RunFolder, shots: Inheritance, estimator: Any, **given: Any
    ) -> SampledSpectrum:
        if estimator is not None:
            raise KeyFault({"estimator": "a formula's shots have only one. Leave it out."})
        known = [(readout["basis"], bits) for readout, bits in shots.shots if "basis" in readout]
        if not known:
            raise InputError(f"{folder.path} does not say what its shots measured. Resume it.")
        basis = known[-1][0]
        sampled = FourierShots.from_bits(np.vstack([bits for b, bits in known if b == basis]))
        noise = folder.manifest["options"].get("noise", 0.0)
        sampled = without_dephased(sampled, np.array(basis), noise)
        sets, squares = frequent_sets(sampled.kept & varying(np.array(basis)))
        return SampledSpectrum(
            method="biased Fourier sampling",
            sampled_variables=tuple((np.flatnonzero(sampled.relevant) + 1).tolist()),
            sets=tuple(map(tuple, numbered(sets))),
            squares=tuple(squares.tolist()),
            stray_share=sampled.stray_share,
            names=tuple(folder.manifest["options"]["names"]),
            **saved_fields(folder, shots),
        )

    def draw(self, result: DnfResult, figures: Path) -> None:
        from qpn.dnf.plots import save_figures  # Matplotlib is slow to import.

        save_figures(result, figures)

    def format_1_readouts(
        self, folder: RunFolder, rng: np.random.Generator, index: int, shots: list[int]
    ) -> Iterable[Readouts]:
        basis = folder.readouts(0)[0]["basis"] if index else self.probabilities.tolist()
        return [[biased_readout(basis, sum(shots))]]


def _as_learned(returned: Any, learner: Learner, evidence: Evidence) -> LearnedDnf:
    if isinstance(returned, LearnedDnf):
        return returned
    if isinstance(returned, Formula) and returned.variables <= len(evidence.basis):
        return LearnedDnf(TermsHypothesis(returned.terms), evidence)
    if isinstance(returned, Formula) or not hasattr(returned, "predict"):
        raise InputError(
            f"the method {learner.name} returned a {type(returned).__name__}. It must return a "
            f"qpn.Formula on {len(evidence.basis):,} variables, or anything with predict."
        )
    return LearnedDnf(PredictorHypothesis(returned), evidence)


def _checked_result(
    run: Run,
    oracle: SamplingOracle,
    names: tuple[str, ...],
    method: str,
    learned: LearnedDnf,
    epsilons: list[float],
) -> DnfResult:
    """Put what a learner or an estimator found to the final check."""
    report("Checking the error rate on fresh examples")
    checks = oracle.check(learned.hypothesis, epsilons)
    verdict = check_fields(checks[0])
    verdict["verified"] = all(check.verified for check in checks)
    shots, basis = learned.evidence.shots, learned.evidence.basis
    infidelity = float(1 - np.prod(1 - stray_rates(oracle.true_probabilities, basis)))
    notes = _notes(oracle, basis, infidelity, shots.stray_share) + _verdict_notes(*checks)
    if not verdict["verified"]:
        notes.append("Raise the number of copies" + ", or use auto" * (method == "feldman") + ".")
    return DnfResult(
        method=method,
        **verdict,
        specified_loss=checks[-1].loss,
        specified_loss_bound=checks[-1].bound,
        formula=learned.hypothesis.text(names),
        sampled_variables=tuple((np.flatnonzero(shots.relevant) + 1).tolist()),
        held_out=learned.held_out,
        stray_share=shots.stray_share,
        infidelity=infidelity,
        names=names,
        hypothesis=learned.hypothesis,
        spectrum=estimate_spectrum(shots, learned.evidence.examples, basis),
        notes=tuple(notes),
        **run_fields(run, oracle),
    )


def _verdict_notes(overall: Check, specified: Check | None = None) -> list[str]:
    notes = overall.notes
    if overall.bound > overall.epsilon:
        notes.append("The error is not shown to be within the target.")
    elif overall.explained is None and not overall.looks_constant:
        notes.append("One of the formula's values is too rare to show in the check.")
    if specified is not None:
        notes.append(
            f"Unspecified inputs count as false. On the specified ones alone, the error rate is "
            f"{specified.loss:.3g}, at most {specified.bound:.3g} (target {specified.epsilon:.3g})"
            + ", and it is not shown to beat a constant"
            * (not specified.beats_constant and not specified.looks_constant)
            + "."
        )
    return notes


def _notes(
    oracle: SamplingOracle, basis: Floats, infidelity: float, stray_share: float
) -> list[str]:
    notes = list(oracle.notes)
    if oracle.copies and (oracle.probabilities is None or infidelity):
        cause = "estimated" if oracle.probabilities is None else "moved"
        notes.append(
            f"The probabilities were {cause}, at an infidelity of {infidelity:.2g}. That adds at "
            f"most {infidelity**0.5:.2g} to the error of each squared coefficient."
        )
    elif stray_share:
        notes.append(
            f"Noise: {stray_share:.0%} of the label-0 shots were not empty. The spectrum's error "
            "bounds do not cover noise, but the bound on the error rate holds."
        )
    if constants := np.count_nonzero(~varying(basis)):
        notes.append(
            f"{constants:,} variable(s) never changed, so the hypothesis says nothing of inputs "
            "on which they do."
        )
    if oracle.remaining:
        notes.append(f"{oracle.remaining:,} of the budget were left: the learner takes no more.")
    return notes
