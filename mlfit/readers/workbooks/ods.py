"""OpenDocument spreadsheets. calamine tells nothing of their merged cells, errors or formulas, so the XML is read too.

The elements are those of OpenDocument 1.3, part 3, section 9.1.
"""

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

from mlfit.errors import DataError, counted, quoted
from mlfit.readers.archive import repacked
from mlfit.readers.stream import Stream
from mlfit.readers.workbooks.reader import WorkbookReader, rows_of
from mlfit.readers.workbooks.sheet import UNCALCULATED, Merge

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_MIMETYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_VALUE = b":value-type="
# A hundred or more rows that repeat, or as many cells before one with a value.
_LONG_RUNS = re.compile(rb'rows-repeated="\d{3}'), re.compile(rb'columns-repeated="\d{3}[^>]*>\s*<[^>]*' + _VALUE)
_MANY_CELLS = 1 << 22  # at about 75 bytes each, 300 MB
_MOST_CELLS_PER_VALUE = 100


class _PlacedCell(NamedTuple):
    sheet: str
    lines: range  # the rows over which it repeats, from 0
    columns: range
    style: str | None
    element: ElementTree.Element


class OdsReader(WorkbookReader):
    def _open(self, stream: Stream) -> CalamineWorkbook:
        """calamine needs a mimetype, which the standard leaves optional and Google Sheets has left out."""
        assert stream.archive
        _refuse_distant_cells(stream.file, stream.archive.read("content.xml"))
        if "mimetype" in (parts := stream.archive.namelist()):
            return super()._open(stream)
        return CalamineWorkbook.from_filelike(repacked(stream.archive, parts, {"mimetype": _MIMETYPE}))

    def _cells(self, stream: Stream, book: CalamineWorkbook, name: str) -> tuple[list[list[Any]], list[Merge]]:
        assert stream.archive
        rows, merges = rows_of(book.get_sheet_by_name(name, load_merged_cells=False)), []
        xml = stream.archive.read("content.xml")
        if not any(sign in xml for sign in (b"rows-spanned", b":formula=", b":time-value=")):
            return rows, []
        elapsed = _elapsed_time_styles(xml, *map(stream.archive.read, {"styles.xml"} & {*stream.archive.namelist()}))
        width = len(rows[0]) if rows else 0
        for _, lines, columns, style, cell in (placed for placed in _placed_cells(xml) if placed.sheet == name):
            if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merges.append(Merge(columns.start, lines.start, lines.start + span - 1))
            if (value := _amended(cell, style in elapsed)) is not None:
                width = max(width, columns.stop)
                rows += [[] for _ in range(lines.stop - len(rows))]
                for row in rows[lines.start : lines.stop]:
                    row += [None] * (width - len(row))
                    row[columns.start : columns.stop] = [value] * len(columns)
        return [row + [None] * (width - len(row)) for row in rows], merges


def _refuse_distant_cells(file: str, xml: bytes) -> None:
    """On opening a workbook, calamine allocates each sheet's cells as far as its last row and column with a value."""
    up_to_last_value = (sheet[: sheet.rfind(_VALUE) + len(_VALUE)] for sheet in xml.split(b"</table:table>"))
    if not any(run.search(sheet) for sheet in up_to_last_value for run in _LONG_RUNS):
        return
    sizes: dict[str, tuple[int, int, int]] = {}
    for sheet, lines, columns, _, cell in _placed_cells(xml):
        if cell.get(f"{_OFFICE}value-type"):
            _, width, values = sizes.get(sheet, (0, 0, 0))
            sizes[sheet] = lines.stop, max(width, columns.stop), values + len(lines) * len(columns)
    for sheet, (height, width, values) in sizes.items():
        if height * width > max(_MANY_CELLS, _MOST_CELLS_PER_VALUE * values):
            raise DataError(
                f"{file}: the sheet {quoted(sheet)} has {counted(values, 'value')}, but reaches to row {height} and "
                f"column {width}, which would take too much memory. Delete its distant cells, or save it as xlsx."
            )


def _amended(cell: ElementTree.Element, is_elapsed_time: bool) -> str | float | None:
    """The cell's value, if calamine does not give the right one."""
    if cell.get(f"{_CALC}value-type") == "error":
        return "".join(cell.itertext()).strip()
    if cell.get(f"{_TABLE}formula") and not cell.get(f"{_OFFICE}value-type") and not len(cell):
        return UNCALCULATED
    if is_elapsed_time and (found := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        return (-1 if found[1] else 1) * (days + (hours * 3600 + minutes * 60 + seconds) / 86_400)
    return None


def _elapsed_time_styles(*documents: bytes) -> set[str]:
    """The cell styles whose hours go past 24, as in [HH]:MM. Any other shows a time of day."""
    text = b"".join(documents).decode()

    def named(element: str, mark: str) -> set[str]:
        tags = (tag for tag in re.findall(rf"<{element}\s[^>]*", text) if re.search(mark, tag))
        return {name for tag in tags for name in re.findall(r'style:name="([^"]*)', tag)}

    formats = named("number:time-style", 'truncate-on-overflow="false"')
    return named("style:style", f'data-style-name="(?:{"|".join(map(re.escape, formats))})"') if formats else set()


def _placed_cells(xml: bytes) -> Iterator[_PlacedCell]:
    sheet, lines = "", range(0)
    column_styles: list[str | None] = []
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start":
            if element.tag == f"{_TABLE}table":
                sheet, lines, column_styles = element.get(f"{_TABLE}name", ""), range(0), []
        elif element.tag == f"{_TABLE}table-column":
            column_styles += [element.get(f"{_TABLE}default-cell-style-name")] * _repeats(element, "columns")
        elif element.tag == f"{_TABLE}table-row":
            lines, columns = range(lines.stop, lines.stop + _repeats(element, "rows")), range(0)
            for cell in element:
                columns = range(columns.stop, columns.stop + _repeats(cell, "columns"))
                default = column_styles[columns.start] if columns.start < len(column_styles) else None
                yield _PlacedCell(sheet, lines, columns, cell.get(f"{_TABLE}style-name", default), cell)
            element.clear()


def _repeats(element: ElementTree.Element, direction: str) -> int:
    return int(element.get(f"{_TABLE}number-{direction}-repeated", 1))
