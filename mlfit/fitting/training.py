"""From training rows to a problem that a solver can be given."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.dataset.target import Target
from mlfit.errors import DataError, UsageError, quoted
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.families.choice import family_for
from mlfit.families.derived import AutomaticLoss, NumericLoss, UserFormula
from mlfit.families.loss import Loss
from mlfit.fitting.blocking import build_design
from mlfit.notes import Note
from mlfit.objective.design import Design, out_of_range
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Penalty, Strength
from mlfit.objective.precondition import precondition
from mlfit.readers.chunk import Chunk
from mlfit.settings import Settings
from mlfit.solvers.reference import Reference
from mlfit.terms.encoder import Encoder
from mlfit.terms.learn import Recipe, learn_encoder

_BYTES_PER_COEFFICIENT = 250  # a solver's vectors, and a name


class Losses(NamedTuple):
    judged: Loss  # with the best derivatives there are
    solved: Loss  # with those that --gradient asks for


def choose_losses(target: Target, settings: Settings, formula: UserFormula | None) -> Losses:
    classes, gradient = len(target.class_names), settings.solver.gradient
    derive = NumericLoss if gradient == "numeric" else AutomaticLoss
    if formula is None:
        loss: Loss = family_for(target.class_names)
        return Losses(loss, loss if gradient in (None, "analytic") else derive(loss))
    if classes > 2:
        raise UsageError(f"--loss takes one score for each row, so two classes, and {target.name} has {classes}.")
    loss = derive(formula)
    return Losses(loss, loss)


class Training(NamedTuple):
    encoder: Encoder
    design: Design
    losses: Losses
    settings: Settings
    notes: list[Note]

    def objective(self, strength: Strength) -> Objective:
        model = self.settings.model
        free = self.encoder.free(intercept=not model.no_intercept, penalised=not strength.is_zero)
        if not free.any():
            raise UsageError("--no-intercept leaves nothing to fit, as there are no features.")
        penalty = Penalty.of(strength, self.design, model.standardize)
        objective = Objective(self.design, self.losses.judged, penalty, free)
        if np.isfinite(objective.origin).all():
            return objective
        if model.loss:
            raise DataError(f"--loss {model.loss} or its slope is NaN or infinite at z = 0.")
        raise out_of_range(self.encoder.target.name)

    def reference(self, strength: Strength, tol: float, for_newton: bool) -> Reference:
        progress.announce("Scaling the columns")
        return Reference(precondition(self.objective(strength), self.encoder.file_order, for_newton), tol)


def prepare(
    chunks: Source[Chunk],
    recipe: Recipe,
    target: Target,
    losses: Losses,
    settings: Settings,
    budget: Budget,
    for_few_passes: bool = False,
) -> Training:
    """Learns the encoder and encodes the chunks, which are used up."""
    progress.announce("Encoding")
    encoder, notes = learn_encoder(chunks, recipe, target)
    coefficients = encoder.size * math.prod(losses.judged.score_shape)
    budget.require(_BYTES_PER_COEFFICIENT * coefficients, f"A model of {coefficients} coefficients")
    _check_names(encoder, recipe.file)
    design = build_design(chunks, encoder, coefficients, settings, budget, for_few_passes)
    return Training(encoder, design, losses, settings, notes)


def _check_names(encoder: Encoder, file: str) -> None:
    """A column called a=b, beside the level b of a, would take its place in the results."""
    if encoder.vocabulary is None or encoder.vocabulary.words:
        for name, count in Counter(encoder.names).most_common(1):
            if count > 1:
                raise DataError(f"{file}: two coefficients would both be called {quoted(name)}. Rename a column.")
