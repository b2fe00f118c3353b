"""How a chunk becomes numbers: one rule for training, testing and predicting."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from mlfit.arrays import Floats, Ints, Mask
from mlfit.dataset.levels import Levels
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.matrices.block import Block
from mlfit.matrices.matrix import Matrix
from mlfit.readers.chunk import Chunk
from mlfit.terms.assembly import assemble, with_blends
from mlfit.terms.term import Inputs, SparseTerm, Term

INTERCEPT = "(intercept)"

_FEW_CELLS = 1 << 20  # dense costs less than importing SciPy
_DENSE_SHARE = 0.4  # about where a dense product overtakes SciPy's sparse one


@dataclass(frozen=True, eq=False)
class Encoder:
    """Theta holds the intercept and then each term's coefficients, with the dense terms before the sparse ones."""

    schema: Schema
    target: Target
    has_intercept: bool
    means: dict[str, float]  # of the numeric columns, which fill their gaps
    terms: tuple[Term, ...]
    order: Ints  # the positions in theta, as a reader should see them

    def __post_init__(self) -> None:
        if list(self.terms) != [*self._dense, *self._sparse] or list(self.means) != list(self.schema.numbers):
            raise ValueError("the terms or the means are out of order")

    @cached_property
    def _dense(self) -> list[Term]:
        return [term for term in self.terms if not isinstance(term, SparseTerm)]

    @cached_property
    def _sparse(self) -> list[SparseTerm]:
        return [term for term in self.terms if isinstance(term, SparseTerm)]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((term.width for term in self.terms), initial=1))

    @property
    def size(self) -> int:
        return self._starts[-1]

    @property
    def spans(self) -> list[tuple[Term, slice]]:
        return [(term, slice(start, start + term.width)) for term, start in zip(self.terms, self._starts, strict=False)]

    @cached_property
    def listed_names(self) -> list[list[str]]:
        """The intercept's, and each term's unless it makes them on request."""
        return [[INTERCEPT], *(term.names() if term.names_at(np.arange(0)) is None else [] for term in self.terms)]

    def names_at(self, positions: Ints) -> list[str]:
        names = np.empty(len(positions), object)
        owners = np.searchsorted(self._starts, positions, side="right")
        for owner in np.flatnonzero(np.bincount(owners)).tolist():
            within, listed = positions[owners == owner] - [0, *self._starts][owner], self.listed_names[owner]
            found = [listed[index] for index in within.tolist()] if listed else self.terms[owner - 1].names_at(within)
            names[owners == owner] = found
        return names.tolist()

    def name(self, position: int) -> str:
        return self.names_at(np.array([position]))[0]

    def free(self, is_penalised: bool) -> Mask:
        """The coefficients that a fit has."""
        return np.concatenate([[self.has_intercept], *(term.free(is_penalised) for term in self.terms)])

    def references(self) -> dict[str, str]:
        return {column: level for term in self.terms for column, level in term.references().items()}

    def has_columns_of(self, other: "Encoder") -> bool:
        """Whether the two make the same numbers of any row that has no gap and no unseen level."""
        return _encode_alike(self.terms, other.terms)

    def count_entries(self, chunk: Chunk) -> int:
        return sum(term.count_entries(chunk) for term in self._sparse)

    @property
    def dense_width(self) -> int:
        return sum(term.width for term in self._dense)

    def is_sparse(self, rows: int, entries: int, for_few_passes: bool = False) -> bool:
        """Whether this many rows, whose sparse terms have this many entries, are better stored as sparse."""
        cells = rows * (self.size - 1 - self.dense_width)
        return cells > _FEW_CELLS * (5 if for_few_passes else 1) and entries < _DENSE_SHARE * cells

    def is_chunk_sparse(self, chunk: Chunk) -> bool:
        return self.is_sparse(chunk.rows, self.count_entries(chunk))

    def inputs(self, chunk: Chunk) -> Inputs:
        return Inputs(chunk, self.means)

    def _arrays(self, inputs: Inputs) -> list[Floats]:
        return [term.to_array(inputs) for term in self._dense if term.width]

    def features(self, inputs: Inputs, as_sparse: bool) -> Matrix:
        sparse = [(with_blends(term.columns(inputs)), term.width) for term in self._sparse]
        return assemble(inputs.chunk.rows, self._arrays(inputs), sparse, as_sparse)

    def block(self, chunk: Chunk, as_sparse: bool) -> Block:
        copies, trials = self.schema.row_weights(chunk), self.schema.row_trials(chunk)
        weights = copies if trials is None else trials if copies is None else copies * trials
        features = self.features(self.inputs(chunk), as_sparse)
        return Block(features, self.target.encode(chunk), weights, copies, self.schema.row_offsets(chunk), trials)

    def times(self, inputs: Inputs, theta: Floats) -> Floats:
        """The features times theta. Unlike `features`, it needs no entry for every level of an unseen one's row."""
        rows, columns = inputs.chunk.rows, [term.columns(inputs) for term in self._sparse]
        sparse = [(its.entries, term.width) for its, term in zip(columns, self._sparse, strict=True)]
        as_sparse = self.is_chunk_sparse(inputs.chunk)
        products = assemble(rows, self._arrays(inputs), sparse, as_sparse).times(theta[1:])
        products += theta[0]
        for (_, blends), (_, span) in zip(columns, self.spans[len(self._dense) :], strict=True):
            for blend in blends:
                blend.add_times(theta[span], products)
        return products

    def scores(self, inputs: Inputs, theta: Floats) -> Floats:
        offsets = [self.schema.row_offsets(inputs.chunk), *(term.offset(inputs) for term in self.terms)]
        return sum((offset for offset in offsets if offset is not None), self.times(inputs, theta))


def _encode_alike(left: Any, right: Any) -> bool:
    """For terms and their fields. The shares of levels only stand in for a level that is unknown."""
    if type(left) is not type(right):
        return False
    if is_dataclass(left):
        names = [field.name for field in fields(left) if not (isinstance(left, Levels) and field.name == "shares")]
        return all(_encode_alike(getattr(left, name), getattr(right, name)) for name in names)
    if isinstance(left, tuple):
        return len(left) == len(right) and all(map(_encode_alike, left, right))
    return np.array_equal(left, right) if isinstance(left, np.ndarray) else bool(left == right)
