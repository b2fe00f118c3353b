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
from mlfit.dataset.split import chosen, in_fold, passed_over
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source, total
from mlfit.execution.store import Kept, Store
from mlfit.families.loss import Loss
from mlfit.fitting.penalties import listed_strengths, paths_to_search
from mlfit.fitting.result import CrossValidation, PathPoint
from mlfit.fitting.solve import solve
from mlfit.fitting.training import Losses, Training, prepare
from mlfit.model.model import Model, explain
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


class _Fit(NamedTuple):
    encoder: Encoder
    theta: Kept  # a long search over a wide model has more of these than memory holds
    status: Status
    loss: float  # summed over the held-out rows
    weight: float


class _Fold:
    """Everything in a fold's models, from levels to scales, is learned without its own rows."""

    def __init__(self, search: "_Search", number: int) -> None:
        dataset, settings = search.dataset, search.settings
        self._search, self._number = search, number
        self.held_out: Source[Chunk] = chosen(dataset.train, in_fold(number)).stored()
        rest = passed_over(dataset.train, in_fold(number)).stored()
        training = prepare(rest, dataset.recipe, dataset.target, search.losses, settings, search.budget)
        if settings.model.searches and search.losses.solved.is_quadratic and search.method == AUTO:
            training = training._replace(design=condense(training.design))
        self.training: Training = training

    def walk(self, path: list[Strength]) -> Iterator[tuple[Strength, _Fit]]:
        search, start = self._search, None
        for strength in path:
            progress.announce(f"Fold {self._number + 1} of {search.folds}", self._number / search.folds)
            reference = self.training.reference(strength, search.solver.tol or search.method.tol, search.method == AUTO)
            solution = solve(search.method, reference, search.solver, loss=search.losses.solved, start=start)
            start = solution.theta if solution.status == Status.CONVERGED else None
            model = Model(self.training.encoder, solution.reported, search.dataset.precedent, None)
            loss, weight = self.held_out.sum(partial(_loss, search.losses.judged, model))
            yield strength, _Fit(model.encoder, search.store.keep(model.theta), solution.status, loss, weight)


def _loss(loss: Loss, model: Model, chunk: Chunk) -> tuple[float, float]:
    encoder = model.encoder
    values = loss.values(encoder.scores(chunk, model.theta)[0], encoder.target.encode(chunk))
    weights: Floats | None = encoder.schema.row_weights(chunk)
    return (float(values.sum()), chunk.rows) if weights is None else (inner(weights, values), float(weights.sum()))


class _Search:
    def __init__(self, dataset: Dataset, method: Method, losses: Losses, settings: Settings, budget: Budget) -> None:
        self.dataset, self.method, self.losses, self.settings, self.budget = (dataset, method, losses, settings, budget)
        self.store = Store(budget)
        self.folds = settings.model.cv or 0
        self.solver = settings.solver
        if settings.model.searches and self.solver.tol is None:
            self.solver = self.solver._replace(tol=max(method.tol, _SEARCH_TOLERANCE))
        self.fits: dict[Strength, list[_Fit]] = {}
        self.paths: list[list[Strength]] = []

    def run(self, patience: float) -> None:
        """The first fold finds how far down each automatic path it is worth going, and the rest follow."""
        model, self.fits = self.settings.model, {}
        first = _Fold(self, 0)
        self.paths = paths_to_search(first.training) if model.searches else [listed_strengths(model)]
        walked = [self._explore(first, path, patience) for path in self.paths]
        del first
        for number in range(1, self.folds):
            fold = _Fold(self, number)
            for path in walked:
                for strength, fit in fold.walk(path):
                    self.fits[strength].append(fit)
            del fold

    def _explore(self, fold: _Fold, path: list[Strength], patience: float) -> list[Strength]:
        walked, best, worse = [], math.inf, 0
        for strength, fit in fold.walk(path):
            walked.append(strength)
            self.fits[strength] = [fit]
            worse = worse + 1 if fit.loss > best + _OVERFIT * abs(best) else 0
            best = min(best, fit.loss)
            if worse >= patience and fold.training.design.size > _WIDE:
                break
        return walked

    def score(self, strength: Strength) -> float:
        mean = sum(fit.loss for fit in self.fits[strength]) / sum(fit.weight for fit in self.fits[strength])
        return math.sqrt(2 * mean) if self.losses.judged.is_quadratic else mean

    def best(self) -> Strength:
        return min(self.fits, key=lambda strength: np.nan_to_num(self.score(strength), nan=math.inf))

    def stopped_at(self, strength: Strength) -> bool:
        return any(strength in path[:-1] and path[path.index(strength) + 1] not in self.fits for path in self.paths)


def cross_validate(
    dataset: Dataset, method: Method, losses: Losses, settings: Settings, budget: Budget
) -> tuple[CrossValidation, list[Note]]:
    search, model = _Search(dataset, method, losses, settings, budget), settings.model
    for attempt in count(1):
        search.run(_PATIENCE * attempt**2 if "auto" in (model.l1, model.l2) else math.inf)
        if not search.stopped_at(search.best()):  # or else the first fold gave up too soon for the others
            break
    best = search.best()
    sums, remarks = total(
        chosen(dataset.train, in_fold(number)).sum(
            Model(fit.encoder, fit.theta.load().part, dataset.precedent, None).evaluate
        )
        for number, fit in enumerate(search.fits[best])
    )
    path = [PathPoint(strength, search.score(strength)) for strength in search.fits] if model.searches else None
    notes = explain(remarks, "Held-out folds")
    statuses = [fit.status for fits in search.fits.values() for fit in fits]
    if unfinished := [status for status in statuses if status != Status.CONVERGED]:
        endings = ", ".join(sorted(set(unfinished)))
        message = f"{len(unfinished)} of {len(statuses)} fits on folds did not converge: {endings}."
        notes.append(Note("fold-not-converged", message))
    score_name = "loss" if model.loss else "log_loss" if dataset.target.classes else "rmse"
    return CrossValidation(search.folds, best, sums.metrics(), score_name, path), notes
