"""Finds the delimiter of a table's first lines, and where its titles end."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

ALIGNED = " "  # any run of spaces and tabs
PLAIN_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")

_NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"  # rarest inside a cell first
_SAMPLE_LINES = 400

csv.field_size_limit(1 << 30)


def separators(delimiter: str) -> bytes:
    """The bytes that end a cell."""
    return b" \t\r" if delimiter == ALIGNED else delimiter.encode()


class Row(NamedTuple):
    lines_before: int
    lines_through: int
    cells: list[str]


class Split(NamedTuple):
    """The first lines, as one delimiter would cut them."""

    delimiter: str
    titles: int
    rows: list[Row]
    width: int

    @property
    def regularity(self) -> float:
        """The share of rows that are as wide as most. The first may be one short, as R writes it."""
        regular = sum(len(row.cells) == self.width for row in self.rows)
        return (regular + (len(self.rows[0].cells) == self.width - 1)) / len(self.rows)

    @property
    def numeric_share(self) -> float:
        cells = [cell for row in self.rows[-8:][len(self.rows) > 1 :] for cell in row.cells]
        return sum(bool(PLAIN_NUMBER.fullmatch(cell)) for cell in cells) / len(cells)


class Splitter:
    """`is_all` says that the lines are the whole file. Without a header, a nearly empty row is no title."""

    def __init__(self, lines: Sequence[str], is_all: bool, may_have_header: bool) -> None:
        self._lines, self._is_all = lines[:_SAMPLE_LINES], is_all and len(lines) <= _SAMPLE_LINES
        self._may_have_header = may_have_header

    def split(self, delimiter: str | None, decimal_commas: bool) -> Split | None:
        """None if there is nothing but blank lines."""
        found = self._by(delimiter) if delimiter else self._best(decimal_commas)
        return found or self._by(_NO_DELIMITER)

    def has_padded_quotes(self, delimiter: str) -> bool:
        padded = re.compile(rf'(?:^|{re.escape(delimiter)}) +"[^"{re.escape(delimiter)}]')
        return delimiter != ALIGNED and any(padded.search(line) for line in self._lines if ' "' in line)

    def _by(self, delimiter: str) -> Split | None:
        lines = [line.replace("\t", " ").strip() for line in self._lines] if delimiter == ALIGNED else self._lines
        reader = csv.reader(
            (line.replace("\r", "") + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True
        )
        rows, lines_before = [], 0
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(Row(lines_before, reader.line_num, cells))
            lines_before = reader.line_num
        if not self._is_all and len(rows) > 2:
            rows.pop()  # it may be cut short
        widths = Counter(len(row.cells) for row in rows if delimiter == _NO_DELIMITER or len(row.cells) > 1)
        if not widths:
            return None
        width = max(widths, key=lambda width: (widths[width], width))
        titles = next((index for index, row in enumerate(rows) if not self._is_title(row.cells, width)), 0)
        if (
            titles
            and rows[titles - 1].cells[0] == "#"
            and len(rows[titles - 1].cells) == width + 1
            and _is_numbers(rows[titles])
        ):
            titles -= 1
            del rows[titles].cells[0]  # the mark that numpy.savetxt puts before its header
        return Split(delimiter, titles, rows[titles:], width)

    def _is_title(self, cells: Sequence[str], width: int) -> bool:
        filled = [cell for cell in cells if cell.strip()]
        if len(cells) != width:
            return len(filled) == 1 or cells[0].startswith("#")
        # A spreadsheet pads its title with delimiters. Of two cells, the second alone is a header over row names.
        is_alone = len(filled) == 1 and (width > 2 or (width == 2 and bool(cells[0].strip())))
        return self._may_have_header and is_alone and not PLAIN_NUMBER.fullmatch(filled[0])

    def _plausible(self, delimiter: str) -> Split | None:
        split = self._by(delimiter) if any(delimiter in line for line in self._lines) else None
        return split if split and split.regularity >= 0.5 and split.titles <= max(len(split.rows), 8) else None

    def _best(self, decimal_commas: bool) -> Split | None:
        splits = [split for split in map(self._plausible, _DELIMITERS) if split]
        if decimal_commas:
            splits = [split for split in splits if not _is_one_column_of_decimals(split)]
        best = max(splits, key=lambda split: (split.numeric_share > 0, split.regularity, -split.titles), default=None)
        aligned = self._plausible(ALIGNED)
        if aligned is None or not aligned.numeric_share:
            return best
        if best is None:
            return aligned
        # Spaces are also ordinary text, so they win only against a delimiter that clearly fails.
        fails = aligned.numeric_share == 1 > best.numeric_share or (best.delimiter == "\t" and not best.numeric_share)
        return aligned if fails and len(aligned.rows) >= len(best.rows) else best


def _is_numbers(row: Row) -> bool:
    return all(PLAIN_NUMBER.fullmatch(cell) for cell in row.cells)


def _is_one_column_of_decimals(split: Split) -> bool:
    return split.delimiter == "," and all(PLAIN_NUMBER.fullmatch(",".join(row.cells)) for row in split.rows)
