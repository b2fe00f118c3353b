"""What lies below a table: lines of prose, which are skipped, or a second table, which is refused."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from mlfit.errors import DataError, counted, place, quoted
from mlfit.notes import Note
from mlfit.readers.cells import is_gap_cell
from mlfit.readers.delimiters import PLAIN_NUMBER, Dialect, separators
from mlfit.readers.quotes import end_of_records, open_quote

LONGEST_FOOTER = 1 << 16

# Ctrl-Z ended a file under DOS.
_MARKED = re.compile(
    r"[\s\"]*(#+ |©|\x1a|_{4}|```|[*†]+\)? *[^\W\d]|\(\d+ rows?\b"
    r"|(sources?|(foot)?notes?|quellen?|fuente|fonte|copyright) ?:)",
    re.I,
)
_SENTENCE = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]")
_NUMERAL = re.compile(r"\W*\d[\d\W]*([eE][+-]?\d+)?")


class Shape(NamedTuple):
    """What the rows of a table look like."""

    dialect: Dialect
    width: int
    fewest_cells: int  # with which a row may be written; the rest are then empty
    numeric: tuple[int, ...]  # the positions of the columns that are mostly numbers
    header: tuple[str, ...]
    has_lone_cells: bool  # some rows have only one cell filled

    def fits(self, cells: list[str]) -> bool:
        return self.fewest_cells <= len(cells) <= self.width

    def count_rows(self, lines: Sequence[str]) -> int:
        """How many of these lines would be rows if quotes were only text."""
        rows = [cells for cells in map(self.dialect.literal_cells, lines) if len(cells) == self.width]
        return (
            sum(numbers > words for numbers, words in map(self.numbers_and_words, rows)) if self.numeric else len(rows)
        )

    def numbers_and_words(self, cells: list[str]) -> tuple[int, int]:
        """How many of each a row has where numbers belong."""
        found = [cells[at].strip() for at in self.numeric if at < len(cells)]
        numbers = sum(bool(_NUMERAL.fullmatch(cell)) for cell in found)
        return numbers, sum(not is_gap_cell(cell) for cell in found) - numbers


class _Record(Enum):
    ROW = auto()
    UNSURE = auto()  # prose if it is below prose
    PROSE = auto()


class BadRowError(DataError):
    """The table can be read as far as this line. `rows` is the number above it, if that is known."""

    def __init__(self, file: str, line: int, fault: str, rows: int | None = None, is_divider: bool = False) -> None:
        super().__init__(file, line, fault, rows, is_divider)
        self.file, self.line, self.fault, self.rows, self._is_divider = file, line, fault, rows, is_divider

    def __str__(self) -> str:
        option = "--max-rows and their number" if self.rows is None else f"--max-rows {self.rows}"
        remedy = f" Mend or delete it, or read only the rows above it with {option}." if self.rows != 0 else ""
        if self._is_divider:
            remedy += f" To read a table that starts here, give --skip-rows {self.line - 1}."
        remedy = remedy or " Mend it or, if the table starts further down, give --skip-rows."
        return f"{place(self.file, self.line)}: {self.fault}.{remedy}"


def start_of_prose(data: bytes, stop: int, shape: Shape) -> int | None:
    """Where the lines of prose that data[:stop] ends with begin, if there are any."""
    blank, found, limit = separators(shape.dialect.delimiter) + b' \t\r\n"', None, max(stop - LONGEST_FOOTER, 0)
    delimiters = separators(shape.dialect.delimiter) if shape.dialect.has_quotes else None

    def end_of_text(stop: int) -> int:
        length = len(data[limit:stop].rstrip(blank))
        return data.index(b"\n", limit + length) + 1 if length else 0

    first, stop = end_of_records(data, 0, limit, delimiters), end_of_text(stop)
    while stop:
        start = end_of_records(data, first, stop - 1, delimiters) or first
        if delimiters and open_quote(data, start, stop, delimiters) is not None:
            break
        above = end_of_text(start)
        record = _classify_record(data[start:stop].decode(errors="replace"), 0 < above < start, shape)
        if record == _Record.ROW:
            break
        found, stop = start if record == _Record.PROSE else found, above
    return found


def first_words(data: bytes, start: int, shape: Shape) -> str:
    line = data[start : data.index(b"\n", start)]
    return line.strip(separators(shape.dialect.delimiter) + b' \r"').decode(errors="replace")


def note_footer(data: bytes, start: int, shape: Shape, file: str) -> Note:
    lines = [line for line in data[start:].decode(errors="replace").split("\n") if shape.dialect.cells(line)]
    words = quoted(first_words(data, start, shape))
    return Note("skipped", f"{file}: skipped {counted(len(lines), 'line')} below the table, from {words}.")


def _classify_record(text: str, is_after_blank: bool, shape: Shape) -> _Record:
    lines = text.split("\n")
    if len(lines) > 2 and shape.count_rows(lines) > 1:
        return _Record.ROW  # or several, behind a stray quote
    cells = shape.dialect.cells(text)
    if tuple(cells) == shape.header and shape.width > 1:
        return _Record.PROSE
    filled = [cell for cell in cells if cell.strip()]
    (numbers, words), fits, is_lone = shape.numbers_and_words(cells), shape.fits(cells), len(filled) == 1
    if fits and not words and (numbers or shape.has_lone_cells or not (shape.numeric or is_lone)):
        return _Record.ROW
    if _MARKED.match(text) and (words or is_lone or not fits):
        return _Record.PROSE
    if numbers >= max(words, 1) if fits else 2 * sum(map(bool, map(PLAIN_NUMBER.fullmatch, filled))) >= len(filled):
        return _Record.ROW
    if (is_after_blank and (words or is_lone or not fits)) or (words > 1 and not (numbers or fits)):
        return _Record.PROSE
    is_mostly_empty = not numbers and 2 * len(filled) < shape.width
    is_out_of_place = (is_lone and not fits) or (
        words and (is_mostly_empty or (shape.numeric[0] == 0 and (is_lone or not fits)))
    )
    return _Record.PROSE if is_out_of_place and shape.width > 1 and _SENTENCE.search(text) else _Record.UNSURE
