"""The Gram matrix of one-hot columns is the cross-tabulation of every pair of the variables that they encode."""

import math

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.matrices.compressed import as_transposed
from mlfit.matrices.entries import Entries

_NANOSECONDS_PER_COUNT = 0.7
_NANOSECONDS_PER_VARIABLE = 40_000
_PEEKED_ROWS = 256


def crosstab_work(entries: Entries) -> float:
    """Infinite unless every row holds the same number of ones."""
    lengths = np.diff(entries.starts)
    if entries.numerators is not None or not len(entries.keys) or (lengths != lengths[0]).any():
        return math.inf
    spans = 1 + np.ptp(entries.keys.reshape(entries.rows, -1)[:_PEEKED_ROWS], axis=0)
    counts = math.comb(len(spans) + 1, 2) * entries.rows
    return _NANOSECONDS_PER_COUNT * counts + _NANOSECONDS_PER_VARIABLE * len(spans) + float(spans.sum()) ** 2


def crosstab(entries: Entries, width: int, weights: Floats | None) -> Floats:
    """Each variable against itself and the later ones. A sparse product counts faster than np.bincount does."""
    variables: Ints = entries.keys.reshape(entries.rows, -1).T.astype(np.int32, order="C")
    repeated = None if weights is None else np.tile(weights, len(variables))
    upper = np.zeros((width, width))
    for first, keys in enumerate(variables):
        low = keys.min()
        tables, cells = upper[low : keys.max() + 1], variables[first:] + (keys - low) * width
        starts = np.arange(len(cells) + 1) * entries.rows
        counted = Entries(starts, cells.ravel(), None if repeated is None else repeated[: cells.size])
        shares = np.append(0.5, np.ones(len(cells) - 1))  # a variable's own table is in both triangles
        tables += (as_transposed(counted, tables.size) @ shares).reshape(tables.shape)
    return upper + upper.T
