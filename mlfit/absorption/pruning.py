"""Drops the rows that say nothing of theta once their level has an effect of its own."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlfit.arrays import Ints, Mask
from mlfit.dataset.groups import Groups, learn_groups
from mlfit.dataset.recipe import Recipe
from mlfit.errors import DataError, counted
from mlfit.execution.source import Source
from mlfit.families.family import Family
from mlfit.families.log_link import FARTHEST
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk


def prune(chunks: Source[Chunk], recipe: Recipe, family: Family) -> tuple[Source[Chunk], list[Groups], list[Note]]:
    """A row alone in its level is fitted exactly, and would only make errors too small (Correia, 2015). A level
    whose targets are all at one end of their range has an infinite effect. Dropping either can make more of both."""
    factors = learn_groups(chunks, recipe.schema, recipe.schema.absorbed)
    alive = [np.ones(len(groups), bool) for groups in factors]
    rows, was_alone, was_perfect = 0, False, False
    while True:
        left, *sums = chunks.sum(partial(_census, recipe, family, factors, alive))
        rows, lone = rows or left, [is_alive & (counts < 2) for is_alive, (counts, _) in zip(alive, sums, strict=True)]
        perfect = [(counts > 0) & (np.abs(sides) == counts) for counts, sides in sums]
        if any(its.any() for its in lone):
            dropped, was_alone = lone, True
        elif any(its.any() for its in perfect):
            dropped, was_perfect = perfect, True
        else:
            break
        alive = [is_alive & ~its for is_alive, its in zip(alive, dropped, strict=True)]
    if left == rows:
        return chunks, factors, []
    columns = recipe.schema.absorbed
    reasons = ["alone in a level"] * was_alone + ["in a level that its effect fits perfectly"] * was_perfect
    which = f"{' or '.join(reasons)}, of {' or '.join(columns)}"
    if not left:
        raise DataError(f"{recipe.file}: there is nothing to fit, as every row is {which}.")
    kept = chunks.map(lambda chunk: chunk.where(_is_kept([groups.codes(chunk) for groups in factors], alive)))
    note = Note("dropped", f"Dropped {counted(rows - left, 'row')} {which}.", columns)
    return kept.stored(release=True), [groups.keeping(its) for groups, its in zip(factors, alive, strict=True)], [note]


def _is_kept(codes: Sequence[Ints], alive: Sequence[Mask]) -> Mask:
    kept = np.ones(len(codes[0]), bool)
    for its, is_alive in zip(codes, alive, strict=True):
        if not is_alive.all():
            kept &= is_alive.take(its)
    return kept


def _census(
    recipe: Recipe, family: Family, factors: Sequence[Groups], alive: Sequence[Mask], chunk: Chunk
) -> tuple[Any, ...]:
    """The rows that are left; and for each level its rows, and the sum of the ways in which their losses run off."""
    codes = [groups.codes(chunk) for groups in factors]
    kept = _is_kept(codes, alive)
    copies = recipe.schema.row_weights(chunk) if recipe.settings.weight_type == "frequency" else None
    counts = kept * (1.0 if copies is None else copies)
    best = family.link(recipe.target.encode(chunk)) if family.can_separate else None
    sides = None if best is None else counts * np.sign(best) * (np.abs(best) >= FARTHEST)
    return int(kept.sum()), *(
        (
            np.bincount(its, counts, len(groups)) + 0.0,
            0.0 if sides is None else np.bincount(its, sides, len(groups)) + 0.0,
        )
        for its, groups in zip(codes, factors, strict=True)
    )
