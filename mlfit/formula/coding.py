"""Which columns a factor gets in each of its terms: R's rule, from Chambers and Hastie's "Statistical Models in S"."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mlfit.formula.variables import Variable


class Part(NamedTuple):
    """A variable in one term."""

    variable: Variable
    has_reference: bool  # it has levels, and a simpler term stands for the first of them


def coded(terms: Sequence[tuple[Variable, ...]], has_intercept: bool) -> list[tuple[Part, ...]]:
    """A factor leaves out its first level if the rest of its term lies within an earlier term.

    Without an intercept, the first factor of all keeps that level in the intercept's place.
    """
    coded, lacks_constant = [], not has_intercept
    earlier: dict[Variable, set[int]] = defaultdict(set)  # the terms so far that have each
    for position, term in enumerate(terms):
        parts = []
        for variable in term:
            rest = [earlier[other] for other in term if other != variable]
            has_reference = variable.has_levels and bool(not rest or set.intersection(*rest))
            if variable.has_levels and lacks_constant:
                has_reference = lacks_constant = False
            parts.append(Part(variable, has_reference))
        for variable in term:
            earlier[variable].add(position)
        coded.append(tuple(parts))
    return coded
