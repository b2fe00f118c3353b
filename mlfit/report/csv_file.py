"""Predictions and traces as CSV. Cells are quoted only where they must be, and are never formulas."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.families.family import Labels
from mlfit.fitting.predict import Column
from mlfit.fitting.result import Run
from mlfit.output import replacing
from mlfit.readers import arrow
from mlfit.readers.chunk import Text
from mlfit.readers.delimiters import PLAIN_NUMBER
from mlfit.report.safety import printable
from mlfit.solvers.monitor import Record

_FORMULA_START = r"^(?:\s*[=+\-@]|[\t\r])"  # a spreadsheet runs such a cell, unless it is just a number
_ONLY_SIGNS = r"[-+/ ]+"  # a class such as + or +/-, in which there is nothing to run


class PredictionWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._header, self._for_terminal = stream, b"", stream.isatty()

    def start(self, header: Sequence[str]) -> None:
        self._header = csv_line(header).encode()  # held back, so that a file refused at once leaves no output

    def render(self, columns: Sequence[Column]) -> memoryview:
        return _lines(list(map(_written, columns)))

    def write(self, rendered: memoryview | bytes) -> None:
        for data in (self._header, rendered):
            if self._for_terminal:
                data = "\n".join(map(printable, bytes(data).decode().split("\n"))).encode()
            self._stream.write(data)
        self._header = b""


def write_trace(path: str, runs: Sequence[Run], names_runs: bool) -> None:
    labels = ["method", "l2", "l1"] if names_runs else []
    has_rates = names_runs and any(run.setup.learning_rate for run in runs)
    with replacing(path) as stream:
        stream.write(csv_line([*labels, *Record._fields, *["learning_rate"] * has_rates]).encode())
        for run in runs:
            trace = run.solution.trace
            names = _cells(
                arrow.to_strings([run.solution.method, f"{run.strength.l2:.15g}", f"{run.strength.l1:.15g}"])
            )
            columns = [arrow.take(names, np.full(len(trace), index)) for index in range(len(labels))]
            columns += [arrow.to_arrow(np.array(values)).cast(pa.string()) for values in zip(*trace, strict=True)]
            if has_rates:
                rate = run.setup.learning_rate
                columns.append(arrow.to_strings([f"{rate:.15g}" if rate else ""] * len(trace)))
            stream.write(_lines(columns))


def _written(column: Column) -> pa.Array:
    if isinstance(column, Text):
        return arrow.take(_cells(column.spellings), column.codes)
    if isinstance(column, Labels):
        return arrow.take(_cells(arrow.to_strings(column.names)), column.codes)
    strings = arrow.to_arrow(column).cast(pa.string())
    return pc.replace_substring(strings, "nan", "") if np.isnan(column).any() else strings


def csv_line(cells: Sequence[str]) -> str:
    return ",".join(_cells(arrow.to_strings(cells)).to_pylist()) + "\n"


def _cells(strings: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(strings, _FORMULA_START)
    if is_formula.true_count:
        is_formula = pc.and_not(
            is_formula, pc.match_substring_regex(strings, f"^(?:{PLAIN_NUMBER.pattern}|{_ONLY_SIGNS})$")
        )
        strings = pc.if_else(is_formula, _joined(["'", strings]), strings)
    needs_quotes = pc.match_substring_regex(strings, '[,;\t"\r\n]')
    if needs_quotes.true_count:
        strings = pc.if_else(needs_quotes, _joined(['"', pc.replace_substring(strings, '"', '""'), '"']), strings)
    return strings


def _joined(parts: Sequence[str | pa.Array]) -> pa.Array:
    arguments = [arrow.text_scalar(part) if isinstance(part, str) else part for part in [*parts, ""]]
    return pc.binary_join_element_wise(*arguments)


def _lines(columns: Sequence[pa.Array]) -> memoryview:
    parts = [part for column in columns for part in (column, ",")]
    return arrow.bytes_of(_joined([*parts[:-1], "\n"]))
