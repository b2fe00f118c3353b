"""--where: keeps the training rows and the test rows that pass a test."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlfit.arrays import Floats
from mlfit.dataset.binding import Binder, resolver
from mlfit.dataset.conform import conform
from mlfit.dataset.expression import Expression
from mlfit.dataset.survey import Column
from mlfit.errors import DataError, counted
from mlfit.execution.source import Source
from mlfit.formula.checking import checked
from mlfit.formula.functions import function_of, is_logical
from mlfit.formula.parser import parse
from mlfit.formula.syntax import MistakeError, Node, pointing_into
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.settings import DataSettings


class Where(NamedTuple):
    test: Expression
    conversions: tuple[tuple[str, str], ...]

    @property
    def plain_numbers(self) -> list[str]:
        return [name for name in self.test.numbers if name not in dict(self.conversions)]

    @property
    def spelled(self) -> list[str]:
        return [*self.test.words, *dict(self.conversions)]

    def _outcomes(self, chunk: Chunk) -> Floats:
        chunk = conform(chunk, self.test.numbers, self.test.words, self.conversions)
        return self.test.values(chunk, chunk.column)

    def passing(self, chunks: Source[Chunk], file: str) -> tuple[Source[Chunk], Note]:
        """A row whose outcome a gap leaves unknown does not pass, as in R's subset."""

        def count(chunk: Chunk) -> tuple[int, int, int]:
            outcomes = self._outcomes(chunk)
            return chunk.rows, int((abs(outcomes) > 0).sum()), int((outcomes == 0).sum())

        rows, passed, failed = chunks.sum(count)
        if not passed:
            raise DataError(f"{file}: none of its {counted(rows, 'row')} passes --where {self.test.name}.")
        unknown = f", {rows - passed - failed} of them for a gap" * (passed + failed < rows)
        message = f"{file}: --where kept {passed} of {counted(rows, 'row')} and left out {rows - passed}{unknown}."
        note = Note("where", message, tuple(self.test.tree.columns()))
        return chunks.map(lambda chunk: chunk.where(abs(self._outcomes(chunk)) > 0)), note


def read_where(text: str, columns: Sequence[str]) -> Node:
    with pointing_into("--where", text):
        tree = checked(parse(text), resolver(columns))
        if not tree.columns() or (function_of(tree) and not is_logical(tree) and not tree.is_call("ifelse")):
            raise MistakeError("this is not a test of a column, such as age >= 30.", tree)
    return tree


def bind_where(
    tree: Node, columns: Mapping[str, Column], categorical: set[str], chunks: Source[Chunk], data: DataSettings
) -> Where:
    binder = Binder(columns, categorical)
    with pointing_into("--where", data.where or ""):
        return Where(binder.bind(tree), binder.conversions(chunks, data.date_format))
