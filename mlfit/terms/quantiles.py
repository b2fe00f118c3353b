"""Exact quantiles by a few sums over chunks, in memory that does not grow with the rows.

Floats are mapped to integers of the same order, and each pass settles more of the leading bits of every value that is
sought (radix selection).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.terms.learning import Learning
from mlfit.terms.term import Inputs

_BITS = 12  # settled in each pass. The first settles the sign and the exponent
_FEW = 1 << 14  # a bucket of no more values is gathered and sorted


class _Bucket(NamedTuple):
    """The values whose keys, shifted right, equal the prefix."""

    prefix: int = 0
    shift: int = 64
    below: int = 0  # how many values are smaller
    size: int = _FEW + 1


class _Contents:
    """A bucket's extremes and the sizes of its parts, and all its values if they are few. It sums over chunks."""

    def __init__(self, bucket: _Bucket, values: Floats, keys: Ints) -> None:
        if bucket.shift < 64:
            inside = np.flatnonzero(keys >> bucket.shift == bucket.prefix)
            values, keys = values[inside], keys[inside]
        self.values = [values] if bucket.size <= _FEW else []
        self.low, self.high = values.min(initial=np.inf), values.max(initial=-np.inf)
        bits = min(_BITS, bucket.shift)
        self.sizes = np.bincount(((keys >> (bucket.shift - bits)) & (2**bits - 1)).astype(np.intp), minlength=2**bits)

    def __iadd__(self, other: "_Contents") -> "_Contents":
        self.values += other.values
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.sizes += other.sizes
        return self


def _contents(numbers: Callable[[Inputs], Floats], buckets: Sequence[_Bucket], inputs: Inputs) -> tuple[_Contents, ...]:
    bits = (values := numbers(inputs) + 0.0).view(np.int64)
    keys = (bits ^ ((bits >> 63) | np.int64(-(2**63)))).view(np.uint64)  # negatives flip all bits, others the first
    return tuple(_Contents(bucket, values, keys) for bucket in buckets)


def learn_quantiles(numbers: Callable[[Inputs], Floats], shares: Floats) -> Learning[Floats]:
    """The quantiles at these shares, by R's default definition, which is type 7."""
    (whole,) = yield partial(_contents, numbers, [_Bucket()])
    count = int(whole.sizes.sum())
    places = (1 + (count - 1) * shares) - 1  # rounded as in R, which counts from 1
    lower, upper = np.floor(places).astype(int).tolist(), np.ceil(places).astype(int).tolist()
    found = {0: whole.low, count - 1: whole.high}
    sought, contents = dict.fromkeys({*lower, *upper} - {*found}, _Bucket()), {_Bucket(): whole}
    while True:
        for rank, bucket in list(sought.items()):
            its = contents[bucket]
            if its.low == its.high or its.values:
                found[rank] = np.sort(np.concatenate(its.values))[rank - bucket.below] if its.values else its.low
                del sought[rank]
            else:
                sought[rank] = _part_with(rank, bucket, its.sizes)
        if not sought:
            break
        buckets = sorted({*sought.values()})
        contents = dict(zip(buckets, (yield partial(_contents, numbers, buckets)), strict=True))
    low, high = (np.array([found[rank] for rank in ranks]) for ranks in (lower, upper))
    return np.where(low == high, low, (1 - places % 1) * low + places % 1 * high)


def _part_with(rank: int, bucket: _Bucket, sizes: Ints) -> _Bucket:
    bits, ends = min(_BITS, bucket.shift), bucket.below + np.cumsum(sizes)
    part = int(np.searchsorted(ends, rank, side="right"))
    return _Bucket(bucket.prefix << bits | part, bucket.shift - bits, int(ends[part] - sizes[part]), int(sizes[part]))
