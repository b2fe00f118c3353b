"""Chooses the probability above which a row is called positive."""

import numpy as np

from mlfit.errors import DataError
from mlfit.families.family import Cut, Family
from mlfit.metrics.classes import ClassSums
from mlfit.metrics.sums import Sums
from mlfit.settings import Threshold


def choose_cut(threshold: Threshold, family: Family, sums: Sums) -> Cut:
    """Half way between two neighbouring scores, so that rounding cannot move a row across it."""
    if threshold.rule == "fixed":
        return Cut(threshold.value, float(np.nan_to_num(family.link(np.array(threshold.value)))))
    assert isinstance(sums, ClassSums) and sums.ranking
    curve = sums.ranking.curve()
    if not curve.true[-1]:
        raise DataError("--threshold: none of the rows that it is chosen on is positive.")
    precision, recall = curve.precision[1:], curve.recall[1:]
    if threshold.rule == "f1":
        best = np.argmax(curve.true[1:] / (curve.true + curve.false + curve.true[-1])[1:])
    elif threshold.rule == "recall":
        best = np.argmax(recall >= threshold.value)
    elif (precision >= threshold.value).any():
        best = np.argmax(np.where(precision >= threshold.value, recall, -1))
    else:
        raise DataError(
            f"--threshold: no cut has a precision of {threshold.value:g}. The best is {precision.max():.3g}."
        )
    scores = np.append(curve.thresholds[1:], -np.inf)
    score = scores[best : best + 2].mean(keepdims=True)
    return Cut(float(family.mean(score)[0]), float(np.nan_to_num(score[0])))
