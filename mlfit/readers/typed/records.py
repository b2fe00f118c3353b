"""Converts Python's values to Arrow's arrays, for the formats whose libraries give those."""

import math
from collections.abc import Iterator, Sequence
from types import NoneType
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from mlfit.arrays import Ints
from mlfit.readers import arrow
from mlfit.readers.reader import Request
from mlfit.readers.stream import Stream
from mlfit.readers.typed.batches import piece_rows

T = TypeVar("T")


def type_of(values: Sequence[Any]) -> pa.DataType:
    kinds = set(map(type, values)) - {NoneType}
    if kinds & {list, dict}:
        return pa.list_(pa.null())
    return pa.null() if not kinds else pa.float64() if kinds <= {int, float} else pa.string()


def as_array(values: Sequence[Any], keep_text: bool, decimal: str) -> pa.Array:
    """Floats if the values are all numbers, and otherwise text, in which numbers have this decimal mark."""
    if keep_text or type_of(values) not in (pa.float64(), pa.null()):
        return arrow.to_strings([value if isinstance(value, str) else written(value, decimal) for value in values])
    return arrow.to_arrow(np.array(values, float))


def written(value: object, decimal: str) -> str:
    """The value as a CSV file would have it."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0").replace(".", decimal) if isinstance(value, float) else str(value)


def in_pieces(records: Iterator[T], stream: Stream, request: Request) -> Iterator[tuple[Ints, list[T]]]:
    """Some records, and their lines. Each must come from the last line that the stream has given."""
    lines, piece, start, most = [], [], stream.offset, piece_rows(request)
    for record in records:
        lines.append(stream.line - 1)
        piece.append(record)
        if len(piece) >= most or stream.offset - start >= request.piece_bytes:
            yield np.array(lines), piece
            lines, piece, start = [], [], stream.offset
    if piece:
        yield np.array(lines), piece
