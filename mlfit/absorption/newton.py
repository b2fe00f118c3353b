"""Newton's method in theta and the fixed effects together.

Each step regresses the features and the working residual on the levels' indicators. That eliminates the effects, and
leaves a quadratic in theta alone. The solvers' own Newton method cannot serve, as it has no such elimination.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.absorption.normal_equations import Layout, NormalEquations
from mlfit.absorption.rank import count_redundant
from mlfit.arrays import Floats, Ints, Mask, inner
from mlfit.errors import ConvergenceError
from mlfit.families.family import Family
from mlfit.inference.separation import INVOLVED
from mlfit.matrices.block import Block
from mlfit.matrices.factor import inverse_cholesky
from mlfit.objective.design import Design
from mlfit.objective.penalty import Penalty

_TOLERANCE = 1e-10  # of the cost, a tenth of the default --tol
_NEGLIGIBLE = 1e-22  # of the first cost, for a fit that is exact
_ABSORBED = 1e-10  # of a column's squared length, as in fixest; the normal equations resolve about 1e-14
_MOST_STEPS, _MOST_HALVINGS = 200, 50
_NOT_CONVERGED = "The absorbed effects did not converge. Some rows may be split off perfectly; try --l2 1."

# From a positive semidefinite H, a gradient g and a theta t, to the penalised minimum of g' d + d' H d / 2, as t + d.
# The mask says which coefficients may move.
Minimise = Callable[[Floats, Floats, Floats, Mask], Floats]


class Point(NamedTuple):
    theta: Floats
    effects: Floats

    def towards(self, other: "Point", share: float) -> "Point":
        return Point(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))


Step = tuple[Point, Point]  # from and to


class JointOptimum(NamedTuple):
    point: Point
    regression: Floats  # of the features on the indicators, with a row for each level
    held: Mask  # at zero: the coefficients whose columns the effects absorb
    separating: Mask  # the coefficients that, with the effects, split some rows off perfectly
    redundant: list[int]  # how many levels of each factor but the first
    level_weights: Floats


class _Regression(NamedTuple):
    """On the indicators."""

    of_features: Floats
    of_residual: Floats  # the effects' step, if theta stays as it is
    explained: float  # of the working residual's sum of squares
    left: Floats  # the Gram matrix of what is left of the features and the residual


class JointCost(NamedTuple):
    """Its methods take one block, so it can be sent to a worker."""

    layout: Layout
    family: Family

    def scores(self, point: Point, block: Block) -> Floats:
        scores = block.scores(point.theta)
        return scores + self.layout.spread(point.effects, self.layout.codes(block)) if point.effects.any() else scores

    def loss(self, point: Point, block: Block) -> float:
        return float(block.weighted(self.family.values(self.scores(point, block), block.target)).sum())

    def equations(
        self, point: Point, block: Block, mean: float | None = None, expected: bool = False
    ) -> NormalEquations:
        """Of the features and the working residual, weighted by the curvature or by its expectation.

        With `mean`, the loss is expanded half way between that and each row's target, as R's glm starts near the
        targets: a level may lie far from the rest, and there a step from zero would overshoot.
        """
        family, z, y = self.family, self.scores(point, block), block.target
        about = z if mean is None else family.link((y + mean) / 2)
        curvature = (family.information if expected else family.curvature)(about, y, None).diagonal()
        slopes = family.values_and_slopes(about, y)[1]
        columns = np.empty((block.rows, block.features.width + 1))
        columns[:, :-1] = block.features.to_array()
        columns[:, -1] = about - z - slopes / np.where(curvature > 0, curvature, np.inf)
        return NormalEquations(self.layout, self.layout.codes(block), block.weighted(curvature), columns)

    def _is_settled(self, step: Step, block: Block) -> Mask:
        """A row that is being split off never is: each Newton step divides its curvature by about e."""
        before, after = (self.family.curvature(self.scores(at, block), block.target, None).diagonal() for at in step)
        return np.abs(np.log(after / before)) <= 0.5

    def unsettled_rows_and_loss(self, step: Step, block: Block) -> tuple[int, float]:
        rows = block.where(~self._is_settled(step, block))
        return rows.rows, self.loss(step[1], rows) if rows.rows else 0.0

    def equations_of_settled(self, step: Step, block: Block) -> NormalEquations:
        return self.equations(step[1], block.where(self._is_settled(step, block)))

    def unweighted_equations(self, step: Step, block: Block) -> NormalEquations:
        """Of the features alone, in the rows that have settled."""
        weights = self._is_settled(step, block) + 0.0
        return NormalEquations(self.layout, self.layout.codes(block), weights, block.features.to_array())


def find_optimum(
    design: Design, joint: JointCost, penalty: Penalty, order: Ints, minimise: Minimise, near: JointOptimum | None
) -> JointOptimum:
    """`order` has the positions of the coefficients to fit. Of columns that repeat each other, the first is kept.

    It stops by the rule of all Newton fits: a small decrement, from a step that changes no curvature much,
    other than those of rows whose own loss is negligible.
    """
    blocks, weight, family = design.blocks, design.weight, joint.family
    is_penalised, none = not penalty.strength.is_zero, np.zeros(design.size, bool)
    point = near.point if near else Point(np.zeros(design.size), np.zeros(joint.layout.starts[-1]))
    regression = near.regression if near else None
    mean = None if near or family.is_quadratic else blocks.sum(_target_sum) / weight

    def cost_at(trial: Point) -> float:
        return blocks.sum(partial(joint.loss, trial)) / weight + penalty.value(trial.theta)

    def newton_step(start: Point, solved: _Regression) -> tuple[Point, float]:
        """Where it ends, and its decrement."""
        hessian, gradient = solved.left[:-1, :-1] / weight, -solved.left[:-1, -1] / weight
        theta = minimise(hessian, gradient, start.theta, fitted)
        change = (theta - start.theta)[1:]
        end = Point(theta, start.effects + solved.of_residual - solved.of_features @ change)
        return end, solved.explained / weight + inner(change, hessian @ change)

    cost, floor = cost_at(point) if near and not family.is_quadratic else np.inf, 0.0
    for number in range(_MOST_STEPS):
        progress.announce(f"Absorbing the effects: step {number + 1}")
        equations = blocks.sum(partial(joint.equations, point, mean=mean, expected=mean is not None))
        solved = _regress(equations, regression)
        if not number:
            fitted, held = _fitted_and_held(equations, solved.left, order, is_penalised)
            levels = (near.redundant, near.level_weights) if near else (count_redundant(equations), equations.diagonal)
        (target, decrement), regression = newton_step(point, solved), solved.of_features
        if family.is_quadratic:
            return JointOptimum(target, regression, held, none, *levels)

        if not (found := _backtrack(cost_at, point, target, ceiling=cost + max(_TOLERANCE * cost, floor))):
            raise ConvergenceError(_NOT_CONVERGED)
        reached, cost = found
        floor = floor or _NEGLIGIBLE * cost
        step, allowed = (point, reached), max(_TOLERANCE * cost, floor)
        point, was_first, mean = reached, mean is not None, None
        if was_first or decrement > allowed:
            continue
        unsettled, their_loss = blocks.sum(partial(joint.unsettled_rows_and_loss, step))
        if decrement + their_loss / weight > allowed:
            continue
        if not (unsettled and design.outliers.exist):
            break
        # A row with a huge cell holds most of its column's curvature even when its loss is negligible, and so makes
        # the decrement small. The other rows show whether there is more to gain.
        others = _regress(blocks.sum(partial(joint.equations_of_settled, step)), regression)
        if not (found := _backtrack(cost_at, point, newton_step(point, others)[0], ceiling=cost - allowed)):
            break
        point, cost = found
    else:
        raise ConvergenceError(_NOT_CONVERGED)

    # Standard errors come from the expected information, so the last regression is weighted by that.
    regression = _regress(blocks.sum(partial(joint.equations, reached, expected=True)), regression).of_features
    may_separate = unsettled and family.can_separate and not is_penalised
    separating = _undetermined(blocks.sum(partial(joint.unweighted_equations, step)), fitted) if may_separate else none
    return JointOptimum(reached, regression, held, separating, *levels)


def _target_sum(block: Block) -> float:
    return float(block.weighted(block.target).sum())


def _regress(equations: NormalEquations, guess: Floats | None) -> _Regression:
    solution, left = equations.solve(None if guess is None else np.column_stack([guess, np.zeros(len(guess))]))
    return _Regression(solution[:, :-1], solution[:, -1], inner(solution[:, -1], equations.right_sides[:, -1]), left)


def _backtrack(
    cost_at: Callable[[Point], float], point: Point, target: Point, ceiling: float
) -> tuple[Point, float] | None:
    for halvings in range(_MOST_HALVINGS):
        trial = point.towards(target, 0.5**halvings)
        if np.isfinite(cost := cost_at(trial)) and cost <= ceiling:
            return trial, cost
    return None


def _shares_left(equations: NormalEquations, left: Floats, columns: Ints) -> Floats:
    """The Gram matrix of what the effects leave of some columns, each of which had a length of 1."""
    squares = equations.gram.diagonal()[columns]
    lengths = np.sqrt(np.where(squares > 0, squares, 1))
    return left[np.ix_(columns, columns)] / lengths / lengths[:, None]


def _fitted_and_held(equations: NormalEquations, left: Floats, order: Ints, is_penalised: bool) -> tuple[Mask, Mask]:
    """The coefficients to fit, and those to hold at zero. A penalty can tell columns apart that repeat each other."""
    shares = _shares_left(equations, left, order - 1)
    is_absorbed = (
        shares.diagonal() <= _ABSORBED if is_penalised else inverse_cholesky(shares, _ABSORBED).diagonal() == 0
    )
    fitted, held = np.zeros((2, len(left)), bool)
    fitted[order], held[order] = ~is_absorbed, is_absorbed
    return fitted, held


def _undetermined(equations: NormalEquations, fitted: Mask) -> Mask:
    """The fitted coefficients that the rows in these equations do not determine."""
    columns, undetermined = np.flatnonzero(fitted[1:]), np.zeros(len(fitted), bool)
    shares, axes = np.linalg.eigh(_shares_left(equations, equations.solve(None)[1], columns))
    undetermined[1 + columns] = (np.abs(axes[:, shares <= _ABSORBED]) > INVOLVED).any(axis=1)
    return undetermined
