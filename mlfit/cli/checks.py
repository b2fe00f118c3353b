"""Turns option values into settings, and refuses those that contradict each other before any work is done."""

import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlfit.errors import DataError, UsageError, missing_extra
from mlfit.settings import (
    STANDARD_INPUT,
    DataSettings,
    FileSettings,
    ModelSettings,
    ScaleSettings,
    Settings,
    SolverSettings,
)

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def _fields(kind: Any, options: Mapping[str, Any]) -> Any:
    return kind(**{name: options.get(name) for name in kind._fields})


def file_settings(options: Mapping[str, Any]) -> FileSettings:
    settings: FileSettings = _fields(FileSettings, options)
    return settings._replace(na=tuple(word.strip() for words in settings.na for word in words.split(",")))


def make_settings(options: Mapping[str, Any], compares: bool) -> Settings:
    solver: SolverSettings = _fields(SolverSettings, {**options, "solver_option": dict(options["solver_option"])})
    settings = Settings(
        data=_fields(DataSettings, options),
        file=file_settings(options),
        model=_fields(ModelSettings, options),
        solver=solver,
        scale=_fields(ScaleSettings, options),
        records_curve=bool(options["trace"] or options["plot"]),
    )
    _check_model(settings.model, compares)
    data, scale, plot = settings.data, settings.scale, options["plot"]
    _refuse(data.test and data.holdout, "--test and --holdout are two ways to get test rows. Give one.")
    _refuse(data.features and not "".join(data.features).strip(", "), "--features names no column.")
    _refuse(options["verbose"] and options["quiet"], "--verbose and --quiet contradict each other.")
    _refuse(scale.cluster and scale.memory, "--memory does not apply with --cluster: workers have their own limits.")
    _refuse(scale.threads and scale.cluster not in (None, "local"), "--threads does not reach a scheduler's workers.")
    if picture := None if plot == "-" else plot:
        _refuse(Path(picture).suffix.lower() not in _PICTURE_SUFFIXES, "--plot takes a .png, .svg or .pdf file, or -.")
        if not find_spec("matplotlib"):
            raise missing_extra("--plot", "plot")
    functions = [settings.model.loss or "", *(options.get("method") or options.get("methods") or "").split(",")]
    inputs = [*data.train, data.test, *(name.rpartition(":")[0] for name in functions)]
    check_paths(inputs, {"--save": options.get("save"), "--trace": options["trace"], "--plot": picture})
    return settings


def _check_model(model: ModelSettings, compares: bool) -> None:
    _refuse(compares and "auto" in (model.l1, model.l2), "compare takes penalties as numbers; auto is for --cv.")
    _refuse(not compares and model.searches and not model.cv, "Several penalties, or auto, need --cv to choose one.")
    _refuse(model.l1 == model.l2 == "auto", "Only one of --l1 and --l2 can be auto. Give the other as a list.")
    is_penalised = model.has_l1 or model.l2 != (0,)
    _refuse(model.standardize and not is_penalised, "--standardize changes only a penalty. Give --l1 or --l2.")


def _refuse(is_wrong: object, complaint: str) -> None:
    if is_wrong:
        raise UsageError(complaint)


def check_paths(inputs: Iterable[str | None], outputs: Mapping[str, str | None]) -> None:
    read = [path for path in inputs if path]
    if read.count(STANDARD_INPUT) > 1:
        raise UsageError("Standard input can be read only once.")
    written: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path == STANDARD_INPUT or path.startswith("--"):
            raise UsageError(f"{option} needs the name of a file, not {path}.")
        if os.path.isfile(path) and any(_is_same_file(path, other) for other in read):
            raise UsageError(f"{option} {path} is also an input, and would be overwritten.")
        if (first := written.setdefault(Path(path).resolve(), option)) != option:
            raise UsageError(f"{first} and {option} name the same file.")
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise DataError(
                f"{path}: cannot write it: {'it is a folder' if os.path.isdir(path) else 'there is no such folder'}."
            )


def _is_same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(0) if other == STANDARD_INPUT else os.stat(other))
    except OSError:
        return False
