"""Prose as tf-idf features, equal to those of scikit-learn's TfidfVectorizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit import limits
from mlfit.arrays import Ints
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.tally import Tally
from mlfit.errors import DataError, place
from mlfit.matrices.entries import Entries
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk, Documents
from mlfit.terms.learning import Learning
from mlfit.terms.term import Inputs, SparseColumns, SparseTerm, Term

_BYTES_PER_WORD = 6


@dataclass(frozen=True, eq=False)
class Words(SparseTerm):
    """A word's count times its idf, with each row scaled to unit length. Words that training never saw are ignored."""

    kind = "words"
    column: str
    longest_run: int
    words: tuple[str, ...]
    idf: np.ndarray

    def __post_init__(self) -> None:
        if len(self.words) != len(self.idf) or not 1 <= self.longest_run <= limits.NGRAMS or not (self.idf > 0).all():
            raise ValueError("some words do not match their weights")
        if not (self.words and arrow.ascends(self.words)):
            raise ValueError("some words are out of order")

    @property
    def width(self) -> int:
        return len(self.words)

    @property
    def label(self) -> str:
        return self.column

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return (), [self.column]

    def names(self) -> list[str]:
        return [f"{self.column}:{word}" for word in self.words]

    def ranks(self, positions: Mapping[str, int]) -> Ints:
        return np.full(self.width, positions[self.column])

    def count_entries(self, chunk: Chunk) -> int:
        if self.column in chunk.documents:
            return len(chunk.documents[self.column].counts.keys)
        spellings = chunk.texts[self.column].spellings
        return chunk.rows * spellings.nbytes // (_BYTES_PER_WORD * len(spellings) or 1)

    @cached_property
    def _vocabulary(self) -> pa.Array:
        return arrow.to_strings(self.words)

    def columns(self, inputs: Inputs) -> SparseColumns:
        counts, words, is_blank = _documents(inputs.chunk, self.column, self.longest_run)
        keys = arrow.positions_in(words, self._vocabulary)[counts.keys]
        entries = counts._replace(keys=keys).keeping(keys >= 0)
        inputs.remark("filled", self.column, is_blank, of="words")
        inputs.remark("unseen", self.column, (np.diff(entries.starts) == 0) & (np.diff(counts.starts) > 0), of="words")
        values, rows = (
            entries.values() * self.idf[entries.keys],
            np.repeat(np.arange(entries.rows), np.diff(entries.starts)),
        )
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return SparseColumns(Entries(entries.starts, entries.keys, values))


def _documents(chunk: Chunk, column: str, longest_run: int) -> Documents:
    from mlfit.dataset.word_counts import count_words

    return count_words(chunk, column, longest_run)


def learn_words(column: str, recipe: Recipe) -> Learning[Term]:
    settings, where = recipe.settings, place(recipe.file, column=column)
    limit = limits.WORDS if recipe.level_limit == limits.LEVELS else recipe.level_limit
    documents, tally = yield partial(_document_frequencies, column, recipe, limit)
    if tally.overflowed:
        raise DataError(
            f"{where}: this is over the limit of {limit} different words. Lower --ngrams, or raise --memory."
        )
    words, _, frequencies = tally.counts
    kept = np.flatnonzero(frequencies >= (settings.min_count or 1))
    if not len(kept):
        raise DataError(f"{where}: no word of two or more letters is in {settings.min_count or 1} or more rows.")
    kept = kept[arrow.to_numpy(pc.sort_indices(arrow.take(words, kept)))]
    idf = np.log((1 + documents) / (1 + frequencies[kept])) + 1
    return Words(column, settings.ngrams or 1, tuple(arrow.take(words, kept).to_pylist()), idf)


def _document_frequencies(column: str, recipe: Recipe, limit: int, inputs: Inputs) -> tuple[float, Tally]:
    counts, words, _ = _documents(inputs.chunk, column, recipe.settings.ngrams or 1)
    copies = recipe.schema.row_weights(inputs.chunk) if recipe.settings.weight_type == "frequency" else None
    if copies is None:
        return inputs.chunk.rows, Tally(words, counts.keys, None, limit)
    return float(copies.sum()), Tally(words, counts.keys, np.repeat(copies, np.diff(counts.starts)), limit)
