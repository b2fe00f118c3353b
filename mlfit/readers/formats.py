"""The table of formats. It imports no reader, so that --help can list them without loading NumPy."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    magic: bytes | None  # None for text
    options: frozenset[str]


_TEXT_OPTIONS = frozenset({"skip_rows", "encoding", "na"})
FORMATS = {
    "csv": Format("mlfit.readers.delimited:DelimitedReader", None, _TEXT_OPTIONS | {"delimiter", "header", "decimal"}),
    "libsvm": Format("mlfit.readers.libsvm:LibsvmReader", None, _TEXT_OPTIONS),
    "parquet": Format("mlfit.readers.parquet:ParquetReader", b"PAR1", frozenset({"na", "decimal"})),
    "xlsx": Format(
        "mlfit.readers.workbook:WorkbookReader", b"PK\3\4", frozenset({"skip_rows", "na", "header", "sheet"})
    ),
}
