"""The Gram matrix of one-hot columns is the cross-tabulation of every pair of the variables that they encode."""

import math
from itertools import combinations_with_replacement

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.blocks.entries import Entries

_NANOSECONDS_PER_COUNT = 1.5
_NANOSECONDS_PER_TABLE = 4_000
_PEEKED_ROWS = 256


def crosstab_work(entries: Entries) -> float:
    """Infinite unless every row holds the same number of ones."""
    lengths = np.diff(entries.starts)
    if entries.numerators is not None or not len(entries.keys) or (lengths != lengths[0]).any():
        return math.inf
    spans = 1 + np.ptp(entries.keys.reshape(entries.rows, -1)[:_PEEKED_ROWS], axis=0)
    tables = math.comb(len(spans) + 1, 2)
    return tables * (_NANOSECONDS_PER_TABLE + _NANOSECONDS_PER_COUNT * entries.rows) + float(spans.sum()) ** 2


def crosstab(entries: Entries, width: int, weights: Floats | None) -> Floats:
    codes: Ints = entries.keys.reshape(entries.rows, -1).T.astype(np.intp, order="C")
    lows, stops = codes.min(axis=1), codes.max(axis=1) + 1
    codes -= lows[:, None]
    upper = np.zeros((width, width))
    for first, second in combinations_with_replacement(range(len(codes)), 2):
        table = upper[lows[first] : stops[first], lows[second] : stops[second]]
        counts = np.bincount(codes[first] * table.shape[1] + codes[second], weights, table.size).reshape(table.shape)
        table += counts / 2 if first == second else counts
    return upper + upper.T
