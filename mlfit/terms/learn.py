"""Makes an encoder from the training rows, and from nothing else."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.dataset.levels import Levels, learn_levels
from mlfit.dataset.schema import Schema
from mlfit.dataset.tally import Tallies, Tally
from mlfit.dataset.target import Target
from mlfit.errors import DataError, UsageError, counted, listed, place
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.settings import DataSettings
from mlfit.terms import products
from mlfit.terms.encoder import Encoder
from mlfit.terms.vocabulary import FeatureSet, Vocabulary

_MANY_LEVELS = 50


class Recipe(NamedTuple):
    """What is settled before any rows are set aside."""

    file: str
    columns: tuple[str, ...]
    is_libsvm: bool
    schema: Schema
    categorical: Collection[str]
    na: tuple[str, ...]
    level_limit: int
    settings: DataSettings


def learn_encoder(chunks: Source[Chunk], recipe: Recipe, target: Target) -> tuple[Encoder, list[Note]]:
    schema = recipe.schema
    vocabulary = _learn_vocabulary(chunks, recipe.settings) if recipe.is_libsvm else None
    inputs = len(schema.numbers) if vocabulary is None else len(vocabulary)
    if recipe.settings.degree > 1 and not inputs:
        raise UsageError("--degree needs a numeric feature, and there is none.")
    products.check_degree(inputs, recipe.settings.degree)

    def summarise(chunk: Chunk) -> tuple[Floats, Floats, Tallies]:
        weights = schema.row_weights(chunk)
        texts = {name: chunk.texts[name] for name in schema.texts}
        tallies = {name: Tally(text.spellings, text.codes, weights, recipe.level_limit) for name, text in texts.items()}
        return *_sums(chunk, schema.numbers, weights), Tallies(tallies)

    sums, totals, tallies = chunks.sum(summarise)
    for index in np.flatnonzero(totals == 0)[:1]:
        raise DataError(f"{place(recipe.file, column=schema.numbers[index])}: no training row has a value here.")
    means = dict(zip(schema.numbers, (sums / totals).tolist(), strict=True))
    learned = [_learn_text(name, tallies[name], recipe) for name in schema.texts]
    texts = tuple(levels for levels, _ in learned)
    encoder = Encoder(target, schema.weights, means, recipe.settings.degree, texts, vocabulary, recipe.columns)
    return encoder, [note for _, notes in learned for note in notes]


def _sums(chunk: Chunk, names: Sequence[str], weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's weighted sum, and the weight of the rows that have a value in it."""
    if weights is None and not chunk.incomplete:
        return chunk.sums()[[chunk.numeric[name] for name in names]], np.full(len(names), float(chunk.rows))
    numbers, weights = chunk.columns(names), np.ones(chunk.rows) if weights is None else weights
    filled = ~np.isnan(numbers)
    return np.where(filled, numbers, 0) @ weights, filled @ weights


def _learn_text(name: str, tally: Tally, recipe: Recipe) -> tuple[Levels, list[Note]]:
    where = place(recipe.file, column=name)
    if tally.overflowed:
        remedy = "" if recipe.level_limit == limits.LEVELS else ", or raise --memory"
        raise DataError(f"{where}: this is over the limit of {recipe.level_limit} levels. --drop it{remedy}.")
    levels, rows, notes = learn_levels(name, tally.counts, name in recipe.categorical, recipe.na, recipe.file)
    if not rows:
        raise DataError(f"{where}: no training row has a value here.")
    if len(rows) > _MANY_LEVELS:
        notes.append(Note("many-levels", f"{name} has {len(rows)} levels.", (name,)))
    if lone := [level for level, count in zip(levels.names, rows, strict=True) if count == 1]:
        message = f"{name} has {counted(len(lone), 'level')} with a single row: {listed(lone, 4)}."
        message += f" If it only names the rows, --drop {name}." * (2 * len(lone) > len(rows) > 2)
        notes.append(Note("single-row-level", message, (name,)))
    return levels, notes


def _learn_vocabulary(chunks: Source[Chunk], settings: DataSettings) -> Vocabulary:
    def features(chunk: Chunk) -> FeatureSet:
        assert chunk.pairs is not None
        return FeatureSet(chunk.pairs)

    vocabulary = chunks.sum(features).vocabulary()
    if settings.features or settings.drop:
        vocabulary = vocabulary.selecting(settings.features, settings.drop)
    if len(vocabulary) > limits.FEATURES:
        raise DataError(f"{settings.train[0]}: {len(vocabulary)} features is over the limit of {limits.FEATURES}.")
    return vocabulary
