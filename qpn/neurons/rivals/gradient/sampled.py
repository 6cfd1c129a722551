"""Gradient search on examples, with a curriculum.

Examples near the centre act like a narrower distribution, under which the peak at w is wider. So
the search runs on the innermost examples that it has seen, and its best result is refined outwards.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from qpn.model.arrays import Floats
from qpn.model.series import Neuron
from qpn.model.setting import Setting
from qpn.neurons.estimators.regression import fit_series, refine
from qpn.neurons.learners.access import Learned, NeuronAccess
from qpn.neurons.rivals.gradient.ascent import CLIMB_STEPS, GAVE_UP, climb, random_starts
from qpn.neurons.rivals.peeling import Peeler
from qpn.progress import report

# The examples drawn first, and the most that are drawn without a budget.
_FIRST_DRAW, _USUAL_EXAMPLES = 1 << 10, 1 << 17
_CHUNK_VALUES = 1 << 21
# Each round searches on these multiples of the fewest examples that can show a peak, from this
# many starts, so that each costs about the same.
_STARTS_BY_MULTIPLE = {1: 256, 2: 128, 4: 64, 16: 16}
# A wave is worth a fit if it correlates with other examples by this many standard errors, or by
# half of what a perfect wave could if the examples are few.
_CONVINCING = 4.0


class _Examples:
    """Keeps the first examples drawn, as a fair sample, and the innermost of all of them."""

    def __init__(self, oracle: NeuronAccess, fewest: int) -> None:
        setting, budget = oracle.setting, oracle.remaining
        kept = min(max(_STARTS_BY_MULTIPLE) * fewest, 2 * _CHUNK_VALUES // setting.dimension)
        self._oracle, self._kept = oracle, kept
        self._chunk = max(1, _CHUNK_VALUES // setting.dimension)
        self._most = min(_USUAL_EXAMPLES, 16 * self._chunk) if budget is None else budget
        self._deviations = setting.deviations.clip(min=setting.step)
        self.drawn = min(max(_FIRST_DRAW, kept), self._most)
        self.fair = self.inner = oracle.draw_examples(self.drawn)
        self._centre = self.fair[0].mean(axis=0)
        self._keep_innermost(*self.fair)

    def draw_more(self) -> None:
        """Quadruple the number drawn, as far as the budget allows."""
        goal = min(4 * self.drawn, self._most)
        while count := min(self._chunk, goal - self.drawn):
            x, y = self._oracle.draw_examples(count)
            self._keep_innermost(np.vstack([self.inner[0], x]), np.append(self.inner[1], y))
            self.drawn += count

    def _keep_innermost(self, x: Floats, y: Floats) -> None:
        distances = np.sum(((x - self._centre) / self._deviations) ** 2, axis=1)
        order = np.argsort(distances)[: self._kept]
        self.inner = x[order], y[order]


def search_with_examples(
    oracle: NeuronAccess, epsilon: float, restarts: int, rng: np.random.Generator
) -> Learned:
    """Climb to one wave after another, each in what the neurons found so far leave."""
    setting, peeler, steps = oracle.setting, Peeler(oracle.setting, epsilon), 0
    # The fewest examples that can show a peak. Each neuron holds only its share of the variance.
    fewest = (32 + 6 * (setting.dimension + setting.harmonics)) * setting.neurons
    examples = _Examples(oracle, fewest)
    for multiple, starts in itertools.cycle(_STARTS_BY_MULTIPLE.items()):
        starts, size = min(starts, restarts), multiple * fewest
        x, y = examples.inner[0], peeler.residuals(*examples.inner)
        wave = _strongest_wave(setting, x[:size], y[:size], starts, rng)
        steps, restarts = steps + starts * CLIMB_STEPS, restarts - starts
        unseen = slice(size if 2 * size <= len(y) else 0, 4 * size)
        beats = np.exp(2j * np.pi * (x[unseen] @ wave)) * (y[unseen] - y.mean())
        # On the examples that it climbed on, a search gains this much from noise alone.
        convincing = _CONVINCING + (0 if unseen.start else math.sqrt(setting.dimension))
        if abs(beats.sum()) > min(convincing, math.sqrt(len(beats)) / 3) * np.linalg.norm(beats):
            # The peak is wider near the centre, so climb it there before the fair sample is asked.
            start = Neuron.of(tuple(wave.tolist()), fit_series(x[unseen] @ wave, y[unseen], 1))
            free = np.full(setting.dimension, np.inf)
            climbed = refine(x, y, start, (-free, free)).neuron
            peeler.offer(*examples.fair, np.array([climbed.weights]))
        if peeler.is_done or not restarts or not np.ptp(y):
            break
        if multiple == max(_STARTS_BY_MULTIPLE):
            report(f"  {examples.drawn:,} examples, {restarts:,} starts left")
            examples.draw_more()
    learned = peeler.learned(examples.fair[1], GAVE_UP)
    return replace(learned, gradient_steps=steps + learned.gradient_steps)


def _strongest_wave(
    setting: Setting, x: Floats, y: Floats, starts: int, rng: np.random.Generator
) -> Floats:
    """The frequency that correlates best with y, among the ends of `starts` climbs."""
    spread = x.std(axis=0).clip(min=setting.step / 2)
    # Single precision makes the sines and cosines, which are most of the work, far quicker.
    points = ((x - x.mean(axis=0)) / spread).astype(np.float32)
    labels = (y - y.mean()).astype(np.float32)
    moments = labels[:, None] * points

    def waves(positions: Floats) -> tuple[Floats, Floats]:
        angles = positions.astype(np.float32) @ points.T
        return np.cos(angles), np.sin(angles)

    def uphill(positions: Floats) -> Floats:
        cosines, sines = waves(positions)
        return ((sines @ labels)[:, None] * cosines - (cosines @ labels)[:, None] * sines) @ moments

    ends = climb(uphill, random_starts(starts, 2 * np.pi * setting.weight_bound * spread, rng))
    cosines, sines = waves(ends)
    wave = ends[np.hypot(cosines @ labels, sines @ labels).argmax()] / (2 * np.pi * spread)
    return wave - np.rint(wave * setting.step) / setting.step
