"""Finds the delimiter of a table's first lines, and where its titles end."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from mlfit import limits
from mlfit.readers.delimited.stray_quotes import escape_stray_quotes
from mlfit.readers.delimiters import ALIGNED, NO_DELIMITER, PLAIN_NUMBER, Dialect, Row
from mlfit.readers.names import check_width

COMMENT = re.compile(r"(#+|%+|//)(\s|$)")

_ANY_NUMBER = re.compile(PLAIN_NUMBER.pattern + r"|[ $€£+-]*\d+([.,' \xa0\u202f]\d{3})*([.,]\d+)? ?[^\d\s;|,]{0,6} *")
_NUMBER_OR_GAP = re.compile(PLAIN_NUMBER.pattern + r"|\s*")
_DELIMITERS = "\t;|,"  # rarest inside a cell first
_SAMPLE_LINES = 400
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 5
_EXCEL_BLOCK_ROWS = 16
_ROWS_OF_A_TABLE = 3  # fewer may be details above one
_PAIRS_OF_A_TABLE = 12  # as may more lines of a word and a number, such as Latitude,52.1


class Split(NamedTuple):
    """The first lines, as one delimiter would cut them."""

    dialect: Dialect
    titles: int
    rows: list[Row]
    width: int
    fewest_cells: int  # that a row may be written with

    @property
    def delimiter(self) -> str:
        return self.dialect.delimiter

    @property
    def regularity(self) -> float:
        """The share of rows that are as wide as most. The first may be one short, as R writes it."""
        regular = sum(len(row.cells) == self.width for row in self.rows)
        return (regular + (len(self.rows[0].cells) == self.width - 1)) / len(self.rows)

    def share_of(self, pattern: re.Pattern[str]) -> float:
        """The share of the cells in the last rows that match the pattern."""
        cells = [cell for row in self.rows[-8:][len(self.rows) > 1 :] for cell in row.cells]
        return sum(bool(pattern.fullmatch(cell)) for cell in cells) / len(cells)


class Splitter:
    """`is_all` says that the lines are the whole file. Without a header, a nearly empty row is no title."""

    def __init__(self, lines: Sequence[str], is_all: bool, may_have_header: bool, dialect: Dialect) -> None:
        self._is_all = is_all and len(lines) <= _SAMPLE_LINES
        self._may_have_header, self._dialect = may_have_header, dialect
        # Comments are hidden, but for the last, which may be the header.
        above = takewhile(lambda line: line.startswith(("#", "%", "//")) or not line.strip(), lines)
        first = max((index for index, line in enumerate(above) if COMMENT.match(line)), default=0)
        self._comments = sum(bool(line.strip()) for line in lines[:first])
        self._lines = [""] * first + list(lines[first : first + _SAMPLE_LINES])

    def split(self, decimal_commas: bool, where: str) -> Split | None:
        """The best way to cut the lines, or None if they are all blank."""
        delimiter = self._dialect.delimiter
        if self._lines and len(self._lines[0]) >= limits.COLUMNS:  # refused before any line is cut into cells
            bare = re.sub(r'"[^"]*"', "", self._lines[0])
            check_width(max(map(bare.rstrip(f"{_DELIMITERS}\r").count, delimiter or _DELIMITERS)) + 1, where)
        found = (self._by(delimiter) if delimiter else self._best(decimal_commas)) or self._by(NO_DELIMITER)
        return found and found._replace(titles=found.titles + self._comments)

    def _sample(self, dialect: Dialect) -> list[Row]:
        lines = self._lines
        if dialect.has_literal_strays and any('"' in line for line in lines):
            tabs = Counter(line.count("\t") for line in lines if "\t" in line).most_common(1)
            text = "\n".join([*lines, ""]).encode()
            lines = escape_stray_quotes(text, tabs[0][0] + 1).decode().split("\n") if tabs else lines
        rows, cells = [], 0
        for row in dialect.rows(lines):
            rows.append(row)
            if (cells := cells + len(row.cells)) > _SAMPLE_CELLS and len(rows) >= _FEWEST_SAMPLE_ROWS:
                return rows
        return rows if self._is_all or len(rows) <= 2 else rows[:-1]  # the last may be cut short

    def _by(self, delimiter: str) -> Split | None:
        dialect = self._dialect._replace(delimiter=delimiter)
        rows = _first_table(self._sample(dialect))
        fewest_cells = _fill_short_blocks(rows) if delimiter != ALIGNED else None
        widths = Counter(len(row.cells) for row in rows if delimiter == NO_DELIMITER or len(row.cells) > 1)
        if not widths:
            return None
        width = max(widths, key=lambda width: (widths[width], width))
        titles = next((index for index, row in enumerate(rows) if not self._is_title(row, width, dialect)), 0)
        if (
            titles
            and rows[titles - 1].cells[0] == "#"
            and len(rows[titles - 1].cells) == width + 1
            and _is_numbers(rows[titles])
        ):
            titles -= 1
            del rows[titles].cells[0]  # the mark that numpy.savetxt puts before its header
        return Split(dialect, titles, rows[titles:], width, fewest_cells or width)

    def _is_title(self, row: Row, width: int, dialect: Dialect) -> bool:
        cells = row.cells
        filled = [cell for cell in cells if cell.strip()]
        if COMMENT.match(self._lines[row.lines_before]):
            return len(cells) != width or dialect.delimiter == ALIGNED or not self._may_have_header or len(filled) == 1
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
        best = max(splits, key=lambda it: (it.share_of(_ANY_NUMBER) > 0, it.regularity, -it.titles), default=None)
        if best and best.delimiter == "\t" and (aligned := self._despite_tabs(best)):
            return aligned
        aligned = self._plausible(ALIGNED)
        if aligned is None or not aligned.share_of(PLAIN_NUMBER):
            return best
        if best is None:
            return aligned
        # Spaces are also ordinary text, so they win only against a delimiter that clearly fails.
        numbers = best.share_of(_ANY_NUMBER)
        may_have_gaps = best.delimiter == "\t" and best.regularity == 1 and best.titles <= aligned.titles
        is_number = _NUMBER_OR_GAP if may_have_gaps else PLAIN_NUMBER
        fails = aligned.share_of(PLAIN_NUMBER) == 1 > best.share_of(is_number) or (
            best.delimiter == "\t" and not numbers
        )
        return aligned if fails and len(aligned.rows) >= len(best.rows) else best

    def _despite_tabs(self, tabs: Split) -> Split | None:
        """The split at any spaces, if tabs only align the columns: some are doubled, or the header has spaces."""
        lacks_header = tabs.titles > 0 and _is_numbers(tabs.rows[0])
        aligned = self._by(ALIGNED) if tabs.regularity < 1 or lacks_header else None
        if not (aligned and aligned.width == tabs.width and aligned.regularity == 1):
            return None
        return aligned if tabs.regularity < 1 or aligned.titles < tabs.titles else None


def _fill_short_blocks(rows: list[Row]) -> int | None:
    """Excel leaves out the last delimiters in each block of rows that has nothing in the last columns.

    Adds those cells, and gives the width of the narrowest such block.
    """
    blocks = [list(block) for _, block in groupby(rows, lambda row: row.lines_before // _EXCEL_BLOCK_ROWS)]
    widths = [len(block[0].cells) for block in blocks]
    short = [width for block, width in zip(blocks, widths, strict=True) if 1 < width < widths[0] and len(block) > 1]
    if not short or any(len(row.cells) != len(block[0].cells) for block in blocks for row in block):
        return None
    for row in rows:
        row.cells.extend([""] * (widths[0] - len(row.cells)))
    return min(short)


def _first_table(rows: list[Row]) -> list[Row]:
    """The rows of the first table. It ends at a row without numbers that is set apart from rows with them."""
    evidence = 0.0
    for index, (above, row) in enumerate(pairwise(rows), 1):
        is_apart = row.lines_before > above.lines_through or len(row.cells) != len(above.cells)
        if evidence < 1:
            numbers = [bool(PLAIN_NUMBER.fullmatch(cell)) for cell in above.cells]
            evidence += 1 / _ROWS_OF_A_TABLE if numbers[0] or sum(numbers) > 1 else any(numbers) / _PAIRS_OF_A_TABLE
            evidence *= evidence >= 1 or len(row.cells) == len(above.cells)
        is_lone = not any(row.cells[1:]) and any(above.cells[1:]) and PLAIN_NUMBER.fullmatch(above.cells[0])
        if evidence >= 1 and (is_apart or is_lone) and not any(map(PLAIN_NUMBER.fullmatch, row.cells)):
            return rows[:index]
    return rows


def _is_numbers(row: Row) -> bool:
    return all(PLAIN_NUMBER.fullmatch(cell) for cell in row.cells)


def _is_one_column_of_decimals(split: Split) -> bool:
    return split.delimiter == "," and all(PLAIN_NUMBER.fullmatch(",".join(row.cells)) for row in split.rows)
