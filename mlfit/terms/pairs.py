"""The features of LIBSVM data. Memory follows how many there are, not how large their indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mlfit import limits
from mlfit.arrays import Ints, Mask, distinct
from mlfit.dataset.recipe import Recipe
from mlfit.errors import DataError, UsageError, quoted
from mlfit.readers.chunk import Chunk
from mlfit.readers.libsvm import feature_index
from mlfit.terms.learning import Learning
from mlfit.terms.term import Inputs, SparseColumns, SparseTerm, Term

_ABSENT = -1
_SMALL_INDEX = 1 << 22  # below this, a table over all indices beats sorting


@dataclass(frozen=True, eq=False)
class Pairs(SparseTerm):
    kind = "pairs"
    indices: np.ndarray  # ascending
    words: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.indices.dtype.kind != "i" or not (np.diff(self.indices, prepend=-1) > 0).all():
            raise ValueError("the indices of features do not ascend")

    @property
    def width(self) -> int:
        return len(self.indices) + len(self.words)

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return (), ()

    def names(self) -> list[str]:
        return [*map(str, self.indices.tolist()), *self.words]

    def names_at(self, positions: Ints) -> list[str] | None:
        return None if self.words else [f"{index}" for index in self.indices[positions].tolist()]

    def count_entries(self, chunk: Chunk) -> int:
        return chunk.pair_count

    @cached_property
    def _table(self) -> Ints | None:
        largest = int(self.indices.max(initial=0))
        if largest > max(_SMALL_INDEX, 8 * len(self.indices)):
            return None
        table = np.full(largest + 2, _ABSENT, np.int32)
        table[self.indices] = np.arange(len(self.indices))
        return table

    @cached_property
    def _word_positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words, len(self.indices))}

    def columns(self, inputs: Inputs) -> SparseColumns:
        """Features that training never saw are ignored."""
        if (pairs := inputs.chunk.pairs) is None:
            raise DataError(f"{inputs.chunk.file}: this is a table, and the model is for LIBSVM data.")
        keys = pairs.entries.keys
        if self._table is not None:
            positions = self._table.take(keys, mode="clip")
        else:
            written, inverse = np.unique(keys, return_inverse=True)
            found = np.searchsorted(self.indices, written).clip(max=len(self.indices) - 1)
            positions = np.where(self.indices[found] == written, found, _ABSENT).astype(np.int32)[inverse]
        if pairs.words:
            of_words = np.array([self._word_positions.get(word, _ABSENT) for word in pairs.words])
            positions[keys < 0] = of_words[~keys[keys < 0]]
        entries = pairs.entries._replace(keys=positions).keeping(positions != _ABSENT)
        if len(entries.keys) < len(keys):
            inputs.remark("unseen", "", np.diff(pairs.entries.starts) - np.diff(entries.starts))
        return SparseColumns(entries)

    def has(self, name: str) -> bool:
        return name in self._word_positions if (index := feature_index(name)) is None else index in self.indices

    def selecting(self, features: list[str], drop: list[str]) -> "Pairs":
        def is_named(indices: Ints, names: list[str]) -> Mask:
            return np.isin(indices, [index for index in map(feature_index, names) if index is not None])

        kept = (is_named(self.indices, features) if features else True) & ~is_named(self.indices, drop)
        words = [word for word in self.words if (not features or word in features) and word not in drop]
        return Pairs(self.indices[kept], tuple(words))


def learn_pairs(recipe: Recipe, is_fold: bool) -> Learning[Term]:
    """In a fold, a feature that --features or --drop names may be absent."""
    pairs: Pairs = (yield FeatureSet).pairs()
    features, drop = (_names(lists) for lists in (recipe.settings.features, recipe.settings.drop))
    for option, names in (("--features", features), ("--drop", drop)):
        if not is_fold and (absent := [name for name in names if not pairs.has(name)]):
            raise UsageError(f"{option}: there is no feature {quoted(absent[0])} in the training rows.")
    pairs = pairs.selecting(features, drop) if features or drop else pairs
    if pairs.width > limits.FEATURES:
        raise DataError(f"{recipe.file}: {pairs.width} features is over the limit of {limits.FEATURES}.")
    return pairs


def _names(lists: Sequence[str]) -> list[str]:
    return [name.strip() for value in lists for name in value.split(",") if name.strip()]


class FeatureSet:
    """The features of some chunks, as a sum over them."""

    def __init__(self, inputs: Inputs) -> None:
        pairs = inputs.chunk.pairs
        assert pairs is not None
        keys, self._words = pairs.entries.keys, set[str]()
        if pairs.words:
            self._words = {pairs.words[word] for word in distinct(~keys[keys < 0]).tolist()}
            keys = keys[keys >= 0]
        self._large: list[Ints] = []
        if (largest := int(keys.max(initial=0))) > _SMALL_INDEX:
            self._large, keys = [distinct(keys[keys > _SMALL_INDEX])], keys[keys <= _SMALL_INDEX]
        self._has_small = np.zeros(min(largest, _SMALL_INDEX) + 1, bool)
        self._has_small[keys.astype(np.intp)] = True

    def __iadd__(self, other: Self) -> Self:
        self._words |= other._words
        shorter, self._has_small = sorted([self._has_small, other._has_small], key=len)
        self._has_small[: len(shorter)] |= shorter
        self._large += other._large
        if len(self._large) > 1 and sum(map(len, self._large)) > 4 * len(self._large[0]):
            self._large = [distinct(np.concatenate(self._large))]
        return self

    def pairs(self) -> Pairs:
        large = [distinct(np.concatenate(self._large))] if self._large else []
        return Pairs(np.concatenate([np.flatnonzero(self._has_small), *large]), tuple(sorted(self._words)))
