"""The distinct values of a column that only groups rows, such as a firm's number. There may be millions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Ints, distinct
from mlfit.errors import DataError
from mlfit.readers import arrow
from mlfit.readers.cells import tidied
from mlfit.readers.chunk import Chunk

_LARGEST_EXACT = 2.0**53


@dataclass(frozen=True, eq=False)
class Groups:
    """Numbers in ascending order, or words in any letter case."""

    column: str
    values: pa.Array

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, chunk: Chunk) -> Ints:
        """Each row's position among the values, all of which training has seen."""
        if pa.types.is_floating(self.values.type):
            return np.searchsorted(arrow.to_numpy(self.values), chunk.column(self.column)).astype(np.int32)
        text = chunk.texts[self.column]
        return arrow.to_numpy(pc.index_in(_folded(text.spellings), value_set=self.values))[text.codes]


class GroupSet:
    """The values in some chunks, as a sum over them."""

    def __init__(self, column: str, is_text: bool, chunk: Chunk) -> None:
        self._column = column
        if is_text:
            text = chunk.texts[column]
            self._parts = [_folded(arrow.take(text.spellings, distinct(text.codes)))]
            return
        numbers = chunk.column(column)
        for row in np.flatnonzero(np.abs(numbers) >= _LARGEST_EXACT)[:1]:
            raise DataError(f"{chunk.place(row, column)}: this has too many digits for a number. Add --categorical.")
        self._parts = [arrow.to_arrow(distinct(numbers + 0.0))]

    def __iadd__(self, other: Self) -> Self:
        self._parts += other._parts
        if sum(map(len, self._parts)) > 4 * len(self._parts[0]):  # so that merging is a fixed share of the work
            self._parts = [pa.concat_arrays(self._parts).unique()]
        return self

    def groups(self) -> Groups:
        values = pa.concat_arrays(self._parts).unique()
        return Groups(self._column, values.take(pc.sort_indices(values)))


def _folded(spellings: Any) -> pa.Array:
    return pc.utf8_lower(tidied(spellings))
