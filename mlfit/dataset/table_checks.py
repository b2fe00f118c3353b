"""Rows and columns that describe the table and not its subject: a row of totals, a column that counts rows."""

import re
from collections.abc import Sequence, Set
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.errors import DataError, listed, place
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk

_FEWEST_ROWS = 10
_TAIL_ROWS = 4  # a total may have a mean or a footnote below it
_FEWEST_TERMS = 5
_ROUNDING = 1e-3  # totals are often shown with fewer digits than they have
_OMITTED = 0.1  # one that is called a total may also count rows that are not listed
_LABEL_COLUMNS = 4
_TOTAL = re.compile("tota{1,2}l|gesamt|summe", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    numbers: Floats
    says_total: bool


class _Outline(NamedTuple):
    file: str
    rows: int
    first: Floats
    tail: list[_Row]
    sums: Floats
    counts_rows: Floats


def find_total_labels(chunks: Source[Chunk]) -> set[tuple[str, int]]:
    """The file and line of each row near a chunk's end that calls itself a total, in a column that is used or not."""

    def labelled(chunk: Chunk) -> list[tuple[str, int]]:
        texts = [text for text in chunk.texts.values() if not text.is_blank][:_LABEL_COLUMNS]
        rows = range(chunk.rows)[-_TAIL_ROWS:]
        return [(chunk.file, int(chunk.lines[row])) for row in rows if any(_TOTAL.search(it.cell(row)) for it in texts)]

    return set(chunks.sum(labelled))


def check_table(
    chunks: Source[Chunk], numeric: Sequence[str], features: Sequence[str], labelled: Set[tuple[str, int]]
) -> list[Note]:
    """Refuses a row of totals at the end of any file, and notes the features that only count the rows."""
    outlines = [outline for outline in chunks.collect(lambda chunk: _outline(chunk, numeric, labelled)) if outline]
    for _, group in groupby(outlines, key=lambda outline: outline.file):
        _refuse_totals(chunks, numeric, list(group))
    if sum(outline.rows for outline in outlines) < _FEWEST_ROWS:
        return []
    counts_rows = np.all([outline.counts_rows for outline in outlines], axis=0)
    for before, after in pairwise(outlines):
        counts_rows &= after.first == before.tail[-1].numbers + 1
    found = tuple(name for name, counts in zip(numeric, counts_rows, strict=True) if counts and name in features)
    message = f"{listed(found)} only counts the rows. If it is a row number, leave it out with --drop."
    return [Note("row-counter", message, found)] if found else []


def _outline(chunk: Chunk, numeric: Sequence[str], labelled: Set[tuple[str, int]]) -> _Outline | None:
    if not chunk.rows or chunk.pairs:
        return None
    indices = [chunk.numeric[name] for name in numeric]
    first, last = chunk.numbers[indices, 0], chunk.numbers[indices, -1]
    counts_rows = last - first == chunk.rows - 1
    for index in np.flatnonzero(counts_rows):
        counts_rows[index] = (np.diff(chunk.numbers[indices[index]]) == 1).all()
    tail = [
        _Row(int(chunk.lines[row]), chunk.numbers[indices, row], (chunk.file, int(chunk.lines[row])) in labelled)
        for row in range(chunk.rows)[-_TAIL_ROWS:]
    ]
    return _Outline(chunk.file, chunk.rows, first, tail, chunk.sums()[indices], counts_rows)


def _refuse_totals(chunks: Source[Chunk], numeric: Sequence[str], outlines: list[_Outline]) -> None:
    file, rows_above = outlines[0].file, sum(outline.rows for outline in outlines)
    above = np.sum([outline.sums for outline in outlines], axis=0)
    for row in [row for outline in outlines for row in outline.tail][: -_TAIL_ROWS - 1 : -1]:
        values = np.nan_to_num(row.numbers)
        above, rows_above = above - values, rows_above - 1
        is_total = np.abs(above - values) < (_OMITTED if row.says_total else _ROUNDING) * np.abs(values)
        needed = 1 if row.says_total else np.count_nonzero(values) // 2 + 1
        if rows_above < _FEWEST_ROWS or is_total.sum() < needed:
            continue
        # A few small whole numbers add up to another by chance. A real total stands out, and has many terms.
        largest, terms = np.stack(chunks.collect(partial(_sizes_above, file, row.line, numeric)), axis=1)
        is_total &= (largest.max(axis=0) < 0.9 * np.abs(values)) & (terms.sum(axis=0) >= _FEWEST_TERMS)
        if not row.says_total:  # each of 1, 2, 4 ... is nearly the sum of those before it
            is_total &= np.abs(2 * largest.max(axis=0) - np.abs(values)) > _ROUNDING * np.abs(values)
        if is_total.sum() >= needed:
            raise DataError(
                f"{place(file, row.line)}: this row is the total of the rows above it. "
                f"Delete it or, in a training file, stop above it with --max-rows {rows_above}."
            )


def _sizes_above(file: str, line: int, numeric: Sequence[str], chunk: Chunk) -> Floats:
    sizes = np.abs(np.nan_to_num(chunk.columns(numeric)[:, (chunk.lines < line) & (chunk.file == file)]))
    return np.array([sizes.max(axis=1, initial=0), np.count_nonzero(sizes, axis=1)])
