"""How far to go along a Newton step."""

import math

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import EPSILON
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.model import Step

COST_ROUNDING = 64 * EPSILON  # of a cost summed over many rows
_MOST_CUTS = 60  # halvings, past the last digit of any x
_MOST_WALLS = 8  # each is found exactly, so any more are the rounding of a score
_LONGEST_STRETCH = 64  # exp(-64) is under every tolerance
_ARMIJO = 1e-4  # Nocedal and Wright, Numerical Optimization, section 3.1
_COST_ERROR = 1e-6  # Hager and Zhang's allowance for it, in their approximate Wolfe conditions
_SLOPE_ROUNDING = COST_ROUNDING**2  # of the cost: a gradient that is all rounding, along the step that it gives
_WALL = 1e3  # times the cost: a rise that three cuts to a tenth would not undo


def line_search(problem: Problem, point: Point, step: Step, stretches: bool) -> tuple[Point, float] | None:
    """A better point, and the multiple of the step that reached it. One that `stretches` may go past the step."""
    found = _backtrack(problem, point, step)
    return _stretch(problem, point, step, *found) if found and stretches else found


def first_trials(problem: Problem, point: Point, step: Step) -> tuple[Point, float] | None:
    """For a step that ignores some rows: if it runs into them, no length is of any use."""
    for length in (1.0, 0.25):
        trial = problem.at(point.x + length * step.direction)
        has_fallen = trial.value < point.value - 2 * _ARMIJO * length * step.decrease
        if has_fallen and not _is_on_wall(problem, _slope(problem, trial, step.direction), step):
            return trial, length
    return None


def _slope(problem: Problem, point: Point, direction: Floats) -> float:
    """On arriving at the point."""
    if problem.l1 is None:
        return inner(point.gradient, direction)
    return inner(point.gradient + problem.l1 * np.sign(np.where(point.x != 0, point.x, -direction)), direction)


def _is_on_wall(problem: Problem, slope: float, step: Step) -> bool:
    """Part of the way up an outlier's wall the cost may still be lower, but no curvature shows the way back."""
    return problem.has_outliers and slope > 2 * step.decrease * _WALL**0.5


def _longest(problem: Problem, point: Point, step: Step) -> float:
    """Where the loss is straight the step has no natural length, and may be astronomical."""
    if problem.loss.is_likelihood:  # which cannot fall below zero, as the model does where it promises more
        return min(1.0, 4 * point.value / step.decrease) if step.decrease > 0 < point.value else 1.0
    if step.decrease <= abs(point.value):
        return 1.0
    return min(1.0, float(1e3 * (1 + np.linalg.norm(point.x)) / np.linalg.norm(step.direction)))


def _backtrack(problem: Problem, point: Point, step: Step) -> tuple[Point, float] | None:
    direction, slope, size = step.direction, -2 * step.decrease, abs(point.value)
    length, walls, is_at_foot = _longest(problem, point, step), 0, False
    tolerated = min(_COST_ERROR * size, abs(problem.value_at_zero - point.value))  # never to above the start
    for _ in range(_MOST_CUTS):
        trial = problem.at(point.x + (direction if length == 1 else length * direction))
        rise, new_slope = trial.value - point.value, _slope(problem, trial, direction)
        has_fallen = rise < _ARMIJO * length * slope
        # Where rounding hides a small decrease, the slope of a convex cost still shows it.
        steepness = new_slope if problem.loss.is_likelihood else abs(new_slope)
        has_levelled = steepness <= _SLOPE_ROUNDING * size - slope / 2 and rise <= tolerated
        is_all_rounding = max(rise, step.decrease) <= COST_ROUNDING * size
        is_on_wall = _is_on_wall(problem, new_slope, step) and not (is_all_rounding or is_at_foot)
        if math.isfinite(new_slope) and (has_fallen or has_levelled or is_all_rounding) and not is_on_wall:
            return trial, length
        if problem.loss.is_likelihood and (is_on_wall or not rise <= _WALL * size):
            share = problem.share_before_wall(point, length * direction, -length * slope)
            is_at_foot = share < 1  # where the slope is steep too, but the row has curvature
            length *= share if is_at_foot else 0.5
            if (walls := walls + 1) > _MOST_WALLS or not length:
                break
        else:
            parabola_minimum = -slope * length / (2 * (rise - slope * length) or math.inf)
            length *= min(max(parabola_minimum, 0.1), 0.5)
    return None


def _stretch(problem: Problem, point: Point, step: Step, trial: Point, length: float) -> tuple[Point, float]:
    """On an exponential tail each Newton step divides the slope by e, where a parabola would have none left."""
    direction, rounding = step.direction, _SLOPE_ROUNDING * abs(point.value)
    while 1 <= length < _LONGEST_STRETCH and trial.value >= problem.separated_below:
        if not _slope(problem, trial, direction) < -2 * step.decrease / 4**length - rounding:
            break
        x = point.x + 2 * length * direction
        if problem.l1 is not None and (np.sign(x) != np.sign(trial.x))[problem.l1 > 0].any():
            break
        further = problem.at(x)
        is_downhill = _slope(problem, further, direction) < 0 and further.value <= point.value
        is_lower = further.value < trial.value - COST_ROUNDING * abs(trial.value) and not problem.has_outliers
        if not (is_downhill or is_lower):
            break
        trial, length = further, 2 * length
    return trial, length
