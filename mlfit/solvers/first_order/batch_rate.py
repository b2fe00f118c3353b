"""The rate of a stochastic method, where none is given."""

from collections.abc import Callable

from mlfit.arrays import Floats, inner
from mlfit.objective.batch import Batch


class BatchRate:
    """At most 1 / 2L, where L is the mean curvature that steps have met on their own batches.

    No step may pass the minimum of its own batch's cost. So a batch that curves more than 2L, as one with
    an extreme row does, gets a shorter one.
    """

    def __init__(self, size: int) -> None:
        """Of a full batch."""
        self._size, self._updates, self._mean, self._curvature = size, 0, 0.0, 1.0

    @property
    def highest(self) -> float:
        return 1 / (2 * self._curvature)

    def step(
        self, batch: Batch, x: Floats, step_at: Callable[[float], Floats], rate: float, metric: Floats | None = None
    ) -> Floats:
        """`step_at` gives the new x at some rate, for a method that divides each gradient by any `metric`."""
        rate *= batch.rows / self._size  # so that the rows of a short batch weigh no more than the others
        while rate:
            moved = step_at(rate)
            move = moved - x
            if not (length := inner(move, move if metric is None else metric * move)):
                break
            if rate * (curvature := batch.curvature_along(move) / length) <= 1:
                self._observe(curvature)
                return moved
            rate /= 2
        return x

    def _observe(self, curvature: float) -> None:
        self._updates += 1
        self._mean += (curvature - self._mean) * 2 / (self._updates + 1)  # update t weighs t
        # A straight stretch of a loss says little of what follows, so the rate no more than doubles.
        self._curvature = max(self._mean, self._curvature / 2, 1e-100)
