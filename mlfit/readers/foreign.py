"""Files that mlfit does not read, so that each can be refused as what it is."""

import re

from mlfit.errors import DataError, place
from mlfit.readers.formats import SIGNATURE_BYTES
from mlfit.readers.stream import Stream

_SAVE = "Save the table as CSV or Parquet."
_UNPACK = "Unpack it, and give the table's own file."
_BINARY = [
    (rb"%PDF-", "a PDF document", _SAVE),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", "an image", _SAVE),
    (rb"SQLite format 3\0", "an SQLite database", _SAVE),
    (rb".{8}DUCK.\0", "a DuckDB database", _SAVE),
    (rb"\0\x01\0\0Standard (?:Jet|ACE)", "an Access database", _SAVE),
    (rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]", "an R data file", "In R, save the table with write.csv."),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _SAVE),
    (rb"\x89HDF\r\n", "an HDF5 file", _SAVE),
    (rb"CDF[\x01\x02\x05]\0", "a NetCDF file", _SAVE),
    (rb"\x93NUMPY", "a NumPy array", _SAVE),
    (rb"\x80[\x02-\x05]", "a Python pickle", _SAVE),
    (rb"Obj\x01", "an Avro file", _SAVE),
    (rb"ORC.{0,32}\0", "an ORC file", _SAVE),
    (rb"FEA1\0", "a Feather file of version 1", "Save it again, as Feather version 2 or Parquet."),
    (rb"\*\*COMPRESSED\*\*", "a SAS CPORT file", "In SAS, save it as sas7bdat or XPORT."),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"\x04\x22\x4d\x18|\x1f\x9d", "compressed with lz4 or compress", _UNPACK),
]
_TEXT = [
    (rb"(?i)\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|table|meta)\b", "an HTML page", _SAVE),
    (rb"\s*<\?xml\s", "an XML document", _SAVE),
    (rb"\{\\rtf", "an RTF document", _SAVE),
    (
        rb"\s*(?:\[\s*[{\[]|[{\[][ \t\r]*\n|\[[^\n\]]*,[^\n\]]*\]\s*\Z)",
        "a JSON document",
        "Save it as JSON lines, with one row's object on each line. For a list of rows: jq -c '.[]'",
    ),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    (rb".{200,464}SPSSPORT", "an SPSS portable file", "Save it as sav or CSV."),
]
_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def refuse_binary(stream: Stream) -> None:
    start = stream.peek(SIGNATURE_BYTES)
    _refuse(stream.file, start, _BINARY)
    if b"\0" in start and _has_controls(start[:256].decode("latin-1")) and not _is_text(start):
        raise DataError(f"{stream.file}: this is neither text nor in a format that mlfit reads. {_SAVE}")


def refuse_nul(stream: Stream) -> None:
    """In the first lines of decoded text. UTF-16 and UTF-32 are left to the stream, which asks for --encoding."""
    start = stream.peek(SIGNATURE_BYTES)
    if (position := start.find(b"\0")) >= 0 and not _is_wide_text(start):
        where = place(stream.file, stream.line + start.count(b"\n", 0, position))
        raise DataError(f"{where}: this line has a NUL byte, so the file may be damaged. Mend it, or export it again.")


def refuse_document(stream: Stream) -> None:
    _refuse(stream.file, stream.peek(SIGNATURE_BYTES), _TEXT)


def _refuse(file: str, start: bytes, kinds: list[tuple[bytes, str, str]]) -> None:
    for signature, kind, advice in kinds:
        if re.match(signature, start, re.DOTALL):
            raise DataError(f"{file}: this is {kind}, which mlfit does not read. {advice}")


def _has_controls(text: str) -> bool:
    return bool(re.search(r"[\0-\x08]", text))


def _is_text(start: bytes) -> bool:
    """Whether bytes that include NULs are lines of text in every other way."""
    return _is_wide_text(start) or (b"\n" in start and not _has_controls(start.replace(b"\0", b"").decode("latin-1")))


def _is_wide_text(start: bytes) -> bool:
    """Whether this is text in UTF-16 or UTF-32, where NUL bytes are usual."""
    texts = (start.decode(encoding, "ignore") for encoding in _WIDE_ENCODINGS)
    return any(re.search(r"^\ufeff|[\r\n]", text) and not _has_controls(text) and _has_ascii(text) for text in texts)


def _has_ascii(text: str) -> bool:
    """A table has digits and delimiters, whatever its language. One random pair of bytes in 512 is ASCII."""
    return 50 * len(text.encode("ascii", "ignore")) > len(text)
