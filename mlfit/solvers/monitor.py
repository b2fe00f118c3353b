"""Tests every solver for convergence, holds it to its budgets, and records its path."""

import logging
import math
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.arrays import Floats, along_rows, inner
from mlfit.matrices.block import with_intercept
from mlfit.objective.penalty import shrink
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.iteration import allowance
from mlfit.solvers.reference import Optimum, Reference
from mlfit.solvers.stopping import Clock, Status, Stop

_DIVERGED = 1e12  # times the cost at zero: the run is ended there, well short of overflow
_NEAR = 100  # allowances: when the last gain is this small, it is time to find the optimum
_LONG_RUN = 200  # examinations: a run this long can afford to find it anyway


class Budgets(NamedTuple):
    tol: float
    max_iter: int | None
    time_limit: float | None
    hopeless_after: int | None  # give up on a run that, at its present rate, needs more examinations than this
    first_review: int


class Record(NamedTuple):
    iteration: int
    cost: float
    gradient_norm: float
    seconds: float
    passes: float


class Monitor:
    """Its own work is off the clock, and is never counted against the solver."""

    def __init__(
        self,
        label: str,
        problem: Problem,
        reference: Reference,
        budgets: Budgets,
        keeps_trace: bool,
        keeps_iterates: bool,
    ) -> None:
        self._label, self._problem, self._reference, self._budgets = label, problem, reference, budgets
        self._objective = reference.problem.objective
        self._is_verbose = progress.log.isEnabledFor(logging.INFO)
        self._wants_detail = keeps_trace or self._is_verbose
        self.trace: list[Record] = []
        self.iterations = 0
        self.x: Floats = np.zeros(problem.size)
        self.iterates = [problem.theta(self.x)] if keeps_iterates else []
        self.cost = self._objective.origin.cost
        self._latest: Floats = self.x
        self._examined, self._examinations = 0, 0
        self._gain, self._best, self._review = math.inf, self.cost, (0, math.inf)
        self.clock = Clock(budgets.time_limit)
        problem.before_pass = self.clock.check
        with self.clock.paused():
            self._record(self.x, self.cost, step=0.0)

    def step(
        self, x: Floats, value: float | None = None, *, examine: bool = True, certifies_itself: bool = False
    ) -> None:
        """A solver calls this after each iteration, with the problem's value at x if it has it."""
        self._count(x)
        is_last = self.iterations == self._budgets.max_iter
        if examine or is_last:
            with self.clock.paused():
                self._examine(x, value)
                if not certifies_itself:
                    self._test_convergence()
        elif self._wants_detail and (self.iterations <= _LONG_RUN or self._objective.design.rows <= 10_000):
            with self.clock.paused():
                self._record(x, self._cost_at(x, value), float(np.linalg.norm(x - self.x)))
        self._latest = x
        if is_last:
            raise Stop(Status.MAX_ITER)
        self.clock.check()

    def certify(self, x: Floats, value: float, floor: float, has_moved: bool) -> None:
        """Newton's method has shown x to be optimal by the test that the reference itself would make."""
        if has_moved:
            self._count(x)
        with self.clock.paused():
            if has_moved:
                self._examine(x, value)
            self.x = x
            if self._reference.known is None:
                self._reference.known = Optimum(Status.CONVERGED, x, self.cost, floor * self._problem.cost_scale)
        raise Stop(Status.CONVERGED)

    def final_status(self, status: Status) -> Status:
        """A run that ended for another reason may yet be standing on the optimum."""
        with self.clock.paused():
            if self._examined != self.iterations and status != Status.DIVERGED:
                try:
                    self._examine(self._latest, None)
                except Stop as stop:
                    return stop.status
            if status in (Status.CONVERGED, Status.DIVERGED, Status.SEPARATED):
                return status
            if self._reference.known or status == Status.STALLED or self._has_small_gradient():
                status = self._verdict() or status
            start = self._objective.origin.cost
            has_risen = self.cost > start + self._allowance(start)
            return Status.DIVERGED if has_risen and status != Status.SEPARATED else status

    def _count(self, x: Floats) -> None:
        self.iterations += 1
        if self.iterates:
            with self.clock.paused():
                self.iterates.append(self._problem.theta(x))

    def _cost_at(self, x: Floats, value: float | None) -> float:
        if value is None and (point := self._problem.remembered(x)):
            value = point.value
        if value is None and np.array_equal(x, self.x):
            return self.cost
        return self._objective.cost(self._problem.theta(x)) if value is None else value * self._problem.cost_scale

    def _examine(self, x: Floats, value: float | None) -> None:
        cost, origin = self._cost_at(x, value), self._objective.origin
        self._examined, self._examinations = self.iterations, self._examinations + 1
        if not abs(cost) <= _DIVERGED * origin.cost_scale:
            raise Stop(Status.DIVERGED)
        self._record(x, cost, float(np.linalg.norm(x - self.x)) if self._is_verbose else 0.0)
        self._gain, self.x, self.cost = self.cost - cost, x, cost
        progress.announce(f"{self._label}: iteration {self.iterations}, cost {cost:.9g}", self._fraction_done())
        if cost < self._objective.separated_below:
            raise Stop(Status.SEPARATED)

    def _fraction_done(self) -> float | None:
        return self.iterations / self._budgets.max_iter if self._budgets.max_iter else None

    def _allowance(self, optimum: float) -> float:
        origin = self._objective.origin
        return max(allowance(self._budgets.tol, optimum, origin.cost), origin.rounding)

    def _test_convergence(self) -> None:
        is_near = abs(self._gain) <= _NEAR * self._allowance(self.cost) or self._is_exact_fit()
        if self._reference.known or is_near or self._examinations >= _LONG_RUN:
            if status := self._verdict():
                raise Stop(status)
            self._review_progress()

    def _is_exact_fit(self) -> bool:
        return abs(self.cost) <= self._allowance(0.0)

    def _has_small_gradient(self) -> bool:
        """A cheap sign that the optimum may be near. In the reference's coordinates the curvature is about 1."""
        problem = self._reference.problem
        gradient = problem.pull_back(self._subgradient(self.x))
        return inner(gradient, gradient) * problem.cost_scale <= _NEAR * self._allowance(self.cost)

    def _verdict(self) -> Status | None:
        is_below_start = self.cost <= self._objective.origin.cost
        optimum = self._reference.sharp_optimum(near=self._problem.theta(self.x) if is_below_start else None)
        if optimum.status == Status.SEPARATED:
            return Status.SEPARATED
        is_within = self.cost - optimum.floor <= self._allowance(optimum.floor)
        return Status.CONVERGED if optimum.status == Status.CONVERGED and is_within else None

    def _review_progress(self) -> None:
        """Each time the run has doubled in length, asks when it would end at the rate of its second half."""
        (reviewed, earlier_gap), known = self._review, self._reference.known
        if self._budgets.hopeless_after is None or known is None:
            return
        self._best = min(self._best, self.cost)
        if self._examinations < max(2 * reviewed, self._budgets.first_review):
            return
        gap = max(self._best - known.cost, self._allowance(known.cost))
        self._review = (self._examinations, gap)
        rate = math.log(earlier_gap / gap) / (self._examinations - reviewed) if gap else 0.0
        remaining = math.log(gap / self._allowance(known.cost)) / rate if rate > 0 else math.inf
        if self._examinations + remaining > self._budgets.hopeless_after:
            raise Stop(Status.STALLED if rate <= 0 else Status.MAX_ITER)

    def _subgradient(self, x: Floats) -> Floats:
        """The shortest one, which is zero at the optimum even with an L1 penalty."""
        objective, theta = self._objective, self._problem.theta(x)
        gradient, l1 = objective.cost_and_gradient(theta)[1], along_rows(objective.penalty.l1, theta)
        return np.where(theta != 0, gradient + l1 * np.sign(theta), shrink(gradient, l1))

    def _record(self, x: Floats, cost: float, step: float) -> None:
        if not self._wants_detail:
            return
        gradient, objective = self._subgradient(x), self._objective
        gradient += np.multiply.outer(with_intercept(0.0, objective.design.centres), gradient[0])  # in the file's units
        norm = float(np.linalg.norm(gradient[objective.free]))
        seconds = self.clock.seconds if self.iterations else 0.0
        self.trace.append(Record(self.iterations, cost, norm, seconds, self._problem.usage.passes))
        progress.log.info(
            "%s %6d  cost %.12g  gradient %.3e  step %.3e", self._label, self.iterations, cost, norm, step
        )
