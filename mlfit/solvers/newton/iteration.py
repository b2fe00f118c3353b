"""Newton's method with a line search. It is a solver, and also the means by which all others are judged."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.certificate import Certificate, certify
from mlfit.solvers.newton.lasso_step import LassoStepper
from mlfit.solvers.newton.line_search import COST_ROUNDING, first_trials, line_search
from mlfit.solvers.newton.model import Model, Step, Stepper, gap_for
from mlfit.solvers.newton.newton_step import SmoothStepper
from mlfit.solvers.newton.quasi_newton_step import QuasiNewtonStepper
from mlfit.solvers.newton.sampled_step import SampledStepper

_MOST_ITERATIONS = 10_000  # L-BFGS steps on many classes can take thousands
_MOST_NEWTON_STEPS = 200  # with outliers, where all are Newton's, and any more only follow rounding errors
_MOST_IDLE = 4  # steps that gain nothing
_SETTLED_MOVE = 0.02  # of a score: the last step leaves half its square, and a standard error right to four digits
_MOST_SETTLING = 6  # steps; from a move of 1, Newton's method needs three
# Of the cost. Past this only a sample's noise is left to fit, and its rare features would grow without bound.
_SAMPLE_GAIN = 1e-3


class Iterate(NamedTuple):
    point: Point
    floor: float | None = None  # under the optimum's value, and within the tolerance of the point's
    has_moved: bool = True


def allowance(tol: float, optimum: float, at_zero: float) -> float:
    """How far above the optimum a cost may be and count as converged."""
    return tol * max(abs(optimum), 1e-12 * abs(at_zero))


def allowed_gap(problem: Problem, point: Point, tol: float) -> float:
    """At the lowest optimum from which the point is within the tolerance."""
    return max(allowance(tol, point.value / (1 + tol), problem.value_at_zero), problem.rounding)


def choose_stepper(problem: Problem) -> Stepper:
    is_curved = problem.loss.is_likelihood and not problem.loss.is_quadratic
    if is_curved and problem.hessian_passes < math.inf and problem.sample:
        return SampledStepper(problem, problem.sample)
    newton = SmoothStepper(problem) if problem.l1 is None else LassoStepper(problem)
    if is_curved and problem.hessian_passes == math.inf and not problem.has_outliers:
        return QuasiNewtonStepper(problem, newton)
    return newton


def newton_iterates(
    problem: Problem, x: Floats, tol: float, stepper: Stepper, stretches: bool = True
) -> Iterator[Iterate]:
    """Ends with an iterate that has a floor, or without one if it stalls."""
    point, damping, aim = problem.at(x), 0.0, 1.0
    progress, backoff, proofs = _Progress(problem), _Backoff(), list[tuple[Point, Certificate]]()
    for _ in range(_MOST_NEWTON_STEPS + progress.tail_steps if problem.has_outliers else _MOST_ITERATIONS):
        model, allowed = Model.at(problem, point), allowed_gap(problem, point, tol)
        step = stepper.step(model, aim * allowed, damping)
        if step.is_hopeless or not math.isfinite(step.decrease):
            break
        if problem.loss.is_likelihood and point.value <= allowed:  # no loss is negative
            proofs.append((point, Certificate(point.value, step, None)))
            break
        found, is_close = None, gap_for(step.decrease) <= allowed
        if step.expected_gap <= aim * allowed and not damping:
            certificate = certify(model, step, stepper, allowed, may_set_aside=backoff.is_due())
            progress.note(certificate)
            if certificate.gap <= allowed:
                proofs.append((point, certificate))
                if _is_settled(problem, certificate) or len(proofs) > _MOST_SETTLING:
                    break
                step = certificate.step
            elif certificate.gap < math.inf:
                aim /= 4  # the solve left more than it foresaw
            elif gap_for(certificate.step.decrease) > allowed:
                found = first_trials(problem, point, certificate.step)
                backoff.record(has_failed=found is None)
        found = found or line_search(problem, point, step, (stretches or is_close) and step.may_stretch)
        if found is None or progress.has_ended(found[0], step):
            if not damping:
                break
            damping = 0.0
            continue
        if not problem.loss.is_likelihood:
            damping = 0.0 if is_close else _next_damping(damping, step, found[1])
        point = found[0]
        yield Iterate(point)
    if proofs:
        yield _last_step(problem, *proofs[-1])


class _Progress:
    """A step gains if it lowers the cost, or the promise of a step. An outlier may need many that do neither:
    it stops ruling its column only when its score has reached the logarithm of its size, and a step adds 1."""

    def __init__(self, problem: Problem) -> None:
        self._value = self._decrease = math.inf
        self._idle, self.tail_steps = 0, int(2 * math.log(problem.outlier_ratio))

    def note(self, certificate: Certificate) -> None:
        if certificate.rows is not None and certificate.rows.overshooting and self.tail_steps > 0:
            self._idle, self.tail_steps = 0, self.tail_steps - 1

    def has_ended(self, point: Point, step: Step) -> bool:
        has_gained = point.value + COST_ROUNDING * abs(point.value) < self._value or step.decrease < self._decrease / 2
        self._value, self._decrease = min(self._value, point.value), min(self._decrease, step.decrease)
        self._idle = 0 if has_gained else self._idle + 1
        return self._idle > _MOST_IDLE


class _Backoff:
    """An outlier that holds the other rows back cannot be set aside, so each failure doubles the wait to try again."""

    def __init__(self) -> None:
        self._wait = self._left = 0

    def is_due(self) -> bool:
        self._left -= 1
        return self._left < 0

    def record(self, has_failed: bool) -> None:
        self._wait = self._left = min(2 * self._wait + 1, _MOST_IDLE) if has_failed else 0


def _is_settled(problem: Problem, certificate: Certificate) -> bool:
    """A row that adds nothing to the cost may yet decide a theta and its standard error."""
    matters = problem.hessian_passes < math.inf and not problem.is_penalised
    return not matters or certificate.rows is None or certificate.rows.largest_move <= _SETTLED_MOVE


def _last_step(problem: Problem, point: Point, certificate: Certificate) -> Iterate:
    """The cost is already good enough, but this step doubles the digits of theta."""
    step, rows, floor = certificate.step, certificate.rows, point.value - certificate.gap
    rounding = allowance(COST_ROUNDING, point.value, problem.value_at_zero)
    x, is_visible = point.x + step.direction, step.decrease > rounding
    is_short = rows is not None and rows.largest_move <= _SETTLED_MOVE and not problem.has_outliers
    if not step.direction.any() or (is_short and not is_visible):
        return Iterate(point._replace(x=x), floor, has_moved=False)
    last = problem.at(x)
    return Iterate(last, floor, is_visible) if last.value <= point.value + rounding else Iterate(point, floor, False)


def _next_damping(damping: float, step: Step, length: float) -> float:
    """Levenberg's remedy for a loss, such as Huber's, that is straight for most rows."""
    if length >= 1:
        return damping / 10 if damping > 1e-12 else 0.0
    curvature = 2 * step.decrease / inner(step.direction, step.direction)
    return curvature / length / 4 if length < 0.1 else damping


def head_start(problem: Problem) -> Floats | None:
    """The optimum of a sample. On tall data it leaves only a few passes to make."""
    if (sample := problem.sample) is None:
        return None
    x: Floats = np.zeros(problem.size)
    value = sample.value_at_zero
    for point, _, _ in newton_iterates(sample, x, _SAMPLE_GAIN**2, choose_stepper(sample)):
        x, gain, value = point.x, value - point.value, point.value
        if value < sample.separated_below:
            return None
        if gain <= _SAMPLE_GAIN * abs(value):
            break
    return x if problem.at(x).value < problem.value_at_zero else None
