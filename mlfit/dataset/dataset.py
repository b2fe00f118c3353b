"""From files to the training rows and the test rows."""

import shlex
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.dataset.engine import Engine
from mlfit.dataset.gaps import drop_unusable_rows, settle_gaps
from mlfit.dataset.reading import Table, read_test, read_training
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.split import Fold, Shuffle, chosen, not_chosen
from mlfit.dataset.target import Target, check_ranges, learn_target
from mlfit.dataset.validation import choose_splitter
from mlfit.errors import DataError, place
from mlfit.execution.source import Source
from mlfit.families.choice import choose_family, wants_classes
from mlfit.families.family import Family
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.stream import display_name
from mlfit.settings import Settings


class Dataset(NamedTuple):
    train: Source[Chunk]
    test: Source[Chunk] | None
    family: Family
    recipe: Recipe
    notes: list[Note]

    @property
    def has_filled_gaps(self) -> bool:
        return any(note.kind == "filled" for note in self.notes)

    def folds(self, count: int) -> list[Fold]:
        return choose_splitter(self.recipe).folds(count)


def load_dataset(settings: Settings, engine: Engine) -> Dataset:
    data = settings.data
    table = read_training(data, settings.file, engine)
    schema, file, is_libsvm = table.schema, table.file, table.precedent.is_libsvm
    _refuse_if_all_left_out(table)
    progress.announce("Preparing the rows")
    is_target_a_guess = not (data.target or data.formula) and not is_libsvm
    every_row, notes = drop_unusable_rows(table.chunks, schema, file, data.missing, is_target_a_guess)

    def learn(chunks: Source[Chunk], has_classes: bool | None) -> tuple[Target, Family, list[Note]]:
        is_exact = schema.target in table.choices.categorical
        if has_classes is False and schema.target_is_text and schema.target in table.labelled and not is_exact:
            raise DataError(
                f"{place(file, column=schema.target)}: every value of this target has a label. To fit the numbers "
                f"behind them, give --codes {shlex.quote(schema.target)}. To fit the labels, use fit-logistic."
            )
        target, notes = learn_target(chunks, schema, has_classes, is_exact, data.positive, file)
        return target, choose_family(settings, target.name, target.class_names), notes

    def check(chunks: Source[Chunk]) -> None:
        are_copies = data.weight_type == "frequency"
        chunks.sum(partial(check_ranges, schema=schema, target=target, family=family, weights_are_copies=are_copies))

    target, family, class_notes = learn(every_row, wants_classes(settings))
    check(every_row)
    has_intercept = not (settings.model.no_intercept or schema.absorbed)  # fixed effects hold the constant
    has_intercept &= table.formula is None or table.formula.formula.has_intercept
    recipe = Recipe(
        file, table.precedent, schema, target, table.choices, has_intercept, engine.level_limit, data, table.formula
    )
    train, test = every_row, None
    if data.holdout:
        held_out = choose_splitter(recipe).hold_out(train, data.holdout)
        test = chosen(train, held_out).stored()
        train = not_chosen(train, held_out).stored(release=True)
    if data.subsample:
        train = _subsample(train, target, data.subsample, data.seed)
    train, gap_notes = settle_gaps(train, schema, table.formula, data.missing, file)
    if train is not every_row and target.classes:
        target, family, class_notes = learn(train, has_classes=True)
        recipe = recipe._replace(target=target)
    notes = table.notes + notes + class_notes + gap_notes
    if prose := table.choices.prose:
        from mlfit.dataset.word_counts import with_words_counted

        train = train.map(partial(with_words_counted, prose, schema.text_keys, data.ngrams or 1)).stored(release=True)

    if data.test is not None:
        test, read_notes = read_test(data.test, table, engine)
        test, dropped_notes = drop_unusable_rows(
            test, replace(schema, numeric_keys=(), text_keys=()), display_name(data.test)
        )
        notes += read_notes + dropped_notes
    if test is not None:
        check(test)  # now, and not after a long fit
    if settings.model.cv:
        train = choose_splitter(recipe).with_folds(train, settings.model.cv)
    return Dataset(train, test, family, recipe, notes)


def _refuse_if_all_left_out(table: Table) -> None:
    """Refuses to fit an intercept alone if that is only because every feature was left out."""
    left_out = [note for note in table.notes if note.kind == "left-out"]
    if left_out and not (
        table.schema.numbers or table.schema.texts or table.schema.absorbed or table.precedent.is_libsvm
    ):
        raise DataError(
            f"{table.file}: there is nothing to fit on. {' '.join(note.message for note in left_out)} "
            "To use a column as it is, name it with --features."
        )


def _subsample(chunks: Source[Chunk], target: Target, fraction: float, seed: int) -> Source[Chunk]:
    shuffle = Shuffle(chunks, target, (seed, "subsample"))
    return chosen(chunks, shuffle.first(np.maximum(shuffle.quotas(fraction), 1))).stored(release=True)
