"""How a chunk becomes a block: one rule for training, testing and predicting."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, along_rows
from mlfit.dataset.levels import GAP, UNSEEN, Levels
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.matrices.block import Block
from mlfit.matrices.entries import Entries, starts_of
from mlfit.matrices.joined import Joined
from mlfit.matrices.matrix import Dense, Matrix
from mlfit.readers.chunk import Chunk
from mlfit.terms import products
from mlfit.terms.vocabulary import Vocabulary

INTERCEPT = "(intercept)"

_FEW_CELLS = 1 << 20  # dense costs less than importing SciPy
_DENSE_SHARE = 0.4


class Remark(NamedTuple):
    """Something about new rows that the encoder had to work around."""

    kind: str
    column: str


@dataclass(frozen=True, eq=False)
class Encoder:
    """Theta runs: the intercept, the numeric features and their products, then each text column's levels.

    Every level has a place. Whoever fits decides whether the first is held at zero.
    """

    target: Target
    weights: str | None
    means: dict[str, float]  # of the numeric features
    degree: int
    texts: tuple[Levels, ...]
    vocabulary: Vocabulary | None
    columns: tuple[str, ...]  # of the training file, in its order

    @cached_property
    def schema(self) -> Schema:
        texts = tuple(levels.column for levels in self.texts)
        return Schema(self.target.name, self.target.is_text, self.weights, tuple(self.means), texts)

    @cached_property
    def inputs(self) -> int:
        return len(self.means) if self.vocabulary is None else len(self.vocabulary)

    @cached_property
    def _terms(self) -> list[Counter[int]]:
        return products.list_terms(self.inputs, self.degree)

    @cached_property
    def level_starts(self) -> list[int]:
        """Where in theta each text column's levels start, and where the last one's end."""
        first = 1 + products.count_terms(self.inputs, self.degree)
        return list(accumulate((len(levels.names) for levels in self.texts), initial=first))

    @property
    def size(self) -> int:
        return self.level_starts[-1]

    @cached_property
    def names(self) -> list[str]:
        numeric = list(self.means) if self.vocabulary is None else self.vocabulary.names()
        if self.degree > 1:
            numeric = [products.name_term(term, numeric) for term in self._terms]
        return [INTERCEPT, *numeric, *(f"{levels.column}={name}" for levels in self.texts for name in levels.names)]

    def names_at(self, positions: Ints) -> list[str]:
        """Some names, without making a million."""
        if self.vocabulary is None or self.vocabulary.words or self.degree > 1 or self.size == 1:
            return list(map(self.names.__getitem__, positions.tolist()))
        names = list(map(str, self.vocabulary.indices[positions - 1].tolist()))
        for at in np.flatnonzero(positions == 0):
            names[at] = INTERCEPT
        return names

    def name(self, position: int) -> str:
        return self.names_at(np.array([position]))[0]

    @cached_property
    def file_order(self) -> Ints:
        """Positions in theta, in the order of the file's columns. Products come last."""
        if not self.texts:
            return np.arange(self.size)
        rank = {name: position for position, name in enumerate(self.columns)}
        ranks = np.full(self.size, len(rank))
        ranks[: 1 + len(self.means)] = [-1, *(rank[name] for name in self.means)]
        for levels, start in zip(self.texts, self.level_starts, strict=False):
            ranks[start : start + len(levels.names)] = rank[levels.column]
        return np.argsort(ranks, kind="stable")

    def free(self, intercept: bool, penalised: bool) -> Mask:
        """The coefficients that a fit has. Without a penalty, each first level is the reference.

        Without an intercept to stand for it, the first text column keeps all of its levels, as in R.
        """
        free = np.ones(self.size, bool)
        free[0] = intercept
        free[self.level_starts[not intercept : -1]] = penalised
        return free

    def is_sparse(self, rows: int, pairs: int, for_few_passes: bool = False) -> bool:
        """Whether to store this many rows, with this many LIBSVM pairs, as a sparse matrix."""
        if self.vocabulary is None:
            width, entries = self.size - self.level_starts[0], rows * len(self.texts)
        else:
            width, entries = (len(self.vocabulary) if self.degree == 1 else 0), pairs
        return rows * width > _FEW_CELLS * (5 if for_few_passes else 1) and entries < _DENSE_SHARE * rows * width

    def block(self, chunk: Chunk, sparse: bool) -> Block:
        codes = self._codes(chunk)
        indicators = self._indicators(codes)
        if (codes < 0).any():
            indicators = self._with_averages(indicators, codes)
        weights = self.schema.row_weights(chunk)
        features = self._matrix(chunk, indicators, sparse, Counter())
        return Block(features, self.target.encode(chunk), weights, weights)

    def scores(self, chunk: Chunk, theta: Floats) -> tuple[Floats, Counter[Remark]]:
        remarks: Counter[Remark] = Counter()
        codes = self._codes(chunk)
        sparse = self.is_sparse(chunk.rows, chunk.pair_count)
        scores = self._matrix(chunk, self._indicators(codes), sparse, remarks).times(theta[1:]) + theta[0]
        for levels, start, column in zip(self.texts, self.level_starts, codes.T, strict=False):
            if (column < 0).any():
                # The same as `_with_averages`, but without an entry for every level in each such row.
                average = np.array(levels.shares) @ theta[start : start + len(levels.names)]
                scores += along_rows(column < 0, scores) * average
                remarks[Remark("unseen", levels.column)] = int((column == UNSEEN).sum())
                remarks[Remark("filled", levels.column)] = int((column == GAP).sum())
        return scores, +remarks

    def _codes(self, chunk: Chunk) -> Ints:
        codes = np.empty((chunk.rows, len(self.texts)), np.int32)
        for index, levels in enumerate(self.texts):
            codes[:, index] = levels.codes(chunk)
        return codes

    def _indicators(self, codes: Ints) -> Entries:
        starts = np.array(self.level_starts[:-1], np.int32) - self.level_starts[0]
        entries = Entries(np.arange(len(codes) + 1, dtype=np.int32) * len(self.texts), (codes + starts).ravel(), None)
        return entries.keeping(codes.ravel() >= 0)

    def _with_averages(self, indicators: Entries, codes: Ints) -> Entries:
        """A gap in a text column takes each level's share."""
        rows = [np.repeat(np.arange(len(codes)), np.diff(indicators.starts))]
        keys, values = [indicators.keys], [indicators.values()]
        for levels, start, column in zip(self.texts, self.level_starts, codes.T, strict=False):
            gaps = np.flatnonzero(column < 0)
            rows.append(np.repeat(gaps, len(levels.names)))
            keys.append(np.tile(np.arange(len(levels.names)) + start - self.level_starts[0], len(gaps)))
            values.append(np.tile(levels.shares, len(gaps)))
        all_rows = np.concatenate(rows)
        order = np.argsort(all_rows, kind="stable")
        starts = starts_of(np.bincount(all_rows, minlength=len(codes)))
        return Entries(starts, np.concatenate(keys)[order], np.concatenate(values)[order])

    def _matrix(self, chunk: Chunk, indicators: Entries, sparse: bool, remarks: Counter[Remark]) -> Matrix:
        if self.vocabulary is not None and chunk.pairs is not None:
            entries = self.vocabulary.encode(chunk.pairs)
            remarks[Remark("unseen", "")] = chunk.pair_count - len(entries.keys)
            if sparse:
                return _sparse(entries, len(self.vocabulary))
            numbers = entries.to_columns(len(self.vocabulary))
        else:
            numbers = self._filled(chunk, remarks)
        if self.degree > 1:
            numbers = products.expand(numbers, self._terms)
        if not self.texts:
            return Dense(numbers)
        width = self.size - self.level_starts[0]
        if sparse:
            return Joined([Dense(numbers), _sparse(indicators, width)])
        return Dense(np.concatenate([numbers, indicators.to_columns(width)]))

    def _filled(self, chunk: Chunk, remarks: Counter[Remark]) -> Floats:
        numbers = chunk.columns(self.schema.numbers)
        if not any(name in self.means for name in chunk.incomplete):
            return numbers
        gaps = np.isnan(numbers)
        remarks.update(
            {Remark("filled", name): int(count) for name, count in zip(self.means, gaps.sum(1), strict=True)}
        )
        return np.where(gaps, np.array(list(self.means.values()))[:, None], numbers)


def _sparse(entries: Entries, width: int) -> Matrix:
    from mlfit.matrices.sparse import Sparse

    return Sparse.summing_repeats(entries, width)
