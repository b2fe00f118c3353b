"""What Poisson and binomial counts share: their factorials, and the check that they vary no more than supposed."""

import math

import numpy as np

from mlfit.arrays import Floats, distinct
from mlfit.notes import Note

_LEAST_RATIO = 1.2  # below this, standard errors are under a tenth too small
_CRITICAL_Z = 3.09  # the normal's upper 0.1% point


def log_poisson_peak(counts: Floats) -> Floats:
    """log(y^y exp(-y) / y!), the log probability of a Poisson count that equals its mean.

    Counts repeat, so a loop over the distinct ones takes less time than importing scipy.special.
    """
    values = distinct(counts)
    log_factorials = np.fromiter(map(math.lgamma, (values + 1).tolist()), float)
    peaks = values * np.log(np.where(values > 0, values, 1)) - values - log_factorials
    return peaks[np.searchsorted(values, counts)]


def overdispersion_notes(pearson: float, freedom: float, family: str, remedy: str) -> list[Note]:
    """The cube root of a chi-squared over its degrees of freedom is nearly normal (Wilson and Hilferty, 1931)."""
    if freedom <= 0:
        return []
    ratio, variance = pearson / freedom, 2 / (9 * freedom)
    if ratio < _LEAST_RATIO or math.cbrt(ratio) < 1 - variance + _CRITICAL_Z * math.sqrt(variance):
        return []
    message = (
        f"The variance is {ratio:.3g} times what {family} supposes, so classic standard errors are about "
        f"{ratio**0.5:.2g} times too small. Use {remedy}."
    )
    return [Note("overdispersion", message)]
