"""Chooses the probability above which a row is called positive."""

import numpy as np

from mlfit.errors import DataError
from mlfit.families.family import Family
from mlfit.metrics.classes import ClassSums
from mlfit.metrics.sums import Sums
from mlfit.settings import Threshold


def choose_threshold(threshold: Threshold, family: Family, sums: Sums) -> float:
    """Half way between two neighbouring scores, so that rounding cannot move a row across it."""
    if threshold.rule == "fixed":
        return threshold.value
    assert isinstance(sums, ClassSums) and sums.ranking
    curve = sums.ranking.curve()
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
    return float(family.mean(scores[best : best + 2].mean(keepdims=True))[0])
