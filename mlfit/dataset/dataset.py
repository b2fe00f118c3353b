"""From files to the training rows and the test rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.dataset.engine import Engine
from mlfit.dataset.gaps import drop_rows_without_say, settle_gaps
from mlfit.dataset.reading import read_test, read_training
from mlfit.dataset.split import Lottery, chosen, passed_over
from mlfit.dataset.target import Target, learn_target
from mlfit.errors import DataError, UsageError, counted, quoted
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.reader import Precedent
from mlfit.readers.stream import display_name
from mlfit.settings import Settings, Task
from mlfit.terms.learn import Recipe


class Dataset(NamedTuple):
    train: Source[Chunk]
    test: Source[Chunk] | None
    target: Target
    recipe: Recipe
    precedent: Precedent
    notes: list[Note]

    @property
    def has_filled_gaps(self) -> bool:
        return any(note.kind == "filled" for note in self.notes)


def load_dataset(task: Task | None, settings: Settings, engine: Engine) -> Dataset:
    data = settings.data
    table = read_training(data, settings.file, engine)
    schema, precedent = table.schema, table.precedent
    recipe = Recipe(
        table.file,
        precedent.columns,
        precedent.is_libsvm,
        schema,
        table.choices.categorical,
        settings.file.na,
        engine.level_limit,
        data,
    )
    progress.announce("Preparing the rows")
    every_row, notes = drop_rows_without_say(
        table.chunks, schema, recipe.file, is_target_a_guess=not data.target and not recipe.is_libsvm
    )

    def learn(chunks: Source[Chunk], task: Task | None) -> tuple[Target, list[Note]]:
        return learn_target(chunks, schema, task, schema.target in recipe.categorical, data.positive, recipe.file)

    target, class_notes = learn(every_row, task)
    if not target.classes and (option := "--positive" if data.positive else data.class_weight and "--class-weight"):
        raise UsageError(f"{option} needs classes, and {target.name} is being fitted as a number.")
    train, test = every_row, None
    if data.holdout:
        train, test = _hold_out(train, target, data.holdout, data.seed)
    if data.subsample:
        train = _subsample(train, target, data.subsample, data.seed)
    train, gap_notes = settle_gaps(train, schema, data.missing, recipe.file)
    if train is not every_row and target.classes:
        target, class_notes = learn(train, "logistic")
    notes = table.notes + notes + class_notes + gap_notes

    if data.test:
        test, read_notes = read_test(data.test, table, engine)
        test, dropped_notes = drop_rows_without_say(test, schema, display_name(data.test))
        notes += read_notes + dropped_notes
    if test is not None and target.classes:
        test.sum(lambda chunk: len(target.encode(chunk)))  # an unseen class is refused now, not after a long fit
    if settings.model.cv:
        train = _deal_folds(train, target, settings.model.cv, data.seed, recipe.file)
    return Dataset(train, test, target, recipe, table.precedent, notes)


def _hold_out(chunks: Source[Chunk], target: Target, fraction: float, seed: int) -> tuple[Source[Chunk], Source[Chunk]]:
    lottery = Lottery(chunks, target, (seed, "holdout"))
    quotas = np.minimum(lottery.quotas(fraction), lottery.sizes - 1)
    if not quotas.any():
        raise UsageError(f"--holdout {fraction} of {lottery.sizes.sum()} rows leaves none to test on.")
    test = chosen(chunks, lottery.first(quotas)).stored()
    return passed_over(chunks, lottery.first(quotas)).stored(release=True), test


def _subsample(chunks: Source[Chunk], target: Target, fraction: float, seed: int) -> Source[Chunk]:
    lottery = Lottery(chunks, target, (seed, "subsample"))
    return chosen(chunks, lottery.first(np.maximum(lottery.quotas(fraction), 1))).stored(release=True)


def _deal_folds(chunks: Source[Chunk], target: Target, folds: int, seed: int, file: str) -> Source[Chunk]:
    lottery = Lottery(chunks, target, (seed, "folds"))
    if lottery.sizes.sum() < folds:
        raise UsageError(f"--cv {folds} is more folds than the {lottery.sizes.sum()} training rows.")
    for name, size in zip(target.class_names, lottery.sizes.tolist(), strict=False):
        if size < folds:
            raise DataError(
                f"{file}: the class {quoted(name)} has {counted(size, 'row')}, "
                f"too few for --cv {folds}. Use fewer folds, or merge it with another."
            )
    return chunks.map_indexed(partial(lottery.deal, folds)).stored(release=True)
