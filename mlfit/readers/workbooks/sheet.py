"""The cells of a worksheet, as the text that they would have in a tab-separated file."""

import datetime
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import orjson
from python_calamine import CellError

from mlfit.readers.delimiters import PLAIN_NUMBER

UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that has no stored value

_JSON_STRING = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")')
_JSON_TO_TSV = [(b"],[", b",\n"), (b".0,", b","), (b",\n", b"\n"), (b",", b"\t")]
_JSON_WORDS = [(b"null", b""), (b"true", b"TRUE"), (b"false", b"FALSE")]
_BAND_CELLS = 1 << 16


class Merge(NamedTuple):
    """A cell that spans rows. All count from 0."""

    column: int
    first_row: int
    last_row: int


def fill_merged_cells(rows: list[list[Any]], merges: Iterable[Merge]) -> None:
    """Copies a merged cell's value, which only its first row stores, to its other rows."""
    top = next((row for row in rows if len(row) - row.count(None) > 1), [])
    has_numbers = any(PLAIN_NUMBER.fullmatch(str(cell)) for cell in top)
    header = None if has_numbers else top  # whose names are merged only for the look
    for column, first, last in merges:
        spanned = rows[first : last + 1]
        if spanned and spanned[0] is not header and column < len(spanned[0]):
            for row in (row for row in spanned[1:] if row.count(None) < len(row)):
                row[column] = spanned[0][column]


def as_text(rows: list[list[Any]], decimal: str) -> bytes:
    """Tab-separated text, made by way of JSON, as orjson writes numbers ten times as fast as the csv module does."""
    cell, band = cache(_tsv_cell), 1 + _BAND_CELLS // max(max(map(len, rows), default=0), 1)
    lines = []
    for start in range(0, len(rows), band):
        json = orjson.dumps(rows[start : start + band], _plain, orjson.OPT_PASSTHROUGH_DATETIME)
        parts = _JSON_STRING.split(json[2:-1] + b",[")
        around_strings = b"\0".join(parts[::2])
        for old, new in [*_JSON_TO_TSV, *_JSON_WORDS, (b".", decimal.encode())]:
            around_strings = around_strings.replace(old, new)
        parts[::2], parts[1::2] = around_strings.split(b"\0"), map(cell, parts[1::2])
        lines.append(b"".join(parts))
    return b"".join(lines)


def _tsv_cell(json_string: bytes) -> bytes:
    text: bytes = orjson.loads(json_string).encode()
    return b'"%s"' % text.replace(b'"', b'""') if re.search(rb'["\t\r\n]', text) else text


def _plain(value: object) -> str | float:
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.value if isinstance(value, CellError) else str(value)
