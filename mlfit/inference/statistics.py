"""The statistics of a whole fit, as R gives them."""

import math
from typing import TypeAlias

import numpy as np

from mlfit.families.family import Rows
from mlfit.inference.estimate import Estimate

Statistics: TypeAlias = dict[str, float]  # only those that apply

KEYS = (
    *("observations", "df_residual", "log_likelihood", "aic", "bic", "deviance", "null_deviance", "dispersion"),
    *("adjusted_r2", "within_r2", "f", "f_p_value", "alpha"),
)


def count_observations(estimate: Estimate) -> int:
    design = estimate.objective.design
    if not estimate.weights_are_copies:
        return design.rows
    return round(estimate.total_by_offsets(lambda rows: float(rows.copies.sum())))


def deviances(estimate: Estimate) -> Statistics:
    family = estimate.family
    null = family.null_deviance(estimate.total_by_offsets) if estimate.has_constant else estimate.deviance_at_zero
    ancillary = {name: family.parameters[name] for name in family.ancillary_names}
    statistics = {"deviance": estimate.deviance, "null_deviance": null, **ancillary}
    if estimate.absorption and family.is_quadratic and estimate.deviance_at_zero:
        statistics["within_r2"] = 1 - estimate.deviance / estimate.deviance_at_zero
    return statistics


def likelihoods(estimate: Estimate, observations: int, coefficients: int) -> Statistics:
    family = estimate.family
    likelihood = family.log_likelihood(estimate.total_by_offsets, estimate.deviance, estimate.weights_are_copies)
    parameters = coefficients + family.has_dispersion + len(family.ancillary_names)
    return {
        "log_likelihood": likelihood,
        "aic": 2 * parameters - 2 * likelihood,
        "bic": math.log(observations) * parameters - 2 * likelihood,
    }


def adjusted_r2(estimate: Estimate, statistics: Statistics) -> Statistics:
    """For least squares. As in R, without an intercept it is about zero and not about the mean."""
    if not (estimate.family.is_quadratic and statistics["df_residual"] > 0 and statistics["null_deviance"]):
        return {}
    null_freedom = statistics["observations"] - estimate.has_constant
    unexplained = statistics["deviance"] / statistics["null_deviance"]
    return {"adjusted_r2": 1 - unexplained * null_freedom / statistics["df_residual"]}


def pearson(estimate: Estimate) -> float:
    """The sum of squared Pearson residuals, each of which is the loss's slope over the root of its information."""
    family = estimate.family
    if family.is_quadratic:
        return estimate.deviance

    def squares(rows: Rows) -> float:
        slopes, information = family.values_and_slopes(rows.z, rows.y)[1], family.information(rows.z, rows.y, None)
        return float(np.nansum(rows.weights * slopes**2 / information.diagonal()))

    return estimate.total(squares)
