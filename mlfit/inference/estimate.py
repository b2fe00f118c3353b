"""What inference is given: a theta and the rows that it was fitted to. It knows nothing of how theta was found."""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.execution.source import Source
from mlfit.families.family import Family, Rows, Total
from mlfit.matrices.block import Block
from mlfit.objective.design import Design
from mlfit.objective.objective import Objective


class Absorption(NamedTuple):
    """The fixed effects that were taken out of the objective's design."""

    design: Design  # before that
    rank: int
    rank_outside_clusters: int


class Estimate(NamedTuple):
    family: Family
    objective: Objective
    theta: Floats  # for the design's blocks
    reported: Floats  # in the file's units
    deviance: float
    weights_are_copies: bool
    absorption: Absorption | None = None

    @property
    def has_constant(self) -> bool:
        return bool(self.objective.free[0] or self.absorption)

    @property
    def deviance_at_zero(self) -> float:
        return 2 * self.objective.design.weight * self.objective.origin.cost

    @property
    def total(self) -> Total:
        return total_at(self.objective.design.blocks, self.theta)

    @property
    def total_by_offsets(self) -> Total:
        return total_at((self.absorption or self.objective).design.blocks, np.zeros_like(self.theta))


def total_at(blocks: Source[Block], theta: Floats) -> Total:
    """Sums functions of the rows, as theta scores them."""
    return lambda function: blocks.sum(lambda block: function(rows_at(theta, block)))


def rows_at(theta: Floats, block: Block) -> Rows:
    copies = np.ones(block.rows) if block.copies is None else block.copies
    return Rows(block.scores(theta), block.target, copies, block.trials)
