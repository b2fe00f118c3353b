"""A table's first rows, with the kind of each cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, Mask
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style
from mlfit.readers.chunk import Text
from mlfit.readers.delimiters import Row


class Top(NamedTuple):
    """The first row and some below it. `kinds` and `numbers` have a row for each."""

    first: list[str]
    rest: Sequence[Sequence[str]]
    kinds: Ints
    numbers: Floats

    @property
    def width(self) -> int:
        return self.kinds.shape[1]

    @property
    def is_numeric(self) -> Mask:
        """The columns that are mostly numbers, throughout or in the last third, which is below any rows of labels."""
        below = self.kinds[1:]
        return mostly_numbers(below) | mostly_numbers(below[2 * len(below) // 3 :])

    def with_only(self, rest: Ints) -> "Top":
        rows = np.append(0, rest + 1)
        return Top(self.first, [self.rest[at] for at in rest], self.kinds[rows], self.numbers[rows])


class Sample(NamedTuple):
    """The first rows. `kinds` and `numbers` are of their cells, cut or filled out to the table's width."""

    rows: list[Row]
    kinds: Ints
    numbers: Floats

    @staticmethod
    def of(rows: list[Row], width: int, style: Style) -> "Sample":
        kinds, numbers = Text.of(cells_of(rows, width)).read(style)
        return Sample(rows, kinds.reshape(-1, width), numbers.reshape(-1, width))

    def regular(self, start: int) -> list[int]:
        """Which rows, from this one on, have the table's width."""
        return [at for at in range(start, len(self.rows)) if len(self.rows[at].cells) == self.kinds.shape[1]]

    def numeric_columns(self, start: int) -> Mask:
        """The columns that are mostly numbers in the last third of the rows from `start` on."""
        rows = self.regular(start)
        return mostly_numbers(self.kinds[rows[2 * len(rows) // 3 :]])

    def top(self, first: int, header_rows: int = 1) -> Top:
        rest = self.regular(first + header_rows)
        cells = [self.rows[at].cells for at in rest]
        return Top(self.rows[first].cells, cells, self.kinds[[first, *rest]], self.numbers[[first, *rest]])


def cells_of(rows: Sequence[Row], width: int) -> pa.Array:
    return arrow.to_strings([cell for row in rows for cell in (row.cells + [""] * (width - len(row.cells)))[:width]])


def mostly_numbers(kinds: Ints) -> Mask:
    return is_number(kinds).sum(axis=0) > (kinds >= Kind.DATE).sum(axis=0)


def is_number(kinds: Ints) -> Mask:
    return (kinds == Kind.NUMBER) | (kinds == Kind.UNREADABLE)
