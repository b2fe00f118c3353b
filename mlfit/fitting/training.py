"""From training rows to a problem that a solver can be given."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlfit import limits, progress
from mlfit.absorption.pruning import prune
from mlfit.dataset.dataset import Dataset
from mlfit.dataset.groups import Groups, learn_groups
from mlfit.dataset.recipe import Recipe
from mlfit.errors import DataError, UsageError
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.families.custom import family_under
from mlfit.families.derived import AutomaticLoss, NumericLoss, UserFormula
from mlfit.families.family import Family
from mlfit.families.loss import Loss
from mlfit.fitting.blocking import Blocking, build_design
from mlfit.inference.diagnosis import Diagnosis, diagnose
from mlfit.inference.estimate import total_at
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.objective.design import Design, out_of_range
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Penalty, Strength
from mlfit.objective.precondition import precondition
from mlfit.readers.chunk import Chunk
from mlfit.readers.reader import Precedent
from mlfit.settings import Settings
from mlfit.solvers.reference import Reference
from mlfit.solvers.run import Solution
from mlfit.terms.encoder import Encoder
from mlfit.terms.plan import learn_encoder

if TYPE_CHECKING:
    from mlfit.absorption.effects import FixedEffects

_BYTES_PER_COEFFICIENT = 250  # a solver's vectors, and a name
_BYTES_PER_LEVEL_AND_COLUMN = 64  # the sums of several blocks, the solution and its guess


class Training(NamedTuple):
    family: Family
    custom_loss: Loss | None
    encoder: Encoder
    design: Design
    settings: Settings
    notes: list[Note]
    precedent: Precedent
    fixed_effects: "FixedEffects | None" = None
    working_loss: Loss | None = None  # of the design, where its rows are not the observed ones
    observed: Design | None = None
    chunks: Source[Chunk] | None = None  # the rows of the design, which only --effects keeps

    @property
    def loss(self) -> Loss:
        """With the best derivatives that there are. Runs are judged by it."""
        return self.custom_loss or self.working_loss or self.family

    def loss_to_solve(self) -> Loss:
        """With the derivatives that --gradient asks for."""
        gradient = self.settings.solver.gradient
        return self.loss if self.custom_loss or gradient in (None, "analytic") else _derived(self.loss, gradient)

    def penalty(self, strength: Strength) -> Penalty:
        design = self.fixed_effects.design if self.fixed_effects else self.design
        return Penalty.of(strength, design, self.settings.model.standardize)

    def objective(self, strength: Strength) -> Objective:
        free = self.encoder.free(is_penalised=not strength.is_zero)
        if self.fixed_effects and self.fixed_effects.held is not None:
            free &= ~self.fixed_effects.held
        if not free.any() and self.fixed_effects:
            raise UsageError("There is nothing to fit: no feature varies beyond what --absorb takes up.")
        if not free.any():
            raise UsageError("Without an intercept there is nothing to fit, as there are no features.")
        objective = Objective(self.design, self.loss, self.penalty(strength), free)
        if np.isfinite(objective.origin).all():
            return objective
        if self.settings.model.loss:
            raise DataError(f"--loss {self.settings.model.loss} or its slope is NaN or infinite at z = 0.")
        raise out_of_range(self.encoder.schema.offset or self.encoder.target.name)

    def model(self, solution: Solution) -> Model:
        encoder = self.encoder
        if self.fixed_effects:
            encoder = replace(encoder, terms=(*self.fixed_effects.terms(solution.theta), *encoder.terms))
        return Model(self.family, encoder, solution.reported, self.precedent, self.settings.model.loss)

    def reference(self, strength: Strength, tol: float, for_newton: bool) -> Reference:
        progress.announce("Scaling the columns")
        return Reference(precondition(self.objective(strength), self.encoder.order, for_newton), tol)

    def diagnose(self, reference: Reference) -> Diagnosis:
        diagnosis = diagnose(reference)
        return self.fixed_effects.amend(diagnosis, self.family) if self.fixed_effects else diagnosis


def load_loss(settings: Settings) -> Loss | None:
    """Before the data is read, so that a fault in it shows at once."""
    reference = settings.model.loss
    return _derived(UserFormula(reference), settings.solver.gradient) if reference else None


def _derived(source: Loss | UserFormula, gradient: str | None) -> Loss:
    return NumericLoss(source) if gradient == "numeric" else AutomaticLoss(source)


def prepare(
    dataset: Dataset,
    custom_loss: Loss | None,
    settings: Settings,
    budget: Budget,
    *,
    fold: Source[Chunk] | None = None,
    for_few_passes: bool = False,
) -> Training:
    """Learns the encoder and encodes the training rows, or those of a fold, which are used up."""
    progress.announce("Encoding")
    chunks, recipe, family = dataset.train if fold is None else fold, dataset.recipe, dataset.family
    chunks, factors, dropped, notes = prune(chunks, recipe, family)
    encoder, encoder_notes = learn_encoder(chunks, recipe, is_fold=fold is not None)
    _check_size(encoder, family, factors, budget)
    blocking = Blocking(
        balances_classes=bool(settings.data.class_weight),
        clusters=_learn_clusters(chunks, recipe, factors) if fold is None else [],
        factors=factors,
        for_few_passes=for_few_passes,
        keeps_chunks=settings.inference.effects and fold is None,
    )
    design = build_design(chunks, encoder, family, blocking, recipe.file, budget)
    if custom_loss:
        family = family_under(custom_loss, family, total_at(design.blocks, np.zeros(design.size)))
    training = Training(family, custom_loss, encoder, design, settings, notes + encoder_notes, recipe.precedent)
    training = training._replace(chunks=chunks if blocking.keeps_chunks else None)
    if not factors:
        return training
    from mlfit.absorption.effects import FixedEffects

    return training._replace(fixed_effects=FixedEffects(design, factors, dropped))


def _check_size(encoder: Encoder, family: Family, factors: list[Groups], budget: Budget) -> None:
    coefficients = encoder.size * math.prod(family.score_shape)
    budget.require(_BYTES_PER_COEFFICIENT * coefficients, f"A model of {coefficients} coefficients")
    if factors and coefficients > limits.FACTORED:
        raise UsageError(f"--absorb takes at most {limits.FACTORED} other coefficients, and there are {coefficients}.")
    levels = sum(map(len, factors))
    budget.require(_BYTES_PER_LEVEL_AND_COLUMN * levels * (coefficients + 1), f"Absorbing {levels} levels")


def _learn_clusters(chunks: Source[Chunk], recipe: Recipe, factors: list[Groups]) -> list[Groups]:
    known = {groups.column: groups for groups in factors}
    others = learn_groups(chunks, recipe.schema, [name for name in recipe.choices.clusters if name not in known])
    known |= {groups.column: groups for groups in others}
    return [known[name] for name in recipe.choices.clusters]
