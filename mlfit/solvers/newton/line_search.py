"""How far to go along a Newton step."""

import math

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.newton_step import Step

_MOST_CUTS = 60
_LONGEST_STRETCH = 64


def line_search(problem: Problem, point: Point, step: Step, bold: bool) -> tuple[Point, float] | None:
    """A better point, and the multiple of the step that reached it. A `bold` search may go past the step."""
    slope = -2 * step.decrease
    found = _backtrack(problem, point, step.direction, slope)
    return _stretch(problem, point, step.direction, slope, *found) if found and bold else found


def _backtrack(problem: Problem, point: Point, direction: Floats, slope: float) -> tuple[Point, float] | None:
    # Where the loss is straight the step has no natural length, and may be astronomical.
    reach = 1e3 * (1 + np.linalg.norm(point.x)) / (np.linalg.norm(direction) or 1.0)
    length = 1.0 if problem.objective.loss.is_quadratic else min(1.0, float(reach))
    for _ in range(_MOST_CUTS):
        trial = problem.at(point.x + (direction if length == 1 else length * direction))
        rise, new_slope = trial.value - point.value, inner(trial.gradient, direction)
        has_fallen = rise <= 1e-4 * length * slope
        # Where rounding hides a small decrease, the slope still shows it.
        has_levelled = problem.l1 is None and abs(new_slope) <= -slope / 2 and rise <= 1e-6 * abs(point.value)
        if math.isfinite(new_slope) and (has_fallen or has_levelled):
            return trial, length
        parabola_minimum = -slope * length / (2 * (rise - slope * length) or math.inf)
        length *= min(max(parabola_minimum, 0.1), 0.5)
    return None


def _stretch(
    problem: Problem, point: Point, direction: Floats, slope: float, trial: Point, length: float
) -> tuple[Point, float]:
    """On a flat tail of the loss, a Newton step gains only a fixed share of what is left."""
    floor = problem.objective.separated_below / problem.cost_scale
    while 1 <= length < _LONGEST_STRETCH and inner(trial.gradient, direction) < slope / 4 and trial.value >= floor:
        further = problem.at(point.x + 2 * length * direction)
        if not further.value < trial.value:
            break
        trial, length = further, 2 * length
    return trial, length
