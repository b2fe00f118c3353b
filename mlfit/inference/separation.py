"""Names the columns whose thetas grow without limit, as some or all of the rows are split off perfectly."""

from collections.abc import Callable

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.errors import listed
from mlfit.families.loss import Loss
from mlfit.matrices.block import Block
from mlfit.notes import Note
from mlfit.objective.objective import Objective

INVOLVED = 1e-4  # a column's least part, in standard units, in a direction for it to be named


def involved(directions: Floats, sizes: Floats) -> Mask:
    """The coefficients that take part in any of some directions, which lie along a last axis."""
    parts = np.abs(directions) * sizes.reshape(-1, *[1] * (directions.ndim - 1))
    return (parts > INVOLVED * parts.max(axis=tuple(range(parts.ndim - 1)))).any(axis=-1)


def separators(objective: Objective, theta: Floats) -> tuple[str, ...]:
    """The columns that split two outcomes on their own or, if none does, those that move the scores most."""
    design = objective.design
    if not objective.loss.score_shape:
        ranges = np.array(design.blocks.collect(_class_ranges))
        lows, highs = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
        splits = ((highs[0] < lows[1]) | (highs[1] < lows[0])) & np.isfinite(lows).all(axis=0)
        if splits.any():
            return tuple(map(design.name, (1 + np.flatnonzero(splits)).tolist()))
    sizes = np.abs(theta).reshape(design.size, -1).max(axis=1) * design.usual_sizes
    sizes[0] = 0
    return tuple(design.name(index) for index in np.argsort(-sizes).tolist() if sizes[index] > sizes.max() / 10)


def _class_ranges(block: Block) -> Floats:
    """The least and the greatest value, for each of two classes, of each column."""
    lows, highs = np.full((2, block.features.width), np.inf), np.full((2, block.features.width), -np.inf)
    for band in block.bands():
        for side in (0, 1):
            values = band.features.to_array()[band.target == side]
            lows[side] = np.minimum(lows[side], values.min(axis=0, initial=np.inf))
            highs[side] = np.maximum(highs[side], values.max(axis=0, initial=-np.inf))
    return np.array([lows, highs])


def separation_note(loss: Loss, columns: tuple[str, ...]) -> Note:
    cause = f", chiefly by {listed(columns)}" if columns else ""
    what = "The classes are split perfectly" if _has_classes(loss) else "No row has any events"
    return Note("separation", f"{what}{cause}, so no finite theta is best. Use a penalty, such as --l2 1.", columns)


def partial_separation_note(loss: Loss, flat: Mask, name: Callable[[int], str]) -> Note:
    positions = np.flatnonzero(flat.reshape(len(flat), -1).any(axis=1)).tolist()
    columns = tuple(name(position) for position in positions if position or len(positions) == 1)
    message = (
        f"Some rows {'' if _has_classes(loss) else 'with no events '}are split off perfectly by {listed(columns)}. "
        "The cost has a limit, but these thetas have none, and no standard errors. Use a penalty, such as --l2 1."
    )
    return Note("partial-separation", message, columns)


def _has_classes(loss: Loss) -> bool:
    """A loss for counts and amounts lacks a minimum only where the target is zero."""
    return bool(loss.score_shape) or bool(np.isinf(loss.saturated(np.full(1, 100.0), np.ones(1), 1.0)).all())
