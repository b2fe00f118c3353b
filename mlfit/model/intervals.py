"""Intervals around predictions, from a model's covariance."""

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import UsageError
from mlfit.matrices.block import Block
from mlfit.model.model import Model
from mlfit.readers.chunk import Chunk


def check_intervals(model: Model, kind: str) -> None:
    if model.family.score_shape:
        raise UsageError("--interval is for a model with one prediction for each row, and this has one for each class.")
    if model.covariance is None or model.encoder.schema.absorbed:
        raise UsageError(
            "--interval needs the covariance, which this model does not hold. A fit saves it if it has standard "
            f"errors, at most {limits.SAVED_COVARIANCE} coefficients and no absorbed effects."
        )
    if kind == "prediction" and not model.family.is_quadratic:
        raise UsageError("--interval prediction is for least squares. Use --interval confidence.")
    if kind == "prediction" and model.summary and model.summary.errors != "classic":
        raise UsageError(
            "--interval prediction supposes that all rows vary alike, and this model's errors do not. "
            "Use --interval confidence."
        )


def intervals(model: Model, chunk: Chunk, scores: Floats, kind: str, level: float) -> list[Floats]:
    """The lower and upper bounds, which are symmetric in the score and so stay within the range of the mean.

    They are NaN for a row that has a gap or an unseen level, or whose score depends on an undetermined coefficient.
    """
    encoder, covariance = model.encoder, model.covariance
    assert covariance is not None
    inputs = encoder.inputs(chunk)
    features = encoder.features(inputs, encoder.is_chunk_sparse(chunk))
    undetermined = np.eye(encoder.size)[:, covariance.undetermined]
    variances, block = np.empty(chunk.rows), Block(features, scores)
    for rows in features.bands():
        band = block.take(rows)
        variances[rows] = np.square(band.times(covariance.root)).sum(axis=1)
        variances[rows][band.times(undetermined).any(axis=1)] = np.nan
    for remarked in inputs.remarked_rows.values():
        variances[remarked] = np.nan
    if kind == "prediction":
        weights = encoder.schema.row_weights(chunk) if model.summary and model.summary.weight_type == "precision" else 1
        if weights is None:
            raise UsageError(f"--interval prediction needs each row's precision, in a column {encoder.schema.weights}.")
        variances += covariance.dispersion / weights
    margins = covariance.critical_value(level) * np.sqrt(variances)
    return [model.family.mean(scores - margins), model.family.mean(scores + margins)]
