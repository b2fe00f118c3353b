"""Newton's method with a line search. It is a solver, and also the means by which all others are judged."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.lasso_step import LassoStepper
from mlfit.solvers.newton.line_search import line_search
from mlfit.solvers.newton.newton_step import SmoothStepper, Step, Stepper
from mlfit.solvers.newton.quasi_newton_step import QuasiNewtonStepper
from mlfit.solvers.newton.sampled_step import SampledStepper

# Newton's decrement is the true gap near a minimum, and half of it where rows separate.
_SAFETY = 4
_ROUNDING = 1e-14
_MOST_ITERATIONS = 10_000


class Iterate(NamedTuple):
    point: Point
    is_optimal: bool
    has_moved: bool = True


def allowance(tol: float, optimum: float, at_zero: float) -> float:
    """How far above the optimum a cost may be and count as converged."""
    return tol * max(abs(optimum), 1e-12 * abs(at_zero))


def choose_stepper(problem: Problem) -> Stepper:
    loss = problem.objective.loss
    is_curved = loss.is_likelihood and not loss.is_quadratic
    if is_curved and problem.hessian_price < math.inf and problem.sample:
        return SampledStepper(problem, problem.sample)
    if problem.l1 is not None:
        return LassoStepper(problem)
    return QuasiNewtonStepper(problem) if is_curved and problem.hessian_price == math.inf else SmoothStepper(problem)


def newton_iterates(problem: Problem, x: Floats, tol: float, stepper: Stepper, bold: bool = True) -> Iterator[Iterate]:
    """Ends with an optimal iterate, or without one if it stalls."""
    point, damping, idle = problem.at(x), 0.0, 0
    at_zero = problem.objective.origin.cost / problem.cost_scale
    for _ in range(_MOST_ITERATIONS):
        allowed = allowance(tol, point.value, at_zero) / _SAFETY
        rounding = allowance(_ROUNDING, point.value, at_zero)
        step = stepper.step(point, allowed, damping)
        if not math.isfinite(step.gap):
            return
        is_close = step.gap <= allowed and not damping
        if is_close and (step.is_proven or step.gap <= 10 * rounding or _is_short(problem, step)):
            yield _last_step(problem, point, step, rounding)
            return
        found = line_search(problem, point, step, (bold or is_close) and step.may_stretch)
        if found is None or (idle := idle + 1 if found[0].value >= point.value else 0) > 3:
            if is_close:
                yield Iterate(point, is_optimal=True, has_moved=False)
            if is_close or not damping:
                return
            damping = 0.0
            continue
        if not problem.objective.loss.is_likelihood:
            damping = _next_damping(damping, step, found[1], allowed)
        point = found[0]
        yield Iterate(point, is_optimal=False)


def _is_short(problem: Problem, step: Step) -> bool:
    """The quadratic model holds while no score moves far. One that does is sliding down a flat tail
    of the loss, where an outlier's curvature can hide how much the other rows still have to gain."""
    if problem.objective.loss.is_quadratic:
        return True
    problem.count_pass(0.5)
    return problem.objective.largest_score(problem.theta(step.direction)) < 0.5


def _last_step(problem: Problem, point: Point, step: Step, rounding: float) -> Iterate:
    """The cost is already good enough, but this step doubles the digits of theta."""
    if step.decrease <= rounding:
        is_safe = step.is_proven or inner(step.direction, step.direction) < 1e-8
        return Iterate(point._replace(x=point.x + is_safe * step.direction), is_optimal=True, has_moved=False)
    last = problem.at(point.x + step.direction)
    return Iterate(last, True) if last.value <= point.value else Iterate(point, True, has_moved=False)


def _next_damping(damping: float, step: Step, length: float, allowed: float) -> float:
    """Levenberg's remedy for a loss, such as Huber's, that is straight for most rows."""
    if step.gap <= allowed:
        return 0.0
    if length >= 1:
        return damping / 10 if damping > 1e-12 else 0.0
    curvature = 2 * step.decrease / inner(step.direction, step.direction)
    return curvature / length / 4 if length < 0.1 else damping


def head_start(problem: Problem) -> Floats | None:
    """The optimum of a sample. On tall data it leaves only a few passes to make."""
    if problem.sample is None:
        return None
    sample, objective = problem.sample, problem.objective
    sample.before_pass = problem.before_pass
    x: Floats = np.zeros(problem.size)
    # Past this tolerance only the sample's noise is left to fit, and its rare features would run away.
    for iterate in newton_iterates(sample, x, 1e-3, choose_stepper(sample)):
        x = iterate.point.x
        if iterate.point.value * sample.cost_scale < sample.objective.separated_below:
            return None
    problem.usage.passes += sample.usage.passes * sample.objective.design.rows / objective.design.rows
    return x if problem.at(x).value * problem.cost_scale < objective.origin.cost else None
