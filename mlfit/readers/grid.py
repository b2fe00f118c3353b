"""Finds the rows and cells of a piece of delimited text, and refuses one that is not a rectangle."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mlfit.arrays import Ints, Mask
from mlfit.errors import DataError, counted, place
from mlfit.readers import arrow
from mlfit.readers.chunk import Text
from mlfit.readers.pieces import Piece, unclosed_quote
from mlfit.readers.quotes import NEWLINE, QUOTE, is_any_of, quote_edges, unquoted
from mlfit.readers.tokens import BAND_BYTES, Tokens

_SPACES = b" \t\r"


class Band(NamedTuple):
    """Some rows. Each cell is raw[start:end], without its quotes."""

    rows: slice
    starts: Ints
    ends: Ints


class Grid:
    def __init__(self, piece: Piece, file: str, delimiter: bytes, width: int) -> None:
        self._file, self._delimiter, self._width = file, delimiter, width
        self.raw = raw = np.frombuffer(piece.data, np.uint8, piece.length)
        self._piece, self.has_spaces = piece, b" " in piece.data
        self._bands: list[Band] = []
        self._has_quotes = b'"' in piece.data
        self._edges = quote_edges(raw, delimiter) if self._has_quotes else np.empty(0, np.intp)
        if len(self._edges) % 2:
            raise unclosed_quote(file, self._line_at(self._edges[-1]))
        self._outside = unquoted(len(raw), self._edges) if len(self._edges) else None

        ends = 1 + (piece.newlines if self._outside is None else piece.newlines[self._outside[piece.newlines]])
        self._row_bounds = np.concatenate([[0], ends])
        starts = self._row_bounds[:-1]
        lines = np.arange(len(starts)) if len(ends) == len(piece.newlines) else np.searchsorted(piece.newlines, starts)
        self._all_lines, self._is_filled = piece.first_line + lines, self._find_filled(starts)
        self.lines: Ints = self._all_lines if self._is_filled.all() else self._all_lines[self._is_filled]
        self.blank_rows = len(starts) - len(self.lines)
        if len(ends) < len(piece.newlines):
            self._check_quotes()

    def _line_at(self, position: int) -> int:
        return self._piece.first_line + int(np.searchsorted(self._piece.newlines, position))

    def _find_filled(self, starts: Ints) -> Mask:
        # In a table of one column, "" is how a program writes a row with a gap.
        nothing = self._delimiter + _SPACES + (b'"\n' if self._width > 1 else b"\n")
        first, second = self.raw[starts], self.raw.take(starts + 1, mode="clip")
        is_filled = ~is_any_of(first, nothing) | ((first != NEWLINE) & ~is_any_of(second, nothing))
        return is_filled if is_filled.all() else np.logical_or.reduceat(~is_any_of(self.raw, nothing), starts)

    def _check_quotes(self) -> None:
        """A quote left open is 'closed' by a later row's, and the rows between would be lost in one cell."""
        raw, lines = self.raw, np.searchsorted(self._piece.newlines, self._edges)
        opens, after = self._edges.reshape(-1, 2)[lines[0::2] != lines[1::2]].T
        after = skip(raw, after, np.full(len(after), len(raw)), b'"' + _SPACES.replace(self._delimiter, b""))
        for position in opens[~is_any_of(raw[after], self._delimiter + b"\n")][:1]:
            raise unclosed_quote(self._file, self._line_at(position))

    def bands(self) -> Iterator[Band]:
        """Found as they are first asked for, so that the asker has them while they are in the cache."""
        yield from self._bands
        cuts = np.searchsorted(self._row_bounds, np.arange(0, len(self.raw), BAND_BYTES)).tolist()
        for first, stop in list(pairwise(sorted({*cuts, len(self._row_bounds) - 1})))[len(self._bands) :]:
            starts, ends = self._cells(slice(first, stop))
            done = self._bands[-1].rows.stop if self._bands else 0
            self._bands.append(Band(slice(done, done + len(starts)), starts, ends))
            yield self._bands[-1]

    def column(self, position: int) -> Text:
        return self.text(*np.concatenate([[b.starts[:, position], b.ends[:, position]] for b in self.bands()], axis=1))

    def text(self, starts: Ints, ends: Ints) -> Text:
        text = Tokens(self.raw, starts, ends).text()
        written = bytes(arrow.bytes_of(text.spellings))
        if not written.isascii():
            self._piece.check_encoding(self._file)
        return text._replace(spellings=pc.replace_substring(text.spellings, '""', '"')) if b'""' in written else text

    def _cells(self, rows: slice) -> tuple[Ints, Ints]:
        raw, width, is_filled = self.raw, self._width, self._is_filled[rows]
        row_ends = self._row_bounds[rows.start + 1 : rows.stop + 1] - 1
        text = slice(self._row_bounds[rows.start], row_ends[-1] + 1)
        is_end = raw[text] == self._delimiter[0]
        if self._outside is not None:
            is_end &= self._outside[text]
        is_end[row_ends - text.start] = True
        ends = np.flatnonzero(is_end).astype(np.int32)
        ends += np.int32(text.start)
        starts = np.empty_like(ends)
        starts[0] = text.start
        np.add(ends[:-1], 1, out=starts[1:])

        if not (np.array_equal(ends[width - 1 :: width], row_ends) and is_filled.all()):
            counts = np.diff(np.searchsorted(ends, row_ends), prepend=-1)
            for row in np.flatnonzero(is_filled & (counts != width))[:1]:
                where = place(self._file, self._all_lines[rows][row])
                raise DataError(f"{where}: this row has {counted(counts[row], 'cell')} where the table has {width}.")
            kept = np.repeat(is_filled, counts)
            starts, ends = starts[kept], ends[kept]
        last = slice(width - 1, None, width)
        ends[last] = skip(raw, ends[last], starts[last], b"\r", backwards=True)
        if self._has_quotes:
            opened = np.flatnonzero(raw.take(starts) == QUOTE)
            closes = skip(raw, ends[opened], starts[opened], _SPACES, backwards=True) - 1
            is_quoted = (raw.take(closes) == QUOTE) & (closes > starts[opened])
            starts[opened[is_quoted]] += 1
            ends[opened[is_quoted]] = closes[is_quoted]
        return starts.reshape(-1, width), ends.reshape(-1, width)


def skip(raw: Ints, positions: Ints, limits: Ints, skipped: bytes, backwards: bool = False) -> Ints:
    """Moves each position over any of these bytes, but not past its limit."""
    positions = positions.copy()
    moving = np.flatnonzero(is_any_of(raw.take(positions - backwards), skipped) & (positions != limits))
    while len(moving):
        positions[moving] += -1 if backwards else 1
        here = positions[moving]
        moving = moving[is_any_of(raw.take(here - backwards), skipped) & (here != limits[moving])]
    return positions
