"""Numeric columns, as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Inputs, Term


@dataclass(frozen=True)
class Numeric(Term):
    """One term for many columns, so that a chunk's numbers become its block's without a copy."""

    kind = "numeric"
    columns: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.columns, ()

    def names(self) -> list[str]:
        return list(self.columns)

    def ranks(self, positions: Mapping[str, int]) -> Ints:
        return np.array([positions[name] for name in self.columns], int)

    def to_array(self, inputs: Inputs) -> Floats:
        return inputs.numbers(self.columns)

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        return list(map(inputs.number, self.columns))
