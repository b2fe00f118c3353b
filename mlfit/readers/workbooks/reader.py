"""Chooses a workbook's sheet, and reads it with calamine."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from mlfit import progress
from mlfit.errors import DataError, MlfitError, UsageError, listed, quoted, suggestion
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.delimited.reader import DelimitedReader
from mlfit.readers.inherited import skip_rows
from mlfit.readers.pieces import Piece
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.workbooks.sheet import UNCALCULATED, Merge, as_text, fill_merged_cells
from mlfit.settings import FileSettings


class WorkbookReader(DelimitedReader):
    """Reads xls. The subclasses for xlsx and ods add what calamine does not report of those."""

    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        # Numbers are written with the mark of any that the sheet stores as text.
        decimal = settings.decimal or (precedent and precedent.settings.decimal) or "."
        text, notes = self._sheet_as_text(stream, settings.sheet, decimal)
        sheet = Stream(stream.file, io.BytesIO(text))
        settings = settings._replace(delimiter="\t", decimal=decimal, no_quotes=None)
        skip_rows(sheet, settings, precedent)
        super().__init__(sheet, settings, precedent)
        self.notes += notes
        if UNCALCULATED in self.columns:
            raise _uncalculated(f"{self.file}, the header of column {1 + self.columns.index(UNCALCULATED)}")

    def _sheet_as_text(self, stream: Stream, wanted: str | None, decimal: str) -> tuple[bytes, list[Note]]:
        progress.announce(f"Reading {stream.file}")
        with _reporting_damage(stream.file):
            book = self._open(stream)
            candidates = _candidates(book, wanted, stream.file)
            for name in candidates:
                rows, merges = self._cells(stream, book, name)
                if any(cell not in (None, "") for row in rows for cell in row):
                    break
            else:
                return b"", []
        fill_merged_cells(rows, merges)
        others = listed(quoted(other) for other in candidates if other != name)
        note = Note("skipped", f"{stream.file}: read sheet {quoted(name)}, not {others}. See --sheet.")
        return as_text(rows, decimal), [note] if others else []

    def _open(self, stream: Stream) -> CalamineWorkbook:
        return CalamineWorkbook.from_filelike(stream.whole())

    def _cells(self, stream: Stream, book: CalamineWorkbook, name: str) -> tuple[list[list[Any]], list[Merge]]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return rows_of(sheet), [Merge(column, first, last) for (first, column), (last, _) in sheet.merged_cell_ranges]

    def _parser(self, request: Request) -> Callable[[Piece], Chunk]:
        parse = super()._parser(request)
        return lambda piece: _calculated(parse(piece))


def _calculated(chunk: Chunk) -> Chunk:
    for name, text in chunk.texts.items():
        for row in np.flatnonzero(text.is_any_of([UNCALCULATED]))[:1]:
            raise _uncalculated(chunk.place(row, name))
    return chunk


def _uncalculated(where: str) -> DataError:
    return DataError(
        f"{where}: this formula was never calculated. Open the file in a spreadsheet program, and save it."
    )


def rows_of(sheet: CalamineSheet) -> list[list[Any]]:
    """The rows from cell A1 on, so that a line of the text is a row of the sheet."""
    return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)


@contextmanager
def _reporting_damage(file: str) -> Iterator[None]:
    try:
        yield
    except (MlfitError, MemoryError):
        raise
    except PasswordError as error:
        raise DataError(f"{file}: this workbook is encrypted. Save it without a password.") from error
    except BaseException as error:  # whatever the zip and XML parsers raise, and Rust's panics, which have no import
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise DataError(
            f"{file}: cannot read it as a workbook ({error}). It is damaged, encrypted or another kind of document."
        ) from error


def _candidates(book: CalamineWorkbook, wanted: str | None, file: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not wanted:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    for name in names:
        if name.casefold() == wanted.casefold():
            return [name]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
    raise UsageError(f"--sheet: {file} has no sheet {quoted(wanted)}. {suggestion(wanted, names)}")
