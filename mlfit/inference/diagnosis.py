"""Why a fit without a penalty may have no single answer, and which columns are the cause."""

import math
from typing import NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Mask
from mlfit.errors import listed, quoted
from mlfit.inference import separation
from mlfit.inference.information import information_at, is_all_saturated
from mlfit.notes import Note
from mlfit.objective.cost_model import hessian_passes, square_bytes
from mlfit.objective.design import Design
from mlfit.objective.expansion import FLAT
from mlfit.objective.objective import Objective
from mlfit.objective.whitening import Dependence
from mlfit.solvers.reference import Optimum, Reference
from mlfit.solvers.stopping import Status


class Diagnosis(NamedTuple):
    notes: list[Note]
    is_separated: bool = False
    # Thetas for the design's blocks, along a last axis, whose outer products add up to the inverse of the information.
    root: Floats | None = None
    undetermined: Mask | None = None  # of theta as it is reported


def diagnose(reference: Reference) -> Diagnosis:
    objective, dependence = reference.problem.objective, reference.problem.dependence
    design, loss = objective.design, objective.loss
    notes = outlying_cells(design)
    if not objective.penalty.strength.is_zero:
        return Diagnosis(notes)
    notes += _too_few_rows(int(objective.free.sum()), design.rows)
    if dependence is not None:
        notes += _dependent_columns(dependence, design)
    if dependence is None or hessian_passes(objective, objective.scores_per_row) == math.inf:
        if reference.known is not None and _is_separated(reference, reference.known):
            return Diagnosis([*notes, separation.separation_note(loss, ())], is_separated=True)
        return Diagnosis([*notes, _not_diagnosed(objective)])
    if not loss.is_likelihood:
        return Diagnosis(notes)

    fitted = objective.free.copy()
    fitted[dependence.positions] = False
    theta: Floats = np.zeros(objective.shape)  # a quadratic's information is the same anywhere
    if not loss.is_quadratic:
        optimum = reference.optimum()
        theta = reference.problem.theta(optimum.x)
        if _is_separated(reference, optimum):
            note = separation.separation_note(loss, separation.separators(objective, theta))
            return Diagnosis([*notes, note], is_separated=True)
        if optimum.status == Status.STALLED:
            return Diagnosis(notes)
    information = information_at(objective, theta, fitted)
    flat = separation.involved(objective.reported_change(information.flats), design.usual_sizes)
    if flat.any():
        notes.append(separation.partial_separation_note(loss, flat, design.name))
    if not information.is_accurate:
        notes.append(Note("no-inference", "No standard errors: they turn on a score that is lost in rounding."))
        flat |= objective.reported_change(information.root).any(axis=-1)
    return Diagnosis(notes, root=information.root, undetermined=flat)


def _is_separated(reference: Reference, optimum: Optimum) -> bool:
    """With offsets or trials the cost alone cannot show it, and converges to zero."""
    if optimum.status == Status.SEPARATED:
        return True
    return optimum.cost <= FLAT and is_all_saturated(reference.problem.objective, reference.problem.theta(optimum.x))


def _not_diagnosed(objective: Objective) -> Note:
    size = math.prod(objective.shape)
    if size > limits.FACTORED:
        message = (
            f"Past {limits.FACTORED} coefficients, a fit is not checked for having a single answer. Consider --l2."
        )
    else:
        message = (
            f"This fit was not checked for having a single answer, and has no standard errors: for {size} "
            f"coefficients that needs {math.ceil(square_bytes(size) / 1e6)} MB more than the data. Raise --memory."
        )
    return Note("not-diagnosed", message)


def outlying_cells(design: Design) -> list[Note]:
    """On cells that are millions of times their column's usual size."""
    positions, usual, farthest = (values[design.outliers.is_isolated] for values in design.outliers[:3])
    if not len(positions):
        return []
    worst = int(np.argmax(np.abs(farthest) / usual))
    names = [design.name(position) for position in positions.tolist()]
    centre, size = design.centres[positions[worst] - 1], float(f"{usual[worst]:.1g}")
    most = f"within about {size:g} of {centre:.9g}" if centre else f"about {size:g} in size"
    message = f"{quoted(names[worst])} has the value {farthest[worst] + centre:g}, where most are {most}. "
    if others := names[:worst] + names[worst + 1 :]:
        message += (
            f"There are such values in {listed(others)} too. A row with several can need more digits "
            "of theta than float64 has, and the fit then stalls. "
        )
    message += "It was taken as it is. If it stands for a gap, give it to --na."
    return [Note("outlying-cell", message, tuple(names))]


def _too_few_rows(coefficients: int, rows: int) -> list[Note]:
    message = f"There are {coefficients} coefficients and only {rows} rows, which cannot determine them. Use --l2."
    return [Note("more-features-than-rows", message)] if coefficients > rows else []


def _dependent_columns(dependence: Dependence, design: Design) -> list[Note]:
    name, parts = design.name, np.abs(dependence.vanishing) * design.usual_sizes[:, None]
    parts[0] = 0
    constant, collinear = [], {}
    for position, part in zip(dependence.positions.tolist(), parts.T, strict=True):
        sources = [
            index for index in np.flatnonzero(part > separation.INVOLVED * part.max()).tolist() if index != position
        ]
        if sources:
            collinear[name(position)] = sources
        else:
            constant.append(name(position))
    notes = []
    if constant:
        message = f"Constant, so theta is 0: {listed(constant)}. Leave out its column or term."
        notes.append(Note("constant", message, tuple(constant)))
    if collinear:
        first, sources = next(iter(collinear.items()))
        message = (
            f"A combination of earlier columns, so theta is 0: {listed(collinear)} "
            f"({first} follows from {listed(map(name, sources), 4)}). Leave out a column or a term, or use --l2."
        )
        notes.append(Note("collinear", message, tuple(collinear)))
    return notes
