"""Results as strict JSON: orjson writes null for NaN and infinity."""

from typing import Any

import orjson

from mlfit.arrays import Floats
from mlfit.fitting.result import Comparison, CrossValidation, Failure, Run
from mlfit.inference.wald import odds_ratios
from mlfit.metrics.sums import Metrics
from mlfit.model.named import by_name
from mlfit.notes import Note


def to_json(result: Run | Comparison) -> bytes:
    document = _run(result) if isinstance(result, Run) else _comparison(result)
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def _comparison(comparison: Comparison) -> dict[str, Any]:
    example = comparison.finished[0]
    blank = dict.fromkeys(_run(example)) | {"task": example.model.task, "target": example.model.encoder.target.name}
    runs = [
        blank | _failure(run) if isinstance(run, Failure) else _run(run) | {"gap": run.gap} for run in comparison.runs
    ]
    return {"task": example.model.task, "runs": runs}


def _failure(failure: Failure) -> dict[str, Any]:
    notes = [_note(Note("failed", failure.message))]
    return {"method": failure.method, "status": "failed", **failure.strength._asdict(), "notes": notes, "gap": None}


def _run(run: Run) -> dict[str, Any]:
    model, solution, inference = run.model, run.solution, run.inference

    def named(values: Floats) -> object:
        if values.ndim == 2:
            return {label: named(column) for label, column in zip(model.classes, values.T, strict=True)}
        return by_name(model.encoder, values, run.positions)

    return {
        "task": model.task,
        "target": model.encoder.target.name,
        "method": solution.method,
        "status": solution.status.value,
        "iterations": solution.iterations,
        "evaluations": solution.usage.evaluations,
        "gradient_evaluations": solution.usage.gradient_evaluations,
        "passes": solution.usage.passes,
        "seconds": solution.seconds,
        "cost": solution.cost,
        "l1": run.strength.l1,
        "l2": run.strength.l2,
        "workers": run.workers,
        "classes": model.classes or None,
        "nonzero": run.nonzero,
        "theta": named(model.theta),
        "std_error": inference and named(inference.std_error),
        "statistic": inference and named(inference.statistic),
        "p_value": inference and named(inference.p_value),
        "ci_low": inference and named(inference.low),
        "ci_high": inference and named(inference.high),
        "odds_ratio": named(odds_ratios(model.theta)) if inference and model.classes else None,
        "train": _metrics(run.train),
        "test": _metrics(run.test),
        "cv": run.cv and _cross_validation(run.cv),
        "notes": [_note(note) for note in run.notes],
    }


def _metrics(metrics: Metrics | None) -> dict[str, Any] | None:
    return None if metrics is None else metrics


def _cross_validation(cv: CrossValidation) -> dict[str, Any]:
    path = cv.path and {"path": [point.strength._asdict() | {cv.score_name: point.score} for point in cv.path]}
    return cv.metrics | {"folds": cv.folds} | (path or {})


def _note(note: Note) -> dict[str, Any]:
    return {"kind": note.kind, "columns": note.columns, "message": note.message}
