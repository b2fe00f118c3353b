"""The penalties to try."""

import math
from itertools import product

import numpy as np

from mlfit.fitting.training import Training
from mlfit.objective.penalty import Penalty, Strength
from mlfit.settings import ModelSettings

_USUAL = 1e3  # times a column's median size. An isolated outlier lies that far beyond all the other cells


def listed_strengths(model: ModelSettings) -> list[Strength]:
    assert model.l1 != "auto" and model.l2 != "auto"
    return list(dict.fromkeys(Strength(l1, l2) for l2, l1 in product(model.l2, model.l1)))


def paths_to_search(training: Training) -> list[list[Strength]]:
    """Each path runs from strong to weak, so that every fit starts near its answer."""
    model = training.settings.model
    training = _without_outliers(training) if "auto" in (model.l1, model.l2) else training
    l1s = _automatic_l1(training) if model.l1 == "auto" else sorted(set(model.l1), reverse=True)
    l2s = _automatic_l2(training) if model.l2 == "auto" else sorted(set(model.l2), reverse=True)
    if model.l2 == "auto" or (len(l1s) == 1 and model.l1 != "auto"):
        return [[Strength(l1, l2) for l2 in l2s] for l1 in l1s]
    return [[Strength(l1, l2) for l1 in l1s] for l2 in l2s]


def _without_outliers(training: Training) -> Training:
    """One outlying cell would set its column's variance, and stretch a path by a factor of its square."""
    design = training.design
    if not (outliers := design.outliers).exist:
        return training
    blocks = design.blocks.map(lambda block: block.where(outliers.excess(block) < _USUAL))
    if not blocks.sum(lambda block: block.rows):
        return training
    return training._replace(design=design.with_blocks(blocks))


def _unit_penalty(training: Training) -> Penalty:
    return Penalty.of(Strength(1.0, 1.0), training.design, training.settings.model.standardize)


def _automatic_l2(training: Training) -> list[float]:
    """From where the penalty outweighs the widest column, to where it barely touches the narrowest."""
    design, unit = training.design, _unit_penalty(training).l2
    varies = (design.moments.variances > 0) & (unit > 0)
    if not varies.any():
        return [1.0]
    # At each of these penalties, one column's theta is half of what it would be without any.
    halving = training.objective(Strength(0.0, 1.0)).origin.curvature * design.moments.variances[varies] / unit[varies]
    return _grid(10 * halving.max(), min(1e-2 * halving.min(), 1e-5 * halving.max()), per_decade=2)


def _automatic_l1(training: Training) -> list[float]:
    """From about where every coefficient is zero."""
    design, unit = training.design, _unit_penalty(training).l1
    varies = (design.moments.variances > 0) & (unit > 0)
    objective = training.objective(Strength(1.0, 0.0))
    gradient = objective.cost_and_gradient(np.zeros(objective.shape))[1].reshape(design.size, -1)
    centred = gradient - bool(objective.free[0] or training.fixed_effects) * np.outer(design.moments.means, gradient[0])
    slopes = np.abs(centred).max(axis=1)[varies]
    if not slopes.any():
        return [1.0]
    spreads = np.sqrt(design.moments.variances[varies]) / unit[varies]
    strongest = (slopes / unit[varies]).max()
    return _grid(strongest, min(1e-4, 0.1 * spreads.min() / spreads.max()) * strongest, per_decade=4)


def _grid(high: float, low: float, per_decade: int) -> list[float]:
    steps = range(math.ceil(per_decade * math.log10(high)), math.floor(per_decade * math.log10(low)) - 1, -1)
    return [float(f"{10 ** (step / per_decade):.2g}") for step in steps]
