"""The condition number and contours of a cost in some coordinates, which explain a gradient method's speed."""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.coordinates import Coordinates
from mlfit.objective.cost_model import pass_work
from mlfit.objective.problem import Problem

_MOST_COEFFICIENTS = 1_000
_MOST_WORK = 2e9  # nanoseconds, for each of the condition number and the contours
_FLAT = 1e-13  # of the largest eigenvalue: what rounding leaves of a zero
_GRID_POINTS, _FEWEST_GRID_POINTS = 101, 15


class Contours(NamedTuple):
    """The cost of two coefficients, on a grid in the coordinates that the methods move in."""

    names: tuple[str, str]
    first: Floats
    second: Floats
    costs: Floats
    optimum: Floats


class CostSurface(NamedTuple):
    optimum: float | None  # the cost there, if it was found
    condition: float | None = None
    contours: Contours | None = None


def condition_number(reference: Problem, x: Floats, coordinates: Coordinates) -> float | None:
    """Of the Hessian at the reference's x, if that is cheap. Directions that change no score are left out,
    since no gradient points along them.

    It is formed where it rounds least, as R'R. If T takes `coordinates` there, theirs is (R T)'(R T).
    """
    problem = Problem(reference.objective, coordinates)
    if problem.size > _MOST_COEFFICIENTS or 2 * problem.size * pass_work(problem.objective) > _MOST_WORK:
        return None
    hessian = reference.hessian(x)
    eigenvalues, vectors = np.linalg.eigh([hessian.times(unit) for unit in np.eye(reference.size)])
    is_curved = eigenvalues > _FLAT * eigenvalues.max(initial=0)
    if not is_curved.any():
        return None
    root = (vectors[:, is_curved] * np.sqrt(eigenvalues[is_curved])).T
    change = np.column_stack([reference.locate(problem.theta(unit)) for unit in np.eye(problem.size)])
    singular_values = np.linalg.svd(root @ change, compute_uv=False)
    return float((singular_values[0] / singular_values[-1]) ** 2)


def draw_contours(problem: Problem, axes: list[int], names: tuple[str, str], paths: list[Floats]) -> Contours | None:
    """`axes` are the two positions in x, and the first of the paths is the optimum alone.

    The grid holds the start and the optimum, and as much of each path as is within twice their distance.
    """
    optimum, points = paths[0][0], np.vstack([np.zeros(2), *paths])
    count = min(_GRID_POINTS, int((_MOST_WORK / pass_work(problem.objective)) ** 0.5))
    if count < _FEWEST_GRID_POINTS:
        return None
    near = points[np.linalg.norm(points - optimum, axis=1) <= 2 * np.linalg.norm(optimum)]
    low, high = near.min(axis=0), near.max(axis=0)
    # A square, so that circular contours look circular.
    middle, reach = (low + high) / 2, 0.65 * (high - low).max() or 1.0
    first, second = np.linspace(middle - reach, middle + reach, count).T
    basis = np.eye(problem.size)[axes]
    costs = [[problem.objective.cost(problem.theta(np.array([a, b]) @ basis)) for a in first] for b in second]
    return Contours(names, first, second, np.array(costs), optimum)
