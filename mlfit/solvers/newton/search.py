"""The search for a proven optimum: Newton's method and, where scores cancel past rounding, on a relaxed cost."""

import math
from collections.abc import Iterator

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.cancellation import measure_cancellation, relaxed, term_sizes
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.iteration import Iterate, allowed_gap, choose_stepper, newton_iterates
from mlfit.solvers.newton.model import Model, Stepper

_RELAXATIONS = 3  # each knows the sizes of theta better
_LARGEST_TERMS = 1e14  # rounds a relaxed score by 0.02
# A relaxed row holds its score above zero only if its weight, about tol / 4, times its size outpulls the other rows.
_TERMS_TIMES_TOL = 400


def search(problem: Problem, x: Floats, tol: float, stepper: Stepper, stretches: bool = True) -> Iterator[Iterate]:
    """Ends with an iterate that has a floor, or without one if it stalls."""
    iterates = newton_iterates(problem, x, tol, stepper, stretches)
    if not problem.may_cancel:
        yield from iterates
        return
    point = problem.at(x)
    for iterate in iterates:
        point, floor, _ = iterate
        rounding, is_unresolved = _rounding(problem, point)
        allowed = allowed_gap(problem, point, tol)
        if floor is not None and point.value + rounding - floor <= allowed:
            yield iterate
            return
        if floor is not None or (is_unresolved and not rounding <= allowed):
            break
        yield iterate
    if problem.loss.is_likelihood:
        yield from _by_relaxation(problem, point, tol)


def _rounding(problem: Problem, point: Point) -> tuple[float, bool]:
    """What the rounding of the scores may add to the value, and whether any is lost in it."""
    problem.count_pass(0.5)
    objective, theta = problem.objective, problem.theta(point.x)
    cancellation = measure_cancellation(objective, theta, term_sizes(objective, theta))
    return cancellation.cost / problem.cost_scale, cancellation.unresolved_weight > 0


def _by_relaxation(problem: Problem, point: Point, tol: float) -> Iterator[Iterate]:
    objective, zero = problem.objective, np.zeros(problem.size)
    x = (
        point.x
        + choose_stepper(problem).step(Model.at(problem, point), allowed_gap(problem, point, tol), 0.0).direction
    )
    # Conjugate gradients keep fewer digits than a factor does.
    largest_terms = _LARGEST_TERMS if problem.hessian_passes < math.inf else min(_TERMS_TIMES_TOL / tol, _LARGEST_TERMS)
    sizes, slack = term_sizes(objective, problem.theta(x)), allowed_gap(problem, point, tol) / 8
    if not measure_cancellation(objective, problem.theta(zero), sizes).unresolved_weight:
        sizes = term_sizes(objective)  # the search ended before theta had grown
    for _ in range(_RELAXATIONS):
        _, share, at_zero = measure_cancellation(objective, problem.theta(zero), sizes)
        if not share:
            return
        weight = min(slack * problem.cost_scale / (at_zero or share), 1.0)
        inner = problem.with_objective(relaxed(objective, sizes, largest_terms, weight))
        last = Iterate(inner.at(zero))
        for last in newton_iterates(inner, zero, tol / 4, choose_stepper(inner)):  # noqa: B007
            pass
        found = problem.at(last.point.x)
        if last.floor is not None:
            floor = last.floor - weight * at_zero / problem.cost_scale
            if found.value + _rounding(problem, found)[0] - floor <= allowed_gap(problem, found, tol):
                yield Iterate(found, floor)
                return
        guesses = np.append(sizes.max(), slack)
        sizes, slack = term_sizes(objective, problem.theta(found.x)), allowed_gap(problem, last.point, tol) / 8
        if last.floor is None:
            sizes = np.maximum(sizes, term_sizes(objective))
        if np.allclose(np.append(sizes.max(), slack), guesses, rtol=1 / 2, atol=0):
            return
