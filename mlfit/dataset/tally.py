"""How often each distinct value occurs, as a sum over chunks."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints
from mlfit.readers import arrow


class Counts(NamedTuple):
    values: pa.Array
    rows: Floats
    weights: Floats


class Tally:
    """Past `limit` distinct values it overflows: it keeps what it has counted and counts no more."""

    def __init__(self, values: pa.Array, codes: Ints, weights: Floats | None, limit: int) -> None:
        rows = np.bincount(codes, minlength=len(values)).astype(float)
        totals = rows if weights is None else np.bincount(codes, weights, len(values)).astype(float)
        present = np.flatnonzero(rows)
        self._parts = [Counts(arrow.take(values, present), rows[present], totals[present])]
        self._pending = 0
        self._limit = limit

    def __iadd__(self, other: Self) -> Self:
        if len(self._parts[0].values) <= self._limit:
            self._parts += other._parts
            self._pending += sum(len(part.values) for part in other._parts)
            # Merging hashes every value again, so it waits until that is a fixed share of the work.
            if self._pending > min(8 * len(self._parts[0].values) + 100_000, 2 * self._limit):
                self._merge()
        return self

    def _merge(self) -> None:
        values, rows, weights = zip(*self._parts, strict=True)
        coded = pa.concat_arrays(values).dictionary_encode()
        codes = arrow.to_numpy(coded.indices)
        rows_sum, weights_sum = (np.bincount(codes, np.concatenate(parts)).astype(float) for parts in (rows, weights))
        self._parts, self._pending = [Counts(coded.dictionary, rows_sum, weights_sum)], 0

    @property
    def counts(self) -> Counts:
        if len(self._parts) > 1:
            self._merge()
        return self._parts[0]

    @property
    def overflowed(self) -> bool:
        return len(self.counts.values) > self._limit


class Tallies(dict[str, Tally]):
    def __iadd__(self, other: Self) -> Self:
        for name, tally in other.items():
            if name in self:
                self[name] += tally
            else:
                self[name] = tally
        return self
