"""xlsx workbooks. The sheet's XML is searched for what calamine does not tell, and amended before calamine reads it.

The parts and their elements are those of ECMA-376, part 1, sections 18.2 and 18.3.
"""

import posixpath
import re
import zipfile
from itertools import product
from string import ascii_uppercase
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from mlfit.readers.archive import repacked
from mlfit.readers.stream import Stream
from mlfit.readers.workbooks.reader import WorkbookReader, rows_of
from mlfit.readers.workbooks.sheet import UNCALCULATED, Merge

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})(\d+"[^>]*+(?<!/)>)')  # beyond column Z, and not empty
_PLACE = re.compile(rb'(<(?:row|c)\b[^>]*? r="[A-Z]*)(\d+)')
_WIDEST_GAP = 26
_FEWEST_ROW_BYTES = len('<row r="1"><c r="A1"><v>1</v></c></row>')


class XlsxReader(WorkbookReader):
    def _open(self, stream: Stream) -> CalamineWorkbook:
        assert stream.archive
        try:
            return super()._open(stream)
        except CalamineError:  # it refuses a zip whose two headers for a part differ, even in the time of day
            return CalamineWorkbook.from_filelike(repacked(stream.archive, stream.archive.namelist(), {}))

    def _cells(self, stream: Stream, book: CalamineWorkbook, name: str) -> tuple[list[list[Any]], list[Merge]]:
        assert stream.archive
        amended, merges, lines = _examine(stream.archive, name)
        rows = rows_of((amended or book).get_sheet_by_name(name, load_merged_cells=False))
        if lines:
            found, blank = dict(zip(lines, rows, strict=False)), list[Any]()
            rows = [found.get(line, blank) for line in range(1, lines[-1] + 1)]
        return rows, merges


def _examine(archive: zipfile.ZipFile, name: str) -> tuple[CalamineWorkbook | None, list[Merge], list[int]]:
    """An amended workbook of this sheet, or None; its merged cells; and the original numbers of any moved rows."""
    main = _parts(archive, r"(?:^|/)workbook\.xml")[0]
    workbook = ElementTree.fromstring(archive.read(main))
    part = _sheet_part(archive, main, workbook, name)
    xml = archive.read(part)
    moves = _moves(xml)
    merges = [
        Merge(_position(moves.get(letters, letters)), int(first) - 1, int(last) - 1)
        for letters, first, last in _MERGED.findall(xml, xml.rfind(b"sheetData"))
    ]
    awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))
    amended = _marking_uncalculated(xml, awaits_calculation)
    if moves:
        amended = _FAR_CELL.sub(lambda cell: b' r="' + moves.get(cell[1], cell[1]) + cell[2], amended)
    if lines := _scattered_rows(xml):
        closer = {b"%d" % line: b"%d" % at for at, line in enumerate(lines, 1)}
        amended = _PLACE.sub(lambda place: place[1] + closer[place[2]], amended)
    if amended == xml:
        return None, merges, []
    shared = [each for each in _parts(archive, r"\.xml|\.rels") if not re.search("worksheets/|pivotCache/", each)]
    return CalamineWorkbook.from_filelike(repacked(archive, shared, {part: amended})), merges, lines


def _parts(archive: zipfile.ZipFile, ending: str) -> list[str]:
    return [part for part in archive.namelist() if re.search(f"(?:{ending})$", part, re.IGNORECASE)]


def _sheet_part(archive: zipfile.ZipFile, main: str, workbook: ElementTree.Element, name: str) -> str:
    sheet = next(sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    folder = posixpath.dirname(main)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels/workbook.xml.rels")))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return _parts(archive, "^" + re.escape(posixpath.normpath(posixpath.join("/", folder, target))[1:]))[0]


def _position(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _moves(xml: bytes) -> dict[bytes, bytes]:
    """Where columns must go to close wide gaps. calamine holds every cell up to the last column, empty or not."""
    used = sorted({cell[1] for cell in _FAR_CELL.finditer(xml)}, key=_position)
    if not used:
        return {}
    names = [bytes(letters) for size in (1, 2, 3) for letters in product(ascii_uppercase.encode(), repeat=size)]
    moves, last, shift = {}, _position(b"Z"), 0
    for letters in used:
        position = _position(letters)
        shift += position - last - 1 if position - last - 1 > _WIDEST_GAP else 0
        last = position
        if shift:
            moves[letters] = names[position - shift]
    return moves


def _scattered_rows(xml: bytes) -> list[int]:
    """The rows that have cells, if the last is so far down that calamine would hold mostly empty ones."""
    last = _PLACE.match(xml, max(xml.rfind(b"<c r="), 0))
    if not last or int(last[2]) < len(xml) // _FEWEST_ROW_BYTES:
        return []
    return sorted({int(place[2]) for place in _PLACE.finditer(xml)})


def _marking_uncalculated(xml: bytes, awaits_calculation: bool) -> bytes:
    """A script that writes a formula stores no value; or it stores 0, and asks for the workbook to be calculated."""
    found = re.search(rb"<([\w.-]+:|)sheetData", xml)
    if not found or not re.search(rb"<%sf[\s>/]" % re.escape(found[1]), xml):
        return xml
    formula = re.compile(
        rb"<~c\b(?P<attributes>[^>]*+)(?<!/)>\s*<~f\b[^>]*+>(?:[^<]*+</~f>)?\s*"
        rb"(?:<~v\b[^>]*+>(?P<value>[^<]*+)(?:</~v>)?)?\s*</~c>".replace(b"~", re.escape(found[1]))
    )

    def column(cell: re.Match[bytes]) -> tuple[bytes, ...]:
        return tuple(re.findall(rb"""\br=["']([A-Z]+)""", cell["attributes"]))

    # Zeros among other values are results, which the script worked out for itself.
    calculated = {column(cell) for cell in formula.finditer(xml) if cell["value"] not in (None, b"", b"0")}

    def marked(cell: re.Match[bytes]) -> bytes:
        is_absent = not cell["value"] and not re.search(rb"""\bt=["']str""", cell["attributes"])
        is_placeholder = awaits_calculation and cell["value"] == b"0" and column(cell) not in calculated
        if not (is_absent or is_placeholder):
            return cell[0]
        place = b"".join(re.findall(rb"""\sr=["']\w+["']""", cell["attributes"]))
        return (b'<~c%s t="str"><~v>%s</~v></~c>' % (place, UNCALCULATED.encode())).replace(b"~", found[1])

    return formula.sub(marked, xml)
