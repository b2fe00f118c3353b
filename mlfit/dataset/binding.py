"""Matches an expression's names to a file's columns, and decides whether each is read as numbers, text or dates."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mlfit.dataset.conform import LOGICAL
from mlfit.dataset.dates import days_of, settle_date_format
from mlfit.dataset.expression import Expression, equalities
from mlfit.dataset.levels import CAPITAL_CODE
from mlfit.dataset.survey import Column, Content
from mlfit.errors import UsageError, listed, quoted, suggestion
from mlfit.execution.source import Source
from mlfit.formula.checking import Resolve
from mlfit.formula.functions import DATE_FUNCTIONS, is_membership
from mlfit.formula.syntax import COMPARISON, CONSTANTS, MistakeError, Node
from mlfit.readers.cells import GAP_CELLS, any_of, clean
from mlfit.readers.chunk import Chunk
from mlfit.readers.names import Names

# In a column that is compared with such a string, NA is ordinary text: it may be Namibia, or the string itself.
_LIKE_A_GAP = re.compile(f"{CAPITAL_CODE}|{any_of(GAP_CELLS)}", re.IGNORECASE)


def resolver(columns: Sequence[str]) -> Resolve:
    names, known = Names(columns), set(columns)

    def resolve(node: Node) -> Node:
        if node.kind == "name" and node.value in CONSTANTS and node.value not in known:
            return replace(node, kind="number")
        found = [columns[position] for position in names.candidates(clean(node.value))]
        if len(found) == 1:
            return replace(node, kind="column", value=found[0])
        if found:
            raise MistakeError(f"that could be any of {listed(map(quoted, found))}.", node)
        hint = "Test for a gap with is.na(x)." if node.value == "NA" else suggestion(node.value, columns)
        raise MistakeError(f"there is no column {quoted(node.value)}. {hint}", node)

    return resolve


def spelled_columns(tree: Node) -> set[str]:
    """The columns that the expression reads from their text, even if they hold numbers."""
    compared = (test for test in _tests(tree) if any(side.kind == "string" for side in test.operands))
    return {*_dated(tree), *(name for test in compared for name in test.columns())}


def _dated(tree: Node) -> set[str]:
    return {node.operands[0].value for node in tree.walk() if node.is_call(*DATE_FUNCTIONS)}


def _tests(tree: Node) -> Iterator[Node]:
    """The comparisons and the calls of is.na, with each %in% taken apart into equalities."""
    for node in tree.walk():
        if is_membership(node):
            yield from equalities(node)
        elif node.precedence == COMPARISON or node.is_call("is.na"):
            yield node


class Binder:
    """Makes expressions of trees, and records which columns they read as dates, or as TRUE and FALSE."""

    def __init__(self, columns: Mapping[str, Column], categorical: Container[str]) -> None:
        self._columns, self._categorical = columns, categorical
        self._dates: set[str] = set()
        self._numbers: set[str] = set()  # the columns that are used as numbers, outside any function of dates

    def as_number(self, column: str) -> str:
        self._numbers.add(column)
        return column

    def bind(self, tree: Node) -> Expression:
        words, exact, dates = set[str](), set[str](), _dated(tree)
        for test in _tests(tree):
            names, strings = test.columns(), [side for side in test.operands if side.kind == "string"]
            contents = {self._columns[name].content for name in names}
            is_order = test.value not in ("==", "!=", "is.na")
            if strings and (is_order or contents == {Content.DATES}) and not np.isnan(days_of(strings[0].value)):
                dates.update(names)
            elif strings and is_order:
                raise MistakeError('text has no order. A date is written like "2024-01-31".', strings[0])
            elif strings or (
                not is_order and contents == {Content.WORDS} and all(side.kind == "column" for side in test.operands)
            ):
                words.update(names)
                exact.update(it for it in names if strings and _LIKE_A_GAP.fullmatch(clean(strings[0].value)))
        exact.update(name for name in words if name in self._categorical)
        expression = Expression(tree.spelled(exactly=True), tuple(sorted(words)), tuple(sorted(exact)))
        self._dates |= dates
        self._numbers |= {*expression.numbers} - dates
        return expression

    def conversions(self, chunks: Source[Chunk], date_format: str | None) -> tuple[tuple[str, str], ...]:
        """Each column that must be converted to numbers, with its date format or LOGICAL."""
        holding = {name: self._columns[name].content for name in sorted(self._numbers)}
        for name in (name for name in holding if name in self._dates and holding[name] == Content.NUMBERS):
            raise UsageError(f"{quoted(name)} is used both as a date and as a number. Write days({name}).")
        dates = self._dates | {name for name in holding if holding[name] == Content.DATES}
        logicals = [(name, LOGICAL) for name in holding if holding[name] == Content.WORDS and name not in dates]
        return (*((name, settle_date_format(chunks, name, date_format)) for name in sorted(dates)), *logicals)
