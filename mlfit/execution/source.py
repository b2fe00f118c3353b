"""A source holds the data in parts, somewhere, and sums a function over them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Generic, Protocol, TypeVar


class Part(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T")
R = TypeVar("R")
Step = Callable[[int, Any], Any]


class Source(ABC, Generic[T]):
    """`map` only records a step, which is run on every pass until `stored` keeps its results."""

    def __init__(self) -> None:
        self._steps: tuple[Step, ...] = ()

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    def workers(self) -> int | None:
        """How many of a cluster's workers hold parts."""
        return None

    def map(self, function: Callable[[T], R]) -> "Source[R]":
        return self.map_indexed(lambda _, part: function(part))

    def map_indexed(self, function: Callable[[int, T], R]) -> "Source[R]":
        mapped: Any = copy.copy(self)
        mapped._steps = (*self._steps, function)
        return mapped

    @abstractmethod
    def sum(self, function: Callable[[T], R]) -> R:
        """Adds the results in a fixed order. They may be tuples, and must be fresh: sums are taken in place."""

    def collect(self, function: Callable[[T], R]) -> list[R]:
        return self.sum(lambda part: [function(part)])

    @abstractmethod
    def stored(
        self, *, release: bool = False, group: int = 1, join: Callable[[Sequence[T]], T] | None = None
    ) -> "Source[T]":
        """Runs the steps once and keeps the results, with each `group` of neighbours made one by `join`.

        `release` frees each original part as soon as it is used, which ends all sources that share it.
        """

    @abstractmethod
    def split(self, function: Callable[[T], list[T]], *, release: bool = False) -> "Source[T]":
        """Like `stored`, with each part replaced by those that the function makes of it."""


def run_steps(steps: Sequence[Step], index: int, part: Any) -> Any:
    for step in steps:
        part = step(index, part)
    return part


def total(results: Iterable[R]) -> R:
    return reduce(_add, results)


def _add(left: Any, right: Any) -> Any:
    if type(left) is tuple:
        return tuple(map(_add, left, right))
    left += right
    return left


def runs(count: int, length: int) -> list[range]:
    return [range(start, min(start + length, count)) for start in range(0, count, length)]
