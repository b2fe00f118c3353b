"""The fixed effects of one column. They are added to the scores, and have no place in theta."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats
from mlfit.dataset.groups import Groups
from mlfit.readers import arrow
from mlfit.terms.sql_inputs import SqlInputs, lowered_forms
from mlfit.terms.term import Inputs, Term


@dataclass(frozen=True, eq=False)
class Absorbed(Term):
    """An effect for each level, of ascending `numbers` or else `words`. Any other value gets the average."""

    kind = "absorbed"
    column: str
    numbers: np.ndarray
    words: tuple[str, ...]
    effects: np.ndarray
    average: float
    exact: bool = False  # letter case counts

    def __post_init__(self) -> None:
        if not 0 < len(self.effects) == (len(self.words) or len(self.numbers)) or (np.diff(self.numbers) <= 0).any():
            raise ValueError("some fixed effects do not match their levels")
        if not arrow.ascends(self.words):
            raise ValueError("the levels of some fixed effects are out of order")

    @staticmethod
    def of(groups: Groups, effects: Floats, average: float) -> "Absorbed":
        if groups.is_text:
            return Absorbed(
                groups.column, np.empty(0), tuple(groups.values.to_pylist()), effects, average, groups.exact
            )
        return Absorbed(groups.column, arrow.to_numpy(groups.values), (), effects, average)

    @cached_property
    def _groups(self) -> Groups:
        values = arrow.to_strings(self.words) if self.words else arrow.to_arrow(self.numbers + 0.0)
        return Groups(self.column, values, self.exact)

    @property
    def width(self) -> int:
        return 0

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return ((), [self.column]) if self.words else ([self.column], ())

    def names(self) -> list[str]:
        return []

    def to_array(self, inputs: Inputs) -> Floats:
        return np.empty((0, inputs.chunk.rows))

    def offset(self, inputs: Inputs) -> Floats:
        codes = self._groups.codes(inputs.chunk)
        inputs.remark("unseen", self.column, codes < 0)
        return np.where(codes < 0, self.average, self.effects[codes])

    def sql_score(self, inputs: SqlInputs, theta: Floats) -> list[str]:
        effects, average = list(map(sql.number, self.effects)), sql.number(self.average)
        if self.exact:
            return [
                sql.lookup(inputs.text(self.column), zip(map(sql.string, self.words), effects, strict=True), average)
            ]
        if self.words:
            pairs = (
                (case, effect) for word, effect in zip(self.words, effects, strict=True) for case in lowered_forms(word)
            )
            return [sql.lookup(f"lower({inputs.text(self.column)})", pairs, average)]
        levels = zip(map(sql.number, self.numbers), effects, strict=True)
        return [sql.lookup(inputs.number(self.column, fills=False), levels, average)]
