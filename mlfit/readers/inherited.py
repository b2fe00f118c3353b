"""Applies a saved model's File options to a new file, and says so, since the user may not know of them."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from mlfit.errors import DataError, place
from mlfit.notes import Note
from mlfit.readers.delimited.layout import starts_with_data
from mlfit.readers.libsvm import looks_like_libsvm
from mlfit.readers.reader import Precedent
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings, flag

_SHAPING = ("format", "delimiter", "skip_rows", "encoding")


def _saved(precedent: Precedent | None) -> FileSettings:
    return precedent.settings if precedent and precedent.is_saved else FileSettings()


def skip_rows(stream: Stream, settings: FileSettings, precedent: Precedent | None) -> None:
    """Applies --skip-rows. A saved one is refused if it might skip data, which would misalign the predictions."""
    if precedent and (count := _saved(precedent).skip_rows) and _would_lose_a_row(stream, settings, precedent):
        raise DataError(f"{place(stream.file, 1)}: this looks like data. Give --skip-rows 0, or {count} to skip it.")
    stream.skip_lines(settings.skip_rows or 0)


def _would_lose_a_row(stream: Stream, settings: FileSettings, precedent: Precedent) -> bool:
    if precedent.is_libsvm:
        return looks_like_libsvm(stream.peek(1000).decode(errors="replace").split("\n")[:1])
    needs_header = precedent.has_header and settings.header is not False  # which then shows where the data starts
    return not needs_header and starts_with_data(stream, settings, precedent)


def note_encoding(file: str, precedent: Precedent | None) -> list[Note]:
    encoding = _saved(precedent).encoding
    return [Note("encoding", f"{file}: read as {encoding}, as the training data was.")] if encoding else []


@contextmanager
def explaining_errors(precedent: Precedent | None) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        saved = _saved(precedent)._asdict()
        if not (typed := [f"{flag(name)} {shlex.quote(str(saved[name]))}" for name in _SHAPING if saved[name]]):
            raise
        raise DataError(f"{error} The model's {' '.join(typed)} applies, unless you give another.") from error
