"""Average marginal effects, with standard errors by the delta method.

Each is the mean over the training rows of a difference between two predictions: at a level and at the reference, or
either side of a number. The rows are changed and encoded again, so an effect goes through every term that reads
its column.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, along_rows
from mlfit.errors import DataError, UsageError, listed
from mlfit.execution.source import Source, total
from mlfit.fitting.training import Training
from mlfit.inference.covariance import Covariance
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.separation import involved
from mlfit.matrices.block import Block, with_intercept
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk, Text
from mlfit.solvers.reference import Reference
from mlfit.terms.encoder import Encoder

_MOST_LEVELS = 200
_STEP = 1e-5  # about the cube root of rounding, which balances it against a central difference's truncation
_SHORTEST_STEP = 1e-8


class Effect(NamedTuple):
    """Each has a value for each of the family's scores, if it has several."""

    estimate: Floats
    std_error: Floats
    p_value: Floats

    def of_score(self, at: int) -> dict[str, float]:
        return {key: float(np.ravel(values)[at]) for key, values in self._asdict().items()}


class _Undetermined(Exception):
    """A change moves a feature whose theta is arbitrary, or makes a combination of levels that no row has."""


class _Slope(NamedTuple):
    column: str
    mean: float
    spread: float

    @property
    def name(self) -> str:
        return self.column

    def sides(self, chunk: Chunk) -> tuple[Chunk, Chunk, Floats]:
        """The two changed chunks, and how far apart they are. Steps shrink near zero, where a logarithm is steep."""
        x = np.nan_to_num(chunk.column(self.column), nan=self.mean)
        step = np.clip(_STEP * np.abs(x), _SHORTEST_STEP * self.spread, _STEP * self.spread)
        step = np.maximum(step, np.spacing(x))
        return self._at(chunk, x + step), self._at(chunk, x - step), (x + step) - (x - step)

    def _at(self, chunk: Chunk, values: Floats) -> Chunk:
        numbers = chunk.numbers.copy()
        numbers[chunk.numeric[self.column]] = values
        return replace(chunk, numbers=numbers)


class _Change(NamedTuple):
    column: str
    level: str
    reference: str

    @property
    def name(self) -> str:
        return f"{self.column}={self.level}"

    def sides(self, chunk: Chunk) -> tuple[Chunk, Chunk, Floats]:
        return self._at(chunk, self.level), self._at(chunk, self.reference), np.ones(chunk.rows)

    def _at(self, chunk: Chunk, level: str) -> Chunk:
        text = Text(np.zeros(chunk.rows, np.uint8), arrow.to_strings([level]))
        return replace(chunk, texts={**chunk.texts, self.column: text})


def arbitrary_coefficients(training: Training, reference: Reference, diagnosis: Diagnosis) -> Mask:
    """Those that the rows do not determine: by separation, or by collinearity with columns or absorbed effects."""
    objective, dependence, fixed = reference.problem.objective, reference.problem.dependence, training.fixed_effects
    arbitrary = np.full(training.encoder.size, diagnosis.is_separated)
    if diagnosis.undetermined is not None:
        arbitrary |= diagnosis.undetermined.reshape(len(arbitrary), -1).any(axis=1)
    if dependence is not None and objective.penalty.strength.is_zero:
        arbitrary |= involved(dependence.vanishing, objective.design.usual_sizes)
        arbitrary[dependence.positions] = True
    return arbitrary | fixed.held if fixed and fixed.held is not None else arbitrary


def average_effects(model: Model, chunks: Source[Chunk], arbitrary: Mask, notes: list[Note]) -> dict[str, Effect]:
    if model.precedent.is_libsvm:
        raise UsageError("--effects goes by the columns of a table, and LIBSVM data has none.")
    contrasts, effects, schema = _contrasts(model.encoder, chunks), {}, model.encoder.schema
    covariance = _usable_covariance(model, notes)
    for column in _in_order_of_coefficients(model.encoder):
        if not (its := [contrast for contrast in contrasts if contrast.column == column]):
            continue
        try:
            weight, *sums = chunks.sum(partial(_sums, model._replace(covariance=None), arbitrary, its))
        except (DataError, _Undetermined):  # the first if a term is not finite beside some value, as a root below zero
            continue
        for contrast, (difference, gradient) in zip(its, sums, strict=True):
            effects[contrast.name] = _effect(covariance, difference / weight, gradient / weight)
    given = {contrast.column for contrast in contrasts if contrast.name in effects}
    if lacking := tuple(column for column in dict.fromkeys([*schema.numbers, *schema.texts]) if column not in given):
        message = (
            f"No effect is given for {listed(lacking)}. It needs a number that every term is smooth in, or 2 to "
            f"{_MOST_LEVELS} levels; terms that the rows determine; and no other role, such as an offset's."
        )
        notes.append(Note("no-effect", message, lacking))
    return effects


def _usable_covariance(model: Model, notes: list[Note]) -> Covariance | None:
    if model.covariance is None:  # another note says why
        return None
    if model.covariance.undetermined.any():
        reason = "some thetas have none"
    elif model.encoder.schema.absorbed and not model.family.is_quadratic:
        reason = "they depend on those of the absorbed effects, which are not found"
    else:
        return model.covariance
    notes.append(Note("no-inference", f"The average effects have no standard errors: {reason}."))
    return None


def _in_order_of_coefficients(encoder: Encoder) -> list[str]:
    """The columns that the terms read: each where its own coefficient is shown, or else its first term's."""
    ranks, places = np.argsort(encoder.order), []
    for (term, span), names in zip(encoder.spans, encoder.listed_names[1:], strict=True):
        own, first = dict(zip(names, ranks[span], strict=False)), ranks[span].min(initial=encoder.size)
        places += [(own.get(column, first), column) for columns in term.reads() for column in columns]
    return list(dict.fromkeys(column for _, column in sorted(places, key=lambda place: place[0])))


def _contrasts(encoder: Encoder, chunks: Source[Chunk]) -> list[_Slope | _Change]:
    schema, references = encoder.schema, encoder.references()
    refused = {*schema.numbers} & {*schema.texts} | {column for term in encoder.terms for column in term.steps()}
    refused |= {*schema.absorbed, *schema.offsets}
    means = np.array(list(encoder.means.values()))[:, None]
    rows, squares = chunks.sum(lambda chunk: (chunk.rows, np.nansum((chunk.columns(schema.numbers) - means) ** 2, 1)))
    spreads = np.sqrt(squares / rows).tolist()
    contrasts: list[_Slope | _Change] = [
        _Slope(column, mean, spread or 1.0)
        for (column, mean), spread in zip(encoder.means.items(), spreads, strict=True)
    ]
    for column, levels in {levels.column: levels for term in encoder.terms for levels in term.factors()}.items():
        reference = references.get(column, levels.names[0])
        if len(levels.names) <= _MOST_LEVELS:
            contrasts += [_Change(column, level, reference) for level in levels.names if level != reference]
    return [contrast for contrast in contrasts if contrast.column not in refused]


def _sums(model: Model, arbitrary: Mask, contrasts: Sequence[_Slope | _Change], chunk: Chunk) -> tuple[Any, ...]:
    return total(_sums_of_slice(model, arbitrary, contrasts, part) for part in model.slices(chunk))


def _sums_of_slice(
    model: Model, arbitrary: Mask, contrasts: Sequence[_Slope | _Change], chunk: Chunk
) -> tuple[Any, ...]:
    """The rows' weight, and for each contrast its weighted sum and that sum's gradient in theta."""
    encoder, family, column = model.encoder, model.family, contrasts[0].column
    spans = [(term, span) for term, span in encoder.spans if any(column in names for names in term.reads())]
    changing = replace(encoder, terms=tuple(term for term, _ in spans))
    positions = np.r_[0, *(span for _, span in spans)]
    whole = encoder.block(chunk, encoder.is_chunk_sparse(chunk))
    weights = whole.weighted(np.ones(chunk.rows))

    def changing_columns(rows: Chunk) -> Block:
        inputs = changing.inputs(rows)
        features = changing.features(inputs, changing.is_chunk_sparse(rows))
        if "unseen" in inputs.remarked_rows:
            raise _Undetermined
        return Block(features, whole.target)

    rest = model.scores(chunk)[0] - changing_columns(chunk).times(model.theta[positions])
    probe = (arbitrary * np.random.default_rng(0).random(len(arbitrary)))[positions]  # so that changes cannot cancel

    def means_and_slopes(block: Block, scale: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's mean and its slope in z, times `scale`; and their sum's gradient in the changing thetas."""
        z = rest + block.times(model.theta[positions])
        slopes = scale[:, None] * family.mean_slope(z).reshape(len(z), -1)
        return along_rows(scale, z) * family.mean(z), slopes, with_intercept(*block.correlate(slopes))

    def difference(contrast: _Slope | _Change) -> tuple[Floats, Floats]:
        upper, lower, distance = contrast.sides(chunk)
        above, below = changing_columns(upper), changing_columns(lower)
        if probe.any() and (above.times(probe) != below.times(probe)).any():
            raise _Undetermined
        scale = weights / distance
        means, slopes, own = map(np.subtract, means_and_slopes(above, scale), means_and_slopes(below, scale))
        gradient = with_intercept(*whole.correlate(slopes))
        gradient[positions] = own
        return means.sum(axis=0), gradient

    return float(weights.sum()), *map(difference, contrasts)


def _effect(covariance: Covariance | None, estimate: Floats, gradient: Floats) -> Effect:
    if covariance is None:
        unknown = np.full(np.shape(estimate), np.nan)
        return Effect(estimate, unknown, unknown)
    scores = np.size(estimate)
    root = covariance.root.reshape(len(gradient), scores, -1)
    errors = np.linalg.norm(np.einsum("pms,psr->mr", gradient.reshape(-1, scores, scores), root), axis=1)
    errors = np.where(errors > 0, errors, np.nan).reshape(np.shape(estimate))
    return Effect(estimate, errors, covariance.two_sided_p(estimate / errors))
