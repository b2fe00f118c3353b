"""Which bytes of delimited text are inside quotes, without a loop over them. All text here starts with a record."""

import re

import numpy as np

from mlfit.arrays import Ints, Mask
from mlfit.errors import DataError, place
from mlfit.readers.tokens import is_any_of

QUOTE = ord('"')

_LOOK_BACK = 4096


def unclosed_quote(file: str, line: int) -> DataError:
    return DataError(
        f'{place(file, line)}: a quote opens here and is not closed. Inside quotes, write " as "". '
        "If the quotes in this file are only text, give --no-quotes."
    )


def end_of_records(data: bytes, start: int, stop: int, delimiters: bytes | None) -> int:
    """Where the last whole record of data[start:stop] ends, or 0 if it has none."""
    end = data.rfind(b"\n", start, stop) + 1
    while end and delimiters and (opening := open_quote(data, start, end, delimiters)) is not None:
        end = data.rfind(b"\n", start, opening) + 1
    return end


def quote_edges(raw: Ints, delimiters: bytes) -> Ints:
    """Where quoted cells open and close, alternately.

    An even run of quotes changes nothing. An odd run at the start of a cell opens a quoted cell or closes
    an open one. Any other odd run leaves none open: it closes one, or is plain text, as in 5" nail.
    """
    quotes = np.flatnonzero(raw == QUOTE)
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) != 1)
    runs = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
    toggles = (runs == 0) | is_any_of(raw[runs - 1], delimiters + b"\n\r")
    toggled = np.cumsum(toggles)
    is_open = (toggled - np.maximum.accumulate(np.where(toggles, 0, toggled))) % 2 == 1
    return runs[np.diff(is_open, prepend=False)]


def open_quote(data: bytes, start: int, stop: int, delimiters: bytes) -> int | None:
    """Where the quoted cell that is open at the end of data[start:stop] began."""
    stop = data.rfind(b'"', start, stop) + 1
    # What comes before a lone quote that leaves no cell open does not matter.
    settling = re.compile(rb'.*[^%b\n\r"]"(?!")' % re.escape(delimiters), re.DOTALL)
    if settled := settling.match(data, max(start, stop - _LOOK_BACK), stop):
        start = settled.end()
    if start >= stop:
        return None
    edges = quote_edges(np.frombuffer(data, np.uint8, stop - start, start), delimiters)
    return start + int(edges[-1]) if len(edges) % 2 else None


def inside_quotes(raw: Ints, is_separator: Mask, delimiters: bytes) -> Mask:
    """`is_separator` marks the delimiters and line feeds, whether they are quoted or not."""
    is_edge = raw == QUOTE
    inside = _odd_so_far(is_edge)
    opens_within_a_cell = (is_edge & inside)[1:] & ~(is_separator | is_edge)[:-1]
    if not opens_within_a_cell.any():
        return inside
    is_edge[:] = False  # some are plain text
    is_edge[quote_edges(raw, delimiters)] = True
    return _odd_so_far(is_edge)


def _odd_so_far(flags: Mask) -> Mask:
    """A running exclusive or, taken within words of 64 flags and then across them."""
    words = np.zeros(len(flags) // 64 + 1, "<i8")
    words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= np.bitwise_xor.accumulate(words[:-1] >> 63)
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(bool)
