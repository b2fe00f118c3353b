"""An expression of a formula or of --where, computed for the rows of a chunk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Mask
from mlfit.dataset.dates import days_of
from mlfit.dataset.levels import is_short_code
from mlfit.errors import DataError, listed, quoted
from mlfit.formula.checking import as_saved, checked
from mlfit.formula.functions import function_of, is_membership
from mlfit.formula.parser import parse
from mlfit.formula.syntax import MistakeError, Node
from mlfit.readers import arrow
from mlfit.readers.cells import GAP_CELLS, clean, tidied
from mlfit.readers.chunk import Chunk


@dataclass(frozen=True)
class Expression:
    """An expression, and how it reads text. A string compared with a column outside `words` is a date."""

    text: str
    words: tuple[str, ...] = ()  # the columns that are compared as text
    exact: tuple[str, ...] = ()  # those in which letter case counts, and only --na marks a gap

    def __post_init__(self) -> None:
        for node in self._leaves(self.tree):
            if node.kind == "string" and np.isnan(days_of(node.value)):
                raise MistakeError(f"{quoted(node.value)} is not a date", node)
        if not {*self.exact} <= {*self.words} <= {*self.tree.columns()}:
            raise ValueError("an expression does not match its columns")

    @cached_property
    def tree(self) -> Node:
        return checked(parse(self.text), as_saved)

    @property
    def name(self) -> str:
        return self.tree.spelled()

    @cached_property
    def numbers(self) -> list[str]:
        """The columns that it reads as numbers."""
        return list(dict.fromkeys(node.value for node in self._leaves(self.tree) if node.kind == "column"))

    def _leaves(self, node: Node) -> Iterator[Node]:
        """The leaves that have numeric values, which are all but those in tests of text."""
        if not node.operands:
            yield node
        elif not self.tests_words(node):
            for operand in equalities(node) if is_membership(node) else node.operands:
                yield from self._leaves(operand)

    def tests_words(self, node: Node) -> bool:
        is_test = node.is_call("is.na") or (node.kind == "operator" and node.value in ("==", "!="))
        return is_test and all(
            it.kind == "string" or (it.kind == "column" and it.value in self.words) for it in node.operands
        )

    def keeps_case(self, test: Node) -> bool:
        return any(
            it.value in self.exact if it.kind == "column" else is_short_code(clean(it.value).casefold(), ["yes"])
            for it in test.operands
        )

    def gap_words(self, column: str, test: Node | None = None) -> tuple[str, ...]:
        """The cells that are gaps in a column of text, besides those that --na names."""
        return () if column in self.exact and not (test and test.is_call("is.na")) else GAP_CELLS

    def word_gaps(self, chunk: Chunk, column: str, test: Node | None = None) -> Mask:
        marks = [*self.gap_words(column, test), *chunk.style.na]
        return chunk.texts[column].is_any_of(marks) if marks else np.zeros(chunk.rows, bool)

    def values(self, chunk: Chunk, numbers: Callable[[str], Floats]) -> Floats:
        """NaN where a value is unknown. `numbers` gives a column, with its gaps or with them filled."""
        numbers = cache(numbers)

        def value(node: Node) -> Floats:
            if node.kind == "column":
                return numbers(node.value)
            if not node.operands:
                return np.array(node.number if node.kind == "number" else days_of(node.value))
            if self.tests_words(node):
                return self._test_words(chunk, node)
            if node.is_call("is.na"):
                return np.isnan(chunk.column(node.operands[0].value)).astype(float)
            if is_membership(node):
                return reduce(np.logical_or, (value(test) == 1 for test in equalities(node))).astype(float)
            function = function_of(node)
            assert function is not None
            return function.compute(*map(value, node.operands))

        with np.errstate(all="ignore"):
            return np.broadcast_to(value(self.tree), chunk.rows)

    def finite_values(self, chunk: Chunk, numbers: Callable[[str], Floats], name: str) -> Floats:
        """As `values`, but refuses a value that is not finite unless a gap is the cause. That one is NaN."""
        values = self.values(chunk, numbers)
        if (is_finite := np.isfinite(values)).all():
            return values
        gaps = [*(np.isnan(numbers(it)) for it in self.numbers), *map(partial(self.word_gaps, chunk), self.words)]
        for row in np.flatnonzero(~reduce(np.logical_or, gaps, is_finite))[:1]:
            causes = listed(f"{column} is {numbers(column)[row]:.15g}" for column in self.numbers)
            raise DataError(f"{chunk.place(row)}: {name} is not a finite number{causes and ', as '}{causes}.")
        return np.where(is_finite, values, np.nan)

    def _test_words(self, chunk: Chunk, test: Node) -> Floats:
        gaps = [self.word_gaps(chunk, column, test) for column in test.columns()]
        if test.is_call("is.na"):
            return gaps[0].astype(float)
        sides = [
            chunk.texts[it.value] if it.kind == "column" else (np.zeros(1, int), arrow.to_strings([it.value]))
            for it in test.operands
        ]
        (left, left_spellings), (right, right_spellings) = sides
        spellings = tidied(pa.concat_arrays([left_spellings, right_spellings]))
        spellings = spellings if self.keeps_case(test) else pc.utf8_lower(spellings)
        codes = arrow.to_numpy(spellings.dictionary_encode().indices)
        are_equal = codes[left] == codes[len(left_spellings) :][right]
        return np.where(np.any(gaps, axis=0), np.nan, are_equal == (test.value == "=="))


def equalities(membership: Node) -> list[Node]:
    """x %in% c(a, b) is x == a or x == b."""
    left, members = membership.operands
    return [Node("operator", "==", (left, member), membership.start, membership.end) for member in members.operands]
