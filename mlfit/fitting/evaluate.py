"""evaluate: a saved model's metrics on new rows, and the rules that they must meet."""

import operator

from mlfit.errors import DataError, UsageError, suggestion
from mlfit.fitting.predict import Scoring, predict
from mlfit.model.model import Model
from mlfit.readers.stream import display_name
from mlfit.settings import PredictSettings, Requirement

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def evaluate(model: Model, settings: PredictSettings) -> tuple[Scoring, list[str]]:
    """Also returns a sentence for each rule that is not met. An undefined metric meets none."""
    scoring = predict(model, settings, writer=None)
    if scoring.metrics is None:
        raise DataError(f"{display_name(settings.data[0])}: no row has a value of {model.encoder.target.name}.")
    values = {name: value for name, value in scoring.metrics.items() if name != "confusion"} | scoring.shares
    for rule in settings.require:
        if rule.metric not in values:
            raise UsageError(f"--require: this model has no metric {rule.metric}. {suggestion(rule.metric, values)}")
    return scoring, [
        _unmet(rule, values[rule.metric]) for rule in settings.require if not _meets(rule, values[rule.metric])
    ]


def _meets(rule: Requirement, value: float | None) -> bool:
    return value is not None and _COMPARISONS[rule.comparison](value, rule.bound)


def _unmet(rule: Requirement, value: float | None) -> str:
    return f"{rule.text} is not met: {rule.metric} is {'undefined' if value is None else format(value, '.6g')}."
