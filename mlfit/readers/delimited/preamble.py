"""The rows around a header that are not data: titles and comments above it, and labels or units below it."""

import re

import numpy as np

from mlfit.arrays import is_in_range
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, clean
from mlfit.readers.delimited.header import YEARS, are_far_from_years, is_surely_header
from mlfit.readers.delimited.sample import Sample, is_number, mostly_numbers
from mlfit.readers.delimited.splitter import COMMENT, Split
from mlfit.readers.delimiters import Row
from mlfit.readers.reader import Precedent
from mlfit.readers.units import split_units

_RULE = re.compile(r"\s*([-=_:+]{3,}\s*)?")
_MOST_LABELS_EXAMINED = 100
_LONGEST_BREAK = 2  # rows among the labels that do not show themselves as such
_ROWS_PER_LEVEL = 10  # with so many, a row of data seldom has a level of its own


def count_titles(split: Split, style: Style, precedent: Precedent | None, header_rows: int | None) -> int:
    """How many more of the first rows to skip. A line is skipped only if what is surely a header follows it."""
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
    """Counts the lines of a word and a value, such as `Updated,2020-01-31`, above a table of two columns."""
    header = int((sample.kinds[:, 0] != Kind.WORD).argmax()) - 1
    if header < 1 or sample.kinds[header, 1] != Kind.WORD or not mostly_numbers(sample.kinds[header + 1 :])[0]:
        return 0
    return header if sample.kinds[header - 1, 1] in (Kind.NUMBER, Kind.DATE) else 0


def _may_be_title(row: Row, below: Row, width: int, used: int) -> bool:
    is_apart = below.lines_before > row.lines_through or len(below.cells) != width
    is_short = _is_short(row, used) or _names_groups(row, below, used)
    return is_apart or is_short or len(row.cells) != width or bool(COMMENT.match(row.cells[0]))


def _names_groups(row: Row, below: Row, used: int) -> bool:
    """Whether the row names groups of columns, each of which has a name of its own in the row below."""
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


def count_label_rows(sample: Sample, header: int, style: Style) -> int:
    """Counts the rows under the header that describe its columns: a survey's questions, units, years, a rule."""
    is_numeric, units = sample.numeric_columns(header + 1), {unit for _, unit in style.units}
    body, last, passed_numbers = sample.regular(header + 1), header, False
    for at in range(header + 1, len(sample.rows)):
        cells, kinds = sample.rows[at].cells, sample.kinds[at]
        if at > last + 1 + _LONGEST_BREAK:
            break
        if is_number(kinds).any():
            if at == last + 1 and _has_years_as_labels(sample, header, at):
                last = at
            elif last == header:
                break
            passed_numbers = True
            continue
        over_numbers, over_levels = [], []
        for column in np.flatnonzero(kinds >= Kind.DATE)[:_MOST_LABELS_EXAMINED]:
            below = [sample.rows[row].cells[column] for row in body if row > at and sample.kinds[row, column]]
            if is_numeric[column]:
                over_numbers.append(cells[column] not in below[len(below) // 3 :] and _unit(cells[column]) not in units)
            elif len(below) > _ROWS_PER_LEVEL * len(set(below)):
                over_levels.append(cells[column] not in below)
        if passed_numbers:  # which may have been data, so one word will not do
            is_labels = 2 * sum(over_numbers) > min(is_numeric.sum(), _MOST_LABELS_EXAMINED)
            is_labels &= cells != sample.rows[header].cells
        else:
            is_over_levels = len(over_levels) > 2 and all(over_levels) and at == last + 1
            is_labels = any(over_numbers) or is_over_levels or all(map(_RULE.fullmatch, cells))
        last = at if is_labels else last
    return last - header if any(at > last for at in body) else 0


def _has_years_as_labels(sample: Sample, header: int, at: int) -> bool:
    """Whether the row has years, under names that span several columns or above numbers of another size."""
    columns = np.flatnonzero(is_number(sample.kinds[at]))
    below = sample.numbers[at + 1 :, columns]
    if len(columns) < 2 or not is_in_range(sample.numbers[at, columns], YEARS).all():
        return False
    spans = (sample.kinds[header, columns[1:]] == Kind.EMPTY).any()
    return bool(2 * is_in_range(below, YEARS).sum() < np.isfinite(below).sum() and (spans or are_far_from_years(below)))


def _unit(cell: str) -> str:
    return split_units(arrow.to_strings([clean(cell)]))[0][1]
