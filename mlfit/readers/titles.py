"""What lies above a table: comments, and short lines such as `Updated,2020-01-31`."""

from collections.abc import Sequence

import numpy as np

from mlfit.readers.cells import Kind, Style
from mlfit.readers.delimiters import COMMENT, Row, Split
from mlfit.readers.header import Sample, count_label_rows, is_surely_header
from mlfit.readers.reader import Precedent


def count_titles(split: Split, style: Style, precedent: Precedent | None, header_rows: int | None) -> int:
    """How many more of the first rows to skip. Only a sure header below a line shows that it is no data."""
    rows = split.rows
    used = max(map(_filled, rows[len(rows) // 2 :]))
    if len(rows) < 3 or not _may_be_title(rows[0], rows[1], split.width, used):
        return 0
    sample, start, is_settled = Sample.of(rows, split.width, style), 0, False
    for index, row in enumerate(rows[:-1]):
        is_long = not _is_short(row, used)
        if _fits(row, split.width) and is_surely_header(sample.top(index), precedent):
            start, is_settled = index, is_long
        elif is_settled and len(row.cells) == split.width and np.any(sample.kinds[index] == Kind.NUMBER):
            break
        if not _may_be_title(row, rows[index + 1], split.width, used):
            break
    if header_rows:  # the first of them may well be short
        return min(start, max(start + 1 + count_label_rows(sample, start) - header_rows, 0))
    return start


def _may_be_title(row: Row, below: Row, width: int, used: int) -> bool:
    is_apart = below.lines_before > row.lines_through or len(below.cells) != width
    return is_apart or len(row.cells) != width or _is_short(row, used) or bool(COMMENT.match(row.cells[0]))


def _is_short(row: Row, used: int) -> bool:
    return _filled(row) < used and _filled(row) <= max(2, used / 2)


def _fits(row: Row, width: int) -> bool:
    return len(row.cells) >= width - 1 and not _count_filled(row.cells[width:])


def _filled(row: Row) -> int:
    return _count_filled(row.cells)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))
