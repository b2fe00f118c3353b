"""What a plot of a fit needs to know of the data: a sample of rows, and the model over a grid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.families.choice import family_for
from mlfit.matrices.block import Block
from mlfit.metrics.ranking import Ranking
from mlfit.model.model import Model
from mlfit.objective.design import Design
from mlfit.terms import products

_SAMPLE_ROWS = 4_000
_GRID_POINTS = 300


class Curve(NamedTuple):
    """One feature: the fitted value, or the probabilities, along it."""

    feature: str
    x: Floats
    y: Floats
    grid: Floats
    fitted: Floats


class Regions(NamedTuple):
    """Two features: the class predicted at each point of their plane."""

    features: list[str]
    x: Floats
    y: Floats
    grid: list[Floats]
    predicted: Ints


class Residuals(NamedTuple):
    fitted: Floats
    residuals: Floats


class Roc(NamedTuple):
    curves: dict[str, tuple[Floats, Floats]]  # each class against the rest


Picture = Curve | Regions | Residuals | Roc


def take_picture(model: Model, design: Design, theta: Floats) -> Picture:
    encoder, stride = model.encoder, math.ceil(design.rows / _SAMPLE_ROWS)
    inputs = 0 if encoder.texts else encoder.inputs
    inputs = inputs if inputs == 1 or (inputs == 2 and model.classes) else 0

    def sample(block: Block) -> tuple[Floats, Floats, Floats]:
        rows = block.take(np.arange(0, block.rows, stride))
        x = rows.features.to_array()[:, :inputs] if inputs else np.empty((rows.rows, 0))
        return x, rows.target, rows.scores(theta)

    x, y, z = map(np.concatenate, zip(*design.blocks.collect(sample), strict=True))
    if not inputs:
        return _roc(model.classes, z, y) if model.classes else Residuals(z, y - z)

    x = (x + design.centres[:inputs]).T
    margins = 0.04 * np.ptp(x, axis=1)
    grid = np.meshgrid(*np.linspace(x.min(axis=1) - margins, x.max(axis=1) + margins, _GRID_POINTS, axis=1))
    terms = products.expand(np.array([axis.ravel() for axis in grid]), products.list_terms(inputs, encoder.degree))
    scores, names = terms.T @ model.theta[1:] + model.theta[0], encoder.names[1 : 1 + inputs]
    if inputs == 1:
        return Curve(names[0], x[0], y, grid[0], family_for(model.classes).mean(scores) if model.classes else scores)
    return Regions(
        names,
        x,
        y,
        list(grid),
        (scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > 0)).reshape(grid[0].shape),
    )


def _roc(classes: Sequence[str], z: Floats, y: Floats) -> Roc:
    scores = {1: z} if z.ndim == 1 else dict(enumerate(family_for(tuple(classes)).mean(z).T))
    ones = np.ones(len(y))
    curves = {classes[index]: Ranking(its, ones * (y == index), ones).curve() for index, its in scores.items()}
    return Roc({name: (curve.false_positive_rate, curve.recall) for name, curve in curves.items()})
