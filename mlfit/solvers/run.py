"""Runs one method on one objective, under the monitor."""

import math
from pkgutil import resolve_name
from typing import NamedTuple

from mlfit import progress
from mlfit.arrays import Floats
from mlfit.errors import UsageError
from mlfit.families.loss import Loss
from mlfit.objective.coordinates import Coordinates
from mlfit.objective.objective import Objective
from mlfit.objective.problem import Problem, Usage
from mlfit.settings import SolverSettings
from mlfit.solvers.methods import AUTO, Method
from mlfit.solvers.monitor import Budgets, Monitor, Record
from mlfit.solvers.newton.refine import refine
from mlfit.solvers.reference import Reference
from mlfit.solvers.stopping import Status, Stop


class Job(NamedTuple):
    """All that a solver is given. It moves x and tells the monitor, which raises Stop when the run is over."""

    method: Method
    problem: Problem
    monitor: Monitor
    settings: SolverSettings
    tol: float
    start: Floats | None  # a theta near the optimum, which only `auto` may use


class Solution(NamedTuple):
    method: str
    is_newton: bool
    status: Status
    theta: Floats  # for the design's blocks
    reported: Floats  # in the file's units
    cost: float
    iterations: int
    usage: Usage
    seconds: float
    trace: list[Record]
    iterates: list[Floats]  # each theta from zero on, if they were kept


def _check_size(method: Method, problem: Problem) -> None:
    if method.most_coefficients is None:
        return
    if problem.size > method.most_coefficients:
        reason = "keeps a square matrix of them" if method.derivatives else "has no gradient to follow"
        raise UsageError(
            f"{method.name} cannot cope with {problem.size} coefficients: it {reason}, and its limit is "
            f"{method.most_coefficients}. Use L-BFGS-B or auto."
        )
    problem.require_square(method.name)


def run_method(
    method: Method,
    reference: Reference,
    settings: SolverSettings,
    *,
    loss: Loss | None = None,
    keeps_trace: bool = False,
    keeps_iterates: bool = False,
    start: Floats | None = None,
    coordinates: Coordinates | None = None,
) -> Solution:
    """`loss` is the reference's own, but differentiated as --gradient asks. So are `coordinates`, by default."""
    problem = _problem_for(reference.problem, loss, coordinates)
    _check_size(method, problem)
    solve = resolve_name(method.solver)
    tol = settings.tol or method.tol
    has_budget = settings.max_iter is not None or settings.time_limit is not None
    first_review = 1_000 if method.derivatives else 1_000 + 100 * problem.size
    budgets = Budgets(
        tol, settings.max_iter, settings.time_limit, None if has_budget else method.hopeless_after, first_review
    )
    name = _name_of_auto(problem) if method == AUTO else method.name
    monitor = Monitor(name, problem, reference, budgets, keeps_trace, keeps_iterates)
    try:
        solve(Job(method, problem, monitor, settings, tol, start))
        status = Status.STALLED
    except Stop as stop:
        status = stop.status
    status = monitor.final_status(status)

    theta, cost = problem.theta(monitor.x), monitor.cost
    if (dependence := reference.problem.dependence) is not None:
        theta = dependence.removed_from(theta)
    reported = problem.objective.reported(theta)
    if method.is_newton and status == Status.CONVERGED:
        reported, cost = refine(problem, reported) or (reported, cost)
    usage = problem.usage
    progress.log.info(
        "%s: %s after %d iterations, %d function and %d gradient evaluations",
        *(name, status, monitor.iterations, usage.evaluations, usage.gradient_evaluations),
    )
    return Solution(
        name,
        method.is_newton,
        status,
        theta,
        reported,
        cost,
        monitor.iterations,
        usage,
        monitor.clock.seconds,
        monitor.trace,
        monitor.iterates,
    )


def _problem_for(judged: Problem, loss: Loss | None, coordinates: Coordinates | None) -> Problem:
    objective = judged.objective
    if loss is not None and loss is not objective.loss:
        objective = Objective(objective.design, loss, objective.penalty, objective.free)
    return Problem(objective, coordinates or judged.coordinates)


def _name_of_auto(problem: Problem) -> str:
    if problem.l1 is not None:
        return "proximal-newton"
    if problem.has_unit_hessian:
        return "direct"
    return "newton" if problem.hessian_passes < math.inf else "newton-pcg"
