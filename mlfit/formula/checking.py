"""Checks that an expression uses only known functions, and resolves its names to columns."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from mlfit import limits
from mlfit.errors import counted, quoted, suggestion
from mlfit.formula.functions import DATE_FUNCTIONS, FUNCTIONS, function_of, is_membership
from mlfit.formula.syntax import COMPARISON, CONSTANTS, MistakeError, Node

Resolve: TypeAlias = Callable[[Node], Node]  # from a name to a column or a constant

TERM_FUNCTIONS = ("factor", "C", "poly", "ns")

_ALTERNATIVES = {
    "offset": "Name its column with --offset or, for a logarithm, --exposure.",
    "cbind": "Make the successes the target, and name their total with --trials.",
    "relevel": "Give --reference COLUMN=LEVEL.",
    "scale": "Give --standardize, which scales every feature for a penalty.",
    "bs": "A spline is ns(x, 4).",
    "s": "A spline is ns(x, 4).",
    "ln": "The natural logarithm is log(x).",
}


def as_saved(node: Node) -> Node:
    """Resolves the names of an expression that was spelled exactly."""
    return replace(node, kind="number" if node.kind == "name" and node.value in CONSTANTS else "column")


def checked(node: Node, resolve: Resolve, depth: int = 0) -> Node:
    """The tree with its names resolved, and without I()."""

    def inner(operand: Node) -> Node:
        return checked(operand, resolve, depth + 1)

    if depth > limits.FORMULA_DEPTH:
        raise MistakeError(f"this is nested over the limit of {limits.FORMULA_DEPTH} deep.", node)
    if node.kind in ("name", "column"):
        return resolve(node)
    if node.kind == "number" and math.isfinite(node.number):
        return node
    if node.is_call("I"):
        return inner(*_arguments(node, 1))
    if node.is_call("is.na", *DATE_FUNCTIONS):
        column = inner(*_arguments(node, 1))
        if column.kind != "column":
            raise MistakeError(f"{node.value}() takes the name of a column.", node)
        return replace(node, operands=(column,))
    if is_membership(node):
        left, right = inner(node.operands[0]), node.operands[1]
        if any(map(is_membership, node.operands[0].walk())):
            raise MistakeError("%in% cannot test the outcome of another %in%.", node)
        members = right.operands if right.is_call("c") else (right,)
        members = tuple(_compared(member, left, inner) for member in members)
        return replace(node, operands=(left, replace(right, kind="call", value="c", operands=members)))
    if node.precedence == COMPARISON:
        left, right = (side if side.kind == "string" else inner(side) for side in node.operands)
        return replace(node, operands=(_compared(left, right, lambda it: it), _compared(right, left, lambda it: it)))
    if function := function_of(node):
        return replace(node, operands=tuple(map(inner, _arguments(node, function.arguments))))
    raise MistakeError(_fault(node), node)


def _compared(node: Node, other: Node, check: Callable[[Node], Node]) -> Node:
    if node.kind != "string":
        return check(node)
    if other.kind != "column":
        raise MistakeError(_fault(node), node)
    return node


def _arguments(node: Node, count: int) -> tuple[Node, ...]:
    if len(node.operands) != count:
        raise MistakeError(f"{node.value}() takes {counted(count, 'argument')}.", node)
    return node.operands


def _fault(node: Node) -> str:
    if node.kind == "string":
        return "a string can only be compared with a column. A column's name goes in `backticks`."
    if node.kind == "number":
        return "this number is too large."
    if node.kind == "keyword":
        return f"there is no argument {quoted(node.value)}. To compare, write ==."
    if node.kind == "operator":
        return f"{node.value} has no meaning in arithmetic."
    if node.is_call(*TERM_FUNCTIONS):
        return f"{node.value}() makes a term of a formula, and cannot be part of an expression."
    hint = _ALTERNATIVES.get(node.value) or suggestion(node.value, [*TERM_FUNCTIONS, "I", "is.na", *FUNCTIONS])
    return f"there is no function {quoted(node.value)}. {hint}"
