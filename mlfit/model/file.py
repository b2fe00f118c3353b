"""Writes and reads the model file: versioned JSON, described in docs/model-file.md."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import orjson

import mlfit
from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import DataError
from mlfit.families.choice import saved_family
from mlfit.families.table import FAMILIES
from mlfit.inference.covariance import Covariance
from mlfit.model.document import FORMAT, VERSION, Document, Header, Reading, SavedCovariance
from mlfit.model.model import Model, Summary
from mlfit.model.named import by_name
from mlfit.model.version_1 import Version1
from mlfit.output import replacing
from mlfit.readers.reader import Precedent
from mlfit.settings import FileSettings
from mlfit.terms.encoder import Encoder
from mlfit.terms.table import from_saved, to_saved


def save_model(model: Model, path: str) -> None:
    encoder, precedent, summary = model.encoder, model.precedent, model.summary

    def named(values: Floats | None) -> object:
        return None if values is None else by_name(encoder, values, encoder.order)

    reading = msgspec.convert(precedent._asdict() | {"options": precedent.settings._asdict()}, Reading)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"mlfit {mlfit.__version__}",
        "family": {"name": model.family.name, "parameters": model.family.parameters},
        "loss": model.loss,
        "target": msgspec.to_builtins(encoder.target),
        "columns": msgspec.to_builtins(encoder.schema),
        "reading": msgspec.to_builtins(reading),
        "has_intercept": encoder.has_intercept,
        "means": encoder.means,
        "terms": list(map(to_saved, encoder.terms)),
        "theta": named(model.theta),
        "summary": summary
        and summary._asdict() | {key: named(getattr(summary, key)) for key in ("std_error", "p_value")},
        "covariance": _saved_covariance(model),
    }
    with replacing(path) as stream:
        stream.write(
            orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
        )


def _saved_covariance(model: Model) -> dict[str, Any] | None:
    covariance, order = model.covariance, model.encoder.order
    if covariance is None or model.theta.size > limits.SAVED_COVARIANCE:
        return None
    rows = covariance.root[order].reshape(model.theta.size, -1).tolist()
    return covariance._asdict() | {
        "root": [orjson.Fragment(orjson.dumps(row)) for row in rows],  # each on one line
        "undetermined": orjson.Fragment(orjson.dumps(covariance.undetermined[order].ravel().tolist())),
    }


def load_model(path: str) -> Model:
    try:
        text = Path(path).read_bytes()
        header = msgspec.json.decode(text, type=Header)
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        fault = "this is not an mlfit model, or it is damaged. The model comes before the data."
        raise DataError(f"{path}: {fault}") from error
    if header.format != FORMAT:
        raise DataError(f"{path}: this is not an mlfit model. A fit writes one with --save.")
    if isinstance(header.version, int) and header.version > VERSION:
        raise DataError(
            f"{path}: this model has format version {header.version}, from a newer mlfit; this one reads up to "
            f"version {VERSION}. Upgrade mlfit."
        )
    try:
        if header.version == 1:
            return _model(msgspec.json.decode(text, type=Version1).migrated())
        _require(header.version == VERSION, "there is no such version")
        return _model(msgspec.json.decode(text, type=Document))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise DataError(f"{path}: this model is damaged: {error}.") from error


def _model(document: Document) -> Model:
    target, reading, summary = document.target, document.reading, document.summary
    _require(document.family.name in FAMILIES, "its family is unknown")
    family = saved_family(document.family.name, document.family.parameters, target.class_names)
    _require(family.parameters == document.family.parameters, "its family lacks a parameter")
    encoder = _encoder(document)

    def values(named: Mapping[str, Any]) -> Floats:
        _require(named.keys() == document.theta.keys(), "its coefficients do not match")
        array = np.empty((encoder.size, *family.score_shape))
        found = np.array([named[name] for name in document.theta], float)
        _require(found.shape == array.shape, "theta does not match its family")
        array[encoder.order] = found
        return array

    settings = FileSettings(**msgspec.structs.asdict(reading.options))
    precedent = Precedent(
        settings, reading.columns, reading.has_header, reading.decimal, reading.is_libsvm, reading.units, is_saved=True
    )
    model = Model(family, encoder, values(document.theta), precedent, document.loss)
    if summary is not None:
        arrays: dict[str, Any] = {
            key: None if its is None else values(its)
            for key, its in [("std_error", summary.std_error), ("p_value", summary.p_value)]
        }
        model = model._replace(summary=Summary(**msgspec.structs.asdict(summary) | arrays))
    return model._replace(covariance=_covariance(document.covariance, model)) if document.covariance else model


def _encoder(document: Document) -> Encoder:
    """The order of theta's keys is the order in which its coefficients are shown."""
    terms = tuple(map(from_saved, document.terms))
    schema, target = document.columns, document.target
    _require(len(document.theta) == 1 + sum(term.width for term in terms), "theta does not match its terms")
    _require((schema.target, schema.target_is_text) == (target.name, target.is_text), "it has two targets")
    _require(target.out_of in (None, schema.trials), "its trials do not match its target")
    for term in terms:
        numbers, texts = term.reads()
        _require(
            {*numbers} <= {*schema.scored_numbers} and {*texts} <= {*schema.scored_texts},
            "a term reads an unknown column",
        )
    order = np.arange(len(document.theta))
    encoder = Encoder(schema, target, document.has_intercept, document.means, terms, order)
    if (names := encoder.names_at(order)) != list(document.theta):
        _require(document.theta.keys() == set(names), "theta does not match its terms")
        positions = {name: position for position, name in enumerate(names)}
        order[:] = [positions[name] for name in document.theta]
    return encoder


def _covariance(saved: SavedCovariance, model: Model) -> Covariance:
    shape, back = model.theta.shape, np.argsort(model.encoder.order)
    root, undetermined = np.reshape(saved.root, (*shape, -1)), np.reshape(saved.undetermined, shape)
    return Covariance(root[back], undetermined[back], saved.freedom or math.inf, saved.dispersion)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
