"""What the last few steps showed of the Hessian: each move s, and the change y in the gradient over it."""

import numpy as np
from numpy.typing import DTypeLike

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point
from mlfit.solvers.newton.conjugate import Operator

_MOST_SHARED = 0.95  # of a move's curvature: what is left of a move so nearly along the last is mostly error


class Secants:
    def __init__(self, most: int, size: int, dtype: DTypeLike = float) -> None:
        self._moves, self._changes = (np.empty((most, size), dtype) for _ in range(2))
        self._products = np.zeros((most, most))  # s_i . y_j, where i is no newer than j
        self._order: list[int] = []  # of the rows in use, oldest first
        self._last: tuple[Floats, Floats] | None = None

    @property
    def newest(self) -> tuple[Floats, Floats] | None:
        return (self._moves[self._order[-1]], self._changes[self._order[-1]]) if self._order else None

    def visit(self, point: Point) -> None:
        before, self._last = self._last, (point.x, point.gradient)
        if before is None:
            return
        order = self._order
        row = order.pop(0) if len(order) == len(self._moves) else len(order)
        move = np.subtract(point.x, before[0], out=self._moves[row])
        change = np.subtract(point.gradient, before[1], out=self._changes[row])
        self._conjugate(move, change)
        order.append(row)
        self._products[: len(order), row] = self._moves[: len(order)] @ change
        if not self._products[row, row] > 0:
            order.clear()

    def _conjugate(self, move: Floats, change: Floats) -> None:
        """Removes their part along the newest pair. On a quadratic the pairs are then those that exact line searches
        would give, without their passes. The idea is Vlcek and Luksan's conjugate directions for L-BFGS."""
        if self.newest is None:
            return
        (last_move, last_change), curvature = self.newest, float(self._products[self._order[-1], self._order[-1]])
        of_move, of_change = inner(move, last_change) / curvature, inner(change, last_move) / curvature
        if 0 < of_move * of_change * curvature < _MOST_SHARED * inner(move, change):
            move -= of_move * last_move
            change -= of_change * last_change

    def direction(self, gradient: Floats, precondition: Operator) -> Floats:
        """The L-BFGS step, from this first guess at the inverse Hessian. Each loop of the usual recursion
        (Nocedal and Wright, Numerical Optimization, algorithm 7.4) is a triangular solve here."""
        order, vector = self._order, np.negative(gradient, dtype=self._moves.dtype)
        moves, changes = self._moves[: len(order)], self._changes[: len(order)]
        weights = np.empty_like(vector, shape=len(order))
        upper = np.triu(self._products[np.ix_(order, order)])
        weights[order] = first = np.linalg.solve(upper, (moves @ vector)[order])
        vector -= weights @ changes
        vector = precondition(vector)
        weights[order] = np.linalg.solve(upper.T, upper.diagonal() * first - (changes @ vector)[order])
        vector += weights @ moves
        return vector.astype(float, copy=False)
