"""The proximal Newton step: the minimum of a quadratic model plus the L1 penalty, by an active-set method.

With the signs of the coefficients fixed the penalty is linear, and the minimum solves a linear system.
Each round solves one, moves towards its solution without letting a sign change, and chooses the signs anew.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, inner
from mlfit.objective.penalty import shrink
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.conjugate import Operator, conjugate_gradients
from mlfit.solvers.newton.newton_step import DISTRUST, Patience, Step, forcing, hidden_gain

_WORTH_FORMING = 60  # passes
_LAST_DIGIT = 1e-15  # a coefficient cannot move by a smaller share of itself
_MOST_ROUNDS = 400
_MOST_PRODUCTS = 200


class _Solved(NamedTuple):
    direction: Floats
    negligible: float  # the squared size of a move against the signs that is not worth another solve


Solve = Callable[[Floats, Mask, Floats, Floats], _Solved]


class LassoStepper:
    def __init__(self, problem: Problem) -> None:
        assert problem.l1 is not None
        self._problem, self._l1 = problem, problem.l1
        self._rent_paid, self._patience = 0, Patience()
        # The penalty keeps nearly dependent columns from being active together, which is what DISTRUST allows for.
        self._distrust = DISTRUST if problem.hessian_price < math.inf else DISTRUST / 100
        self._matrix: Floats | None = None

    def step(self, point: Point, allowed: float, damping: float) -> Step:
        problem, hessian = self._problem, self._problem.hessian(point.x)
        if problem.hessian_price <= max(_WORTH_FORMING, self._rent_paid):
            if self._matrix is None or not problem.objective.loss.is_quadratic:
                self._matrix = hessian.matrix()
            return self.step_with(self._matrix, point, allowed, damping)

        def times(vector: Floats) -> Floats:
            self._rent_paid += 1
            return hessian.times(vector) + damping * vector

        diagonal = hessian.preconditioner() + damping
        return self._minimise(point, allowed, times, diagonal, partial(_solve_iteratively, times, diagonal), False)

    def step_with(self, matrix: Floats, point: Point, allowed: float, damping: float) -> Step:
        """With this matrix for the Hessian."""
        matrix = matrix + damping * np.eye(len(matrix))
        diagonal = matrix.diagonal() + 1e-30
        return self._minimise(point, allowed, matrix.__matmul__, diagonal, partial(_solve_formed, matrix), True)

    def _minimise(
        self, point: Point, allowed: float, times: Operator, diagonal: Floats, solve: Solve, is_formed: bool
    ) -> Step:
        z, slope, decrease = point.x, point.gradient, 0.0
        first = math.nan
        # With a matrix at hand, a solve is cheap and shows all that is left, so the last one must vouch.
        doubt = math.inf if is_formed else 0.0
        for _ in range(_MOST_ROUNDS):
            descent = -np.where(z != 0, slope + self._l1 * np.sign(z), shrink(slope, self._l1))
            size = inner(descent, descent / diagonal)
            first = size if math.isnan(first) else first
            remainder = self._distrust * size + (
                0 if is_formed else self._gap_of_a_pair(z, descent, size, diagonal, point)
            )
            is_enough = remainder <= allowed / 2 or size <= first * (1e-6 if is_formed else forcing(decrease, point))
            if not size or decrease + remainder + doubt <= allowed or (decrease > allowed and is_enough):
                break
            signs = np.sign(np.where(z != 0, z, descent))
            moved = self._move(z, slope, signs, _on_face(solve, descent, z, signs, diagonal), times)
            moved = moved or self._move(z, slope, signs, descent / diagonal, times)
            if moved is None:
                remainder = size  # nothing but rounding is left
                break
            z, slope, decrease = moved[0], moved[1], decrease + moved[2]
            doubt = moved[2] if is_formed else 0.0
        else:
            if not is_formed:
                return self._patience.cut_short(Step(z - point.x, decrease, decrease + remainder, may_stretch=False))
        return Step(z - point.x, decrease, decrease + remainder, may_stretch=False)

    def _gap_of_a_pair(self, z: Floats, descent: Floats, size: float, diagonal: Floats, point: Point) -> float:
        """The duality gap of the worst pair of nearly equal columns, which the diagonal does not show."""
        is_penalised = self._l1 > 0
        excess = float(np.max(np.abs(descent[is_penalised]) / self._l1[is_penalised], initial=0))
        by_trading_weight = 2 * excess * float(np.max(self._l1 * np.abs(z)))
        by_growing_apart = excess**2 * abs(point.value)
        ceiling = hidden_gain(size - _LAST_DIGIT**2 * inner(z, z * diagonal), point)
        return min(by_trading_weight + by_growing_apart, ceiling)

    def _move(
        self, z: Floats, slope: Floats, signs: Floats, direction: Floats, times: Operator
    ) -> tuple[Floats, Floats, float] | None:
        """The new point, its slope and the gain. Coefficients that would cross zero stop there."""
        shrinking = (direction * signs < 0) & (z != 0)
        first_crossing = float(np.min(-z[shrinking] / direction[shrinking], initial=np.inf))
        length = 1.0
        for _ in range(60):
            moved = z + length * direction
            moved[moved * signs <= 1e-14 * np.abs(z)] = 0
            change = moved - z
            bend = times(change)
            linear, quadratic = inner(slope + self._l1 * signs, change), inner(change, bend) / 2
            if linear + quadratic < 0:
                return moved, slope + bend, -linear - quadratic
            length = max(length / 4, first_crossing) if length > first_crossing else length / 4
        return None


def _on_face(solve: Solve, descent: Floats, z: Floats, signs: Floats, diagonal: Floats) -> Floats:
    """Newcomers that the solution would move against their signs are held at zero, and the rest solved again."""
    free = signs != 0
    while True:
        direction, negligible = solve(descent, free, z, signs)
        contrary = np.where(z == 0, np.minimum(direction * signs, 0), 0)
        if not inner(contrary, contrary * diagonal) > negligible:
            return direction
        free = free & (contrary == 0)


def _solve_formed(matrix: Floats, descent: Floats, free: Mask, z: Floats, signs: Floats) -> _Solved:
    face = matrix[np.ix_(free, free)]
    face[np.diag_indices_from(face)] = face.diagonal() * (1 + 1e-12) + 1e-30
    direction = np.zeros_like(z)
    direction[free] = np.linalg.solve(face, descent[free])
    return _Solved(direction, negligible=0.0)


def _solve_iteratively(
    times: Operator, diagonal: Floats, descent: Floats, free: Mask, z: Floats, signs: Floats
) -> _Solved:
    weights = free / diagonal
    iterates = conjugate_gradients(times, lambda residual: residual * weights, descent)
    progress = next(iterates)
    first = progress.residual_size
    for products, progress in enumerate(iterates, 1):
        # Once much of the step lies beyond zero, it is the signs that need work and not the solve.
        beyond = np.minimum((z + progress.solution) * signs, 0)
        is_off_face = inner(beyond, beyond * diagonal) > max(progress.residual_size, 0.2 * progress.decrease)
        if is_off_face or progress.residual_size <= 0.01 * first or products == _MOST_PRODUCTS:
            break
    return _Solved(progress.solution, negligible=2 * progress.decrease)  # stopping a larger one could undo the gain
