"""A family, an encoder and a theta: all that is needed to predict."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.gaps import refuse_events_without
from mlfit.dataset.target import valid_targets
from mlfit.errors import counted
from mlfit.execution.source import total
from mlfit.families.family import Family, Rows
from mlfit.inference.covariance import Covariance
from mlfit.metrics.sums import Sums
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.reader import Precedent
from mlfit.terms.encoder import Encoder
from mlfit.terms.term import Inputs, Remark

_SCORES_AT_ONCE = 1 << 18


class Summary(NamedTuple):
    """How the model was fitted, and how well. `show` prints it."""

    l1: float
    l2: float
    metrics: dict[str, float | None]  # on the training rows
    statistics: dict[str, float | None]
    weight_type: str | None
    errors: str | None
    std_error: Floats | None
    p_value: Floats | None
    firth: bool


class Remarks:
    """What had to be worked around in new rows, as a sum over chunks."""

    def __init__(self, inputs: Inputs) -> None:
        self.rows, self.values = inputs.chunk.rows, inputs.remarks
        self.rows_by_kind = Counter({kind: int(rows.sum()) for kind, rows in inputs.remarked_rows.items()})

    def __iadd__(self, other: Self) -> Self:
        self.rows += other.rows
        self.values.update(other.values)
        self.rows_by_kind.update(other.rows_by_kind)
        return self

    def notes(self, rows: str) -> list[Note]:
        """`rows` says which rows these were."""
        return [_note(remark, count, rows) for remark, count in self.values.items()]


class Model(NamedTuple):
    family: Family
    encoder: Encoder
    theta: Floats  # in the file's units, with a column for each of the family's scores if it has several
    precedent: Precedent
    loss: str | None = None  # the name of a custom loss, as a record: it is never run
    summary: Summary | None = None
    covariance: Covariance | None = None

    def slices(self, chunk: Chunk) -> Iterator[Chunk]:
        """Cuts a chunk so that its scores take little memory, even with a thousand classes."""
        height = max(_SCORES_AT_ONCE // self.theta[0].size, 1)
        if chunk.rows <= height:
            yield chunk
        else:
            yield from (chunk.take(slice(start, start + height)) for start in range(0, chunk.rows, height))

    def scores(self, chunk: Chunk) -> tuple[Floats, Remarks]:
        inputs = self.encoder.inputs(chunk)
        return self.encoder.scores(inputs, self.theta), Remarks(inputs)

    def rows(self, chunk: Chunk, scores: Floats) -> Rows:
        """The rows that count in the metrics, with their scores and targets."""
        schema, y = self.encoder.schema, valid_targets(chunk, self.encoder.target, self.family)
        if schema.exposure:
            refuse_events_without(schema.exposure, chunk, schema.target)
            y = np.where(chunk.column(schema.exposure) > 0, y, np.nan)
        return Rows.counted(scores, y, schema.row_weights(chunk), schema.row_trials(chunk))

    def evaluate(self, chunk: Chunk) -> tuple[Sums, Remarks]:
        def of_slice(part: Chunk) -> tuple[Sums, Remarks]:
            scores, remarks = self.scores(part)
            return self.family.measure(self.rows(part, scores)), remarks

        return total(map(of_slice, self.slices(chunk)))


def _note(remark: Remark, count: int, rows: str) -> Note:
    kind, column, of = remark
    if not column:
        return Note(kind, f"{rows}: ignored {counted(count, 'value')} of features that training never saw.")
    if of == "words":
        what = f"{counted(count, 'row')} had no {'text' if kind == 'filled' else 'word that training saw'} in {column}"
    elif of == "cells":
        what = f"{counted(count, 'row')} had a combination of levels in {column} that training never saw"
    elif kind == "unseen":
        what = f"gave the training average to {counted(count, 'unseen level')} in {column}"
    else:
        what = f"filled {counted(count, 'gap')} in {column} with the training mean"
    return Note(kind, f"{rows}: {what}.", (column,))
