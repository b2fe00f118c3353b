"""The fixed effects of a fit, and the design that is left once they are taken out.

With G the regression of the features X on the levels' indicators D, the best effects for a theta are b - G theta, to
first order and exactly for least squares. So the scores are (X - D G) theta + D b. That design has the joint optimum
as its own, and the joint information for theta (Frisch, Waugh and Lovell), so any method and any errors apply to it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.absorption.newton import JointCost, JointOptimum, Minimise, find_optimum
from mlfit.absorption.normal_equations import Layout
from mlfit.absorption.pruning import DroppedLevels
from mlfit.arrays import Floats, Mask
from mlfit.dataset.groups import Groups
from mlfit.errors import listed
from mlfit.families.family import Family
from mlfit.inference.diagnosis import Diagnosis, outlying_cells
from mlfit.inference.separation import partial_separation_note
from mlfit.matrices.block import Block
from mlfit.matrices.matrix import Dense
from mlfit.notes import Note
from mlfit.objective.design import Design
from mlfit.objective.penalty import Penalty
from mlfit.terms.absorbed import Absorbed
from mlfit.terms.encoder import Encoder


class _Fit(NamedTuple):
    optimum: JointOptimum
    family: Family
    encoder: Encoder


class FixedEffects(NamedTuple):
    design: Design  # of the features as they are. Its blocks' last groups are the factors
    factors: Sequence[Groups]  # from the largest down
    dropped: DroppedLevels | None
    fit: _Fit | None = None

    def fitted(self, family: Family, encoder: Encoder, penalty: Penalty, minimise: Minimise) -> "FixedEffects":
        """Starts from the last fit, if there was one."""
        order = encoder.order[encoder.free(is_penalised=not penalty.strength.is_zero)[encoder.order]]
        near = self.fit.optimum if self.fit else None
        optimum = find_optimum(self.design, JointCost(self.layout, family), penalty, order, minimise, near)
        return self._replace(fit=_Fit(optimum, family, encoder))

    @property
    def layout(self) -> Layout:
        return Layout(tuple(map(len, self.factors)))

    @property
    def optimum(self) -> JointOptimum:
        assert self.fit is not None
        return self.fit.optimum

    @property
    def held(self) -> Mask | None:
        return self.optimum.held if self.fit else None

    @property
    def rank(self) -> int:
        return self.layout.starts[-1] - sum(self.optimum.redundant)

    def notes(self) -> list[Note]:
        notes = []
        if names := tuple(map(self.design.name, np.flatnonzero(self.optimum.held).tolist())):
            message = f"Follows from the absorbed effects and earlier columns, so theta is 0: {listed(names)}."
            notes.append(Note("absorbed", message, names))
        for groups, count in zip(self.factors[1:], self.optimum.redundant, strict=True):
            if 1 < count < len(groups):
                message = (
                    f"The levels of {groups.column} fall into {count} sets that no row connects. Theta is unaffected, "
                    "but a prediction for a row that mixes two sets is arbitrary."
                )
                notes.append(Note("disconnected", message, (groups.column,)))
        return notes

    def amend(self, diagnosis: Diagnosis, family: Family) -> Diagnosis:
        """Corrects a diagnosis of the projected design, whose cells are not the user's and whose rounding hides
        separation."""
        notes = outlying_cells(self.design) + [note for note in diagnosis.notes if note.kind != "outlying-cell"]
        if diagnosis.undetermined is None or not self.optimum.separating.any():
            return diagnosis._replace(notes=notes)
        undetermined = diagnosis.undetermined | self.optimum.separating
        notes = [note for note in notes if note.kind != "partial-separation"]
        notes.append(partial_separation_note(family, undetermined, self.design.name))
        return diagnosis._replace(notes=notes, undetermined=undetermined)

    def _effects_at(self, theta: Floats) -> Floats:
        point = self.optimum.point
        return point.effects - self.optimum.regression @ (theta - point.theta)[1:]

    def projected(self) -> Design:
        design = self.design
        by_level = np.column_stack([self.optimum.regression, self._effects_at(np.zeros(design.size))])
        blocks = design.blocks.map(partial(_project, self.layout, by_level, self.optimum.held[1:]))
        return Design(blocks.stored(), np.zeros(design.size - 1), design.name, design.budget)

    def terms(self, theta: Floats) -> list[Absorbed]:
        """For a theta of the projected design. The first factor holds the constant."""
        assert self.fit is not None
        starts = self.layout.starts[1:-1]
        factors, effects = self.factors, np.split(self._effects_at(theta), starts)
        effects[0] += self.design.start + self.design.uncentred(theta)[0]
        level_weights = np.split(self.optimum.level_weights, starts)
        averages = [
            float(np.average(its, weights=weights)) for its, weights in zip(effects, level_weights, strict=True)
        ]
        if self.dropped:
            factors, effects = self.dropped.restored(
                factors, effects, averages, self.fit.family, self.fit.encoder, theta
            )
        return list(map(Absorbed.of, factors, effects, averages))


def _project(layout: Layout, by_level: Floats, held: Mask, block: Block) -> Block:
    """`by_level` is G, and beside it the effects at a theta of zero."""
    spread = layout.spread(by_level, layout.codes(block)).T
    features = np.subtract(block.features.to_array().T, spread[:-1], order="C")
    features[held] = 0
    return replace(block, features=Dense(features), offset=spread[-1] + (0.0 if block.offset is None else block.offset))
