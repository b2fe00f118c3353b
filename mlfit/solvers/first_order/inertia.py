"""The rate and the momentum of a method that keeps a share of its last step."""

import numpy as np

from mlfit.arrays import inner, same
from mlfit.objective.problem import Point
from mlfit.settings import SolverSettings
from mlfit.solvers.first_order.descent import ROUNDING
from mlfit.solvers.stopping import Status, Stop

_USUAL_MOMENTUM = 0.9
_GROWTH = 1.1  # of the rate in a step, which lets it follow a cost that flattens


class Inertia:
    """With --learning-rate both are constant. Otherwise the rate follows the curvature that each step meets,
    and the momentum grows as k / (k + 3) until the cost rises, when it restarts from zero.

    See O'Donoghue and Candes, "Adaptive restart for accelerated gradient schemes" (2015).
    """

    def __init__(self, settings: SolverSettings) -> None:
        self.rate, self._is_constant = settings.learning_rate or 1.0, settings.learning_rate is not None
        self._given, self._steps = settings.momentum, 0

    @property
    def momentum(self) -> float:
        if self._is_constant:
            return _USUAL_MOMENTUM if self._given is None else self._given
        return self._steps / (self._steps + 3) if self._given is None or not self._steps else self._given

    def accepts(self, before: Point, after: Point) -> bool:
        """If not, the method must try again from where it was."""
        if self._is_constant:
            return True
        if not self.momentum and (same(before.x, after.x) or self.rate < 1e-300):
            raise Stop(Status.STALLED)
        if not (after.value <= before.value + ROUNDING * abs(before.value) and np.isfinite(after.gradient).all()):
            self.rate /= 1 if self.momentum else 4
            self._steps = 0
            return False
        # A convex cost has |change|^2 <= L move . change, and this estimate of 1 / L heeds its steep directions most.
        move, change = after.x - before.x, after.gradient - before.gradient
        curvature, growth = inner(move, change), _GROWTH if self.momentum else 4
        self.rate = min(growth * self.rate, curvature / inner(change, change)) if curvature > 0 else 2 * self.rate
        self._steps = 0 if same(before.x, after.x) else self._steps + 1
        return True
