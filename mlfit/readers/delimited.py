"""Delimited text, parsed by Arrow a piece at a time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mlfit.arrays import Ints
from mlfit.errors import DataError, counted
from mlfit.notes import Note
from mlfit.readers import records
from mlfit.readers.cells import GAP_WORDS
from mlfit.readers.chunk import Chunk, Text, assemble, has_infinity
from mlfit.readers.layout import ALIGNED, Layout, infer_layout
from mlfit.readers.pieces import Piece, TextReader
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings

_TEXT = pa.dictionary(pa.int32(), pa.string())
_BYTES_PER_COLUMN = 1 << 14  # Arrow's fixed cost for each column of each piece needs rows to spread over


class DelimitedReader(TextReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        # Shards usually begin alike, and then one look at the first serves them all.
        if isinstance(sibling, DelimitedReader) and sibling._begins(stream):
            layout = sibling._layout
        else:
            layout = infer_layout(stream, settings, precedent)
        super().__init__(stream, records.BLANKS if layout.delimiter == ALIGNED else layout.delimiter.encode())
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
        self._fields = [str(position) for position in range(self._width)]
        numeric = {
            position
            for position, name in request.columns.items()
            if layout.columns[position] in layout.numeric and name not in request.keep_text
        }
        self._as_numbers, self._as_text = self._conversion(numeric), self._conversion(set())

    def _conversion(self, numeric: set[int]) -> pyarrow.csv.ConvertOptions:
        wanted = [*self._request.columns, *range(len(self._layout.columns), self._width)] or [0]
        gaps = {form for word in GAP_WORDS for form in (word, word.lower(), word.upper())}
        return pyarrow.csv.ConvertOptions(
            column_types={str(position): pa.float64() if position in numeric else _TEXT for position in wanted},
            include_columns=[str(position) for position in wanted],
            null_values=[pad + gap for pad in ("", " ") for gap in ("", *gaps, *self._layout.style.na)],
            decimal_point=self._layout.style.decimal,
        )

    def parse(self, piece: Piece) -> Chunk:
        delimiter = self._layout.delimiter.encode()
        data: Any = memoryview(piece.data)[: piece.length]
        if self._layout.delimiter == ALIGNED:
            data = records.squeeze_blanks(piece.text())
        elif self._layout.padded_quotes:
            data = records.unpad_quotes(piece.text(), delimiter)

        lines: Ints = np.arange(piece.first_line, piece.first_line + piece.lines)
        chunk = self._convert(data, lines, self._as_numbers)
        if chunk is not None and not _may_have_blank_rows(chunk):
            return chunk
        data, lines, blank = records.check_records(bytes(data), self._file, piece.first_line, delimiter, self._width)
        chunk = self._convert(data, lines, self._as_numbers) or self._convert(data, lines, self._as_text)
        if chunk is None:
            raise DataError(f"{self._file}: cannot make rows of the text after line {piece.first_line}.")
        return replace(chunk, blank_rows=blank)

    def _convert(self, data: Any, lines: Ints, conversion: pyarrow.csv.ConvertOptions) -> Chunk | None:
        """None unless the data is one good row for each of `lines`."""
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(data or b"\n")),
                pyarrow.csv.ReadOptions(column_names=self._fields, use_threads=False, block_size=len(data) + 2),
                pyarrow.csv.ParseOptions(
                    delimiter=self._layout.delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                conversion,
            )
            if data and table.num_rows != len(lines):
                return None
            batch = table.combine_chunks().to_batches()[0].slice(0, len(lines))
            names = list(self._request.columns.values())
            columns = batch.select(range(len(names))).rename_columns(names)
            chunk = assemble(self._file, lines, self._layout.style, columns, self._request.keep_text)
            if self._layout.ends_with_delimiter:
                for row in np.flatnonzero(~Text.of(batch.columns[-1]).is_any_of([""]))[:1]:
                    raise DataError(f"{chunk.place(row)}: this row has one cell more than the header.")
            return None if has_infinity(chunk) else chunk
        return None


def _may_have_blank_rows(chunk: Chunk) -> bool:
    if len(chunk.incomplete) < len(chunk.numeric):
        return False
    blank = np.isnan(chunk.numbers).all(axis=0)
    for text in chunk.texts.values():
        if blank.any():
            blank &= text.is_any_of([""])
    return bool(blank.any())
