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
from mlfit.dataset.split import chosen
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source, total
from mlfit.execution.store import Kept, Store
from mlfit.families.family import Cut, Family
from mlfit.families.loss import Loss
from mlfit.fitting.ancillary import settle
from mlfit.fitting.blocking import balancing_weights
from mlfit.fitting.penalties import listed_strengths, paths_to_search
from mlfit.fitting.result import CrossValidation, PathPoint
from mlfit.fitting.solve import solve
from mlfit.fitting.threshold import choose_cut
from mlfit.fitting.training import prepare
from mlfit.metrics.sums import Sums
from mlfit.model.model import Model, Remarks
from mlfit.notes import Note
from mlfit.objective.penalty import Strength
from mlfit.objective.sufficient_statistics import condense
from mlfit.readers.chunk import Chunk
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
    loss: float  # summed over the held-out rows
    weight: float


class _Fold:
    """Everything in a fold's models, from levels to scales, is learned without its own rows."""

    def __init__(self, search: "Search", number: int) -> None:
        dataset, settings, fold = search.dataset, search.settings, search.folds[number]
        self._search, self._number = search, number
        self._held_out: Source[Chunk] = chosen(dataset.train, fold.held_out).stored()
        rows = chosen(dataset.train, fold.training).stored()
        self.training = prepare(dataset, search.custom_loss, settings, search.budget, fold=rows)
        is_least_squares = self.training.loss.is_quadratic and not self.training.fixed_effects
        if settings.model.searches and is_least_squares and search.method == AUTO:
            self.training = self.training._replace(design=condense(self.training.design))

    def walk(self, path: list[Strength]) -> Iterator[tuple[Strength, _Fit]]:
        search, training, start = self._search, self.training, None
        for strength in path:
            progress.announce(f"Fold {self._number + 1} of {len(search.folds)}", self._number / len(search.folds))
            training, start = settle(training, strength, start)
            reference = training.reference(strength, search.solver.tol or search.method.tol, search.method == AUTO)
            solution = solve(search.method, training, reference, search.solver, start=start)
            start = solution.theta if solution.status == Status.CONVERGED else None
            model = training.model(solution)
            loss, weight = self._held_out.sum(partial(_held_out_loss, model, search.custom_loss, search.class_weights))
            yield (
                strength,
                _Fit(model.family, model.encoder, search.store.keep(model.theta), solution.status, loss, weight),
            )


def _held_out_loss(
    model: Model, custom_loss: Loss | None, class_weights: Floats | None, chunk: Chunk
) -> tuple[float, float]:
    def of_slice(part: Chunk) -> tuple[float, float]:
        rows = model.rows(part, model.scores(part)[0])
        if class_weights is not None:
            rows = rows._replace(copies=rows.copies * class_weights[rows.y.astype(np.intp)])
        loss = (
            inner(rows.weights, custom_loss.values(rows.z, rows.y)) if custom_loss else model.family.held_out_loss(rows)
        )
        return loss, float(rows.weights.sum())

    return total(map(of_slice, model.slices(chunk)))


class Search:
    """Fits every penalty on every fold, as it is made."""

    def __init__(
        self, dataset: Dataset, method: Method, custom_loss: Loss | None, settings: Settings, budget: Budget
    ) -> None:
        self.dataset, self.method, self.custom_loss, self.settings = dataset, method, custom_loss, settings
        self.budget, self.store, self.solver, model = budget, Store(budget), settings.solver, settings.model
        self.folds = dataset.folds(model.cv or 0)
        self.class_weights = (
            balancing_weights(dataset.train, dataset.recipe.schema, dataset.recipe.target)
            if settings.data.class_weight
            else None
        )
        if model.searches and self.solver.tol is None:
            self.solver = self.solver._replace(tol=max(method.tol, _SEARCH_TOLERANCE))
        self._fits: dict[Strength, list[_Fit]] = {}
        for attempt in count(1):
            paths = self._run(_PATIENCE * attempt**2 if "auto" in (model.l1, model.l2) else math.inf)
            self.best = min(self._fits, key=lambda strength: np.nan_to_num(self._score(strength), nan=math.inf))
            if not any(self._stopped_at_best(path) for path in paths):  # or else the first fold gave up too soon
                break

    def _run(self, patience: float) -> list[list[Strength]]:
        """The first fold finds how far down each automatic path it is worth going, and the rest follow."""
        model, self._fits = self.settings.model, {}
        first = _Fold(self, 0)
        paths = paths_to_search(first.training) if model.searches else [listed_strengths(model)]
        walked = [self._explore(first, path, patience) for path in paths]
        del first
        for number in range(1, len(self.folds)):
            fold = _Fold(self, number)
            for path in walked:
                for strength, fit in fold.walk(path):
                    self._fits[strength].append(fit)
            del fold
        return paths

    def _explore(self, fold: _Fold, path: list[Strength], patience: float) -> list[Strength]:
        walked, best, worse = [], math.inf, 0
        for strength, fit in fold.walk(path):
            walked.append(strength)
            self._fits[strength] = [fit]
            worse = worse + 1 if fit.loss > best + _OVERFIT * abs(best) else 0
            best = min(best, fit.loss)
            if worse >= patience and fold.training.design.size > _WIDE:
                break
        return walked

    def _stopped_at_best(self, path: list[Strength]) -> bool:
        return self.best in path[:-1] and path[path.index(self.best) + 1] not in self._fits

    def _score(self, strength: Strength) -> float:
        fits = self._fits[strength]
        mean = sum(fit.loss for fit in fits) / sum(fit.weight for fit in fits)
        return mean if self.custom_loss else self.dataset.family.score(mean)

    def result(self) -> CrossValidation:
        model = self.settings.model
        path = [PathPoint(strength, self._score(strength)) for strength in self._fits] if model.searches else None
        return CrossValidation(
            len(self.folds), self.best, "loss" if model.loss else self.dataset.family.score_name, path
        )

    def evaluate(self) -> OutOfFold:
        """At the best penalty. Any threshold is chosen on these same scores."""
        (sums, remarks), cut = self._measure(None), None
        if rule := self.settings.model.threshold:
            cut = choose_cut(rule, self.dataset.family, sums)
            sums = self._measure(cut)[0]
        notes = remarks.notes("Held-out folds")
        statuses = [fit.status for fits in self._fits.values() for fit in fits]
        if unfinished := [status for status in statuses if status != Status.CONVERGED]:
            endings = ", ".join(sorted(set(unfinished)))
            message = f"{len(unfinished)} of {len(statuses)} fits on folds did not converge: {endings}."
            notes.append(Note("fold-not-converged", message))
        return OutOfFold(sums, cut, notes)

    def _measure(self, cut: Cut | None) -> tuple[Sums, Remarks]:
        def model(fit: _Fit) -> Model:
            family = fit.family if cut is None else fit.family.with_cut(cut)
            return Model(family, fit.encoder, fit.theta.load().part, self.dataset.recipe.precedent)

        pairs = zip(self.folds, self._fits[self.best], strict=True)
        return total(chosen(self.dataset.train, fold.held_out).sum(model(fit).evaluate) for fold, fit in pairs)
