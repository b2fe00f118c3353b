"""Parquet files."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from mlfit import progress
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.typed.batches import Batch, BatchReader, is_number, numbered, piece_rows, reporting_damage
from mlfit.settings import FileSettings

_PAGE_BYTES = 1 << 20  # writers end a page, or a dictionary, at about this size,
_PAGE_ROWS = 1024  # which Arrow's checks only once in this many rows
_PROBED_ROWS = 64


class ParquetReader(BatchReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        self._parquet = ParquetFile(stream.file, stream.whole())
        super().__init__(stream.file, self._parquet.schema, settings, precedent)

    def buffer_bytes(self, request: Request) -> int:
        return self._parquet.buffer_bytes(self._requested(request))

    def _spans(self, span_bytes: int) -> list[int | None]:
        return [*range(len(self._parquet.groups))] or [None]

    def _batches(self, request: Request, span: int | None) -> Iterator[Batch]:
        for batch in self._parquet.batches(self._requested(request), request, span):
            yield batch
            progress.announce(f"Reading {self.file}", batch.lines[-1] / self._parquet.rows)


class ParquetFile:
    def __init__(self, file: str, source: Any) -> None:
        self._file = file
        with reporting_damage(file, "Parquet"):
            self._parquet = pyarrow.parquet.ParquetFile(
                source, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
            )
            self.schema: pa.Schema = self._parquet.schema_arrow
        self.rows: int = self._parquet.metadata.num_rows

    @cached_property
    def groups(self) -> list[Any]:
        return [self._parquet.metadata.row_group(at) for at in range(self._parquet.num_row_groups)]

    def buffer_bytes(self, names: Sequence[str]) -> int:
        """Arrow holds a page and a dictionary of every column at once."""
        largest = max((group.total_byte_size for group in self.groups), default=0)
        return 2 * min(largest, len(names) * _PAGE_BYTES + int(_PAGE_ROWS * self._stored_text_bytes(names)))

    def batches(self, names: Sequence[str], request: Request, group: int | None = None) -> Iterator[Batch]:
        with reporting_damage(self._file, "Parquet"):
            rows = piece_rows(request, max(self._stored_text_bytes(names), self._first_text_bytes(names, group)))
            batches = self._parquet.iter_batches(rows, None if group is None else [group], names)
            line = 1 + sum(each.num_rows for each in self.groups[: group or 0])
            yield from numbered(self._file, (batch.select(names) for batch in batches), line)

    def _texts(self, names: Sequence[str]) -> set[str]:
        return {field.name for field in self.schema if not is_number(field.type)}.intersection(names)

    def _stored_text_bytes(self, names: Sequence[str]) -> float:
        """The stored bytes of text per row, in the row group that has the most."""
        texts, leaves = self._texts(names), self._parquet.schema
        columns = [at for at in range(len(leaves)) if leaves.column(at).path in texts] if texts else []
        sizes = (
            sum(group.column(at).total_uncompressed_size for at in columns) / group.num_rows
            for group in self.groups
            if group.num_rows
        )
        return max(sizes, default=0)

    def _first_text_bytes(self, names: Sequence[str], group: int | None) -> float:
        """The bytes of text per row, in the first rows. Repeated text is stored once, so it may be far more."""
        if texts := self._texts(names):
            for batch in self._parquet.iter_batches(_PROBED_ROWS, None if group is None else [group], list(texts)):
                return sum(_decoded(column).nbytes for column in batch.columns) / batch.num_rows
        return 0


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
