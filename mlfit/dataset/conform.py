"""Makes a chunk's columns the kinds that a model takes them as."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.arrays import Floats
from mlfit.errors import DataError, quoted
from mlfit.readers.cells import Kind
from mlfit.readers.chunk import Chunk


def conform(chunk: Chunk, numbers: Sequence[str], texts: Sequence[str]) -> Chunk:
    """The chunk with `numbers` as numbers, and no text but `texts`. A column may be both, or absent."""
    kept = {name: chunk.texts[name] for name in texts if name in chunk.texts}
    names = [name for name in numbers if chunk.has(name)]
    if all(name in chunk.numeric for name in names):
        return chunk if len(kept) == len(chunk.texts) else replace(chunk, texts=kept)
    values = np.array([chunk.column(name) if name in chunk.numeric else _numbers(chunk, name) for name in names])
    return replace(chunk, numeric={name: index for index, name in enumerate(names)}, numbers=values, texts=kept)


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
