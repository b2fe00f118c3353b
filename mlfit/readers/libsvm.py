"""LIBSVM text: NumPy finds where the tokens are, and Arrow reads them in place."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints
from mlfit.blocks.entries import Entries
from mlfit.errors import DataError, place, quoted
from mlfit.readers import arrow
from mlfit.readers.cells import Style, clean, to_numbers
from mlfit.readers.chunk import Chunk, Pairs, Text, assemble
from mlfit.readers.pieces import Piece, TextReader
from mlfit.readers.quotes import NEWLINE
from mlfit.readers.reader import LABEL, Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.tokens import BAND_BYTES, Tokens
from mlfit.settings import FileSettings

_COLON, _SPACE, _ONE = b": 1"
_COMMENT = re.compile(rb"#(?<![^\s\d]#)[^\n]*")  # not the # of c#:1
_QUERY_ID = re.compile(rb"qid:(?<=\sqid:)\S*")
_ROW = re.compile(r"\s*([^\s:;|,]+\s+)?([^\s:,;|]+:[^\s:,;|]+(\s+|$))+")


def looks_like_libsvm(lines: Sequence[str]) -> bool:
    """By most of the lines that have more than a label."""
    starts = [line.partition(" #")[0].split(maxsplit=9)[:9] for line in lines[:50] if not line.startswith("#")]
    rows = [" ".join(tokens) for tokens in starts if len(tokens) > 1]
    return bool(rows) and 2 * sum(bool(_ROW.fullmatch(row)) for row in rows) >= len(rows)


def feature_index(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdecimal() and len(name) <= 19 and int(name) < 2**63 else None


class LibsvmReader(TextReader):
    is_libsvm = True

    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        super().__init__(stream, delimiters=None)
        self.columns, self.style = [LABEL], Style(na=settings.na)

    def _piece_bytes(self, request: Request) -> int:
        """Smaller than a table's, as parsing it takes more memory; and a small file is still shared out."""
        quarter = (self._stream.size or 0) // 4 + 4096 if self._stream.can_seek else request.piece_bytes
        return min(request.piece_bytes * 2 // 3, max(quarter, BAND_BYTES))

    def _parser(self, request: Request) -> Callable[[Piece], Chunk]:
        return partial(_parse, self.file, self.style, request)


def _parse(file: str, style: Style, request: Request, piece: Piece) -> Chunk:
    if not piece.data.isascii():
        piece.check_encoding(file)
    words: dict[str, int] = {}
    entries, lines, all_labels = [], [], []
    first_line = piece.first_line
    for data in _bands(piece):
        band = _Lines(data, file, first_line)
        entries.append(Entries(band.row_starts, band.keys(words), band.values()))
        lines.append(first_line + band.row_lines)
        all_labels.append(band.labels())
        first_line += band.lines
    labels, all_lines = pa.concat_arrays(all_labels), np.concatenate(lines)
    names, numbers = list(request.columns.values()), None
    if names and not request.keep_text.intersection(names):
        with suppress(pa.ArrowInvalid):
            numbers = arrow.to_numpy(labels.cast(pa.float64()))[None]
    texts = {}
    if numbers is None or np.isinf(numbers).any():
        texts, names, numbers = dict.fromkeys(names, Text.of(labels)), [], np.empty((0, len(labels)))
    pairs, blank_rows = Pairs(Entries.stack(entries), list(words)), len(piece.newlines) - len(labels)
    return assemble(file, all_lines, style, names, numbers, texts, request.keep_text, pairs, blank_rows)


def _bands(piece: Piece) -> Iterator[bytes]:
    """Runs of whole lines, without their comments and query ids."""
    start = 0
    while start < piece.length:
        stop = piece.data.index(b"\n", min(start + BAND_BYTES, piece.length - 1)) + 1
        data, start = piece.data[start:stop], stop
        yield _QUERY_ID.sub(b"", _COMMENT.sub(b"", data)) if b"#" in data or b"q" in data else data


class _Lines:
    """Every space, colon and line feed is a mark, and token i lies between marks i and i + 1."""

    def __init__(self, data: bytes, file: str, first_line: int) -> None:
        self._data, self._file, self._first_line = data, file, first_line
        self._raw = raw = np.frombuffer(data, np.uint8)
        is_mark = np.empty(len(raw) + 1, bool)
        is_mark[0] = True  # stands for the line feed before the text
        np.less_equal(raw, _SPACE, out=is_mark[1:])
        is_mark[1:] |= raw == _COLON
        after_marks = np.flatnonzero(is_mark)
        marks = raw.take(after_marks - 1)  # -1 is the last byte, a line feed too
        after_marks = after_marks.astype(np.int32)

        is_colon, is_filled = marks == _COLON, np.diff(after_marks) > 1
        colons = np.flatnonzero(is_colon)
        is_broken = (is_colon[:-1] | is_colon[1:]) & (~is_filled | (is_colon[:-1] & is_colon[1:]))
        if is_broken.any():
            raise self._fault(after_marks[is_broken.argmax()], "is not FEATURE:VALUE")
        self._key_starts = after_marks.take(colons - 1)
        self._value_starts = after_marks.take(colons)
        self._value_ends = after_marks.take(colons + 1) - 1

        line_marks = np.flatnonzero(marks == NEWLINE)
        self.lines = len(line_marks) - 1
        pairs_before = np.searchsorted(colons, line_marks)
        bare = np.flatnonzero(is_filled & ~is_colon[:-1] & ~is_colon[1:])
        bare_lines = np.searchsorted(line_marks, bare, side="right") - 1
        is_stray = (np.searchsorted(colons, bare) != pairs_before[bare_lines]) | (np.diff(bare_lines, prepend=-1) == 0)
        if is_stray.any():
            raise self._fault(after_marks[bare[is_stray.argmax()]], "is not FEATURE:VALUE")

        label_starts = after_marks[line_marks[:-1]]
        label_ends = label_starts.copy()
        label_starts[bare_lines], label_ends[bare_lines] = after_marks[bare], after_marks[bare + 1] - 1
        self.row_lines: Ints = np.flatnonzero((label_ends > label_starts) | (np.diff(pairs_before) > 0))
        self.row_starts: Ints = np.append(pairs_before[self.row_lines], len(colons)).astype(np.int32)
        self._label_starts, self._label_ends = label_starts[self.row_lines], label_ends[self.row_lines]

    def _fault(self, position: Any, complaint: str) -> DataError:
        line_start = self._data.rfind(b"\n", 0, position) + 1
        before = re.split(rb"\s", self._data[line_start:position])[-1]
        after = re.split(rb"\s", self._data[position : position + 100])[0]
        where = place(self._file, self._first_line + self._data.count(b"\n", 0, position))
        column = position - len(before) - line_start + 1
        return DataError(f"{where}, column {column}: {quoted((before + after).decode(errors='replace'))} {complaint}.")

    def labels(self) -> pa.Array:
        return Tokens(self._data, self._label_starts, self._label_ends).strings()

    def keys(self, words: dict[str, int]) -> Ints:
        """Adds any new words to `words`, which numbers them."""
        tokens = Tokens(self._data, self._key_starts, self._value_starts - 1)
        if b"x" not in self._data and b"X" not in self._data:  # Arrow would read 0x1F as a number
            with suppress(pa.ArrowInvalid):
                keys = tokens.cast(pa.uint64())
                if (largest := int(keys.max(initial=0))) < 2**63:
                    return keys.astype(np.int32 if largest < 2**31 else np.int64)
        text = tokens.text()
        names = [clean(name) for name in text.spellings.to_pylist()]
        indices = zip(names, map(feature_index, names), strict=True)
        found = [~words.setdefault(name, len(words)) if index is None else index for name, index in indices]
        return np.array(found, np.int64)[text.codes]

    def values(self) -> Floats | None:
        if (self._value_ends - self._value_starts == 1).all():
            digits = self._raw.take(self._value_starts)
            if (digits == _ONE).all():
                return None
        tokens = Tokens(self._data, self._value_starts, self._value_ends)
        try:
            values = tokens.cast(pa.float64()).copy()
        except pa.ArrowInvalid:
            values = to_numbers(tokens.strings(), Style())
        if not (is_finite := np.isfinite(values)).all():
            raise self._fault(self._value_starts[is_finite.argmin()], "does not end in a finite number")
        return values
