import re

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from support.formulas import formulas, rows_of, truth
from sympy.logic.boolalg import Xnor

from qpn.dnf.formats.dimacs import dimacs_text, parse_dimacs
from qpn.dnf.formats.expression import parse_expression
from qpn.dnf.formats.pla import parse_pla
from qpn.dnf.formats.reading import load_dnf, read_probabilities
from qpn.errors import InputError, TooLargeError

TERMS = ((1, -2), (3,))
TWO_OUTPUTS = ".i 3\n.o 2\n.ilb a b c\n.ob f g\n10- 1~\n--1 11\n0-- 00\n"


@pytest.fixture
def load(tmp_path):
    def saved(text, name="formula.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        return load_dnf(tmp_path / name, **options)

    return saved


@pytest.mark.parametrize(
    "text",
    [
        "p dnf 3 2\n1 -2 0\n3 0",
        "\ufeffc comment\r\nP DNF 3 2\r\n\r\n1\t-2 0\r\n+3 0\r\n",
        "My formula\np  dnf  3  2\n1\n-2 0 3 0\n%\n0\n",
        "p dnf 3 2\n1, \u22122, 0\n3;0 # the last\n",
        "\n.i 3\n.o 1\n.p 2\n10- 1\n--1 1\n.e\nanything",
        "A title\n.I 3\n.O 1\n# no count and no end\n1 0 2|1\n--1\t4\n000 0\n",
        ".i 3\n.o 1\n.type fr\n10\n- 1\n--11\n.end\n",
        "# comment\n(x1 & ~x2)\n | x3",
        "x1 and not x2 or x3",
        "Or(And(x1, Not(x2)), x3, false)",
    ],
)
def test_files_as_people_write_them(load, text):
    formula = load(text)
    assert (formula.terms, formula.variables) == (TERMS, 3)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("c x\np cnf 3 1\n1 2 0\n", "f.dnf", "line 2: this is a CNF"),
        ("p dnf 3 2\n1 0\n-4 0\n", "f.dnf", "line 3: literal -4 is out of range"),
        ("p dnf 3 2\n1 0\n2 3", "f.dnf", "line 3: the file ends inside a term"),
        ("p dnf 3 3\n1 0\n2 0\n", "f.dnf", "line 3: .* 2 of 3 terms"),
        ("p dnf 3 1\n1 0\n2 0\n", "f.dnf", "line 3: .* one more"),
        ("p dnf 3\n1 0\n", "f.dnf", "line 1: write the header"),
        ("p dnf 3 1\n1 x 0\n", "f.dnf", "line 2: 'x' is not a literal"),
        ("p dnf 3 1\nw 1 1.3\n1 0\n", "f.dnf", "weights of variable 1 give no probability"),
        ("p dnf 3 1\nw 1 0.3\nw 1 0.4\n1 0\n", "f.dnf", "line 3: .* once for each literal"),
        ("p dnf 3 1\nw 1 1/0\n1 0\n", "f.dnf", "line 2: '1/0' is not a number"),
        ("p dnf 3 1\nw 1 0,3\n1 0\n", "f.dnf", "line 2: '0,3' is not a number"),
        ("p dnf 3 1\nw 4 0.3\n1 0\n", "f.dnf", "line 2: literal 4 is out of range"),
        ("w 1 0.3\np dnf 3 1\n1 0\n", "f.dnf", "line 1: .* weight comes before the header"),
        (".i 2\n.o 1\n.type fr\n1- 1\n00 0\n-1 0\n", "f.pla", "line 4: .* line 6 is false"),
        ("a & 2", "f.expr", "'2' is not Boolean"),
        ("1 2 0\n", "f.dnf", "line 1: a term or a weight comes before the header"),
        ("p dnf 99999999999 1\n1 0\n", "f.dnf", "more than 16,384"),
        (".i 3\n.o 1\n.p 2\n10- 1\n", "f.pla", "line 4: the file ends after 1 rows"),
        (".i 3\n.o 1\n10- 1\n1-", "f.pla", "line 4: the row does not have"),
        (".i 3\n.o 1\n10 1\n101 1\n", "f.pla", "line 3: the row does not have"),
        (".i 3\n.o 1\n1x- 1\n", "f.pla", "line 3: 'x'"),
        (".i 3\n.o 1\n.type esop\n", "f.pla", "line 3: a table of this type"),
        (".mv 3 2 4\n", "f.pla", "line 1: qpn does not read '.mv'"),
        (".i 3\n.o 1\n.ilb a b\n", "f.pla", "line 3: '.ilb'"),
        (".i 3\n.o 1\n", "f.pla", "line 2: .* no rows"),
        ("10- 1\n", "f.pla", "line 1: put '.i INPUTS'"),
        (TWO_OUTPUTS, "f.pla", "has 2 outputs.* f, g"),
        ("a |\n(b &", "f.expr", "line 2"),
        ("a |\nb + 1", "f.expr", r"line 2: 'b \+ 1' is not Boolean"),
        ("print(a)", "f.expr", "is not Boolean"),
        ("# nothing\n", "f.expr", "no expression"),
    ],
)
def test_faults_name_their_line(load, text, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(text, name)


def test_an_output_is_picked_by_name_or_number(load):
    assert load(TWO_OUTPUTS, output="f").terms == load(TWO_OUTPUTS, output=1).terms == TERMS
    assert str(load(TWO_OUTPUTS, output="2")) == "c"
    with pytest.raises(InputError, match="has no output 0"):
        load(TWO_OUTPUTS, output=0)


@pytest.mark.parametrize(
    "weights",
    [
        "w 1 2/3\nw 2 1/4",
        "W -1 1/3 0\nw 2 25%",
        "c p weight 1 4 0\nc p weight -1 2 0\nc p weight 2 0.25 0\nc p weight -2 0.75 0",
    ],
)
def test_weights_are_the_probabilities(load, weights):
    formula = load(f"p dnf 3 2\n{weights}\n1 -2 0\n3 0\n")
    assert formula.terms == TERMS
    assert formula.padded(4).distribution() == pytest.approx([2 / 3, 0.25, 0.5, 0.5])
    assert formula.distribution(0.1).tolist() == [0.1] * 3


@given(
    st.lists(
        st.tuples(st.text("01-", min_size=4, max_size=4), st.sampled_from("10-~")), max_size=6
    ),
    st.sampled_from(["f", "fd", "fr", "fdr"]),
)
def test_a_plas_three_sets_are_those_of_espresso(rows, kind):
    text = "\n".join([f".i 4\n.o 1\n.type {kind}\n.p {len(rows)}", *map(" ".join, rows)])
    marks = [
        {mark for pattern, mark in rows if re.fullmatch(pattern.replace("-", "."), bits)}
        for bits in ("".join(map(str, row)) for row in rows_of(4))
    ]
    if "r" in kind and any({"0", "1"} <= met for met in marks):
        with pytest.raises(InputError, match="is false"):
            parse_pla(text)
        return
    formula = parse_pla(text)
    cared = [
        not ("d" in kind and "-" in met) and ("r" not in kind or bool(met & {"0", "1"}))
        for met in marks
    ]
    assert formula.specifies(rows_of(4) == 1).tolist() == cared
    assert truth(formula).tolist() == [c and "1" in m for c, m in zip(cared, marks, strict=True)]


def test_dont_cares_that_shatter_the_terms_are_refused():
    holes = [f"{'-' * k}1111{'-' * (76 - k)} -" for k in range(0, 80, 4)]
    with pytest.raises(TooLargeError, match="literals"):
        parse_pla("\n".join([".i 80", ".o 1", "-" * 80 + " 1", *holes]))


@given(formulas())
def test_written_formulas_read_back(formula):
    assert parse_dimacs(dimacs_text(formula)) == formula
    again = parse_expression(str(formula)).padded(formula.variables)
    assert (truth(again) == truth(formula)).all()


@pytest.mark.parametrize(
    "text",
    [
        "Xor(a, b, c) & ~d",
        "~(a >> (b & Xor(c, d)))",
        "ITE(a, Nand(b, c), Nor(c, d))",
        "Equivalent(a, b, c) | Xnor(a, d)",
        "(a << b << c) & (c >> d << a)",
        "ITE(a, b, 0) | ITE(c, 1, d)",
    ],
)
def test_expressions_agree_with_sympy(text):
    expression, symbols = sympy.sympify(text, {"Xnor": Xnor}), sympy.symbols("a b c d")
    values = [dict(zip(symbols, map(bool, row), strict=True)) for row in rows_of(4)]
    expected = [bool(expression.subs(given)) for given in values]
    assert (
        truth(load_dnf(expression)).tolist() == truth(parse_expression(text)).tolist() == expected
    )


def test_variables_of_an_expression_are_numbered_predictably():
    assert parse_expression("x10 & x2").terms == ((2, 10),)
    assert parse_expression("b10 & b2 | a").names == ("a", "b2", "b10")


def test_long_expressions_are_read_and_huge_ones_refused():
    assert (
        len(parse_expression(" | ".join(f"(x{k} & x{k + 1})" for k in range(1, 5000))).terms)
        == 4999
    )
    with pytest.raises(TooLargeError):
        parse_expression(" & ".join(f"(a{k} | b{k})" for k in range(40)))
    with pytest.raises(TooLargeError):
        parse_expression("~" * 100_000 + "a")


def test_a_long_xor_has_one_term_for_each_true_row():
    formula = parse_expression("~(" + " ^ ".join("abcdefghijkl") + ")")
    assert len(formula.terms) == 2**11
    assert all(sum(literal > 0 for literal in term) % 2 == 0 for term in formula.terms)


def test_an_expansion_is_refused_before_it_fills_the_memory(monkeypatch):
    def clauses(first):
        return " & ".join(f"(a{k} | b{k})" for k in range(first, first + 6))

    monkeypatch.setattr("qpn.limits.FORMULA_LITERALS", 1000)
    monkeypatch.setattr("qpn.dnf.formats.expression.Formula", lambda terms, *_: terms)
    assert len(parse_expression(" ^ ".join("abcdefg"))) == 64
    for text in (
        " | ".join(clauses(6 * k) for k in range(10)),
        " & ".join([clauses(0), *(f"c{k}" for k in range(20))]),
        "a | " * 1001 + "a",
    ):
        with pytest.raises(TooLargeError, match="literals"):
            parse_expression(text)
    with pytest.raises(TooLargeError, match="literals"):
        parse_dimacs("p dnf 3 1001\n0\n")


def test_a_tables_bits_may_be_written_as_any_number(load):
    text = "a;b;out\n0.00E+00;0;0\n0;1,0;0\n1.00E+00;0;1\n+1;1;0.0\n"
    assert load(text, "table.csv").terms == ((1, -2),)


def test_probabilities_are_typed_or_saved(tmp_path):
    assert read_probabilities("0.25,.5, 75%, 2/3, 1 / 8") == [0.25, 0.5, 0.75, 2 / 3, 0.125]
    (tmp_path / "p.csv").write_text("probability\n0.25\n\n1 # always\n")
    assert read_probabilities(str(tmp_path / "p.csv")) == [0.25, 1]
    for text in ("0,25", "0,1", "0,5;0,1"):
        with pytest.raises(InputError, match="decimal point"):
            read_probabilities(text)
