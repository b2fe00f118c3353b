"""Cuts text into pieces of whole records, which can then be parsed in parallel."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.errors import DataError, place
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.quotes import end_of_records, open_quote, unclosed_quote
from mlfit.readers.reader import Parse, Reader, Request
from mlfit.readers.stream import Stream, not_text
from mlfit.readers.tokens import NEWLINE

BAND_BYTES = 1 << 20  # finding tokens takes several passes over the text, which should stay in the cache

_LONGEST_QUOTED_CELL = 1 << 23
_LONGEST_LINE = 1 << 30


class Piece(NamedTuple):
    data: bytes  # only data[:length] belongs to it, and that ends in a line feed
    length: int
    first_line: int
    line_count: int
    may_have_quotes: bool
    notes: tuple[Note, ...] = ()

    @staticmethod
    def of(data: bytes, length: int, first_line: int, may_have_quotes: bool) -> "Piece":
        raw = np.frombuffer(data, np.uint8, length)
        counts = (
            np.count_nonzero(raw[start : start + BAND_BYTES] == NEWLINE) for start in range(0, length, BAND_BYTES)
        )
        return Piece(data, length, first_line, int(sum(counts)), may_have_quotes)

    def rewritten(self, change: Callable[[bytes], bytes]) -> "Piece":
        data = change(self.data[: self.length])
        return self._replace(data=data, length=len(data))

    def bands(self, delimiters: bytes | None) -> Iterator[slice]:
        """Runs of whole records."""
        start, size = 0, BAND_BYTES
        while start + size < self.length:
            if stop := end_of_records(self.data, start, start + size, delimiters if self.may_have_quotes else None):
                yield slice(start, stop)
                start, size = stop, BAND_BYTES
            else:
                size *= 2
        yield slice(start, self.length)

    def start_of(self, line: int) -> int:
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8, self.length) == NEWLINE)
        return int(ends[line - self.first_line - 1]) + 1 if line > self.first_line else 0

    def line_at(self, position: int) -> int:
        return self.first_line + self.data.count(b"\n", 0, position)

    def check_encoding(self, file: str) -> None:
        try:
            str(memoryview(self.data)[: self.length], "utf-8")
        except UnicodeDecodeError as error:
            raise not_text(file, self.line_at(error.start)) from error


class Span(NamedTuple):
    start: int
    stop: int
    first_line: int
    notes: tuple[Note, ...]


class TextReader(Reader):
    """`delimiters` is None for a format without quotes."""

    def __init__(self, stream: Stream, delimiters: bytes | None) -> None:
        super().__init__(stream.file)
        self._stream, self._delimiters = stream, delimiters

    @abstractmethod
    def _parser(self, request: Request) -> Callable[[Piece], Chunk]: ...

    @abstractmethod
    def _piece_bytes(self, request: Request) -> int: ...

    def parses(self, request: Request, span: Span | None = None) -> Iterator[Parse]:
        parse, size = self._parser(request), self._piece_bytes(request)
        return (partial(parse, piece) for piece in (self._pieces_of(span, size) if span else self._pieces(size)))

    def spans(self, span_bytes: int) -> list[Span | None]:
        if not self._stream.can_seek:
            return [None]
        spans: list[Span | None] = []
        start = self._stream.offset
        for piece in self._pieces(span_bytes):
            spans.append(Span(start, min(start + piece.length, self._stream.offset), piece.first_line, piece.notes))
            start = self._stream.offset
        return spans

    def _pieces(self, size: int) -> Iterator[Piece]:
        """From here to the end of the data."""
        while piece := self._next_piece(size):
            yield piece

    def _pieces_of(self, span: Span, size: int) -> Iterator[Piece]:
        self._stream.seek(span.start, span.first_line)
        notes = span.notes
        while piece := self._next_piece(size, span.stop):
            yield piece._replace(notes=notes)
            notes = ()

    def _next_piece(self, size: int, stop: int | None = None) -> Piece | None:
        """`stop` is an offset in the stream at which a record is known to end."""
        data, length = b"", 0
        while not length:
            wanted = len(data) or size
            more = self._stream.read(wanted if stop is None else min(wanted, stop - self._stream.offset))
            if not (data := data + more):
                return None
            delimiters = self._delimiters if self._delimiters and b'"' in data else None
            if not more or self._stream.offset == stop:  # the parser will refuse a quote that is still open
                data += b"" if data.endswith(b"\n") else b"\n"
                length = len(data)
            elif not (length := self._end_of_records(data, delimiters)):
                self._check_length(data)
        if length < len(data):
            self._stream.unread(data[length:])
        piece = Piece.of(data, length, self._stream.line, may_have_quotes=delimiters is not None)
        self._stream.line += piece.line_count
        return piece

    def _end_of_records(self, data: bytes, delimiters: bytes | None) -> int:
        return end_of_records(data, 0, len(data), delimiters)

    def _check_length(self, record: bytes) -> None:
        opening = open_quote(record, 0, len(record), self._delimiters) if self._delimiters else None
        if opening is not None and len(record) - opening > _LONGEST_QUOTED_CELL:
            raise unclosed_quote(self.file, self._stream.line + record.count(b"\n", 0, opening))
        if len(record) > _LONGEST_LINE:
            raise DataError(f"{place(self.file, self._stream.line)}: this line is over 1 GiB long.")
