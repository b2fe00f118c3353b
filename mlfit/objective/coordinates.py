"""The linear map from a solver's variables x to theta. It changes a solver's path, never the optimum."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, along_rows
from mlfit.matrices.block import with_intercept
from mlfit.matrices.factor import EPSILON
from mlfit.objective.objective import Objective
from mlfit.objective.whitening import Whitening

_WELL_CONDITIONED = 1e3  # the Gram matrix then inverts the basis to ten digits


class Coordinates(ABC):
    size: int
    cost_scale: float  # solvers see the cost divided by this
    fitted: Mask  # the rows of theta that x can move

    @abstractmethod
    def to_theta(self, x: Floats) -> Floats: ...

    @abstractmethod
    def pull_back(self, gradient: Floats) -> Floats:
        """The transpose of `to_theta`."""

    @abstractmethod
    def from_theta(self, theta: Floats) -> Floats: ...


class Whitened(Coordinates):
    """Uncorrelated and of one size: at theta = 0 the Hessian is close to the identity."""

    def __init__(self, objective: Objective, whitening: Whitening) -> None:
        self.whitening, self._objective = whitening, objective
        self.cost_scale = objective.origin.cost_scale
        self.basis = whitening.basis * np.sqrt(self.cost_scale)
        self.size, self.fitted = self.basis.shape[1], np.any(self.basis, axis=1)

    def to_theta(self, x: Floats) -> Floats:
        return self.basis @ x

    def pull_back(self, gradient: Floats) -> Floats:
        return self.basis.T @ gradient

    def from_theta(self, theta: Floats) -> Floats:
        if self.whitening.condition > _WELL_CONDITIONED:
            return self._inverse @ self.whitening.dependence.removed_from(theta)[self.fitted]
        objective = self._objective
        pushed = objective.origin.curvature * (objective.design.gram @ theta) + objective.penalty.gradient(theta)
        return self.pull_back(pushed) / self.cost_scale

    @cached_property
    def _inverse(self) -> Floats:
        """Elimination does not mix the columns of an upper triangle, and a row starts where it joins the basis."""
        rows = self.basis[self.fitted]
        order = np.argsort((rows != 0).argmax(axis=1))
        return np.linalg.inv(rows[order])[:, np.argsort(order)]


class Scaled(Coordinates):
    """Each column is centred and scaled alone, so sparse data stays sparse and an L1 penalty separable.

    A scale of zero holds a coefficient at zero.
    """

    def __init__(self, scales: Floats, centres: Floats, cost_scale: float) -> None:
        self.scales, self.centres, self.cost_scale = scales, centres, cost_scale
        self.size, self.fitted = len(scales), scales > 0

    @staticmethod
    def standardising(objective: Objective, held: Ints | None = None) -> "Scaled":
        design, origin, has_intercept = objective.design, objective.origin, objective.free[0]
        moments, outlying = design.moments, design.outliers.positions
        spread = with_intercept(1.0, moments.variances[1:]) if has_intercept else moments.mean_squares.copy()
        centres = with_intercept(0.0, moments.means[1:] * has_intercept)
        # A mean that is an outlier's would round away the other rows' digits. A scale rounds away none.
        spread[outlying], centres[outlying] = moments.mean_squares[outlying], 0
        if design.has_unequal_weights:  # a few heavy rows can make a column pass for constant
            spread = np.maximum(spread, EPSILON * moments.mean_squares)
        # By curvature, not variance alone: a rare word is held mostly by its penalty.
        data_weight, ridge = _data_weight(objective, origin.curvature * spread), objective.penalty.l2
        curvature = data_weight * origin.curvature * spread + ridge
        if data_weight < 0.01:  # there the intercept does best as one more common word
            curvature[0], centres = curvature[0] + np.median(ridge), np.zeros_like(centres)
        scales = np.sqrt(origin.cost_scale / np.where(objective.free & (spread > 0), curvature, np.inf))
        if held is not None:
            scales[held] = 0
        return Scaled(scales, centres, origin.cost_scale)

    @staticmethod
    def raw(objective: Objective) -> "Scaled":
        """x is theta in the file's units."""
        return Scaled(objective.free.astype(float), with_intercept(0.0, -objective.design.centres), 1.0)

    def to_theta(self, x: Floats) -> Floats:
        theta = along_rows(self.scales, x) * x
        theta[0] -= self.centres @ theta
        return theta

    def pull_back(self, gradient: Floats) -> Floats:
        if self.centres.any():
            gradient = gradient - np.multiply.outer(self.centres, gradient[0])
        return along_rows(self.scales, gradient) * gradient

    def from_theta(self, theta: Floats) -> Floats:
        centred = with_intercept(theta[0] + self.centres @ theta, theta[1:])
        return centred / along_rows(np.where(self.scales > 0, self.scales, np.inf), theta)

    def diagonal(self, hessian_diagonal: Floats, intercept_row: Floats) -> Floats:
        centres, scales = along_rows(self.centres, intercept_row), along_rows(self.scales, intercept_row)
        centred = hessian_diagonal + centres * (centres * intercept_row[0] - 2 * intercept_row)
        return np.where(scales > 0, scales**2 * np.maximum(centred, 1e-14 * hessian_diagonal), self.cost_scale)


def _data_weight(objective: Objective, curvature: Floats) -> float:
    """Where columns outnumber rows and each row outweighs the penalty, the rows get fitted and go flat.

    Most directions are then held by the penalty alone, all alike, and scaling by the data would only make
    them differ. The rule is empirical, from L-BFGS on word counts and on tf-idf.
    """
    rows, ridge = objective.design.rows, objective.penalty.l2
    if rows >= len(curvature) or not ridge.any() or objective.design.outliers.exist:
        return 1.0
    row_over_penalty = (curvature[ridge > 0] / ridge[ridge > 0]).sum() / rows
    return float(np.clip(row_over_penalty**-4, 1e-5, 1))
