"""Decides whether a table's first row holds names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.errors import DataError, quoted
from mlfit.readers.cells import Kind, clean
from mlfit.readers.delimiters import PLAIN_NUMBER
from mlfit.readers.reader import Precedent


class Top(NamedTuple):
    """The first row and some below it. `kinds` and `numbers` have a row for each."""

    where: str
    first: list[str]
    rest: Sequence[Sequence[str]]
    kinds: Ints
    numbers: Floats

    @property
    def width(self) -> int:
        return self.kinds.shape[1]


def has_header(top: Top, precedent: Precedent | None) -> bool:
    if precedent and precedent.has_header and _repeats_names(top.first, precedent.columns):
        return True
    is_word, below = top.kinds[0] >= Kind.DATE, top.kinds[1:]
    numbers = ((below == Kind.NUMBER) | (below == Kind.UNREADABLE)).sum(axis=0)
    is_numeric = numbers > (below >= Kind.DATE).sum(axis=0)
    if (is_word & is_numeric).any():
        if _has_typical_numbers(top, words=int((is_word & is_numeric).sum())):
            raise _ambiguity(
                top, f"this row looks like data but for {quoted(top.first[(is_word & is_numeric).argmax()])}"
            )
        return True
    if (len(top.first) == top.width - 1 and is_word.any()) or _is_over_pandas_index(top):
        return True
    if precedent:
        return False
    if _counts_columns(top):
        raise _ambiguity(top, "the numbers in this row may be the names of the columns")
    return not is_numeric.any() and bool(is_word.any()) and not _comes_again(top)


def header_cells(top: Top) -> list[str]:
    """A name for each column. One short of the width means that every row ends with a delimiter."""
    header, width = list(top.first), top.width
    if re.fullmatch(r"# (?!of\b)\w+", header[0]):  # as numpy.savetxt writes it
        header[0] = header[0].removeprefix("# ")
    if len(header) >= width and not "".join(header[width:]).strip():
        return header[:width]
    if len(header) == width - 1 and not any(row[-1].strip() for row in top.rest):
        return header
    if len(header) == width - 1 and len({row[0] for row in top.rest}) == len(top.rest):
        return ["", *header]  # R gives its row names no name
    raise DataError(
        f"{top.where}: the header has {len(header)} cells and the rows below it have {width}. "
        "If it is a title, pass over it with --skip-rows."
    )


def _ambiguity(top: Top, doubt: str) -> DataError:
    return DataError(f"{top.where}: {doubt}. Give --header or --no-header to say which it is.")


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
    return (first[0] == 0 and len(first) > (2 if not are_typical else 4)) or (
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
