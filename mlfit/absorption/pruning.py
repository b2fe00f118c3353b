"""Drops the rows that say nothing of theta once their level has an effect, and finds those effects after the fit.

A row alone in its level is fitted exactly, and would only make errors too small (Correia, 2015). A level whose targets
are all at one end of their range has an infinite effect. Dropping either kind can make more of both.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask, distinct
from mlfit.dataset.groups import Groups, learn_groups
from mlfit.dataset.recipe import Recipe
from mlfit.errors import DataError, counted
from mlfit.execution.source import Source
from mlfit.families.family import Family
from mlfit.families.log_link import LARGEST_SCORE
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.terms.encoder import Encoder

_NEVER = np.iinfo(np.int32).max
_MARGIN = float(np.finfo(float).eps)  # the nearest that a fitted mean is put to 0 or 1, so that its score is finite


class DroppedLevels(NamedTuple):
    """Each has a turn, in the order of dropping. A dropped row goes in the first turn of any of its levels."""

    levels: Mapping[str, tuple[Groups, Ints]]  # by column: all its levels, and their turns
    rows: Source[Chunk]

    def restored(
        self,
        kept_factors: Sequence[Groups],
        kept_effects: Sequence[Floats],
        averages: Sequence[float],
        family: Family,
        encoder: Encoder,
        theta: Floats,
    ) -> tuple[Sequence[Groups], list[Floats]]:
        """All the levels, and their effects. A dropped level's fits its rows, as its indicator's would.

        The last to be dropped come first, so the rows' other effects are known. A level that lost all its rows to
        other levels is not determined, and has the average.
        """
        factors, turns = zip(*(self.levels[groups.column] for groups in kept_factors), strict=True)
        effects = [np.full(len(groups), average) for groups, average in zip(factors, averages, strict=True)]
        for its, its_turns, kept in zip(effects, turns, kept_effects, strict=True):
            its[its_turns == _NEVER] = kept
        factor_of = {turn: at for at, its in enumerate(turns) for turn in distinct(its[its != _NEVER]).tolist()}
        for turn, at in sorted(factor_of.items(), reverse=True):
            residuals = partial(_residuals, family, encoder, theta, factors, turns, effects, turn, at)
            rows, sums = self.rows.sum(residuals)
            effects[at] += sums / np.maximum(rows, 1)
        return factors, effects


class Pruned(NamedTuple):
    chunks: Source[Chunk]
    factors: list[Groups]  # from the largest down
    dropped: DroppedLevels | None
    notes: list[Note]


def prune(chunks: Source[Chunk], recipe: Recipe, family: Family) -> Pruned:
    if not recipe.schema.absorbed:
        return Pruned(chunks, [], None, [])
    factors = learn_groups(chunks, recipe.schema, recipe.schema.absorbed)
    turns = [np.full(len(groups), _NEVER, np.int32) for groups in factors]
    rows, was_alone, was_perfect, next_turn = 0, False, False, count()
    while True:
        is_kept = [its == _NEVER for its in turns]
        left, *sums = chunks.sum(partial(_count_levels, recipe, family, factors, is_kept))
        rows, lone = rows or left, [its & (counts < 2) for its, (counts, _) in zip(is_kept, sums, strict=True)]
        perfect = [(counts > 0) & (np.abs(ends) == counts) for counts, ends in sums]
        if any(its.any() for its in lone):
            dropped, was_alone = lone, True
        elif any(its.any() for its in perfect):
            dropped, was_perfect = perfect, True
        else:
            break
        for its_turns, its in zip(turns, dropped, strict=True):
            its_turns[its] = next(next_turn)
    if left == rows:
        return Pruned(chunks, sorted(factors, key=len, reverse=True), None, [])
    columns = recipe.schema.absorbed
    reasons = ["alone in a level"] * was_alone + ["in a level that its effect fits perfectly"] * was_perfect
    which = f"{' or '.join(reasons)}, of {' or '.join(columns)}"
    if not left:
        raise DataError(f"{recipe.file}: there is nothing to fit, as every row is {which}.")

    def kept_rows(chunk: Chunk) -> Mask:
        return _in_kept_levels([groups.codes(chunk) for groups in factors], is_kept)

    levels = {groups.column: (groups, its) for groups, its in zip(factors, turns, strict=True)}
    dropped_levels = DroppedLevels(levels, chunks.map(lambda chunk: chunk.where(~kept_rows(chunk))).stored())
    kept_factors = sorted(map(Groups.keeping, factors, is_kept), key=len, reverse=True)
    message = (
        f"Dropped {counted(rows - left, 'row')} {which}. Such rows say nothing of theta. "
        "In predictions, their levels have the effects that fit them exactly."
    )
    kept = chunks.map(lambda chunk: chunk.where(kept_rows(chunk))).stored(release=True)
    return Pruned(kept, kept_factors, dropped_levels, [Note("dropped", message, columns)])


def _in_kept_levels(codes: Sequence[Ints], is_kept: Sequence[Mask]) -> Mask:
    rows = np.ones(len(codes[0]), bool)
    for its, levels in zip(codes, is_kept, strict=True):
        if not levels.all():
            rows &= levels.take(its)
    return rows


def _count_levels(
    recipe: Recipe, family: Family, factors: Sequence[Groups], is_kept: Sequence[Mask], chunk: Chunk
) -> tuple[Any, ...]:
    """The rows that are left. Then for each factor, each level's rows, and its rows at the top of the target's range
    less those at the bottom."""
    codes = [groups.codes(chunk) for groups in factors]
    kept = _in_kept_levels(codes, is_kept)
    copies = recipe.schema.row_weights(chunk) if recipe.settings.weight_type == "frequency" else None
    counts = kept * (1.0 if copies is None else copies)
    ends = counts * _ends(family, recipe.target.encode(chunk)) if family.can_separate else None
    return int(kept.sum()), *(
        (_by_level(groups, its, counts), 0.0 if ends is None else _by_level(groups, its, ends))
        for its, groups in zip(codes, factors, strict=True)
    )


def _ends(family: Family, y: Floats) -> Floats:
    """1 for a target that only a score of infinity fits, -1 for minus infinity, and otherwise 0."""
    best = family.link(y)
    return np.sign(best) * (np.abs(best) >= LARGEST_SCORE)


def _by_level(groups: Groups, codes: Ints, values: Floats) -> Floats:
    return np.bincount(codes, values, len(groups)) + 0.0  # of no rows, bincount gives integers


def _residuals(
    family: Family,
    encoder: Encoder,
    theta: Floats,
    factors: Sequence[Groups],
    turns: Sequence[Ints],
    effects: Sequence[Floats],
    turn: int,
    at: int,
    chunk: Chunk,
) -> tuple[Floats, Floats]:
    """For each level of the factor `at`: its rows that went in this turn, and the sum of what their scores lack."""
    codes = np.array([groups.codes(chunk) for groups in factors])
    went = np.min([its[levels] for its, levels in zip(turns, codes, strict=True)], axis=0) == turn
    chunk, codes = chunk.where(went), codes[:, went]
    y = encoder.target.encode(chunk)
    best = family.link(y - _MARGIN * _ends(family, y) if family.can_separate else y)
    z = encoder.scores(encoder.inputs(chunk), theta) + sum(map(np.take, effects, codes))
    return _by_level(factors[at], codes[at], np.ones(len(y))), _by_level(factors[at], codes[at], best - z)
