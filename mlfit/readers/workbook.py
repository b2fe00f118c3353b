"""Excel workbooks. A sheet is written out as delimited text, so that the same rules apply to it."""

import csv
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import openpyxl

from mlfit import progress
from mlfit.errors import DataError, UsageError, listed, quoted, suggestion
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.delimited import DelimitedReader
from mlfit.readers.inherited import skip_rows
from mlfit.readers.pieces import Piece
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.sheet import UNCALCULATED, sheet_rows
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings


class WorkbookReader(DelimitedReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        text, notes = _sheet_as_text(stream, settings.sheet)
        sheet = Stream(stream.file, io.BytesIO(text))
        settings = settings._replace(delimiter="\t", decimal=".")
        skip_rows(sheet, settings, precedent)
        super().__init__(sheet, settings, precedent)
        self.notes += notes
        if UNCALCULATED in self.columns:
            raise _uncalculated(f"{self.file}, the header of column {1 + self.columns.index(UNCALCULATED)}")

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


def _sheet_as_text(stream: Stream, wanted: str | None) -> tuple[bytes, list[Note]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            source = stream.whole()
            sheets = openpyxl.load_workbook(source, read_only=True, data_only=True).worksheets
            progress.announce(f"Reading {stream.file}")
            candidates = [_named(sheets, wanted, stream.file)] if wanted else _visible(sheets)
            sheet, rows = next(
                ((sheet, rows) for sheet in candidates if (rows := sheet_rows(sheet, source))), (None, [])
            )
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML parsers raise
        raise DataError(
            f"{stream.file}: cannot read it as an xlsx workbook ({error}). Unzip any other archive first."
        ) from error

    text = io.StringIO()
    width = max(map(len, rows), default=0)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    notes = []
    if sheet and len(candidates) > 1:
        others = listed(quoted(other.title) for other in candidates if other is not sheet)
        notes.append(Note("skipped", f"{stream.file}: read sheet {quoted(sheet.title)}, not {others}. See --sheet."))
    return text.getvalue().encode(), notes


def _visible(sheets: list[Any]) -> list[Any]:
    return [sheet for sheet in sheets if sheet.sheet_state == "visible"]


def _named(sheets: list[Any], wanted: str, file: str) -> Any:
    for sheet in sheets:
        if sheet.title.casefold() == wanted.casefold():
            return sheet
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise UsageError(f"--sheet: {file} has no sheet {quoted(wanted)}. {suggestion(wanted, (s.title for s in sheets))}")
