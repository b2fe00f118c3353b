"""LIBSVM text: NumPy finds where the tokens are, and Arrow reads them in place."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints
from mlfit.errors import DataError, place, quoted
from mlfit.matrices.entries import Entries
from mlfit.readers import arrow
from mlfit.readers.cells import Style, clean, to_numbers
from mlfit.readers.chunk import Chunk, Pairs, Text, assemble
from mlfit.readers.pieces import BAND_BYTES, Piece, TextReader
from mlfit.readers.reader import LABEL, Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.tokens import NEWLINE, Tokens, bounds_before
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
        if settings.max_rows:
            stream.end_after(settings.max_rows, lambda line: bool(line.partition(b"#")[0].strip()))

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
    pairs, blank_rows = Pairs(Entries.stack(entries), list(words)), piece.line_count - len(labels)
    return assemble(file, all_lines, style, names, numbers, texts, request.keep_text, pairs, blank_rows)


def _bands(piece: Piece) -> Iterator[bytes]:
    """Runs of whole lines, without their comments and query ids."""
    for data in map(piece.data.__getitem__, piece.bands(delimiters=None)):
        yield _QUERY_ID.sub(b"", _COMMENT.sub(b"", data)) if b"#" in data or b"q" in data else data


class _Lines:
    """Every space, colon and line feed is a mark, and ends a token."""

    def __init__(self, data: bytes, file: str, first_line: int) -> None:
        self._data, self._file, self._first_line = data, file, first_line
        self._raw = raw = np.frombuffer(data, np.uint8)
        is_mark = raw <= _SPACE
        is_mark |= raw == _COLON
        tokens = bounds_before(is_mark)
        starts, ends = tokens.T
        marks = raw.take(ends)
        is_key, is_filled = marks == _COLON, ends > starts
        is_value = np.append(False, is_key[:-1])
        is_paired = is_key | is_value
        if (is_broken := (is_paired & ~is_filled) | (is_key & is_value)).any():
            raise self._fault(starts[is_broken.argmax()], "is not FEATURE:VALUE")
        keys = np.flatnonzero(is_key)
        self._keys, self._values = tokens.take(keys, axis=0), tokens[1:].take(keys, axis=0)

        line_starts = np.append(0, np.flatnonzero(marks == NEWLINE) + 1)
        self.lines = len(line_starts) - 1
        pairs_before = np.searchsorted(keys, line_starts)
        bare = np.flatnonzero(is_filled & ~is_paired)
        bare_lines = np.searchsorted(line_starts, bare, side="right") - 1
        is_stray = (np.searchsorted(keys, bare) != pairs_before[bare_lines]) | (np.diff(bare_lines, prepend=-1) == 0)
        if is_stray.any():
            raise self._fault(starts[bare[is_stray.argmax()]], "is not FEATURE:VALUE")

        labels = starts[line_starts[:-1], None].repeat(2, axis=1)
        labels[bare_lines] = tokens.take(bare, axis=0)
        self.row_lines: Ints = np.flatnonzero((labels[:, 1] > labels[:, 0]) | (np.diff(pairs_before) > 0))
        self.row_starts: Ints = np.append(pairs_before[self.row_lines], len(keys)).astype(np.int32)
        self._labels = labels.take(self.row_lines, axis=0)

    def _fault(self, position: Any, complaint: str) -> DataError:
        line_start = self._data.rfind(b"\n", 0, position) + 1
        before = re.split(rb"\s", self._data[line_start:position])[-1]
        after = re.split(rb"\s", self._data[position : position + 100])[0]
        where = place(self._file, self._first_line + self._data.count(b"\n", 0, position))
        column = position - len(before) - line_start + 1
        return DataError(f"{where}, column {column}: {quoted((before + after).decode(errors='replace'))} {complaint}.")

    def labels(self) -> pa.Array:
        return Tokens(self._data, self._labels).strings()

    def keys(self, words: dict[str, int]) -> Ints:
        """Adds any new words to `words`, which numbers them."""
        tokens = Tokens(self._data, self._keys)
        may_be_hexadecimal = b"x" in self._data or b"X" in self._data  # Arrow would read 0x1F as a number
        keys = None if may_be_hexadecimal else tokens.cast(pa.uint64())
        if keys is not None and (largest := int(keys.max(initial=0))) < 2**63:
            return keys.astype(np.int32 if largest < 2**31 else np.int64)
        text = tokens.text()
        names = [clean(name) for name in text.spellings.to_pylist()]
        indices = zip(names, map(feature_index, names), strict=True)
        found = [~words.setdefault(name, len(words)) if index is None else index for name, index in indices]
        return np.array(found, np.int64)[text.codes]

    def values(self) -> Floats | None:
        starts, ends = self._values.T
        if (ends - starts == 1).all() and (self._raw.take(starts) == _ONE).all():
            return None
        tokens = Tokens(self._data, self._values)
        values = tokens.cast(pa.float64())
        values = to_numbers(tokens.strings(), Style()) if values is None else values.copy()
        if not (is_finite := np.isfinite(values)).all():
            raise self._fault(starts[is_finite.argmin()], "does not end in a finite number")
        return values
