"""The L1 and L2 penalties."""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, along_rows, inner
from mlfit.objective.design import Design


class Strength(NamedTuple):
    l1: float
    l2: float

    @property
    def is_zero(self) -> bool:
        return not (self.l1 or self.l2)


class Penalty(NamedTuple):
    """A weight for each row of theta, already divided by the total weight of the data."""

    strength: Strength
    l1: Floats
    l2: Floats

    @staticmethod
    def of(strength: Strength, design: Design, standardize: bool) -> "Penalty":
        variances = design.moments.variances if standardize else np.ones(design.size)
        variances[0] = 0
        l1, l2 = (
            its / design.weight * sizes if its else np.broadcast_to(0.0, design.size)
            for its, sizes in zip(strength, (np.sqrt(variances), variances), strict=True)
        )
        return Penalty(strength, l1, l2)

    def value(self, theta: Floats) -> float:
        rows = theta.reshape(len(theta), -1)
        smooth = inner(self.l2, np.einsum("ij,ij->i", rows, rows)) / 2 if self.strength.l2 else 0.0
        return smooth + (float(np.sum(self.l1 @ np.abs(theta))) if self.strength.l1 else 0.0)

    def gradient(self, theta: Floats) -> Floats:
        """Of the L2 part. Solvers treat the L1 part themselves."""
        return along_rows(self.l2, theta) * theta


def shrink(x: Floats, thresholds: Floats) -> Floats:
    """The proximal step of an L1 penalty: towards zero, and exactly onto it."""
    return x - np.clip(x, -thresholds, thresholds)
