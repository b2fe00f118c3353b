"""The features of LIBSVM data. Memory follows how many there are, not how large their indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mlfit.arrays import Ints, distinct
from mlfit.blocks.entries import Entries
from mlfit.errors import UsageError, quoted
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

    def name(self, position: int) -> str:
        return str(self.indices[position]) if position < len(self.indices) else self.words[position - len(self.indices)]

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
            distinct, inverse = np.unique(keys, return_inverse=True)
            found = np.searchsorted(self.indices, distinct).clip(max=len(self.indices) - 1)
            positions = np.where(self.indices[found] == distinct, found, _ABSENT).astype(np.int32)[inverse]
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
        keys = pairs.entries.keys
        self._words = {pairs.words[word] for word in _distinct(~keys[keys < 0]).tolist()} if pairs.words else set()
        self._indices = [_distinct(keys[keys >= 0] if pairs.words else keys)]

    def __iadd__(self, other: Self) -> Self:
        self._words |= other._words
        self._indices += other._indices
        if sum(map(len, self._indices)) > 4 * len(self._indices[0]):
            self._indices = [_distinct(np.concatenate(self._indices))]
        return self

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(_distinct(np.concatenate(self._indices)), tuple(sorted(self._words)))


def _distinct(indices: Ints) -> Ints:
    largest = int(indices.max(initial=0))
    if largest > _SMALL_INDEX:
        return distinct(indices).astype(np.int64)
    present = np.zeros(largest + 1, bool)
    present[indices.astype(np.intp)] = True
    return np.flatnonzero(present)
