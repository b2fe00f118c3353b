"""A file's bytes: decompressed, in UTF-8, and with a look at what comes next."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from mlfit import progress
from mlfit.errors import DataError, place
from mlfit.readers.compression import DAMAGE, MAGIC_BYTES, decompressor
from mlfit.settings import STANDARD_INPUT, Input

if TYPE_CHECKING:
    from zipfile import ZipFile

_HEAD_BYTES = 1 << 15
_HEAD_LINES = 24
_LONGEST_HEAD = 1 << 25  # over 300 bytes for each column of the widest table


def display_name(path: Input) -> str:
    if not isinstance(path, str):
        return "the table"
    return "standard input" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")


def can_reopen(path: Input) -> bool:
    """A table may be a stream, which can be read only once."""
    return isinstance(path, str) and path != STANDARD_INPUT and (os.path.isfile(path) or os.path.isdir(path))


def not_text(file: str, line: int | None = None, encoding: str = "UTF-8") -> DataError:
    return DataError(
        f"{place(file, line)}: this is not {encoding} text. "
        "Name its encoding with --encoding, such as cp1252, cp932 or utf-16."
    )


class Stream:
    def __init__(self, file: str, source: Any) -> None:
        self.file = file
        self.line = 1  # of the next byte
        self.offset = 0
        self.size = os.fstat(source.fileno()).st_size if _is_on_disk(source) else None
        self._encoding = "UTF-8"
        self._origin = source
        self._read: Callable[[int], bytes] = source.read
        self._ahead = b""
        self._is_plain = self.size is not None

    @property
    def can_seek(self) -> bool:
        return self._is_plain

    def decompress(self) -> None:
        if opener := decompressor(self.peek(MAGIC_BYTES)):
            self._filter(lambda raw: opener(raw).read)

    @cached_property
    def archive(self) -> "ZipFile | None":
        if not self.peek(4).startswith((b"PK\3\4", b"PK\5\6")):
            return None
        from mlfit.readers.archive import open_archive

        return open_archive(self.file, self.whole())

    def unzip(self) -> None:
        """From here on the bytes are those of the archive's one file."""
        from mlfit.readers.archive import only_member

        assert self.archive
        self._read, self._ahead, self.offset, self._is_plain = only_member(self.file, self.archive), b"", 0, False
        del self.archive
        self.decompress()

    def decode(self, encoding: str | None) -> None:
        """From here on the bytes are UTF-8, with no byte-order mark and a line feed ending each line."""
        if encoding and codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            self._transcode(encoding)
        elif b"\n" not in (head := self.peek(_HEAD_BYTES).rstrip()) and b"\r" in head:
            self._transcode("UTF-8")
        if self.peek(3).startswith(codecs.BOM_UTF8):
            self.read(3)

    def _transcode(self, encoding: str) -> None:
        def reader(raw: io.BufferedReader) -> Callable[[int], bytes]:
            text = io.TextIOWrapper(raw, encoding)
            return lambda size: text.read(size).encode()

        self._encoding = encoding
        self._filter(reader)

    def end_after(self, count: int, is_row: Callable[[bytes], bool]) -> None:
        """From here on the stream has only this many lines that are rows."""

        def read(raw: io.BufferedReader, size: int) -> bytes:
            nonlocal count
            kept = []
            for line in raw.readlines(size) if count else ():
                if count:
                    kept.append(line)
                    count -= is_row(line)
            return b"".join(kept)

        self._filter(lambda raw: partial(read, raw))

    def _filter(self, wrap: Callable[[io.BufferedReader], Callable[[int], bytes]]) -> None:
        self._read = wrap(io.BufferedReader(_Resumed(self._ahead, self._read)))
        self._ahead, self._is_plain = b"", False

    def _more(self, size: int) -> bytes:
        try:
            data = self._read(size)
        except UnicodeError as error:
            raise not_text(self.file, encoding=self._encoding) from error
        except DAMAGE as error:
            raise DataError(f"{self.file}: cannot read it, as it is damaged or cut short ({error}).") from error
        progress.announce(f"Reading {self.file}", self._origin.tell() / self.size if self.size else None)
        return data

    def peek(self, size: int) -> bytes:
        if len(self._ahead) < size:
            self._ahead += self._more(size - len(self._ahead))
        return self._ahead

    def read(self, size: int) -> bytes:
        """About `size` bytes; none at the end."""
        if self._is_plain and self.size and size > len(self._ahead):
            self.seek(self.offset, self.line)  # reading again is cheaper than joining
            size = min(size, max(self.size - self.offset, _HEAD_BYTES))
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        if len(data) < size:
            more = self._more(size - len(data))
            data = b"".join([data, more]) if data else more  # unlike +, join releases the GIL
        self.offset += len(data)
        return data

    def unread(self, data: bytes) -> None:
        self._ahead, self.offset = data + self._ahead, self.offset - len(data)

    def seek(self, offset: int, line: int) -> None:
        self._origin.seek(offset)
        self._ahead, self.offset, self.line = b"", offset, line

    def head(self) -> tuple[list[str], bool]:
        """The next lines, without consuming them, and whether they are the last."""
        size = _HEAD_BYTES
        while len(data := self.peek(size)) >= size and data.count(b"\n") < _HEAD_LINES and size < _LONGEST_HEAD:
            size *= 2
        is_all = len(data) < size
        if not is_all and b"\n" not in data:
            raise self._too_long()
        data = data if is_all else data[: data.rfind(b"\n")]
        try:
            if b"\0" in data:
                raise not_text(self.file, encoding=self._encoding)
            return data.decode().split("\n"), is_all
        except UnicodeDecodeError as error:
            raise not_text(self.file, self.line + data.count(b"\n", 0, error.start)) from error

    def skip_lines(self, count: int) -> bytes:
        skipped = []
        while count and (data := self.peek(_HEAD_BYTES)):
            *lines, rest = data.split(b"\n", min(count, len(data)))
            skipped.append(self.read(len(data) - len(rest) if lines else len(data)))
            count -= len(lines)
            self.line += len(lines)
        return b"".join(skipped)

    def lines(self) -> Iterator[bytes]:
        source = self.rest()
        while line := source.readline(_LONGEST_HEAD):
            if len(line) == _LONGEST_HEAD:
                raise self._too_long()
            self.line += 1
            yield line

    def _too_long(self) -> DataError:
        return DataError(f"{place(self.file, self.line)}: this line is over {_LONGEST_HEAD >> 20} MiB long.")

    def rest(self) -> io.BufferedReader:
        return io.BufferedReader(_Resumed(b"", self.read), 1 << 18)

    def whole(self) -> Any:
        """For formats that need to seek."""
        if not self._is_plain:
            self._origin = io.BytesIO(b"".join(iter(lambda: self.read(1 << 24), b"")))
            self._read, self._is_plain, self.size = self._origin.read, True, None
        self.seek(0, 1)
        return self._origin


class _Resumed(io.RawIOBase):
    """Bytes that were peeked at, then the rest."""

    def __init__(self, first: bytes, read: Callable[[int], bytes]) -> None:
        self._first, self._read = io.BytesIO(first), read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first.read(len(buffer)) or self._read(len(buffer))
        if len(data) > len(buffer):  # text grows as it becomes UTF-8
            data, self._first = data[: len(buffer)], io.BytesIO(data[len(buffer) :])
        buffer[: len(data)] = data
        return len(data)


def _is_on_disk(source: Any) -> bool:
    try:
        return stat.S_ISREG(os.fstat(source.fileno()).st_mode) and source.tell() == 0
    except OSError:
        return False


@contextmanager
def open_stream(path: str, name: str | None = None) -> Iterator[Stream]:
    file = display_name(name or path)
    if path == STANDARD_INPUT and sys.stdin is None:
        raise DataError(f"{file}: cannot read it, as it is closed.")
    with ExitStack() as stack:
        try:
            source = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise DataError(f"{file}: cannot read it: {error.strerror}.{_similar_file(path)}") from error
        stream = Stream(file, source)
        stream.decompress()
        yield stream


def _similar_file(path: str) -> str:
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    try:
        near = [] if os.path.exists(path) else get_close_matches(name, os.listdir(folder or "."), n=1, cutoff=0.8)
    except OSError:
        return ""
    return f" Did you mean {display_name(os.path.join(folder, near[0]))}?" if near else ""
