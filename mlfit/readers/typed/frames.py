"""What pandas needs beyond Arrow's interface, whether its frame is in memory or in a file. It is never imported."""

import sys
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.readers import arrow

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
# pandas spelled these in capitals before version 2.2.
_NUMPY_UNITS = {"min": "m", "T": "m", "H": "h", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


class PandasFields(NamedTuple):
    """What pandas records in a schema's metadata, by the names of the fields."""

    row_names: set[str]
    categories: set[str]  # Parquet stores a category of numbers as plain numbers
    periods: dict[str, str]  # the frequency of each

    @staticmethod
    def of(schema: pa.Schema) -> "PandasFields":
        metadata = schema.pandas_metadata or {}
        columns = {column.get("field_name"): column for column in metadata.get("columns", ())}
        integers = {field.name for field in schema if pa.types.is_int64(_storage_type(field.type))}
        dtypes = {name: str(column.get("numpy_type")) for name, column in columns.items() if name in integers}
        return PandasFields(
            {name for name in metadata.get("index_columns", ()) if isinstance(name, str)},
            {name for name, column in columns.items() if column.get("pandas_type") == "categorical"},
            {name: dtype[len("period[") : -1] for name, dtype in dtypes.items() if dtype.startswith("period[")},
        )


def _storage_type(kind: pa.DataType) -> pa.DataType:
    return getattr(kind, "storage_type", kind)


def period_starts(periods: pa.Array, frequency: str) -> pa.Array:
    """The time at which each period starts. pandas stores its number, counted from about 1970.

    A frequency such as Q-MAR or W-FRI names the month in which the year ends, or the day on which the week does.
    """
    periods = getattr(periods, "storage", periods)
    numbers = np.where(arrow.to_mask(periods.is_valid()), arrow.to_numpy(periods), 0)
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        starts = (_MONTHS_IN[unit] * numbers + _MONTHS.index(end or "DEC") - 11).astype("datetime64[M]")
    elif unit == "W":
        starts = np.datetime64("1969-12-22") + 7 * numbers + (_WEEKDAYS.index(end) + 1) % 7
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), numbers)
    else:
        starts = numbers.astype(f"datetime64[{_NUMPY_UNITS.get(unit, unit)}]")
    starts = starts.astype(np.promote_types(starts.dtype, "datetime64[s]"))
    times = arrow.to_arrow(starts.view(np.int64)).cast(pa.from_numpy_dtype(starts.dtype))
    return pc.if_else(periods.is_valid(), times, pa.nulls(1, times.type)[0])


def open_table(table: Any) -> pa.RecordBatchReader:
    """pandas fails to convert a whole frame if one column has no Arrow type, as one of numbers and words has none.

    Such a column is replaced by a nested one, which is refused only if it is used.
    """
    try:
        return pa.RecordBatchReader.from_stream(table)
    except _CONVERSION_ERRORS:
        if not ((pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame)):
            raise
    frame, nested = table.copy(deep=False), pandas.arrays.ArrowExtensionArray(pa.nulls(len(table), pa.list_(pa.null())))
    for position, (_, column) in enumerate(table.items()):
        try:
            pa.array(column)
        except _CONVERSION_ERRORS:
            frame.isetitem(position, nested)
    return pa.RecordBatchReader.from_stream(frame)
