"""Chooses a model's terms, and has them learn from the training rows and from nothing else."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.schema import Schema
from mlfit.errors import DataError, place, quoted
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.terms.categorical import learn_categorical
from mlfit.terms.encoder import Encoder
from mlfit.terms.learning import Learning, known, learn, together
from mlfit.terms.numeric import Numeric
from mlfit.terms.pairs import learn_pairs
from mlfit.terms.polynomial import learn_polynomial
from mlfit.terms.term import Term
from mlfit.terms.words import learn_words


def learn_encoder(chunks: Source[Chunk], recipe: Recipe, is_fold: bool = False) -> tuple[Encoder, list[Note]]:
    notes: list[Note] = []
    means = _learn_means(chunks, recipe.schema, recipe.file)
    terms = [term for term in learn(together(_plan(recipe, is_fold, notes)), chunks, means) if term.width]
    positions = {name: position for position, name in enumerate(recipe.precedent.columns)}
    ranks = np.concatenate([[-1], *(term.ranks(positions) for term in terms)])
    order = np.argsort(ranks, kind="stable")
    encoder = Encoder(recipe.schema, recipe.target, recipe.has_intercept, means, tuple(terms), order)
    _check_names(encoder, recipe.file)
    return encoder, notes


def _plan(recipe: Recipe, is_fold: bool, notes: list[Note]) -> list[Learning[Term]]:
    schema, degree = recipe.schema, recipe.settings.degree
    numbers: Learning[Term] = (
        learn_pairs(recipe, is_fold) if recipe.precedent.is_libsvm else known(Numeric(schema.numbers))
    )
    # Without an intercept to stand for it, the first text column keeps all of its levels, as in R.
    labels = [column for column in schema.texts if column not in recipe.choices.prose]
    texts = [
        learn_categorical(column, recipe.has_intercept or bool(schema.absorbed) or index > 0, recipe, notes)
        for index, column in enumerate(labels)
    ]
    texts += [learn_words(column, recipe) for column in recipe.choices.prose]
    return [numbers if degree == 1 else learn_polynomial(numbers, degree), *texts]


def _learn_means(chunks: Source[Chunk], schema: Schema, file: str) -> dict[str, float]:
    if not schema.numbers:
        return {}
    sums, totals = chunks.sum(lambda chunk: _sums(chunk, schema.numbers, schema.row_weights(chunk)))
    for index in np.flatnonzero(totals == 0)[:1]:
        raise DataError(f"{place(file, column=schema.numbers[index])}: no training row has a value here.")
    return dict(zip(schema.numbers, (sums / totals).tolist(), strict=True))


def _sums(chunk: Chunk, names: Sequence[str], weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's weighted sum, and the weight of the rows that have a value in it."""
    if weights is None and not chunk.incomplete:
        return chunk.sums()[[chunk.numeric[name] for name in names]], np.full(len(names), float(chunk.rows))
    numbers, weights = chunk.columns(names), np.ones(chunk.rows) if weights is None else weights
    filled = ~np.isnan(numbers)
    return np.where(filled, numbers, 0) @ weights, filled @ weights


def _check_names(encoder: Encoder, file: str) -> None:
    """A column called a=b, beside the level b of a, would take its place in the results."""
    for name, count in Counter(name for names in encoder.listed_names for name in names).most_common(1):
        if count > 1:
            raise DataError(f"{file}: two coefficients would both be called {quoted(name)}. Rename a column.")
