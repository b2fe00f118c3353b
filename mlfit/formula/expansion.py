"""From a formula to its terms, in R's order. The notation is Wilkinson and Rogers's."""

import math
from collections.abc import Container, Iterable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from mlfit import limits
from mlfit.formula.checking import Resolve
from mlfit.formula.parser import parse
from mlfit.formula.syntax import MistakeError, Node
from mlfit.formula.variables import Variable, read_variable, whole_number

_Term: TypeAlias = frozenset[int]  # of the variables, numbered as they first appear
_Terms: TypeAlias = dict[_Term, None]  # a set that keeps its order

_OPERATORS = ("+", "-", ":", "*", "/", "%in%", "^")
_MOST_STEPS = 100 * limits.PRODUCTS  # repeats are discarded, so the work can far exceed the terms


class Formula(NamedTuple):
    response: Variable
    terms: list[tuple[Variable, ...]]
    has_intercept: bool
    named: set[str]  # the columns that are written out, and not only meant by a dot

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def width(self) -> int:
        """How many values its terms have in one row."""
        return sum(math.prod(variable.width for variable in term) for term in self.terms)

    def columns(self) -> list[str]:
        """The columns that the right-hand side uses."""
        return list(dict.fromkeys(name for variable in self.variables for name in variable.expression.columns()))


def expand(text: str, resolve: Resolve, others: Sequence[str], texts: Container[str]) -> Formula:
    """A dot stands for those of `others` that are not on the left. The columns among `texts` have levels."""
    tree = parse(text)
    if (tree.kind, tree.value) != ("operator", "~"):
        raise MistakeError("a formula has a target, then ~, then its terms, as in y ~ x.", tree)
    left, right = tree.operands
    response = read_variable(left, resolve, ())
    if response.shape in ("poly", "ns"):
        raise MistakeError("the target must be a single column.", left)
    on_the_left = response.expression.columns()
    expansion = _Expansion(resolve, [name for name in others if name not in on_the_left], texts)
    terms, variables = sorted(expansion.terms(right, True), key=len), list(expansion.variables)
    crossed = [tuple(variables[index] for index in sorted(term)) for term in terms]
    formula = Formula(response, crossed, expansion.has_intercept, expansion.named)
    for variable in formula.variables:
        if variable.expression == response.expression or response.column in variable.expression.columns():
            raise MistakeError("the target cannot also be among the terms.", variable.expression)
    if formula.width - len(terms) > limits.PRODUCTS:
        raise MistakeError(f"this makes over {limits.PRODUCTS} products, which is the limit.", right)
    return formula


class _Expansion:
    def __init__(self, resolve: Resolve, dot: Sequence[str], texts: Container[str]) -> None:
        self._resolve, self._dot, self._texts = resolve, dot, texts
        self._steps = 0
        self.variables: dict[Variable, int] = {}
        self.has_intercept, self.named = True, set[str]()

    def terms(self, node: Node, is_added: bool) -> _Terms:
        chain = []  # a + b + ... nests to the left, as deep as it is long
        while node.kind == "operator" and node.value in _OPERATORS and len(node.operands) == 2:
            chain.append(node)
            node = node.operands[0]
        return reduce(lambda left, it: self._applied(it, left, is_added), chain[::-1], self._operand(node, is_added))

    def _operand(self, node: Node, is_added: bool) -> _Terms:
        if node.kind == "operator" and node.value in _OPERATORS:
            return self._applied(node, {}, is_added)
        if node.kind == "operator":
            hint = "Name fixed effects with --absorb." if node.value == "|" else "Put a calculation inside I()."
            raise MistakeError(f"{node.value} has no meaning between terms. {hint}", node)
        if node.kind == "number":
            if node.number not in (0, 1):
                raise MistakeError("a number here must be 1 or 0, for the intercept. Put arithmetic inside I().", node)
            self.has_intercept = bool(node.number) == is_added
            return {}
        is_dot = (node.kind, node.value) == ("name", ".")
        nodes = [Node("column", name, (), node.start, node.end) for name in self._dot] if is_dot else [node]
        variables = [read_variable(it, self._resolve, self._texts) for it in nodes]
        self.named.update([] if is_dot else variables[0].expression.columns())
        terms = dict.fromkeys(frozenset([self.variables.setdefault(it, len(self.variables))]) for it in variables)
        self._count_steps(len(terms), node)
        return terms

    def _applied(self, node: Node, left: _Terms, is_added: bool) -> _Terms:
        operator, operand = node.value, node.operands[-1]
        if operator == "^":
            crossed = left
            for _ in range(whole_number(operand, "the power", limits.DEGREE) - 1):
                crossed = self._crossed(left, crossed, node)
            return crossed
        right = self.terms(operand, is_added != (operator == "-"))
        if operator == ":":
            return self._crossed(left, right, node)
        if operator == "%in%":
            return self._crossed(left, [frozenset[int]().union(*right)], node)
        if operator == "-":
            for term in right:
                left.pop(term, None)
        elif operator == "*":
            left |= right | self._crossed(left, right, node)
        elif operator == "/":
            self._count_steps(len(left), node)
            left |= self._crossed([frozenset[int]().union(*left)], right, node)
        else:
            left |= right
        if len(left) > limits.COLUMNS:
            raise MistakeError(f"this makes over {limits.COLUMNS} terms, which is the limit.", node)
        return left

    def _crossed(self, left: Iterable[_Term], right: Iterable[_Term], node: Node) -> _Terms:
        crossed: _Terms = {}
        for first in left:
            products = [first | second for second in right]
            crossed |= dict.fromkeys(products)
            self._count_steps(len(products), node)
            if len(crossed) > limits.PRODUCTS:
                raise MistakeError(f"this makes over {limits.PRODUCTS} interactions, which is the limit.", node)
            if max(map(len, products), default=0) > limits.INTERACTION:
                raise MistakeError(f"this crosses over {limits.INTERACTION} variables, which is the limit.", node)
        return crossed

    def _count_steps(self, steps: int, node: Node) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise MistakeError("this repeats too many terms to be expanded.", node)
