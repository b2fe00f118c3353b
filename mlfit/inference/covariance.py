"""The covariance of theta, as a root F with F F' equal to it. A root loses half the digits that its square would."""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask


class Covariance(NamedTuple):
    root: Floats  # thetas in the file's units, along a last axis
    undetermined: Mask  # the coefficients that can run off to infinity
    freedom: float  # of t; infinite for z
    dispersion: float

    @property
    def std_error(self) -> Floats:
        """NaN for a coefficient that is held at zero or is not determined."""
        errors = np.linalg.norm(self.root, axis=-1)
        return np.where(self.undetermined | (errors == 0), np.nan, errors)

    def two_sided_p(self, statistics: Floats) -> Floats:
        from scipy.special import stdtr

        return 2 * stdtr(self.freedom, -np.abs(statistics))

    def critical_value(self, level: float) -> float:
        from scipy.special import ndtri, stdtrit

        tail = (1 - level) / 2
        return -float(ndtri(tail) if np.isinf(self.freedom) else stdtrit(self.freedom, tail))
