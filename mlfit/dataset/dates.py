"""Dates and times, read from the text of a column.

Cells of one shape, such as 0000-00-00, have their fields in the same places. So a pattern is matched once for each
shape, and the digits of all its cells are read together.
"""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Ints
from mlfit.dataset.date_layouts import DAY_FIRST, MONTH_FIRST, UNSETTLED, layouts, month_number
from mlfit.errors import DataError, quoted
from mlfit.execution.source import Source
from mlfit.matrices.entries import starts_of
from mlfit.readers import arrow
from mlfit.readers.cells import GAP_CELLS, any_of, tidied
from mlfit.readers.chunk import Chunk

SECONDS_IN_A_DAY = 86_400

_TO_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_NEEDS_AN_ORDER = r"(?:[a-z]+,? )?\d{1,2}[-/.]\d{1,2}[-/.]\d\d.*"
_FIRST_SHORT_YEAR = 1969  # as in POSIX strptime
_REMEDY = "Give --date-format, such as %d/%m/%Y or %m/%d/%Y."


class Moments(NamedTuple):
    """The date and time in each row of a column. NaN is a gap."""

    clock: Floats  # seconds since 1970, by the date and time as they are written
    utc_offset: Floats  # the seconds by which that clock is ahead of UTC, or 0 if no zone is written


def settle_date_format(chunks: Source[Chunk], column: str, given: str | None) -> str:
    """The column's format. All its cells together decide whether 01/02/2024 has its day or its month first."""
    if given is not None:
        layouts(given)
        return given
    shown = dict(reversed(chunks.sum(partial(_find_orders, column))))
    if DAY_FIRST in shown and MONTH_FIRST in shown:
        raise DataError(f"{shown[DAY_FIRST]} has its day first, but {shown[MONTH_FIRST]} has its month first.")
    if list(shown) == [UNSETTLED]:
        raise DataError(
            f"{shown[UNSETTLED]} may have its day or its month first, and no other cell settles it. {_REMEDY}"
        )
    return DAY_FIRST if DAY_FIRST in shown else MONTH_FIRST if MONTH_FIRST in shown else UNSETTLED


def to_days(chunk: Chunk, column: str, date_format: str) -> Floats:
    """Days since 1970 in UTC, with fractions. NaN is a gap."""
    clock, utc_offset = to_moments(chunk, column, date_format)
    return (clock - utc_offset) / SECONDS_IN_A_DAY


def to_moments(chunk: Chunk, column: str, date_format: str) -> Moments:
    text = chunk.texts[column]
    spellings = tidied(text.spellings)
    read = _read(spellings, date_format)
    if len(unread := np.flatnonzero(np.isnan(read[0]))):
        others, is_wrong = arrow.take(spellings, unread), np.zeros(len(spellings), bool)
        is_wrong[unread] = ~arrow.matches(others, any_of([*GAP_CELLS, *chunk.style.na]))
        if date_format == UNSETTLED:
            day_first, month_first = _read(others, DAY_FIRST), _read(others, MONTH_FIRST)
            read[:, unread] = np.where(day_first[0] == month_first[0], day_first, np.nan)
        for row in np.flatnonzero((is_wrong & np.isnan(read[0]))[text.codes])[:1]:
            how = "" if date_format == UNSETTLED else f" ({date_format})"
            raise DataError(f"{_cell(chunk, row, column)} cannot be read as a date{how}. {_REMEDY}")
    if chunk.style.na:
        read[0, arrow.matches(spellings, any_of(chunk.style.na))] = np.nan
    return Moments(*read[:, text.codes])


def days_of(text: str) -> float:
    """Days since 1970 of one unambiguous date, ignoring its time zone. NaN for any other text."""
    return float(_read(tidied(arrow.to_strings([text])), UNSETTLED)[0, 0]) / SECONDS_IN_A_DAY


def _cell(chunk: Chunk, row: int, column: str) -> str:
    return f"{chunk.place(row, column)}: {quoted(chunk.texts[column].cell(row))}"


def _find_orders(column: str, chunk: Chunk) -> list[tuple[str, str]]:
    """The first cell that can only have its day first, or only its month, and the first that reads both ways."""
    text = chunk.texts[column]
    spellings = tidied(text.spellings)
    if not arrow.matches(spellings, _NEEDS_AN_ORDER).any():
        return []
    day_first, month_first = (_read(spellings, order)[0] for order in (DAY_FIRST, MONTH_FIRST))
    kinds = {
        DAY_FIRST: ~np.isnan(day_first) & np.isnan(month_first),
        MONTH_FIRST: np.isnan(day_first) & ~np.isnan(month_first),
        UNSETTLED: np.abs(day_first - month_first) > 0,
    }
    firsts = [(kind, row) for kind, shows in kinds.items() for row in np.flatnonzero(shows[text.codes])[:1]]
    return [(kind, _cell(chunk, row, column)) for kind, row in firsts]


def _read(spellings: pa.Array, date_format: str) -> Floats:
    """A row for each field of Moments, with NaN for whatever is not a date."""
    read = np.full((len(Moments._fields), len(spellings)), np.nan)
    lowered = pc.utf8_lower(spellings)
    text, starts = bytes(arrow.bytes_of(lowered)), starts_of(arrow.to_numpy(pc.binary_length(lowered)))
    buffers = [None, pa.py_buffer(starts.astype(np.int32)), pa.py_buffer(text.translate(_TO_SHAPE))]
    shapes = pa.Array.from_buffers(pa.binary(), len(spellings), buffers).dictionary_encode()
    codes, patterns = arrow.to_numpy(shapes.indices), layouts(date_format)
    by_shape = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    for shape, cells in zip(shapes.dictionary.to_pylist(), by_shape, strict=False):
        if found := next(filter(None, (pattern.fullmatch(shape) for pattern in patterns)), None):
            read[:, cells] = _moments(found, np.frombuffer(text, np.uint8), starts[cells])
    return read


def _moments(found: re.Match[bytes], text: Ints, starts: Ints) -> tuple[Floats, Ints]:
    """The fields of Moments for the cells at `starts`, which all have the shape that was matched."""
    fields = {name: value for name, value in found.groupdict().items() if value}

    def number(name: str, otherwise: int = 0) -> Ints:
        value = np.full(len(starts), 0 if name in fields else otherwise, np.int64)
        for position in range(*found.span(name)) if name in fields else ():
            value = 10 * value + (text[position:][starts] - ord("0"))
        return value

    year, day = number("year", 1970), number("day", 1)
    month = number("month", month_number(fields["name"]) if "name" in fields else 1)
    if fields.get("year") == b"00":
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    hour, minute, second = number("hour"), number("minute"), number("second")
    months = 12 * (year - 1970) + month - 1
    earliest = months.min()
    first_days = np.arange(earliest, months.max() + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    days = first_days[months - earliest] + day - 1
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < first_days[months - earliest + 1])
    is_valid &= (minute < 60) & (second <= 60) & (3600 * hour + 60 * minute + second <= SECONDS_IN_A_DAY)
    if "half" in fields:
        is_valid &= hour <= 12
        hour = hour % 12 + 12 * (fields["half"] == b"pm")
    fraction = number("fraction") / 10 ** len(fields.get("fraction", b""))
    clock = SECONDS_IN_A_DAY * days + 3600 * hour + 60 * minute + second + fraction
    utc_offset = (3600 * number("zone_hour") + 60 * number("zone_minute")) * (-1 if fields.get("sign") == b"-" else 1)
    return np.where(is_valid, clock, np.nan), utc_offset
