"""Three or more classes, by softmax."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats
from mlfit.families.curvature import Curvature, SoftmaxCurvature
from mlfit.families.family import Family, Labels, Rows, Total
from mlfit.metrics.classes import ClassSums, Outcomes
from mlfit.metrics.sums import Sums


class Multinomial(Family):
    """z has a column for each class, and y is the position of the right one."""

    name, task, title = "multinomial", "logistic", "Softmax"
    can_separate = True
    separating_loss = 0.5  # a row whose class is not the likeliest loses at least log 2
    ratio_name, score_name = "odds_ratio", "log_loss"
    takes = frozenset({"class_weight"})

    def __init__(self, classes: tuple[str, ...]) -> None:
        if len(classes) < 3:
            raise ValueError("softmax needs three classes")
        self.classes = self.score_labels = classes
        self.score_shape = (len(classes),)

    def subject(self, target: str) -> str:
        return f"{target} ({len(self.classes)} classes)"

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        z = z - numpy.max(z, axis=1, keepdims=True)
        is_right = y[:, None] == np.arange(len(self.classes))
        return numpy.log(numpy.sum(numpy.exp(z), axis=1)) - numpy.sum(z * is_right, axis=1)

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        right = np.arange(len(y)), y.astype(np.intp)
        top = z.max(axis=1)
        slopes = np.exp(z - top[:, None])
        own, slopes[right] = slopes[right], 0
        others = slopes.sum(axis=1)  # apart, so that 1 - p keeps its digits where p is nearly 1
        slopes[right] = -others
        slopes /= (own + others)[:, None]
        return np.log1p((own - 1) + others) + (top - z[right]), slopes

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return SoftmaxCurvature(self.mean(z), weights)

    def saturated(self, z: Floats, y: Floats, margin: float) -> Floats:
        return np.where(z < z.max(axis=1, keepdims=True) - margin, -np.inf, z)

    def identified(self, theta: Floats, is_penalised: bool) -> Floats:
        """Adding the same to every class changes no probability. A penalty decides that for all but the intercept."""
        if not is_penalised:
            return theta - theta[:, :1]
        return np.concatenate([theta[:1] - theta[:1].mean(axis=1, keepdims=True), theta[1:]])

    def mean(self, z: Floats) -> Floats:
        powers = np.exp(z - z.max(axis=1, keepdims=True))
        powers /= powers.sum(axis=1, keepdims=True)
        return powers

    def mean_slope(self, z: Floats) -> Floats:
        p = self.mean(z)
        return p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def predict(self, z: Floats) -> dict[str, Floats | Labels]:
        probabilities = {
            f"probability_{name}": column for name, column in zip(self.classes, self.mean(z).T, strict=True)
        }
        return {"prediction": Labels(z.argmax(axis=1), self.classes), **probabilities}

    def sql_predict(self, query: sql.Query, scores: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
        top = query.greatest(scores)
        powers = [query.let(sql.EXP.format(f"{z} - {top}"), is_needed=True) for z in scores]
        total = query.let(sql.total(powers), is_needed=True)
        probabilities = {
            f"probability_{name}": f"{its} / {total}" for name, its in zip(self.classes, powers, strict=True)
        }
        return {"prediction": sql.lookup(top, zip(scores, classes, strict=True)), **probabilities}

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        losses, errors = self.values_and_slopes(rows.z, rows.y)
        brier = np.einsum("ij,ij->i", errors, errors)
        outcomes = Outcomes(rows.y.astype(np.intp), rows.z.argmax(axis=1), losses, brier, rows.weights)
        return ClassSums(len(rows.y), len(self.classes), outcomes)

    def score(self, mean_loss: float) -> float:
        return mean_loss

    def null_deviance(self, total: Total) -> float:
        counts = total(lambda rows: np.bincount(rows.y.astype(np.intp), rows.weights, len(self.classes)).astype(float))
        counts = counts[counts > 0]
        return -2 * float(counts @ np.log(counts / counts.sum()))

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        return np.zeros(len(rows.y))
