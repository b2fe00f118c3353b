"""Makes a chunk of a piece of delimited text."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mlfit.arrays import Floats, Ints, distinct
from mlfit.errors import DataError, place, quoted
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk, Text, assemble
from mlfit.readers.delimited.conventions import DECIMAL_COMMAS, note_conventions, stock_examples
from mlfit.readers.delimited.grid import Band, Grid
from mlfit.readers.delimited.later_headers import LaterHeaders
from mlfit.readers.delimited.layout import Layout
from mlfit.readers.delimited.numbers import NumericColumns
from mlfit.readers.delimited.stray_quotes import escape_stray_quotes, unpad_quotes
from mlfit.readers.delimiters import ALIGNED
from mlfit.readers.footer import BadRowError, Shape, first_words, start_of_prose
from mlfit.readers.pieces import Piece
from mlfit.readers.reader import Request


def row_lines(piece: Piece, shape: Shape) -> Ints:
    return Grid(_with_tidy_quotes(piece, shape), "", shape).row_lines()


def _with_tidy_quotes(piece: Piece, shape: Shape) -> Piece:
    if piece.may_have_quotes and shape.dialect.delimiter != ALIGNED:
        piece = piece.rewritten(lambda data: unpad_quotes(data, shape.dialect.delimiter.encode()))
    if piece.may_have_quotes and shape.dialect.has_literal_strays:
        piece = piece.rewritten(lambda data: escape_stray_quotes(data, shape.width))
    return piece


class Parser:
    def __init__(self, file: str, layout: Layout, request: Request, first_line: int) -> None:
        self._file, self._layout, self._shape, self._request = file, layout, layout.shape, request
        self._first_line = first_line
        self._numeric = {
            position: name
            for position, name in sorted(request.columns.items())
            if layout.columns[position] in layout.numeric and name not in request.keep_text
        }
        self._untold = {name: it for name, it in stock_examples(layout.style).items() if name not in layout.conventions}
        self._later_headers = LaterHeaders(layout, request.columns, self._numeric)

    def parse(self, piece: Piece) -> Chunk:
        chunk = self._read_as_written(piece) if piece.may_have_quotes else None
        if chunk is None:
            piece = _with_tidy_quotes(piece, self._shape)
            try:
                chunk = self._read(Grid(piece, self._file, self._shape), self._numeric)
            except BadRowError as error:
                self._refuse_second_table(piece, [error.line, error.line - 1])
                raise self._refusal(piece, error.line, error.fault) from error
        self._refuse_second_table(piece, self._later_headers.lines_with_names(chunk))
        if line := self._later_headers.line_above_years(chunk):
            raise self._refusal(piece, line, "another table, headed by years, starts here", is_divider=True)
        return replace(chunk, notes=chunk.notes + piece.notes) if piece.notes else chunk

    def _read_as_written(self, piece: Piece) -> Chunk | None:
        """None if the quotes may need tidying, which is slow."""
        grid = Grid(piece, self._file, self._shape)
        try:
            chunk = self._read(grid, self._numeric)
        except DataError:
            return None
        return None if grid.has_padded_quotes else chunk

    def _read(self, grid: Grid, numeric: dict[int, str]) -> Chunk:
        """Starts again without any of the `numeric` columns that prove to hold more than numbers and gaps."""
        layout, request = self._layout, self._request
        worded = [position for position in request.columns if position not in numeric]
        worded += [self._shape.width - 1] * layout.ends_with_delimiter  # read only to see that it is empty
        columns, texts = NumericColumns(grid, list(numeric), layout.style), _TextColumns(grid, worded, layout)
        for band in grid.bands():
            columns.add(band)
            texts.add(band)
        numbers, misfits = columns.finish()
        if not misfits:
            chunk = self._assemble(texts, list(numeric.values()), numbers)
            if not (infinite := set(chunk.infinite())):
                return self._noting(columns.conventions, chunk, grid.piece)
            misfits = {position for position, name in numeric.items() if name in infinite}
        return self._read(grid, {position: name for position, name in numeric.items() if position not in misfits})

    def _noting(self, conventions: set[str], chunk: Chunk, piece: Piece) -> Chunk:
        """Any way of writing numbers that no note has told of yet."""
        if DECIMAL_COMMAS in self._untold and b"," in piece.data and (chunk.numbers % 1 > 0).any():
            conventions = {*conventions, DECIMAL_COMMAS}
        examples = {name: example for name in sorted(conventions) if (example := self._untold.pop(name, None))}
        notes = note_conventions(examples, self._file)
        return replace(chunk, notes=tuple(notes)) if notes else chunk

    def _assemble(self, columns: "_TextColumns", names: list[str], numbers: Floats) -> Chunk:
        lines, blank_rows, found = columns.finish()
        if self._layout.ends_with_delimiter:
            for row in np.flatnonzero(~found.pop(self._shape.width - 1).is_any_of([""]))[:1]:
                raise DataError(f"{place(self._file, lines[row])}: this row has one cell more than the header.")
        texts = {self._request.columns[position]: text for position, text in found.items()}
        style, keep_text = self._layout.style, self._request.keep_text
        return assemble(self._file, lines, style, names, numbers, texts, keep_text, blank_rows=blank_rows)

    def _refuse_second_table(self, piece: Piece, lines: Iterable[int]) -> None:
        """If any of these lines is part of some prose."""
        for line in lines:
            if (start := start_of_prose(piece.data, piece.start_of(line + 1), self._shape)) is not None:
                fault = f"{quoted(first_words(piece.data, start, self._shape))} is not a row of the table"
                raise self._refusal(piece, piece.line_at(start), fault, is_divider=True)

    def _refusal(self, piece: Piece, line: int, fault: str, is_divider: bool = False) -> BadRowError:
        is_first = piece.first_line == self._first_line
        rows = int(np.count_nonzero(row_lines(piece, self._shape) < line)) if is_first else None
        return BadRowError(self._file, line, fault, rows, is_divider)


class _TextColumns:
    """A column costs nothing in a band where it is empty."""

    def __init__(self, grid: Grid, positions: list[int], layout: Layout) -> None:
        self._grid, self._positions = grid, np.array(positions, np.intp)
        self._may_be_empty = bool(layout.empty)
        self._bands: list[tuple[Band, Ints]] = []

    def add(self, band: Band) -> None:
        kept = self._positions
        if self._may_be_empty:
            kept = kept[(band.cells[:, :, 1] > band.cells[:, :, 0]).max(axis=0, initial=False)[kept]]
        self._bands.append((band._replace(cells=band.cells.take(kept, axis=1)), kept))

    def finish(self) -> tuple[Ints, int, dict[int, Text]]:
        """The line of each row, the number of blank rows, and the columns by position."""
        lines = np.concatenate([band.lines for band, _ in self._bands])
        filled = distinct(np.concatenate([kept for _, kept in self._bands]))
        bounds, row = np.empty((len(filled), len(lines), 2), np.int32), 0
        for band, kept in self._bands:
            here = bounds[:, row : row + len(band.lines)]
            if len(kept) < len(filled):
                here[:] = band.text.start
            here[np.searchsorted(filled, kept)] = band.cells.swapaxes(0, 1)
            row += len(band.lines)
        blank = Text(np.zeros(len(lines), np.uint8), arrow.to_strings([""]))
        texts = dict.fromkeys(self._positions.tolist(), blank)
        texts.update(zip(filled.tolist(), map(self._grid.text, bounds), strict=True))
        return lines, sum(band.blank_rows for band, _ in self._bands), texts
