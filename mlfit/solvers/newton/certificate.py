"""The stopping rule: a bound on J - J* by duality. Stopping, in docs/methods.md, has the derivation.

A step d predicts the slope u = l' + l'' dz for each row. If every row passes `Curvature.overshoots`, then

    J - J* <= (the model's decrease) + 3/2 d'Hd + (the loss set aside) + (the solve's residual, by ResidualBound).
"""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.expansion import RowTest
from mlfit.solvers.newton.model import Minimum, Model, Step, Stepper
from mlfit.solvers.newton.residual import ResidualBound, shortest_subgradient, unless_collinear

_MOST_REJECTIONS = 8  # each uncovers the rows that were flat only by comparison with the last; more steps do the same


class Certificate(NamedTuple):
    gap: float  # infinite if some row overshoots
    step: Step  # on the rows that were kept
    rows: RowTest | None


def certify(model: Model, step: Step, stepper: Stepper, allowed: float, may_set_aside: bool) -> Certificate:
    """Sets aside the flat rows that overshoot, and steps again without them, while the gap may yet be allowed."""
    problem = model.hessian.problem
    for _ in range(_MOST_REJECTIONS):
        assert step.minimum is not None
        gap, rows, direction = _bound(model, step.minimum, allowed)
        if not rows.overshooting:
            return Certificate(gap, step, rows)
        if not may_set_aside or rows.flat < rows.overshooting or step.minimum.hessian is not model.hessian:
            break
        model = model.rejecting(problem.theta(direction))
        if not model.set_aside < allowed:
            break
        step = stepper.step(model, allowed - model.set_aside, 0.0)
        if not model.set_aside + step.expected_gap <= allowed:
            break
    return Certificate(math.inf, step, rows)


def _bound(model: Model, minimum: Minimum, allowed: float) -> tuple[float, RowTest, Floats]:
    problem, point, direction = model.hessian.problem, model.point, minimum.direction
    if minimum.precondition is None:
        rows = minimum.hessian.test(direction)
        return model.set_aside + minimum.expected_gap, rows, direction

    bound, leading, slopes = ResidualBound(problem), slice(problem.intercepts), minimum.intercept_slopes
    # The intercepts have no penalty, so a penalty's bound needs them exactly at their best.
    if slopes is not None and bound.has_penalty and unless_collinear(inner(slopes, slopes), point.value) > allowed:
        direction = direction.copy()
        direction[leading] -= np.linalg.lstsq(minimum.hessian.of_intercepts(), slopes)[0]
    rows, product = RowTest(0, 0, 0.0), np.zeros_like(direction)
    if direction.any():
        rows, product = minimum.hessian.test_and_times(direction)
    slope = point.gradient + minimum.share * product

    moved, curvature = point.x + direction, minimum.share * inner(direction, product)
    remainder = _remainder(minimum, bound, moved, shortest_subgradient(moved, slope, problem.l1), point.value)
    decrease = -inner(point.gradient, direction) - curvature / 2
    if problem.l1 is not None:
        decrease -= inner(problem.l1, np.abs(moved) - np.abs(point.x))
    return model.set_aside + decrease + 1.5 * curvature + remainder, rows, direction


def _remainder(minimum: Minimum, bound: ResidualBound, x: Floats, residual: Floats, value: float) -> float:
    assert minimum.precondition is not None
    if minimum.hessian.outliers_share_rows():
        # Such columns are known to be nearly equal, and their residuals may have been rounded away.
        rounding = minimum.hessian.gradient_rounding() * np.where(x != 0, np.sign(x), np.copysign(1, residual))
        return max(bound.by_penalty(x, residual + side * rounding, value) for side in (1, -1))
    proven = bound.by_penalty(x, residual, value, minimum.share if minimum.share < 1 else 0.0)
    return min(proven, bound.by_size(residual, minimum.precondition(residual), value))
