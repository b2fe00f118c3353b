"""A product in which some parts have levels. It has columns only for the cells, or combinations, that occur."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mlfit import limits, sql
from mlfit.arrays import Floats, Ints, Mask
from mlfit.dataset.levels import Levels
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.tally import Tally, factorise
from mlfit.errors import DataError
from mlfit.matrices.entries import Entries, starts_of
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk
from mlfit.terms.categorical import Categorical
from mlfit.terms.learning import Learning
from mlfit.terms.product import Product
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Blend, Inputs, SparseColumns, SparseTerm, Term

_LARGEST_KEY = 2**53  # keys are tallied as floats


class _Mixtures(NamedTuple):
    """The cells, grouped by the levels of those factors that are known."""

    keys: Ints  # of the groups, ascending
    groups: Ints  # the group of each cell
    weights: Floats  # of each cell, within its group


@dataclass(frozen=True, eq=False)
class Interaction(SparseTerm, Product):
    """A cell's key has a digit for each factor, the first's lowest: the number of its level from 1, or 0 if unknown.

    An unknown level is every level at once, each by its share. A cell that never occurred adds nothing to the simpler
    terms, as in R; if no factor has a reference there are no such terms, and it is taken as wholly unknown.
    """

    kind = "interaction"
    cells: np.ndarray  # ascending keys

    def __post_init__(self) -> None:
        super().__post_init__()
        ascend = self.cells.dtype.kind == "i" and len(self.cells) and (np.diff(self.cells, prepend=0) > 0).all()
        if not (self._factors and ascend and self.cells[-1] < self._units[-1] <= _LARGEST_KEY and self._digits.all()):
            raise ValueError("the cells of an interaction do not match its levels")

    @cached_property
    def _factors(self) -> list[Categorical]:
        return _factors(self.parts)

    @cached_property
    def _numbers(self) -> Product | None:
        numbers = tuple(part for part in self.parts if not isinstance(part, Categorical))
        return Product(numbers) if numbers else None

    @property
    def _per_cell(self) -> int:
        return self._numbers.width if self._numbers else 1

    @cached_property
    def _units(self) -> list[int]:
        return _units(self._factors)

    @cached_property
    def _digits(self) -> Ints:
        """The digits of the keys, with a row for each factor and a column for each cell."""
        units = np.array(self._units)[:, None]
        return self.cells % units[1:] // units[:-1]

    @cached_property
    def _choices(self) -> list[Ints]:
        """For each part, the column that it contributes, by cell and by product of the numeric parts."""
        digits, within, choices = iter(self._digits), np.arange(self._per_cell), []
        for part in self.parts:
            if isinstance(part, Categorical):
                choices.append(next(digits)[:, None] - 1)
            else:
                within, own = np.divmod(within, part.width)
                choices.append(own[None])
        return list(np.broadcast_arrays(*choices))

    @cached_property
    def _order(self) -> Ints:
        """The permutation from the order by cell and product to the order of the columns."""
        return np.lexsort([choice.ravel() for choice in self._choices])

    @cached_property
    def _places(self) -> Ints:
        """The column of each cell and product."""
        return np.argsort(self._order).astype(np.int32).reshape(-1, self._per_cell)

    @property
    def _has_margins(self) -> bool:
        return any(factor.reference is not None for factor in self._factors)

    @property
    def width(self) -> int:
        return len(self.cells) * self._per_cell

    def _by_part(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [its[choice.ravel()[self._order]] for its, choice in zip(values, self._choices, strict=True)]

    def names(self) -> list[str]:
        names = self._by_part([np.array(part.names(), object) for part in self.parts])
        return list(map("*".join, zip(*names, strict=True)))

    def free(self, is_penalised: bool) -> Mask:
        return np.all(self._by_part([part.free(is_penalised) for part in self.parts]), axis=0)

    def references(self) -> dict[str, str]:
        return {name: level for factor in self._factors for name, level in factor.references().items()}

    def factors(self) -> Sequence[Levels]:
        return [levels for factor in self._factors for levels in factor.factors()]

    def count_entries(self, chunk: Chunk) -> int:
        return chunk.rows * self._per_cell

    def _mixtures(self, unknown: int) -> _Mixtures:
        """The mixtures for rows in which some factors are unknown. `unknown` has a bit set for each of those."""
        keys, weights = self.cells.copy(), np.ones(len(self.cells))
        for index, (factor, digits) in enumerate(zip(self._factors, self._digits, strict=True)):
            if unknown >> index & 1:
                keys -= digits * self._units[index]
                weights *= np.array(factor.levels.shares)[digits - 1]
        keys, groups = np.unique(keys, return_inverse=True)
        return _Mixtures(keys, groups, weights if self._has_margins else weights / np.bincount(groups, weights)[groups])

    def columns(self, inputs: Inputs) -> SparseColumns:
        digits, keys = _keys(self._factors, inputs)
        scales = self._numbers.to_array(inputs).T if self._numbers else None

        def entries(rows: Mask, columns: Ints) -> Entries:
            chosen = slice(None) if rows.all() else rows
            values = None if scales is None else scales[chosen].ravel()
            return Entries(starts_of(rows * np.int32(self._per_cell)), columns[chosen].ravel(), values)

        cells, has_cell = _find(self.cells, keys)
        own = entries(has_cell, self._places.take(cells, axis=0))
        if has_cell.all():
            return SparseColumns(own)
        unknown, wholly = 2 ** np.arange(len(digits)) @ (np.array(digits) == 0), 2 ** len(digits) - 1
        inputs.remark("unseen", self.label, ~has_cell & (unknown == 0), of="cells")
        blends, is_left, within = [], ~has_cell, np.arange(self._per_cell)
        for pattern in sorted({*unknown.tolist(), wholly} - {0}):
            mixtures = self._mixtures(pattern)
            groups, rows = _find(mixtures.keys, keys)
            rows = is_left if pattern == wholly and not self._has_margins else rows
            is_left = is_left & ~rows
            owners = (self._per_cell * mixtures.groups[:, None] + within).ravel()[self._order]
            weights = np.repeat(mixtures.weights, self._per_cell)[self._order]
            blends.append(Blend(entries(rows, self._per_cell * groups[:, None] + within), owners, weights))
        return SparseColumns(own, blends)

    def sql_score(self, inputs: SqlInputs, theta: Floats) -> list[str]:
        codes = zip(self._units, (factor.sql_code(inputs) for factor in self._factors), strict=False)
        key = inputs.let(" + ".join(f"CAST({code} + 1 AS BIGINT) * {unit}" for unit, code in codes))
        every = [self._mixtures(unknown) for unknown in range(2 ** len(self._factors))]
        addends, scales = [], self._numbers.sql_columns(inputs) if self._numbers else ["1"]
        for scale, its in zip(scales, theta[self._places].T, strict=True):
            table: dict[int, float] = {}
            for keys, groups, weights in every:
                table |= zip(keys.tolist(), np.bincount(groups, weights * its).tolist(), strict=True)
            usual = 0.0 if self._has_margins else table[0]
            others = ((cell, sql.number(value)) for cell, value in table.items() if value != usual)
            addends.append(f"{scale} * ({sql.lookup(key, others, f'{sql.number(usual)} + 0 * {key}')})")
        return addends


def _factors(parts: Sequence[Term]) -> list[Categorical]:
    return [part for part in parts if isinstance(part, Categorical)]


def _units(factors: Sequence[Categorical]) -> list[int]:
    """The value of a 1 in each digit of a key, and then the number of keys."""
    return [math.prod(factor.width + 1 for factor in factors[:count]) for count in range(len(factors) + 1)]


def _keys(factors: Sequence[Categorical], inputs: Inputs) -> tuple[list[Ints], Ints]:
    digits = [np.maximum(factor.codes(inputs) + 1, 0) for factor in factors]
    return digits, np.sum([its * np.int64(unit) for its, unit in zip(digits, _units(factors), strict=False)], axis=0)


def _find(ascending: Ints, keys: Ints) -> tuple[Ints, Mask]:
    """Each key's position, and whether it is there. With more rows than possible keys, each is searched for once."""
    if ascending[-1] < len(keys):
        positions = np.searchsorted(ascending, np.arange(ascending[-1] + 1)).take(keys, mode="clip")
    else:
        positions = np.searchsorted(ascending[:-1], keys)
    return positions, ascending.take(positions) == keys


def learn_interaction(parts: tuple[Term, ...], recipe: Recipe) -> Learning[Term]:
    factors, label = _factors(parts), Product(parts).label
    if not factors:
        return Product(parts)
    if _units(factors)[-1] > _LARGEST_KEY:
        raise DataError(f"{recipe.file}: the levels of {label} have too many combinations to be numbered.")
    limit = recipe.level_limit // math.prod(part.width for part in parts if not isinstance(part, Categorical))
    tally: Tally = yield partial(_tally, factors, limit)
    if tally.overflowed:
        remedy = "" if recipe.level_limit == limits.LEVELS else " Raise --memory."
        raise DataError(f"{recipe.file}: {label} is over the limit of {recipe.level_limit} coefficients.{remedy}")
    if not len(tally.counts.values):
        raise DataError(f"{recipe.file}: no training row has a value of {label}.")
    return Interaction(parts, np.sort(arrow.to_numpy(tally.counts.values)).astype(np.int64))


def _tally(factors: Sequence[Categorical], limit: int, inputs: Inputs) -> Tally:
    digits, keys = _keys(factors, inputs)
    values, rows = factorise(keys[np.all(digits, axis=0)].astype(float))
    return Tally(arrow.to_arrow(values), rows, None, limit)
