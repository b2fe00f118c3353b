"""The rows that each fold of --cv trains on, and those that it holds out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask
from mlfit.dataset.dataset import Dataset
from mlfit.dataset.split import Fold
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source, runs, total
from mlfit.families.family import Family, Rows, Total
from mlfit.families.loss import Loss
from mlfit.fitting.training import Training, prepare
from mlfit.inference.estimate import rows_at, total_at
from mlfit.matrices.block import Block
from mlfit.metrics.sums import Sums
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.objective.design import Design
from mlfit.objective.sufficient_statistics import SecondMoments
from mlfit.readers.chunk import Chunk
from mlfit.settings import Settings
from mlfit.terms.plan import learn_encoder

_THETAS_PER_PASS = 16  # within what the budget allows for a solver's vectors

ModelOfFold = Callable[[int], Model]


class Split(NamedTuple):
    training: Training
    held_out: Callable[[Model], Total]


class Folds(ABC):
    """Everything in a fold's models, from levels to scales, is learned without its own rows."""

    whole: Training | None = None  # all the rows, if they had to be encoded

    def __init__(self, folds: list[Fold]) -> None:
        self._folds = folds

    def __len__(self) -> int:
        return len(self._folds)

    @abstractmethod
    def split(self, number: int) -> Split: ...

    @abstractmethod
    def measure(self, model_of: ModelOfFold) -> tuple[Sums, list[Note]]:
        """Each row, as the model of the fold that holds it out scores it."""


def make_folds(dataset: Dataset, loss: Loss | None, settings: Settings, budget: Budget, is_auto: bool) -> Folds:
    folds = dataset.folds(settings.model.cv or 0)
    if settings.data.class_weight or not _learn_the_same_columns(dataset, folds):
        return _EncodedApart(folds, dataset, partial(prepare, dataset, loss, settings, budget), is_auto)
    return _EncodedOnce(folds, prepare(dataset, loss, settings, budget, for_few_passes=is_auto), is_auto)


def _learn_the_same_columns(dataset: Dataset, folds: list[Fold]) -> bool:
    if dataset.has_filled_gaps or dataset.recipe.schema.absorbed or dataset.recipe.choices.prose:
        return False
    whole, _ = learn_encoder(dataset.train, dataset.recipe)
    # With no gaps to fill the means are never used, and need no pass.
    encoders = (learn_encoder(_chunks(dataset, fold.trains_on), dataset.recipe, True, whole.means) for fold in folds)
    return all(encoder.has_columns_of(whole) for encoder, _ in encoders)


def _chunks(dataset: Dataset, is_chosen: Callable[[Ints], Mask]) -> Source[Chunk]:
    return dataset.train.map(lambda chunk: chunk.where(is_chosen(np.asarray(chunk.folds))))


def _moments(training: Training, folds: int, is_auto: bool) -> SecondMoments | None:
    """Any other method is asked for in order to see it work on the rows."""
    is_least_squares = training.loss.is_quadratic and not training.fixed_effects
    is_wanted = is_auto and is_least_squares and SecondMoments.are_worthwhile(training.design, folds)
    return SecondMoments(training.design, folds) if is_wanted else None


class _EncodedApart(Folds):
    def __init__(self, folds: list[Fold], dataset: Dataset, prepare: Callable[..., Training], is_auto: bool) -> None:
        super().__init__(folds)
        self._dataset, self._prepare, self._is_auto = dataset, prepare, is_auto

    def split(self, number: int) -> Split:
        fold = self._folds[number]
        held_out = cache(_chunks(self._dataset, fold.holds_out).stored)  # only a search asks for them
        training = self._prepare(fold=_chunks(self._dataset, fold.trains_on).stored())
        if training.settings.model.searches and (moments := _moments(training, 1, self._is_auto)):
            training = training._replace(design=moments.condensed(np.ones(1, bool)) or training.design)
        return Split(training, lambda model: lambda function: held_out().sum(partial(_on_scored_rows, function, model)))

    def measure(self, model_of: ModelOfFold) -> tuple[Sums, list[Note]]:
        parts = (_chunks(self._dataset, fold.holds_out) for fold in self._folds)
        sums, remarks = total(part.sum(model_of(number).evaluate) for number, part in enumerate(parts))
        is_told = self._dataset.has_filled_gaps  # by a note on the training rows, which these are
        return sums, [note for note in remarks.notes("Held-out folds") if not (is_told and note.kind == "filled")]


def _on_scored_rows(function: Callable[[Rows], Any], model: Model, chunk: Chunk) -> Any:
    return total(function(model.rows(part, model.scores(part)[0])) for part in model.slices(chunk))


class _EncodedOnce(Folds):
    """For when every fold has learned the same columns as the whole. A fold is then some rows of the one design."""

    whole: Training

    def __init__(self, folds: list[Fold], whole: Training, is_auto: bool) -> None:
        super().__init__(folds)
        self.whole, self._numbers = whole, np.arange(max(fold.number for fold in folds) + 1)
        self._moments = _moments(whole, len(self._numbers), is_auto)

    def _design(self, is_chosen: Callable[[Ints], Mask]) -> Design:
        condensed = self._moments and self._moments.condensed(is_chosen(self._numbers))
        whole = self.whole.design
        return condensed or whole.with_blocks(
            whole.blocks.map(lambda block: block.where(is_chosen(np.asarray(block.folds)))).stored()
        )

    def split(self, number: int) -> Split:
        fold = self._folds[number]
        held_out = cache(partial(self._design, fold.holds_out))
        training = self.whole._replace(design=self._design(fold.trains_on))
        return Split(training, lambda model: total_at(held_out().blocks, held_out().for_blocks(model.theta)))

    def measure(self, model_of: ModelOfFold) -> tuple[Sums, list[Note]]:
        design = self.whole.design

        def fit_of(number: int) -> tuple[Fold, Family, Floats]:
            model = model_of(number)
            return self._folds[number], model.family, design.for_blocks(model.theta)

        batches = (list(map(fit_of, numbers)) for numbers in runs(len(self), _THETAS_PER_PASS))
        return total(sums for fits in batches for sums in design.blocks.sum(partial(_measure_held_out, fits))), []


def _measure_held_out(fits: Sequence[tuple[Fold, Family, Floats]], block: Block) -> tuple[Sums, ...]:
    folds = np.asarray(block.folds)
    return tuple(family.measure(rows_at(theta, block.where(fold.holds_out(folds)))) for fold, family, theta in fits)
