"""What the formats with typed columns share. Each delivers Arrow arrays, a batch of rows at a time."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Ints
from mlfit.errors import DataError, listed, quoted
from mlfit.readers import arrow
from mlfit.readers.cells import Style
from mlfit.readers.chunk import Chunk, Text, assemble
from mlfit.readers.names import column_names
from mlfit.readers.reader import Parse, Precedent, Reader, Request
from mlfit.readers.typed.frames import PandasFields, period_starts
from mlfit.settings import FileSettings

T = TypeVar("T")

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Batch(NamedTuple):
    file: str
    lines: Ints  # in a format that has no lines, the rows, counted from 1
    columns: Sequence[pa.Array]  # those of the request, in its order

    def part(self, start: int, rows: int) -> "Batch":
        return Batch(self.file, self.lines[start : start + rows], [each.slice(start, rows) for each in self.columns])


class BatchReader(Reader):
    def __init__(self, file: str, schema: pa.Schema, settings: FileSettings, precedent: Precedent | None) -> None:
        super().__init__(file)
        self._written_names: list[str] = schema.names
        self._types: list[pa.DataType] = schema.types
        self._max_rows = settings.max_rows
        self.columns = column_names(self._written_names, file)
        row_names, categories, self._periods = PandasFields.of(schema)
        fields = dict(zip(self.columns, schema, strict=True))
        self.row_names = {name for name, field in fields.items() if field.name in row_names}
        self.declared_text = {
            name for name, field in fields.items() if pa.types.is_dictionary(field.type) or field.name in categories
        }
        self.wordy = self.declared_text | {
            name for name, field in fields.items() if not is_number(field.type) or field.name in self._periods
        }
        self.empty = {name for name, field in fields.items() if pa.types.is_null(field.type)}
        self.wordy -= self.empty
        decimal = settings.decimal or (precedent.settings.decimal if precedent else None)
        units = precedent.units if precedent else ()
        self.style = Style(decimal or ".", decimal is not None, na=settings.na, units=units, flags=settings.flags)

    @abstractmethod
    def _batches(self, request: Request, span: Any) -> Iterator[Batch]:
        """The requested columns, in batches of any size. One that is larger than a piece is cut up later."""

    def _requested(self, request: Request) -> list[str]:
        """The columns, by their names as the file has them."""
        return [self._written_names[position] for position in request.columns]

    def _first_rows(self, rows: Iterator[T]) -> Iterator[T]:
        """Stops at --max-rows, so that a fault beyond it is never met."""
        return islice(rows, min(self._max_rows or sys.maxsize, sys.maxsize))

    def _spans(self, span_bytes: int) -> list[Any]:
        return [None]

    def spans(self, span_bytes: int) -> list[Any]:
        return [None] if self._max_rows else self._spans(span_bytes)

    def parses(self, request: Request, span: Any = None) -> Iterator[Parse]:
        if nested := [at for at in request.columns if pa.types.is_nested(self._types[at])]:
            raise neither_numbers_nor_text(self.file, [self.columns[at] for at in nested])
        rows_left = self._max_rows
        for batch in self._batches(request, span):
            if rows_left:
                batch = batch.part(0, min(rows_left, len(batch.lines)))
                rows_left -= len(batch.lines)
            text_bytes = sum(column.nbytes for column in batch.columns if not is_number(column.type))
            rows = piece_rows(request, text_bytes / max(len(batch.lines), 1))
            for start in range(0, len(batch.lines), rows):
                yield partial(self._convert, request, batch.part(start, rows))
            if rows_left == 0:
                return

    def _convert(self, request: Request, batch: Batch) -> Chunk:
        numeric, texts = {}, {}
        for (position, name), column in zip(request.columns.items(), batch.columns, strict=True):
            if frequency := self._periods.get(self._written_names[position]):
                with reporting_damage(batch.file, "pandas data", ValueError, TypeError):
                    column = period_starts(column, frequency)
            elif pa.types.is_duration(column.type):
                column = _in_days(column)
            if is_number(column.type) and name not in request.keep_text:
                numeric[name] = column
            else:
                texts[name] = self._as_text(column, batch.file, name)
        numbers = arrow.to_matrix([self._as_floats(column) for column in numeric.values()], len(batch.lines))
        chunk = assemble(batch.file, batch.lines, self.style, list(numeric), numbers, texts, request.keep_text)
        for name in chunk.infinite():
            row = int(np.isinf(chunk.column(name)).argmax())
            raise DataError(f"{chunk.place(row, name)}: inf is not a finite number.")
        return chunk

    def _as_floats(self, column: pa.Array) -> pa.Array:
        kind = column.type
        if pa.types.is_float64(kind):
            return column
        if pa.types.is_decimal(kind):  # Arrow's direct cast may miss the nearest float, and its parser does not
            column = column.cast(pa.string())
        floats = column.cast(pa.float64(), safe=False)
        if pa.types.is_floating(kind) and self.style.na:  # the file holds -999.9 only as nearly as its type can
            codes = self.style.gap_numbers.astype(f"f{kind.byte_width}").astype(float)
            is_gap = pc.is_in(floats, arrow.to_arrow(codes))
            return pc.if_else(is_gap, pa.nulls(1, pa.float64())[0], floats)
        return floats

    def _as_text(self, column: pa.Array, file: str, name: str) -> Text:
        """Numbers get the style's decimal mark, since the text may be read as numbers again."""
        try:
            strings = pc.fill_null(arrow.spelled(column), arrow.text_scalar(""))
        except pa.ArrowException as error:
            raise neither_numbers_nor_text(file, [name]) from error
        if is_number(column.type) and self.style.decimal != ".":
            strings = pc.replace_substring(strings, ".", self.style.decimal)
        return Text.of(strings)


def piece_rows(request: Request, text_bytes_per_row: float = 0) -> int:
    columns = len(request.columns)
    return max(int(request.table_piece(columns) / (8 * columns + 8 + text_bytes_per_row)), 1)


def numbered(file: str, batches: Iterable[pa.RecordBatch], line: int = 1) -> Iterator[Batch]:
    for batch in batches:
        yield Batch(file, np.arange(line, line + batch.num_rows), batch.columns)
        line += batch.num_rows


@contextmanager
def reporting_damage(file: str, format_name: str, *errors: type[BaseException]) -> Iterator[None]:
    faults: tuple[type[BaseException], ...] = (pa.ArrowException, OSError, UnicodeError, *errors)
    try:
        yield
    except MemoryError:
        raise
    except faults as error:
        raise DataError(f"{file}: cannot read it as {format_name} ({str(error).strip()}).") from error


def neither_numbers_nor_text(where: str, names: Sequence[str]) -> DataError:
    return DataError(
        f"{where}: the values of {listed(map(quoted, names), 40)} are neither all numbers nor all text. "
        "Leave them out with --drop."
    )


def is_number(kind: pa.DataType) -> bool:
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    )


def _in_days(durations: pa.Array) -> pa.Array:
    """Days are a spreadsheet's unit, and do not depend on the resolution that a file happens to have."""
    per_day = arrow.to_arrow(np.array([86_400.0 * _TICKS_PER_SECOND[durations.type.unit]]))[0]
    return pc.divide(durations.cast(pa.int64()).cast(pa.float64(), safe=False), per_day)
