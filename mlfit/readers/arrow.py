"""Moves arrays between NumPy and Arrow through their buffers.

Arrow's own converters import pandas wherever it is installed, which takes longer than most fits.
"""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mlfit.arrays import Floats, Ints, Mask
from mlfit.matrices.entries import starts_of


def set_threads(count: int) -> None:
    pa.set_cpu_count(count)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = pa.cpu_count()
    set_threads(count)
    try:
        yield
    finally:
        set_threads(before)


def to_arrow(values: NDArray[Any]) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def to_strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    starts = starts_of(np.fromiter(map(len, encoded), np.int32, len(encoded)))
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(starts), pa.py_buffer(b"".join(encoded))])


def spelled(array: pa.Array) -> pa.Array:
    """Each value as text. NaN is null."""
    if pa.types.is_dictionary(array.type):
        return spelled(array.dictionary).take(array.indices)
    if getattr(array.type, "extension_name", None) == "pandas.interval":  # the bins of pandas.cut
        left, right = (spelled(array.storage.field(end)) for end in ("left", "right"))
        return pc.binary_join_element_wise(left, right, text_scalar(" to "))
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), pa.nulls(1, array.type)[0], array)
    return array.cast(pa.string())


def text_scalar(text: str) -> pa.Scalar:
    return to_strings([text])[0]


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A view of numbers. Where the array has a null, the value is arbitrary."""
    kind = np.dtype(array.type.to_pandas_dtype())
    if not len(array):
        return np.empty(0, kind)
    return np.frombuffer(array.buffers()[1], kind, len(array), array.offset * kind.itemsize)


def to_mask(array: pa.Array) -> Mask:
    return to_numpy(array.cast(pa.uint8())).view(bool)


def to_matrix(floats: Sequence[pa.Array], length: int) -> Floats:
    """A row for each array, with NaN for null."""
    if not floats or not length:
        return np.empty((len(floats), length))
    batch = pa.RecordBatch.from_arrays(floats, [""] * len(floats))
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False)).T


def matches(strings: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(strings, f"^(?:{pattern})$", ignore_case=True))


def take(array: pa.Array, indices: Ints) -> pa.Array:
    return array.take(to_arrow(indices))


def positions_in(values: pa.Array, ascending: pa.Array) -> Ints:
    """-1 for a value that is not there. pc.index_in would hash all of `ascending` again for each chunk."""
    found = np.minimum(to_numpy(pc.search_sorted(ascending, values)), len(ascending) - 1).astype(np.int32)
    return np.where(to_mask(pc.equal(take(ascending, found), values)), found, np.int32(-1))


def ascends(texts: Sequence[str]) -> bool:
    """Python orders text as Arrow orders its UTF-8."""
    return all(map(operator.lt, texts, texts[1:]))


def bytes_of(strings: pa.Array) -> memoryview:
    """All the strings, end to end."""
    if not len(strings):
        return memoryview(b"")
    starts = np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)
    return memoryview(strings.buffers()[2] or b"")[starts[0] : starts[-1]]
