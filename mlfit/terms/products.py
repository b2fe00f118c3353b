"""Polynomial features: all products of the numeric ones, up to a total degree."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, reduce
from itertools import combinations_with_replacement, starmap

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import UsageError, counted


def count_terms(features: int, degree: int) -> int:
    return math.comb(features + degree, degree) - 1


def check_degree(features: int, degree: int) -> None:
    if degree > 1 and (terms := count_terms(features, degree)) > limits.PRODUCTS:
        raise UsageError(
            f"--degree {degree} makes {terms} products of {counted(features, 'feature')}, over the limit of "
            f"{limits.PRODUCTS}. Lower it, or choose fewer with --features."
        )


def growth(features: int, degree: int) -> float:
    return count_terms(features, degree) / features if features else 1.0


def list_terms(features: int, degree: int) -> list[Counter[int]]:
    """Each term as the power of each of its features, lowest degree first."""
    return [
        Counter(factors)
        for total in range(1, degree + 1)
        for factors in combinations_with_replacement(range(features), total)
    ]


def name_term(term: Counter[int], names: Sequence[str]) -> str:
    return "*".join(names[index] if power == 1 else f"{names[index]}^{power}" for index, power in term.items())


def expand(columns: Floats, terms: Sequence[Counter[int]]) -> Floats:
    @cache
    def raised(index: int, power: int) -> Floats:
        return columns[index] ** power  # rounds once, where repeated multiplication would not

    expanded = np.empty((len(terms), columns.shape[1]))
    for product, term in zip(expanded, terms, strict=True):
        *firsts, last = starmap(raised, term.items())
        np.multiply(reduce(np.multiply, firsts) if firsts else 1.0, last, out=product)
    return expanded
