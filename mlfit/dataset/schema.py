"""Which columns a model uses, and whether as numbers or as text."""

from dataclasses import dataclass

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.dataset.conform import conform
from mlfit.errors import DataError
from mlfit.readers.cells import Kind
from mlfit.readers.chunk import Chunk


@dataclass(frozen=True)
class Schema:
    target: str
    target_is_text: bool
    weights: str | None
    numbers: tuple[str, ...]
    texts: tuple[str, ...]

    @property
    def all_numbers(self) -> list[str]:
        others = [None if self.target_is_text else self.target, self.weights]
        return [*self.numbers, *filter(None, others)]

    @property
    def all_texts(self) -> list[str]:
        return [*self.texts, *[self.target] * self.target_is_text]

    @property
    def required(self) -> list[str]:
        """The columns that a file of test rows must have."""
        return [*self.numbers, *self.texts, self.target]

    @property
    def optional(self) -> list[str]:
        return [self.weights] if self.weights else []

    def conform(self, chunk: Chunk) -> Chunk:
        return conform(chunk, self.all_numbers, self.all_texts)

    def row_weights(self, chunk: Chunk) -> Floats | None:
        if self.weights is None or not chunk.has(self.weights):
            return None
        weights = chunk.column(self.weights)
        for row in np.flatnonzero(~(weights >= 0))[:1]:
            fault = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}, and cannot be negative"
            raise DataError(f"{chunk.place(row, self.weights)}: the weight {fault}.")
        return weights

    def lacks_target(self, chunk: Chunk) -> Mask:
        if not self.target_is_text:
            return np.isnan(chunk.column(self.target))
        return chunk.texts[self.target].read(chunk.style).kinds == Kind.EMPTY

    def gaps(self, chunk: Chunk) -> dict[str, Mask]:
        """Where each feature has a gap, for those that have any."""
        incomplete = set(chunk.incomplete)
        gaps = {name: np.isnan(chunk.column(name)) for name in self.numbers if name in incomplete}
        if chunk.style.na:
            gaps |= {name: chunk.texts[name].is_any_of(chunk.style.na) for name in self.texts}
        return {name: where for name, where in gaps.items() if where.any()}
