"""Puts the columns of several terms side by side, as one matrix."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from mlfit.arrays import Floats
from mlfit.matrices.entries import Entries
from mlfit.matrices.joined import Joined
from mlfit.matrices.matrix import Dense, Matrix
from mlfit.terms.term import SparseColumns


def assemble(rows: int, dense: Sequence[Floats], sparse: Sequence[tuple[Entries, int]], as_sparse: bool) -> Matrix:
    """The dense columns come first. Each of the sparse parts has its width beside it."""
    arrays, width = list(dense), sum(width for _, width in sparse)
    if sparse and not as_sparse:
        arrays.append(_side_by_side(sparse).to_columns(width))
    parts: list[Matrix] = [Dense(arrays[0] if len(arrays) == 1 else np.concatenate(arrays))] if arrays else []
    if sparse and as_sparse:
        from mlfit.matrices.sparse import Sparse

        parts.append(Sparse.summing_repeats(_side_by_side(sparse), width))
    return Joined(parts) if len(parts) > 1 else parts[0] if parts else Dense(np.empty((0, rows)))


def with_blends(columns: SparseColumns) -> Entries:
    return _side_by_side([(columns.entries, 0), *((blend.spread(), 0) for blend in columns.blends)])


def _side_by_side(parts: Sequence[tuple[Entries, int]]) -> Entries:
    if len(parts) == 1:
        return parts[0][0]
    firsts = np.array(list(accumulate((width for _, width in parts[:-1]), initial=0)), np.int32)
    each = [entries for entries, _ in parts]
    starts = sum((entries.starts for entries in each[1:]), each[0].starts)
    are_ones = all(entries.numerators is None for entries in each)
    one_per_row = np.arange(each[0].rows + 1, dtype=np.int32)
    if are_ones and all(np.array_equal(entries.starts, one_per_row) for entries in each):
        return Entries(starts, (np.column_stack([entries.keys for entries in each]) + firsts).ravel(), None)
    keys, values, free = np.empty(starts[-1], np.int32), np.empty(starts[-1]), starts[:-1].copy()
    for entries, first in zip(each, firsts, strict=True):
        lengths = np.diff(entries.starts)
        places = np.repeat(free - entries.starts[:-1], lengths) + np.arange(len(entries.keys))
        keys[places], values[places] = entries.keys + first, entries.values()
        free += lengths
    return Entries(starts, keys, None if are_ones else values)
