"""Byte-level repairs that let Arrow's parser read what people write, and exact places when it cannot."""

import re
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Ints
from mlfit.errors import DataError, counted, place
from mlfit.readers.pieces import unclosed_quote
from mlfit.readers.quotes import NEWLINE, QUOTE, is_any_of, quote_edges, unquoted
from mlfit.readers.stream import not_text

BLANKS = b" \t"


class Records(NamedTuple):
    data: bytes
    lines: Ints
    blank: int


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


def check_records(data: bytes, file: str, first_line: int, delimiter: bytes, width: int) -> Records:
    """Drops blank rows, finds the line of every other, and refuses what Arrow would misread or not place."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise not_text(file, first_line + data.count(b"\n", 0, error.start)) from error
    if b"\r" in data:
        data = re.sub(rb"\r+\n?", b"\n", data)
    raw = np.frombuffer(data, np.uint8)
    newlines = np.flatnonzero(raw == NEWLINE)
    edges = quote_edges(raw, delimiter)
    _check_quotes(raw, edges, newlines, delimiter, file, first_line)
    outside = unquoted(len(raw), edges)

    ends = newlines[outside[newlines]] + 1
    starts = np.concatenate([[0], ends[:-1]])
    lines = first_line + np.searchsorted(newlines, starts)
    filled = np.logical_or.reduceat(~is_any_of(raw, delimiter + BLANKS + b'"\n'), starts)
    cells = 1 + np.diff(np.searchsorted(np.flatnonzero((raw == delimiter[0]) & outside), ends), prepend=0)
    for row in np.flatnonzero(filled & (cells != width))[:1]:
        raise DataError(
            f"{place(file, lines[row])}: this row has {counted(cells[row], 'cell')} where the table has {width}."
        )
    if not filled.all():
        data = raw[np.repeat(filled, ends - starts)].tobytes()
    return Records(data, lines[filled], int((~filled).sum()))


def _check_quotes(raw: Ints, edges: Ints, newlines: Ints, delimiter: bytes, file: str, first_line: int) -> None:
    """A quote left open is 'closed' by the next row's, and the rows between would be lost in one cell."""
    lines = np.searchsorted(newlines, edges)
    if len(edges) % 2:
        raise unclosed_quote(file, first_line + int(lines[-1]))
    opens, closes = lines[0::2], lines[1::2]
    for cell in np.flatnonzero(opens != closes):
        after = edges[2 * cell + 1]
        while raw[after] in (QUOTE, ord(" ")) and raw[after] != delimiter[0]:
            after += 1
        if raw[after] not in (delimiter[0], NEWLINE):
            raise unclosed_quote(file, first_line + int(opens[cell]))
