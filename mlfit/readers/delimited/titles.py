"""What lies above a table: comments, and short lines such as `Updated,2020-01-31`."""

import numpy as np

from mlfit.readers.cells import Kind, Style
from mlfit.readers.delimited.header import is_surely_header
from mlfit.readers.delimited.labels import count_label_rows
from mlfit.readers.delimited.sample import Sample, mostly_numbers
from mlfit.readers.delimited.splitter import COMMENT, Split
from mlfit.readers.delimiters import Row
from mlfit.readers.reader import Precedent


def count_titles(split: Split, style: Style, precedent: Precedent | None, header_rows: int | None) -> int:
    """How many more of the first rows to skip. Only a sure header below a line shows that it is no data."""
    rows, width = split.rows, split.width
    used = max(len(_filled(row)) for row in rows[len(rows) // 2 :])
    if used == width == 2 and not header_rows and (pairs := _count_pairs(Sample.of(rows, width, style))):
        return pairs
    if len(rows) < 3 or not _may_be_title(rows[0], rows[1], width, used):
        return 0
    sample, header, is_long = Sample.of(rows, width, style), 0, False
    for index, row in enumerate(rows[:-1]):
        if _fits(row, width) and is_surely_header(sample.top(index), precedent):
            header, is_long = index, not _is_short(row, used)
        elif is_long and len(row.cells) == width and np.any(sample.kinds[index] == Kind.NUMBER):
            break
        if not _may_be_title(row, rows[index + 1], width, used):
            break
    if header_rows:  # the first of them may well be short
        return min(header, max(header + 1 + count_label_rows(sample, header, style) - header_rows, 0))
    return header


def _count_pairs(sample: Sample) -> int:
    """Above two columns no line is short, but a word and a value are no row if the first column has numbers."""
    header = int((sample.kinds[:, 0] != Kind.WORD).argmax()) - 1
    if header < 1 or sample.kinds[header, 1] != Kind.WORD or not mostly_numbers(sample.kinds[header + 1 :])[0]:
        return 0
    return header if sample.kinds[header - 1, 1] in (Kind.NUMBER, Kind.DATE) else 0


def _may_be_title(row: Row, below: Row, width: int, used: int) -> bool:
    is_apart = below.lines_before > row.lines_through or len(below.cells) != width
    is_short = _is_short(row, used) or _names_groups(row, below, used)
    return is_apart or is_short or len(row.cells) != width or bool(COMMENT.match(row.cells[0]))


def _names_groups(row: Row, below: Row, used: int) -> bool:
    """Of columns that each have a name of their own below it."""
    names = {below.cells[position] for position in _filled(below)}
    return 2 * len(_filled(row)) <= used <= len(names) and {*_filled(row)} <= {*_filled(below)}


def _is_short(row: Row, used: int) -> bool:
    """`used` is how many cells the table fills. A header may name only the first of each group of columns."""
    filled = _filled(row)
    return len(filled) < used and (len(filled) <= 2 or filled[-1] < used / 2)


def _fits(row: Row, width: int) -> bool:
    return len(row.cells) >= width - 1 and _filled(row)[-1] < width


def _filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row.cells) if cell.strip()]
