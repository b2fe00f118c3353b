"""Stata, SPSS and SAS files, read by ReadStat."""

import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa

from mlfit import progress
from mlfit.errors import missing_extra
from mlfit.readers import arrow
from mlfit.readers.names import Names
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream
from mlfit.readers.typed.batches import Batch, BatchReader, reporting_damage
from mlfit.readers.typed.records import as_array, type_of, written
from mlfit.settings import FileSettings

_BYTES_PER_VALUE = 40  # a Python float, and its place in a list
_SCANNED_VALUES = 1 << 19


class _ReadStatReader(BatchReader):
    _program: str
    _function: str

    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        if not find_spec("pyreadstat"):
            raise missing_extra(f"{stream.file} is {self._program} data, and reading it", "readstat")
        self.file, self._source, self._encoding = stream.file, stream.whole(), settings.encoding
        self._max_rows = settings.max_rows
        first, metadata = self._read(row_limit=100)
        self._labels: dict[str, dict[Any, str]] = metadata.variable_value_labels
        self._floats = {name for name, kind in metadata.readstat_variable_types.items() if kind == "float"}
        types = {name: type_of(values) for name, values in first.items()}
        labelled = set()
        if precedent is None:  # otherwise the model's columns are already numbers or text
            labelled = self._wholly_labelled().difference(Names(list(types)).resolve_all("--codes", settings.codes))
        types |= dict.fromkeys(labelled, pa.dictionary(pa.int32(), pa.string()))
        super().__init__(stream.file, pa.schema(types), settings, precedent)
        self.labelled = labelled

    def _read(self, **options: Any) -> tuple[dict[str, Sequence[Any]], Any]:
        import pyreadstat

        faults = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError
        with reporting_damage(self.file, f"{self._program} data", *faults), warnings.catch_warnings(action="ignore"):
            self._source.seek(0)
            read = getattr(pyreadstat, self._function)
            return read(self._source, encoding=self._encoding, output_format="dict", **options)

    def _pieces(self, names: list[str], values: int) -> Iterator[tuple[range, dict[str, Sequence[Any]]]]:
        """Pieces of about this many values. Each is its rows, counted from 0, and its columns."""
        start, size = 0, max(values // len(names), 1)
        while wanted := min(size, self._max_rows - start if self._max_rows else size):
            progress.announce(f"Reading {self.file}")
            columns, _ = self._read(usecols=names, row_offset=start, row_limit=wanted)
            rows = range(start, start + len(columns[names[0]]))
            yield rows, columns
            if len(rows) < wanted:
                return
            start = rows.stop

    def _wholly_labelled(self) -> set[str]:
        """The columns in which every value has a label. Labels on only the ends of a scale leave it numeric."""
        names = set(self._labels)
        for _, columns in self._pieces(list(names), _SCANNED_VALUES) if names else ():
            names = {name for name in names if {*columns[name]} - {None, ""} <= self._labels[name].keys()}
            if not names:
                break
        return names

    def _batches(self, request: Request, span: None) -> Iterator[Batch]:
        names = self._requested(request)
        for rows, found in self._pieces(names or self._written_names[:1], self._values_at_once(request)):
            columns = [
                self._column(found.pop(name), name, called in request.keep_text, called not in request.unlabelled)
                for name, called in zip(names, request.columns.values(), strict=True)
            ]
            yield Batch(self.file, np.arange(rows.start, rows.stop) + 1, columns)

    def _values_at_once(self, request: Request) -> int:
        """The size of a piece. It is large, because a compressed file is read from its start for each."""
        return request.largest_piece // 8

    def buffer_bytes(self, request: Request) -> int:
        return _BYTES_PER_VALUE * self._values_at_once(request)

    def _column(self, values: Sequence[Any], name: str, keep_text: bool, takes_labels: bool) -> pa.Array:
        if keep_text and takes_labels and name in self._labels:
            labels = self._labels[name]
            return arrow.to_strings([labels.get(value) or written(value, self.style.decimal) for value in values])
        if name in self._floats and type_of(values) == pa.float64():
            return arrow.to_arrow(np.array(values, np.float32))
        return as_array(values, keep_text, self.style.decimal)


class StataReader(_ReadStatReader):
    _program, _function = "Stata", "read_dta"


class SpssReader(_ReadStatReader):
    _program, _function = "SPSS", "read_sav"


class SasReader(_ReadStatReader):
    _program = "SAS"

    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        self._function = "read_xport" if stream.peek(6).startswith(b"HEADER") else "read_sas7bdat"
        super().__init__(stream, settings, precedent)
