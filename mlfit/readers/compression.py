"""Compressed files. Each may be several streams, end to end, and damage to any of them is an error.

bz2.open and lzma.open take a later stream that they cannot read for the end of the file.
"""

import io
import lzma
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

_GzipError: Any = isal_zlib.error  # its stub does not say that it is an exception
DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, lzma.LZMAError, _GzipError)
MAGIC_BYTES = 10


class _Xz(io.RawIOBase):
    """Null bytes may follow each stream: section 2.2 of the .xz file format."""

    def __init__(self, source: io.BufferedReader) -> None:
        self._source, self._stream = source, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                if not (packed := self._after_padding()):
                    break
                self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            elif self._stream.needs_input and not (packed := self._source.read(1 << 16)):
                raise EOFError("it ends within a stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _after_padding(self) -> bytes:
        packed = self._stream.unused_data.lstrip(b"\0")
        while not packed and (more := self._source.read(1 << 16)):
            packed = more.lstrip(b"\0")
        return packed


_DECOMPRESSORS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    rb"\x1f\x8b": igzip.open,
    rb"\xfd7zXZ\0": lambda source: io.BufferedReader(_Xz(source)),
    rb"BZh[1-9]1AY&SY": partial(pa.CompressedInputStream, compression="bz2"),
    # A frame, or a skippable one, which pzstd writes first: RFC 8878, section 3.1.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(pa.CompressedInputStream, compression="zstd"),
}


def decompressor(start: bytes) -> Callable[[io.BufferedReader], Any] | None:
    return next((opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, start)), None)
