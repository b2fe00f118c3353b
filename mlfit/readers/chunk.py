"""What every reader delivers: some rows of a file, as named columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, Mask, Rows, as_rows
from mlfit.errors import place
from mlfit.matrices.entries import Entries
from mlfit.matrices.matrix import take_columns
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.cells import Cells, Kind, Style, any_of, classify, tidied

_TEXT_BYTES = 1000  # of the NumPy and Arrow objects around a column's data


class Text(NamedTuple):
    """A column as it was written: each distinct spelling once, and a code for each row."""

    codes: Ints
    spellings: pa.Array

    @staticmethod
    def coded(codes: Ints, spellings: pa.Array) -> "Text":
        return Text(codes.astype(np.min_scalar_type(len(spellings))), spellings)

    @staticmethod
    def of(strings: pa.Array) -> "Text":
        coded = strings.dictionary_encode()
        return Text.coded(arrow.to_numpy(coded.indices), coded.dictionary)

    @property
    def is_blank(self) -> bool:
        return len(self.spellings) == 1 and not self.spellings[0].as_py()

    def cell(self, row: int) -> str:
        return self.spellings[int(self.codes[row])].as_py()

    def is_any_of(self, words: Sequence[str]) -> Mask:
        if self.is_blank:  # there may be thousands
            return np.full(len(self.codes), any(not word.strip() for word in words))
        return arrow.matches(tidied(self.spellings), any_of(words))[self.codes]

    def read(self, style: Style, unit: str = "") -> Cells:
        kinds, numbers = classify(self.spellings, style, unit)
        return Cells(kinds[self.codes], numbers[self.codes])


class Pairs(NamedTuple):
    """LIBSVM's features. A key is an index as written, or ~i for the i-th of `words`."""

    entries: Entries
    words: Sequence[str]


class Documents(NamedTuple):
    """A column of prose, as how often each row has each of some words."""

    counts: Entries
    words: pa.Array
    is_blank: Mask

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + self.words.nbytes + self.is_blank.nbytes

    def take(self, rows: Rows) -> "Documents":
        return Documents(self.counts.take(rows), self.words, self.is_blank[rows])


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
    folds: Ints | None = None  # each row's, under --cv
    documents: Mapping[str, Documents] = field(default_factory=dict)  # once their words are counted
    notes: tuple[Note, ...] = ()  # what only came to light as these rows were read
    _plain_sums: Floats = field(init=False)

    def __post_init__(self) -> None:
        # Now, while the numbers are in the cache; and a chunk on disk then need not be read to be summarised.
        object.__setattr__(self, "_plain_sums", np.dot(self.numbers, np.ones(self.rows)))

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def pair_count(self) -> int:
        return len(self.pairs.entries.keys) if self.pairs else 0

    @property
    def nbytes(self) -> int:
        distinct = {id(text): text for text in self.texts.values()}.values()  # empty columns share one
        texts = sum(_TEXT_BYTES + text.codes.nbytes + text.spellings.nbytes for text in distinct)
        parts = self.lines, self.numbers, self.pairs and self.pairs.entries, self.folds, *self.documents.values()
        return texts + sum(part.nbytes for part in parts if part is not None)

    @cached_property
    def incomplete(self) -> list[str]:
        """The numeric columns that may have gaps."""
        finite = np.isfinite(self._plain_sums)
        return [] if finite.all() else [name for name, index in self.numeric.items() if not finite[index]]

    def infinite(self) -> list[str]:
        return [name for name in self.incomplete if np.isinf(self.column(name)).any()]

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
        return self.numbers[as_rows([self.numeric[name] for name in names])]

    def place(self, row: int, column: str | None = None) -> str:
        return place(self.file, int(self.lines[row]), column)

    def take(self, rows: Rows) -> "Chunk":
        return replace(
            self,
            lines=self.lines[rows],
            numbers=take_columns(self.numbers, rows),
            texts={name: text._replace(codes=text.codes[rows]) for name, text in self.texts.items()},
            pairs=self.pairs and self.pairs._replace(entries=self.pairs.entries.take(rows)),
            folds=None if self.folds is None else self.folds[rows],
            documents={name: its.take(rows) for name, its in self.documents.items()},
        )

    def where(self, kept: Mask) -> "Chunk":
        return self if kept.all() else self.take(np.flatnonzero(kept))


def assemble(
    file: str,
    lines: Ints,
    style: Style,
    numeric: Sequence[str],
    numbers: Floats,
    texts: Mapping[str, Text],
    keep_text: frozenset[str],
    pairs: Pairs | None = None,
    blank_rows: int = 0,
) -> Chunk:
    """Text that is all numbers and gaps joins the numbers, unless it is to be kept."""
    if not len(lines):  # without cells a column is both, and so agrees with whatever other chunks show
        numeric = [*numeric, *texts]
        numbers, texts = np.empty((len(numeric), 0)), dict.fromkeys(numeric, Text.of(arrow.to_strings([])))
    read = {name: text.read(style) for name, text in texts.items() if name not in keep_text and not text.is_blank}
    joining = {name: cells.numbers for name, cells in read.items() if cells.kinds.max(initial=0) == Kind.NUMBER}
    if joining:
        numbers = np.vstack([numbers, *joining.values()])
    if style.na:
        numbers = np.where(style.declared_gaps(numbers), np.nan, numbers)
    rows = {name: row for row, name in enumerate([*numeric, *joining])}
    texts = {name: text for name, text in texts.items() if name not in joining}
    lines = lines.astype(np.min_scalar_type(lines[-1])) if len(lines) else lines
    return Chunk(file, lines, style, rows, numbers, texts, pairs, blank_rows)
