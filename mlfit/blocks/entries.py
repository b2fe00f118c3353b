"""Rows of key and value pairs, in compressed sparse row form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, Rows


class Entries(NamedTuple):
    starts: Ints
    keys: Ints
    values: Floats | None  # None when all are 1, which saves indicator data two thirds of its memory

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self if array is not None)

    def all_values(self) -> Floats:
        return np.ones(len(self.keys)) if self.values is None else self.values

    def take(self, rows: Rows) -> "Entries":
        chosen: Rows
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(self.rows)
            chosen = slice(self.starts[first], self.starts[stop])
            starts = self.starts[first : stop + 1] - self.starts[first]
        else:
            lengths = self.starts[rows + 1] - self.starts[rows]
            starts = starts_of(lengths)
            chosen = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return self._subset(starts, chosen)

    def keeping(self, kept: Mask) -> "Entries":
        """The same rows, with only some of their entries."""
        return self if kept.all() else self._subset(starts_of(kept)[self.starts], kept)

    def _subset(self, starts: Ints, chosen: Rows | Mask) -> "Entries":
        return Entries(starts, self.keys[chosen], None if self.values is None else self.values[chosen])

    def to_columns(self, width: int) -> Floats:
        """The dense matrix, column by column. The values of a repeated key are summed."""
        rows = np.repeat(np.arange(self.rows), np.diff(self.starts))
        cells = np.bincount(self.keys.astype(np.intp) * self.rows + rows, self.all_values(), width * self.rows)
        return cells.astype(float, copy=False).reshape(width, self.rows)

    @staticmethod
    def stack(parts: Sequence["Entries"]) -> "Entries":
        all_ones = all(part.values is None for part in parts)
        return Entries(
            starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.keys for part in parts]),
            None if all_ones else np.concatenate([part.all_values() for part in parts]),
        )


def starts_of(lengths: Ints | Mask) -> Ints:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts
