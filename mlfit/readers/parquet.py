"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from mlfit import progress
from mlfit.errors import DataError, place
from mlfit.readers import arrow
from mlfit.readers.cells import Style
from mlfit.readers.chunk import Chunk, Text, assemble
from mlfit.readers.names import column_names
from mlfit.readers.reader import Parse, Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class ParquetReader(Reader):
    """A 'line' of a Parquet file is a row, counted from 1."""

    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        super().__init__(stream.file)
        with self._reporting_damage():
            self._parquet = pyarrow.parquet.ParquetFile(stream.whole(), buffer_size=1 << 16, pre_buffer=False)
        schema = self._parquet.schema_arrow
        self._written_names: list[str] = schema.names
        self.columns = column_names(self._written_names, self.file)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        self.row_names = {name for name in self.columns if name in index}
        self.wordy = {name for name, kind in zip(self.columns, schema.types, strict=True) if not _is_number(kind)}
        decimal = settings.decimal or (precedent.settings.decimal if precedent else None)
        self.style = Style(decimal or ".", decimal is not None, na=settings.na)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"{self.file}: cannot read it as Parquet ({error}).") from error

    def buffer_bytes(self, request: Request) -> int:
        """Arrow holds a page and a dictionary of every column at once. Writers make each up to about 1 MiB."""
        metadata = self._parquet.metadata
        largest = max((metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)), default=0)
        return min(2 * largest, len(request.columns) << 21)

    def spans(self, span_bytes: int) -> list[int]:
        return list(range(self._parquet.num_row_groups))

    def parses(self, request: Request, span: int | None = None) -> Iterator[Parse]:
        metadata = self._parquet.metadata
        line = 1 + sum(metadata.row_group(group).num_rows for group in range(span or 0))
        batches = self._parquet.iter_batches(
            batch_size=max(request.table_piece(len(request.columns)) // (8 * len(request.columns) + 8), 1),
            row_groups=None if span is None else [span],
            columns=[self._written_names[position] for position in request.columns],
        )
        with self._reporting_damage():
            for batch in batches:
                yield partial(self._convert, request, batch, line)
                line += batch.num_rows
                progress.announce(f"Reading {self.file}", line / metadata.num_rows)

    def _convert(self, request: Request, batch: pa.RecordBatch, first_line: int) -> Chunk:
        numeric, texts = {}, {}
        for position, name in request.columns.items():
            column = batch.column(self._written_names[position])
            if _is_number(column.type) and name not in request.keep_text:
                numeric[name] = _as_floats(column)
            else:
                texts[name] = Text.of(self._as_text(column, name))
        numbers = arrow.to_matrix(list(numeric.values()), batch.num_rows)
        lines = np.arange(first_line, first_line + batch.num_rows)
        chunk = assemble(self.file, lines, self.style, list(numeric), numbers, texts, request.keep_text)
        for name in chunk.infinite():
            row = int(np.isinf(chunk.column(name)).argmax())
            raise DataError(f"{chunk.place(row, name)}: inf is not a finite number.")
        return chunk

    def _as_text(self, column: pa.Array, name: str) -> pa.Array:
        try:
            return pc.fill_null(column.cast(pa.string()), arrow.text_scalar(""))
        except pa.ArrowException as error:
            raise DataError(
                f"{place(self.file, column=name)}: values of type {column.type} are neither numbers nor text. "
                "Leave the column out with --drop."
            ) from error


def _as_floats(column: pa.Array) -> pa.Array:
    if pa.types.is_duration(column.type):  # in days, as a spreadsheet has it, whatever ticks this file counts
        per_day = arrow.to_arrow(np.array([86_400.0 * _TICKS_PER_SECOND[column.type.unit]]))[0]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), per_day)
    if pa.types.is_decimal(column.type):  # through text, it becomes the float that its digits would in a CSV file
        column = column.cast(pa.string())
    return column if pa.types.is_float64(column.type) else column.cast(pa.float64(), safe=False)


def _is_number(kind: pa.DataType) -> bool:
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    )
