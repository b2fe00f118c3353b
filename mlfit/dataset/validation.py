"""Sets rows aside to test on: at random, by whole groups, or in order of time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.dataset.dates import settle_date_format, to_days
from mlfit.dataset.groups import Groups, learn_groups
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.split import Fold, Selection, Shuffle
from mlfit.errors import DataError, UsageError, counted, quoted
from mlfit.execution.shuffle import shuffled
from mlfit.execution.source import Source
from mlfit.readers.chunk import Chunk

_AssignFolds = Callable[[int, Chunk], Ints]


class Splitter(ABC):
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._seed = recipe, recipe.settings.seed

    @abstractmethod
    def hold_out(self, chunks: Source[Chunk], fraction: float) -> Selection: ...

    @abstractmethod
    def _assignment(self, chunks: Source[Chunk], folds: int) -> _AssignFolds: ...

    def with_folds(self, chunks: Source[Chunk], folds: int) -> Source[Chunk]:
        """The chunks with each row's fold. The source that is given is released."""
        assign, kind = self._assignment(chunks, folds), np.min_scalar_type(folds)
        assigned = chunks.map_indexed(lambda at, chunk: replace(chunk, folds=assign(at, chunk).astype(kind)))
        assigned = assigned.stored(release=True)
        if self._recipe.target.class_names:
            self._require_every_class(assigned, self.folds(folds))
        return assigned

    def _require_every_class(self, assigned: Source[Chunk], folds: list[Fold]) -> None:
        """A fold that never saw a class would make the strongest penalty look the best."""
        target = self._recipe.target

        def count(chunk: Chunk) -> Ints:
            classes, size = target.encode(chunk).astype(np.intp), len(target.class_names)
            numbers = np.asarray(chunk.folds)
            return np.array([np.bincount(classes[fold.trains_on(numbers)], minlength=size) for fold in folds])

        for position in np.flatnonzero(~assigned.sum(count).all(axis=0))[:1]:
            raise DataError(
                f"{self._recipe.file}: one of the {len(folds)} folds would be trained with no row of the class "
                f"{quoted(target.class_names[position])}. Use another number of folds, or --holdout."
            )

    def folds(self, count: int) -> list[Fold]:
        return list(map(Fold, range(count)))


class _AtRandom(Splitter):
    """Chooses rows at random, stratified by class."""

    def hold_out(self, chunks: Source[Chunk], fraction: float) -> Selection:
        shuffle = Shuffle(chunks, self._recipe.target, (self._seed, "holdout"))
        quotas = np.minimum(shuffle.quotas(fraction), shuffle.sizes - 1)
        if not quotas.any():
            raise UsageError(f"--holdout {fraction} of {shuffle.sizes.sum()} rows leaves none to test on.")
        return shuffle.first(quotas)

    def _assignment(self, chunks: Source[Chunk], folds: int) -> _AssignFolds:
        shuffle = Shuffle(chunks, self._recipe.target, (self._seed, "folds"))
        if shuffle.sizes.sum() < folds:
            raise UsageError(f"--cv {folds} is more folds than the {shuffle.sizes.sum()} training rows.")
        for name, size in zip(self._recipe.target.class_names, shuffle.sizes.tolist(), strict=False):
            if size < folds:
                raise DataError(
                    f"{self._recipe.file}: the class {quoted(name)} has {counted(size, 'row')}, "
                    f"too few for --cv {folds}. Use fewer folds, or merge it with another."
                )
        return partial(shuffle.assign_folds, folds)


class _ByGroup(Splitter):
    def _groups(self, chunks: Source[Chunk], needed: int, purpose: str) -> tuple[Groups, Ints, Ints]:
        """The groups, a random order of them, and their sizes in that order."""
        (groups,) = learn_groups(chunks, self._recipe.schema, [self._recipe.choices.group or ""])
        if len(groups) < needed:
            raise UsageError(
                f"--group {groups.column} has {counted(len(groups), 'value')}, and this split needs {needed}."
            )
        sizes = chunks.sum(lambda chunk: np.bincount(groups.codes(chunk), minlength=len(groups)))
        order = shuffled(np.arange(len(groups)), len(groups), (self._seed, purpose))
        return groups, order, sizes[order]

    def hold_out(self, chunks: Source[Chunk], fraction: float) -> Selection:
        groups, order, sizes = self._groups(chunks, 2, "holdout")
        is_held, room = np.zeros(len(order), bool), fraction * sizes.sum()
        for group, size in zip(order.tolist(), sizes.tolist(), strict=True):
            if size < 2 * room:  # holding this group out brings the total nearer to the fraction
                is_held[group], room = True, room - size
        if is_held.all() or not is_held.any():
            is_held[order[sizes.argmin()]] ^= True
        return lambda _, chunk: is_held[groups.codes(chunk)]

    def _assignment(self, chunks: Source[Chunk], folds: int) -> _AssignFolds:
        """Assigns the groups from the largest down, back and forth along the folds, which evens out their sizes."""
        groups, order, sizes = self._groups(chunks, folds, "folds")
        turns, fold_of_group = np.arange(len(order)) % (2 * folds), np.empty(len(order), int)
        fold_of_group[order[np.argsort(-sizes, kind="stable")]] = np.minimum(turns, 2 * folds - 1 - turns)
        return lambda _, chunk: fold_of_group[groups.codes(chunk)]


class _InOrder(Splitter):
    """For K folds the rows are cut into K + 1 periods. Each but the first is tested on a fit to all before it."""

    def _periods(self, chunks: Source[Chunk], fractions: Floats) -> _AssignFolds:
        column, settings = self._recipe.choices.order or "", self._recipe.settings
        times: Callable[[Chunk], Floats] = partial(Chunk.column, name=column)
        if column in self._recipe.schema.text_keys:
            times = partial(
                to_days, column=column, date_format=settle_date_format(chunks, column, settings.date_format)
            )
        values, counts = map(
            np.concatenate, zip(*chunks.collect(lambda chunk: np.unique(times(chunk), return_counts=True)), strict=True)
        )
        if np.isnan(values).any():
            raise DataError(f"{self._recipe.file}: some rows have no {column} to put them in order by. See --na.")
        distinct, positions = np.unique(values, return_inverse=True)
        if len(distinct) <= len(fractions):
            raise UsageError(
                f"--order {column} has {counted(len(distinct), 'value')}, and this split needs {len(fractions) + 1}."
            )
        starts = distinct[_cuts(np.bincount(positions, counts), fractions)]
        return lambda _, chunk: np.searchsorted(starts, times(chunk), side="right")

    def hold_out(self, chunks: Source[Chunk], fraction: float) -> Selection:
        periods = self._periods(chunks, np.array([1 - fraction]))
        return lambda index, chunk: periods(index, chunk) == 1

    def _assignment(self, chunks: Source[Chunk], folds: int) -> _AssignFolds:
        return self._periods(chunks, np.arange(1, folds + 1) / (folds + 1))

    def folds(self, count: int) -> list[Fold]:
        return [Fold(number, is_in_order=True) for number in range(count, 0, -1)]


def _cuts(sizes: Ints | Floats, fractions: Floats) -> Ints:
    """For each ascending fraction, how many of the sizes add up nearest to it. No two cuts coincide."""
    middles, least = (np.cumsum(sizes) - sizes / 2) / sizes.sum(), np.arange(1, len(fractions) + 1)
    spare = (np.searchsorted(middles, fractions) - least).clip(0, len(sizes) - len(fractions) - 1)
    return least + np.maximum.accumulate(spare)


def choose_splitter(recipe: Recipe) -> Splitter:
    return (_ByGroup if recipe.choices.group else _InOrder if recipe.choices.order else _AtRandom)(recipe)
