"""Why a fit without a penalty may have no single answer, and which columns are the cause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Mask
from mlfit.blocks.block import Block
from mlfit.errors import listed
from mlfit.notes import Note
from mlfit.objective.coordinates import Scaled, Whitened
from mlfit.objective.factor import inverse_root
from mlfit.objective.problem import Problem
from mlfit.objective.whitening import Whitening
from mlfit.solvers.reference import Reference
from mlfit.solvers.stopping import Status

_INVOLVED = 1e-4  # a column's least part, in standard units, in a direction that it is blamed for
_FLAT = 1e-13


class Diagnosis(NamedTuple):
    notes: list[Note]
    is_separated: bool = False
    rank: int = 0
    variances: Floats | None = None  # of theta, for unit dispersion; NaN where it is not determined


def diagnose(reference: Reference) -> Diagnosis:
    problem, objective = reference.problem, reference.problem.objective
    name = objective.design.name
    if not objective.penalty.strength.is_zero:
        return Diagnosis([])
    notes = _too_few_rows(int(objective.free.sum()), objective.design.rows)
    if isinstance(problem.coordinates, Whitened):
        notes += _dependent_columns(problem.coordinates.whitening, problem, name)
    if not isinstance(problem.coordinates, Whitened) or problem.hessian_price == np.inf:
        if reference.known is not None and reference.known.status == Status.SEPARATED:
            return Diagnosis([*notes, _separation(())], is_separated=True)
        message = (
            f"Past {limits.FACTORED} coefficients, a fit is not checked for having a single answer. Consider --l2."
        )
        return Diagnosis([*notes, Note("not-diagnosed", message)])
    if not objective.loss.is_likelihood:
        return Diagnosis(notes)

    if objective.loss.can_separate:
        optimum = reference.optimum()
        if optimum.status == Status.SEPARATED:
            return Diagnosis([*notes, _separation(_separators(problem, optimum.x, name))], is_separated=True)
        root, flats = _roots_and_flats(problem, problem.coordinates.whitening, optimum.x)
    else:
        root, flats = _in_file_units(problem, np.eye(problem.size)), np.empty((*objective.shape, 0))
    flat = _involved(flats, _sizes(problem))
    variances = np.square(root).sum(axis=-1) / (objective.design.weight * problem.cost_scale)
    variances[flat | (variances == 0)] = np.nan
    if flat.any():
        notes.append(_partial_separation(flat, name))
    return Diagnosis(notes, rank=problem.size, variances=variances)


def _too_few_rows(coefficients: int, rows: int) -> list[Note]:
    message = f"There are {coefficients} coefficients and only {rows} rows, which cannot determine them. Use --l2."
    return [Note("more-features-than-rows", message)] if coefficients > rows else []


def _sizes(problem: Problem) -> Floats:
    """Each column's spread, or its size if it has none."""
    moments = problem.objective.design.moments
    return np.sqrt(np.where(moments.variances > 0, moments.variances, moments.mean_squares))


def _dependent_columns(whitening: Whitening, problem: Problem, name: Callable[[int], str]) -> list[Note]:
    parts = np.abs(whitening.vanishing) * _sizes(problem)[:, None]
    parts[0] = 0
    constant, collinear = [], {}
    for position, part in zip(whitening.dependent.tolist(), parts.T, strict=True):
        sources = [index for index in np.flatnonzero(part > _INVOLVED * part.max()).tolist() if index != position]
        if sources:
            collinear[name(position)] = sources
        else:
            constant.append(name(position))
    notes = []
    if constant:
        message = f"Constant, so theta is 0: {listed(constant)}. Leave out with --drop."
        notes.append(Note("constant", message, tuple(constant)))
    if collinear:
        first, sources = next(iter(collinear.items()))
        message = (
            f"A combination of earlier columns, so theta is 0: {listed(collinear)} "
            f"({first} follows from {listed(map(name, sources), 4)}). Use --drop or --l2."
        )
        notes.append(Note("collinear", message, tuple(collinear)))
    return notes


def _in_file_units(problem: Problem, directions: Floats) -> Floats:
    """Columns in the problem's coordinates, as thetas along a last axis."""
    objective, count = problem.objective, directions.shape[1]
    thetas = problem.coordinates.to_theta(directions.reshape(problem.shape[0], objective.scores_per_row * count))
    return objective.reported(thetas.reshape(*objective.shape, count))


def _roots_and_flats(problem: Problem, whitening: Whitening, x: Floats) -> tuple[Floats, Floats]:
    """A root of the inverse Hessian, and the directions along which theta could go on growing: both as thetas.

    Newton's method has driven the probabilities of the rows that separate below `certain`.
    Without those rows, the Hessian is singular in exactly these directions.
    """
    objective, design = problem.objective, problem.objective.design
    certain = float(np.clip(1e-11 * design.weight / design.lightest, 1e-9, 1e-4))
    root = inverse_root(problem.hessian(x).matrix())
    if np.square(root).sum() < 0.01 / certain:
        return _in_file_units(problem, root), np.empty((*objective.shape, 0))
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
    return _in_file_units(problem, root / units), _in_file_units(problem, directions[:, is_flat] / units)


def _involved(directions: Floats, sizes: Floats) -> Mask:
    parts = np.abs(directions) * sizes.reshape(-1, *[1] * (directions.ndim - 1))
    return (parts > _INVOLVED * parts.max(axis=tuple(range(parts.ndim - 1)))).any(axis=-1)


def _separators(problem: Problem, x: Floats, name: Callable[[int], str]) -> tuple[str, ...]:
    """The columns that split two classes on their own or, if none does, those with the most say."""
    objective = problem.objective
    if not objective.loss.score_shape:
        ranges = np.array(objective.design.blocks.collect(_class_ranges))
        lows, highs = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
        if len(alone := 1 + np.flatnonzero((highs[0] < lows[1]) | (highs[1] < lows[0]))):
            return tuple(map(name, alone.tolist()))
    say = np.abs(problem.theta(x)).reshape(objective.design.size, -1).max(axis=1) * _sizes(problem)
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


def _separation(columns: tuple[str, ...]) -> Note:
    cause = f", chiefly by {listed(columns)}" if columns else ""
    message = f"The classes are split perfectly{cause}, so no finite theta is best. Use a penalty, such as --l2 1."
    return Note("separation", message, columns)


def _partial_separation(flat: Mask, name: Callable[[int], str]) -> Note:
    positions = np.flatnonzero(flat.reshape(len(flat), -1).any(axis=1)).tolist()
    columns = tuple(name(position) for position in positions if position or len(positions) == 1)
    message = (
        f"Some rows are split off perfectly by {listed(columns)}. The cost has a limit, but these thetas "
        "have none, and no standard errors. Use a penalty, such as --l2 1."
    )
    return Note("partial-separation", message, columns)
