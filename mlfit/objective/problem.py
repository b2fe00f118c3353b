"""What a solver sees: a function of one flat vector x, with derivatives, that counts its own use."""

import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, same
from mlfit.objective.coordinates import Coordinates, Scaled, Whitened
from mlfit.objective.cost_model import hessian_passes, square_bytes
from mlfit.objective.hessian import Hessian
from mlfit.objective.objective import Objective
from mlfit.objective.wall import share_before_wall
from mlfit.objective.whitening import Dependence


class Point(NamedTuple):
    x: Floats
    value: float  # scaled, with any L1 penalty
    gradient: Floats  # of the smooth part
    theta_gradient: Floats | None  # the same, in theta and unscaled; kept only where a Hessian may be factored


@dataclass
class Usage:
    evaluations: int = 0
    gradient_evaluations: int = 0
    passes: float = 0.0


class Problem:
    def __init__(self, objective: Objective, coordinates: Coordinates, dependence: Dependence | None = None) -> None:
        """`dependence` is None where the columns were not checked."""
        self.objective, self.coordinates, self.dependence = objective, coordinates, dependence
        self.is_penalised = not objective.penalty.strength.is_zero
        self.loss, self.fitted = objective.loss, coordinates.fitted
        self.shape = (coordinates.size, *objective.loss.score_shape)
        self.size, self.theta_shape = math.prod(self.shape), objective.shape
        self.intercepts = objective.scores_per_row * int(objective.free[0])  # they come first in x
        self.cost_scale = coordinates.cost_scale
        self.usage = Usage()
        self.before_pass: Callable[[], None] = lambda: None
        self._last: Point | None = None

    @cached_property
    def sample(self) -> "Problem | None":
        """None with outliers, which a sample would either miss or be ruled by."""
        sample = self.objective.sample
        return None if sample is None or self.has_outliers else self.with_objective(sample)

    def with_objective(self, objective: Objective) -> "Problem":
        """In the same coordinates. Its passes count towards this problem's."""
        return _Subproblem(objective, self)

    def theta(self, x: Floats) -> Floats:
        return self.coordinates.to_theta(x.reshape(self.shape))

    def locate(self, theta: Floats) -> Floats:
        return self.coordinates.from_theta(theta).ravel()

    def locate_root(self, root: Floats) -> Floats:
        """A root of the inverse Hessian in x, from that in theta."""
        located = self.coordinates.from_theta(root.reshape(self.theta_shape[0], root.size // self.theta_shape[0]))
        return located.reshape(self.size, root.shape[1]) * math.sqrt(self.cost_scale)

    def pull_back(self, gradient: Floats) -> Floats:
        pulled = self.coordinates.pull_back(gradient).ravel()
        pulled /= self.cost_scale
        return pulled

    @property
    def fitted_entries(self) -> Mask:
        """Of a flattened theta."""
        return np.repeat(self.fitted, self.objective.scores_per_row)

    @cached_property
    def l1(self) -> Floats | None:
        """The L1 penalty is l1 . |x|."""
        if not self.objective.penalty.strength.l1:
            return None
        assert isinstance(self.coordinates, Scaled)
        weights = self.objective.penalty.l1 * self.coordinates.scales / self.cost_scale
        return np.repeat(weights, self.objective.scores_per_row)

    @property
    def l2(self) -> Floats | None:
        """The L2 penalty is l2 . x^2 / 2, in coordinates that keep the columns apart."""
        if not (self.objective.penalty.strength.l2 and isinstance(self.coordinates, Scaled)):
            return None
        weights = self.objective.penalty.l2 * self.coordinates.scales**2 / self.cost_scale
        return np.repeat(weights, self.objective.scores_per_row)

    def count_pass(self, share: float = 1.0) -> None:
        self.before_pass()
        self.usage.passes += share

    def remembered(self, x: Floats) -> Point | None:
        return self._last if self._last is not None and same(self._last.x, x) else None

    def at(self, x: Floats) -> Point:
        """The point keeps x, which must not be changed afterwards."""
        if (point := self.remembered(x)) is None:
            self.count_pass()
            self.usage.evaluations += 1
            self.usage.gradient_evaluations += 1
            cost, gradient = self.objective.cost_and_gradient(self.theta(x))
            kept = gradient if self.hessian_passes < math.inf else None
            point = self._last = Point(x, self._scaled(cost), self.pull_back(gradient), kept)
        return point

    def value(self, x: Floats) -> float:
        self.count_pass()
        self.usage.evaluations += 1
        return self._scaled(self.objective.cost(self.theta(x)))

    def _scaled(self, cost: float) -> float:
        return math.inf if math.isnan(cost) else cost / self.cost_scale

    def share_before_wall(self, point: Point, direction: Floats, rate: float) -> float:
        """Of a step along which the value begins to fall at this rate, of which the wall may take a tenth."""
        design, loss, theta, change = self.objective.design, self.loss.exact, self.theta(point.x), self.theta(direction)
        rate *= self.cost_scale * design.weight / 10
        self.count_pass()
        return min(design.blocks.collect(lambda block: share_before_wall(block, loss, theta, change, rate)))

    def require_square(self, user: str) -> None:
        """Memory for square matrices of the coefficients."""
        self.objective.design.budget.require(square_bytes(self.size), user)

    def hessian(self, x: Floats) -> Hessian:
        """It keeps x, which must not be changed afterwards."""
        return Hessian(self, x)

    @property
    def has_unit_hessian(self) -> bool:
        return self.loss.is_quadratic and isinstance(self.coordinates, Whitened)

    @cached_property
    def hessian_passes(self) -> float:
        return hessian_passes(self.objective, self.objective.scores_per_row)

    @property
    def has_outliers(self) -> bool:
        return self.objective.design.outliers.exist

    @property
    def uncentred_means(self) -> Floats | None:
        return self.coordinates.means if isinstance(self.coordinates, Scaled) else None

    @property
    def may_cancel(self) -> bool:
        """A row's loss may turn on the difference of two huge terms."""
        return len(self.objective.design.outliers.positions) * self.objective.scores_per_row > 1

    @cached_property
    def outlier_units(self) -> tuple[Floats, Floats]:
        """For each x of an outlying column, the move of the farthest row's score when it changes by 1, and
        what scales its gradient to that of a column without the outliers. Zeros for the others."""
        units, outliers = np.zeros((2, self.shape[0])), self.objective.design.outliers
        if isinstance(self.coordinates, Scaled):
            scales = self.coordinates.scales[outliers.positions]
            usual_scales = math.sqrt(self.cost_scale / self.objective.origin.curvature) / outliers.usual
            units[:, outliers.positions] = scales * outliers.farthest, usual_scales / np.where(scales, scales, np.inf)
        moves, ratios = np.repeat(units, self.objective.scores_per_row, axis=1)
        return moves, ratios

    @property
    def outlier_ratio(self) -> float:
        outliers = self.objective.design.outliers
        return float(np.max(np.abs(outliers.farthest) / outliers.usual, initial=1))

    @property
    def rounding(self) -> float:
        return self.objective.origin.rounding / self.cost_scale

    @property
    def value_at_zero(self) -> float:
        return self.objective.origin.cost / self.cost_scale

    @property
    def separated_below(self) -> float:
        return self.objective.separated_below / self.cost_scale

    def share_of(self, whole: "Problem") -> float:
        """Of its weight."""
        return self.objective.design.weight / whole.objective.design.weight


class _Subproblem(Problem):
    def __init__(self, objective: Objective, whole: Problem) -> None:
        super().__init__(objective, whole.coordinates)
        self._whole = weakref.proxy(whole)  # a cycle would keep a fold's rows in memory after its fit
        self._rows = objective.design.rows / whole.objective.design.rows

    def count_pass(self, share: float = 1.0) -> None:
        self._whole.count_pass(share * self._rows)
