"""Delimited text. NumPy finds where the cells are, and Arrow reads them in place.

That is a fifth faster than Arrow's own CSV reader, which also cannot say on which line a row began.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mlfit.arrays import Floats
from mlfit.errors import DataError, counted, place
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk, assemble
from mlfit.readers.delimiters import separators
from mlfit.readers.grid import Band, Grid
from mlfit.readers.layout import Layout, infer_layout
from mlfit.readers.numbers import NumericColumns
from mlfit.readers.pieces import Piece, TextReader
from mlfit.readers.quotes import unpad_quotes
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings


class DelimitedReader(TextReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        # Shards usually begin alike, and then one look at the first serves them all.
        if isinstance(sibling, DelimitedReader) and sibling._begins(stream):
            layout = sibling._layout
        else:
            layout = infer_layout(stream, settings, precedent)
        super().__init__(stream, separators(layout.delimiter))
        self._layout: Layout = layout
        self._preamble: bytes = stream.skip_lines(layout.preamble_lines)
        self.columns, self.has_header, self.row_names = layout.columns, layout.has_header, layout.row_names
        self.wordy, self.empty, self.style, self.delimiter = layout.wordy, layout.empty, layout.style, layout.delimiter
        if layout.titles:
            self.notes.append(Note("skipped", f"{self.file}: skipped {counted(layout.titles, 'title line')}."))

    def _begins(self, stream: Stream) -> bool:
        return self.has_header and stream.peek(len(self._preamble)).startswith(self._preamble)

    def _piece_bytes(self, request: Request) -> int:
        """Short cells grow the most, as each becomes eight bytes."""
        return int(request.table_piece(len(self.columns)) * min(1, self._layout.cell_bytes / 4))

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
        layout = self._layout
        if layout.padded_quotes:
            piece = piece.rewritten(partial(unpad_quotes, delimiter=layout.delimiter.encode()))
        return self._read(Grid(piece, self._file, layout.delimiter, self._width), self._numeric)

    def _read(self, grid: Grid, numeric: dict[int, str]) -> Chunk:
        """Starts again without any of the `numeric` columns that prove to hold more than numbers and gaps."""
        layout, request = self._layout, self._request
        worded = [position for position in request.columns if position not in numeric]
        worded += [self._width - 1] * layout.ends_with_delimiter  # read only to see that it is empty
        columns, bands = NumericColumns(grid, list(numeric), layout.style), []
        for band in grid.bands():
            columns.add(band)
            bands.append(band._replace(cells=band.cells.take(worded, axis=1)))
        numbers, misfits = columns.finish()
        if not misfits:
            chunk = self._assemble(grid, bands, worded, list(numeric.values()), numbers)
            if not (infinite := set(chunk.infinite())):
                return chunk
            misfits = {position for position, name in numeric.items() if name in infinite}
        return self._read(grid, {position: name for position, name in numeric.items() if position not in misfits})

    def _assemble(self, grid: Grid, bands: list[Band], worded: list[int], names: list[str], numbers: Floats) -> Chunk:
        lines, blank_rows = np.concatenate([band.lines for band in bands]), sum(band.blank_rows for band in bands)
        found = [grid.text(bounds) for bounds in np.concatenate([band.cells for band in bands]).swapaxes(0, 1)]
        if self._layout.ends_with_delimiter:
            for row in np.flatnonzero(~found.pop().is_any_of([""]))[:1]:
                raise DataError(f"{place(self._file, lines[row])}: this row has one cell more than the header.")
        texts = {self._request.columns[position]: text for position, text in zip(worded, found, strict=False)}
        style, keep_text = self._layout.style, self._request.keep_text
        return assemble(self._file, lines, style, names, numbers, texts, keep_text, blank_rows=blank_rows)
