"""Lets Arrow read tokens where they lie in the text, without a copy. Both text formats parse this way."""

from typing import Any

import numpy as np
import pyarrow as pa

from mlfit.arrays import Ints, Mask
from mlfit.readers import arrow
from mlfit.readers.chunk import Text

BAND_BYTES = 1 << 19  # finding tokens takes several passes over the text, which should stay in the cache


class Tokens:
    """To Arrow this is an array of strings in which every second one, the text between two tokens, is null."""

    def __init__(self, data: Any, starts: Ints, ends: Ints, wanted: Mask | None = None) -> None:
        count = len(starts)
        bounds = np.empty(2 * count + 1, np.int32)
        bounds[:-1:2], bounds[1::2], bounds[-1] = starts, ends, len(data)
        valid: Any = b"\x55" * (count // 4 + 1)
        if wanted is not None:
            valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
        self._spaced = pa.Array.from_buffers(pa.string(), 2 * count, [*map(pa.py_buffer, (valid, bounds, data))])

    def cast(self, kind: pa.DataType) -> Any:
        """Raises ArrowInvalid if a wanted token is not of this kind. The others come out as anything."""
        return arrow.to_numpy(self._spaced.cast(kind))[::2]

    def strings(self) -> pa.Array:
        return self._spaced.drop_null()

    def text(self) -> Text:
        coded = self._spaced.dictionary_encode()
        return Text.coded(arrow.to_numpy(coded.indices)[::2], coded.dictionary)
