"""Finds the directions in which theta can grow for ever, as some or all of the rows are split off perfectly."""

from collections.abc import Callable

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.errors import listed
from mlfit.matrices.block import Block
from mlfit.matrices.factor import inverse_root
from mlfit.notes import Note
from mlfit.objective.coordinates import Scaled
from mlfit.objective.problem import Problem
from mlfit.objective.whitening import Whitening

INVOLVED = 1e-4  # a column's least part, in standard units, in a direction that it is blamed for
_FLAT = 1e-13


def roots_and_flats(problem: Problem, whitening: Whitening, x: Floats) -> tuple[Floats, Floats]:
    """A root of the inverse Hessian, and the directions along which theta could go on growing: both as thetas.

    Newton's method has driven the probabilities of the rows that separate below `certain`.
    Without those rows, the Hessian is singular in exactly these directions.
    """
    objective, design = problem.objective, problem.objective.design
    certain = float(np.clip(1e-11 * design.weight / design.lightest, 1e-9, 1e-4))
    root = inverse_root(problem.hessian(x).matrix())
    if np.square(root).sum() < 0.01 / certain:
        return as_thetas(problem, root), np.empty((*objective.shape, 0))
    # Whitening lets one outlier shrink a column until it looks flat. Where rounding allows, the
    # columns are taken as they are, and measured by the rows that remain.
    theta, is_plain = problem.theta(x), whitening.condition < 1e3
    if is_plain:
        is_fitted = whitening.basis.any(axis=1)
        scales = np.sqrt(problem.cost_scale / np.where(is_fitted, design.moments.mean_squares, np.inf))
        problem = Problem(objective, Scaled(scales, np.zeros(design.size), problem.cost_scale))
    matrix = problem.hessian(problem.locate(theta), saturation=-np.log(certain)).matrix()
    units = np.sqrt(np.where(is_plain & (matrix.diagonal() > 0), matrix.diagonal(), 1))[:, None]
    curvatures, directions = np.linalg.eigh(matrix / units / units.T)
    is_flat = curvatures < _FLAT * max(problem.size, curvatures[-1])
    root = directions[:, ~is_flat] / np.sqrt(curvatures[~is_flat])
    return as_thetas(problem, root / units), as_thetas(problem, directions[:, is_flat] / units)


def involved(directions: Floats, sizes: Floats) -> Mask:
    parts = np.abs(directions) * sizes.reshape(-1, *[1] * (directions.ndim - 1))
    return (parts > INVOLVED * parts.max(axis=tuple(range(parts.ndim - 1)))).any(axis=-1)


def separators(problem: Problem, x: Floats, name: Callable[[int], str]) -> tuple[str, ...]:
    """The columns that split two classes on their own or, if none does, those with the most say."""
    objective = problem.objective
    if not objective.loss.score_shape:
        ranges = np.array(objective.design.blocks.collect(_class_ranges))
        lows, highs = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
        if len(alone := 1 + np.flatnonzero((highs[0] < lows[1]) | (highs[1] < lows[0]))):
            return tuple(map(name, alone.tolist()))
    say = np.abs(problem.theta(x)).reshape(objective.design.size, -1).max(axis=1) * objective.design.moments.sizes
    say[0] = 0
    return tuple(name(index) for index in np.argsort(-say).tolist() if say[index] > say.max() / 10)


def _class_ranges(block: Block) -> Floats:
    """The least and the greatest value, for each of two classes, of each column."""
    lows, highs = np.full((2, block.features.width), np.inf), np.full((2, block.features.width), -np.inf)
    for band in map(block.take, block.features.bands()):
        for side in (0, 1):
            values = band.features.to_array()[band.target == side]
            lows[side] = np.minimum(lows[side], values.min(axis=0, initial=np.inf))
            highs[side] = np.maximum(highs[side], values.max(axis=0, initial=-np.inf))
    return np.array([lows, highs])


def separation_note(columns: tuple[str, ...]) -> Note:
    cause = f", chiefly by {listed(columns)}" if columns else ""
    message = f"The classes are split perfectly{cause}, so no finite theta is best. Use a penalty, such as --l2 1."
    return Note("separation", message, columns)


def partial_separation_note(flat: Mask, name: Callable[[int], str]) -> Note:
    positions = np.flatnonzero(flat.reshape(len(flat), -1).any(axis=1)).tolist()
    columns = tuple(name(position) for position in positions if position or len(positions) == 1)
    message = (
        f"Some rows are split off perfectly by {listed(columns)}. The cost has a limit, but these thetas "
        "have none, and no standard errors. Use a penalty, such as --l2 1."
    )
    return Note("partial-separation", message, columns)


def as_thetas(problem: Problem, directions: Floats) -> Floats:
    """Columns in the problem's coordinates, as thetas along a last axis."""
    objective, count = problem.objective, directions.shape[1]
    thetas = problem.coordinates.to_theta(directions.reshape(problem.shape[0], objective.scores_per_row * count))
    return thetas.reshape(*objective.shape, count)
