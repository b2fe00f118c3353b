"""Two classes, or successes out of trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats, Ints, Mask
from mlfit.families.counts import log_poisson_peak, overdispersion_notes
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.family import Cut, Family, Labels, Rows
from mlfit.families.links import LINKS, OutcomeLoss
from mlfit.families.log_link import poisson_loss
from mlfit.metrics.classes import ClassSums, Outcomes
from mlfit.metrics.ranking import Ranking
from mlfit.metrics.sums import Sums
from mlfit.notes import Note


class Bernoulli(Family):
    """y is 1 for the second class. A row is given that class if its probability is over the threshold."""

    name, task = "bernoulli", "logistic"
    parameter_names = ("link_name", "threshold", "threshold_score")
    can_separate = True
    separating_loss = 0.45  # at z = 0 the least that any link loses is cloglog's 0.459
    score_name = "log_loss"
    takes = frozenset({"offset", "link", "loss", "threshold", "class_weight", "positive"})

    def __init__(
        self,
        classes: tuple[str, ...] = ("failure", "success"),
        link_name: str = "logit",
        threshold: float = 0.5,
        threshold_score: float | None = None,
    ) -> None:
        if link_name not in LINKS or not 0 <= threshold <= 1 or len(classes) != 2:
            raise ValueError("the link, the threshold or the classes are out of range")
        self.classes, self.link_name, self.threshold = classes, link_name, threshold
        self._link = LINKS[link_name]
        self.threshold_score = float(self.link(np.array(threshold)) if threshold_score is None else threshold_score)
        if link_name == "logit":  # under the other links Firth's adjustment is no penalty
            self.takes = self.takes | {"firth"}
        self.title, self.ratio_name = self._link.title, "odds_ratio" if link_name == "logit" else None

    def subject(self, target: str) -> str:
        return f"{target} ({self.classes[1]} against {self.classes[0]})"

    def with_cut(self, cut: Cut) -> "Bernoulli":
        return type(self)(self.classes, self.link_name, *cut)

    def _row_loss(self, z: Floats, y: Floats) -> OutcomeLoss:
        """Of each row's own outcome."""
        return self._link.of_outcome(z, y)

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        success, failure = self._link.formulas(z, numpy)
        return y * success + (1 - y) * failure

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self._row_loss(z, y)[:2]

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(self._row_loss(z, y).curvature, weights)

    def information(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(-self._link.success(z).slope * self._link.failure(z).slope, weights)

    def saturated(self, z: Floats, y: Floats, margin: float) -> Floats:
        is_flat = ((y == 0) | (y == 1)) & (self.values(z, y) < np.exp(-margin))
        return np.where(is_flat, np.where(y == 1, np.inf, -np.inf), z)

    def mean(self, z: Floats) -> Floats:
        return self._link.probability(z)

    def mean_slope(self, z: Floats) -> Floats:
        return -self.mean(z) * self._link.success(z).slope

    def link(self, mean: Floats) -> Floats:
        return self._link.score(mean)

    def _predicted(self, z: Floats) -> Ints:
        return (z > self.threshold_score).astype(np.intp)

    def predict(self, z: Floats) -> dict[str, Floats | Labels]:
        return {"prediction": Labels(self._predicted(z), self.classes), "probability": self.mean(z)}

    def sql_predict(self, query: sql.Query, scores: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
        (z,), cut = scores, sql.number(self.threshold_score)
        prediction = f"CASE WHEN {z} > {cut} THEN {classes[1]} WHEN {z} <= {cut} THEN {classes[0]} END"
        return {"prediction": prediction, "probability": self._link.sql_probability(query, z)}

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        return self._measure(len(rows.y), rows.z, rows.y, rows.weights, rows_in_all)

    def _measure(self, count: int, z: Floats, y: Floats, weights: Floats, rows_in_all: int) -> Sums:
        losses = self._link.of_outcome(z, y).value
        outcomes = Outcomes(y.astype(np.intp), self._predicted(z), losses, np.expm1(-losses) ** 2, weights)
        return ClassSums(count, 2, outcomes, Ranking(z, y, weights, rows_in_all))

    def score(self, mean_loss: float) -> float:
        return mean_loss

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        return np.zeros(len(rows.y))


class Binomial(Bernoulli):
    """y is the proportion of a row's trials that succeeded, and the trials multiply its weight."""

    name = "binomial"
    checks_dispersion = True
    valid_targets = "a count from 0 to the number of trials or, in every row, a proportion"
    separating_loss = -np.inf  # a proportion can be fitted exactly at any score
    takes = frozenset({"offset", "link", "threshold", "trials"})

    def subject(self, target: str) -> str:
        return target

    def is_valid(self, y: Floats) -> Mask:
        return (y >= 0) & (y <= 1)

    def _row_loss(self, z: Floats, y: Floats) -> OutcomeLoss:
        success, failure = self._link.success(z), self._link.failure(z)
        slope, curvature = (
            y * first + (1 - y) * second for first, second in zip(success[1:], failure[1:], strict=True)
        )
        return OutcomeLoss(_half_deviance(success.value, failure.value, y, np), slope, curvature)

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return _half_deviance(*self._link.formulas(z, numpy), y, numpy)

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        """As if each trial were a row."""
        weights = np.append(rows.weights * (1 - rows.y), rows.weights * rows.y)
        weights = np.where(np.isclose(weights, np.rint(weights), rtol=1e-12, atol=0), np.rint(weights), weights)
        z, y, occurs = np.tile(rows.z, 2), np.repeat([0.0, 1.0], len(rows.y)), weights > 0
        return self._measure(len(rows.y), z[occurs], y[occurs], weights[occurs], 2 * rows_in_all)

    def held_out_loss(self, rows: Rows) -> float:
        return float(rows.weights @ super().formula(rows.z, rows.y, np))

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        """A binomial is two Poisson counts, given their sum."""
        assert rows.trials is not None
        successes, failures = rows.trials * rows.y, rows.trials * (1 - rows.y)
        return log_poisson_peak(successes) + log_poisson_peak(failures) - log_poisson_peak(rows.trials)

    def dispersion_notes(self, pearson: float, freedom: float) -> list[Note]:
        return overdispersion_notes(pearson, freedom, "the binomial", "--errors robust")


def _half_deviance(success: Any, failure: Any, y: Floats, numpy: Any) -> Any:
    """y log(y / p) + (1 - y) log((1 - y) / (1 - p)), from -log p and -log(1 - p)."""
    return poisson_loss(-success, y, numpy) + poisson_loss(-failure, 1 - y, numpy)
