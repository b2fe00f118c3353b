"""Which bytes of delimited text are inside quotes, without a loop over them."""

import numpy as np

from mlfit.arrays import Ints, Mask

QUOTE, NEWLINE = ord('"'), ord("\n")


def is_any_of(raw: Ints, choices: bytes) -> Mask:
    found = raw == choices[0]
    for choice in choices[1:]:
        found |= raw == choice
    return found


def quote_edges(raw: Ints, delimiters: bytes) -> Ints:
    """Where quoted cells open and close, alternately. `raw` starts at the start of a record.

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


def unquoted(length: int, edges: Ints) -> Mask:
    stretches = np.diff(edges, prepend=0, append=length)
    return np.repeat(np.arange(len(stretches)) % 2 == 0, stretches)
