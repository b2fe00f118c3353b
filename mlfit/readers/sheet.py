"""The cells of a worksheet, as the text that they would have in a CSV file."""

import datetime
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import column_index_from_string

from mlfit.readers.delimiters import PLAIN_NUMBER

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that has no stored value


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs declare a size of one cell
    return sheet.iter_rows(min_row=1, min_col=1)


def sheet_rows(sheet: Any, source: Any) -> list[list[str]]:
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
        ranges = _MERGED.findall(xml.read())
    top = next((row for row in rows if sum(map(bool, row)) > 1), [])
    header = None if any(map(PLAIN_NUMBER.fullmatch, top)) else top  # whose names are merged only for the look
    for letters, first, last in ranges:
        column, spanned = column_index_from_string(letters.decode()) - 1, rows[int(first) - 1 : int(last)]
        if spanned and spanned[0] is not header and column < len(spanned[0]):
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
