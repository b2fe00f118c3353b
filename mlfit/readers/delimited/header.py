"""Decides whether a table's first row holds names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, Mask
from mlfit.errors import DataError, quoted
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, clean
from mlfit.readers.chunk import Text
from mlfit.readers.delimiters import PLAIN_NUMBER, Row
from mlfit.readers.reader import Precedent
from mlfit.readers.units import split_units

_RULE = re.compile(r"\s*([-=_:+]{3,}\s*)?")
_MOST_LABELS_EXAMINED = 100
_ROWS_PER_LEVEL = 10  # with so many, a row of data seldom has a level of its own
_LONGEST_COUNT_BY_CHANCE = 4
_YEARS = range(1750, 2101)


class Top(NamedTuple):
    """The first row and some below it. `kinds` and `numbers` have a row for each."""

    first: list[str]
    rest: Sequence[Sequence[str]]
    kinds: Ints
    numbers: Floats

    @property
    def width(self) -> int:
        return self.kinds.shape[1]

    @property
    def is_numeric(self) -> Mask:
        """A survey with few answers may have more rows of labels."""
        below = self.kinds[1:]
        return mostly_numbers(below) | mostly_numbers(below[2 * len(below) // 3 :])


class Sample(NamedTuple):
    """The first rows. `kinds` and `numbers` are of their cells, cut or filled out to the table's width."""

    rows: list[Row]
    kinds: Ints
    numbers: Floats

    @staticmethod
    def of(rows: list[Row], width: int, style: Style) -> "Sample":
        kinds, numbers = Text.of(cells_of(rows, width)).read(style)
        return Sample(rows, kinds.reshape(-1, width), numbers.reshape(-1, width))

    def regular(self, start: int) -> list[int]:
        """Which rows, from this one on, have the table's width."""
        return [at for at in range(start, len(self.rows)) if len(self.rows[at].cells) == self.kinds.shape[1]]

    def numeric_columns(self, start: int) -> Mask:
        """Judged by the last third of the rows from this one on, which is below any titles and labels."""
        rows = self.regular(start)
        return mostly_numbers(self.kinds[rows[2 * len(rows) // 3 :]])

    def top(self, first: int, header_rows: int = 1) -> Top:
        rest = self.regular(first + header_rows)
        cells = [self.rows[at].cells for at in rest]
        return Top(self.rows[first].cells, cells, self.kinds[[first, *rest]], self.numbers[[first, *rest]])


def cells_of(rows: Sequence[Row], width: int) -> pa.Array:
    return arrow.to_strings([cell for row in rows for cell in (row.cells + [""] * (width - len(row.cells)))[:width]])


def mostly_numbers(kinds: Ints) -> Mask:
    return _is_number(kinds).sum(axis=0) > (kinds >= Kind.DATE).sum(axis=0)


def is_surely_header(top: Top, precedent: Precedent | None) -> bool:
    if precedent and precedent.has_header and len({*map(clean, top.first)} & {*precedent.columns}) > top.width / 2:
        return True
    words = np.count_nonzero((top.kinds[0] >= Kind.DATE) & top.is_numeric)
    is_over_numbers = bool(2 * words >= max(top.is_numeric.sum(), 1))
    return _has_numbers_as_names(top) or (is_over_numbers and not _is_number(top.kinds[0]).any())


def count_label_rows(sample: Sample, header: int, style: Style) -> int:
    """How many rows under the header have no numbers, and are a rule or have words that are no values."""
    is_numeric, units = sample.numeric_columns(header + 1), {unit for _, unit in style.units}
    body = sample.regular(header + 1)
    for count, at in enumerate(range(header + 1, len(sample.rows))):
        cells, kinds = sample.rows[at].cells, sample.kinds[at]
        if _is_number(kinds).any():
            return count
        over_numbers, over_levels = [], []
        for column in np.flatnonzero(kinds >= Kind.DATE)[:_MOST_LABELS_EXAMINED]:
            below = [sample.rows[row].cells[column] for row in body if row > at and sample.kinds[row, column]]
            if is_numeric[column]:
                over_numbers.append(cells[column] not in below[len(below) // 3 :] and _unit(cells[column]) not in units)
            elif len(below) > _ROWS_PER_LEVEL * len(set(below)):
                over_levels.append(cells[column] not in below)
        if not (any(over_numbers) or (len(over_levels) > 2 and all(over_levels)) or all(map(_RULE.fullmatch, cells))):
            return count
    return 0


def has_header(top: Top, precedent: Precedent | None, where: str) -> bool:
    if (precedent and precedent.has_header and _repeats_names(top.first, precedent.columns)) or _has_numbers_as_names(
        top
    ):
        return True
    is_word, is_numeric = top.kinds[0] >= Kind.MARK, top.is_numeric
    if (is_word & is_numeric).any():
        if _has_typical_numbers(top, words=int((is_word & is_numeric).sum())):
            raise _ambiguity(
                where, f"this row looks like data but for {quoted(top.first[(is_word & is_numeric).argmax()])}"
            )
        return True
    if (len(top.first) == top.width - 1 and is_word.any()) or _is_over_pandas_index(top):
        return True
    if precedent:
        return False
    if _counts_columns(top):
        raise _ambiguity(where, "the numbers in this row may be the names of the columns")
    return not is_numeric.any() and bool(is_word.any()) and not _comes_again(top)


def header_cells(top: Top) -> list[str] | None:
    """A name for each column, if it has them. One short of the width means that every row ends with a delimiter."""
    header, width = list(top.first), top.width
    if re.match(r"# (?!of\b)\w", header[0]):  # as numpy.savetxt writes it
        header[0] = header[0].removeprefix("# ")
    if len(header) >= width and not "".join(header[width:]).strip():
        return header[:width]
    if len(header) == width - 1 and not any(row[-1].strip() for row in top.rest):
        return header
    if len(header) == width - 1 and len({row[0] for row in top.rest}) == len(top.rest):
        return ["", *header]  # R gives its row names no name
    return None


def _ambiguity(where: str, doubt: str) -> DataError:
    return DataError(f"{where}: {doubt}. Give --header or --no-header to say which it is.")


def _is_number(kinds: Ints) -> Mask:
    return (kinds == Kind.NUMBER) | (kinds == Kind.UNREADABLE)


def _unit(cell: str) -> str:
    return split_units(arrow.to_strings([clean(cell)]))[0][1]


def _has_numbers_as_names(top: Top) -> bool:
    """Years or a count over other numbers, beside words that do not come again."""
    is_number = _is_number(top.kinds[0])
    first, count_up, are_typical = _first_numbers(top)
    is_count = count_up and first[0] in (0, 1) and len(first) > _LONGEST_COUNT_BY_CHANCE and not are_typical
    has_words = (top.kinds[0] == Kind.WORD).any() or (not top.first[0].strip() and not top.is_numeric[0])
    if not (has_words and top.rest and (is_count or _are_years(top.numbers[0, is_number], top.numbers[1:, is_number]))):
        return False
    words = ["" if skipped else cell for cell, skipped in zip(top.first, is_number, strict=False)]
    return not _comes_again(top._replace(first=words))


def _are_years(first: Floats, below: Floats) -> bool:
    """They are in order, and the numbers below are of another size or, if the years are evenly spaced, no years."""
    steps, below = np.diff(first), below[np.isfinite(below)]
    if not (len(first) and len(below) and np.isin(first, _YEARS).all() and ((steps > 0).all() or (steps < 0).all())):
        return False
    is_far = not ((below > _YEARS.start / 2) & (below < 2 * _YEARS.stop)).any()
    is_even = len(steps) > 0 and np.ptp(steps) == 0 and (len(steps) > 1 or abs(steps[0]) <= 10)
    return bool(is_far or (is_even and 2 * np.isin(below, _YEARS).sum() < len(below)))


def _repeats_names(cells: Sequence[str], columns: Sequence[str]) -> bool:
    known = {name.casefold() for name in columns}
    found = [cell for cell in cells if clean(cell).casefold() in known]
    return len(set(found)) == len(cells) or not all(map(PLAIN_NUMBER.fullmatch, found))


def _first_numbers(top: Top) -> tuple[Floats, bool, bool]:
    """The first row's numbers; whether they count up; whether each is within the range of its column."""
    is_number = top.kinds[0] == Kind.NUMBER
    first, below = top.numbers[0, is_number], top.numbers[1:, is_number]
    are_typical = ((below <= first).any(axis=0) & (below >= first).any(axis=0)).all()
    return first, len(first) > 1 and bool((np.diff(first) == 1).all()), bool(are_typical)


def _has_typical_numbers(top: Top, words: int) -> bool:
    first, count_up, are_typical = _first_numbers(top)
    return len(first) > words and are_typical and not count_up


def _counts_columns(top: Top) -> bool:
    """As years do, or pandas' default names."""
    first, count_up, are_typical = _first_numbers(top)
    if not count_up or not top.rest:
        return False
    return (first[0] == 0 and len(first) > (_LONGEST_COUNT_BY_CHANCE if are_typical else 2)) or (
        1900 <= first[0] < 2100 and not are_typical
    )


def _is_over_pandas_index(top: Top) -> bool:
    index = [row[0] for row in top.rest]
    return not top.first[0].strip() and len(index) > 2 and index == [*map(str, range(len(index)))]


def _comes_again(top: Top) -> bool:
    """With no numeric column to go by, a header is a row whose cells never recur below it."""
    first = [cell.strip().casefold() for cell in top.first]
    return any(
        name and name == cell.strip().casefold() for row in top.rest for name, cell in zip(first, row, strict=False)
    )
