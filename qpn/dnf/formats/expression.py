"""Boolean expressions in SymPy's notation, as text or as SymPy objects.

Text is parsed and never evaluated, so a file cannot run code.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

from qpn.errors import InputError, TooLargeError
from qpn.model.formula import Formula, check_size

_Terms = dict[frozenset[int], None]
_MOST_PRODUCTS = 2**16
# All steps of an expansion together may hold this many times a formula's literals, as XOR needs.
_WORKING_ROOM = 3
_OPERATORS = {
    ast.BitAnd: "And", ast.And: "And", ast.BitOr: "Or", ast.Or: "Or", ast.BitXor: "Xor",
    ast.RShift: "Implies", ast.LShift: "Implies", ast.Invert: "Not", ast.Not: "Not",
}  # fmt: skip
_ARITIES = {"And": 0, "Or": 0, "Xor": 0, "Nand": 0, "Nor": 0, "Xnor": 0, "Equivalent": 0,
            "Not": 1, "Implies": 2, "ITE": 3}  # fmt: skip
_NOTATION = "Write names joined by ~, &, |, ^ and brackets, such as (a & ~b) | c."


@dataclass(frozen=True, eq=False)
class _Node:
    operator: str
    operands: tuple["_Node | str", ...] = ()


_TRUE, _FALSE = _Node("And"), _Node("Or")


def parse_expression(text: str) -> Formula:
    """The DNF of an expression, which may span lines and hold # comments."""
    names: set[str] = set()
    lines = [line.partition("#")[0] for line in text.rstrip().split("\n")]
    if not "".join(lines).strip():
        raise InputError(f"holds comments, but no expression. {_NOTATION}")
    check_size(1, sum(line.count(mark) for line in lines for mark in "&|^,"))
    try:
        return _expand(_from_python(_parse_terms("\n".join(lines)), names), names)
    except SyntaxError as error:
        line = len(lines) if "never closed" in error.msg else min(error.lineno or 1, len(lines))
        raise InputError(
            f"line {line}: this is no DIMACS or PLA header, and no whole expression. {_NOTATION}"
        ) from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None


def _parse_terms(text: str) -> ast.expr:
    """Python's parser nests a chain of | too deeply for a long DNF, but keeps `or` flat."""
    if not re.search(r"\b(and|not)\b", text):  # These bind between | and `or`.
        text = text.replace("|", " or ")
    return ast.parse(f"({text}\n)", mode="eval").body


def from_sympy(expression: Any) -> Formula:
    """The DNF of a SymPy expression."""
    names: set[str] = set()

    @cache
    def convert(part: Any) -> _Node | str:
        operator = type(part).__name__
        if getattr(part, "is_Symbol", False):
            names.add(part.name)
            return part.name
        if operator in ("BooleanTrue", "BooleanFalse"):
            return _TRUE if part else _FALSE
        if operator not in _ARITIES:
            raise InputError(f"{operator} is not a Boolean operation. {_NOTATION}")
        return _Node(operator, tuple(map(convert, part.args)))

    try:
        return _expand(convert(expression), names)
    except RecursionError:
        raise _too_deep() from None


def _too_deep() -> TooLargeError:
    return TooLargeError("the expression is too long or too deeply nested. Write it as DIMACS.")


def _from_python(tree: ast.expr, names: set[str]) -> _Node | str:
    operator: str | None = _OPERATORS.get(type(getattr(tree, "op", tree)))
    operands: list[ast.expr] = []
    match tree:
        case ast.Constant(value=int(0 | 1) as value):
            return _TRUE if value else _FALSE
        case ast.Name(id=name):
            if name.lower() in ("true", "false"):
                return _TRUE if name.lower() == "true" else _FALSE
            names.add(name)
            return name
        case ast.UnaryOp():
            operands = [tree.operand]
        case ast.BoolOp():
            operands = tree.values
        case ast.BinOp(op=ast.LShift()):
            operands = [tree.right, tree.left]
        case ast.BinOp():
            # A long chain leans left, so walk it in a loop.
            left, operands = tree.left, [tree.right]
            while operator != "Implies" and isinstance(left, ast.BinOp) and left.op == tree.op:
                operands.append(left.right)
                left = left.left
            operands = [left, *reversed(operands)]
        case ast.Call(func=ast.Name(id=name), keywords=[]) if tree.args:
            operator = next((known for known in _ARITIES if known.lower() == name.lower()), None)
            operands = tree.args
    if operator is None or _ARITIES[operator] not in (0, len(operands)):
        shown = ast.unparse(tree)[:40]
        raise InputError(f"line {tree.lineno}: {shown!r} is not Boolean. {_NOTATION}")
    return _Node(operator, tuple(_from_python(operand, names) for operand in operands))


def _number(names: set[str]) -> list[str]:
    """x1, x2, ... keep their numbers, gaps included. Other names are sorted, a2 before a10."""
    if all(re.fullmatch("x[1-9][0-9]{0,8}", name) for name in names):
        count = max((int(name[1:]) for name in names), default=1)
        check_size(count)
        return [f"x{number}" for number in range(1, count + 1)]
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda m: m[0].zfill(20), name), name))


def _expand(root: _Node | str, names: set[str]) -> Formula:
    ordered = _number(names)
    numbers, made = {name: number for number, name in enumerate(ordered, 1)}, 0

    @cache
    def terms(node: _Node | str, value: bool) -> _Terms:
        """The terms on which `node` has `value`."""
        nonlocal made
        if isinstance(node, str):
            return {frozenset([numbers[node] if value else -numbers[node]]): None}
        if node.operator in ("And", "Or"):
            parts = [terms(operand, value) for operand in node.operands]
            if (node.operator == "And") != value:
                return {term: None for part in parts for term in part}
            product = _all(parts)
            check_size(1, (made := made + _literals(product)) // _WORKING_ROOM)
            return product
        if node.operator == "Not":
            return terms(node.operands[0], not value)
        if node.operator == "ITE" and not value:
            # Negating its terms instead would multiply them out, for a square of their number.
            test, then, otherwise = map(_negated, node.operands)
            return terms(_Node("ITE", (test, otherwise, then)), True)
        return terms(simpler(node), value)

    simpler = cache(_rewrite)
    return Formula(terms(root, True), len(ordered), ordered)


def _negated(operand: _Node | str) -> _Node:
    return _Node("Not", (operand,))


def _rewrite(node: _Node) -> _Node | str:
    """The same function, one step nearer to And, Or and Not."""
    operands = node.operands
    match node.operator:
        case "Xor":
            return reduce(lambda rest, new: _Node("ITE", (new, _negated(rest), rest)), operands)
        case "Implies":
            return _Node("Or", (_negated(operands[0]), operands[1]))
        case "Equivalent":
            return _Node("Or", (_Node("And", operands), _Node("Nor", operands)))
        case "ITE":
            test, then, otherwise = operands
            branches = _Node("And", (test, then)), _Node("And", (_negated(test), otherwise))
            return _Node("Or", branches)
    return _negated(_Node({"Nand": "And", "Nor": "Or", "Xnor": "Xor"}[node.operator], operands))


def _literals(terms: _Terms) -> int:
    return sum(map(len, terms))


def _all(parts: Sequence[_Terms]) -> _Terms:
    product: _Terms = {frozenset(): None}
    for part in sorted(parts, key=len):
        if len(product) * len(part) > _MOST_PRODUCTS:
            raise TooLargeError(
                f"the expression's DNF passes {_MOST_PRODUCTS:,} terms. Use a smaller one."
            )
        check_size(1, len(part) * _literals(product) + len(product) * _literals(part))
        negations = {term: frozenset(-literal for literal in term) for term in part}
        product = {a | b: None for a in product for b in part if a.isdisjoint(negations[b])}
    return product
