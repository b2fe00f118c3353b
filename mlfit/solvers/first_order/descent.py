"""Gradient descent, with a proximal step for any L1 penalty."""

from collections import deque

import numpy as np

from mlfit.arrays import Floats, inner, same
from mlfit.objective.penalty import shrink
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.run import Job

_RATES_REMEMBERED = 5
ROUNDING = 1e-13  # of a cost that is a sum over many rows


def descend(problem: Problem, x: Floats, gradient: Floats, rate: float) -> Floats:
    moved = x - rate * gradient
    return moved if problem.l1 is None else shrink(moved, rate * problem.l1)


def solve(job: Job) -> None:
    problem, constant = job.problem, job.settings.learning_rate
    point, rate = problem.at(np.zeros(problem.size)), 1.0
    short_rates: deque[float] = deque(maxlen=_RATES_REMEMBERED)
    while True:
        if constant:
            point = problem.at(descend(problem, point.x, point.gradient, constant))
        elif found := _backtrack(problem, point, rate):
            point, rate = found[0], _next_rate(point, *found, short_rates)
        else:
            return
        job.monitor.step(point.x, point.value)


def _backtrack(problem: Problem, point: Point, rate: float) -> tuple[Point, float] | None:
    while not same(x := descend(problem, point.x, point.gradient, rate), point.x) and rate > 1e-300:
        trial = problem.at(x)
        ceiling = point.value + ROUNDING * abs(point.value) - 1e-4 * inner(x - point.x, x - point.x) / rate
        if trial.value <= ceiling and np.isfinite(trial.gradient).all():
            return trial, rate
        rate /= 4
    return None


def _next_rate(before: Point, after: Point, rate: float, short_rates: deque[float]) -> float:
    """Barzilai and Borwein's two estimates of 1 / curvature, chosen between by the rule known as ABBmin.

    Short steps settle the steep directions. The two then agree, and one long step crosses a flat one.
    """
    move, change = after.x - before.x, after.gradient - before.gradient
    curvature = inner(move, change)
    if curvature <= 0:
        return 4 * rate
    long, short = inner(move, move) / curvature, curvature / (inner(change, change) or curvature)
    short_rates.append(short)
    return min(short_rates) if short < 0.8 * long else long
