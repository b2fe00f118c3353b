"""Least squares."""

import math
from typing import Any

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.family import Family, Rows, Total
from mlfit.metrics.numbers import SquareSums
from mlfit.metrics.sums import Sums


class Gaussian(Family):
    name, task, title = "gaussian", "linear", "Linear"
    is_quadratic = has_dispersion = True
    score_name = "rmse"
    takes = frozenset({"offset", "loss", "precision"})

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return 0.5 * (z - y) ** 2

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self.formula(z, y, np), z - y

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(np.ones(len(y)), weights)

    def mean(self, z: Floats) -> Floats:
        return z

    def sql_mean(self, query: sql.Query, z: str) -> str:
        return z

    def mean_slope(self, z: Floats) -> Floats:
        return np.ones_like(z)

    def link(self, mean: Floats) -> Floats:
        return mean

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        return SquareSums(rows.z, rows.y, rows.weights)

    def score(self, mean_loss: float) -> float:
        return math.sqrt(2 * mean_loss)

    def log_likelihood(self, total: Total, deviance: float, weights_are_copies: bool) -> float:
        """As R's lm has it, where a weight that is no copy divides its row's variance."""
        if weights_are_copies:
            count, precisions = total(lambda rows: float(rows.copies.sum())), 0.0
        else:
            count, precisions = total(lambda rows: (len(rows.y), float(np.log(rows.copies).sum())))
        return (precisions - count * (1 + float(np.log(2 * math.pi * deviance / count)))) / 2
