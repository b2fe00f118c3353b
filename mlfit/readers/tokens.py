"""Lets Arrow read tokens where they lie in the text, without a copy. Both text formats parse this way.

The bounds of some tokens are an array of int32 whose last axis holds a start and an end.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from mlfit.arrays import Ints, Mask
from mlfit.readers import arrow
from mlfit.readers.chunk import Text

NEWLINE = ord("\n")


def is_any_of(raw: Ints, choices: bytes) -> Mask:
    found = raw == choices[0]
    for choice in choices[1:]:
        found |= raw == choice
    return found


def bounds_before(is_mark: Mask, offset: int = 0) -> Ints:
    """The bounds of the token, which may be empty, before each mark. The text starts at `offset`."""
    marks = np.flatnonzero(is_mark)
    words = np.empty(len(marks) + 1, "<i8")
    # A mark ends one token, and the next starts after it. One product writes both, as the halves of a word.
    np.multiply(marks, 1 + (1 << 32), out=words[1:])
    words[0] = -1 << 32  # for the first token, which starts after no mark
    words += offset + ((offset + 1) << 32)
    return words.view("<i4")[1:-1].reshape(-1, 2)


def skip(raw: Ints, positions: Ints, limits: Ints, skipped: bytes, backwards: bool = False) -> None:
    """Moves each position over any of these bytes, but not past its limit."""
    is_moving = is_any_of(raw.take(positions - 1 if backwards else positions), skipped) & (positions != limits)
    positions += np.negative(is_moving, dtype=np.int32) if backwards else is_moving
    moving = np.flatnonzero(is_moving)
    while len(moving):
        here = positions[moving]
        moving = moving[is_any_of(raw.take(here - backwards), skipped) & (here != limits[moving])]
        positions[moving] += -1 if backwards else 1


def _flat(bounds: Ints) -> Ints:
    """Where a copy is needed, it moves a word at a time."""
    return np.ascontiguousarray(bounds.view("V8")).view(np.int32).ravel()


class Tokens:
    """To Arrow this is an array of strings in which every second one, the text between two tokens, is null."""

    def __init__(self, data: Any, bounds: Ints, wanted: Mask | None = None) -> None:
        offsets = _flat(bounds) if bounds.size else np.zeros(1, np.int32)
        valid: Any = b"\x55" * (len(offsets) // 8 + 1)
        if wanted is not None:
            valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
        buffers = [*map(pa.py_buffer, (valid, offsets, data))]
        self._spaced = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)

    def cast(self, kind: pa.DataType) -> Any:
        """None if a wanted token is not of this kind. The others come out as anything."""
        try:
            return arrow.to_numpy(self._spaced.cast(kind))[::2]
        except pa.ArrowInvalid:
            return None

    def strings(self) -> pa.Array:
        return self._spaced.drop_null()

    def text(self) -> Text:
        coded = self._spaced.dictionary_encode()
        return Text.coded(arrow.to_numpy(coded.indices)[::2], coded.dictionary)
