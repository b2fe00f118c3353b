"""Turns options into settings, and refuses those that contradict each other before any work is done."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlfit import limits
from mlfit.errors import UsageError, missing_extra, suggestion
from mlfit.options import values
from mlfit.options.paths import check_fit_paths, check_paths
from mlfit.options.table import COMMANDS, Option
from mlfit.settings import (
    DataSettings,
    FileSettings,
    InferenceSettings,
    Input,
    ModelSettings,
    PredictSettings,
    ScaleSettings,
    Settings,
    SolverSettings,
    flag,
)

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def read_option(option: Option, value: Any) -> Any:
    if isinstance(value, str) and not value and not option.repeats:  # as from a variable that was never set
        raise UsageError(f"{flag(option.name)}: the value is empty.")
    try:
        return option.read(value)
    except ValueError as error:
        raise UsageError(f"{flag(option.name)}: {error}") from None


def _read(command: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The values of those that were given."""
    known = {option.name: option for group in COMMANDS[command].values() for option in group}
    for name in options:
        if name not in known:
            raise UsageError(f"{command} has no option {name}. {suggestion(name, known)}")
    return {name: read_option(known[name], value) for name, value in options.items() if value is not None}


def _inputs(data: Any) -> tuple[Input, ...]:
    _refuse(isinstance(data, list | tuple) and not data, "There is no data to read.")
    try:
        return tuple(map(values.table, data if isinstance(data, list | tuple) else [data]))
    except ValueError as error:
        raise UsageError(f"The data: {error}") from None


def _fields(kind: Any, given: Mapping[str, Any]) -> Any:
    return kind(**{name: given[name] for name in kind._fields if name in given})


def fit_settings(command: str, data: Any, options: Mapping[str, Any]) -> Settings:
    given: dict[str, Any] = _read(command, options) | {"train": _inputs(data)}
    _refuse("features" in given and not "".join(given["features"]).strip(", "), "--features names no column.")
    if command == "compare":
        given["learning_rates"] = given.pop("learning_rate", ())
    else:
        given["task"] = command.removeprefix("fit-")
    if given.get("no_precondition"):
        _refuse(given.setdefault("precondition", "none") != "none", "--no-precondition contradicts --precondition.")
    kinds = DataSettings, FileSettings, ModelSettings, InferenceSettings, SolverSettings, ScaleSettings
    groups: list[Any] = [*(_fields(kind, given) for kind in kinds), given.get("trace"), given.get("plot")]
    settings = Settings(*groups)
    _check_data(settings.data, settings.model)
    _check_model(settings.model, command == "compare")
    if settings.data.absorb:
        _check_absorption(settings.data, settings.model)
    if settings.model.firth:
        _check_firth(settings.data, settings.model)
    _check_inference(settings)
    _check_scale(settings.scale)
    if settings.draws_picture:
        _check_picture(given["plot"])
    check_fit_paths(given["train"], given)
    return settings


def predict_settings(command: str, data: Any, options: Mapping[str, Any]) -> PredictSettings:
    given = _read(command, options) | {"data": _inputs(data)}
    _refuse("level" in given and "interval" not in given, "--level is the coverage of an --interval. Give one.")
    check_paths(given["data"], {})
    return _fields(
        PredictSettings, given | {"file": _fields(FileSettings, given), "scale": _fields(ScaleSettings, given)}
    )


def _check_data(data: DataSettings, model: ModelSettings) -> None:
    _refuse(data.test is not None and data.holdout, "--test and --holdout are two ways to get test rows. Give one.")
    _refuse(data.weight_type and not data.weights, "--weight-type says what --weights mean, and there are none.")
    for name in ("target", "features", "degree"):
        is_given = getattr(data, name) != DataSettings._field_defaults[name]
        _refuse(data.formula and is_given, f"--formula takes the place of {flag(name)}. Give one.")
    _refuse((data.ngrams or data.min_count) and not data.text, "--ngrams and --min-count apply to --text.")
    _refuse(data.text and not model.has_penalty, "--text makes a feature of every word, so it needs a penalty: --l2 1.")
    _refuse(data.group and data.order, "--group and --order are two ways to split the rows. Give one.")
    _refuse(
        (data.group or data.order) and not (data.holdout or model.cv), "--group and --order need --holdout or --cv."
    )


def _check_absorption(data: DataSettings, model: ModelSettings) -> None:
    _refuse(model.no_intercept, "--no-intercept cannot apply with --absorb, whose effects hold the constant.")
    _refuse(model.loss or model.firth, "--absorb needs a plain likelihood, so it takes no --loss and no --firth.")
    _refuse(
        data.text, f"--absorb takes at most {limits.FACTORED} other coefficients, and --text makes one of each word."
    )
    _refuse(data.errors and data.errors.kind == "hc3", "HC3 needs leverages, which --absorb does not find. Use robust.")


def _check_firth(data: DataSettings, model: ModelSettings) -> None:
    _refuse(model.has_penalty or model.loss, "--firth takes no other penalty, and no --loss.")
    _refuse(model.link not in (None, "logit"), "--firth is for the logit link.")
    is_reweighted = data.class_weight or (data.weights and data.weight_type != "frequency")
    _refuse(
        is_reweighted, "--firth weighs its penalty against a count of rows, so weights must be --weight-type frequency."
    )


def _check_model(model: ModelSettings, compares: bool) -> None:
    _refuse(model.task == "glm" and not model.family, "fit-glm needs a --family, such as poisson or gamma.")
    _refuse(compares and model.task and model.family, "--task and --family both choose the model. Give one.")
    _refuse(compares and "auto" in (model.l1, model.l2), "compare takes penalties as numbers; auto is for --cv.")
    _refuse(not compares and model.searches and not model.cv, "Several penalties, or auto, need --cv to choose one.")
    _refuse(model.l1 == model.l2 == "auto", "Only one of --l1 and --l2 can be auto. Give the other as a list.")
    _refuse(model.standardize and not model.has_penalty, "--standardize changes only a penalty. Give --l1 or --l2.")
    _refuse(model.loss and model.link, "--link chooses a built-in loss, and --loss replaces it. Give one.")


def _check_inference(settings: Settings) -> None:
    model, errors = settings.model, settings.inference.errors
    is_always_penalised = any(strengths == "auto" or all(strengths) for strengths in (model.l1, model.l2))
    _refuse(errors and is_always_penalised, "--errors cannot apply: a penalised fit has no standard errors.")
    _refuse(errors and model.loss, "--errors cannot apply: a fit with --loss has no standard errors.")
    _refuse(
        settings.data.reference and is_always_penalised and not settings.inference.effects,
        "With a penalty every level has a coefficient, so --reference applies only to --effects.",
    )
    is_classic = errors and errors.kind == "classic"
    _refuse(is_classic and settings.data.weight_type == "sampling", "Sampling weights need robust or clustered errors.")


def _check_scale(scale: ScaleSettings) -> None:
    cluster = scale.cluster
    _refuse(
        cluster not in (None, "local") and ":" not in str(cluster),
        f"--cluster takes local, or a scheduler's HOST:PORT. For clustered errors, give --errors cluster:{cluster}",
    )
    _refuse(cluster and scale.memory, "--memory does not apply with --cluster: workers have their own limits.")
    _refuse(scale.threads and cluster not in (None, "local"), "--threads does not reach a scheduler's workers.")


def _check_picture(path: str) -> None:
    _refuse(Path(path).suffix.lower() not in _PICTURE_SUFFIXES, "--plot takes a .png, .svg or .pdf file, or -.")
    if not find_spec("matplotlib"):
        raise missing_extra("--plot", "plot")


def _refuse(is_wrong: object, complaint: str) -> None:
    if is_wrong:
        raise UsageError(complaint)
