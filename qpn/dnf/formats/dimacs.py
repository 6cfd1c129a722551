"""DIMACS `p dnf` files: a header, any weights, then each term as its literals and a closing 0."""

import math
import re

from qpn.errors import InputError
from qpn.model.formula import Formula, check_size

HEADER = re.compile(r"^[^\S\n]*p[^\S\n]+[a-z]*nf\b", re.IGNORECASE | re.MULTILINE)
_COUNTS = re.compile(r"p\s+dnf\s+(\d{1,18})\s+(\d{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
_WEIGHT = re.compile(r"(?:w|c\s+p\s+weight)[\s,;]+([-+]?\d.*)", re.IGNORECASE)


def parse_dimacs(text: str) -> Formula:
    """The formula in a DIMACS text. Lines above the header are a title, and are skipped."""
    variables, promised, last = 0, None, 0
    terms: list[list[int]] = []
    term: list[int] = []
    weights: dict[int, float] = {}
    literals = 0
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip().replace("\N{MINUS SIGN}", "-")
        if line.startswith("%") and promised == len(terms):
            break  # SATLIB's files end so.
        if promised is not None and (weight := _WEIGHT.fullmatch(line)):
            _read_weight(weight[1], weights, variables, number)
            continue
        if not line or (line[0] in "cC%" and not _WEIGHT.match(line)):
            continue
        last = number
        words = re.split(r"[\s,;]+", line.strip(",; \t"))
        if promised is None:
            if HEADER.match(line):
                variables, promised = _read_header(" ".join(words), number)
            elif all(map(_LITERAL.fullmatch, words)) or _WEIGHT.match(line):
                raise InputError(
                    f"line {number}: a term or a weight comes before the header. Start the file "
                    "with 'p dnf VARIABLES TERMS'."
                )
            continue
        literals += len(words) - words.count("0")
        check_size(variables, literals)
        for word in filter(None, words):
            if literal := _read_literal(word, variables, number):
                term.append(literal)
            elif len(terms) == promised:
                raise InputError(
                    f"line {number}: the header promises {promised} terms, and this is one more. "
                    "Correct the header, or remove the term."
                )
            else:
                terms.append(term)
                term = []
    if promised is None:
        raise InputError("has no header. Start the file with 'p dnf VARIABLES TERMS'.")
    if term or len(terms) < promised:
        raise InputError(
            f"line {last}: the file ends {'inside a term, ' * bool(term)}after {len(terms)} of "
            f"{promised} terms, so it may be cut off. End each term with 0, and check the header."
        )
    chances = [_probability(weights, k) for k in range(1, variables + 1)] if weights else None
    return Formula(terms, variables, probabilities=chances)


def read_number(word: str, line: int) -> float:
    """A decimal, a fraction or a percentage."""
    top, slash, bottom = re.sub("%$", "/100", word).partition("/")
    try:
        return float(top) / float(bottom if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(
            f"line {line}: {word[:20]!r} is not a number. Write it as 0.25, 1/4 or 25%."
        ) from None


def dimacs_text(formula: Formula) -> str:
    """The text that `parse_dimacs` reads back. It holds the terms alone."""
    lines = [" ".join(map(str, (*term, 0))) for term in formula.terms]
    return "\n".join([f"p dnf {formula.variables} {len(lines)}", *lines, ""])


def _read_header(line: str, number: int) -> tuple[int, int]:
    if "cnf" in line.lower():
        raise InputError(
            f"line {number}: this is a CNF file, and qpn learns DNFs. To learn its negation, "
            "write 'p dnf' and flip the sign of every literal."
        )
    counts = _COUNTS.fullmatch(line)
    if counts is None or int(counts[1]) == 0:
        raise InputError(
            f"line {number}: write the header as 'p dnf VARIABLES TERMS', with at least 1 variable."
        )
    check_size(int(counts[1]), int(counts[2]))  # Each term is taken to have a literal.
    return int(counts[1]), int(counts[2])


def _read_weight(text: str, weights: dict[int, float], variables: int, number: int) -> None:
    words = re.split(r"[\s;]+|,\s+", text.rstrip(",; \t"))
    literal = _read_literal(words[0], variables, number)
    if not literal or literal in weights or len(words) < 2 or words[2:] not in ([], ["0"]):
        raise InputError(f"line {number}: write 'w LITERAL WEIGHT', once for each literal.")
    weights[literal] = read_number(words[1], number)
    if not 0 <= weights[literal] < math.inf:
        raise InputError(f"line {number}: the weight is {words[1]}. Give one from 0 to 1.")


def _probability(weights: dict[int, float], variable: int) -> float:
    """A literal with no weight has what its negation leaves of 1, and with neither it has 1/2."""
    true = weights.get(variable, 1 - weights.get(-variable, 0.5))
    false = weights.get(-variable, 1 - true)
    if min(true, false) < 0 or true + false == 0:
        raise InputError(
            f"the weights of variable {variable} give no probability. Write one from 0 to 1."
        )
    return true / (true + false)


def _read_literal(word: str, variables: int, number: int) -> int:
    if not _LITERAL.fullmatch(word):
        raise InputError(
            f"line {number}: {word[:20]!r} is not a literal. Write whole numbers, such as "
            "'1 -2 0', and start a comment line with c."
        )
    if abs(int(word)) > variables:
        raise InputError(
            f"line {number}: literal {word} is out of range, as the header declares {variables} "
            "variables. Correct the literal or the header."
        )
    return int(word)
