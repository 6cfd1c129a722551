"""DIMACS `p dnf` files: a header, then each term as its literals and a closing 0."""

import re

from qpn.errors import InputError
from qpn.model.formula import Formula, check_size

HEADER = re.compile(r"^[^\S\n]*p[^\S\n]+[a-z]*nf\b", re.IGNORECASE | re.MULTILINE)
_COUNTS = re.compile(r"p\s+dnf\s+(\d{1,18})\s+(\d{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


def parse_dimacs(text: str) -> Formula:
    """The formula in a DIMACS text. Lines above the header are a title, and are skipped."""
    variables, promised, last = 0, None, 0
    terms: list[list[int]] = []
    term: list[int] = []
    literals = 0
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip().replace("\N{MINUS SIGN}", "-")
        if line.startswith("%") and promised == len(terms):
            break  # SATLIB's files end so.
        if not line or line[0] in "cC%":
            continue
        last = number
        words = re.split(r"[\s,;]+", line.strip(",; \t"))
        if promised is None:
            if HEADER.match(line):
                variables, promised = _read_header(" ".join(words), number)
            elif all(map(_LITERAL.fullmatch, words)):
                raise InputError(
                    f"line {number}: a term comes before the header. Start the file with "
                    "'p dnf VARIABLES TERMS'."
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
    return Formula(terms, variables)


def dimacs_text(formula: Formula) -> str:
    """The text that `parse_dimacs` reads back. It has no place for names."""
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
    check_size(int(counts[1]))
    return int(counts[1]), int(counts[2])


def _read_literal(word: str, variables: int, number: int) -> int:
    if word.lower() == "w":
        raise InputError(
            f"line {number}: qpn does not read weights from the formula's file. Remove the 'w' "
            "lines, and give the weights as probabilities."
        )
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
