"""An encoder and a theta: all that is needed to predict."""

from collections import Counter
from typing import NamedTuple

from mlfit.arrays import Floats
from mlfit.errors import counted
from mlfit.families.choice import family_for
from mlfit.families.family import Rows
from mlfit.metrics.sums import Sums
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.reader import Precedent
from mlfit.settings import Task
from mlfit.terms.encoder import Encoder, Remark


class Model(NamedTuple):
    encoder: Encoder
    theta: Floats  # in the file's units, with a column for each class if there are over two
    precedent: Precedent
    loss: str | None  # the name of a custom loss, as a record: it is never run

    @property
    def classes(self) -> tuple[str, ...]:
        return self.encoder.target.class_names

    @property
    def task(self) -> Task:
        return "logistic" if self.classes else "linear"

    def evaluate(self, chunk: Chunk) -> tuple[Sums, Counter[Remark]]:
        scores, remarks = self.encoder.scores(chunk, self.theta)
        return self.measure(chunk, scores), remarks

    def measure(self, chunk: Chunk, scores: Floats) -> Sums:
        encoder = self.encoder
        return family_for(self.classes).measure(
            Rows.counted(scores, encoder.target.encode(chunk), encoder.schema.row_weights(chunk))
        )


def explain(remarks: Counter[Remark], rows: str) -> list[Note]:
    """`rows` says which rows the remarks are about."""
    notes = []
    for (kind, column), count in remarks.items():
        if not column:
            message = f"{rows}: ignored {counted(count, 'value')} of features that training never saw."
        elif kind == "unseen":
            message = f"{rows}: gave the training average to {counted(count, 'unseen level')} in {column}."
        else:
            message = f"{rows}: filled {counted(count, 'gap')} in {column} with the training mean."
        notes.append(Note(kind, message, (column,) if column else ()))
    return notes
