"""What solvers need of a model: a loss and its two derivatives at scores z and targets y."""

import math
from abc import ABC, abstractmethod
from typing import Any

from mlfit.arrays import Floats
from mlfit.families.curvature import Curvature


class Loss(ABC):
    """It never sees the features."""

    score_shape: tuple[int, ...] = ()  # of one row's z
    is_quadratic = False
    is_likelihood = True  # then it is half a unit deviance: convex in z, and with an infimum of zero
    can_separate = False  # for some targets it has no minimum, and only falls towards zero as z grows in size
    separating_loss = -math.inf  # a row that loses less than this has its score on its own class's side of zero

    @property
    def exact(self) -> "Loss":
        """The same loss, with the most accurate derivatives that it has."""
        return self

    @abstractmethod
    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        """Each row's loss, written for any library with NumPy's names so that it can be differentiated."""

    def values(self, z: Floats, y: Floats) -> Floats:
        return self.values_and_slopes(z, y)[0]

    @abstractmethod
    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature: ...

    def information(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        """The curvature's expectation over y. Under a canonical link they are the same."""
        return self.curvature(z, y, weights)

    def saturated(self, z: Floats, y: Floats, margin: float) -> Floats:
        """The scores, with those of separated rows, which lose under about exp(-margin), made infinite."""
        return z

    def identified(self, theta: Floats, is_penalised: bool) -> Floats:
        """Of the thetas that give the same cost, the one that is reported."""
        return theta
