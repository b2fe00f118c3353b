"""Notes on columns that the rows cannot tell apart."""

import numpy as np

from mlfit.errors import listed
from mlfit.inference.separation import INVOLVED
from mlfit.notes import Note
from mlfit.objective.design import Design
from mlfit.objective.whitening import Dependence


def too_few_rows(coefficients: int, rows: int) -> list[Note]:
    message = f"There are {coefficients} coefficients and only {rows} rows, which cannot determine them. Use --l2."
    return [Note("more-features-than-rows", message)] if coefficients > rows else []


def dependent_columns(dependence: Dependence, design: Design) -> list[Note]:
    name, parts = design.name, np.abs(dependence.vanishing) * design.usual_sizes[:, None]
    parts[0] = 0
    constant, collinear = [], {}
    for position, part in zip(dependence.positions.tolist(), parts.T, strict=True):
        sources = [index for index in np.flatnonzero(part > INVOLVED * part.max()).tolist() if index != position]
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
