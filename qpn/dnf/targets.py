"""What a run of `learn_dnf` is to learn: how a folder holds it, and which oracle guards it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qpn.backends.base import Backend
from qpn.circuits.box import Box
from qpn.circuits.reading import qpy_bytes
from qpn.core.folder import Files, RunFolder
from qpn.dnf.boxed import BoxedDnfOracle, formula_box
from qpn.dnf.formats.dimacs import dimacs_text
from qpn.dnf.formats.reading import load_dnf
from qpn.dnf.oracle import DnfOracle, SamplingOracle, specified_share
from qpn.errors import KeyFault
from qpn.model.arrays import Floats
from qpn.model.circuit_target import CircuitTarget
from qpn.model.formula import Formula
from qpn.model.product import as_probabilities

FORMULA_FILE, _CIRCUIT_FILE = "formula.dnf", "state.qpy"


@dataclass(frozen=True)
class KnownFormula:
    """qpn builds the oracle, so it can add noise or answer membership queries."""

    formula: Formula
    noise: float = 0.0
    membership: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.formula.names

    def distribution(self, probabilities: ArrayLike | None) -> Floats:
        chances = self.formula.distribution(probabilities)
        specified_share(self.formula, chances)
        return chances

    def options(self) -> dict[str, Any]:
        formula, given = self.formula, {"noise": self.noise, "membership": self.membership}
        unspecified = {"off_set": formula.off_set, "dont_cares": formula.dont_cares}
        return {k: v for k, v in given.items() if v} | (unspecified if formula.is_partial else {})

    def files(self) -> Files:
        return {FORMULA_FILE: dimacs_text(self.formula)}

    def oracle(self, probabilities: Floats, backend: Backend, **options: Any) -> SamplingOracle:
        options |= {"noise": self.noise, "membership": self.membership}
        return DnfOracle(self.formula, probabilities, backend, **options)


@dataclass(frozen=True)
class BoxedFormula:
    """The user prepares the state."""

    box: Box

    @property
    def names(self) -> tuple[str, ...]:
        return Formula([], self.box.sizes["x"]).names

    def distribution(self, probabilities: ArrayLike | None) -> Floats:
        return as_probabilities(probabilities, self.box.sizes["x"])

    def options(self) -> dict[str, Any]:
        return {"circuit": self.box.circuit is not None}

    def files(self) -> Files:
        if self.box.circuit is None:
            return {}
        circuit = self.box.empty_circuit("state")
        self.box.write(circuit, circuit.qubits)
        return {_CIRCUIT_FILE: qpy_bytes(circuit)}

    def oracle(self, probabilities: Floats, backend: Backend, **options: Any) -> SamplingOracle:
        return BoxedDnfOracle(self.box, probabilities, backend, **options)


DnfTarget = KnownFormula | BoxedFormula


def as_target(
    given: Formula | CircuitTarget | QuantumCircuit, noise: float, membership: bool
) -> DnfTarget:
    if isinstance(given, Formula):
        return KnownFormula(given, noise, membership)
    if noise:
        raise KeyFault({"noise": "qpn adds none to your own state. Leave it out."})
    if membership:
        raise KeyFault({"membership": "copies of a state answer no such query. Leave it out."})
    return BoxedFormula(formula_box(given))


def saved_target(folder: RunFolder) -> DnfTarget:
    asked = folder.manifest["options"]
    if "circuit" in asked:
        circuit = folder.path / _CIRCUIT_FILE if asked["circuit"] else None
        target = CircuitTarget(circuit=circuit, dimension=len(asked["names"]))
        return BoxedFormula(formula_box(target))
    saved = load_dnf(folder.path / FORMULA_FILE)
    unspecified = {key: asked[key] for key in ("off_set", "dont_cares") if key in asked}
    formula = Formula(saved.terms, saved.variables, asked["names"], **unspecified)
    return KnownFormula(formula, asked.get("noise", 0.0), asked.get("membership", False))
