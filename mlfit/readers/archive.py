"""Zip archives, which hold a workbook's parts or else one table."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mlfit.errors import DataError, listed, quoted

_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook",
    "Index/Document.iwa": "a Numbers or Pages document",
}


def open_archive(file: str, source: Any) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise DataError(f"{file}: this zip, xlsx or ods file is damaged or cut short ({error}).") from error


def only_member(file: str, archive: zipfile.ZipFile) -> Callable[[int], bytes]:
    """A function that reads bytes from the archive's one file."""
    names = [name for name in archive.namelist() if not _is_incidental(name)]
    for name in _DOCUMENTS.keys() & names:
        raise DataError(
            f"{file}: this is {_DOCUMENTS[name]}, which mlfit does not read. Save the table as xlsx or CSV."
        )
    if len(names) != 1:
        contents = f"{len(names)} files: {listed(map(quoted, names))}" if names else "no files"
        raise DataError(f"{file}: this is a zip archive of {contents}. Unpack it, and give the table's own file.")
    try:
        member = archive.open(names[0])
    except (zipfile.BadZipFile, RuntimeError, OSError, ValueError) as error:  # a password, or an unknown method
        raise DataError(f"{file}: cannot unpack this zip archive ({error}). Unpack it first.") from error

    def read(size: int) -> bytes:
        try:
            return member.read(size)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise OSError(error) from error

    return read


def repacked(archive: zipfile.ZipFile, kept: Iterable[str], added: Mapping[str, bytes]) -> io.BytesIO:
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as writer:
        for name in {*kept, *added}:
            writer.writestr(name, added[name] if name in added else archive.read(name))
    copy.seek(0)
    return copy


def _is_incidental(name: str) -> bool:
    """Whether the entry is a folder, or one that macOS adds."""
    return name.endswith(("/", ".DS_Store")) or name.startswith("__MACOSX/")
