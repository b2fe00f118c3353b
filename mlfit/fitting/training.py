"""From training rows to a problem that a solver can be given."""

import math
from typing import NamedTuple

import numpy as np

from mlfit import progress
from mlfit.dataset.dataset import Dataset
from mlfit.dataset.groups import learn_groups
from mlfit.errors import DataError, UsageError
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.families.custom import family_under
from mlfit.families.derived import AutomaticLoss, NumericLoss, UserFormula
from mlfit.families.family import Family
from mlfit.families.loss import Loss
from mlfit.fitting.blocking import Blocking, build_design
from mlfit.inference.estimate import total_at
from mlfit.notes import Note
from mlfit.objective.design import Design, out_of_range
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Penalty, Strength
from mlfit.objective.precondition import precondition
from mlfit.readers.chunk import Chunk
from mlfit.settings import Settings
from mlfit.solvers.reference import Reference
from mlfit.terms.encoder import Encoder
from mlfit.terms.plan import learn_encoder

_BYTES_PER_COEFFICIENT = 250  # a solver's vectors, and a name


class Training(NamedTuple):
    family: Family
    custom_loss: Loss | None
    encoder: Encoder
    design: Design
    settings: Settings
    notes: list[Note]

    @property
    def loss(self) -> Loss:
        """With the best derivatives that there are. Runs are judged by it."""
        return self.custom_loss or self.family

    def loss_to_solve(self) -> Loss:
        """With the derivatives that --gradient asks for."""
        gradient = self.settings.solver.gradient
        return self.loss if self.custom_loss or gradient in (None, "analytic") else _derived(self.family, gradient)

    def objective(self, strength: Strength) -> Objective:
        model = self.settings.model
        free = self.encoder.free(is_penalised=not strength.is_zero)
        if not free.any():
            raise UsageError("Without an intercept there is nothing to fit, as there are no features.")
        objective = Objective(self.design, self.loss, Penalty.of(strength, self.design, model.standardize), free)
        if np.isfinite(objective.origin).all():
            return objective
        if model.loss:
            raise DataError(f"--loss {model.loss} or its slope is NaN or infinite at z = 0.")
        raise out_of_range(self.encoder.schema.offset or self.encoder.target.name)

    def reference(self, strength: Strength, tol: float, for_newton: bool) -> Reference:
        progress.announce("Scaling the columns")
        return Reference(precondition(self.objective(strength), self.encoder.order, for_newton), tol)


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
    encoder, notes = learn_encoder(chunks, recipe, is_fold=fold is not None)
    coefficients = encoder.size * math.prod(family.score_shape)
    budget.require(_BYTES_PER_COEFFICIENT * coefficients, f"A model of {coefficients} coefficients")
    blocking = Blocking(
        balances_classes=bool(settings.data.class_weight),
        groups=learn_groups(chunks, recipe.schema, recipe.choices.clusters if fold is None else []),
        for_few_passes=for_few_passes,
        keeps_chunks=settings.inference.effects and fold is None,
    )
    design = build_design(chunks, encoder, family, blocking, recipe.file, budget)
    if custom_loss:
        family = family_under(custom_loss, family, total_at(design.blocks, np.zeros(design.size)))
    return Training(family, custom_loss, encoder, design, settings, notes)
