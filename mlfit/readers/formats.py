"""The table of formats. It imports no reader, so that --help can list them without loading NumPy."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    magic: bytes | None  # None for text
    options: frozenset[str]


_TEXT_OPTIONS = frozenset({"skip_rows", "encoding", "na"})
_TABLE_OPTIONS = frozenset({"header", "header_rows", "max_rows"})
FORMATS = {
    "csv": Format(
        "mlfit.readers.delimited:DelimitedReader",
        None,
        _TEXT_OPTIONS | _TABLE_OPTIONS | {"delimiter", "decimal", "no_quotes"},
    ),
    "libsvm": Format("mlfit.readers.libsvm:LibsvmReader", None, _TEXT_OPTIONS),
    "parquet": Format("mlfit.readers.parquet:ParquetReader", b"PAR1", frozenset({"na", "decimal"})),
    "xlsx": Format("mlfit.readers.workbook:WorkbookReader", b"PK\3\4", _TABLE_OPTIONS | {"skip_rows", "na", "sheet"}),
}
