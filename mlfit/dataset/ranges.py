"""Refuses the targets, trials and weights that are outside what the model allows."""

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.errors import DataError
from mlfit.families.family import Family
from mlfit.readers.chunk import Chunk


def valid_targets(chunk: Chunk, target: Target, family: Family) -> Floats:
    """The encoded target, with NaN where there is none."""
    y = target.encode(chunk)
    for row in np.flatnonzero(~(family.is_valid(y) | np.isnan(y)))[:1]:
        raise DataError(
            f"{chunk.place(row, target.name)}: the target is {chunk.column(target.name)[row]:.15g}, "
            f"and in a {family.name} model it must be {family.valid_targets}."
        )
    return y


def check_ranges(chunk: Chunk, schema: Schema, target: Target, family: Family, weights_are_copies: bool) -> int:
    """Returns the number of rows checked."""
    weights, trials = schema.row_weights(chunk), schema.row_trials(chunk)
    schema.row_offsets(chunk)
    if weights is not None and weights_are_copies:
        _refuse_fractions(chunk, schema.weights, weights, "number of copies. See --weight-type")
    if trials is not None:
        _refuse_fractions(chunk, schema.trials, trials, "number of trials")
    y = valid_targets(chunk, target, family)
    if target.out_of:
        _refuse_fractions(chunk, target.name, chunk.column(target.name), "number of successes")
    return len(y)


def _refuse_fractions(chunk: Chunk, column: str | None, values: Floats, noun: str) -> None:
    for row in np.flatnonzero(values != np.floor(values))[:1]:
        raise DataError(f"{chunk.place(row, column)}: {values[row]:.15g} is not a whole {noun}.")
