"""The products of the columns of several terms, in R's order: the first term's vary fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Inputs, Term


@dataclass(frozen=True, eq=False)
class Product(Term):
    kind = "product"
    parts: tuple[Term, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.parts) <= limits.INTERACTION:
            raise ValueError("a product has too few or too many parts")

    @property
    def width(self) -> int:
        return math.prod(part.width for part in self.parts)

    @property
    def label(self) -> str:
        return "*".join(part.label or part.names()[0] for part in self.parts)

    def names(self) -> list[str]:
        return _products([part.names() for part in self.parts], "*")

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        numbers, texts = zip(*(part.reads() for part in self.parts), strict=True)
        return [name for names in numbers for name in names], [name for names in texts for name in names]

    def steps(self) -> Sequence[str]:
        return [name for part in self.parts for name in part.steps()]

    def to_array(self, inputs: Inputs) -> Floats:
        columns, *others = (part.to_array(inputs) for part in self.parts)
        for other in others:
            columns = (other[:, None] * columns).reshape(len(other) * len(columns), inputs.chunk.rows)
        return columns

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        return _products([part.sql_columns(inputs) for part in self.parts], " * ")


def _products(factors: Sequence[Sequence[str]], times: str) -> list[str]:
    return [times.join(chosen[::-1]) for chosen in product(*factors[::-1])]
