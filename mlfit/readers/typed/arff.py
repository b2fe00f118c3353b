"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import arff
import pyarrow as pa

from mlfit.errors import DataError, place, quoted
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import Stream, not_text
from mlfit.readers.typed.batches import Batch, BatchReader
from mlfit.readers.typed.records import as_array, in_pieces
from mlfit.settings import FileSettings

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LEVEL = rf"""\s*+(?:{_QUOTED}|[^\s,{{}}'"]++)\s*+"""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(?:(numeric|real|integer)|(string|date)|(\{{{_LEVEL}(?:,{_LEVEL})*+\}}))"
)
_VALUE = re.compile(rf"%.*|({_QUOTED}|[^\s,%]+)")  # Weka parts values at any run of commas and spaces
_FAULTS: dict[type[Exception], str] = {
    arff.BadDataFormat: "this row does not have a value for each attribute",
    arff.BadNominalValue: "this row has a value that its attribute does not declare",
    arff.BadNumericalValue: "this row has something other than a number for a numeric attribute",
    arff.BadAttributeName: "an earlier attribute has this name",
}


class ArffReader(BatchReader):
    def __init__(
        self, stream: Stream, settings: FileSettings, precedent: Precedent | None, sibling: Reader | None = None
    ) -> None:
        self.file, self._stream = stream.file, stream
        with self._reporting_faults():
            loaded = arff.load(self._lines(), return_type=arff.DENSE_GEN)
        self._rows = loaded["data"]
        types = {"NUMERIC": pa.float64(), "STRING": pa.string()}
        nominal = pa.dictionary(pa.int32(), pa.string())
        schema = pa.schema([(name, types.get(str(kind), nominal)) for name, kind in loaded["attributes"]])
        super().__init__(stream.file, schema, settings, precedent)

    def _lines(self) -> Iterator[str]:
        """The library knows no dates, truncates integers where Weka does not, and is stricter about separators."""
        lines = (line.decode().strip() for line in self._stream.lines())
        for line in lines:
            if found := _ATTRIBUTE.match(line):
                yield f"@attribute {found[1]} {found[4] or ('numeric' if found[2] else 'string')}"
            elif line.lower().startswith("@attribute"):
                where = place(self.file, self._stream.line - 1)
                raise DataError(f"{where}: {quoted(line)} is not a numeric, nominal, string or date attribute.")
            else:
                yield "@relation table" if line.lower().startswith("@relation") else line
            if line.lower().startswith("@data"):
                break
        for line in lines:
            yield line if line.startswith("{") else ",".join(filter(None, _VALUE.findall(line)))

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise not_text(self.file, self._stream.line - 1) from error
        except (arff.ArffException, ValueError, KeyError) as error:
            fault = _FAULTS.get(type(error), "this is not valid ARFF")
            raise DataError(f"{place(self.file, self._stream.line - 1)}: {fault}.") from error

    def _batches(self, request: Request, span: None) -> Iterator[Batch]:
        with self._reporting_faults():
            for lines, rows in in_pieces(self._first_rows(self._rows), self._stream, request):
                values = list(zip(*rows, strict=True))
                columns = [
                    as_array(values[at], name in request.keep_text, self.style.decimal)
                    for at, name in request.columns.items()
                ]
                yield Batch(self.file, lines, columns)
