"""Some rows of the data: their features, and what else a cost or a standard error needs of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, Rows, along_rows
from mlfit.matrices.matrix import Matrix


@dataclass(eq=False)
class Block:
    """Row 0 of every theta is the intercept; its column of ones is never stored."""

    features: Matrix
    target: Floats
    weights: Floats | None = None  # in the cost: the copies, times any trials and class weight
    copies: Floats | None = None  # the user's weights
    offset: Floats | None = None  # added to the scores
    trials: Floats | None = None
    groups: Ints | None = None  # a column of codes for each way in which the rows are grouped
    folds: Ints | None = None  # each row's, under --cv
    scores_per_row: int = 1  # and so the width of the memo
    memo: tuple[object, Any] | None = field(default=None, init=False)  # a key, and work that may be redone

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def nbytes(self) -> int:
        arrays = {id(array): array.nbytes for array in self._per_row() if array is not None}
        return self.features.nbytes + sum(arrays.values()) + 8 * self.rows * self.scores_per_row

    def _per_row(self) -> tuple[Any, ...]:
        return self.target, self.weights, self.copies, self.offset, self.trials, self.groups, self.folds

    def scores(self, theta: Floats) -> Floats:
        scores = self.times(theta)
        if self.offset is not None:
            scores += self.offset
        return scores

    def times(self, direction: Floats) -> Floats:
        """How far the scores move when theta moves by this much."""
        if not direction[1:9].any() and not direction[1:].any():  # a glance at the first few spares a long scan
            return np.zeros((self.rows, *direction.shape[1:])) + direction[0]
        moves = self.features.times(direction[1:])
        moves += direction[0]
        return moves

    def correlate(self, per_row: Floats) -> tuple[Floats, Floats]:
        """The transpose of `times`, as the intercept's part and the features' part."""
        return per_row.sum(axis=0), self.features.transposed_times(per_row)

    def magnitudes(self, sizes: Floats) -> Floats:
        """Like `times`, with every cell taken as positive."""
        return self.features.absolute().times(sizes[1:]) + sizes[0]

    def correlate_sizes(self, per_row: Floats) -> Floats:
        """The transpose of `magnitudes`, for the features."""
        return self.features.absolute().transposed_times(per_row)

    def edge(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the Gram matrix: the corner, the rest of the intercept's row, and the rest of the diagonal."""
        return *self.correlate(weights), self.features.squares_times(weights)

    def gram(self, weights: Floats | None) -> Floats:
        gram = np.empty((self.features.width + 1,) * 2)
        gram[0] = gram[:, 0] = with_intercept(*self.correlate(np.ones(self.rows) if weights is None else weights))
        gram[1:, 1:] = self.features.gram(weights)
        return gram

    def weighted(self, per_row: Floats) -> Floats:
        return per_row if self.weights is None else per_row * along_rows(self.weights, per_row)

    def take(self, rows: Rows) -> "Block":
        taken: list[Any] = [None if array is None else array[rows] for array in self._per_row()]
        return Block(self.features.take(rows), *taken)

    def where(self, kept: Mask) -> "Block":
        return replace(self.take(np.flatnonzero(kept)), scores_per_row=self.scores_per_row)

    def bands(self) -> Iterator["Block"]:
        return map(self.take, self.features.bands())

    def centred(self, centres: Floats) -> "Block":
        return replace(self, features=self.features.centred(centres))

    @staticmethod
    def stack(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        columns = zip(*(block._per_row() for block in blocks), strict=True)
        joined: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in columns]
        features = blocks[0].features.stack([block.features for block in blocks])
        return replace(Block(features, *joined), scores_per_row=blocks[0].scores_per_row)


def with_intercept(intercept: Floats | float, features: Floats) -> Floats:
    return np.concatenate([np.asarray(intercept)[None], features])
