"""Finds rows that were parsed as data, but may be the header of another table of the same width."""

from collections.abc import Mapping

import numpy as np

from mlfit.arrays import Mask, is_in_range
from mlfit.readers.cells import Kind
from mlfit.readers.chunk import Chunk
from mlfit.readers.delimited.header import LONGEST_STEP, YEARS
from mlfit.readers.delimited.layout import Layout

_EXAMINED = 4  # of the columns, and of the rows that they point to


class LaterHeaders:
    """`columns` are those that are read, by position, and `numeric` those of them that begin with numbers."""

    def __init__(self, layout: Layout, columns: Mapping[int, str], numeric: Mapping[int, str]) -> None:
        self._header, self._numeric = layout.shape.header, list(numeric.values())
        self._written = {name: self._header[at].strip() for at, name in columns.items() if at < len(self._header)}

    def lines_with_names(self, chunk: Chunk) -> list[int]:
        """The first rows with words among numbers, or with the names of their columns."""
        is_suspect = np.zeros(chunk.rows, bool)
        worded = [name for name in self._numeric if name in chunk.texts]
        for name in worded[:_EXAMINED]:
            is_suspect |= chunk.texts[name].read(chunk.style).kinds > Kind.UNREADABLE
        if self._written and all(self._written.get(name, "").isdecimal() for name in self._numeric):
            is_suspect |= self._repeats_header(chunk, list(self._written)[:_EXAMINED])
        return chunk.lines[is_suspect][:_EXAMINED].tolist()

    def line_above_years(self, chunk: Chunk) -> int | None:
        """Where a table that is headed by years starts, with its titles.

        Its header has nothing but a run of years where numbers belong. As data might too, it must also stand apart
        from the rows above it, or have the first header's words.
        """
        names = [name for name in self._numeric if name in chunk.numeric]
        if len(names) < 2:
            return None
        first = chunk.column(names[0])
        rows = np.flatnonzero((first >= YEARS.start) & (first < YEARS.stop))
        if not 0 < 3 * len(rows) <= chunk.rows:
            return None
        rows = rows[is_in_range(np.abs(chunk.column(names[1])[rows] - first[rows]), range(1, LONGEST_STEP + 1))]
        found = chunk.take(rows).columns(names)
        words = [name for name in self._written if name in chunk.texts and not chunk.texts[name].is_blank]
        for row in rows[(is_in_range(found, YEARS) | np.isnan(found)).all(axis=0)][:_EXAMINED]:
            has_numbers = ~np.isnan(chunk.take(slice(row)).columns(names)).all(axis=0)
            start = int(np.flatnonzero(has_numbers).max(initial=-1)) + 1
            is_apart = row > 0 and (start < row or chunk.lines[row] > chunk.lines[row - 1] + 1)
            if is_apart or (words and self._repeats_header(chunk, words[:_EXAMINED])[row]):
                return int(chunk.lines[start])
        return None

    def _repeats_header(self, chunk: Chunk, names: list[str]) -> Mask:
        is_header = np.ones(chunk.rows, bool)
        for name in names:
            if name in chunk.texts and is_header.any():
                is_header &= chunk.texts[name].is_any_of([self._written[name]])
            elif name in chunk.numeric and self._written[name].isdecimal():
                is_header &= chunk.column(name) == float(self._written[name])
        return is_header
