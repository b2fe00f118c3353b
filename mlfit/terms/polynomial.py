"""All products of another term's columns, up to a total degree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement, starmap

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Ints
from mlfit.dataset.roles import check_degree, count_products
from mlfit.errors import UsageError
from mlfit.terms.learning import Learning
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Inputs, Term


@dataclass(frozen=True)
class Polynomial(Term):
    kind = "polynomial"
    base: Term
    degree: int
    name: str | None = None  # as a formula has it

    def __post_init__(self) -> None:
        if not 1 <= self.degree <= limits.DEGREE or self.width > limits.PRODUCTS:
            raise ValueError("a degree is out of range")

    @property
    def width(self) -> int:
        return count_products(self.base.width, self.degree)

    @cached_property
    def powers(self) -> list[Counter[int]]:
        """For each product, the power of each of the base's columns in it. The lowest degree comes first."""
        factors, degrees = range(self.base.width), range(1, self.degree + 1)
        return [Counter(chosen) for total in degrees for chosen in combinations_with_replacement(factors, total)]

    @property
    def label(self) -> str | None:
        return self.name

    def steps(self) -> Sequence[str]:
        return self.base.steps()

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.base.reads()

    def names(self) -> list[str]:
        names = self.base.names()
        return [
            "*".join(names[index] if power == 1 else f"{names[index]}^{power}" for index, power in powers.items())
            for powers in self.powers
        ]

    def ranks(self, positions: Mapping[str, int]) -> Ints:
        return np.append(self.base.ranks(positions), super().ranks(positions)[self.base.width :])

    def to_array(self, inputs: Inputs) -> Floats:
        columns = self.base.to_array(inputs)

        @cache
        def raised(index: int, power: int) -> Floats:
            return columns[index] ** power  # rounds once, where repeated multiplication would not

        expanded = np.empty((self.width, columns.shape[1]))
        for product, powers in zip(expanded, self.powers, strict=True):
            *firsts, last = starmap(raised, powers.items())
            np.multiply(reduce(np.multiply, firsts) if firsts else 1.0, last, out=product)
        return expanded

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        columns = self.base.sql_columns(inputs)
        return [
            " * ".join(columns[at] if power == 1 else f"power({columns[at]}, {power})" for at, power in powers.items())
            for powers in self.powers
        ]


def learn_polynomial(base: Learning[Term], degree: int, name: str | None = None) -> Learning[Term]:
    term = yield from base
    if not term.width:
        raise UsageError("--degree needs a numeric feature, and there is none.")
    check_degree(term.width, degree)
    return Polynomial(term, degree, name)
