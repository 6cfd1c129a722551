import pytest
import sympy
from hypothesis import given
from support.formulas import formulas, rows_of, truth
from sympy.logic.boolalg import Xnor

from qpn.errors import InputError, TooLargeError
from qpn.files.dimacs import dimacs_text, parse_dimacs
from qpn.files.formula import load_dnf, read_probabilities
from qpn.files.formula_expression import parse_expression

TERMS = ((1, -2), (3,))
TWO_OUTPUTS = ".i 3\n.o 2\n.ilb a b c\n.ob f g\n10- 1~\n--1 11\n0-- -0\n"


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
        ("p dnf 3 1\nw 1 0.3\n1 0\n", "f.dnf", "line 2: .* weights"),
        ("1 2 0\n", "f.dnf", "line 1: a term comes before the header"),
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


def test_probabilities_are_typed_or_saved(tmp_path):
    assert read_probabilities("0.25,.5, 75%") == [0.25, 0.5, 0.75]
    (tmp_path / "p.csv").write_text("probability\n0.25\n\n1 # always\n")
    assert read_probabilities(str(tmp_path / "p.csv")) == [0.25, 1]
    for text in ("0,25", "0,1", "0,5;0,1"):
        with pytest.raises(InputError, match="decimal point"):
            read_probabilities(text)
