"""Makes the standard streams fail alike on every system, however the command was started.

A result that cannot be written is an error, or BrokenPipeError if its reader has gone.
A message that cannot be written is dropped, and changes nothing.
"""

import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from mlfit.errors import DataError
from mlfit.output import RawOutput, naming_failures


class _Results(RawOutput):
    def write(self, data: Any, /) -> int:
        with naming_failures("standard output"):
            return super().write(data)


class _Messages(RawOutput):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare_streams() -> None:
    _reserve_closed_descriptors()
    sys.stdout = _reopened(sys.stdout, _Results(1, "w", closefd=False), by_line=os.isatty(1))
    sys.stderr = _reopened(sys.stderr, _Messages(2, "w", closefd=False), by_line=True)


def flush_streams() -> None:
    """A command flushes its own result, so a failure here has been reported already. It must not be again at exit."""
    with suppress(OSError, DataError):
        sys.stdout.close()
    sys.stderr.flush()


def _reserve_closed_descriptors() -> None:
    """Or the next file to be opened would become that stream. Opened the wrong way round, each still fails in use."""
    for number, access in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)):
        try:
            os.fstat(number)
        except OSError:
            os.open(os.devnull, access)  # takes the lowest free number


def _reopened(stream: TextIO | None, raw: RawOutput, by_line: bool) -> TextIO:
    if sys.platform == "win32" and stream and stream.isatty():
        return stream  # a console, which Python writes to in UTF-16
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=by_line)
