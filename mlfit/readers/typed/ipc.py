"""Arrow's own record batches: from its file and stream formats, or from a table in memory."""

from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa

from mlfit import progress
from mlfit.errors import DataError
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.typed.batches import Batch, BatchReader, numbered, reporting_damage
from mlfit.readers.typed.frames import open_table
from mlfit.settings import ArrowTable, FileSettings


class _RecordReader(BatchReader):
    _records: Iterator[pa.RecordBatch]

    def _batches(self, request: Request, span: None) -> Iterator[Batch]:
        progress.announce(f"Reading {self.file}")
        with reporting_damage(self.file, "Arrow data"):
            selected = (batch.select(list(request.columns)) for batch in self._records)
            yield from numbered(self.file, _joined(selected, request.piece_bytes // 8))


class IpcReader(_RecordReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        with reporting_damage(stream.file, "Arrow data"):
            if stream.peek(6).startswith(b"ARROW1"):
                ipc = pa.ipc.open_file(stream.whole())
                records = map(ipc.get_batch, range(ipc.num_record_batches))
            else:
                records = ipc = pa.ipc.open_stream(stream.rest())
            super().__init__(stream.file, ipc.schema, settings, precedent)
            first = list(islice(records, 1))
            self._batch_bytes: int = sum(batch.get_total_buffer_size() for batch in first)
        self._records = map(_validated, chain(iter(first), records))

    def buffer_bytes(self, request: Request) -> int:
        """A batch is read whole, while the last is still in use."""
        return 2 * self._batch_bytes


class TableReader(_RecordReader):
    """The program that made the table chose its types, so its strings are text whatever they look like."""

    def __init__(self, file: str, table: ArrowTable, settings: FileSettings, precedent: Precedent | None) -> None:
        with reporting_damage(file, "Arrow data", ValueError, TypeError, OverflowError):
            records = open_table(table)
            first = list(islice(records, 1))
        if not first and isinstance(table, Iterator):
            raise DataError(f"{file}: this stream has no rows left. A stream can be read only once.")
        super().__init__(file, records.schema, settings, precedent)
        self._records = chain(iter(first), records)
        self.declared_text |= self.wordy


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow trusts the offsets in a file unless it is asked to check them."""
    batch.validate(full=True)
    return batch


def _joined(batches: Iterator[pa.RecordBatch], fewest_bytes: int) -> Iterator[pa.RecordBatch]:
    """Joins small batches, since one of a few rows costs as much to convert as a large one."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.get_total_buffer_size()
        if size >= fewest_bytes:
            yield batch if len(waiting) == 1 else pa.concat_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_batches(waiting)
