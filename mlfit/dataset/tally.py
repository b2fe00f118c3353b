"""How often each distinct value occurs, as a sum over chunks."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Ints
from mlfit.readers import arrow

_COMMON = 0.01  # a value in this share of the rows is always kept in a sample
_LEAST_PART = 3_000  # a smaller part counts as this many values, so that many small ones are merged in time
_SMALL_RANGE = 1_000


class Counts(NamedTuple):
    values: pa.Array
    rows: Floats
    weights: Floats


def factorise(numbers: Floats) -> tuple[Floats, Ints]:
    """A set of values that includes these numbers, and each number's position in it. Small integers need no hashing."""
    whole = numbers.astype(np.intp)
    low, high = int(whole.min(initial=0)), int(whole.max(initial=0))
    if high - low <= _SMALL_RANGE and (whole == numbers).all():
        return np.arange(low, high + 1.0), whole - low
    coded = arrow.to_arrow(numbers + 0.0).dictionary_encode()  # adding zero makes -0 the same as 0
    return arrow.to_numpy(coded.dictionary), arrow.to_numpy(coded.indices)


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
            self._pending += sum(max(len(part.values), _LEAST_PART) for part in other._parts)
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


class SampledTally(Tally):
    """Past `limit` distinct values it keeps the common ones and those with the smallest hashes, which are a fair
    sample of the rest (Gibbons, "Distinct sampling", 2001)."""

    def __init__(self, values: pa.Array, codes: Ints, limit: int) -> None:
        super().__init__(values, codes, None, 2 * limit)
        self._rows, self._share = len(codes), 1.0
        self._subsample()

    def __iadd__(self, other: Self) -> Self:
        self._rows, self._share = self._rows + other._rows, min(self._share, other._share)
        return super().__iadd__(other)

    @property
    def sampling_weights(self) -> Floats:
        """How many of the column's distinct values each one in the sample represents."""
        return np.where(self.counts.rows >= _COMMON * self._rows, 1, 1 / self._share)

    def _merge(self) -> None:
        super()._merge()
        self._subsample()

    def _subsample(self) -> None:
        (values, rows, _), most = self._parts[0], self._limit // 2
        if len(values) > most or self._share < 1:
            hashes = _hashes(values)
            if len(values) > most:
                self._share = min(self._share, float(np.partition(hashes, most)[most]))
            kept = np.flatnonzero((hashes < self._share) | (rows >= _COMMON * self._rows))
            self._parts = [Counts(arrow.take(values, kept), rows[kept], rows[kept])]


def _hashes(strings: pa.Array) -> Floats:
    """Uniform between 0 and 1, and the same in every process. Each string's words of 8 bytes are mixed and summed."""
    data, lengths = b"".join([arrow.bytes_of(strings), bytes(8)]), arrow.to_numpy(pc.binary_length(strings))
    counts = lengths // 8 + 1
    firsts, ends = np.cumsum(counts) - counts, np.cumsum(lengths)
    places = 8 * (np.arange(counts.sum()) - np.repeat(firsts, counts))
    words = np.ndarray(len(data) - 7, "<u8", data, strides=1)[np.repeat(ends - lengths, counts) + places]
    words[firsts + counts - 1] &= (np.uint64(1) << (8 * (lengths % 8)).astype(np.uint64)) - np.uint64(1)
    words += (places + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):  # SplitMix64's
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return np.add.reduceat(words, firsts) / 2.0**64


class Tallies(dict[str, Tally]):
    def __iadd__(self, other: Self) -> Self:
        for name, tally in other.items():
            if name in self:
                self[name] += tally
            else:
                self[name] = tally
        return self
