"""Standard errors, tests and intervals, as R's lm and glm summaries give them."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.distributions import critical_value, two_sided_p
from mlfit.objective.objective import Objective
from mlfit.solvers.run import Solution
from mlfit.solvers.stopping import Status

_FARTHEST = 0.25  # standard errors between theta and the optimum


class Inference(NamedTuple):
    """Each array has theta's shape, with NaN where a value is undefined."""

    statistic_name: str
    std_error: Floats
    statistic: Floats
    p_value: Floats
    low: Floats
    high: Floats


def infer(
    solution: Solution, gap: float, objective: Objective, diagnosis: Diagnosis, filled_gaps: bool
) -> Inference | str:
    """The inference, or the reason why there is none. `gap` is how far the cost is above the optimum."""
    weight, is_linear = objective.design.weight, objective.loss.is_quadratic
    freedom = weight - diagnosis.rank if is_linear else math.inf
    if not objective.penalty.strength.is_zero:
        return "a penalty biases theta"
    if not objective.loss.is_likelihood:
        return "a custom loss need not be a likelihood"
    if filled_gaps:
        return "filled gaps would make them wrong"
    if solution.status != Status.CONVERGED:
        return "the fit did not converge"
    if diagnosis.root is None:
        return "there are too many coefficients"
    if freedom <= 1e-9 * weight:
        return "no residual degrees of freedom are left"
    dispersion = 2 * solution.cost * weight / freedom if is_linear else 1.0
    if 2 * weight * gap > _FARTHEST**2 * dispersion:
        return "theta is not near enough to the optimum; lower --tol"

    variances = np.square(objective.reported_change(diagnosis.root)).sum(axis=-1)
    variances[diagnosis.undetermined | (variances == 0)] = np.nan
    theta, errors = solution.reported, np.sqrt(dispersion * variances)
    statistics = theta / errors
    p_values = np.reshape([two_sided_p(value, freedom) for value in statistics.ravel().tolist()], theta.shape)
    margins = critical_value(0.05, freedom) * errors
    return Inference("t" if is_linear else "z", errors, statistics, p_values, theta - margins, theta + margins)


def odds_ratios(theta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(theta)
