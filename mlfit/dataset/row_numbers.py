"""Columns that only number the rows. Fitted, they tell a model how the file was sorted."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from mlfit.arrays import Floats
from mlfit.execution.source import Source
from mlfit.readers.chunk import Chunk

_ROWS_EXAMINED = 100_000
_FEWEST_ROWS = 3
_LEAST_DENSITY = 0.25  # the share of a count's values that are still there when rows have been removed
_LEAST_CHANCE = 0.001

_IDENTIFIER = re.compile(r"(.* )?(row)?id|id .*|(row ?)names?|unnamed \d+( \d+)?")
# A word for a count must stand alone or follow a word for a row, since `week no` and `atomic number` are features.
_ROW = "row|line|obs|observation|case|record|entry|item|sample|subject|patient|respondent|serial|seq|sequence|lfd"
_COUNT = "index|idx|no|nr|nro|num|number|numero|#"
_COUNTER = re.compile(f"(({_ROW}|s[lr]?) ?)?({_COUNT})|{_ROW}|instant")


def find_row_numbers(chunks: Source[Chunk], names: Sequence[str]) -> list[str]:
    """The columns that are named like row numbers, and whose values are whole and distinct within each file."""
    words = {name: _words(name) for name in names}
    names = [name for name in names if _IDENTIFIER.fullmatch(words[name]) or _COUNTER.fullmatch(words[name])]
    if not names or (starts := [0, *accumulate(chunks.collect(lambda chunk: chunk.rows))])[-1] < _FEWEST_ROWS:
        return []

    def first_rows(index: int, chunk: Chunk) -> tuple[str, Floats]:
        return chunk.file, chunk.take(slice(max(_ROWS_EXAMINED - starts[index], 0))).columns(names).copy()

    files: dict[str, list[Floats]] = {}
    for file, values in chunks.map_indexed(first_rows).collect(lambda found: found):
        files.setdefault(file, []).append(values)
    columns = zip(names, *map(np.hstack, files.values()), strict=True)
    return [
        name
        for name, *parts in columns
        if all(map(_are_distinct_and_whole, parts))
        and (_IDENTIFIER.fullmatch(words[name]) or _is_a_count(np.concatenate(parts), starts[-1]))
    ]


def _words(name: str) -> str:
    """PassengerId, passenger_id and Passenger ID are all 'passenger id'."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_a_count(values: Floats, rows: int) -> bool:
    """Whether distinct whole numbers are dense enough to count rows, unlike a price index or a level of NO gas."""
    if np.ptp(values) < rows:
        return True
    # As in the birthday problem, n draws from 1 to m all differ with a chance of about exp(-n^2 / 2m).
    may_be_chance = (np.diff(values) < 0).any() and np.exp(-(rows**2) / (2 * values.max())) > _LEAST_CHANCE
    return bool(values.min() >= 0 and _LEAST_DENSITY * values.max() < rows and not may_be_chance)


def _are_distinct_and_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all() and np.diff(np.sort(values)).all())
