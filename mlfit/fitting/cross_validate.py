"""--cv: out-of-fold metrics, and the choice among penalties."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.arrays import Floats, inner
from mlfit.dataset.dataset import Dataset
from mlfit.execution.budget import Budget
from mlfit.execution.store import Kept, Store
from mlfit.families.family import Cut, Family, Rows
from mlfit.families.loss import Loss
from mlfit.fitting.ancillary import settle
from mlfit.fitting.blocking import balancing_weights
from mlfit.fitting.folds import Split, make_folds
from mlfit.fitting.penalties import listed_strengths, paths_to_search
from mlfit.fitting.result import CrossValidation, PathPoint
from mlfit.fitting.solve import solve
from mlfit.fitting.threshold import choose_cut
from mlfit.metrics.sums import Sums
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.objective.penalty import Strength
from mlfit.settings import Settings
from mlfit.solvers.methods import AUTO, Method
from mlfit.solvers.stopping import Status
from mlfit.terms.encoder import Encoder

_SEARCH_TOLERANCE = 1e-6  # far below the differences between folds
# Weak penalties are slow to fit on wide data, so there an automatic path ends once it clearly overfits.
# Elsewhere it never does: after a plateau, columns in small units may still have their say.
_WIDE = 500
_PATIENCE = 2
_OVERFIT = 0.02


class OutOfFold(NamedTuple):
    sums: Sums
    cut: Cut | None
    notes: list[Note]


class _Fit(NamedTuple):
    family: Family
    encoder: Encoder
    theta: Kept  # a long search over a wide model has more of these than memory holds
    status: Status
    loss: float  # summed over the held-out rows, in a search
    weight: float


def _held_out_loss(
    family: Family, custom_loss: Loss | None, class_weights: Floats | None, rows: Rows
) -> tuple[float, float]:
    if class_weights is not None:
        rows = rows._replace(copies=rows.copies * class_weights[rows.y.astype(np.intp)])
    loss = inner(rows.weights, custom_loss.values(rows.z, rows.y)) if custom_loss else family.held_out_loss(rows)
    return loss, float(rows.weights.sum())


class Search:
    """Fits every penalty on every fold, as it is made."""

    def __init__(
        self, dataset: Dataset, method: Method, custom_loss: Loss | None, settings: Settings, budget: Budget
    ) -> None:
        self._dataset, self._method, self._custom_loss, self._settings = dataset, method, custom_loss, settings
        self._store, self._solver, model, recipe = Store(budget), settings.solver, settings.model, dataset.recipe
        is_balanced = settings.data.class_weight
        self._class_weights = balancing_weights(dataset.train, recipe.schema, recipe.target) if is_balanced else None
        self.folds = make_folds(dataset, custom_loss, settings, budget, is_auto=method == AUTO)
        if model.searches and self._solver.tol is None:
            self._solver = self._solver._replace(tol=max(method.tol, _SEARCH_TOLERANCE))
        self._fits: dict[Strength, list[_Fit]] = {}
        for attempt in count(1):
            paths = self._run(_PATIENCE * attempt**2 if "auto" in (model.l1, model.l2) else math.inf)
            self.best = min(self._fits, key=lambda strength: np.nan_to_num(self._score(strength), nan=math.inf))
            if not any(self._stopped_at_best(path) for path in paths):  # or else the first fold gave up too soon
                break

    def _run(self, patience: float) -> list[list[Strength]]:
        """The first fold finds how far down each automatic path it is worth going, and the rest follow."""
        model, self._fits = self._settings.model, {}
        first = self.folds.split(0)
        paths = paths_to_search(first.training) if model.searches else [listed_strengths(model)]
        walked = [self._explore(first, path, patience) for path in paths]
        del first
        for number in range(1, len(self.folds)):
            split = self.folds.split(number)
            for path in walked:
                for strength, fit in self._walk(number, split, path):
                    self._fits[strength].append(fit)
            del split
        return paths

    def _explore(self, split: Split, path: list[Strength], patience: float) -> list[Strength]:
        walked, best, worse = [], math.inf, 0
        for strength, fit in self._walk(0, split, path):
            walked.append(strength)
            self._fits[strength] = [fit]
            worse = worse + 1 if fit.loss > best + _OVERFIT * abs(best) else 0
            best = min(best, fit.loss)
            if worse >= patience and split.training.design.size > _WIDE:
                break
        return walked

    def _walk(self, number: int, split: Split, path: list[Strength]) -> Iterator[tuple[Strength, _Fit]]:
        method, training, start = self._method, split.training, None
        for strength in path:
            progress.announce(f"Fold {number + 1} of {len(self.folds)}", number / len(self.folds))
            training, start = settle(training, strength, start)
            reference = training.reference(strength, self._solver.tol or method.tol, method == AUTO)
            solution = solve(method, training, reference, self._solver, start=start)
            start = solution.theta if solution.status == Status.CONVERGED else None
            model, loss, weight = training.model(solution), 0.0, 1.0
            if self._settings.model.searches:
                held_out = split.held_out(model)
                loss, weight = held_out(partial(_held_out_loss, model.family, self._custom_loss, self._class_weights))
            yield (
                strength,
                _Fit(model.family, model.encoder, self._store.keep(model.theta), solution.status, loss, weight),
            )

    def _stopped_at_best(self, path: list[Strength]) -> bool:
        return self.best in path[:-1] and path[path.index(self.best) + 1] not in self._fits

    def _score(self, strength: Strength) -> float:
        fits = self._fits[strength]
        mean = sum(fit.loss for fit in fits) / sum(fit.weight for fit in fits)
        return mean if self._custom_loss else self._dataset.family.score(mean)

    def result(self) -> CrossValidation:
        model = self._settings.model
        path = [PathPoint(strength, self._score(strength)) for strength in self._fits] if model.searches else None
        return CrossValidation(
            len(self.folds), self.best, "loss" if model.loss else self._dataset.family.score_name, path
        )

    def evaluate(self) -> OutOfFold:
        """At the best penalty. Any threshold is chosen on these same scores."""
        (sums, notes), cut = self._measure(None), None
        if rule := self._settings.model.threshold:
            cut = choose_cut(rule, self._dataset.family, sums)
            sums = self._measure(cut)[0]
        statuses = [fit.status for fits in self._fits.values() for fit in fits]
        if unfinished := [status for status in statuses if status != Status.CONVERGED]:
            endings = ", ".join(sorted(set(unfinished)))
            message = f"{len(unfinished)} of {len(statuses)} fits on folds did not converge: {endings}."
            notes.append(Note("fold-not-converged", message))
        return OutOfFold(sums, cut, notes)

    def _measure(self, cut: Cut | None) -> tuple[Sums, list[Note]]:
        def model_of(number: int) -> Model:
            fit = self._fits[self.best][number]
            family = fit.family if cut is None else fit.family.with_cut(cut)
            return Model(family, fit.encoder, fit.theta.load().part, self._dataset.recipe.precedent)

        return self.folds.measure(model_of)
