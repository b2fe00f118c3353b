"""Cuts text into pieces of whole records, which can then be parsed in parallel."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Ints
from mlfit.errors import DataError, place
from mlfit.readers.chunk import Chunk
from mlfit.readers.quotes import NEWLINE, quote_edges
from mlfit.readers.reader import Parse, Reader, Request
from mlfit.readers.stream import Stream, not_text

_LONGEST_QUOTED_CELL = 1 << 23
_LONGEST_LINE = 1 << 30


class Piece(NamedTuple):
    data: bytes  # only data[:length] belongs to it, and that ends in a line feed
    length: int
    first_line: int
    newlines: Ints

    @staticmethod
    def of(data: bytes, length: int, first_line: int) -> "Piece":
        return Piece(data, length, first_line, _find_newlines(np.frombuffer(data, np.uint8, length)))

    def rewritten(self, change: Callable[[bytes], bytes]) -> "Piece":
        data = change(self.data[: self.length])
        return Piece.of(data, len(data), self.first_line)

    def check_encoding(self, file: str) -> None:
        try:
            str(memoryview(self.data)[: self.length], "utf-8")
        except UnicodeDecodeError as error:
            raise not_text(file, self.first_line + self.data.count(b"\n", 0, error.start)) from error


class Span(NamedTuple):
    start: int
    stop: int
    first_line: int


def _find_newlines(raw: Ints) -> Ints:
    """Eight bytes at a time, as most hold none. This runs on the one thread that feeds the others."""
    found = np.empty(-(-len(raw) // 8) * 8, bool)
    found[-8:] = False
    np.equal(raw, NEWLINE, out=found[: len(raw)])
    words = np.flatnonzero(found.view(np.uint64) != 0)
    within = np.flatnonzero(found.view(np.uint64)[words].view(bool))
    return 8 * words[within >> 3] + (within & 7)


def unclosed_quote(file: str, line: int) -> DataError:
    return DataError(f'{place(file, line)}: a quote opens here and is not closed. Inside quotes, write " as "".')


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
        data = self._stream.read(size)
        while data and not (length := self._whole_records(data)):
            if more := self._stream.read(len(data)):
                data += more
            elif data.endswith(b"\n"):
                raise self._unclosed(data)
            else:
                data += b"\n"
        if not data:
            return None
        if length < len(data):
            self._stream.unread(data[length:])
        piece = Piece.of(data, length, self._stream.line)
        self._stream.line += len(piece.newlines)
        return piece

    def _whole_records(self, data: bytes) -> int:
        """How many bytes of `data` are whole records."""
        length = data.rfind(b"\n") + 1
        if self._delimiters and b'"' in data:
            edges = quote_edges(np.frombuffer(data, np.uint8), self._delimiters)
            if len(edges) % 2 and len(data) - edges[-1] > _LONGEST_QUOTED_CELL:
                raise self._unclosed(data)
            while (before := int(np.searchsorted(edges, length - 1))) % 2:
                length = data.rfind(b"\n", 0, edges[before - 1]) + 1
        if not length and len(data) > _LONGEST_LINE:
            raise DataError(f"{place(self.file, self._stream.line)}: this line is over 1 GiB long.")
        return length

    def _unclosed(self, data: bytes) -> DataError:
        opening = quote_edges(np.frombuffer(data, np.uint8), self._delimiters or b"")[-1]
        return unclosed_quote(self.file, self._stream.line + data.count(b"\n", 0, opening))
