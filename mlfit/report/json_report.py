"""Results as strict JSON: orjson writes null for NaN and infinity."""

from typing import Any

import numpy as np
import orjson

from mlfit.arrays import Floats
from mlfit.fitting.predict import Scoring
from mlfit.fitting.result import Comparison, Failure, Run, Setup
from mlfit.inference.statistics import KEYS
from mlfit.model.model import Model
from mlfit.model.named import by_name
from mlfit.notes import Note


def to_json(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def scoring_document(model: Model, scoring: Scoring, unmet: list[str]) -> dict[str, Any]:
    notes = list(map(_note, scoring.notes))
    return _subject(model) | {"test": scoring.metrics, **scoring.shares, "unmet": unmet, "notes": notes}


def comparison_document(comparison: Comparison) -> dict[str, Any]:
    documents = {id(run): run_document(run) | {"gap": run.gap} for run in comparison.finished}
    subject = _subject(comparison.finished[0].model)
    blank = dict.fromkeys(next(iter(documents.values()))) | subject
    runs = [blank | _failure(run) if isinstance(run, Failure) else documents[id(run)] for run in comparison.runs]
    return {"task": subject["task"], "runs": runs}


def _subject(model: Model) -> dict[str, Any]:
    family, parameters = model.family, model.family.parameters
    return {
        "task": family.task,
        "family": family.name,
        "link": parameters.get("link_name"),
        "power": parameters.get("power"),
        "target": model.encoder.target.name,
        "classes": family.classes or None,
        "threshold": parameters.get("threshold"),
    }


def _failure(failure: Failure) -> dict[str, Any]:
    notes = [_note(Note("failed", failure.message))]
    outcome = {"method": failure.method, "status": "failed", "notes": notes, "gap": None}
    return outcome | failure.strength._asdict() | _setup(failure.setup)


def _setup(setup: Setup) -> dict[str, Any]:
    return {"precondition": setup.precondition, "setup_seconds": setup.seconds, "learning_rate": setup.learning_rate}


def run_document(run: Run) -> dict[str, Any]:
    solution, inference, cv = run.solution, run.inference, run.cv
    path = (
        {"path": [point.strength._asdict() | {cv.score_name: point.score} for point in cv.path]}
        if cv and cv.path
        else {}
    )
    return _subject(run.model) | {
        "method": solution.method,
        "status": solution.status.value,
        "iterations": solution.iterations,
        "evaluations": solution.usage.evaluations,
        "gradient_evaluations": solution.usage.gradient_evaluations,
        "passes": solution.usage.passes,
        "seconds": solution.seconds,
        **_setup(run.setup),
        "cost": solution.cost,
        "l1": run.strength.l1,
        "l2": run.strength.l2,
        "workers": run.workers,
        "nonzero": run.nonzero,
        "references": run.references,
        **_coefficients(run),
        "errors": inference.errors and str(inference.errors),
        "statistics": {key: inference.statistics.get(key) for key in KEYS},
        "terms": inference.coefficients and {name: test._asdict() for name, test in inference.terms.items()},
        "effects": _effects(run),
        "train": run.metrics["train"],
        "test": run.metrics.get("test"),
        "cv": cv and run.metrics["cv"] | {"folds": cv.folds} | path,
        "notes": [_note(note) for note in run.notes],
    }


def named(model: Model, values: Floats, positions: Any) -> object:
    """By name or, for a family with several scores, by score and then by name."""
    if labels := model.family.score_labels:
        return {label: by_name(model.encoder, its, positions) for label, its in zip(labels, values.T, strict=True)}
    return by_name(model.encoder, values, positions)


def _coefficients(run: Run) -> dict[str, object]:
    theta, coefficients = run.model.theta, run.inference.coefficients
    keys = "std_error", "statistic", "p_value", "ci_low", "ci_high"
    arrays: dict[str, Floats | None] = {
        "theta": theta,
        **dict(zip(keys, coefficients or [None] * len(keys), strict=True)),
    }
    for ratio in ("odds_ratio", "rate_ratio"):
        logarithms = (theta, coefficients.low, coefficients.high) if coefficients else ()
        with np.errstate(over="ignore"):
            values = np.exp(logarithms) if logarithms and ratio == run.model.family.ratio_name else [None] * 3
        arrays |= dict(zip((ratio, f"{ratio}_low", f"{ratio}_high"), values, strict=True))
    return {key: None if its is None else named(run.model, its, run.positions) for key, its in arrays.items()}


def _effects(run: Run) -> dict[str, Any] | None:
    def of_score(at: int) -> dict[str, Any]:
        return {name: effect.of_score(at) for name, effect in (run.effects or {}).items()}

    if run.effects is None:
        return None
    return {label: of_score(at) for at, label in enumerate(run.model.family.score_labels)} or of_score(0)


def _note(note: Note) -> dict[str, Any]:
    return {"kind": note.kind, "columns": note.columns, "message": note.message}
