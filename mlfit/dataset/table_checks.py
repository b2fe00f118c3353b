"""Finds what is in a table but is not data: a row of totals, or a column that counts the rows."""

import re
import sys
from collections.abc import Callable, Sequence, Set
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
_OMITTED = 0.1  # a row that is labelled as a total may also count rows that are not listed
_LABEL_COLUMNS = 4
_TOTAL = re.compile("tota{1,2}l|gesamt|summe", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    numbers: Floats
    says_total: bool


class _ChunkSummary(NamedTuple):
    file: str
    rows: int
    first: _Row
    tail: list[_Row]
    sums: Floats
    counts_rows: Floats


def find_total_labels(chunks: Source[Chunk]) -> set[tuple[str, int]]:
    """The file and line of each row at either end of a chunk that calls itself a total, in any column."""

    def labelled(chunk: Chunk) -> list[tuple[str, int]]:
        texts = [text for text in chunk.texts.values() if not text.is_blank][:_LABEL_COLUMNS]
        rows = _end_rows(chunk)
        return [(chunk.file, int(chunk.lines[row])) for row in rows if any(_TOTAL.search(it.cell(row)) for it in texts)]

    return set(chunks.sum(labelled))


def check_table(
    chunks: Source[Chunk], numeric: Sequence[str], features: Sequence[str], labelled: Set[tuple[str, int]]
) -> list[Note]:
    """Refuses a row of totals at either end of any file, and notes the features that only count the rows."""
    summaries = [summary for summary in chunks.collect(lambda chunk: _summarise(chunk, numeric, labelled)) if summary]
    for _, group in groupby(summaries, key=lambda summary: summary.file):
        _refuse_totals(chunks, numeric, list(group))
    if sum(summary.rows for summary in summaries) < _FEWEST_ROWS:
        return []
    counts_rows = np.all([summary.counts_rows for summary in summaries], axis=0)
    for before, after in pairwise(summaries):
        counts_rows &= after.first.numbers == before.tail[-1].numbers + 1
    found = tuple(name for name, counts in zip(numeric, counts_rows, strict=True) if counts and name in features)
    message = f"{listed(found)} only counts the rows. If it is a row number, leave it out with --drop."
    return [Note("row-counter", message, found)] if found else []


def _end_rows(chunk: Chunk) -> list[int]:
    return [*range(chunk.rows)[:1], *range(chunk.rows)[-_TAIL_ROWS:]]


def _summarise(chunk: Chunk, numeric: Sequence[str], labelled: Set[tuple[str, int]]) -> _ChunkSummary | None:
    if not chunk.rows or chunk.pairs:
        return None
    indices = [chunk.numeric[name] for name in numeric]
    first, last = chunk.numbers[indices, 0], chunk.numbers[indices, -1]
    counts_rows = last - first == chunk.rows - 1
    for index in np.flatnonzero(counts_rows):
        counts_rows[index] = (np.diff(chunk.numbers[indices[index]]) == 1).all()
    head, *tail = [
        _Row(int(chunk.lines[row]), chunk.numbers[indices, row], (chunk.file, int(chunk.lines[row])) in labelled)
        for row in _end_rows(chunk)
    ]
    return _ChunkSummary(chunk.file, chunk.rows, head, tail, chunk.sums()[indices], counts_rows)


def _refuse_totals(chunks: Source[Chunk], numeric: Sequence[str], summaries: list[_ChunkSummary]) -> None:
    file, first, rows = summaries[0].file, summaries[0].first, sum(summary.rows for summary in summaries)
    sums = np.sum([summary.sums for summary in summaries], axis=0)

    def is_total(row: _Row, others: Floats, lines: range) -> bool:
        return _is_total(row, others, lambda: chunks.collect(partial(_sizes, file, lines, numeric)))

    if rows > _FEWEST_ROWS and is_total(first, sums - np.nan_to_num(first.numbers), range(first.line + 1, sys.maxsize)):
        raise DataError(
            f"{place(file, first.line)}: this row is the total of the rows below it. "
            "Delete it or, under a header of one row, skip it with --header-rows 2."
        )
    for row in [row for summary in summaries for row in summary.tail][: -_TAIL_ROWS - 1 : -1]:
        sums, rows = sums - np.nan_to_num(row.numbers), rows - 1
        if rows >= _FEWEST_ROWS and is_total(row, sums, range(row.line)):
            raise DataError(
                f"{place(file, row.line)}: this row is the total of the rows above it. "
                f"Delete it or, in a training file, stop above it with --max-rows {rows}."
            )


def _is_total(row: _Row, sums: Floats, find_sizes: Callable[[], list[Floats]]) -> bool:
    values = np.nan_to_num(row.numbers)
    is_total = np.abs(sums - values) < (_OMITTED if row.says_total else _ROUNDING) * np.abs(values)
    needed = 1 if row.says_total else np.count_nonzero(values) // 2 + 1
    if is_total.sum() < needed:
        return False
    # A few small whole numbers add up to another by chance. A real total stands out, and has many terms.
    largest, terms = np.stack(find_sizes(), axis=1)
    is_total &= (largest.max(axis=0) < 0.9 * np.abs(values)) & (terms.sum(axis=0) >= _FEWEST_TERMS)
    if not row.says_total:  # each of 1, 2, 4 ... is nearly the sum of those before it
        is_total &= np.abs(2 * largest.max(axis=0) - np.abs(values)) > _ROUNDING * np.abs(values)
    return bool(is_total.sum() >= needed)


def _sizes(file: str, lines: range, numeric: Sequence[str], chunk: Chunk) -> Floats:
    """For each column, the largest magnitude on these lines and the number of values that are not zero."""
    is_wanted = (chunk.lines >= lines.start) & (chunk.lines < lines.stop) & (chunk.file == file)
    sizes = np.abs(np.nan_to_num(chunk.columns(numeric)[:, is_wanted]))
    return np.array([sizes.max(axis=1, initial=0), np.count_nonzero(sizes, axis=1)])
