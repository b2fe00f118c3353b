"""The covariance of theta, as a root F with F F' equal to it. A root loses half the digits that its square would."""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.inference.distributions import f_tail, t_critical_value


class Covariance(NamedTuple):
    root: Floats  # thetas in the file's units, along a last axis
    undetermined: Mask  # the coefficients that have no finite optimum, or whose error would be only rounding
    freedom: float  # of t; infinite for z
    dispersion: float

    @property
    def std_error(self) -> Floats:
        """NaN for a coefficient that is held at zero or is not determined."""
        errors = np.linalg.norm(self.root, axis=-1)
        return np.where(self.undetermined | (errors == 0), np.nan, errors)

    def two_sided_p(self, statistics: Floats) -> Floats:
        tails = [f_tail(square, 1, self.freedom) for square in np.ravel(statistics**2).tolist()]
        return np.reshape(tails, np.shape(statistics))

    def critical_value(self, level: float) -> float:
        return t_critical_value(1 - level, self.freedom)
