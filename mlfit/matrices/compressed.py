"""Entries as one of SciPy's compressed arrays, without a copy. Importing this module imports scipy.sparse."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from mlfit.arrays import Floats
from mlfit.matrices.entries import Entries


def as_csr(entries: Entries, width: int) -> Any:
    """The numerators, with a column for each key."""
    return _filled(csr_array((entries.rows, width)), entries)


def as_transposed(entries: Entries, width: int) -> Any:
    return _filled(csc_array((width, entries.rows)), entries)


def _filled(matrix: Any, entries: Entries) -> Any:
    # SciPy's constructor would copy any array that is a view of a much larger one.
    matrix.indptr = entries.starts.astype(np.int32, copy=False)
    matrix.indices = entries.keys.astype(np.int32, copy=False)
    count = len(entries.keys)
    matrix.data = _ones(1 << count.bit_length())[:count] if entries.numerators is None else entries.numerators
    return matrix


@lru_cache
def _ones(length: int) -> Floats:
    ones = np.ones(length)
    ones.flags.writeable = False
    return ones
