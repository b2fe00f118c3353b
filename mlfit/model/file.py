"""The model file: versioned JSON, described in docs/model-file.md."""

from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import orjson

import mlfit
from mlfit import limits
from mlfit.arrays import Floats
from mlfit.dataset.levels import Levels
from mlfit.dataset.target import Target
from mlfit.errors import DataError
from mlfit.model.model import Model
from mlfit.model.named import by_name
from mlfit.output import replacing
from mlfit.readers.reader import Precedent
from mlfit.settings import FileSettings
from mlfit.terms.encoder import Encoder
from mlfit.terms.vocabulary import Vocabulary

FORMAT = "mlfit-model"
VERSION = 1

T = TypeVar("T")


def save_model(model: Model, path: str) -> None:
    encoder, precedent = model.encoder, model.precedent
    target, vocabulary = encoder.target, encoder.vocabulary
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"mlfit {mlfit.__version__}",
        "loss": model.loss,
        "target": {"column": target.name, "is_text": target.is_text, "classes": _levels_document(target.classes)},
        "weights": encoder.weights,
        "means": encoder.means,
        "degree": encoder.degree,
        "text": [_levels_document(levels) for levels in encoder.texts],
        "libsvm": None if vocabulary is None else {"indices": vocabulary.indices.tolist(), "words": vocabulary.words},
        "reading": {
            "columns": precedent.columns,
            "has_header": precedent.has_header,
            "decimal": precedent.decimal,
            "units": precedent.units,
            "options": precedent.settings._asdict(),
        },
        "theta": by_name(encoder, model.theta, np.arange(encoder.size)),
    }
    with replacing(path) as stream:
        stream.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _levels_document(levels: Levels | None) -> dict[str, Any] | None:
    if levels is None:
        return None
    return {
        "column": levels.column,
        "exact": levels.exact,
        "shares": dict(zip(levels.names, levels.shares, strict=True)),
    }


def load_model(path: str) -> Model:
    try:
        document = orjson.loads(Path(path).read_bytes())
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror}.") from error
    except orjson.JSONDecodeError as error:
        fault = "this is not an mlfit model, or it is damaged. The model comes before the data."
        raise DataError(f"{path}, line {error.lineno}: {fault}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path}: this is not an mlfit model. A fit writes one with --save.")
    try:
        if (version := _typed(document["version"], int)) > VERSION:
            raise DataError(
                f"{path}: this model has format version {version}, from a newer mlfit; this one reads up to "
                f"version {VERSION}. Upgrade mlfit."
            )
        _require(version >= 1, "there is no such version")
        return _model(document)
    except KeyError as error:
        raise DataError(f"{path}: this model is damaged: it lacks {error}.") from error
    except (TypeError, ValueError, OverflowError, LookupError) as error:
        raise DataError(f"{path}: this model is damaged: {error}.") from error


def _model(document: dict[str, Any]) -> Model:
    means, theta = _typed(document["means"], dict), _typed(document["theta"], dict)
    libsvm, reading = document["libsvm"], document["reading"]
    encoder = Encoder(
        target=_target(document["target"]),
        weights=_optional(document["weights"], str),
        means=dict(zip(means, _numbers(list(means.values())).tolist(), strict=True)),
        degree=_typed(document["degree"], int),
        texts=tuple(map(_levels, document["text"])),
        vocabulary=None if libsvm is None else _vocabulary(libsvm),
        columns=_strings(reading["columns"]),
    )
    _require(1 <= encoder.degree <= limits.DEGREE, "its degree is out of range")
    _require(len(theta) == encoder.size, "theta does not match its features")
    classes = len(encoder.target.class_names)
    rows = [theta[name] for name in encoder.names]
    if classes > 2:
        _require(all(len(row) == classes for row in rows), "theta does not match its classes")
        values = _numbers([value for row in rows for value in row]).reshape(-1, classes)
    else:
        values = _numbers(rows)
    _require(reading["decimal"] in (".", ","), "its decimal mark is neither . nor ,")
    precedent = Precedent(
        _file_settings(reading["options"]),
        encoder.columns,
        _typed(reading["has_header"], bool),
        reading["decimal"],
        is_libsvm=libsvm is not None,
        units=tuple(map(tuple, reading.get("units", ()))),
        is_saved=True,
    )
    return Model(encoder, values, precedent, _optional(document["loss"], str))


def _target(document: dict[str, Any]) -> Target:
    classes = None if document["classes"] is None else _levels(document["classes"])
    target = Target(_typed(document["column"], str), _typed(document["is_text"], bool), classes)
    if classes is None:
        _require(not target.is_text, "a target of text has no classes")
    else:
        _require(len(classes.names) > 1 and classes.column == target.name, "its classes do not match its target")
        _require(target.is_text or bool(np.isfinite(np.array(classes.names, float)).all()), "a class is not a number")
    return target


def _levels(document: dict[str, Any]) -> Levels:
    shares = _typed(document["shares"], dict)
    values = _numbers(list(shares.values()))
    _require(abs(values.sum() - 1) < 1e-6, "the shares of some levels do not add up to 1")
    return Levels(
        _typed(document["column"], str), tuple(shares), tuple(values.tolist()), _typed(document["exact"], bool)
    )


def _vocabulary(document: dict[str, Any]) -> Vocabulary:
    indices = np.array([_typed(index, int) for index in document["indices"]], np.int64)
    _require(bool((np.diff(indices, prepend=-1) > 0).all()), "its indices do not ascend")
    return Vocabulary(indices, _strings(document["words"]))


def _file_settings(document: dict[str, Any]) -> FileSettings:
    kinds = dict.fromkeys(["format", "delimiter", "decimal", "encoding", "sheet"], str) | {
        "header": bool,
        "skip_rows": int,
    }
    options: dict[str, Any] = {name: _optional(document[name], kind) for name, kind in kinds.items()}
    settings = FileSettings(
        na=_strings(document["na"]), **options, **{key: document.get(key) for key in ("header_rows", "no_quotes")}
    )
    "".encode(settings.encoding or "utf-8")
    is_sane = len((settings.delimiter or ",").encode()) == 1 and settings.decimal in (None, ".", ",")
    _require(is_sane and (settings.skip_rows or 0) >= 0, "a reading option is out of range")
    return settings


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _typed(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"{str(value)[:40]} stands where a value of type {kind.__name__} should")
    return value


def _optional(value: object, kind: type[T]) -> T | None:
    return None if value is None else _typed(value, kind)


def _strings(values: object) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))


def _numbers(values: list[Any]) -> Floats:
    _require(set(map(type, values)) <= {int, float}, "something else stands where a number should")
    return np.array(values, float)
