"""The linear map from a solver's variables x to theta. It changes a solver's path, never the optimum."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from mlfit.arrays import Floats, Mask, along_rows
from mlfit.matrices.block import with_intercept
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

    def __init__(self, scales: Floats, centres: Floats, cost_scale: float, means: Floats | None = None) -> None:
        """Without an intercept the columns cannot be centred. `means` is then a column w of their scaled means,
        which add w w' to the Hessian."""
        self.scales, self.centres, self.cost_scale, self.means = scales, centres, cost_scale, means
        self.size, self.fitted = len(scales), scales > 0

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
