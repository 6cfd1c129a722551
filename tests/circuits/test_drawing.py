import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import XGate
from qiskit.circuit.random import random_circuit

import qpn
from qpn.circuits.diagram import diagram

NAMES = ["rain", "$a_1^{", "größe & 50%", r"\oops|~#"]
FORMULA = qpn.Formula([(1, -2), (3, 4)], names=NAMES)
SMALL = qpn.random_neuron(2, inputs={"bits": 3}, seed=1)


def texts(circuit, **options):
    figure = qpn.draw_circuit(circuit, **options)
    figure.draw_without_rendering()
    for text in figure.axes[0].texts:
        assert all(figure.bbox.contains(*corner) for corner in text.get_window_extent().corners())
    return [text.get_text() for text in figure.axes[0].texts]


def marks(circuit):
    return [mark for row in diagram(circuit, 0).rows for column in row for mark in column]


@pytest.mark.parametrize("dimension", [4, 16, 125])
def test_a_wide_circuit_fits_a_page(dimension):
    circuit = qpn.circuits.fourier_circuit(qpn.random_neuron(dimension, seed=1))
    assert max(qpn.draw_circuit(circuit).get_size_inches()) < 6
    shown = texts(circuit)
    assert {"x0", f"x{dimension - 1}", f"y{dimension - 1}", "flag"} <= set(shown)
    assert shown.count("load") == shown.count("Fourier") == min(dimension, 5)
    assert sum(len(wire.qubits) for wire in diagram(circuit, 0).wires) == circuit.num_qubits


def test_every_kind_of_shift_test_shows_its_shift():
    line, dynamic = qpn.circuits.Style(line=True), qpn.circuits.Style(dynamic=True)
    for circuit in (
        *(qpn.circuits.shift_test_circuit(SMALL, -3, 1, style=s) for s in (None, line, dynamic)),
        qpn.fault_tolerant_circuit(SMALL, "shift-test", coordinates=1, shift=-3),
    ):
        assert "Shift test of x1, T = -3" in texts(circuit)
    own = QuantumCircuit(4)
    own.append(qpn.circuits.ShiftTestGate(3, 5), own.qubits)
    own.append(qpn.circuits.HadamardTestGate(qpn.circuits.ShiftGate(3, 6)), own.qubits)
    assert {"shift test, T = 5", "test of shift, T = 6"} <= set(texts(own))


def test_a_formulas_names_stay_text():
    for circuit in (qpn.dnf_circuit(FORMULA), qpn.fault_tolerant_dnf_circuit(FORMULA)):
        assert set(NAMES) <= set(texts(circuit, decompose=1))
    assert {"rain", f"{NAMES[3]} … x99", "x100"} <= set(texts(qpn.dnf_circuit(FORMULA.padded(100))))


def test_controls_conditions_and_measurements_are_told_apart():
    circuit = QuantumCircuit(3, 2)
    circuit.append(XGate().control(2, ctrl_state=1), [2, 0, 1])
    circuit.measure(0, 1)
    with circuit.if_test((circuit.clbits[1], 0)):
        circuit.rx(0.25, 2)
    circuit.ecr(2, 1)
    circuit.measure(2, 0)
    assert [(m.shape, m.text, m.wires, m.controls) for m in marks(circuit)] == [
        ("not", "", [1], {2: True, 0: False}),
        ("meter", "c[1]", [0], {}),
        ("box", "Rx(0.25)\nif not c[1]", [2], {}),
        ("box", "ECR\non q[2], q[1]", [2, 1], {}),
        ("meter", "", [2], {}),
    ]
    assert [wire.outcome for wire in diagram(circuit, 0).wires] == ["", "", "c[0]"]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 7), st.integers(1, 12), st.integers(0, 1000))
def test_each_wire_keeps_its_gates_in_order_and_none_overlap(qubits, depth, seed):
    circuit = random_circuit(qubits, depth, max_operands=min(qubits, 3), seed=seed)
    drawn = [{*mark.wires, *mark.controls} for mark in marks(circuit)]
    gates = [{circuit.find_bit(qubit).index for qubit in gate.qubits} for gate in circuit.data]
    for wire in range(qubits):
        assert [on for on in drawn if wire in on] == [on for on in gates if wire in on]
    for column in (column for row in diagram(circuit, 0).rows for column in row):
        covered = [wire for mark in column for wire in mark.span]
        assert len(covered) == len(set(covered))


def test_a_pdf_embeds_no_type_3_font(tmp_path):
    qpn.export_circuit(qpn.dnf_circuit(FORMULA), path := tmp_path / "c.pdf")
    assert b"/FontFile2" in path.read_bytes()
    assert b"/Type3" not in path.read_bytes()


def test_latex_has_a_full_grid_and_escapes_names(tmp_path):
    qpn.export_circuit(qpn.dnf_circuit(FORMULA), path := tmp_path / "c.tex", overwrite=False)
    qpn.export_circuit(qpn.dnf_circuit(FORMULA), path, decompose=1, overwrite=False)
    rows = [line for line in path.read_text().splitlines() if line.startswith(r"\lstick")]
    assert len({len(re.findall(r"(?<!\\)&", row)) for row in rows[:7]}) == 1
    assert r"\& 50\%" in rows[2]
    assert r"\oops" not in rows[3]


def test_latex_compiles(tmp_path):
    packages = ["kpsewhich", "quantikz.sty", "standalone.cls", "lmodern.sty"]
    if not shutil.which("pdflatex") or subprocess.run(packages, check=False).returncode:
        pytest.skip("needs LaTeX with quantikz")
    qpn.export_circuit(qpn.dnf_circuit(FORMULA), tmp_path / "c.tex", decompose=1)
    subprocess.run(["pdflatex", "-halt-on-error", "c.tex"], cwd=tmp_path, check=True, input=b"")
    assert (tmp_path / "c.pdf").stat().st_size > 1000
