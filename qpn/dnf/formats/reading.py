"""Reading a formula, and the probabilities of its variables."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from qpn.arguments import checked
from qpn.dnf.formats import dimacs, pla, trees, truth_tables
from qpn.dnf.formats.expression import from_sympy, parse_expression
from qpn.errors import InputError
from qpn.model.formula import Formula
from qpn.text import FilePath, blaming, read_text

_ENDINGS = (".dnf", ".dimacs", ".cnf", ".pla", ".expr", ".csv", ".tsv")


def is_formula_file(path: FilePath) -> bool:
    """Whether the name of a file marks it as a formula."""
    return Path(path).suffix.lower() in _ENDINGS


@checked
def load_dnf(
    source: Any, *, output: int | str | None = None, variables: int | None = None
) -> Formula:
    """A formula from a file, an expression, a decision tree, a truth table or a function.

    A file's header tells its format. An expression is parsed, and never run.

    Args:
        source: The path of a DIMACS, PLA, expression or CSV file; a SymPy expression, in which
            x1, x2, ... keep their numbers and other names are sorted; a fitted
            `DecisionTreeClassifier` of scikit-learn, whose second class is true; 2^n values with
            x1 changing slowest; rows of inputs and outputs; or a function of bits.
        output: One of a table's or a PLA's outputs, by its name or its number from 1.
        variables: Their number, for a function that takes all bits as one tuple.

    Returns:
        The formula, which has the same value on every input.

    Raises:
        InputError: If the source is damaged, too large, or none of these.

    Example:
        >>> import qpn
        >>> print(qpn.load_dnf(lambda a, b, c: a and (b or not c)))
        (a & b) | (a & ~c)
    """
    if callable(source) and not hasattr(source, "free_symbols"):
        return truth_tables.from_function(source, variables)
    if variables is not None:
        raise InputError("variables: is only for a function. Add irrelevant ones with padded().")
    if isinstance(source, Formula):
        return source
    if hasattr(source, "free_symbols"):
        return from_sympy(source)
    if hasattr(source, "predict"):
        return trees.from_tree(source)
    if isinstance(source, list | tuple) or hasattr(source, "__array__"):
        return truth_tables.from_array(source, output)
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"cannot read a formula from a {type(source).__name__}. Give a path, a SymPy "
            "expression, a decision tree, a truth table or a function."
        )
    text, ending = read_text(source), Path(source).suffix.lower()
    with blaming(source):
        if ending in (".csv", ".tsv"):
            return truth_tables.parse_table(text, output)
        is_dimacs = dimacs.HEADER.search(text)
        if pla.HEADER.search(text) or (ending == ".pla" and not is_dimacs):
            return pla.parse_pla(text, output)
        if output not in (None, 1, "1"):
            raise InputError(f"has no output {output!r}: only a table has several. Leave it out.")
        if is_dimacs or (ending in (".dnf", ".dimacs", ".cnf") and not re.search("[&|~^]", text)):
            return dimacs.parse_dimacs(text)
        return parse_expression(text)


def read_probabilities(source: FilePath) -> list[float]:
    """Probabilities as typed on the command line: numbers with commas, or a file of numbers."""
    if isinstance(source, str) and re.fullmatch(r"[-+\s.\[]*\d[-+\d\s.,;eE%/\]]*", source):
        with blaming("probabilities"):
            return _numbers(source)
    text = read_text(source)
    with blaming(source):
        return _numbers(text)


def _numbers(text: str) -> list[float]:
    values: list[float] = []
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip()
        if not values and not re.match(r"""["'\[\s]*[-+.\d]|(?i:nan|inf)\b""", line):
            continue  # A title, or a column's heading.
        if "." not in text and re.search(r"\b0,(\d\d|[2-9]|1$|1[;\s])", line):
            raise InputError(f"line {number}: write a decimal point, not a comma.")
        words = re.findall(r"""[^\s,;"'\[\]]+""", re.sub(r"\s(?=[/%])|(?<=/)\s", "", line))
        values += [dimacs.read_number(word, number) for word in words]
    if not values:
        raise InputError("holds no number. Write one probability for each variable.")
    return values
