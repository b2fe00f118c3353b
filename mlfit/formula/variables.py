"""The variables of a formula: what its operators add and cross."""

from collections.abc import Container
from typing import Literal, NamedTuple

from mlfit import limits
from mlfit.formula.checking import Resolve, checked
from mlfit.formula.functions import is_logical
from mlfit.formula.syntax import MistakeError, Node

_DATE_FACTORS = ("month", "weekday", "hour")  # the parts of a date that are levels


class Variable(NamedTuple):
    shape: Literal["number", "logical", "factor", "poly", "ns"]
    expression: Node
    width: int = 1  # of its values in one row
    knots: tuple[float, ...] = ()

    @property
    def has_levels(self) -> bool:
        return self.shape in ("logical", "factor")

    @property
    def column(self) -> str | None:
        """The name of the column, if the expression is just a column."""
        return self.expression.value if self.expression.kind == "column" else None

    @property
    def label(self) -> str:
        spelled = self.expression.spelled()
        return f"{self.shape}({spelled},{self.width})" if self.shape in ("poly", "ns") else spelled


def read_variable(node: Node, resolve: Resolve, texts: Container[str]) -> Variable:
    """A column among `texts` has levels, when it stands alone."""
    if node.is_call("factor", "C", "as.factor"):
        variable = Variable("factor", checked(_arguments(node, ["x"])["x"], resolve))
    elif node.is_call("poly"):
        arguments = _arguments(node, ["x", "degree", "raw"])
        if (raw := arguments.get("raw")) and raw.value not in ("TRUE", "T"):
            raise MistakeError("poly() always gives raw powers.", raw)
        degree = whole_number(arguments.get("degree", node), "the degree", limits.DEGREE)
        variable = Variable("poly", checked(arguments["x"], resolve), degree)
    elif node.is_call("ns"):
        variable = _spline(node, resolve)
    else:
        tree = checked(node, resolve)
        has_levels = tree.is_call(*_DATE_FACTORS) or (tree.kind == "column" and tree.value in texts)
        variable = Variable("factor" if has_levels else "number", tree)
    if not variable.expression.columns():
        raise MistakeError("this has no column in it.", node)
    if variable.shape in ("number", "factor") and is_logical(variable.expression):
        return variable._replace(shape="logical")
    return variable


def _spline(node: Node, resolve: Resolve) -> Variable:
    arguments = _arguments(node, ["x", "df", "knots"])
    tree = checked(arguments["x"], resolve)
    if (given := arguments.get("knots")) is None:
        return Variable("ns", tree, whole_number(arguments.get("df", node), "df", limits.SPLINE_COLUMNS))
    knots = sorted(map(_signed_number, given.operands if given.is_call("c") else [given]))
    if "df" in arguments or len(knots) >= limits.SPLINE_COLUMNS:
        raise MistakeError(f"ns() takes either df or up to {limits.SPLINE_COLUMNS - 1} knots.", node)
    return Variable("ns", tree, len(knots) + 1, tuple(knots))


def _arguments(call: Node, parameters: list[str]) -> dict[str, Node]:
    found = {operand.value: operand.operands[0] for operand in call.operands if operand.kind == "keyword"}
    unnamed = [operand for operand in call.operands if operand.kind != "keyword"]
    found |= zip([name for name in parameters if name not in found], unnamed, strict=False)
    if "x" not in found or len(found) < len(call.operands) or found.keys() - {*parameters}:
        raise MistakeError(f"the arguments of {call.value}() are: {', '.join(parameters)}.", call)
    return found


def whole_number(node: Node, noun: str, most: int) -> int:
    if node.kind != "number" or not node.number.is_integer() or not 1 <= node.number <= most:
        raise MistakeError(f"{noun} must be a whole number from 1 to {most}.", node)
    return int(node.number)


def _signed_number(node: Node) -> float:
    if node.kind == "operator" and node.value == "-" and len(node.operands) == 1:
        return -_signed_number(node.operands[0])
    if node.kind != "number":
        raise MistakeError("a knot must be a number.", node)
    return node.number
