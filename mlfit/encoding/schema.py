"""Which columns a model uses, and whether as numbers or as text."""

from dataclasses import dataclass, replace

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.errors import DataError, quoted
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

    def conform(self, chunk: Chunk) -> Chunk:
        """The chunk with its numeric columns as numbers, and without text that the model does not use."""
        texts = {name: chunk.texts[name] for name in self.all_texts if name in chunk.texts}
        if len(texts) == len(chunk.texts):
            return chunk
        names = [name for name in self.all_numbers if chunk.has(name)]
        if not any(name in chunk.texts for name in names):
            return replace(chunk, texts=texts)
        numbers = np.array([chunk.column(name) if name in chunk.numeric else _numbers(chunk, name) for name in names])
        return replace(chunk, numeric={name: index for index, name in enumerate(names)}, numbers=numbers, texts=texts)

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


def _numbers(chunk: Chunk, name: str) -> Floats:
    text = chunk.texts[name]
    kinds, numbers = text.read(chunk.style)
    for row in np.flatnonzero(kinds > Kind.NUMBER)[:1]:
        cell = text.cell(row).strip()
        remedy = "If it marks a gap, name it with --na; if the column holds labels, name it with --categorical."
        if kinds[row] == Kind.UNREADABLE and ("," in cell or "." in cell):
            remedy = f"If it is one, give its decimal mark with --decimal, or save it without formatting. {remedy}"
        if cell == name:
            remedy = "The header comes again here. Delete it, or give each of the joined files on its own."
        raise DataError(f"{chunk.place(row, name)}: {quoted(cell)} is not a plain, finite number. {remedy}")
    return numbers
