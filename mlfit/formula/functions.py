"""All that an expression can compute, in NumPy and in SQL.

Every value is a float. A truth is 1 or 0, and NaN is R's NA. In SQL that is NULL, and each function is kept from the
arguments for which a database would raise an error.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.formula.syntax import Node
from mlfit.sql import EXP, GREATER, truth

_TOLERANCE = 1e-4 / 86_400  # in days: more than their rounding up to the year 9999, and less than a millisecond


class Function(NamedTuple):
    arguments: int
    compute: Callable[..., Floats]
    sql: str | None = None
    is_smooth: bool = True
    is_logical: bool = False


def _logical(arguments: int, compute: Callable[..., Floats], sql: str) -> Function:
    return Function(arguments, compute, truth(sql), is_smooth=False, is_logical=True)


def _comparison(compare: Callable[[Floats, Floats], Any], sql: str) -> Function:
    return _logical(2, lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b)), f"{{0}} {sql} {{1}}")


def _not(a: Floats) -> Floats:
    return 1 - np.sign(np.abs(a))


def _and(a: Floats, b: Floats) -> Floats:
    """False if either is, even if the other is unknown."""
    return np.where((a == 0) | (b == 0), 0.0, np.abs(np.sign(a) * np.sign(b)))


def _if_else(test: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))


def _months(days: Floats) -> Floats:
    """The whole months since January 1970."""
    months = np.floor(np.nan_to_num(days) + _TOLERANCE).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, months.astype(np.int64))


def _logarithm(compute: Callable[[Floats], Floats], sql: str) -> Function:
    return Function(1, compute, f"CASE WHEN {{0}} > 0 THEN {sql} END")


DATE_FUNCTIONS = {
    "days": Function(1, np.positive),
    "year": Function(1, lambda days: 1970 + _months(days) // 12, is_smooth=False),
    "month": Function(1, lambda days: 1 + _months(days) % 12, is_smooth=False),
    # Day 0 was a Thursday.
    "weekday": Function(1, lambda days: 1 + np.floor(days + _TOLERANCE + 3) % 7, is_smooth=False),
    "hour": Function(1, lambda days: np.floor(24 * (days + _TOLERANCE)) % 24, is_smooth=False),
}
FUNCTIONS = {
    "log": _logarithm(np.log, "ln({0})"),
    "log2": _logarithm(np.log2, "ln({0}) / ln(2e0)"),
    "log10": _logarithm(np.log10, "ln({0}) / ln(10e0)"),
    # Goldberg, "What every computer scientist should know about floating-point arithmetic", 1991, theorem 4.
    "log1p": Function(
        1, np.log1p, "CASE WHEN 1 + {0} = 1 THEN {0} WHEN {0} > -1 THEN {0} * ln(1 + {0}) / (1 + {0} - 1) END"
    ),
    "exp": Function(1, np.exp, EXP),
    "sqrt": Function(1, np.sqrt, "CASE WHEN {0} >= 0 THEN sqrt({0}) END"),
    "abs": Function(1, np.abs, "abs({0})"),
    "sin": Function(1, np.sin, "sin({0})"),
    "cos": Function(1, np.cos, "cos({0})"),
    "floor": Function(1, np.floor, "floor({0})", is_smooth=False),
    "pmin": Function(2, np.minimum, "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END"),
    "pmax": Function(2, np.maximum, GREATER),
    "ifelse": Function(3, _if_else, "CASE WHEN {0} <> 0 THEN {1} WHEN {0} = 0 THEN {2} END"),
    **DATE_FUNCTIONS,
}
_PREFIXES = {
    "-": Function(1, np.negative, "(- {0})"),
    "+": Function(1, np.positive, "{0}"),
    "!": _logical(1, _not, "{0} = 0"),
}
_POWER = "CASE WHEN {0} > 0 OR {0} = 0 AND {1} >= 0 OR {0} < 0 AND {1} = floor({1}) THEN power({0}, {1}) END"
OPERATORS = {
    "+": Function(2, np.add, "({0} + {1})"),
    "-": Function(2, np.subtract, "({0} - {1})"),
    "*": Function(2, np.multiply, "({0} * {1})"),
    "/": Function(2, np.divide, "({0} / NULLIF({1}, 0))"),
    "^": Function(2, np.power, _POWER),
    "%/%": Function(2, lambda a, b: np.floor(a / b), "floor({0} / NULLIF({1}, 0))", is_smooth=False),
    "%%": Function(2, lambda a, b: a - b * np.floor(a / b), "({0} - {1} * floor({0} / NULLIF({1}, 0)))", False),
    "==": _comparison(np.equal, "="),
    "!=": _comparison(np.not_equal, "<>"),
    "<": _comparison(np.less, "<"),
    "<=": _comparison(np.less_equal, "<="),
    ">": _comparison(np.greater, ">"),
    ">=": _comparison(np.greater_equal, ">="),
    "&": _logical(2, _and, "{0} <> 0 AND {1} <> 0"),
    "|": _logical(2, lambda a, b: _not(_and(_not(a), _not(b))), "{0} <> 0 OR {1} <> 0"),
}


def function_of(node: Node) -> Function | None:
    if node.kind == "operator":
        return (OPERATORS if len(node.operands) == 2 else _PREFIXES).get(node.value)
    return FUNCTIONS.get(node.value) if node.kind == "call" else None


def is_membership(node: Node) -> bool:
    return node.kind == "operator" and node.value == "%in%"


def is_logical(node: Node) -> bool:
    function = function_of(node)
    return function.is_logical if function else is_membership(node) or node.is_call("is.na")


def stepped_columns(tree: Node) -> list[str]:
    """The columns in which its value can jump."""
    jumps = [node for node in tree.walk() if is_logical(node) or ((its := function_of(node)) and not its.is_smooth)]
    tests = [node.operands[0] for node in tree.walk() if node.is_call("ifelse")]
    return list(dict.fromkeys(column for node in (*jumps, *tests) for column in node.columns()))
