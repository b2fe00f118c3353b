"""From training rows to a problem that a solver can be given."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlfit import limits, progress
from mlfit.arrays import Floats
from mlfit.blocks.block import Block
from mlfit.blocks.budget import Budget
from mlfit.blocks.source import Source
from mlfit.encoding.encoder import Encoder
from mlfit.encoding.learn import Recipe, learn_encoder
from mlfit.encoding.target import Target
from mlfit.errors import DataError, UsageError, quoted
from mlfit.notes import Note
from mlfit.objective.derived import AutomaticLoss, NumericLoss, UserFormula
from mlfit.objective.design import Design, OutOfRange, find_offset
from mlfit.objective.losses import Loss, loss_for
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Penalty, Strength
from mlfit.objective.problem import precondition
from mlfit.readers.chunk import Chunk
from mlfit.settings import Settings
from mlfit.solvers.reference import Reference

_BLOCK_BYTES = 1 << 22
_BYTES_PER_COEFFICIENT = 250  # a solver's vectors, and a name
_PEEKED_CHUNKS, _PEEKED_ROWS = 4, 256


class Losses(NamedTuple):
    judged: Loss  # with the best derivatives there are
    solved: Loss  # with those that --gradient asks for


def choose_losses(target: Target, settings: Settings, formula: UserFormula | None) -> Losses:
    classes, gradient = len(target.class_names), settings.solver.gradient
    derive = NumericLoss if gradient == "numeric" else AutomaticLoss
    if formula is None:
        loss = loss_for(classes)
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
        objective = Objective(
            self.design, self.losses.judged, Penalty.of(strength, self.design, model.standardize), free
        )
        if not np.isfinite(objective.origin).all():
            fault = (
                f"--loss {model.loss} or its slope is NaN or infinite at z = 0"
                if model.loss
                else _too_large("the target")
            )
            raise DataError(f"{fault}.")
        return objective

    def reference(self, strength: Strength, tol: float, for_newton: bool) -> Reference:
        progress.announce("Scaling the columns")
        try:
            return Reference(precondition(self.objective(strength), self.encoder.file_order, for_newton), tol)
        except OutOfRange as error:
            raise DataError(f"{_too_large(quoted(self.encoder.name(error.position)))}.") from error


def _too_large(what: str) -> str:
    return (
        f"The values of {what} are beyond {limits.LARGEST_VALUE:g} or within {1 / limits.LARGEST_VALUE:g}. Rescale them"
    )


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
    rows, pairs, nbytes = chunks.sum(
        lambda chunk: (chunk.rows, len(chunk.pairs.entries.keys) if chunk.pairs else 0, chunk.nbytes)
    )
    sparse = encoder.is_sparse(rows, pairs, for_few_passes)
    emphasis = _class_weights(chunks, encoder) if settings.data.class_weight else None

    def encode(chunk: Chunk) -> Block:
        block = encoder.block(chunk, sparse)
        return (
            block
            if emphasis is None
            else replace(block, weights=block.weighted(emphasis[block.target.astype(np.intp)]))
        )

    offset: Floats = np.zeros(encoder.size - 1)
    if not settings.model.no_intercept:
        stride = math.ceil(len(chunks) / _PEEKED_CHUNKS)
        heads = chunks.map_indexed(
            lambda index, chunk: None if index % stride else encode(chunk.take(slice(_PEEKED_ROWS)))
        )
        offset = find_offset(heads)
    blocks = chunks.map(lambda chunk: encode(chunk).shifted(offset) if offset.any() else encode(chunk))
    group = _chunks_per_block(len(chunks), nbytes if sparse else 8 * rows * encoder.size, coefficients)
    design = Design(blocks.stored(release=True, group=group, join=Block.stack), offset, budget)
    return Training(encoder, design, losses, settings, notes)


def _chunks_per_block(chunks: int, nbytes: float, coefficients: int) -> int:
    """Each block returns a whole gradient, so it should be several times larger than one."""
    blocks = nbytes / max(_BLOCK_BYTES, 32 * coefficients)
    return max(1, round(chunks / max(blocks, 2))) if nbytes > _BLOCK_BYTES / 4 else chunks


def _class_weights(chunks: Source[Chunk], encoder: Encoder) -> Floats:
    """Such that every class weighs the same, and the total is unchanged."""
    target, classes = encoder.target, len(encoder.target.class_names)
    totals = chunks.sum(
        lambda chunk: (
            np.bincount(target.encode(chunk).astype(np.intp), encoder.schema.row_weights(chunk), classes) * 1.0
        )
    )
    return totals.sum() / (classes * totals)


def _check_names(encoder: Encoder, file: str) -> None:
    """A column called a=b, beside the level b of a, would take its place in the results."""
    if encoder.vocabulary is None or encoder.vocabulary.words:
        for name, count in Counter(encoder.names).most_common(1):
            if count > 1:
                raise DataError(f"{file}: two coefficients would both be called {quoted(name)}. Rename a column.")
