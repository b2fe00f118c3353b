"""Names for the kinds of NumPy array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Ints | slice


def along_rows(values: NDArray[Any], like: Floats) -> NDArray[Any]:
    """One value for each row of `like`, shaped to broadcast whether `like` is a vector or a matrix."""
    return values if like.ndim == 1 else values[:, None]


def as_rows(indices: list[int]) -> Rows:
    """A slice if they are consecutive, which selects without a copy."""
    first = indices[0] if indices else 0
    run = range(first, first + len(indices))
    return slice(run.start, run.stop) if indices == list(run) else np.array(indices)


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Ascending. np.unique would import numpy.ma, which takes longer than a small fit."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def same(left: Floats, right: Floats) -> bool:
    """Long vectors that differ nearly always do so at the start."""
    return left is right or (np.array_equal(left[:8], right[:8]) and np.array_equal(left, right))


def inner(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def is_in_range(values: Floats, whole_numbers: range) -> Mask:
    """np.isin would import numpy.ma too."""
    return (values >= whole_numbers.start) & (values < whole_numbers.stop) & (values == np.floor(values))
