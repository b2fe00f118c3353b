"""How a line of delimited text is cut into cells."""

import csv
import re
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ALIGNED = " "  # any run of spaces and tabs
NO_DELIMITER = "\x1f"
PLAIN_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")

_CSV_LIMIT = threading.Lock()


def separators(delimiter: str) -> bytes:
    """The bytes that end a cell."""
    return b" \t\r" if delimiter == ALIGNED else delimiter.encode()


class Row(NamedTuple):
    lines_before: int
    lines_through: int
    cells: list[str]


class Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool
    quotes_may_stray: bool  # no program is known to have written them

    def rows(self, lines: Sequence[str]) -> Iterator[Row]:
        """The rows of these lines that are not blank."""
        if self.delimiter == ALIGNED:
            lines = [line.replace("\t", " ").strip() for line in lines]
        reader = csv.reader(
            (line.replace("\r", "") + "\n" for line in lines),
            delimiter=self.delimiter,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
        )
        lines_before = 0
        while (cells := _next_record(reader)) is not None:
            if any(map(str.strip, cells)):
                yield Row(lines_before, reader.line_num, cells)
            lines_before = reader.line_num

    def cells(self, record: str) -> list[str]:
        return next((row.cells for row in self.rows(record.split("\n"))), [])

    def literal_cells(self, line: str) -> list[str]:
        return line.split(None if self.delimiter == ALIGNED else self.delimiter)

    @property
    def has_literal_strays(self) -> bool:
        """Whether a stray quote is read as text. Programs that write tabs often quote nothing."""
        return self.delimiter == "\t" and self.has_quotes and self.quotes_may_stray


def _next_record(reader: Iterator[list[str]]) -> list[str] | None:
    """The csv module's limit on the size of a cell is the whole process's, so it is lifted only for a moment."""
    with _CSV_LIMIT:
        before = csv.field_size_limit(1 << 30)
        try:
            return next(reader, None)
        finally:
            csv.field_size_limit(before)
