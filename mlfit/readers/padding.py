"""Removes the spaces that people put between cells, where they would hide the cells' edges."""

import re

import numpy as np

from mlfit.readers.quotes import NEWLINE, is_any_of, quote_edges, unquoted

BLANKS = b" \t"


def squeeze_blanks(data: bytes) -> bytes:
    """Aligned columns, with exactly one space between cells and none around them."""
    raw = np.frombuffer(data, np.uint8)
    blank = is_any_of(raw, BLANKS + b"\r")
    if b'"' in data:
        blank &= unquoted(len(raw), quote_edges(raw, BLANKS))
    kept = ~blank
    kept[:-1] |= ~blank[1:] & (raw[1:] != NEWLINE)
    raw, blank = np.where(blank, np.uint8(ord(" ")), raw)[kept], blank[kept]
    indent = blank & (np.roll(raw, 1) == NEWLINE)
    return raw[~indent].tobytes()


def unpad_quotes(data: bytes, delimiter: bytes) -> bytes:
    """Removes spaces before an opening quote. Quoted cells are matched whole, so their insides are safe."""
    start = rb"(?:^|(?<=" + re.escape(delimiter) + rb"))"
    return re.sub(start + rb' *("(?:[^"]|"")*+")', rb"\1", data, flags=re.MULTILINE)
