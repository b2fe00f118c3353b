"""What is said below the coefficients: the fit's statistics, the kind of errors, joint tests and effects."""

import math

from rich.table import Table
from rich.text import Text

from mlfit.errors import counted, listed
from mlfit.fitting.result import Run
from mlfit.report import layout
from mlfit.report.layout import plain, rounded
from mlfit.terms.absorbed import Absorbed

STATISTICS = {
    "adjusted_r2": "adjusted R2",
    "within_r2": "within R2",
    "deviance": "deviance",
    "null_deviance": "null deviance",
    "dispersion": "dispersion",
    "alpha": "alpha",
    "aic": "AIC",
}


def inference_parts(run: Run) -> list[Table | Text]:
    lines = [line for line in (_references(run), _absorbed(run), _statistics(run), _errors(run)) if line]
    parts: list[Table | Text] = [Text("\n").join(map(plain, lines))] if lines else []
    return [*parts, *_joint_tests(run), *_effects(run)]


def _references(run: Run) -> str:
    levels = [f"{column}={level}" for column, level in run.references.items()]
    if run.strength.is_zero:
        levels += [f"the class {label}" for label in run.model.family.score_labels[:1]]
    return f"Measured against {listed(levels, 40)}." if levels else ""


def _absorbed(run: Run) -> str:
    terms = [term for term in run.model.encoder.terms if isinstance(term, Absorbed)]
    counts = [f"{term.column} ({counted(len(term.effects), 'level')})" for term in terms]
    return f"Absorbed the effects of {listed(counts, 40)}." if counts else ""


def _statistics(run: Run) -> str:
    statistics = {key: value for key, value in run.inference.statistics.items() if math.isfinite(value)}
    if "df_residual" not in statistics:
        return f"Alpha {rounded(statistics['alpha'])}." if "alpha" in statistics else ""
    family = run.model.family
    hidden = ["deviance", "null_deviance"] if family.is_quadratic else []  # R2 and RMSE say the same
    if family.is_quadratic or not family.has_dispersion:
        hidden.append("dispersion")
    facts = [
        f"{label} {rounded(statistics[key], 5)}"
        for key, label in STATISTICS.items()
        if key in statistics and key not in hidden
    ]
    if "f" in statistics:
        facts.append(f"F {rounded(statistics['f'])} (p {layout.p_value(statistics['f_p_value'])})")
    line = ", ".join(facts)
    return f"{line[0].upper()}{line[1:]}." if line else ""


def _errors(run: Run) -> str:
    errors, covariance = run.inference.errors, run.inference.covariance
    if errors is None or covariance is None:
        return ""
    kind = {"classic": "Classic errors", "robust": "Robust (HC1) errors", "hc3": "Robust (HC3) errors"}.get(
        errors.kind, f"Errors clustered by {' and '.join(errors.clusters)}"
    )
    if math.isinf(covariance.freedom):
        return f"{kind}, with z; {run.inference.statistics['df_residual']} residual degrees of freedom."
    return f"{kind}, with t on {covariance.freedom:.0f} degrees of freedom."


def _joint_tests(run: Run) -> list[Table]:
    covariance, terms = run.inference.covariance, run.inference.terms
    if covariance is None or not terms:
        return []
    rows = [[name, str(test.df), rounded(test.statistic), layout.p_value(test.p_value)] for name, test in terms.items()]
    return [
        layout.table(["joint test", "df", "chi-squared" if math.isinf(covariance.freedom) else "F", "p-value"], rows)
    ]


def _effects(run: Run) -> list[Table]:
    rows = [
        [prefix + name, rounded(estimate), rounded(error), layout.p_value(p)]
        for at, prefix in enumerate(layout.class_prefixes(run.model.family))
        for name, effect in (run.effects or {}).items()
        for estimate, error, p in [effect.of_score(at).values()]
    ]
    return [layout.table(["average effect", "estimate", "std error", "p-value"], rows)] if rows else []
