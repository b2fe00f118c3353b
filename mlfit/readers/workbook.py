"""Excel workbooks. A sheet is written out as delimited text, so that the same rules apply to it."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import column_index_from_string

from mlfit import progress
from mlfit.errors import DataError, UsageError, listed, quoted, suggestion
from mlfit.notes import Note
from mlfit.readers.cells import UNCALCULATED
from mlfit.readers.delimited import DelimitedReader
from mlfit.readers.reader import Precedent, Reader
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings

_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')


class WorkbookReader(DelimitedReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        text, notes = _sheet_as_text(stream, settings.sheet)
        sheet = Stream(stream.file, io.BytesIO(text))
        sheet.skip_lines(settings.skip_rows or 0)
        super().__init__(sheet, settings._replace(delimiter="\t", decimal="."), precedent)
        self.notes += notes


def _sheet_as_text(stream: Stream, wanted: str | None) -> tuple[bytes, list[Note]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            source = stream.whole()
            sheets = openpyxl.load_workbook(source, read_only=True, data_only=True).worksheets
            progress.announce(f"Reading {stream.file}")
            candidates = [_named(sheets, wanted, stream.file)] if wanted else _visible(sheets)
            sheet, rows = next(((sheet, rows) for sheet in candidates if (rows := _rows(sheet, source))), (None, []))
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


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs declare a size of one cell
    return sheet.iter_rows(min_row=1, min_col=1)


def _rows(sheet: Any, source: Any) -> list[list[str]]:
    rows, valueless = [], set()
    for cells in _cells(sheet):
        rows.append([_written(cell.value) for cell in cells])
        valueless |= {cell.coordinate for cell in cells if _is_valueless(cell)}
    if valueless:  # a script that writes a formula stores no value for it, and that is no gap
        for cell in chain.from_iterable(_cells(openpyxl.load_workbook(source, read_only=True)[sheet.title])):
            if cell.data_type == "f" and cell.coordinate in valueless:
                rows[cell.row - 1][cell.column - 1] = UNCALCULATED
    for row in rows:
        while row and not row[-1]:
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    _fill_merged_cells(sheet, rows)
    return rows


def _fill_merged_cells(sheet: Any, rows: list[list[str]]) -> None:
    """A cell that spans rows has its value in each, though only the first stores it."""
    with sheet._get_source() as xml:  # openpyxl lists the ranges only for a workbook that it loads whole, for editing
        ranges = _MERGED_DOWN.findall(xml.read())
    for letters, first, last in ranges:
        column, spanned = column_index_from_string(letters.decode()) - 1, rows[int(first) - 1 : int(last)]
        if spanned and column < len(spanned[0]):
            for row in filter(None, spanned[1:]):
                row += [""] * (column + 1 - len(row))
                row[column] = spanned[0][column]


def _is_valueless(cell: Any) -> bool:
    """A formula whose value is the empty text has another type."""
    return cell.value is None and cell.data_type == "n" and cell is not EMPTY_CELL


def _written(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
