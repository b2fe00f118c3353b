"""What the pictures of a fit show, whatever draws them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.dataset.split import Shuffle, chosen
from mlfit.dataset.target import Target
from mlfit.errors import DataError
from mlfit.execution.source import Source
from mlfit.families.family import Labels, Rows
from mlfit.metrics.classes import ClassSums
from mlfit.metrics.numbers import NumberSums
from mlfit.metrics.ranking import Curve
from mlfit.metrics.sums import Sums
from mlfit.model.model import Model
from mlfit.readers.chunk import Chunk

_SAMPLE_ROWS = 4_000
_GRID_POINTS = 300
_CALIBRATION_BINS = 10
_ROWS = {"test": "test rows", "cv": "out-of-fold rows", "train": "training rows"}  # in order of preference

Series: TypeAlias = Mapping[str, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Picture:
    title: str
    x_label: str
    y_label: str
    points: Series = field(default_factory=dict)
    lines: Series = field(default_factory=dict)
    guide: tuple[Floats, Floats] | None = None  # a line to compare with
    regions: tuple[Floats, Floats, Ints] | None = None  # a grid, and at each place on it a position among the points


def sample_rows(chunks: Source[Chunk], target: Target) -> list[Chunk]:
    shuffle = Shuffle(chunks, target, "picture")
    quotas = np.maximum(shuffle.quotas(min(1.0, _SAMPLE_ROWS / shuffle.sizes.sum())), 1)
    return [chunk for chunk in chosen(chunks, shuffle.first(quotas)).collect(lambda chunk: chunk) if chunk.rows]


def take_pictures(model: Model, sample: list[Chunk], sums: Mapping[str, Sums]) -> list[Picture]:
    """Scatters are of the sample. Curves are of every row that is measured."""
    parts = [model.rows(chunk, model.scores(chunk)[0]) for chunk in sample]
    rows = Rows(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("z", "y", "weights")))
    which = "training rows" if len(rows.y) == sums["train"].rows else f"{len(rows.y)} of the training rows"
    kind = next(kind for kind in _ROWS if kind in sums)
    measured, pictures = sums[kind], _data_and_fit(model, sample, rows, which)
    if isinstance(measured, NumberSums):
        return pictures + _residuals(model, rows, which)
    if isinstance(measured, ClassSums) and measured.ranking:
        return pictures + _ranking(model, measured.ranking.curve(), _ROWS[kind])
    if isinstance(measured, ClassSums):
        precision, recall = measured.by_class()
        points = {name: (recall[[at]], precision[[at]]) for at, name in enumerate(model.family.classes)}
        return [*pictures, Picture(f"Each class, {_ROWS[kind]}", "recall", "precision", points)]
    return pictures


def _data_and_fit(model: Model, sample: list[Chunk], rows: Rows, which: str) -> list[Picture]:
    schema, family, columns = model.encoder.schema, model.family, model.encoder.schema.numbers
    most = 2 if model.encoder.target.classes else 1
    if schema.texts or schema.offsets or schema.absorbed or not 1 <= len(columns) <= most:
        return []
    x = np.hstack([chunk.columns(columns) for chunk in sample])
    grid = np.meshgrid(*np.linspace(np.nanmin(x, axis=1), np.nanmax(x, axis=1), _GRID_POINTS, axis=1))
    numbers = np.array([axis.ravel() for axis in grid])
    positions, lines = {name: at for at, name in enumerate(columns)}, np.zeros(numbers.shape[1], int)
    try:
        z = model.scores(replace(sample[0], numeric=positions, numbers=numbers, lines=lines, texts={}))[0]
    except DataError:  # a term is not finite somewhere between the rows
        return []
    if len(columns) == 2:
        predicted = family.predict(z)["prediction"]
        assert isinstance(predicted, Labels)
        points = {name: (x[0, rows.y == at], x[1, rows.y == at]) for at, name in enumerate(family.classes)}
        regions = grid[0], grid[1], predicted.codes.reshape(grid[0].shape)
        return [Picture(f"Decision boundary, {which}", columns[0], columns[1], points, regions=regions)]
    title, means = f"Data and fit, {which}", family.mean(z)
    if family.score_labels:
        curves = {name: (grid[0], its) for name, its in zip(family.score_labels, means.T, strict=True)}
        return [Picture("The fit", columns[0], "probability of each class", lines=curves)]
    y_label = f"probability of {family.classes[-1]}" if family.classes else schema.target
    return [Picture(title, columns[0], y_label, {"data": (x[0], rows.y)}, {"fit": (grid[0], means)})]


def _residuals(model: Model, rows: Rows, which: str) -> list[Picture]:
    from scipy.special import ndtri

    family, fitted = model.family, model.family.mean(rows.z)
    residuals = np.sign(rows.y - fitted) * np.sqrt(2 * np.maximum(family.values(rows.z, rows.y), 0))
    name, ends = "residual" if family.is_quadratic else "deviance residual", np.array([fitted.min(), fitted.max()])
    if model.summary and model.summary.weight_type == "precision":
        name, residuals = f"weighted {name}", residuals * np.sqrt(rows.weights)
    x_label = f"fitted {model.encoder.target.name}"
    pictures = [Picture(f"Residuals, {which}", x_label, name, {"": (fitted, residuals)}, guide=(ends, np.zeros(2)))]
    if family.can_separate:  # residuals of zeros and small counts are far from normal under a model that is right
        return pictures
    normal, ordered = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals)), np.sort(residuals)
    lower, upper = np.percentile(ordered, [25, 75])
    line = normal[[0, -1]], (lower + upper) / 2 + normal[[0, -1]] * (upper - lower) / (2 * ndtri(0.75))
    return [*pictures, Picture(f"Normal Q-Q, {which}", "normal quantile", name, {"": (normal, ordered)}, guide=line)]


def _ranking(model: Model, curve: Curve, which: str) -> list[Picture]:
    if not (curve.true[-1] and curve.false[-1]):
        return []
    ends, share = np.array([0.0, 1.0]), curve.precision[-1]
    roc = {"": (curve.false_positive_rate, curve.recall)}
    steps = {"": (np.repeat(curve.recall, 2)[1:-1], np.repeat(curve.precision[1:], 2))}
    predicted, observed = _calibration(model.family.mean(curve.thresholds[1:]), curve)
    diagonal = ends * max(predicted.max(), observed.max())
    return [
        Picture(f"ROC curve, {which}", "false positive rate", "true positive rate", lines=roc, guide=(ends, ends)),
        Picture(f"Precision and recall, {which}", "recall", "precision", lines=steps, guide=(ends, np.full(2, share))),
        Picture(
            f"Calibration, {which}",
            "mean predicted probability",
            "share that is positive",
            lines={"": (predicted, observed)},
            guide=(diagonal, diagonal),
        ),
    ]


def _calibration(probabilities: Floats, curve: Curve) -> tuple[Floats, Floats]:
    """In bins of about equal weight."""
    weights, positives = np.diff(curve.true + curve.false), np.diff(curve.true)
    bins = (_CALIBRATION_BINS * (np.cumsum(weights) - weights / 2) / math.fsum(weights)).astype(int)
    totals, predicted, observed = (np.bincount(bins, its) for its in (weights, weights * probabilities, positives))
    return predicted[totals > 0] / totals[totals > 0], observed[totals > 0] / totals[totals > 0]
