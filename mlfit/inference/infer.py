"""Standard errors, tests and statistics of a fit, or the reason that they are withheld."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.inference import statistics as fit_statistics
from mlfit.inference.covariance import Covariance
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.estimate import Estimate
from mlfit.inference.sandwich import Influence, clustered_meat, robust_meat
from mlfit.inference.statistics import Statistics
from mlfit.inference.wald import Coefficients, JointTest, joint_test, test_each, test_together
from mlfit.notes import Note
from mlfit.settings import DataSettings, Errors, Settings

_NEAR_ENOUGH = 0.25  # standard errors between theta and the optimum
_FEW_CLUSTERS = 30  # Cameron and Miller (2015) put "few" at under 20 to 50
_ROUNDING = 32 * float(np.finfo(float).eps)  # of numbers written to 15 digits, as spreadsheets write them
_ZERO_ERROR = 1e-6  # of a classic error; rounding in the meat reaches its root at about 1e-7
_UNRESOLVED = 1e-20  # of the null deviance: the default tolerance stops a solver at a tenth of this
_UNRESOLVED_BESIDE_EFFECTS = 1e-14  # the same, where conjugate gradients have taken out fixed effects


class Circumstances(NamedTuple):
    is_converged: bool
    excess_deviance: float  # over the optimum's
    has_filled_gaps: bool
    terms: Mapping[str, slice]  # those to test jointly


@dataclass
class Inference:
    statistics: Statistics
    notes: list[Note] = field(default_factory=list)
    errors: Errors | None = None  # and all below are set only if there are standard errors
    covariance: Covariance | None = None
    coefficients: Coefficients | None = None
    terms: dict[str, JointTest] = field(default_factory=dict)


class _Withheld(Exception):
    """Its message says why there are no standard errors."""


def infer(estimate: Estimate, diagnosis: Diagnosis, circumstances: Circumstances, settings: Settings) -> Inference:
    inference = Inference({"observations": fit_statistics.count_observations(estimate)})
    if estimate.objective.loss.is_likelihood and not settings.data.class_weight and math.isfinite(estimate.deviance):
        inference.statistics |= fit_statistics.deviances(estimate)
    try:
        _add_errors(inference, estimate, diagnosis, circumstances, settings)
    except _Withheld as reason:
        inference.notes.append(Note("no-inference", f"No standard errors: {reason}."))
    return inference


def _add_errors(
    inference: Inference, estimate: Estimate, diagnosis: Diagnosis, circumstances: Circumstances, settings: Settings
) -> None:
    family, statistics, is_sampled = estimate.family, inference.statistics, settings.data.weight_type == "sampling"
    errors = settings.inference.errors or Errors("robust" if is_sampled else "classic")
    _require_plain_fit(estimate, circumstances, settings.data, errors)
    if diagnosis.root is None or diagnosis.undetermined is None:
        is_too_large = any(note.kind == "not-diagnosed" for note in diagnosis.notes)
        raise _Withheld("the model is too large for them" if is_too_large else "rounding hides the information")

    observations, bread = int(statistics["observations"]), estimate.objective.reported_change(diagnosis.root)
    coefficients = int((bread.any(axis=-1) | diagnosis.undetermined).sum())
    absorbed, unclustered = estimate.absorption[1:] if estimate.absorption else (0, 0)
    freedom = statistics["df_residual"] = observations - coefficients - absorbed
    if family.has_dispersion or errors.kind != "classic":  # which both come from the residuals
        _require(freedom > 0, "no residual degrees of freedom are left")
        is_perfect = _is_perfect(estimate, estimate.deviance - circumstances.excess_deviance, statistics)
        _require(not is_perfect, "the fit is perfect, and its residuals are only rounding")
    pearson = fit_statistics.pearson(estimate) if family.has_dispersion or family.checks_dispersion else math.nan
    dispersion = pearson / freedom if family.has_dispersion else 1.0
    # Sampling weights have any scale, and the evidence is only that of the rows.
    unit = estimate.objective.design.weight / observations if is_sampled and not family.has_dispersion else 1
    is_near = circumstances.excess_deviance <= _NEAR_ENOUGH**2 * dispersion * unit
    _require(is_near, "theta is not near enough to the optimum; lower --tol")
    if "deviance" in statistics:
        statistics |= fit_statistics.adjusted_r2(estimate, statistics)
        if not is_sampled:  # under sampling weights there is no likelihood
            statistics |= fit_statistics.likelihoods(estimate, observations, coefficients + absorbed)
            statistics["dispersion"] = dispersion

    t_freedom, undetermined = freedom if family.has_dispersion else math.inf, diagnosis.undetermined
    if errors.kind == "classic":
        root = bread * math.sqrt(dispersion)
        inference.notes += family.dispersion_notes(pearson, freedom)
    else:
        rank = coefficients + (unclustered if errors.clusters else absorbed)
        meat, clusters = _meat(estimate, diagnosis.root, errors, observations, rank)
        root, classic_root = (
            _sandwich_root(bread, meat, inference.notes),
            bread * math.sqrt(estimate.deviance / freedom),
        )
        undetermined = undetermined | _has_zero_error(root, classic_root, inference.notes)
        if clusters:
            t_freedom = clusters - 1
            inference.notes += _few_clusters(clusters)

    covariance = Covariance(root, undetermined, t_freedom, dispersion)
    inference.errors, inference.covariance = errors, covariance
    inference.coefficients = test_each(estimate.reported, covariance, settings.inference.level)
    tests = {label: test_together(estimate.reported, covariance, span) for label, span in circumstances.terms.items()}
    inference.terms = {label: test for label, test in tests.items() if test.df > 1}
    if family.is_quadratic and (slopes := coefficients - int(estimate.objective.free[0])):
        overall = _overall_test(estimate, covariance, errors, slopes, statistics)
        statistics |= {"f": overall.statistic, "f_p_value": overall.p_value}


def _require_plain_fit(estimate: Estimate, circumstances: Circumstances, data: DataSettings, errors: Errors) -> None:
    """The theory holds at the maximum of a likelihood, over rows as they were observed."""
    _require(estimate.objective.penalty.strength.is_zero, "a penalty biases theta")
    _require(estimate.objective.loss.is_likelihood, "a custom loss need not be a likelihood")
    _require(not circumstances.has_filled_gaps, "filled gaps would make them wrong")
    _require(circumstances.is_converged, "the fit did not converge")
    _require(
        data.weight_type or not data.weights,
        "they depend on what the weights mean. Give --weight-type frequency, precision or sampling",
    )
    _require(
        errors.kind != "classic" or not data.class_weight,
        "class weights add no evidence, so classic ones would be too small. Give --errors robust",
    )


def _overall_test(
    estimate: Estimate, covariance: Covariance, errors: Errors, slopes: int, statistics: Statistics
) -> JointTest:
    """That all the slopes of a least-squares fit are zero. With classic errors, Wald's test needs only deviances."""
    if errors.kind != "classic":
        return test_together(estimate.reported, covariance, slice(1, None))
    null = estimate.deviance_at_zero if estimate.absorption else statistics["null_deviance"]
    return joint_test(max(null - estimate.deviance, 0.0) / covariance.dispersion, slopes, covariance.freedom)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise _Withheld(reason)


def _is_perfect(estimate: Estimate, deviance: float, statistics: Statistics) -> bool:
    """Rounding in the features reaches the scores through theta, so it is measured by the size of their terms."""
    objective, design = estimate.objective, estimate.objective.design
    squares = design.moments.mean_squares + np.append(0.0, design.centres**2)
    squares[design.outliers.positions] = design.outliers.usual**2  # a huge cell's rounding is its own row's alone
    size = float(np.sum(squares @ estimate.reported**2))
    rounding = _ROUNDING**2 * size * objective.origin.curvature * design.weight
    unresolved = _UNRESOLVED_BESIDE_EFFECTS if estimate.absorption else _UNRESOLVED
    return deviance <= max(rounding, unresolved * statistics.get("null_deviance", 0.0))


def _meat(estimate: Estimate, root: Floats, errors: Errors, observations: int, rank: int) -> tuple[Floats, int]:
    """The middle of the sandwich, corrected for small samples; and the least number of clusters, or else 0."""
    freedom = observations - rank
    influence = Influence(estimate.family, estimate.theta, root, estimate.weights_are_copies)
    if errors.kind == "cluster":
        meat, counts = clustered_meat(estimate, influence, len(errors.clusters))
        _require((clusters := min(counts)) > 1, "all the rows are in one cluster")
        return meat * (clusters / (clusters - 1) * (observations - 1) / freedom), clusters
    meat = robust_meat(estimate, influence, is_hc3=errors.kind == "hc3")
    _require(np.isfinite(meat).all(), "HC3 is undefined where a row is fitted by a coefficient of its own")
    return meat * (1 if errors.kind == "hc3" else observations / freedom), 0


def _sandwich_root(bread: Floats, meat: Floats, notes: list[Note]) -> Floats:
    variances, axes = np.linalg.eigh(meat)
    rounding = len(meat) * _ROUNDING * np.abs(variances).max()
    if variances.min() >= -rounding:
        return bread @ (axes * np.sqrt(np.where(variances > rounding, variances, 0)))
    # Cameron, Gelbach and Miller's remedy, as fixest applies it: to the covariance in the file's units.
    message = "The two-way covariance was negative in some direction, and is taken as zero there."
    notes.append(Note("indefinite-covariance", message))
    flat = bread.reshape(-1, bread.shape[-1])
    variances, axes = np.linalg.eigh(flat @ meat @ flat.T)
    return (axes * np.sqrt(variances.clip(min=0)) * flat.any(axis=1, keepdims=True)).reshape(*bread.shape[:-1], -1)


def _has_zero_error(root: Floats, classic_root: Floats, notes: list[Note]) -> Mask:
    """The coefficients whose scores add up to zero in every cluster, as a cluster's own indicator's do."""
    errors, classic = np.linalg.norm(root, axis=-1), np.linalg.norm(classic_root, axis=-1)
    is_zero = errors < _ZERO_ERROR * classic
    reason = "only rounding, as when each cluster has a coefficient of its own"
    _require((errors[~is_zero] > 0).any(), f"they would be {reason}")
    if is_zero.any():
        notes.append(Note("no-inference", f"Some standard errors are withheld: they would be {reason}."))
    return is_zero


def _few_clusters(count: int) -> list[Note]:
    message = f"There are only {count} clusters. With under about {_FEW_CLUSTERS}, errors tend to be too small."
    return [Note("few-clusters", message)] if count < _FEW_CLUSTERS else []
