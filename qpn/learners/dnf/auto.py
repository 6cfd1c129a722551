"""The default learner: shots find the variables, and held-out examples pick the hypothesis."""

from collections.abc import Callable

import numpy as np

from qpn.analysis.dnf.data import Examples, Hypothesis
from qpn.analysis.dnf.decomposition import fit_tree
from qpn.analysis.dnf.fourier import fit_fourier
from qpn.analysis.dnf.spectrum import frequent_sets, varying
from qpn.analysis.dnf.terms import fit_terms
from qpn.learners.dnf.access import DnfAccess, Evidence, LearnedDnf, gather, usable
from qpn.progress import report

_SHOT_SHARE = 0.25
_HELD_OUT_PARTS = 5
_MOST = 100_000
_FIRST_ROUND = 1000
_MOST_WITHOUT_BUDGET = 32_000
# Without a budget, stop at this share of epsilon, so that the final check is likely to pass.
_MARGIN = 0.4

_Fit = Callable[[Examples], Hypothesis | None]


def learn(oracle: DnfAccess, epsilon: float, rng: np.random.Generator) -> LearnedDnf:
    """Spend the budget in one round. Without one, double until the held-out error is low."""
    if oracle.remaining is not None:
        return _choose(gather(oracle, usable(oracle, oracle.remaining, _MOST), _SHOT_SHARE))
    # An error of epsilon must be able to show among the held-out examples.
    spent = usable(oracle, max(_FIRST_ROUND, round(20 / epsilon)), _MOST_WITHOUT_BUDGET)
    learned = _choose(gather(oracle, spent, _SHOT_SHARE))
    while min(learned.held_out.values()) > _MARGIN * epsilon:
        more = usable(oracle, 2 * spent, _MOST_WITHOUT_BUDGET) - spent
        if more == 0:
            break
        learned, spent = _choose(gather(oracle, more, _SHOT_SHARE, learned.evidence)), spent + more
    return learned


def _choose(evidence: Evidence) -> LearnedDnf:
    examples = evidence.examples
    held = len(examples) // _HELD_OUT_PARTS
    training, held_out = examples[held:], examples[: max(held, 1)]
    errors: dict[str, float] = {}
    fitted: dict[str, tuple[_Fit, Hypothesis]] = {}
    for fit in _fits(evidence):
        if (hypothesis := fit(training)) is None:
            continue
        error = float(np.mean(hypothesis.predict(held_out.x) != held_out.labels))
        errors[hypothesis.kind], fitted[hypothesis.kind] = error, (fit, hypothesis)
        report(f"  {hypothesis.kind}: {error:.1%} held-out error, from {len(training):,} examples")
        if error == 0:
            break
    fit, hypothesis = fitted[min(errors, key=errors.__getitem__)]
    return LearnedDnf(fit(examples) or hypothesis, evidence, errors)


def _fits(evidence: Evidence) -> list[_Fit]:
    """The kinds of hypothesis, the most readable first."""
    shots, basis = evidence.shots, evidence.basis
    relevant = shots.relevant & varying(basis)
    ranked = np.argsort(-shots.kept.sum(axis=0) * relevant, kind="stable")[: relevant.sum()]
    samples = shots.kept & relevant
    sets, _ = frequent_sets(samples)
    return [
        lambda examples: fit_terms(examples, samples),
        lambda examples: fit_tree(examples, ranked),
        lambda examples: fit_fourier(examples, sets, basis),
    ]
