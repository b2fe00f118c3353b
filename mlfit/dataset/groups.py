"""The distinct values of a column that only groups rows, such as a firm's number. There may be millions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Ints, Mask, distinct
from mlfit.dataset.levels import ambiguous_case, is_short_code
from mlfit.dataset.schema import Schema
from mlfit.errors import DataError, quoted
from mlfit.execution.source import Source
from mlfit.readers import arrow
from mlfit.readers.cells import tidied
from mlfit.readers.chunk import Chunk

_LARGEST_EXACT = 2.0**53
_SMALL_TABLE = 1 << 20


@dataclass(frozen=True, eq=False)
class Groups:
    """The sorted distinct values of a column, which are numbers or words."""

    column: str
    values: pa.Array
    exact: bool = False  # letter case counts; otherwise the words are in lower case

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.values.type)

    def codes(self, chunk: Chunk) -> Ints:
        """Each row's position among the values, or -1."""
        if self.is_text:
            text = chunk.texts[self.column]
            spellings = tidied(text.spellings)
            return arrow.positions_in(spellings if self.exact else pc.utf8_lower(spellings), self.values)[text.codes]
        values, numbers = arrow.to_numpy(self.values), chunk.column(self.column)
        if self._table is None:
            found = np.searchsorted(values, numbers).clip(max=len(values) - 1).astype(np.int32)
        else:
            found = self._table.take((numbers - values[0]).astype(np.intp), mode="clip")
        return np.where(values.take(found) == numbers, found, np.int32(-1))

    @cached_property
    def _table(self) -> Ints | None:
        """Each value's position, by its distance from the least. That is faster than a search, for dense integers."""
        steps = (values := arrow.to_numpy(self.values)) - values[0]
        if steps[-1] > max(_SMALL_TABLE, 8 * len(steps)) or (steps != np.floor(steps)).any():
            return None
        table = np.zeros(int(steps[-1]) + 1, np.int32)
        table[steps.astype(np.intp)] = np.arange(len(steps))
        return table

    def keeping(self, kept: Mask) -> "Groups":
        return replace(self, values=arrow.take(self.values, np.flatnonzero(kept)))


def learn_groups(chunks: Source[Chunk], schema: Schema, columns: Sequence[str]) -> list[Groups]:
    if not columns:
        return []
    sets = chunks.sum(lambda chunk: tuple(_GroupSet(name, name in schema.text_keys, chunk) for name in columns))
    return [its.groups(exact=name in schema.exact_keys) for name, its in zip(columns, sets, strict=True)]


class _GroupSet:
    """The values in some chunks, as a sum over them."""

    def __init__(self, column: str, is_text: bool, chunk: Chunk) -> None:
        self._column = column
        if is_text:
            text = chunk.texts[column]
            self._parts = [tidied(arrow.take(text.spellings, distinct(text.codes)))]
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

    def groups(self, exact: bool) -> Groups:
        values = pa.concat_arrays(self._parts).unique()
        if pa.types.is_string(values.type) and not exact:
            values = _in_lower_case(values, self._column)
        return Groups(self._column, values.take(pc.sort_indices(values)), exact)


def _in_lower_case(spellings: pa.Array, column: str) -> pa.Array:
    """Merges letter cases, as of Acme and ACME. Refuses identifiers such as 001xA3 and 001xa3, which may differ."""
    lowered = pc.utf8_lower(spellings).dictionary_encode()
    codes = arrow.to_numpy(lowered.indices)
    shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
    for position, spelling in zip(shared.tolist(), arrow.take(spellings, shared).to_pylist(), strict=True):
        is_as_typed = spelling in (spelling.lower(), spelling.upper(), spelling.title(), spelling.capitalize())
        if not is_as_typed or any(map(str.isdigit, spelling)) or is_short_code(spelling.lower(), ()):
            twins = arrow.take(spellings, np.flatnonzero(codes == codes[position])).to_pylist()
            raise ambiguous_case(f"Column {quoted(column)}", sorted(twins))
    return lowered.dictionary
