"""Cuts text into pieces of whole records, which can then be parsed in parallel."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.errors import DataError, place
from mlfit.readers.chunk import Chunk
from mlfit.readers.quotes import open_quote, unclosed_quote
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
            if stop := _end_of_records(self.data, start, start + size, delimiters if self.may_have_quotes else None):
                yield slice(start, stop)
                start, size = stop, BAND_BYTES
            else:
                size *= 2
        yield slice(start, self.length)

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


def _end_of_records(data: bytes, start: int, stop: int, delimiters: bytes | None) -> int:
    """Where the last whole record of data[start:stop] ends, or 0 if it has none."""
    end = data.rfind(b"\n", start, stop) + 1
    while end and delimiters and (opening := open_quote(data, start, end, delimiters)) is not None:
        end = data.rfind(b"\n", start, opening) + 1
    return end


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
        if span:
            self._stream.seek(span.start, span.first_line)
        while piece := self._next_piece(min(size, span.stop - self._stream.offset) if span else size):
            yield partial(parse, piece)

    def spans(self, span_bytes: int) -> list[Span | None]:
        if not self._stream.can_seek:
            return [None]
        spans: list[Span | None] = []
        start = self._stream.offset
        while piece := self._next_piece(span_bytes):
            spans.append(Span(start, self._stream.offset, piece.first_line))
            start = self._stream.offset
        return spans

    def _next_piece(self, size: int) -> Piece | None:
        if not (data := self._stream.read(size)):
            return None
        while True:
            delimiters = self._delimiters if self._delimiters and b'"' in data else None
            if length := _end_of_records(data, 0, len(data), delimiters):
                break
            data += self._rest_of_record(data)
        if length < len(data):
            self._stream.unread(data[length:])
        piece = Piece.of(data, length, self._stream.line, may_have_quotes=delimiters is not None)
        self._stream.line += piece.line_count
        return piece

    def _rest_of_record(self, data: bytes) -> bytes:
        """At least some of it."""
        more, line = self._stream.read(len(data)), self._stream.line
        opening = open_quote(data, 0, len(data), self._delimiters) if self._delimiters else None
        if opening is not None and (not more or len(data) - opening > _LONGEST_QUOTED_CELL):
            raise unclosed_quote(self.file, line + data.count(b"\n", 0, opening))
        if len(data) > _LONGEST_LINE:
            raise DataError(f"{place(self.file, line)}: this line is over 1 GiB long.")
        return more or b"\n"
