"""Rows and columns that describe the table and not its subject: a row of totals, a column that counts rows."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.blocks.source import Source
from mlfit.errors import DataError, listed, place
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk

_FEWEST_ROWS = 10
_ROUNDING = 1e-3  # totals are often shown with fewer digits than they have


class _Outline(NamedTuple):
    file: str
    rows: int
    last_line: int
    first: Floats
    last: Floats
    sums: Floats
    counts_rows: Floats
    says_total: bool


def check_oddities(chunks: Source[Chunk], numeric: Sequence[str], features: Sequence[str]) -> list[Note]:
    """Refuses a row of totals at the end of any file, and notes the features that only count the rows."""
    outlines = [outline for outline in chunks.collect(lambda chunk: _outline(chunk, numeric)) if outline]
    for _, group in groupby(outlines, key=lambda outline: outline.file):
        _refuse_totals(chunks, numeric, list(group))
    if sum(outline.rows for outline in outlines) < _FEWEST_ROWS:
        return []
    counts_rows = np.all([outline.counts_rows for outline in outlines], axis=0)
    for before, after in pairwise(outlines):
        counts_rows &= after.first == before.last + 1
    found = tuple(name for name, counts in zip(numeric, counts_rows, strict=True) if counts and name in features)
    message = f"{listed(found)} only counts the rows. If it is a row number, leave it out with --drop."
    return [Note("row-counter", message, found)] if found else []


def _outline(chunk: Chunk, numeric: Sequence[str]) -> _Outline | None:
    if not chunk.rows or chunk.pairs:
        return None
    indices = [chunk.numeric[name] for name in numeric]
    first, last = chunk.numbers[indices, 0], chunk.numbers[indices, -1]
    counts_rows = last - first == chunk.rows - 1
    for index in np.flatnonzero(counts_rows):
        counts_rows[index] = (np.diff(chunk.numbers[indices[index]]) == 1).all()
    says_total = any("total" in text.cell(-1).casefold() for text in chunk.texts.values())
    sums = chunk.sums()[indices]
    return _Outline(chunk.file, chunk.rows, int(chunk.lines[-1]), first, last, sums, counts_rows, says_total)


def _refuse_totals(chunks: Source[Chunk], numeric: Sequence[str], outlines: list[_Outline]) -> None:
    end = outlines[-1]
    above = np.sum([outline.sums for outline in outlines], axis=0) - end.last
    is_total = np.abs(above - end.last) < _ROUNDING * np.abs(end.last)
    needed = 1 if end.says_total else np.count_nonzero(np.nan_to_num(end.last)) // 2 + 1
    if sum(outline.rows for outline in outlines) <= _FEWEST_ROWS or is_total.sum() < needed:
        return

    def largest_above(chunk: Chunk) -> Floats:
        rows = (chunk.lines < end.last_line) & (chunk.file == end.file)
        return np.nanmax(np.abs(chunk.columns(numeric)[:, rows]), axis=1, initial=0)

    # Small whole numbers add up to the last by chance. A real total stands out from its column.
    is_total &= np.max(chunks.collect(largest_above), axis=0) < 0.9 * np.abs(end.last)
    if is_total.sum() >= needed:
        raise DataError(f"{place(end.file, end.last_line)}: this row is the total of the rows above it. Delete it.")
