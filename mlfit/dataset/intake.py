"""Converts a file's chunks to the columns that a schema needs, in two steps.

The first leaves every row in place, so that the table can be checked as a whole. The second applies --where, and only
then reads dates and computes the target, which need not be possible in the rows that it leaves out.
"""

from dataclasses import replace
from typing import NamedTuple

from mlfit.dataset.conform import conform
from mlfit.dataset.schema import Schema
from mlfit.dataset.where import Where
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk


class Intake(NamedTuple):
    schema: Schema
    where: Where | None

    @property
    def numbers(self) -> list[str]:
        """The columns that are written as numbers."""
        converted = dict(self.schema.conversions)
        own = [name for name in self.schema.all_numbers if name not in converted]
        return list(dict.fromkeys([*own, *(self.where.plain_numbers if self.where else ())]))

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys([*self.schema.spelled, *(self.where.spelled if self.where else ())]))

    @property
    def required(self) -> list[str]:
        """The columns that a file of test rows must have."""
        return list(dict.fromkeys([*self.schema.required, *(self.where.test.tree.columns() if self.where else ())]))

    def with_numbers(self, chunks: Source[Chunk], units: tuple[tuple[str, str], ...]) -> Source[Chunk]:
        """The first step, which parses the numbers."""

        def conformed(chunk: Chunk) -> Chunk:
            return conform(replace(chunk, style=chunk.style._replace(units=units)) if units else chunk, numbers, texts)

        numbers, texts = self.numbers, self.texts
        only_text = {*texts} - {*numbers}
        if chunks.sum(lambda chunk: chunk.rows * bool(chunk.texts.keys() - only_text)):
            return chunks.map(conformed).stored(release=True)
        return chunks

    def completed(self, chunks: Source[Chunk], file: str) -> tuple[Source[Chunk], list[Note]]:
        """The second step."""
        notes = []
        if self.where:
            chunks, note = self.where.passing(chunks, file)
            notes.append(note)
        if self.where or self.schema.conversions or self.schema.response:
            chunks = chunks.map(self.schema.conform).stored(release=True)
        return chunks, notes
