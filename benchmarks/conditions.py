"""What a seed changes in the inputs, beside the random numbers: the things that real data varies in."""

from typing import NamedTuple


class Conditions(NamedTuple):
    offset: float  # the farthest that a column's mean lies from zero, in spreads
    correlation: float  # the part of a column's variance that it shares with others
    skew: float  # the largest sigma of a log-normal column, and how unevenly levels are filled
    intercept: bool


KINDS = (
    Conditions(offset=3, correlation=0.55, skew=0.05, intercept=True),
    Conditions(offset=1000, correlation=0.9, skew=0.5, intercept=True),
    Conditions(offset=0.5, correlation=0.25, skew=0.8, intercept=False),
)


def conditions_of(seed: int) -> Conditions:
    return KINDS[(seed - 1) % len(KINDS)]
