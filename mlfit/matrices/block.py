"""Some rows of the data: features, target and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlfit.arrays import Floats, Rows, along_rows
from mlfit.matrices.matrix import Matrix


@dataclass(eq=False)
class Block:
    """Row 0 of every theta is the intercept; its column of ones is never stored."""

    features: Matrix
    target: Floats
    weights: Floats | None = None  # in the cost: the copies times any class weight
    copies: Floats | None = None  # in the metrics
    memo: tuple[object, Any] | None = field(default=None, init=False)  # a key, and work that may be redone

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def nbytes(self) -> int:
        # The target counts twice, to leave room for the memo.
        columns = 2 + (self.weights is not None) + (self.copies is not self.weights)
        return self.features.nbytes + columns * self.target.nbytes

    def scores(self, theta: Floats) -> Floats:
        if not theta[0].any() and not theta.any():
            return np.zeros((self.rows, *theta.shape[1:]))
        scores = self.features.times(theta[1:])
        scores += theta[0]
        return scores

    def correlate(self, per_row: Floats) -> tuple[Floats, Floats]:
        """The transpose of `scores`, as the intercept's part and the features' part."""
        return per_row.sum(axis=0), self.features.transposed_times(per_row)

    def gram(self, weights: Floats | None) -> Floats:
        gram = np.empty((self.features.width + 1,) * 2)
        gram[0] = gram[:, 0] = with_intercept(*self.correlate(np.ones(self.rows) if weights is None else weights))
        gram[1:, 1:] = self.features.gram(weights)
        return gram

    def weighted(self, per_row: Floats) -> Floats:
        return per_row if self.weights is None else per_row * along_rows(self.weights, per_row)

    def take(self, rows: Rows) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        copies = None if self.copies is None else self.copies[rows]
        return Block(self.features.take(rows), self.target[rows], weights, copies)

    def shifted(self, offset: Floats) -> "Block":
        return replace(self, features=self.features.shifted(offset))

    @staticmethod
    def stack(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]

        def joined(name: str) -> Any:
            parts = [getattr(block, name) for block in blocks]
            return None if parts[0] is None else np.concatenate(parts)

        features = blocks[0].features.stack([block.features for block in blocks])
        return Block(features, joined("target"), joined("weights"), joined("copies"))


def with_intercept(intercept: Floats | float, features: Floats) -> Floats:
    return np.concatenate([np.asarray(intercept)[None], features])
