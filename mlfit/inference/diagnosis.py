"""Why a fit without a penalty may have no single answer, and which columns are the cause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Mask
from mlfit.errors import listed
from mlfit.inference import separation
from mlfit.notes import Note
from mlfit.objective.coordinates import Whitened
from mlfit.objective.problem import Problem
from mlfit.objective.whitening import Whitening
from mlfit.solvers.reference import Reference
from mlfit.solvers.stopping import Status


class Diagnosis(NamedTuple):
    notes: list[Note]
    is_separated: bool = False
    rank: int = 0
    # Thetas for the design's blocks, along a last axis, whose outer products add up to the inverse of the information.
    root: Floats | None = None
    undetermined: Mask | None = None  # of theta as it is reported


def diagnose(reference: Reference) -> Diagnosis:
    problem, objective = reference.problem, reference.problem.objective
    name = objective.design.name
    if not objective.penalty.strength.is_zero:
        return Diagnosis([])
    notes = _too_few_rows(int(objective.free.sum()), objective.design.rows)
    if isinstance(problem.coordinates, Whitened):
        notes += _dependent_columns(problem.coordinates.whitening, problem, name)
    if not isinstance(problem.coordinates, Whitened) or problem.hessian_price == np.inf:
        if reference.known is not None and reference.known.status == Status.SEPARATED:
            return Diagnosis([*notes, separation.separation_note(())], is_separated=True)
        message = (
            f"Past {limits.FACTORED} coefficients, a fit is not checked for having a single answer. Consider --l2."
        )
        return Diagnosis([*notes, Note("not-diagnosed", message)])
    if not objective.loss.is_likelihood:
        return Diagnosis(notes)

    if objective.loss.can_separate:
        optimum = reference.optimum()
        if optimum.status == Status.SEPARATED:
            return Diagnosis(
                [*notes, separation.separation_note(separation.separators(problem, optimum.x, name))], is_separated=True
            )
        root, flats = separation.roots_and_flats(problem, problem.coordinates.whitening, optimum.x)
    else:
        root, flats = separation.as_thetas(problem, np.eye(problem.size)), np.empty((*objective.shape, 0))
    flat = separation.involved(objective.reported_change(flats), objective.design.moments.sizes)
    root = root / np.sqrt(objective.design.weight * problem.cost_scale)
    if flat.any():
        notes.append(separation.partial_separation_note(flat, name))
    return Diagnosis(notes, rank=problem.size, root=root, undetermined=flat)


def _too_few_rows(coefficients: int, rows: int) -> list[Note]:
    message = f"There are {coefficients} coefficients and only {rows} rows, which cannot determine them. Use --l2."
    return [Note("more-features-than-rows", message)] if coefficients > rows else []


def _dependent_columns(whitening: Whitening, problem: Problem, name: Callable[[int], str]) -> list[Note]:
    parts = np.abs(whitening.vanishing) * problem.objective.design.moments.sizes[:, None]
    parts[0] = 0
    constant, collinear = [], {}
    for position, part in zip(whitening.dependent.tolist(), parts.T, strict=True):
        sources = [
            index for index in np.flatnonzero(part > separation.INVOLVED * part.max()).tolist() if index != position
        ]
        if sources:
            collinear[name(position)] = sources
        else:
            constant.append(name(position))
    notes = []
    if constant:
        message = f"Constant, so theta is 0: {listed(constant)}. Leave out with --drop."
        notes.append(Note("constant", message, tuple(constant)))
    if collinear:
        first, sources = next(iter(collinear.items()))
        message = (
            f"A combination of earlier columns, so theta is 0: {listed(collinear)} "
            f"({first} follows from {listed(map(name, sources), 4)}). Use --drop or --l2."
        )
        notes.append(Note("collinear", message, tuple(collinear)))
    return notes
