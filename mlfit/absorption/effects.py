"""Finds theta and the fixed effects together by Newton's method, and leaves a design from which the effects are gone.

With G the regression of the features X on the levels' indicators D, the best effects for a theta are b - G theta, to
first order and exactly for least squares. So the scores are (X - D G) theta + D b. That design has the joint optimum
as its own, and the joint information for theta (Frisch, Waugh and Lovell), so any method and any errors apply to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.absorption.normal_equations import Layout, NormalEquations
from mlfit.absorption.rank import count_redundant
from mlfit.arrays import Floats, Ints, Mask, inner
from mlfit.dataset.groups import Groups
from mlfit.errors import ConvergenceError, listed
from mlfit.families.family import Family
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.outlying_cells import outlying_cells
from mlfit.inference.separation import INVOLVED, partial_separation_note
from mlfit.matrices.block import Block
from mlfit.matrices.factor import inverse_cholesky
from mlfit.matrices.matrix import Dense
from mlfit.notes import Note
from mlfit.objective.design import Design
from mlfit.objective.penalty import Penalty
from mlfit.terms.absorbed import Absorbed

_TOLERANCE = 1e-10  # of the cost, a tenth of the default --tol
_NEGLIGIBLE = 1e-22  # of the first cost, for a fit that is exact
_ABSORBED = 1e-10  # of a column's squared length, as in fixest; the normal equations resolve about 1e-14
_MOST_STEPS, _MOST_HALVINGS = 200, 50

# From a positive semidefinite H, a gradient g and a theta t, to the penalised minimum of g' d + d' H d / 2, as t + d.
Minimise = Callable[[Floats, Floats, Floats, Mask], Floats]


class _Point(NamedTuple):
    theta: Floats
    effects: Floats

    def towards(self, other: "_Point", share: float) -> "_Point":
        return _Point(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))


class FixedEffects(NamedTuple):
    design: Design  # of the features as they are. Its blocks' last groups are the factors
    factors: Sequence[Groups]  # from the largest down
    point: _Point | None = None  # all from here on are set by `fit_effects`
    regression: Floats | None = None  # G, and beside it the last step of the effects
    held: Mask | None = None  # the coefficients whose columns the effects absorb
    redundant: Sequence[int] | None = None
    level_weights: Floats | None = None
    running_off: Mask | None = None  # the coefficients that, with the effects, split some rows off perfectly

    @property
    def layout(self) -> Layout:
        return Layout(tuple(map(len, self.factors)))

    def _effects_at(self, theta: Floats) -> Floats:
        assert self.point and self.regression is not None
        return self.point.effects - self.regression[:, :-1] @ (theta - self.point.theta)[1:]

    @property
    def rank(self) -> int:
        return self.layout.starts[-1] - sum(self.redundant or ())

    def notes(self) -> list[Note]:
        notes = []
        if self.held is not None and (names := tuple(map(self.design.name, np.flatnonzero(self.held).tolist()))):
            message = f"Follows from the absorbed effects and earlier columns, so theta is 0: {listed(names)}."
            notes.append(Note("absorbed", message, names))
        for groups, count in zip(self.factors[1:], self.redundant or (), strict=False):
            if 1 < count < len(groups):
                message = (
                    f"The levels of {groups.column} fall into {count} sets that no row connects. Theta is unaffected, "
                    "but a prediction for a row that mixes two sets is arbitrary."
                )
                notes.append(Note("disconnected", message, (groups.column,)))
        return notes

    def amend(self, diagnosis: Diagnosis, family: Family) -> Diagnosis:
        """One of the projected design, whose cells are not the user's and whose rounding hides separation."""
        notes = outlying_cells(self.design) + [note for note in diagnosis.notes if note.kind != "outlying-cell"]
        if self.running_off is None or not self.running_off.any() or diagnosis.undetermined is None:
            return diagnosis._replace(notes=notes)
        undetermined = diagnosis.undetermined | self.running_off
        notes = [note for note in notes if note.kind != "partial-separation"]
        notes.append(partial_separation_note(family, undetermined, self.design.name))
        return diagnosis._replace(notes=notes, undetermined=undetermined)

    def projected(self) -> Design:
        assert self.regression is not None and self.held is not None
        at_zero = self._effects_at(np.zeros(self.design.size))
        project = partial(_project, self.layout, np.column_stack([self.regression[:, :-1], at_zero]), self.held[1:])
        return Design(
            self.design.blocks.map(project).stored(),
            np.zeros(self.design.size - 1),
            self.design.name,
            self.design.budget,
        )

    def terms(self, theta: Floats) -> list[Absorbed]:
        """For a theta of the projected design. The first factor holds the constant."""
        assert self.level_weights is not None
        starts, effects = self.layout.starts[1:-1], self._effects_at(theta)
        effects[: self.layout.sizes[0]] += self.design.start + self.design.uncentred(theta)[0]
        parts = zip(self.factors, np.split(effects, starts), np.split(self.level_weights, starts), strict=True)
        return [Absorbed.of(groups, its, float(np.average(its, weights=weights))) for groups, its, weights in parts]


def fit_effects(
    fixed: FixedEffects, family: Family, penalty: Penalty, free: Mask, order: Ints, minimise: Minimise
) -> FixedEffects:
    """It stops by the rule of all Newton fits: a small decrement, from a step that changes no curvature much,
    other than those of rows whose own loss is negligible."""
    design, layout = fixed.design, fixed.layout
    point = fixed.point or _Point(np.zeros(design.size), np.zeros(layout.starts[-1]))
    mean = None if fixed.point or family.is_quadratic else design.blocks.sum(_target_sum) / design.weight
    cost = floor = None
    for step in range(_MOST_STEPS):
        progress.announce(f"Absorbing the effects: step {step + 1}")
        equations = design.blocks.sum(partial(_equations, layout, family, point, mean, False))
        regression, left = equations.solve(None if fixed.regression is None else _without_step(fixed.regression))
        if not step:
            fixed = _with_structure(fixed, equations, left, free, order, is_penalised=not penalty.strength.is_zero)
        assert fixed.held is not None
        hessian, gradient = left[:-1, :-1] / design.weight, -left[:-1, -1] / design.weight
        theta = minimise(hessian, gradient, point.theta, free & ~fixed.held)
        change = (theta - point.theta)[1:]
        target = _Point(theta, point.effects + regression[:, -1] - regression[:, :-1] @ change)
        fixed = fixed._replace(point=target, regression=regression)
        if family.is_quadratic:
            return fixed

        decrement = inner(regression[:, -1], equations.right_sides[:, -1]) / design.weight + change @ hessian @ change
        for halvings in range(_MOST_HALVINGS):
            trial = point.towards(target, 0.5**halvings)
            trial_cost = design.blocks.sum(partial(_loss, layout, family, trial)) / design.weight + penalty.value(
                trial.theta
            )
            floor = _NEGLIGIBLE * trial_cost if floor is None else floor
            allowed = max(_TOLERANCE * trial_cost, floor)
            if np.isfinite(trial_cost) and (cost is None or trial_cost <= cost + allowed):
                break
        else:
            break
        if mean is None and decrement <= allowed:
            step_taken = _Step(layout, family, point, trial)
            unsettled, their_loss = design.blocks.sum(step_taken.count_unsettled)
            if decrement + their_loss / design.weight <= allowed:
                information = design.blocks.sum(partial(_equations, layout, family, trial, None, True))
                fixed = fixed._replace(point=trial, regression=information.solve(_without_step(regression))[0])
                may_run_off = unsettled and family.can_separate and penalty.strength.is_zero
                return fixed._replace(running_off=_running_off(fixed, step_taken, free)) if may_run_off else fixed
        point, cost, mean = trial, trial_cost, None
    raise ConvergenceError("The absorbed effects did not converge. Some rows may be split off perfectly; try --l2 1.")


class _Step(NamedTuple):
    layout: Layout
    family: Family
    before: _Point
    after: _Point

    def _is_settled(self, block: Block) -> Mask:
        """Along a tail of any of the losses, each Newton step divides the curvature by about e."""
        before, after = (
            self.family.curvature(_scores(self.layout, point, block), block.target, None).diagonal()
            for point in (self.before, self.after)
        )
        return np.abs(np.log(after / before)) <= 0.5

    def count_unsettled(self, block: Block) -> tuple[int, float]:
        """With their loss."""
        rows = block.take(np.flatnonzero(~self._is_settled(block)))
        return rows.rows, _loss(self.layout, self.family, self.after, rows) if rows.rows else 0.0

    def equations_of_settled(self, block: Block) -> NormalEquations:
        weights = self._is_settled(block) + 0.0
        return NormalEquations(self.layout, _codes(self.layout, block), weights, block.features.to_array())


def _running_off(fixed: FixedEffects, step: _Step, free: Mask) -> Mask:
    """Rows that are split off never settle. The other rows say nothing of the thetas that move them."""
    assert fixed.held is not None
    equations = fixed.design.blocks.sum(step.equations_of_settled)
    columns, running_off = np.flatnonzero((free & ~fixed.held)[1:]), np.zeros(len(free), bool)
    shares, axes = np.linalg.eigh(_shares_left(equations, equations.solve(None)[1], columns))
    running_off[1 + columns] = (np.abs(axes[:, shares <= _ABSORBED]) > INVOLVED).any(axis=1)
    return running_off


def _without_step(regression: Floats) -> Floats:
    guess = regression.copy()
    guess[:, -1] = 0
    return guess


def _shares_left(equations: NormalEquations, left: Floats, columns: Ints) -> Floats:
    """The Gram matrix of what the effects leave of some columns, each of which had a length of 1."""
    squares = equations.gram.diagonal()[columns]
    lengths = np.sqrt(np.where(squares > 0, squares, 1))
    return left[np.ix_(columns, columns)] / lengths / lengths[:, None]


def _with_structure(
    fixed: FixedEffects, equations: NormalEquations, left: Floats, free: Mask, order: Ints, is_penalised: bool
) -> FixedEffects:
    columns, held = order[free[order]] - 1, np.zeros(len(free), bool)
    shares = _shares_left(equations, left, columns)
    is_independent = (
        shares.diagonal() > _ABSORBED if is_penalised else inverse_cholesky(shares, _ABSORBED).diagonal() != 0
    )
    held[1 + columns[~is_independent]] = True
    if fixed.redundant is None:
        fixed = fixed._replace(redundant=count_redundant(equations), level_weights=equations.diagonal)
    return fixed._replace(held=held)


def _codes(layout: Layout, block: Block) -> Ints:
    assert block.groups is not None
    return block.groups[:, -len(layout.sizes) :]


def _scores(layout: Layout, point: _Point, block: Block) -> Floats:
    scores = block.scores(point.theta)
    return scores + layout.spread(point.effects, _codes(layout, block)) if point.effects.any() else scores


def _target_sum(block: Block) -> float:
    return float(block.weighted(block.target).sum())


def _equations(
    layout: Layout, family: Family, point: _Point, mean: float | None, is_expected: bool, block: Block
) -> NormalEquations:
    """Of the features and the working residual. With `mean`, the loss is expanded half way between that and each
    row's target, as R's glm starts near the targets: a level may lie far from the rest, and there Newton overshoots."""
    z, y = _scores(layout, point, block), block.target
    about = z if mean is None else family.link((y + mean) / 2)
    bend = family.information if is_expected or mean is not None else family.curvature
    curvature = bend(about, y, None).diagonal()
    columns = np.empty((block.rows, block.features.width + 1))
    columns[:, :-1] = block.features.to_array()
    columns[:, -1] = about - z - family.values_and_slopes(about, y)[1] / np.where(curvature > 0, curvature, np.inf)
    return NormalEquations(layout, _codes(layout, block), block.weighted(curvature), columns)


def _loss(layout: Layout, family: Family, point: _Point, block: Block) -> float:
    return float(block.weighted(family.values(_scores(layout, point, block), block.target)).sum())


def _project(layout: Layout, by_level: Floats, held: Mask, block: Block) -> Block:
    """`by_level` is G, and beside it the effects at a theta of zero."""
    spread = layout.spread(by_level, _codes(layout, block)).T
    features = np.subtract(block.features.to_array().T, spread[:-1], order="C")
    features[held] = 0
    return replace(block, features=Dense(features), offset=spread[-1] + (0.0 if block.offset is None else block.offset))
