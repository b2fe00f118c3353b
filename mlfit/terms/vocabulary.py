"""The features of LIBSVM data. Memory follows how many there are, not how large their indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mlfit.arrays import Ints, distinct
from mlfit.errors import UsageError, quoted
from mlfit.matrices.entries import Entries
from mlfit.readers.chunk import Pairs
from mlfit.readers.libsvm import feature_index

_ABSENT = -1
_SMALL_INDEX = 1 << 22  # below this, a table over all indices beats sorting


@dataclass(frozen=True, eq=False)
class Vocabulary:
    indices: Ints  # ascending
    words: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.indices) + len(self.words)

    def names(self) -> list[str]:
        return [*map(str, self.indices.tolist()), *self.words]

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

    def encode(self, pairs: Pairs) -> Entries:
        """Keyed by position, and without the features that are not in the vocabulary."""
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
        return pairs.entries._replace(keys=positions).keeping(positions != _ABSENT)

    def selecting(self, features: Sequence[str], drop: Sequence[str]) -> "Vocabulary":
        chosen = self._named("--features", features) if features else self
        dropped = self._named("--drop", drop)
        indices = np.setdiff1d(chosen.indices, dropped.indices, assume_unique=True)
        return Vocabulary(indices, tuple(sorted(set(chosen.words) - set(dropped.words))))

    def _named(self, option: str, lists: Sequence[str]) -> "Vocabulary":
        indices, words = set(), set()
        for name in filter(None, (name.strip() for value in lists for name in value.split(","))):
            if (index := feature_index(name)) is not None and index in self.indices:
                indices.add(index)
            elif name in self._word_positions:
                words.add(name)
            else:
                raise UsageError(f"{option}: there is no feature {quoted(name)} in the training rows.")
        return Vocabulary(np.array(sorted(indices), np.int64), tuple(words))


class FeatureSet:
    """The features of some chunks, as a sum over them."""

    def __init__(self, pairs: Pairs) -> None:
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

    def vocabulary(self) -> Vocabulary:
        large = [distinct(np.concatenate(self._large))] if self._large else []
        return Vocabulary(np.concatenate([np.flatnonzero(self._has_small), *large]), tuple(sorted(self._words)))
