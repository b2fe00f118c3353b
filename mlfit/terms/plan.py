"""Chooses a model's terms, and has them learn from the training rows and from nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.schema import Schema
from mlfit.errors import DataError, place, quoted
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.terms.categorical import References, learn_categorical
from mlfit.terms.encoder import Encoder
from mlfit.terms.learning import Learning, known, learn, together
from mlfit.terms.numeric import Numeric
from mlfit.terms.pairs import learn_pairs
from mlfit.terms.polynomial import learn_polynomial
from mlfit.terms.term import SparseTerm, Term
from mlfit.terms.words import learn_words


def learn_encoder(
    chunks: Source[Chunk], recipe: Recipe, is_fold: bool = False, means: dict[str, float] | None = None
) -> tuple[Encoder, list[Note]]:
    notes: list[Note] = []
    means = means or _learn_means(chunks, recipe.schema, recipe.file)
    positions = {name: position for position, name in enumerate(recipe.precedent.columns)}
    if recipe.formula:
        from mlfit.terms.formula_plan import learn_formula

        planned = learn_formula(recipe.formula, recipe, is_fold, notes)
    else:
        planned = _in_file_order(_columns_as_they_are(recipe, is_fold, notes), positions)
    prose = _in_file_order([learn_words(column, recipe) for column in recipe.choices.prose], positions)
    ranked = [pair for pairs in learn(together([planned, prose]), chunks, means) for pair in pairs if pair[0].width]
    ranked.sort(key=lambda pair: isinstance(pair[0], SparseTerm))
    terms = [term for term, _ in ranked]
    order = np.argsort(np.concatenate([[-1], *(ranks for _, ranks in ranked)]), kind="stable")
    encoder = Encoder(recipe.schema, recipe.target, recipe.has_intercept, means, tuple(terms), order)
    _check_names(encoder, recipe)
    return encoder, notes


def _columns_as_they_are(recipe: Recipe, is_fold: bool, notes: list[Note]) -> list[Learning[Term]]:
    schema, degree, choices = recipe.schema, recipe.settings.degree, recipe.choices
    numbers: Learning[Term] = (
        learn_pairs(recipe, is_fold) if recipe.precedent.is_libsvm else known(Numeric(schema.numbers))
    )
    labels = [column for column in schema.texts if column not in choices.prose]
    references = References(recipe, labels, is_fold)
    # Without an intercept to stand for it, the first text column keeps all of its levels, as in R.
    texts = [
        references.applied(
            learn_categorical(name, name in choices.categorical, recipe, notes), recipe.has_constant or at > 0
        )
        for at, name in enumerate(labels)
    ]
    return [numbers if degree == 1 else learn_polynomial(numbers, degree), *texts]


def _in_file_order(
    learnings: Sequence[Learning[Term]], positions: Mapping[str, int]
) -> Learning[list[tuple[Term, Ints]]]:
    return [(term, term.ranks(positions)) for term in (yield from together(learnings))]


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


def _check_names(encoder: Encoder, recipe: Recipe) -> None:
    """A column called a=b, beside the level b of a, would take its place in the results."""
    for name, count in Counter(name for names in encoder.listed_names for name in names).most_common(1):
        if count > 1:
            remedy = "Leave out one of their terms, or rename a column" if recipe.formula else "Rename a column"
            raise DataError(f"{recipe.file}: two coefficients would both be called {quoted(name)}. {remedy}.")
