"""The proximal Newton step: the minimum of a quadratic model plus the L1 penalty, by an active-set method.

With the signs of the coefficients fixed the penalty is linear, and the minimum solves a linear system.
Each round solves one, moves towards its solution without letting a sign change, and chooses the signs anew.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import EPSILON
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.conjugate import Operator
from mlfit.solvers.newton.faces import FaceRoots, Solve, on_face, solve_formed, solve_iteratively
from mlfit.solvers.newton.model import Minimum, Model, Step, gap_for
from mlfit.solvers.newton.newton_step import SlowSolves, forcing
from mlfit.solvers.newton.residual import ResidualBound, shortest_subgradient

_WORTH_FORMING = 60  # passes: about what a whole fit takes by products
_SMALL_STEP = 1e-2  # of the cost: scores then move by about 0.1, and the Hessian's diagonal by under a tenth
# These only bound one step's work. A step that is cut short is still downhill, and the next goes on from it.
_MOST_ROUNDS, _MOST_FACES = 400, 30


class _State(NamedTuple):
    direction: Floats  # kept apart from x, whose last digit is too coarse for it
    slope: Floats  # of the model's smooth part
    decrease: float


class LassoStepper:
    def __init__(self, problem: Problem) -> None:
        assert problem.l1 is not None
        self._problem, self._l1 = problem, problem.l1
        self._products, self._slow_solves, self._bound = 0, SlowSolves(), ResidualBound(problem)
        self._matrix: Floats | None = None
        self._diagonal: Floats | None = None

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        problem, hessian = self._problem, model.hessian
        if problem.hessian_passes < math.inf and hessian.outliers_share_rows():
            return self._minimise_by_rows(model)
        if problem.hessian_passes <= max(_WORTH_FORMING, self._products):
            if self._matrix is None or not problem.loss.is_quadratic:
                self._matrix = hessian.matrix()
            return self.step_with(self._matrix, model, allowed, damping)

        def times(vector: Floats) -> Floats:
            self._products += 1
            return hessian.times(vector) + damping * vector

        if self._diagonal is None or not model.is_whole:
            self._diagonal = hessian.diagonal()
        diagonal = self._diagonal + damping
        solve = partial(solve_iteratively, times, diagonal, problem.uncentred_means)
        step = self._minimise(model, allowed, times, diagonal, solve, False)
        is_alike = problem.loss.is_quadratic or step.decrease < _SMALL_STEP * abs(model.point.value)
        if not (is_alike and model.is_whole) or problem.has_outliers:
            self._diagonal = None
        return step

    def step_with(self, matrix: Floats, model: Model, allowed: float, damping: float) -> Step:
        """With this matrix for the Hessian."""
        matrix = matrix + damping * np.eye(len(matrix))
        diagonal = np.where(matrix.diagonal() > 0, matrix.diagonal(), EPSILON**2)
        solve = partial(solve_formed, matrix, diagonal)
        return self._minimise(model, allowed, matrix.__matmul__, diagonal, solve, True)

    def _minimise(
        self, model: Model, allowed: float, times: Operator, diagonal: Floats, solve: Solve, is_formed: bool
    ) -> Step:
        point = model.point
        state, first = _State(np.zeros_like(point.x), point.gradient, 0.0), math.nan
        for _ in range(_MOST_ROUNDS):
            z = point.x + state.direction
            descent = -shortest_subgradient(z, state.slope, self._l1)
            size = inner(descent, descent / diagonal)
            first = size if math.isnan(first) else first
            remainder = self._bound(z, -descent, -descent / diagonal, point.value)
            minimum = Minimum(model.hessian, state.direction, state.decrease, remainder, lambda r: r / diagonal)
            minimum = minimum._replace(intercept_slopes=state.slope[: self._problem.intercepts])
            is_rough_enough = size <= first * (1e-6 if is_formed else forcing(state.decrease, point))
            if minimum.expected_gap <= allowed or remainder <= allowed / 2:
                break
            if gap_for(state.decrease) > allowed and is_rough_enough:
                break
            signs = np.sign(np.where(z != 0, z, descent))
            move = partial(self._move, point.x, state, signs, times)
            if (moved := move(*on_face(solve, descent, z, signs, diagonal)) or move(descent / diagonal)) is None:
                break
            state = moved
        else:
            return self._slow_solves.cut_short(Step.to(minimum))
        return Step.to(minimum)

    def _minimise_by_rows(self, model: Model) -> Step:
        """Outliers can round the other rows out of a formed matrix, so each face gets an accurate root of its own.
        The minimum is exact once a face's solution keeps its signs, and leaves every zero clearly in place."""
        point, hessian, is_penalised = model.point, model.hessian, self._l1 > 0
        rounding, solver = hessian.gradient_rounding(), FaceRoots(model, self._problem.fitted_entries & ~is_penalised)
        state = _State(np.zeros_like(point.x), point.gradient, 0.0)
        for _ in range(_MOST_FACES):
            z = point.x + state.direction
            descent = -shortest_subgradient(z, state.slope, self._l1)
            signs = np.sign(np.where(z != 0, z, descent)) * is_penalised
            direction = on_face(solver, descent, z, signs, np.ones_like(z))[0]
            product = hessian.times(direction)
            if not solver.is_accurate or ((z + direction) * signs < 0).any():
                if (moved := self._move(point.x, state, signs, hessian.times, direction, product)) is None:
                    break
                state = moved
                continue
            gain = float(np.square(descent @ solver.factor).sum()) / 2
            state = _State(state.direction + direction, state.slope + product, state.decrease + gain)
            margins = (self._l1 - np.abs(state.slope) - rounding)[(z + direction == 0) & is_penalised]
            if (margins >= 0).all():
                remainder = gap_for(float(np.square(rounding @ np.abs(solver.factor)).sum()))
                return Step.to(Minimum(hessian, state.direction, state.decrease, remainder))
            if gain <= EPSILON * state.decrease:
                break
        return Step(state.direction, state.decrease)

    def _move(
        self,
        x: Floats,
        state: _State,
        signs: Floats,
        times: Operator,
        direction: Floats,
        whole_product: Floats | None = None,
    ) -> _State | None:
        """Coefficients that would cross zero stop there."""
        z = x + state.direction
        shrinking = (direction * signs < 0) & (z != 0)
        first_crossing = float(np.min(-z[shrinking] / direction[shrinking], initial=np.inf))
        length = 1.0
        for _ in range(60):
            stops = ((z + length * direction) * signs <= 1e-14 * np.abs(z)) & (self._l1 > 0)
            change = np.where(stops, -z, length * direction)
            product = (
                whole_product if whole_product is not None and np.array_equal(change, direction) else times(change)
            )
            linear, quadratic = inner(state.slope + self._l1 * signs, change), inner(change, product) / 2
            if linear + quadratic < 0:
                total = np.where(stops, -x, state.direction + change)
                return _State(total, state.slope + product, state.decrease - linear - quadratic)
            length = max(length / 4, first_crossing) if length > first_crossing else length / 4
        return None
