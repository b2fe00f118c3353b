"""A term makes some of a model's columns from a chunk. It knows nothing of other terms, of files or of solvers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats, Ints, Mask, along_rows
from mlfit.dataset.levels import Levels
from mlfit.matrices.entries import Entries, starts_of
from mlfit.readers.chunk import Chunk
from mlfit.terms.sql_inputs import SqlInputs

Subject = Literal["values", "cells", "words"]  # a cell is a combination of levels


class Remark(NamedTuple):
    """Something about new rows that had to be worked around."""

    kind: str  # unseen or filled
    column: str  # empty for LIBSVM's features
    of: Subject


class Inputs:
    """A chunk as terms read it: with the gaps in its numbers filled, and a record of what was worked around."""

    def __init__(self, chunk: Chunk, means: Mapping[str, float]) -> None:
        self.chunk, self._means = chunk, means
        self.remarks: Counter[Remark] = Counter()
        self.remarked_rows: dict[str, Mask] = {}  # by kind

    def numbers(self, names: Sequence[str]) -> Floats:
        """The columns with their gaps filled, as a row for each name."""
        numbers = self.chunk.columns(names)
        if set(self.chunk.incomplete).isdisjoint(names):
            return numbers
        gaps = np.isnan(numbers)
        for index in np.flatnonzero(gaps.any(axis=1)).tolist():
            self.remark("filled", names[index], gaps[index])
        return np.where(gaps, np.array([self._means[name] for name in names])[:, None], numbers)

    def remark(self, kind: str, column: str, counts: Ints | Mask, of: Subject = "values") -> None:
        """Records unseen or filled values. `counts` has one for each row. Several terms may make the same remark."""
        if count := int(counts.sum()):
            self.remarks[Remark(kind, column, of)] = count
            self.remarked_rows[kind] = self.remarked_rows.get(kind, False) | (counts > 0)


class Blend(NamedTuple):
    """Rows whose values are spread over many columns, such as an unseen level's, held without an entry for each.

    The keys of its entries are mixtures of the columns. Every column is in one mixture, with a weight.
    """

    entries: Entries
    mixtures: Ints
    weights: Floats

    def spread(self) -> Entries:
        order = np.argsort(self.mixtures, kind="stable")
        chosen = Entries(starts_of(np.bincount(self.mixtures)), order, self.weights[order]).take(self.entries.keys)
        values = chosen.values() * np.repeat(self.entries.values(), np.diff(chosen.starts))
        return Entries(chosen.starts[self.entries.starts], chosen.keys, values)

    def add_times(self, theta: Floats, scores: Floats) -> None:
        mixed, entries = np.zeros_like(theta), self.entries
        np.add.at(mixed, self.mixtures, along_rows(self.weights, theta) * theta)
        rows = np.repeat(np.arange(entries.rows), np.diff(entries.starts))
        np.add.at(scores, rows, along_rows(entries.values(), theta) * mixed[entries.keys])


class SparseColumns(NamedTuple):
    entries: Entries
    blends: Sequence[Blend] = ()


class Term(ABC):
    """Each kind is a frozen dataclass, whose fields are its saved form."""

    kind: ClassVar[str]  # in the table of terms

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        """The columns that it takes as numbers, and those that it takes as text."""

    def names_at(self, positions: Ints) -> list[str] | None:
        """The names at these positions, or None. Only a very wide term makes its names on request."""
        return None

    @property
    def label(self) -> str | None:
        """A name for all its coefficients, if they are one thing to a reader and are tested together."""
        return None

    def free(self, is_penalised: bool) -> Mask:
        """The columns that get a coefficient. The others are held at zero."""
        return np.ones(self.width, bool)

    def references(self) -> dict[str, str]:
        """Without a penalty, the level of each column that the others are measured against."""
        return {}

    def factors(self) -> Sequence[Levels]:
        """The levels of each text column that it reads as labels."""
        return ()

    def steps(self) -> Sequence[str]:
        """The numeric columns in which it jumps, and so has no derivative."""
        return ()

    def ranks(self, positions: Mapping[str, int]) -> Ints:
        """Where its columns go in a list that follows the file, whose columns have these positions."""
        return np.full(self.width, len(positions))

    @abstractmethod
    def to_array(self, inputs: Inputs) -> Floats:
        """The term's values, with a row for each of its columns."""

    def offset(self, inputs: Inputs) -> Floats | None:
        """What it adds to each score, with no coefficient."""
        return None

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        raise sql.InexpressibleError

    def sql_score(self, inputs: SqlInputs, theta: Floats) -> list[str]:
        """The addends that the term contributes to a score, given its coefficients."""
        return [f"{sql.number(its)} * {column}" for its, column in zip(theta, self.sql_columns(inputs), strict=True)]


class SparseTerm(Term):
    @abstractmethod
    def columns(self, inputs: Inputs) -> SparseColumns: ...

    @abstractmethod
    def count_entries(self, chunk: Chunk) -> int:
        """An estimate of the number of entries, which does not make them."""

    def to_array(self, inputs: Inputs) -> Floats:
        entries, blends = self.columns(inputs)
        return sum((blend.spread().to_columns(self.width) for blend in blends), entries.to_columns(self.width))
