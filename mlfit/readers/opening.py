"""Opens a file, a folder or a table in memory with the reader for its format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from mlfit.errors import DataError, UsageError, counted
from mlfit.notes import Note
from mlfit.readers import foreign, inherited
from mlfit.readers.formats import FORMATS
from mlfit.readers.libsvm import looks_like_libsvm
from mlfit.readers.reader import Precedent, Reader
from mlfit.readers.stream import Stream, display_name, open_stream
from mlfit.settings import STANDARD_INPUT, FileSettings, Input, flag


@contextmanager
def open_reader(
    path: Input,
    settings: FileSettings,
    precedent: Precedent | None = None,
    sibling: Reader | None = None,
    name: str | None = None,
) -> Iterator[Reader]:
    """`settings` must all apply to this file, unless it has a `sibling`; the precedent's apply where they can."""
    given, file = settings, display_name(name or path)
    if precedent:  # its decimal mark has to be weighed against the file, which is for the reader to do
        settings = precedent.settings._replace(decimal=None).overridden_by(given)
        precedent = precedent._replace(settings=precedent.settings.without(given))
    if sibling:
        given = FileSettings()
    if not isinstance(path, str):
        _check_options(given, "arrow", file)
        yield resolve_name("mlfit.readers.typed.ipc:TableReader")(file, path, settings, precedent)
    elif path != STANDARD_INPUT and os.path.isdir(path):
        _check_options(given, "parquet", file)
        yield resolve_name("mlfit.readers.folder:FolderReader")(file, path, settings, precedent)
    else:
        with open_stream(path, name) as stream, inherited.explaining_errors(precedent):
            kind = _binary_format(stream) or _text_format(stream, settings, precedent)
            _check_options(given, kind, file)
            reader: Reader = resolve_name(FORMATS[kind].reader)(stream, settings, precedent, sibling)
            if settings.skip_rows and "skip_rows" in FORMATS[kind].options:
                skipped = counted(settings.skip_rows, "line")
                reader.notes.insert(0, Note("skipped", f"{file}: skipped {skipped}, as --skip-rows asks."))
            if "encoding" in FORMATS[kind].options:
                reader.notes += inherited.note_encoding(file, precedent)
            yield reader


def _recognised(stream: Stream, is_text: bool) -> str | None:
    tests = {name: kind.recognises for name, kind in FORMATS.items() if kind.is_text == is_text}
    return next((name for name, recognises in tests.items() if recognises and recognises(stream)), None)


def _binary_format(stream: Stream) -> str | None:
    if stream.archive and not _recognised(stream, is_text=False):
        stream.unzip()
    if kind := _recognised(stream, is_text=False):
        return kind
    if stream.archive:
        raise DataError(
            f"{stream.file}: this is a zip archive within another. Unpack it, and give the table's own file."
        )
    foreign.refuse_binary(stream)
    return None


def _text_format(stream: Stream, settings: FileSettings, precedent: Precedent | None) -> str:
    """Leaves the stream decoded, and at the first line to be read."""
    stream.decode(settings.encoding)
    inherited.skip_rows(stream, settings, precedent)
    foreign.refuse_nul(stream)
    if settings.format in FORMATS and FORMATS[settings.format].is_text:
        return settings.format
    if kind := _recognised(stream, is_text=True):
        return kind
    foreign.refuse_document(stream)
    if precedent:
        return "libsvm" if precedent.is_libsvm else "csv"
    return "libsvm" if not settings.delimiter and looks_like_libsvm(stream.head()[0]) else "csv"


def _check_options(settings: FileSettings, kind: str, file: str) -> None:
    if settings.format not in (None, kind):
        raise DataError(f"{file}: this is not in the {settings.format} format that --format names.")
    for option in settings.given:
        if option not in {"format", *FORMATS[kind].options}:
            raise UsageError(f"{flag(option)} does not apply to {file}, which is in {kind} format.")
