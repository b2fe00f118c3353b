"""A term makes some of a model's columns from a chunk. It knows nothing of other terms, of files or of solvers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask
from mlfit.dataset.levels import Levels
from mlfit.matrices.entries import Entries
from mlfit.readers.chunk import Chunk


class Remark(NamedTuple):
    """Something about new rows that had to be worked around."""

    kind: str  # unseen or filled
    column: str  # or nothing, for LIBSVM's features


class Inputs:
    """A chunk as terms read it: with the gaps in its numbers filled, and a record of what was worked around."""

    def __init__(self, chunk: Chunk, means: Mapping[str, float]) -> None:
        self.chunk, self._means = chunk, means
        self.remarks: Counter[Remark] = Counter()
        self.remarked_rows: dict[str, Mask] = {}  # by kind

    def numbers(self, names: Sequence[str]) -> Floats:
        """A row for each name."""
        numbers = self.chunk.columns(names)
        if set(self.chunk.incomplete).isdisjoint(names):
            return numbers
        gaps = np.isnan(numbers)
        for index in np.flatnonzero(gaps.any(axis=1)).tolist():
            self.remark("filled", names[index], gaps[index])
        return np.where(gaps, np.array([self._means[name] for name in names])[:, None], numbers)

    def remark(self, kind: str, column: str, counts: Ints | Mask) -> None:
        """`counts` has a value for each row. Several terms may make the same remark."""
        if count := int(counts.sum()):
            self.remarks[Remark(kind, column)] = count
            self.remarked_rows[kind] = self.remarked_rows.get(kind, False) | (counts > 0)


class SparseColumns(NamedTuple):
    entries: Entries
    averaged: Mask | None = None  # rows without entries, which take `averages` in every column
    averages: Sequence[float] = ()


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
        """Some names, if the term is so wide that making them all would cost more than they are worth."""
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
        """A row for each of its columns."""

    def offset(self, inputs: Inputs) -> Floats | None:
        """What it adds to each score, with no coefficient."""
        return None


class SparseTerm(Term):
    @abstractmethod
    def columns(self, inputs: Inputs) -> SparseColumns: ...

    @abstractmethod
    def count_entries(self, chunk: Chunk) -> int:
        """Roughly, and without making them."""

    def to_array(self, inputs: Inputs) -> Floats:
        entries, averaged, averages = self.columns(inputs)
        array = entries.to_columns(self.width)
        if averaged is not None:
            array[:, averaged] = np.array(averages)[:, None]
        return array
