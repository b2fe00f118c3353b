"""Which columns a model uses, for what, and whether as numbers or as text."""

from dataclasses import dataclass, replace

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.dataset.conform import conform
from mlfit.dataset.expression import Expression
from mlfit.errors import DataError
from mlfit.readers.cells import GAP_CELLS, Kind
from mlfit.readers.chunk import Chunk


@dataclass(frozen=True)
class Schema:
    target: str
    target_is_text: bool
    numbers: tuple[str, ...]  # the columns that terms read as numbers
    texts: tuple[str, ...]  # and as text
    weights: str | None = None
    offset: str | None = None
    exposure: str | None = None
    trials: str | None = None
    numeric_keys: tuple[str, ...] = ()  # a key is a column that groups or orders the training rows
    text_keys: tuple[str, ...] = ()
    exact_keys: tuple[str, ...] = ()  # the text keys in which letter case counts
    absorbed: tuple[str, ...] = ()  # the keys that predictions need too
    conversions: tuple[tuple[str, str], ...] = ()  # the numbers that are written as dates, or as TRUE and FALSE
    with_gap_words: tuple[str, ...] = ()  # the texts in which an empty cell or NA is a gap, and not a level
    response: Expression | None = None  # the target, if it is computed

    def __post_init__(self) -> None:
        if self.response and (self.target_is_text or self.response.name != self.target):
            raise ValueError("the target does not match its expression")

    @property
    def _target_numbers(self) -> list[str]:
        return self.response.numbers if self.response else [self.target] * (not self.target_is_text)

    @property
    def _target_texts(self) -> list[str]:
        return list(self.response.words) if self.response else [self.target] * self.target_is_text

    @property
    def offsets(self) -> list[str]:
        return [name for name in (self.offset, self.exposure) if name]

    @property
    def scored_numbers(self) -> list[str]:
        """The columns that predictions need as numbers."""
        return [*self.numbers, *self.offsets, *(key for key in self.absorbed if key in self.numeric_keys)]

    @property
    def scored_texts(self) -> list[str]:
        return [*self.texts, *(key for key in self.absorbed if key in self.text_keys)]

    @property
    def measured(self) -> list[str]:
        """The columns that metrics need, beside those that predictions do."""
        names = *self._target_numbers, *self._target_texts, self.trials, self.weights
        return list(dict.fromkeys(filter(None, names)))

    @property
    def all_numbers(self) -> list[str]:
        measured = filter(None, (*self._target_numbers, self.trials, self.weights))
        return list(dict.fromkeys([*self.scored_numbers, *measured, *self.numeric_keys]))

    @property
    def all_texts(self) -> list[str]:
        return list(dict.fromkeys([*self.texts, *self._target_texts, *self.text_keys]))

    @property
    def spelled(self) -> list[str]:
        """The columns that a reader must deliver as text."""
        return list(dict.fromkeys([*self.all_texts, *dict(self.conversions)]))

    @property
    def optional(self) -> list[str]:
        """The columns that a file of test rows may lack: the weights, unless they have another use too."""
        return (
            [self.weights] if self.weights and self.weights not in (*self.scored_numbers, *self._target_numbers) else []
        )

    @property
    def required(self) -> list[str]:
        """The columns that a file of test rows must have."""
        measured = [name for name in self.measured if name not in self.optional]
        return list(dict.fromkeys([*self.scored_numbers, *self.scored_texts, *measured]))

    def conform(self, chunk: Chunk) -> Chunk:
        """The chunk with its columns converted, and with the target added if it is computed."""
        chunk = conform(chunk, self.all_numbers, self.all_texts, self.conversions)
        if self.response is None:
            return chunk
        numbers = np.vstack([chunk.numbers, self.response.finite_values(chunk, chunk.column, self.target)])
        return replace(chunk, numeric={**chunk.numeric, self.target: len(chunk.numbers)}, numbers=numbers)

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
        """The rows that have no value in this column."""
        if name in chunk.numeric and name not in self.text_keys:
            return np.isnan(chunk.column(name))
        return chunk.texts[name].read(chunk.style).kinds == Kind.EMPTY

    def gap_words(self, name: str) -> tuple[str, ...]:
        """The cells that are gaps in a column of text, besides those that --na names."""
        return GAP_CELLS if name in self.with_gap_words else ()

    def gaps(self, chunk: Chunk) -> dict[str, Mask]:
        """Where each feature has a gap, for those that have any."""
        incomplete = set(chunk.incomplete)
        gaps = {name: np.isnan(chunk.column(name)) for name in self.numbers if name in incomplete}
        for name in (*self.with_gap_words, *(self.texts if chunk.style.na else ())):
            gaps[name] = gaps.get(name, False) | chunk.texts[name].is_any_of([*self.gap_words(name), *chunk.style.na])
        return {name: where for name, where in gaps.items() if where.any()}


def _amounts(chunk: Chunk, column: str | None, noun: str) -> Floats | None:
    if column is None or not chunk.has(column):
        return None
    amounts = chunk.column(column)
    for row in np.flatnonzero(~(amounts >= 0))[:1]:
        fault = "is missing" if np.isnan(amounts[row]) else f"is {amounts[row]:g}, and cannot be negative"
        raise DataError(f"{chunk.place(row, column)}: the {noun} {fault}.")
    return amounts
