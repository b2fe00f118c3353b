"""A saved model's File options apply to a new file too. Its user did not type them now, and may not know of them."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from mlfit.errors import DataError, place
from mlfit.notes import Note
from mlfit.readers.delimiters import PLAIN_NUMBER
from mlfit.readers.libsvm import looks_like_libsvm
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings, flag

_SHAPING = ("format", "delimiter", "skip_rows", "encoding")
_PEEKED_BYTES = 1 << 20


class Inherited:
    def __init__(self, saved: FileSettings, given: FileSettings) -> None:
        self._options = {name: getattr(saved, name) for name in _SHAPING if getattr(given, name) is None}

    def check_skipping(self, stream: Stream) -> None:
        """Skipping a row of data would put every prediction one row off."""
        if count := self._options.get("skip_rows"):
            lines = stream.peek(_PEEKED_BYTES).decode(errors="replace").split("\n")[:-1] or [""]
            if _is_like_a_row(lines[0], lines[min(count, len(lines) - 1)]):
                where = place(stream.file, 1)
                raise DataError(f"{where}: this looks like data. Give --skip-rows 0 to keep it, or {count} to skip it.")

    def notes(self, file: str) -> list[Note]:
        encoding = self._options.get("encoding")
        return [Note("encoding", f"{file}: read as {encoding}, as the training data was.")] if encoding else []

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            typed = [f"{flag(name)} {shlex.quote(str(value))}" for name, value in self._options.items() if value]
            if not typed:
                raise
            raise DataError(f"{error} The model's {' '.join(typed)} applies, unless you give another.") from error


def _is_like_a_row(line: str, row: str) -> bool:
    def numbers(text: str) -> list[bool]:
        cells = re.split("[,;|\t]", text)
        return [bool(PLAIN_NUMBER.fullmatch(cell)) for cell in (cells if len(cells) > 1 else text.split())]

    return looks_like_libsvm([line]) or (any(numbers(line)) and numbers(line) == numbers(row))
