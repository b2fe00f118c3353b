"""Tests and intervals from a covariance, as R's summaries give them."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.inference.covariance import Covariance
from mlfit.inference.distributions import f_tail

_RANK_CUTOFF = 1e-7  # about the root of rounding, since a sandwich's root comes from its square


class Coefficients(NamedTuple):
    """Each array has theta's shape, with NaN where a value is undefined."""

    std_error: Floats
    statistic: Floats
    p_value: Floats
    low: Floats
    high: Floats


class JointTest(NamedTuple):
    df: int
    statistic: float  # F where coefficients have t, and otherwise chi-squared
    p_value: float


def test_each(theta: Floats, covariance: Covariance, level: float) -> Coefficients:
    errors = covariance.std_error
    margins = covariance.critical_value(level) * errors
    return Coefficients(
        errors, theta / errors, covariance.two_sided_p(theta / errors), theta - margins, theta + margins
    )


def test_together(theta: Floats, covariance: Covariance, chosen: slice) -> JointTest:
    """That all the chosen rows of theta are zero. NaN if they are not determined, or clusters are too few for them."""
    root, values = covariance.root[chosen].reshape(-1, covariance.root.shape[-1]), theta[chosen].ravel()
    errors, is_undetermined = np.linalg.norm(root, axis=1), covariance.undetermined[chosen].ravel()
    df = int(((errors > 0) | is_undetermined).sum())
    if not df or is_undetermined.any():
        return JointTest(df, math.nan, math.nan)
    tested = errors > 0
    rows, statistics = root[tested] / errors[tested, None], values[tested] / errors[tested]
    solution, _, rank, _ = np.linalg.lstsq(rows, statistics, rcond=_RANK_CUTOFF)
    return joint_test(float(solution @ solution) if rank == df else math.nan, df, covariance.freedom)


def joint_test(wald: float, df: int, freedom: float) -> JointTest:
    return JointTest(df, wald if math.isinf(freedom) else wald / df, f_tail(wald / df, df, freedom))
