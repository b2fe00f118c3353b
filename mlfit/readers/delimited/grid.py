"""Finds the rows and cells of a piece of delimited text, and refuses one that is not a rectangle."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Ints, Mask, Rows
from mlfit.errors import DataError, counted, place
from mlfit.readers import arrow
from mlfit.readers.chunk import Text
from mlfit.readers.delimiters import ALIGNED, separators
from mlfit.readers.footer import BadRowError, Shape
from mlfit.readers.pieces import Piece
from mlfit.readers.quotes import QUOTE, inside_quotes, quote_edges, unclosed_quote
from mlfit.readers.tokens import NEWLINE, Tokens, bounds_before, is_any_of, skip

_SPACES = b" \t\r"
_SPANS_EXAMINED = 64  # in a band; where more cells run over lines, it is no accident


class Band(NamedTuple):
    """Some rows, few enough to stay in the cache."""

    cells: Ints  # by row and column, the bounds of each cell in the piece, without its quotes
    lines: Ints
    blank_rows: int
    text: slice


class Grid:
    def __init__(self, piece: Piece, file: str, shape: Shape) -> None:
        self.piece, self.raw = piece, np.frombuffer(piece.data, np.uint8, piece.length)
        self.has_padded_quotes = False  # among the bands so far
        self._file, self._shape, self._width = file, shape, shape.width
        self._delimiters, self._is_aligned = separators(shape.dialect.delimiter), shape.dialect.delimiter == ALIGNED

    def bands(self) -> Iterator[Band]:
        line = self.piece.first_line
        for text in self.piece.bands(self._delimiters):
            is_newline = self.raw[text] == NEWLINE
            line_count = int(np.count_nonzero(is_newline))
            yield self._band(text, is_newline, np.arange(line, line + line_count))
            line += line_count

    def row_lines(self) -> Ints:
        """The line on which each row starts, whatever its width."""
        ends_row = is_newline = self.raw == NEWLINE
        if self.piece.may_have_quotes:
            is_mark = is_any_of(self.raw, self._delimiters) | is_newline
            ends_row = is_newline & ~inside_quotes(self.raw, is_mark, self._delimiters)
            ends_row[-1] = True
        lines = self.piece.first_line + np.flatnonzero(np.roll(ends_row[is_newline], 1))
        return lines[self._find_filled(slice(0, len(self.raw)), np.flatnonzero(ends_row))]

    def has(self, byte: bytes, text: slice) -> bool:
        return self.piece.data.find(byte, text.start, text.stop) >= 0

    def text(self, bounds: Ints) -> Text:
        text = Tokens(self.raw, bounds).text()
        written = bytes(arrow.bytes_of(text.spellings))
        if not written.isascii():
            self.piece.check_encoding(self._file)
        if not (self.piece.may_have_quotes and b'""' in written):
            return text
        unescaped, is_quoted = pc.replace_substring(text.spellings, '""', '"'), self.raw[bounds[:, 0] - 1] == QUOTE
        if arrow.to_mask(pc.equal(unescaped, text.spellings))[text.codes[~is_quoted]].all():
            return text._replace(spellings=unescaped)
        both = pa.concat_arrays([text.spellings, unescaped])  # outside quotes, "" is two of them
        return Text.of(arrow.take(both, text.codes + len(unescaped) * is_quoted))

    def _band(self, text: slice, is_newline: Mask, lines: Ints) -> Band:
        raw, width, has_quotes = self.raw, self._width, self.piece.may_have_quotes and self.has(b'"', text)
        is_mark, ends_row = is_any_of(raw[text], self._delimiters), is_newline
        is_mark |= is_newline
        if has_quotes:
            inside = inside_quotes(raw[text], is_mark, self._delimiters)
            is_mark, ends_row = is_mark & ~inside, is_newline & ~inside
            if np.count_nonzero(ends_row) < len(lines):
                self._check_quotes(text, is_newline)
                lines = lines[np.roll(ends_row[is_newline], 1)]  # a row starts on the line after one ends
        cells = bounds_before(is_mark, text.start)
        if self._is_aligned and not (is_cell := cells[:, 1] > cells[:, 0]).all():
            cells = cells.compress(is_cell, axis=0)

        row_ends = cells[width - 1 :: width, 1]
        is_regular = len(cells) == len(lines) * width and (raw.take(row_ends) == NEWLINE).all()
        if not is_regular:
            row_ends = text.start + np.flatnonzero(ends_row)
        is_filled = self._find_filled(text, row_ends)
        if not (is_regular and is_filled.all()):
            counts = np.diff(np.searchsorted(cells[:, 0], row_ends, side="right"), prepend=0)
            for row in np.flatnonzero(is_filled & ((counts > width) | (counts < self._shape.fewest_cells)))[:1]:
                fault = f"this row has {counted(counts[row], 'cell')} where the table has {width}"
                raise BadRowError(self._file, int(lines[row]), fault)
            cells, lines = cells.compress(np.repeat(is_filled, counts), axis=0), lines[is_filled]
            if len(cells) < len(lines) * width:
                cells = self._filled_out(cells, counts[is_filled])

        if self.has(b"\r", text):
            starts, ends = cells[width - 1 :: width].T
            skip(raw, ends, starts, b"\r", backwards=True)
        if has_quotes:
            self._unquote(*cells.T)
        return Band(cells.reshape(-1, width, 2), lines, len(is_filled) - len(lines), text)

    def _filled_out(self, cells: Ints, counts: Ints) -> Ints:
        """Adds empty cells to each row that is short."""
        stops = np.cumsum(counts)
        starts, ends = cells[stops - 1].T
        skip(self.raw, ends, starts, b"\r", backwards=True)
        cells[stops - 1, 1] = ends
        missing = self._width - counts
        return np.insert(cells, stops.repeat(missing), ends.repeat(missing)[:, None], axis=0)

    def _find_filled(self, text: slice, row_ends: Ints) -> Mask:
        # In a table of one column, "" is how a program writes a row with a gap.
        nothing = self._delimiters + _SPACES + (b'"\n' if self._width > 1 else b"\n")
        raw, starts = self.raw[text], np.zeros(len(row_ends), np.intp)
        np.subtract(row_ends[:-1], text.start - 1, out=starts[1:])
        first = raw.take(starts)
        is_filled = ~is_any_of(first, nothing)
        if not is_filled.all():
            is_filled |= (first != NEWLINE) & ~is_any_of(raw.take(starts + 1, mode="clip"), nothing)
        return is_filled if is_filled.all() else np.logical_or.reduceat(~is_any_of(raw, nothing), starts)

    def _check_quotes(self, text: slice, is_newline: Mask) -> None:
        """A quote left open is 'closed' by a later row's, and the rows between would be lost in one cell."""
        raw = self.raw[text]
        edges = quote_edges(raw, self._delimiters)
        pairs = edges[: len(edges) // 2 * 2].reshape(-1, 2)
        lines = np.searchsorted(np.flatnonzero(is_newline), pairs)
        if self._shape.dialect.quotes_may_stray and self._width > 1:
            self._refuse_strays(text, np.flatnonzero(is_newline), lines[lines[:, 0] != lines[:, 1]])
        opens, after = pairs[lines[:, 0] != lines[:, 1]].T
        skip(raw, after, np.full(len(after), len(raw)), b'"' + _SPACES.translate(None, self._delimiters))
        for opening in [*opens[~is_any_of(raw[after], self._delimiters + b"\n")], *edges[pairs.size :]]:
            raise unclosed_quote(self._file, self.piece.line_at(text.start + opening))

    def _refuse_strays(self, text: slice, line_ends: Ints, spans: Ints) -> None:
        """`spans` has the first and last line of each quote that runs over several."""
        starts = np.append(0, line_ends + 1)
        longest = np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:_SPANS_EXAMINED]
        for first, last in spans[np.sort(longest)]:
            lines = self.raw[text][starts[first] : line_ends[last]].tobytes().decode(errors="replace").split("\n")
            ends_in_a_row = self._shape.fits(self._shape.dialect.literal_cells(lines[-1]))
            if ends_in_a_row and 2 * self._shape.count_rows(lines) > len(lines):
                line = self.piece.line_at(text.start + starts[first])
                raise DataError(
                    f"{place(self._file, line)}: a quote opens here and closes on line {line + last - first}, and the "
                    "lines that it joins look like rows. If the quotes in this file are only text, give --no-quotes."
                )

    def _unquote(self, starts: Ints, ends: Ints) -> None:
        first = self.raw.take(starts)
        if len(spaced := np.flatnonzero(first == ord(" "))):
            after = starts[spaced]
            skip(self.raw, after, ends[spaced], b" ")
            self.has_padded_quotes |= bool((self.raw.take(after) == QUOTE).any())
        is_opened = first == QUOTE
        opened: Rows = slice(None) if is_opened.all() else np.flatnonzero(is_opened)
        firsts, lasts = starts[opened] + 1, ends[opened] - 1
        unsure = np.flatnonzero((self.raw.take(lasts) != QUOTE) | (lasts < firsts))
        if len(unsure):  # spaces may follow the closing quote; if anything else does, the cell is taken as written
            after = lasts[unsure] + 1
            skip(self.raw, after, firsts[unsure], _SPACES, backwards=True)
            is_closed = (self.raw.take(after - 1) == QUOTE) & (after > firsts[unsure])
            firsts[unsure] -= ~is_closed
            lasts[unsure] = np.where(is_closed, after - 1, lasts[unsure] + 1)
        starts[opened], ends[opened] = firsts, lasts
