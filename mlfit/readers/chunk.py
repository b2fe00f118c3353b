"""What every reader delivers: some rows of a file, as named columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, Mask, Rows
from mlfit.blocks.entries import Entries
from mlfit.blocks.matrix import take_columns
from mlfit.errors import place
from mlfit.readers import arrow
from mlfit.readers.cells import Cells, Kind, Style, any_of, classify, tidied

_FLOAT = pa.float64()


class Text(NamedTuple):
    """A column as it was written: each distinct spelling once, and a code for each row."""

    codes: Ints
    spellings: pa.Array

    @staticmethod
    def of(strings: pa.Array) -> "Text":
        coded = strings if pa.types.is_dictionary(strings.type) else strings.dictionary_encode()
        codes = arrow.to_numpy(coded.indices).astype(np.min_scalar_type(len(coded.dictionary)))
        return Text(codes, coded.dictionary)

    def cell(self, row: int) -> str:
        return self.spellings[int(self.codes[row])].as_py()

    def is_any_of(self, words: Sequence[str]) -> Mask:
        return arrow.matches(tidied(self.spellings), any_of(words))[self.codes]

    def read(self, style: Style) -> Cells:
        kinds, numbers = classify(self.spellings, style)
        return Cells(kinds[self.codes], numbers[self.codes])


class Pairs(NamedTuple):
    """LIBSVM's features. A key is an index as written, or ~i for the i-th of `words`."""

    entries: Entries
    words: Sequence[str]


@dataclass(frozen=True, eq=False)
class Chunk:
    file: str
    lines: Ints
    style: Style
    numeric: Mapping[str, int]  # each numeric column's row of `numbers`
    numbers: Floats  # NaN is a gap
    texts: Mapping[str, Text] = field(default_factory=dict)
    pairs: Pairs | None = None
    blank_rows: int = 0

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def nbytes(self) -> int:
        texts = sum(text.codes.nbytes + text.spellings.nbytes for text in self.texts.values())
        return self.lines.nbytes + self.numbers.nbytes + texts + (self.pairs.entries.nbytes if self.pairs else 0)

    @cached_property
    def _plain_sums(self) -> Floats:
        return self.numbers @ np.ones(self.rows)

    @cached_property
    def incomplete(self) -> list[str]:
        """The numeric columns that may have a value that is not finite."""
        finite = np.isfinite(self._plain_sums)
        return [] if finite.all() else [name for name, index in self.numeric.items() if not finite[index]]

    def sums(self) -> Floats:
        sums = self._plain_sums.copy()
        for name in self.incomplete:
            sums[self.numeric[name]] = np.nansum(self.column(name))
        return sums

    def has(self, name: str) -> bool:
        return name in self.numeric or name in self.texts

    def column(self, name: str) -> Floats:
        return self.numbers[self.numeric[name]]

    def columns(self, names: Sequence[str]) -> Floats:
        """Without a copy, when they are neighbours."""
        indices = [self.numeric[name] for name in names]
        if indices and indices == list(range(indices[0], indices[0] + len(indices))):
            return self.numbers[indices[0] : indices[0] + len(indices)]
        return self.numbers[indices]

    def place(self, row: int, column: str | None = None) -> str:
        return place(self.file, int(self.lines[row]), column)

    def take(self, rows: Rows) -> "Chunk":
        return replace(
            self,
            lines=self.lines[rows],
            numbers=take_columns(self.numbers, rows),
            texts={name: text._replace(codes=text.codes[rows]) for name, text in self.texts.items()},
            pairs=self.pairs and self.pairs._replace(entries=self.pairs.entries.take(rows)),
        )

    def where(self, kept: Mask) -> "Chunk":
        return self if kept.all() else self.take(np.flatnonzero(kept))


def assemble(file: str, lines: Ints, style: Style, columns: pa.RecordBatch, keep_text: frozenset[str]) -> Chunk:
    """Columns are float64 or text. Text that is all numbers and gaps becomes numbers, unless it is to be kept."""
    numeric: dict[str, int] = {}
    texts: dict[str, Text] = {}
    for position, (name, kind) in enumerate(zip(columns.schema.names, columns.schema.types, strict=True)):
        if kind != _FLOAT:
            text = Text.of(columns.column(position))
            cells = None if name in keep_text else text.read(style)
            if cells is None or cells.kinds.max(initial=0) != Kind.NUMBER:
                texts[name] = text
                continue
            columns = columns.set_column(position, name, arrow.to_arrow(cells.numbers))
        numeric[name] = len(numeric)
    numbers = arrow.to_matrix(columns.select(list(numeric)) if texts else columns).reshape(len(numeric), len(lines))
    if style.na:
        numbers = np.where(style.declared_gaps(numbers), np.nan, numbers)
    return Chunk(file, lines, style, numeric, numbers, texts)


def has_infinity(chunk: Chunk) -> bool:
    return any(np.isinf(chunk.column(name)).any() for name in chunk.incomplete)
