"""An expression of a formula, as a number or as levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats, Ints
from mlfit.dataset.expression import Expression
from mlfit.dataset.levels import GAP, UNSEEN, Levels, learn_levels
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.schema import Schema
from mlfit.dataset.tally import Tally, factorise
from mlfit.errors import DataError
from mlfit.formula.functions import is_logical, stepped_columns
from mlfit.readers import arrow
from mlfit.terms.categorical import Categorical
from mlfit.terms.learning import Learning
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Inputs, Term

_UNKNOWN = "nan"
_DIGITS = 15  # as in R, numbers that agree this far are one level


@dataclass(frozen=True)
class Computed(Term):
    """A gap in a number is filled before it is computed with. Text has no mean, so there the result is filled."""

    kind = "computed"
    name: str
    expression: Expression
    mean: float = 0.0  # of the results, if it compares text

    @property
    def width(self) -> int:
        return 1

    def names(self) -> list[str]:
        return [self.name]

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.expression.numbers, self.expression.words

    def steps(self) -> Sequence[str]:
        return [name for name in stepped_columns(self.expression.tree) if name in self.expression.numbers]

    def to_array(self, inputs: Inputs) -> Floats:
        values = _values(self.expression, inputs)
        return (np.nan_to_num(values, nan=self.mean) if self.expression.words else values)[None]

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        return [inputs.let(inputs.computed(self.expression, sql.number(self.mean)))]


@dataclass(frozen=True)
class ComputedLevels(Categorical):
    """A level for each value of an expression. Gaps are filled only in a test, since a mean is not a level."""

    kind = "computed-levels"
    expression: Expression

    def __post_init__(self) -> None:
        super().__post_init__()
        self._level_values()

    def _level_values(self) -> list[float]:
        return [float({"FALSE": "0", "TRUE": "1"}.get(name, name)) for name in self.levels.names]

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.expression.numbers, self.expression.words

    def steps(self) -> Sequence[str]:
        return self.expression.numbers

    def factors(self) -> Sequence[Levels]:
        return ()

    def _codes(self, inputs: Inputs) -> Ints:
        spellings, rows = _spelled(self.expression, inputs)
        return np.array([GAP if it == _UNKNOWN else self.levels.find(it) for it in spellings], np.int32)[rows]

    def sql_code(self, inputs: SqlInputs) -> str:
        value = inputs.let(inputs.computed(self.expression, fills=is_logical(self.expression.tree)))
        gaps = " OR ".join(inputs.gaps(self.expression))
        branches = "".join(
            f" WHEN abs({value} - {sql.number(level)}) <= {sql.number(abs(level) * 5 * 10.0**-_DIGITS)} THEN {code}"
            for code, level in enumerate(self._level_values())
        )
        return inputs.let(f"CASE{branches} WHEN {value} IS NOT NULL OR {gaps} THEN {UNSEEN} END")


def _values(expression: Expression, inputs: Inputs) -> Floats:
    values = expression.finite_values(inputs.chunk, lambda name: inputs.numbers([name])[0], expression.name)
    if expression.words and (is_unknown := np.isnan(values)).any():
        for column in expression.words:
            inputs.remark("filled", column, is_unknown & expression.word_gaps(inputs.chunk, column))
    return values


def _spelled(expression: Expression, inputs: Inputs) -> tuple[list[str], Ints]:
    """The expression's values as the names of levels, and each row's position among them."""
    if is_logical(expression.tree):
        return ["FALSE", "TRUE", _UNKNOWN], np.nan_to_num(_values(expression, inputs), nan=2).astype(np.intp)
    values, rows = factorise(expression.finite_values(inputs.chunk, inputs.chunk.column, expression.name))
    return [f"{value:.{_DIGITS}g}" for value in values.tolist()], rows


def learn_computed(name: str, expression: Expression, recipe: Recipe) -> Learning[Term]:
    if not expression.words:
        return Computed(name, expression)
    total, weight = yield partial(_sums, expression, recipe.schema)
    if not weight:
        raise DataError(f"{recipe.file}: no training row has a value of {name}.")
    return Computed(name, expression, total / weight)


def _sums(expression: Expression, schema: Schema, inputs: Inputs) -> tuple[float, float]:
    values, weights = _values(expression, inputs), schema.row_weights(inputs.chunk)
    weights = ~np.isnan(values) * (1.0 if weights is None else weights)
    return float(np.nan_to_num(values) @ weights), float(weights.sum())


def learn_computed_levels(label: str, expression: Expression, recipe: Recipe) -> Learning[Categorical]:
    tally: Tally = yield partial(_tally, expression, recipe.schema, recipe.level_limit)
    if tally.overflowed:
        raise DataError(f"{recipe.file}: {label} is over the limit of {recipe.level_limit} levels.")
    levels, rows, _ = learn_levels(label, tally.counts, True, [_UNKNOWN], recipe.file)
    if not rows:
        raise DataError(f"{recipe.file}: no training row has a value of {label}.")
    return ComputedLevels(levels, None, expression)


def _tally(expression: Expression, schema: Schema, limit: int, inputs: Inputs) -> Tally:
    spellings, rows = _spelled(expression, inputs)
    return Tally(arrow.to_strings(spellings), rows, schema.row_weights(inputs.chunk), limit)
