"""Hager and Zhang's conjugate gradient method, CG_DESCENT.

The direction and the line search are those of "A new conjugate gradient method with guaranteed descent
and an efficient line search" (SIAM J. Optim. 16, 2005). The first trial step and the bracketing are
from their "Algorithm 851" (ACM TOMS 32, 2006). The constants keep the papers' names.
"""

import math
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.run import Job

DELTA, SIGMA = 0.1, 0.9  # the Wolfe conditions
EPSILON = 1e-6  # how far the cost may rise by rounding
THETA, GAMMA, RHO = 0.5, 0.66, 5.0  # where to bisect, how much a bracket must shrink, how fast to expand
ETA = 0.01  # the floor under beta
PSI_0, PSI_1, PSI_2 = 0.01, 0.1, 2.0  # the first trial step

_MOST_TRIALS = 100


def solve(job: Job) -> None:
    progress.log.info(
        "cg-hz: delta %g, sigma %g, epsilon %g, theta %g, gamma %g, rho %g, eta %g, psi %g %g %g",
        *(DELTA, SIGMA, EPSILON, THETA, GAMMA, RHO, ETA, PSI_0, PSI_1, PSI_2),
    )
    point = job.problem.at(np.zeros(job.problem.size))
    direction, step = -point.gradient, None
    while inner(point.gradient, direction) < 0:
        found = _LineSearch(job.problem, point, direction).search(step)
        if found is None:
            return
        job.monitor.step(found.point.x, found.point.value)
        direction = _next_direction(direction, point.gradient, found.point.gradient)
        point, step = found.point, found.step


def _next_direction(direction: Floats, old_gradient: Floats, gradient: Floats) -> Floats:
    turn = gradient - old_gradient
    bend = inner(direction, turn)  # positive, by the curvature condition
    beta = (inner(turn, gradient) - 2 * inner(turn, turn) * inner(direction, gradient) / bend) / bend
    floor = -1 / (np.linalg.norm(direction) * min(ETA, float(np.linalg.norm(old_gradient))))
    return max(beta, float(floor)) * direction - gradient


class _Trial(NamedTuple):
    step: float
    value: float
    slope: float
    point: Point


_Bracket = tuple[_Trial, _Trial]  # the first is low and falling, the second rising


class _Finished(Exception):
    def __init__(self, trial: _Trial | None) -> None:
        self.trial = trial


class _LineSearch:
    """Every trial is tested as it is made, and the first acceptable one ends the search."""

    def __init__(self, problem: Problem, point: Point, direction: Floats) -> None:
        self._problem, self._direction = problem, direction
        self._start = _Trial(0.0, point.value, inner(point.gradient, direction), point)
        self._ceiling = point.value + EPSILON * abs(point.value)
        self._trials = 0

    def search(self, previous_step: float | None) -> _Trial | None:
        try:
            low, high = self._bracket(self._first_step(previous_step))
            for _ in range(_MOST_TRIALS):
                width = high.step - low.step
                low, high = self._double_secant(low, high)
                if high.step - low.step > GAMMA * width:
                    low, high = self._update(low, high, (low.step + high.step) / 2)
        except _Finished as finished:
            return finished.trial
        return None

    def _first_step(self, previous: float | None) -> float:
        start = self._start
        if previous is None:
            return PSI_0 * abs(start.value) / -start.slope or 1.0
        probe = PSI_1 * previous
        value = self._problem.value(start.point.x + probe * self._direction)
        excess = value - start.value - probe * start.slope
        return -start.slope * probe**2 / (2 * excess) if value <= start.value and excess > 0 else PSI_2 * previous

    def _try(self, step: float) -> _Trial:
        self._trials += 1
        if self._trials > _MOST_TRIALS:
            raise _Finished(None)
        start = self._start
        point = self._problem.at(start.point.x + step * self._direction)
        slope = inner(point.gradient, self._direction)
        if not math.isfinite(point.value + slope):
            return _Trial(step, math.inf, -1.0, point)  # high and falling, so the search backs away from it
        wolfe = point.value - start.value <= DELTA * step * start.slope
        approximate_wolfe = slope <= (2 * DELTA - 1) * start.slope and point.value <= self._ceiling
        if slope >= SIGMA * start.slope and (wolfe or approximate_wolfe):
            raise _Finished(_Trial(step, point.value, slope, point))
        return _Trial(step, point.value, slope, point)

    def _bracket(self, step: float) -> _Bracket:
        low = self._start
        while (trial := self._try(step)).slope < 0:
            if trial.value > self._ceiling:
                return self._bisect(self._start, trial)
            low, step = trial, RHO * step
        return low, trial

    def _update(self, low: _Trial, high: _Trial, step: float) -> _Bracket:
        if not low.step < step < high.step:
            return low, high
        trial = self._try(step)
        if trial.slope >= 0:
            return low, trial
        return (trial, high) if trial.value <= self._ceiling else self._bisect(low, trial)

    def _bisect(self, low: _Trial, too_high: _Trial) -> _Bracket:
        while (trial := self._try((1 - THETA) * low.step + THETA * too_high.step)).slope < 0:
            low, too_high = (trial, too_high) if trial.value <= self._ceiling else (low, trial)
        return low, trial

    def _double_secant(self, low: _Trial, high: _Trial) -> _Bracket:
        step = _secant(low, high)
        new_low, new_high = self._update(low, high, step)
        if step == new_high.step:
            return self._update(new_low, new_high, _secant(high, new_high))
        if step == new_low.step:
            return self._update(new_low, new_high, _secant(low, new_low))
        return new_low, new_high


def _secant(first: _Trial, second: _Trial) -> float:
    turn = second.slope - first.slope
    return (first.step * second.slope - second.step * first.slope) / turn if turn else math.nan
