"""Rows of key and value pairs, in compressed sparse row form."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, Rows


class Entries(NamedTuple):
    """Most files hold ones, counts or short decimals, and those take far less than eight bytes each.

    So a value is its numerator over the denominator, and where all are 1 there are no numerators.
    """

    starts: Ints
    keys: Ints
    numerators: Floats | Ints | None
    denominator: float = 1.0

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.keys.nbytes + (0 if self.numerators is None else self.numerators.nbytes)

    def values(self) -> Floats:
        return np.ones(len(self.keys)) if self.numerators is None else self.numerators / self.denominator

    def packed(self) -> "Entries":
        """The same values to the bit, in the least room."""
        if self.numerators is None or self.numerators.dtype != float or not len(self.keys):
            return self
        values, largest = self.numerators, float(np.abs(self.numerators).max())
        if largest == 1 and (values == 1).all():
            return self._replace(numerators=None)
        for kind, most in ((np.int8, 1.0), (np.int32, 1e9)):
            denominator = min(most, 10.0 ** math.floor(math.log10(np.iinfo(kind).max / max(largest, 1))))
            # A few values spare the scan of all where the kind will not do.
            may_do = denominator >= 1 and _numerators(values[:8], denominator, kind) is not None
            if may_do and (numerators := _numerators(values, denominator, kind)) is not None:
                return self._replace(numerators=numerators, denominator=denominator)
        return self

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
        numerators = None if self.numerators is None else self.numerators[chosen]
        return Entries(starts, self.keys[chosen], numerators, self.denominator)

    def to_columns(self, width: int) -> Floats:
        """The dense matrix, column by column. The values of a repeated key are summed."""
        rows = np.repeat(np.arange(self.rows), np.diff(self.starts))
        cells = np.bincount(self.keys.astype(np.intp) * self.rows + rows, self.values(), width * self.rows)
        return cells.astype(float, copy=False).reshape(width, self.rows)

    @staticmethod
    def stack(parts: Sequence["Entries"]) -> "Entries":
        starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
        keys = np.concatenate([part.keys for part in parts])
        numerators: list[Any] = [part.numerators for part in parts if part.numerators is not None]
        if not numerators:
            return Entries(starts, keys, None)
        if len(numerators) == len(parts) and len({part.denominator for part in parts}) == 1:
            return Entries(starts, keys, np.concatenate(numerators), parts[0].denominator).packed()
        return Entries(starts, keys, np.concatenate([part.values() for part in parts])).packed()


def _numerators(values: Floats | Ints, denominator: float, kind: type[np.integer[Any]]) -> Ints | None:
    """None unless they give back every value exactly."""
    numerators = np.rint(values * denominator).astype(kind)
    return numerators if (numerators / denominator == values).all() else None


def starts_of(lengths: Ints | Mask) -> Ints:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts
