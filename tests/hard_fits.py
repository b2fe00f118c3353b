"""Small fits that are hard for float64, and their optima in 150 digits, by means that share nothing with mlfit."""

import decimal
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from support import fit, write_xy

DIGITS = decimal.Context(150, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
FILL_VALUES = [1e7, 1e9, 1e12, 1e14, 1e15, 1e20, 1e30, 9.97e36]
COMMANDS = {"linear": "fit-linear", "logistic": "fit-logistic", "poisson": "fit-glm --family poisson"}
TROUBLES = ["cell", "cells", "sentinel", "far", "collinear", "weights"]


class Case(NamedTuple):
    family: str
    troubles: tuple
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    l1: float
    l2: float

    @property
    def has_pinned_sentinel(self):
        """Rows of one huge value whose score must be finite. No theta in float64 need be near that optimum."""
        y = self.y[(np.abs(self.x) >= 1e12).all(axis=1)]
        return len(y) > 0 and {"linear": True, "poisson": y.any(), "logistic": y.min() < y.max()}[self.family]

    def fit(self, options=""):
        is_weighted = "weights" in self.troubles
        write_xy("t.csv", self.x, self.y, **({"w": self.weights} if is_weighted else {}))
        options += f" --l1 {self.l1} --l2 {self.l2} {'--weights w' * is_weighted}"
        return fit(f"{COMMANDS[self.family]} t.csv {options}", status=None)


def draw_case(seed):
    random = np.random.default_rng(seed)
    rows, columns, family = random.integers(30, 60), random.integers(2, 4), str(random.choice(list(COMMANDS)))
    x = random.standard_normal((rows, columns))
    z = x @ random.standard_normal(columns) / 2
    outcomes = {"linear": z + random.normal(size=rows), "logistic": 1 * (random.logistic(size=rows) < z)}
    y = random.poisson(np.exp(z - 0.5)) if family == "poisson" else outcomes[family]
    troubles = tuple(map(str, random.choice(TROUBLES, random.integers(1, 3), replace=False)))

    def fill():
        return random.choice(FILL_VALUES) * random.choice([-1, 1])

    if "collinear" in troubles:
        x[:, 1] = x[:, 0] + 10 ** random.uniform(-7, -3) * x[:, 1]
    if "far" in troubles:
        x[:, -1] += 10 ** random.uniform(2, 6)
    x *= 10 ** random.uniform(-2, 2, columns)
    if "cell" in troubles:
        x[random.integers(rows), random.integers(columns)] = fill()
    if "cells" in troubles:
        x[random.integers(rows, size=3), random.integers(columns, size=3)] = fill()
    if "sentinel" in troubles:
        x[random.integers(rows, size=random.integers(1, 3))] = fill()
    weights = 10 ** random.uniform(-6, 6, rows) if "weights" in troubles else np.ones(rows)
    l1, l2 = [(0, 0), (0, 0), (0, 0.5), (0.5, 0)][random.integers(4)]
    return Case(family, troubles, x, y, weights, l1, l2)


def _terms(family, z, y):
    """A row's loss and its two derivatives."""
    if family == "linear":
        return (z - y) ** 2 / 2, z - y, Decimal(1)
    if family == "poisson":
        mean = min(z, Decimal(10**6)).exp() if z > -1000 else Decimal(0)
        return mean - y * z + (y * y.ln() - y if y else 0), mean - y, mean
    odds = (-abs(z)).exp() if abs(z) < 1000 else Decimal(0)
    against = z if y == 0 else -z
    slope = (1 if against > 0 else odds) / (1 + odds)
    return (1 + odds).ln() + max(against, 0), slope if y == 0 else -slope, odds / (1 + odds) ** 2


def _solve(matrix, right):
    table = np.column_stack([matrix, right])
    for row in range(len(table)):
        table[row] /= table[row, row] or Decimal("1e-300")
        others = np.arange(len(table)) != row
        table[others] -= np.outer(table[others, row], table[row])
    return table[:, len(table) :]


class Exact:
    def __init__(self, case):
        as_decimals = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
        self._family, self._y, self._weights = case.family, as_decimals(case.y), as_decimals(case.weights)
        self._x = as_decimals(np.column_stack([np.ones(len(case.y)), case.x]))
        self._l1, self._l2 = (as_decimals([0] + [strength] * case.x.shape[1]) for strength in (case.l1, case.l2))

    def _at(self, theta):
        terms = np.array([_terms(self._family, *row) for row in zip(self._x @ theta, self._y, strict=True)])
        losses, slopes, curvatures = terms.T * self._weights
        cost = losses.sum() + self._l2 @ theta**2 / 2 + self._l1 @ abs(theta)
        return cost, slopes @ self._x + self._l2 * theta, curvatures

    def _hessian(self, curvatures):
        return self._x.T * curvatures @ self._x + np.diag(self._l2)

    def cost(self, theta):
        with decimal.localcontext(DIGITS):
            return float(self._at(np.array([Decimal(value) for value in theta]))[0] / self._weights.sum())

    def optimum(self):
        """The cost, theta and the inverse Hessian's diagonal. Newton's method, within one orthant at a time."""
        with decimal.localcontext(DIGITS):
            theta = 0 * self._l1
            cost, gradient, curvatures = self._at(theta)
            for _ in range(2000):
                signs = np.sign(np.where(theta != 0, theta, -gradient))
                pull, hessian = gradient + self._l1 * signs, self._hessian(curvatures)
                free = (theta != 0) | (abs(gradient) >= self._l1)
                while True:
                    step = 0 * theta
                    step[free] = -_solve(hessian[np.ix_(free, free)], pull[free])[:, 0]
                    if not (contrary := free & (theta == 0) & (self._l1 > 0) & (step * signs < 0)).any():
                        break
                    free[contrary.argmax()] = False
                if -pull @ step < Decimal("1e-60"):  # a cell of 1e37 hides the other rows only down to 1e-40
                    variances = _solve(hessian, np.eye(len(theta), dtype=int).astype(object)).diagonal()
                    return float(cost / self._weights.sum()), theta.astype(float), variances.astype(float)
                theta, (cost, gradient, curvatures) = self._search(theta, step, signs, cost)
        raise AssertionError("no optimum")

    def _search(self, theta, step, signs, cost):
        def at(length):
            moved = theta + length * step
            moved[(moved * signs < 0) & (self._l1 > 0)] = Decimal(0)
            return moved, self._at(moved)

        length, best = Decimal(1), at(1)
        while best[1][0] >= cost and length > 0.01:
            length /= 2
            best = at(length)
        if best[1][0] >= cost:  # as at an outlier's wall, which takes many digits to find
            low, high = Decimal("1e-200"), length
            for _ in range(60):
                middle = (low * high).sqrt()
                moved, (_, gradient, _) = at(middle)
                is_falling = (gradient + self._l1 * signs) @ np.where((moved == 0) & (self._l1 > 0), 0, step) < 0
                low, high = (middle, high) if is_falling else (low, middle)
            return min(at(high), at(low), key=lambda found: found[1][0])
        while 1 <= length < 16:
            _, (further_cost, gradient, _) = further = at(2 * length)
            if further_cost >= best[1][0] or (gradient + self._l1 * signs) @ step >= 0:
                break
            length, best = 2 * length, further
        return best
