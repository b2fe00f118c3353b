"""The distinct values of a text column, and the rule by which spellings match them."""

import math
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa

from mlfit.arrays import Ints
from mlfit.dataset.tally import Counts
from mlfit.errors import DataError, listed, quoted
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.cells import GAP_CELLS, any_of, clean, is_gap_cell, tidied
from mlfit.readers.chunk import Chunk

MISSING = "(missing)"
UNSEEN, GAP, AMBIGUOUS = -1, -2, -3
CAPITAL_CODE = "(?-i:[A-Z]{2})"

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Levels:
    column: str
    names: tuple[str, ...]
    shares: tuple[float, ...]  # of the training rows, by weight
    exact: bool  # letter case counts

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.names) or (self.names and not abs(sum(self.shares) - 1) < 1e-6):
            raise ValueError("the shares of some levels do not add up to 1")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {name.casefold(): position for position, name in enumerate(self.names)}

    @cached_property
    def numbers(self) -> dict[Decimal, int]:
        """The position of each level that is a number, by its value. UNSEEN if two levels spell the same one."""
        found: dict[Decimal, int] = {}
        for position, name in enumerate(self.names):
            if _NUMBER.fullmatch(name):
                found[Decimal(name)] = UNSEEN if Decimal(name) in found else position
        return found

    @property
    def gap_marks(self) -> list[str]:
        """The levels that probably mark gaps."""
        marks = [name for name in self.names if is_gap_cell(name) or name.casefold() == MISSING]
        if "NA" in marks and is_na_a_code(*count_codes(arrow.to_strings(self.names), [MISSING])):
            marks.remove("NA")
        return marks

    def with_last(self, last: Container[str]) -> "Levels":
        order = sorted(range(len(self.names)), key=lambda position: self.names[position] in last)
        names, shares = (tuple(values[position] for position in order) for values in (self.names, self.shares))
        return Levels(self.column, names, shares, self.exact)  # type: ignore[arg-type]

    def find(self, spelling: str) -> int:
        name = clean(spelling) or MISSING
        if (position := self._positions.get(name)) is not None:
            return position
        if _NUMBER.fullmatch(name):
            return self.numbers.get(Decimal(name), UNSEEN)
        return self.find_folded(name)

    def find_folded(self, name: str) -> int:
        """The position of the level that differs from this name only in letter case, or UNSEEN, or AMBIGUOUS."""
        if self.exact or (position := self._folded.get(name.casefold())) is None:
            return UNSEEN
        return AMBIGUOUS if is_short_code(name.casefold(), self._folded) else position

    def codes(self, chunk: Chunk) -> Ints:
        """Each row's position among the levels, or UNSEEN, or GAP."""
        text, known = chunk.texts[self.column], self._positions
        found = [known[word] if word in known else self.find(word) for word in text.spellings.to_pylist()]
        codes = np.array(found, np.int32)[text.codes]
        if chunk.style.na:
            codes[text.is_any_of(chunk.style.na)] = GAP
        for row in np.flatnonzero(codes == AMBIGUOUS)[:1]:
            spelling = clean(text.cell(row))
            raise ambiguous_case(
                chunk.place(row, self.column), [spelling, self.names[self._folded[spelling.casefold()]]]
            )
        return codes


def count_codes(spellings: pa.Array, other_gaps: Sequence[str]) -> tuple[int, int]:
    """Of the spellings that mark no gap, how many are two-letter capital codes, and how many are not."""
    spellings = tidied(spellings)
    is_code = arrow.matches(spellings, CAPITAL_CODE)[~arrow.matches(spellings, any_of([*GAP_CELLS, *other_gaps]))]
    return int(is_code.sum()), int((~is_code).sum())


def is_na_a_code(codes: int, others: int) -> bool:
    """Among nothing but two-letter capital codes, NA is Namibia or North America, and no gap."""
    return codes > 0 and not others


def learn_levels(
    column: str, counts: Counts, exact: bool, gap_words: Sequence[str], file: str
) -> tuple[Levels, list[float], list[Note]]:
    """The levels in order, the rows of each, and a note on any spellings that were merged."""
    gaps = {clean(word).casefold() for word in gap_words}
    spellings: dict[str, dict[str, float]] = {}
    rows: dict[str, float] = {}
    for written, count, weight in zip(
        counts.values.to_pylist(), counts.rows.tolist(), counts.weights.tolist(), strict=True
    ):
        if (name := clean(written)).casefold() in gaps:
            continue
        name = name or MISSING
        key = name if exact else name.casefold()
        group = spellings.setdefault(key, {})
        group[name] = group.get(name, 0.0) + weight
        rows[key] = rows.get(key, 0.0) + count

    merged = [group for group in spellings.values() if len(group) > 1]
    for key, group in spellings.items():
        if len(group) > 1 and is_short_code(key, spellings):
            raise ambiguous_case(f"{file}, column {quoted(column)}", sorted(group))
    commonest = {key: max(sorted(group), key=group.__getitem__) for key, group in spellings.items()}
    order = sorted(spellings, key=lambda key: _sort_key(commonest[key]))
    weights = [sum(spellings[key].values()) for key in order]
    total = sum(weights)
    levels = Levels(column, tuple(commonest[key] for key in order), tuple(weight / total for weight in weights), exact)
    message = f"{column}: merged the spellings of {len(merged)} of its values: {listed(map('/'.join, merged), 4)}."
    return levels, [rows[key] for key in order], [Note("merged", message, (column,))] if merged else []


def _sort_key(name: str) -> tuple[bool, float, str]:
    try:
        value = float(name)
    except ValueError:
        value = math.inf
    return name == MISSING, value if math.isfinite(value) else math.inf, name


def is_short_code(folded: str, all_folded: Container[str]) -> bool:
    """Whether letter case may matter, as in the genotypes Aa and aa. Beside a yes, No and no are one word."""
    return len(folded) <= 2 and folded.isascii() and folded.isalpha() and not (folded == "no" and "yes" in all_folded)


def ambiguous_case(where: str, spellings: Sequence[str]) -> DataError:
    return DataError(
        f"{where}: {' and '.join(map(quoted, spellings))} may be one code or different ones. "
        "Spell them alike, or keep them apart by fitting with --categorical."
    )
