"""Decides what can honestly be said of a fit's uncertainty, and says it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.inference import statistics as of_the_fit
from mlfit.inference.covariance import Covariance
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.estimate import Estimate
from mlfit.inference.sandwich import Influence, clustered_meat, robust_meat
from mlfit.inference.statistics import Statistics
from mlfit.inference.wald import Coefficients, JointTest, joint_test, test_each, test_together
from mlfit.notes import Note
from mlfit.settings import Errors, Settings

_FARTHEST = 0.25  # standard errors between theta and the optimum
_FEW_CLUSTERS = 30  # Cameron and Miller (2015) put "few" at under 20 to 50
_ROUNDING = 32 * float(np.finfo(float).eps)  # of numbers written to 15 digits, as spreadsheets write them
_NO_SPREAD = 1e-6  # of a classic error; rounding in the meat reaches its root at about 1e-7
_UNRESOLVED = 1e-20  # of the null deviance: the default tolerance stops a solver at a tenth of this
_UNRESOLVED_BESIDE_EFFECTS = 1e-14  # which an iterative solve takes out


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
    """With the reason."""


def infer(estimate: Estimate, diagnosis: Diagnosis, circumstances: Circumstances, settings: Settings) -> Inference:
    inference = Inference({"observations": of_the_fit.count_observations(estimate)})
    if estimate.objective.loss.is_likelihood and not settings.data.class_weight and math.isfinite(estimate.deviance):
        inference.statistics |= of_the_fit.deviances(estimate)
    try:
        _add_errors(inference, estimate, diagnosis, circumstances, settings)
    except _Withheld as reason:
        inference.notes.append(Note("no-inference", f"No standard errors: {reason}."))
    return inference


def _add_errors(
    inference: Inference, estimate: Estimate, diagnosis: Diagnosis, circumstances: Circumstances, settings: Settings
) -> None:
    family, objective, statistics, data = estimate.family, estimate.objective, inference.statistics, settings.data
    errors = settings.inference.errors or Errors("robust" if data.weight_type == "sampling" else "classic")
    _require(objective.penalty.strength.is_zero, "a penalty biases theta")
    _require(objective.loss.is_likelihood, "a custom loss need not be a likelihood")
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
    if diagnosis.root is None or diagnosis.undetermined is None:
        is_too_large = any(note.kind == "not-diagnosed" for note in diagnosis.notes)
        raise _Withheld("the model is too large for them" if is_too_large else "rounding hides the information")

    observations, bread = int(statistics["observations"]), objective.reported_change(diagnosis.root)
    coefficients = int((bread.any(axis=-1) | diagnosis.undetermined).sum())
    absorbed, unclustered = estimate.absorption[1:] if estimate.absorption else (0, 0)
    freedom = statistics["df_residual"] = observations - coefficients - absorbed
    uses_residuals = family.has_dispersion or errors.kind != "classic"
    if uses_residuals:
        _require(freedom > 0, "no residual degrees of freedom are left")
        is_perfect = _is_perfect(estimate, estimate.deviance - circumstances.excess_deviance, statistics)
        _require(not is_perfect, "the fit is perfect, and its residuals are only rounding")
    pearson = of_the_fit.pearson(estimate) if family.has_dispersion or family.checks_dispersion else math.nan
    dispersion = pearson / freedom if family.has_dispersion else 1.0
    # Sampling weights have any scale, and the evidence is only that of the rows.
    unit = objective.design.weight / observations if data.weight_type == "sampling" and not family.has_dispersion else 1
    is_near = circumstances.excess_deviance <= _FARTHEST**2 * dispersion * unit
    _require(is_near, "theta is not near enough to the optimum; lower --tol")
    if "deviance" in statistics:
        statistics |= of_the_fit.adjusted_r2(estimate, statistics)
        if data.weight_type != "sampling":  # under which there is no likelihood
            statistics |= of_the_fit.likelihoods(estimate, observations, coefficients + absorbed) | {
                "dispersion": dispersion
            }

    t_freedom, undetermined = freedom if family.has_dispersion else math.inf, diagnosis.undetermined
    if errors.kind == "classic":
        root = bread * math.sqrt(dispersion)
        inference.notes += family.dispersion_notes(pearson, freedom)
    else:
        meat, clusters = _meat(
            estimate,
            diagnosis.root,
            errors,
            observations,
            coefficients + (unclustered if errors.clusters else absorbed),
        )
        root = _sandwich_root(bread, meat, inference.notes)
        undetermined = undetermined | _without_spread(
            root, bread * math.sqrt(estimate.deviance / freedom), inference.notes
        )
        if clusters:
            t_freedom = clusters - 1
            inference.notes += _few_clusters(clusters)

    covariance = inference.covariance = Covariance(root, undetermined, t_freedom, dispersion)
    inference.errors, inference.coefficients = (
        errors,
        test_each(estimate.reported, covariance, settings.inference.level),
    )
    tests = {label: test_together(estimate.reported, covariance, span) for label, span in circumstances.terms.items()}
    inference.terms = {label: test for label, test in tests.items() if test.df > 1}
    if family.is_quadratic and (slopes := coefficients - int(objective.free[0])):
        if errors.kind == "classic":  # the same as Wald's, with no matrix to solve
            null = estimate.deviance_at_zero if estimate.absorption else statistics["null_deviance"]
            explained = max(null - estimate.deviance, 0.0)
            overall = joint_test(explained / dispersion, slopes, freedom)
        else:
            overall = test_together(estimate.reported, covariance, slice(1, None))
        statistics |= {"f": overall.statistic, "f_p_value": overall.p_value}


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
    """With its correction for small samples, and the least number of clusters if there are any."""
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


def _without_spread(root: Floats, classic_root: Floats, notes: list[Note]) -> Mask:
    """The coefficients whose scores add up to zero in every cluster, as a cluster's own indicator's do."""
    errors, classic = np.linalg.norm(root, axis=-1), np.linalg.norm(classic_root, axis=-1)
    is_zero = errors < _NO_SPREAD * classic
    reason = "only rounding, as when each cluster has a coefficient of its own"
    _require((errors[~is_zero] > 0).any(), f"they would be {reason}")
    if is_zero.any():
        notes.append(Note("no-inference", f"Some standard errors are withheld: they would be {reason}."))
    return is_zero


def _few_clusters(count: int) -> list[Note]:
    message = f"There are only {count} clusters. With under about {_FEW_CLUSTERS}, errors tend to be too small."
    return [Note("few-clusters", message)] if count < _FEW_CLUSTERS else []
