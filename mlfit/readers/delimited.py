"""Delimited text. NumPy finds where the cells are, and Arrow reads them in place.

That is a fifth faster than Arrow's own CSV reader, which also cannot say on which line a row began.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, as_rows
from mlfit.errors import DataError, counted, place
from mlfit.notes import Note
from mlfit.readers.cells import Kind, Style
from mlfit.readers.chunk import Chunk, assemble
from mlfit.readers.delimiters import ALIGNED
from mlfit.readers.grid import Grid, skip
from mlfit.readers.layout import Layout, infer_layout
from mlfit.readers.padding import BLANKS, squeeze_blanks, unpad_quotes
from mlfit.readers.pieces import Piece, TextReader
from mlfit.readers.quotes import is_any_of
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.tokens import Tokens
from mlfit.settings import FileSettings

_BYTES_PER_COLUMN = 1 << 13  # so that even a very wide piece has rows enough to be worth a Gram matrix


class DelimitedReader(TextReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        # Shards usually begin alike, and then one look at the first serves them all.
        if isinstance(sibling, DelimitedReader) and sibling._begins(stream):
            layout = sibling._layout
        else:
            layout = infer_layout(stream, settings, precedent)
        super().__init__(stream, BLANKS if layout.delimiter == ALIGNED else layout.delimiter.encode())
        self._layout: Layout = layout
        self._preamble: bytes = stream.skip_lines(layout.preamble_lines)
        self.columns, self.has_header, self.row_names = layout.columns, layout.has_header, layout.row_names
        self.wordy, self.empty, self.style = layout.wordy, layout.empty, layout.style
        if layout.titles:
            self.notes.append(Note("skipped", f"{self.file}: skipped {counted(layout.titles, 'title line')}."))

    def _begins(self, stream: Stream) -> bool:
        return self.has_header and stream.peek(len(self._preamble)).startswith(self._preamble)

    def _piece_bytes(self, request: Request) -> int:
        return min(max(request.piece_bytes, _BYTES_PER_COLUMN * len(self.columns)), request.largest_piece)

    def _parser(self, request: Request) -> Callable[[Piece], Chunk]:
        return _Parser(self.file, self._layout, request).parse


class _Parser:
    def __init__(self, file: str, layout: Layout, request: Request) -> None:
        self._file, self._layout, self._request = file, layout, request
        self._width = len(layout.columns) + layout.ends_with_delimiter
        self._numeric = {
            position: name
            for position, name in sorted(request.columns.items())
            if layout.columns[position] in layout.numeric and name not in request.keep_text
        }

    def parse(self, piece: Piece) -> Chunk:
        layout, delimiter = self._layout, self._layout.delimiter.encode()
        if layout.delimiter == ALIGNED:
            piece = piece.rewritten(squeeze_blanks)
        elif layout.padded_quotes:
            piece = piece.rewritten(partial(unpad_quotes, delimiter=delimiter))
        grid = Grid(piece, self._file, delimiter, self._width)
        numbers = _read_numbers(grid, list(self._numeric), layout.style)
        numeric, lines = {} if numbers is None else self._numeric, grid.lines
        texts = {name: grid.column(at) for at, name in self._request.columns.items() if at not in numeric}
        if layout.ends_with_delimiter:
            for row in np.flatnonzero(~grid.column(self._width - 1).is_any_of([""]))[:1]:
                raise DataError(f"{place(self._file, lines[row])}: this row has one cell more than the header.")
        matrix = np.empty((0, len(lines))) if numbers is None else numbers
        names, keep_text = [*numeric.values()], self._request.keep_text
        return assemble(self._file, lines, layout.style, names, matrix, texts, keep_text, blank_rows=grid.blank_rows)


def _read_numbers(grid: Grid, positions: list[int], style: Style) -> Floats | None:
    """These columns, or None if a cell in one needs more thought than a gap or a plain number does."""
    if not positions:
        return None
    numbers, columns = np.empty((len(positions), len(grid.lines))), as_rows(positions)
    raw = grid.raw
    if style.decimal == ",":
        raw = raw ^ (is_any_of(raw, b",.") * np.uint8(ord(",") ^ ord(".")))  # swaps the two
    odd_cells: list[list[Ints]] = []
    for band in grid.bands():
        starts, ends = band.starts[:, columns].ravel(), band.ends[:, columns].ravel()
        if grid.has_spaces:
            starts = skip(raw, starts, ends, b" ")
            ends = skip(raw, ends, starts, b" ", backwards=True)
        values = None if odd_cells else _cast(Tokens(raw, starts, ends))
        if values is None:
            is_plain = raw.take(ends - 1) - np.uint8(ord("0")) < 10  # ends in a digit, as no word for a gap does
            odd = np.flatnonzero(~is_plain)
            odd_cells.append([band.rows.start * len(positions) + odd, starts[odd], ends[odd]])
            if (values := _cast(Tokens(raw, starts, ends, is_plain))) is None:
                return None
        numbers[:, band.rows] = values.reshape(-1, len(positions)).T
    if odd_cells:
        where, starts, ends = np.concatenate(odd_cells, axis=1)
        cells = grid.text(starts, ends).read(style)
        if cells.kinds.max() > Kind.NUMBER:
            return None
        numbers.T[np.divmod(where, len(positions))] = cells.numbers
    return None if np.isinf(numbers).any() else numbers


def _cast(tokens: Tokens) -> Floats | None:
    try:
        return tokens.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
