"""Delimited text. NumPy finds where the cells are, and Arrow reads them in place.

That is a fifth faster than Arrow's own CSV reader, which also cannot say on which line a row began.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mlfit.readers.chunk import Chunk
from mlfit.readers.delimited.layout import Layout, infer_layout
from mlfit.readers.delimited.parser import Parser, row_lines
from mlfit.readers.delimited.stray_quotes import end_between_rows
from mlfit.readers.delimiters import separators
from mlfit.readers.footer import LONGEST_FOOTER, note_footer, start_of_prose
from mlfit.readers.pieces import BAND_BYTES, Piece, TextReader
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings


class DelimitedReader(TextReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        # Shards usually begin alike, and then one look at the first serves them all.
        if isinstance(sibling, DelimitedReader) and sibling._begins(stream):
            layout = sibling._layout._replace(notes=[])
        else:  # a subclass writes the text itself, and so quotes it properly
            layout = infer_layout(stream, settings, precedent, quotes_may_stray=type(self) is DelimitedReader)
        dialect = layout.shape.dialect
        super().__init__(stream, separators(dialect.delimiter) if dialect.has_quotes else None)
        self._layout: Layout = layout
        self._preamble: bytes = stream.skip_lines(layout.preamble_lines)
        self._first_line, self._max_rows = stream.line, settings.max_rows
        self.columns, self.has_header, self.row_names = layout.columns, layout.has_header, layout.row_names
        self.wordy, self.empty, self.style, self.delimiter = layout.wordy, layout.empty, layout.style, dialect.delimiter
        self.notes += layout.notes

    def rows_above(self, line: int) -> int:
        rows = 0
        while self._stream.line < line and (piece := self._next_piece(BAND_BYTES)):
            rows += int(np.count_nonzero(row_lines(piece, self._layout.shape) < line))
        return rows

    def _begins(self, stream: Stream) -> bool:
        return self.has_header and stream.peek(len(self._preamble)).startswith(self._preamble)

    def _piece_bytes(self, request: Request) -> int:
        """Short cells grow the most, as each becomes eight bytes."""
        return int(request.table_piece(len(self.columns)) * min(1, self._layout.cell_bytes / 4))

    def _parser(self, request: Request) -> Callable[[Piece], Chunk]:
        return Parser(self.file, self._layout, request, self._first_line).parse

    def _end_of_records(self, data: bytes, delimiters: bytes | None) -> int:
        shape = self._layout.shape
        end = end_between_rows(data, shape.width) if delimiters and shape.dialect.has_literal_strays else 0
        return end or super()._end_of_records(data, delimiters)

    def _pieces(self, size: int) -> Iterator[Piece]:
        rows_left = self._max_rows
        for piece in self._pieces_above_footer(size):
            if rows_left is not None:
                lines = row_lines(piece, self._layout.shape)
                if len(lines) >= rows_left:
                    length = piece.start_of(lines[rows_left]) if len(lines) > rows_left else piece.length
                    yield Piece.of(piece.data, length, piece.first_line, piece.may_have_quotes)
                    return
                rows_left -= len(lines)
            yield piece

    def _pieces_above_footer(self, size: int) -> Iterator[Piece]:
        """A footer is looked for once, when the end of the file comes into view."""
        stream, shape = self._stream, self._layout.shape
        while (piece := self._next_piece(size)) and len(rest := stream.peek(LONGEST_FOOTER)) >= LONGEST_FOOTER:
            yield piece
        if piece is None:
            return
        data = b"".join([memoryview(piece.data)[: piece.length], rest, b"\n"])
        stop = stream.offset + len(rest)
        if start := start_of_prose(data, len(data), shape):
            stop = stream.offset - piece.length + start
            piece = Piece.of(data, min(start, piece.length), piece.first_line, piece.may_have_quotes)
            piece = piece._replace(notes=(note_footer(data, start, shape, self.file),))
        yield piece
        while stream.offset < stop and (piece := self._next_piece(size, stop)):
            yield piece
