"""Decides whether a table's first row holds names."""

import re
from collections.abc import Sequence

import numpy as np

from mlfit.arrays import Floats, is_in_range
from mlfit.errors import DataError, quoted
from mlfit.readers.cells import Kind, clean
from mlfit.readers.delimited.sample import Top, is_number
from mlfit.readers.delimiters import PLAIN_NUMBER
from mlfit.readers.reader import Precedent

YEARS = range(1750, 2101)
LONGEST_STEP = 10  # between the years of a header, as between censuses

_LONGEST_COUNT_BY_CHANCE = 4
_FEWEST_FOR_A_RANGE = 20


def is_surely_header(top: Top, precedent: Precedent | None) -> bool:
    if precedent and precedent.has_header and len({*map(clean, top.first)} & {*precedent.columns}) > top.width / 2:
        return True
    words = np.count_nonzero((top.kinds[0] >= Kind.DATE) & top.is_numeric)
    is_over_numbers = bool(2 * words >= max(top.is_numeric.sum(), 1))
    return _has_numbers_as_names(top) or (is_over_numbers and not is_number(top.kinds[0]).any())


def has_header(top: Top, precedent: Precedent | None, where: str) -> bool:
    repeats_names = precedent and precedent.has_header and _repeats_names(top.first, precedent.columns)
    if repeats_names or _has_numbers_as_names(top):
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
    if _counts_columns(top) or _may_be_years(top):
        raise _ambiguity(where, "the numbers in this row may be the names of the columns")
    return not is_numeric.any() and bool(is_word.any()) and not _recurs_below(top)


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


def _has_numbers_as_names(top: Top) -> bool:
    """Whether the first row is a header of years, a count or even steps, beside words that do not recur."""
    are_numbers = is_number(top.kinds[0])
    has_years = is_in_range(top.numbers[1:, are_numbers], YEARS).all(axis=1)
    if 0 < 3 * has_years.sum() <= len(top.rest):  # they may head later tables
        top = top.with_only(np.flatnonzero(~has_years))
    first, count_up, are_typical = _first_numbers(top)
    is_count = count_up and first[0] in (0, 1) and len(first) > _LONGEST_COUNT_BY_CHANCE and not are_typical
    numbers, below = top.numbers[0, are_numbers], top.numbers[1:, are_numbers]
    return (
        bool(top.rest)
        and (is_count or _are_years(numbers, below) or _is_a_grid(numbers, below))
        and _has_own_words(top)
    )


def _has_own_words(top: Top) -> bool:
    """Whether the first row has words beside its numbers, or a blank above words, and none of them recurs."""
    has_words = (top.kinds[0] == Kind.WORD).any() or (not top.first[0].strip() and not top.is_numeric[0])
    words = ["" if skipped else cell for cell, skipped in zip(top.first, is_number(top.kinds[0]), strict=False)]
    return bool(has_words) and not _recurs_below(top._replace(first=words))


def _is_a_grid(first: Floats, below: Floats) -> bool:
    """Whether the first row has even steps, as of wavelengths or ages, far outside the range of the numbers below."""
    steps, below = np.diff(first), below[np.isfinite(below)]
    if len(steps) < 2 or not steps[0] or not np.allclose(steps, steps[0]) or len(below) < _FEWEST_FOR_A_RANGE:
        return False
    return bool(max(first.min() - below.max(), below.min() - first.max()) > np.ptp(below))


def _are_years(first: Floats, below: Floats) -> bool:
    """Whether the first row has years in order, above numbers of another size or, if evenly spaced, above no years."""
    steps, below = np.diff(first), below[np.isfinite(below)]
    if not (len(first) and len(below) and is_in_range(first, YEARS).all() and ((steps > 0).all() or (steps < 0).all())):
        return False
    is_even = len(steps) > 0 and np.ptp(steps) == 0 and (len(steps) > 1 or abs(steps[0]) <= LONGEST_STEP)
    return bool(are_far_from_years(below) or (is_even and 2 * is_in_range(below, YEARS).sum() < len(below)))


def are_far_from_years(numbers: Floats) -> bool:
    return not ((numbers > YEARS.start / 2) & (numbers < 2 * YEARS.stop)).any()


def _repeats_names(cells: Sequence[str], columns: Sequence[str]) -> bool:
    known = {name.casefold() for name in columns}
    found = [cell for cell in cells if clean(cell).casefold() in known]
    return len(set(found)) == len(cells) or not all(map(PLAIN_NUMBER.fullmatch, found))


def _first_numbers(top: Top) -> tuple[Floats, bool, bool]:
    """The first row's numbers; whether they count up; whether each is within the range of its column."""
    are_numbers = top.kinds[0] == Kind.NUMBER
    first, below = top.numbers[0, are_numbers], top.numbers[1:, are_numbers]
    are_typical = ((below <= first).any(axis=0) & (below >= first).any(axis=0)).all()
    return first, len(first) > 1 and bool((np.diff(first) == 1).all()), bool(are_typical)


def _has_typical_numbers(top: Top, words: int) -> bool:
    first, count_up, are_typical = _first_numbers(top)
    return len(first) > words and are_typical and not count_up


def _counts_columns(top: Top) -> bool:
    """Whether the first row counts up by one, as years do and as pandas' default names do."""
    first, count_up, are_typical = _first_numbers(top)
    if not count_up or not top.rest:
        return False
    return (first[0] == 0 and len(first) > (_LONGEST_COUNT_BY_CHANCE if are_typical else 2)) or (
        1900 <= first[0] < 2100 and not are_typical
    )


def _may_be_years(top: Top) -> bool:
    """Whether the first row's numbers are recent years, while few of the numbers below are years."""
    are_numbers = is_number(top.kinds[0])
    first, below = top.numbers[0, are_numbers], top.numbers[1:, are_numbers]
    are_recent = len(first) > 0 and is_in_range(first, range(1950, 2051)).all()
    return bool(are_recent and 10 * is_in_range(below, YEARS).sum() < np.isfinite(below).sum() and _has_own_words(top))


def _is_over_pandas_index(top: Top) -> bool:
    index = [row[0] for row in top.rest]
    return not top.first[0].strip() and len(index) > 2 and index == [*map(str, range(len(index)))]


def _recurs_below(top: Top) -> bool:
    """Whether a cell of the first row comes again in its column, which a name seldom does."""
    first = [cell.strip().casefold() for cell in top.first]
    return any(
        name and name == cell.strip().casefold() for row in top.rest for name, cell in zip(first, row, strict=False)
    )
