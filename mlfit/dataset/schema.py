"""Which columns a model uses, for what, and whether as numbers or as text."""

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
    numbers: tuple[str, ...]  # that terms read
    texts: tuple[str, ...]
    weights: str | None = None
    offset: str | None = None
    exposure: str | None = None
    trials: str | None = None
    numeric_keys: tuple[str, ...] = ()  # that group or order the training rows
    text_keys: tuple[str, ...] = ()
    absorbed: tuple[str, ...] = ()  # the keys that predictions need too

    @property
    def offsets(self) -> list[str]:
        return [name for name in (self.offset, self.exposure) if name]

    @property
    def scored_numbers(self) -> list[str]:
        return [*self.numbers, *self.offsets, *(key for key in self.absorbed if key in self.numeric_keys)]

    @property
    def scored_texts(self) -> list[str]:
        return [*self.texts, *(key for key in self.absorbed if key in self.text_keys)]

    @property
    def measured(self) -> list[str]:
        """The columns that metrics need and predictions do not."""
        return [name for name in (self.target, self.trials, self.weights) if name]

    @property
    def all_numbers(self) -> list[str]:
        measured = self.measured[self.target_is_text :]
        return list(dict.fromkeys([*self.scored_numbers, *measured, *self.numeric_keys]))

    @property
    def all_texts(self) -> list[str]:
        return list(dict.fromkeys([*self.texts, *[self.target] * self.target_is_text, *self.text_keys]))

    @property
    def optional(self) -> list[str]:
        return [self.weights] if self.weights and self.weights not in self.scored_numbers else []

    @property
    def required(self) -> list[str]:
        """The columns that a file of test rows must have."""
        measured = [name for name in self.measured if name not in self.optional]
        return list(dict.fromkeys([*self.scored_numbers, *self.scored_texts, *measured]))

    def conform(self, chunk: Chunk) -> Chunk:
        return conform(chunk, self.all_numbers, self.all_texts)

    def row_weights(self, chunk: Chunk) -> Floats | None:
        return _amounts(chunk, self.weights, "weight")

    def row_trials(self, chunk: Chunk) -> Floats | None:
        return _amounts(chunk, self.trials, "number of trials")

    def row_offsets(self, chunk: Chunk) -> Floats | None:
        if not self.offsets:
            return None
        offsets = chunk.column(self.offset) if self.offset else np.zeros(chunk.rows)
        for row in np.flatnonzero(np.isnan(offsets))[:1]:
            raise DataError(f"{chunk.place(row, self.offset)}: the offset is missing.")
        exposures = _amounts(chunk, self.exposure, "exposure")
        return offsets if exposures is None else offsets + np.log(exposures)

    def lacks(self, chunk: Chunk, name: str) -> Mask:
        if name in chunk.numeric and name not in self.text_keys:
            return np.isnan(chunk.column(name))
        return chunk.texts[name].read(chunk.style).kinds == Kind.EMPTY

    def gaps(self, chunk: Chunk) -> dict[str, Mask]:
        """Where each feature has a gap, for those that have any."""
        incomplete = set(chunk.incomplete)
        gaps = {name: np.isnan(chunk.column(name)) for name in self.numbers if name in incomplete}
        if chunk.style.na:
            gaps |= {name: chunk.texts[name].is_any_of(chunk.style.na) for name in self.texts}
        return {name: where for name, where in gaps.items() if where.any()}


def _amounts(chunk: Chunk, column: str | None, noun: str) -> Floats | None:
    if column is None or not chunk.has(column):
        return None
    amounts = chunk.column(column)
    for row in np.flatnonzero(~(amounts >= 0))[:1]:
        fault = "is missing" if np.isnan(amounts[row]) else f"is {amounts[row]:g}, and cannot be negative"
        raise DataError(f"{chunk.place(row, column)}: the {noun} {fault}.")
    return amounts
