"""Opens a file with the reader for its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from mlfit.errors import DataError, UsageError, counted
from mlfit.notes import Note
from mlfit.readers import inherited
from mlfit.readers.formats import FORMATS
from mlfit.readers.libsvm import looks_like_libsvm
from mlfit.readers.reader import Precedent, Reader
from mlfit.readers.stream import Stream, open_stream
from mlfit.settings import FileSettings, flag

_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_reader(
    path: str,
    settings: FileSettings,
    precedent: Precedent | None = None,
    sibling: Reader | None = None,
    name: str | None = None,
) -> Iterator[Reader]:
    """`settings` must all apply to this file, unless it has a `sibling`; the precedent's apply where they can."""
    given = settings
    if precedent:  # its decimal mark has to be weighed against the file, which is for the reader to do
        settings = precedent.settings._replace(decimal=None).overridden_by(given)
        precedent = precedent._replace(settings=precedent.settings.without(given))
    with open_stream(path, name) as stream, inherited.explaining_errors(precedent):
        kind = _binary_format(stream)
        if kind is None:
            stream.decode(settings.encoding)
            inherited.skip_rows(stream, settings, precedent)
            kind = _text_format(stream, settings, precedent)
        if sibling is None:
            _check_options(given, kind, stream.file)
        reader: Reader = resolve_name(FORMATS[kind].reader)(stream, settings, precedent, sibling)
        if settings.skip_rows and "skip_rows" in FORMATS[kind].options:
            skipped = counted(settings.skip_rows, "line")
            reader.notes.insert(0, Note("skipped", f"{stream.file}: skipped {skipped}, as --skip-rows asks."))
        if "encoding" in FORMATS[kind].options:
            reader.notes += inherited.note_encoding(stream.file, precedent)
        yield reader


def _binary_format(stream: Stream) -> str | None:
    head = stream.peek(4)
    if head.startswith(_OLD_EXCEL_MAGIC):
        raise DataError(f"{stream.file}: this is an old or encrypted Office file. Save it as plain xlsx or CSV.")
    return next((name for name, kind in FORMATS.items() if kind.magic and head.startswith(kind.magic)), None)


def _text_format(stream: Stream, settings: FileSettings, precedent: Precedent | None) -> str:
    if settings.format in FORMATS and not FORMATS[settings.format].magic:
        return settings.format
    if precedent:
        return "libsvm" if precedent.is_libsvm else "csv"
    return "libsvm" if not settings.delimiter and looks_like_libsvm(stream.head()[0]) else "csv"


def _check_options(settings: FileSettings, kind: str, file: str) -> None:
    if settings.format not in (None, kind):
        raise DataError(f"{file}: this is not in the {settings.format} format that --format names.")
    for option in settings.given:
        if option not in {"format", *FORMATS[kind].options}:
            raise UsageError(f"{flag(option)} does not apply to {file}, which is in {kind} format.")
