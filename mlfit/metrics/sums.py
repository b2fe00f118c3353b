"""What all measures of fit have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self, TypeAlias

Metrics: TypeAlias = dict[str, Any]  # keyed as in the JSON, with None where a value is undefined


class Sums(ABC):
    """Taken on each block, added up, and only then turned into metrics."""

    rows: int

    @abstractmethod
    def __iadd__(self, other: Self) -> Self: ...

    @abstractmethod
    def metrics(self) -> Metrics: ...


class LossSums(Sums):
    """For scores that are not on the scale of the target. Without the loss, there is only a count of rows."""

    def __init__(self, rows: int, weight: float, loss: float | None) -> None:
        self.rows, self._weight, self._loss = rows, weight, loss

    def __iadd__(self, other: Self) -> Self:
        self.rows, self._weight = self.rows + other.rows, self._weight + other._weight
        self._loss = None if self._loss is None or other._loss is None else self._loss + other._loss
        return self

    def metrics(self) -> Metrics:
        return {"rows": self.rows} | ({} if self._loss is None else {"loss": self._loss / self._weight})
