"""JSON lines: an object on each line, whose keys are the columns.

Arrow's reader refuses a column that has numbers and also "NA", and cannot say on which line a fault is.
"""

import json
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa

from mlfit.errors import DataError, place, quoted
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream, not_text
from mlfit.readers.typed.batches import Batch, BatchReader, neither_numbers_nor_text, reporting_damage
from mlfit.readers.typed.records import as_array, in_pieces, type_of
from mlfit.settings import FileSettings

_KEYS_BYTES = 1 << 22  # some writers leave out a key whose value is null, so the first line may not have all


class JsonLinesReader(BatchReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        self.file, self._stream = stream.file, stream
        stream.peek(_KEYS_BYTES)
        lines = [(number, line) for number, line in enumerate(stream.head()[0], stream.line) if line.strip()]
        if not lines:
            raise DataError(f"{self.file}: there is no data in it.")
        columns: dict[str, list[Any]] = {}
        for number, line in lines[: settings.max_rows]:
            for key, value in self._parse(line, number).items():
                columns.setdefault(key, []).append(value)
        with reporting_damage(self.file, "JSON lines"):
            schema = pa.schema([(key, type_of(values)) for key, values in columns.items()])
        if len(lines) == 1 and any(map(pa.types.is_nested, schema.types)) and not precedent:
            raise _not_a_row(place(self.file, lines[0][0]), "this is a JSON document")
        super().__init__(self.file, schema, settings, precedent)

    def _parse(self, line: str | bytes, number: int) -> dict[str, Any]:
        try:
            try:
                record = orjson.loads(line)
            except orjson.JSONDecodeError:
                record = json.loads(line)  # which also takes the NaN that Python writes
        except UnicodeDecodeError as error:
            raise not_text(self.file, number) from error
        except (ValueError, RecursionError) as error:
            reason = f"{error.msg}: character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
            raise _not_a_row(place(self.file, number), f"this line is not a whole JSON object ({reason})") from error
        if not isinstance(record, dict):
            raise _not_a_row(place(self.file, number), "this line is not a JSON object")
        return record

    def _records(self) -> Iterator[dict[str, Any]]:
        stream, known = self._stream, set(self._written_names)
        for line in filter(bytes.strip, stream.lines()):
            record = self._parse(line, stream.line - 1)
            if not known.issuperset(record):
                raise DataError(
                    f"{place(self.file, stream.line - 1)}: the key {quoted(min(record.keys() - known))} is not in "
                    "the first lines, which name the columns. Add it to the first, with the value null."
                )
            yield record

    def _batches(self, request: Request, span: None) -> Iterator[Batch]:
        for lines, records in in_pieces(self._first_rows(self._records()), self._stream, request):
            columns = []
            for key, name in zip(self._requested(request), request.columns.values(), strict=True):
                values = [record.get(key) for record in records]
                if pa.types.is_nested(type_of(values)):
                    raise neither_numbers_nor_text(self.file, [name])
                with reporting_damage(self.file, "JSON lines", OverflowError):
                    columns.append(as_array(values, name in request.keep_text, self.style.decimal))
            yield Batch(self.file, lines, columns)


def _not_a_row(where: str, fault: str) -> DataError:
    return DataError(f"{where}: {fault}. JSON lines have one row's object on each line.")
