"""The trials of neurons, and the choice between them and those of formulas."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qpn.circuits.export import qasm_text
from qpn.circuits.reading import as_circuit
from qpn.core.options import NeuronGoal
from qpn.core.trial import Trial, subtable
from qpn.dnf.trial import FormulaTrial
from qpn.errors import InputError, KeyFault
from qpn.model.network import Network
from qpn.model.problem import Problem
from qpn.neurons.estimators.population import loss_and_gradient
from qpn.neurons.estimators.rates import cramer_rao_errors
from qpn.neurons.estimators.waves import distances
from qpn.neurons.files import load, problem_texts
from qpn.neurons.methods import METHODS, choose_method
from qpn.neurons.workflow import learn
from qpn.studies.keys import NEURON_KEYS, PROBLEM_TABLES, WEIGHT_KEYS
from qpn.studies.neurons import random_network, random_neuron


def make_trial(settings: Mapping[str, Any], folder: Path) -> Trial:
    """The trial for settings with dotted keys."""
    if not subtable(settings, "dnf"):
        return NeuronTrial(settings, folder)
    for key in settings:
        if key.partition(".")[0] in NEURON_KEYS:
            raise KeyFault({key: "is for neurons, and cannot go with [dnf]. Remove it."})
    return FormulaTrial(settings, folder)


class NeuronTrial(Trial):
    methods = METHODS

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        super().__init__(settings, folder)
        self._tables: dict[str, Any] = {}
        if settings.get("problem") is not None:
            problem = load(folder / str(settings["problem"]))
            self.sources.append(problem_texts(problem))
            self._tables = {name: table.given() for name, table in problem.given().items()}
        for name in PROBLEM_TABLES:
            self._tables[name] = self._tables.get(name, {}) | subtable(settings, name)
        if isinstance(circuit := settings.get("target.circuit"), str):
            self._tables["target"]["circuit"] = as_circuit(folder / circuit)
            self.sources.append(qasm_text(self._tables["target"]["circuit"]))
        self._law = {key: settings[key] for key in WEIGHT_KEYS if key in settings}
        if self._law and "neurons" in self._tables["target"]:
            key = next(iter(self._law))
            raise KeyFault({key: "draws the weights, but target.neurons gives them. Remove one."})
        if self._law and "target.weights" in settings:
            key = next(iter(self._law))
            raise KeyFault({key: "draws the weights, but target.weights gives them. Remove one."})
        weights = self._tables["target"].get("weights")
        if self._law:
            self._law.setdefault("dimension", None if weights is None else len(weights))
        elif not self._tables["target"]:
            raise InputError(
                "nothing is to be learned. Give dimension, problem, [target] or [dnf]."
            )

    def problem(self, seed: int) -> Problem:
        """Random weights depend on the seed, so that all methods meet the same targets."""
        if self._law:
            draw = random_network if "neurons" in self._law else random_neuron
            return draw(seed=seed, **self._law, **self._tables)
        return Problem(**self._tables)

    def check(self, seed: int) -> None:
        NeuronGoal(**self.goal)
        choose_method(self.problem(seed), self.arguments.get("method"), self.options)

    def run(self, seed: int, **device: Any) -> dict[str, Any]:
        return self.cells(learn(self.problem(seed), **self._keywords(seed), **device), seed)

    def cells(self, result: Any, seed: int) -> dict[str, Any]:
        cells = super().cells(result, seed) | {"gradient_steps": result.gradient_steps}
        problem, cells["neurons_found"] = self.problem(seed), len(result.neurons)
        target, setting = problem.target.single_neuron, problem.setting
        if (truth := Network.of(target.neuron) if target else problem.target.network) is None:
            return cells
        found = result.neurons or (result,)
        cells["weight_error"] = _distance([neuron.weights for neuron in found], truth)
        if found[0].quantum_weights is not None:
            seen = [neuron.quantum_weights for neuron in found]
            cells["quantum_weight_error"] = _distance(seen, truth)
        if target and result.copies and setting.encoding == "amplitude":
            cells["cramer_rao"] = _size(
                cramer_rao_errors(setting, target.neuron.series, result.copies)
            )
        if not problem.label.noise:
            cells["clean_loss"] = result.loss
        elif target and len(found) == 1:
            cells["clean_loss"] = loss_and_gradient(setting, target.neuron, result.neuron)[0]
        return cells


def _distance(found: list[tuple[float, ...]], truth: Network) -> float:
    """The root-mean-square error of a weight, from each true neuron to the nearest one found."""
    return _size(distances(truth.weights, np.array(found)).min(axis=1)) / truth.dimension**0.5


def _size(values: Any) -> float:
    return float(np.sqrt(np.mean(values**2)))
