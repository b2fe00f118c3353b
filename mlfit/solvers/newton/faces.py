"""Solves a lasso's quadratic model on one face, where the signs of the coefficients are fixed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, inner
from mlfit.solvers.newton.conjugate import Operator, conjugate_gradients, preconditioner
from mlfit.solvers.newton.model import Model

_MOST_PRODUCTS = 200  # before the signs are looked at again
_LEVEL = 1e-10  # of the sum of its terms: a slope along a flat, which is known to eleven digits


class Solved(NamedTuple):
    direction: Floats
    negligible: float  # the squared size of a move against the signs that is not worth another solve
    product: Floats | None = None  # the Hessian times the direction, if that is known


Solve = Callable[[Floats, Mask, Floats, Floats], Solved]  # of the descent, the free, x and the signs


def on_face(solve: Solve, descent: Floats, z: Floats, signs: Floats, diagonal: Floats) -> tuple[Floats, Floats | None]:
    """Newcomers that the solution would move against their signs are held at zero, and the rest solved again."""
    free = signs != 0
    while True:
        direction, negligible, product = solve(descent, free, z, signs)
        contrary = np.where(z == 0, np.minimum(direction * signs, 0), 0)
        if not inner(contrary, contrary * diagonal) > negligible:
            return direction, product
        free = free & (contrary == 0)


class FaceRoots:
    """By a root of the face's own Hessian, which is accurate however unequal the rows."""

    def __init__(self, model: Model, always_free: Mask) -> None:
        self._model, self._always_free, self.is_accurate = model, always_free, False
        self.factor: Floats = np.empty(0)

    def __call__(self, descent: Floats, free: Mask, z: Floats, signs: Floats) -> Solved:
        problem = self._model.hessian.problem
        root = self._model.hessian.root(self._model.point.theta_gradient, free | self._always_free)
        self.factor = problem.locate_root(root.directions)
        # Along a flat the model is straight, and falls until a coefficient reaches zero.
        flats = problem.locate_root(root.flats)
        pulls = descent @ flats
        pulls[np.abs(pulls) <= _LEVEL * ((np.abs(descent) + np.abs(self._model.point.gradient)) @ np.abs(flats))] = 0
        self.is_accurate = root.is_accurate and not pulls.any()
        if not pulls.any():
            return Solved(self.factor @ (descent @ self.factor), negligible=0.0)
        direction = (flats * pulls)[:, np.flatnonzero(pulls)[0]]
        crossing = np.min(-z / direction, where=(direction * signs < 0) & (z != 0), initial=np.inf)
        # Where none does, it is the rows without curvature that pull, and the line search must stop them.
        length = crossing if crossing < np.inf else abs(self._model.point.value) / inner(descent, direction)
        return Solved(direction * length, negligible=0.0)


def solve_formed(matrix: Floats, diagonal: Floats, descent: Floats, free: Mask, z: Floats, signs: Floats) -> Solved:
    scales = diagonal[free] ** -0.5
    face = matrix[np.ix_(free, free)] * scales * scales[:, None]
    np.fill_diagonal(face, 1 + 1e-12)  # dependent columns may be free together
    direction = np.zeros_like(z)
    direction[free] = scales * np.linalg.solve(face, scales * descent[free])
    return Solved(direction, negligible=0.0)


def solve_iteratively(
    times: Operator, diagonal: Floats, means: Floats | None, descent: Floats, free: Mask, z: Floats, signs: Floats
) -> Solved:
    iterates = conjugate_gradients(times, preconditioner(free / diagonal, means), descent)
    progress = next(iterates)
    first = progress.residual_size
    for products, progress in enumerate(iterates, 1):
        # Once much of the step lies beyond zero, it is the signs that need work and not the solve.
        beyond = np.minimum((z + progress.solution) * signs, 0)
        is_off_face = inner(beyond, beyond * diagonal) > max(progress.residual_size, 0.2 * progress.decrease)
        if is_off_face or progress.residual_size <= 0.01 * first or products == _MOST_PRODUCTS:
            break
    # Stopping a larger move could undo the gain.
    return Solved(progress.solution, 2 * progress.decrease, descent - progress.residual)
