"""A folder of Parquet files, as Spark, Arrow and DuckDB write one. Each key=value in a file's path is a column."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from mlfit import progress
from mlfit.errors import DataError, listed, quoted
from mlfit.readers import arrow
from mlfit.readers.reader import Precedent, Request
from mlfit.readers.stream import display_name
from mlfit.readers.typed.batches import Batch, BatchReader, reporting_damage
from mlfit.readers.typed.parquet import ParquetFile
from mlfit.settings import FileSettings

_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")  # DuckDB has written the second
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def parts_of(folder: str) -> list[Path]:
    """Its files of data, by their paths within it. A writer's own records begin with _ or a point."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{display_name(error.filename)}: cannot read it: {error.strerror}.") from error

    parts = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(("_", "."))]
        parts += [Path(parent, name).relative_to(folder) for name in files if not name.startswith(("_", "."))]
    return sorted(parts)


class FolderReader(BatchReader):
    def __init__(self, file: str, folder: str, settings: FileSettings, precedent: Precedent | None) -> None:
        self.file, self._folder = file, Path(folder)
        for kind in (kind for log, kind in _TABLE_LOGS.items() if (self._folder / log).is_dir()):
            raise DataError(f"{file}: this is a {kind} table, whose files may hold deleted rows. Export it as Parquet.")
        self._parts = parts_of(folder)
        if not self._parts:
            raise DataError(f"{file}: there are no files in this folder.")
        with self._open(self._parts[0]) as first:
            # The keys come first, so that the default target is the one that any of the files would have.
            keys = [pa.field(key, pa.string()) for key in _keys(self._parts[0]) if key not in first.schema.names]
            super().__init__(file, pa.schema([*keys, *first.schema], first.schema.metadata), settings, precedent)

    def _name(self, part: Path) -> str:
        return os.path.join(self.file, display_name(str(part)))

    @contextmanager
    def _open(self, part: Path) -> Iterator[ParquetFile]:
        with reporting_damage(self._name(part), "Parquet"), open(self._folder / part, "rb") as source:
            if source.read(4) != b"PAR1":
                raise DataError(
                    f"{self._name(part)}: this is not Parquet, as every file in a folder must be. "
                    f"Name the files instead, as in {os.path.join(self.file, '*.csv')}"
                )
            yield ParquetFile(self._name(part), source)

    def _stored_names(self, request: Request, parquet: ParquetFile) -> list[str]:
        stored = set(parquet.schema.names)
        return [name for name in self._requested(request) if name in stored]

    def buffer_bytes(self, request: Request) -> int:
        with self._open(max(self._parts, key=self._size)) as largest:
            return largest.buffer_bytes(self._stored_names(request, largest))

    def _size(self, part: Path) -> int:
        with reporting_damage(self._name(part), "Parquet"):
            return (self._folder / part).stat().st_size

    def _spans(self, span_bytes: int) -> list[list[Path]]:
        spans: dict[int, list[Path]] = {}
        before = 0
        for part in self._parts:
            spans.setdefault(before // span_bytes, []).append(part)
            before += self._size(part)
        return list(spans.values())

    def _batches(self, request: Request, span: Sequence[Path] | None) -> Iterator[Batch]:
        for done, part in enumerate(span or self._parts):
            progress.announce(f"Reading {self.file}", done / len(self._parts))
            with self._open(part) as parquet:
                keys, names = _keys(part), self._stored_names(request, parquet)
                if odd := {*keys, *parquet.schema.names} ^ {*self._written_names}:
                    raise DataError(
                        f"{self._name(part)}: only one of this file and {self._name(self._parts[0])} has "
                        f"{listed(map(quoted, sorted(odd)))}. All in a folder must have the same columns."
                    )
                for batch in parquet.batches(names, request):
                    columns = {
                        key: pa.repeat(arrow.text_scalar(value), len(batch.lines)) for key, value in keys.items()
                    }
                    columns.update(zip(names, batch.columns, strict=True))
                    yield batch._replace(columns=[columns[name] for name in self._requested(request)])


def _keys(part: Path) -> dict[str, str]:
    pairs = (display_name(name).split("=", 1) for name in part.parts[:-1] if "=" in name)
    return {unquote(key): "" if value in _NO_VALUE else unquote(value) for key, value in pairs}
