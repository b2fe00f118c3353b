"""The table of formats. It imports no reader, so that --help can list them without loading NumPy."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mlfit.readers.stream import Stream

SIGNATURE_BYTES = 1 << 16  # comments may come first in a text format


class Format(NamedTuple):
    reader: str
    options: frozenset[str]
    is_text: bool
    recognises: Callable[["Stream"], bool] | None  # None where only the rows can show it


def _starts(pattern: bytes) -> Callable[["Stream"], bool]:
    return lambda stream: bool(re.match(pattern, stream.peek(SIGNATURE_BYTES)))


def _zip_with(part: str) -> Callable[["Stream"], bool]:
    return lambda stream: (
        any(re.fullmatch(part, name) for name in stream.archive.namelist()) if stream.archive else False
    )


def _text(reader: str, recognises: Callable[["Stream"], bool] | None, *options: str) -> Format:
    return _binary(reader, recognises, "skip_rows", "encoding", *options)._replace(is_text=True)


def _binary(reader: str, recognises: Callable[["Stream"], bool] | None, *options: str) -> Format:
    return Format(f"mlfit.readers.{reader}", frozenset({"na", "max_rows", *options}), False, recognises)


_NUMBERS = ("decimal", "flags")
_HEADER = ("header", "header_rows")
_SHEET = (*_HEADER, "skip_rows", "sheet", *_NUMBERS)
# Release 117 and later; or the release, the byte order and a 1: https://www.stata.com/help.cgi?dta_115
_STATA = rb"<stata_dta>|[\x68\x69\x6c\x6e\x6f\x71-\x73][\x01\x02]\x01"
# JSON has no comments. Looking past them lets the reader name the line.
_JSON_LINES = rb'(?:\s*+(?:#|//|```)[^\n]*+)*+\s*\{[ \t]*"[^\n]*"[ \t]*:'
_SAS = rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf|HEADER RECORD\*{7}LIB"

FORMATS = {
    "csv": _text("delimited.reader:DelimitedReader", None, *_HEADER, "delimiter", *_NUMBERS, "no_quotes"),
    "libsvm": _text("libsvm:LibsvmReader", None),
    "jsonl": _text("typed.jsonl:JsonLinesReader", _starts(_JSON_LINES), *_NUMBERS),
    "arff": _text("typed.arff:ArffReader", _starts(rb"(?i)(?:\s*+%[^\n]*+)*+\s*@relation\s")),
    "parquet": _binary("typed.parquet:ParquetReader", _starts(rb"PAR1"), *_NUMBERS),
    "arrow": _binary("typed.ipc:IpcReader", _starts(rb"ARROW1\0\0|\xff{4}[\0-\xff]{3}\0"), *_NUMBERS),
    "xlsx": _binary("workbooks.xlsx:XlsxReader", _zip_with(r"(?:xl/)?_rels/workbook\.xml\.rels"), *_SHEET),
    "xls": _binary("workbooks.reader:WorkbookReader", _starts(rb"\xd0\xcf\x11\xe0"), *_SHEET),
    "ods": _binary("workbooks.ods:OdsReader", _zip_with(r"META-INF/manifest\.xml"), *_SHEET),
    "stata": _binary("typed.readstat:StataReader", _starts(_STATA), *_NUMBERS, "encoding", "codes"),
    "spss": _binary("typed.readstat:SpssReader", _starts(rb"\$FL[23]"), *_NUMBERS, "encoding", "codes"),
    "sas": _binary("typed.readstat:SasReader", _starts(_SAS), *_NUMBERS, "encoding"),
}
