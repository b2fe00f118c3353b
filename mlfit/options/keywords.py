"""The options as Python's keywords, for type checkers and editors. A test holds them to the table of options."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from mlfit.settings import ArrowTable

Path: TypeAlias = str | PathLike[str]
Data: TypeAlias = Path | ArrowTable | Sequence[Path]
Column: TypeAlias = str | int  # a name, or a position from 1
Columns: TypeAlias = Column | Sequence[Column]
Penalty: TypeAlias = float | Sequence[float] | Literal["auto"]


class _Reading(TypedDict, total=False):
    na: str | float | Sequence[str | float]
    format: str
    delimiter: str
    header: bool
    header_rows: int
    skip_rows: int
    max_rows: int
    no_quotes: bool
    flags: str | Sequence[str]
    decimal: Literal[".", ","]
    encoding: str
    sheet: str | int
    threads: int


class _Training(_Reading, total=False):
    target: Column
    features: Columns
    drop: Columns
    formula: str
    categorical: Columns
    codes: Columns
    reference: Mapping[str, object]
    degree: int
    text: Columns
    ngrams: int
    min_count: int
    absorb: Columns
    offset: Column
    date_format: str
    where: str
    missing: Literal["drop", "mean", "error"]
    weights: Column
    weight_type: Literal["frequency", "precision", "sampling"]
    subsample: float
    l2: Penalty
    l1: Penalty
    standardize: bool
    no_intercept: bool
    test: Path | ArrowTable
    holdout: float
    group: Column
    order: Column
    seed: int
    tol: float
    max_iter: int
    time_limit: float
    momentum: float
    batch_size: int
    sample_ratio: float
    precondition: Literal["none", "scale", "whiten"]
    no_precondition: bool
    gradient: Literal["analytic", "auto", "numeric"]
    solver_option: Mapping[str, object]
    memory: str | int
    cluster: str
    plot: Path
    trace: Path


class _Fit(_Training, total=False):
    save: Path
    cv: int
    errors: str
    level: float
    effects: bool
    method: str
    learning_rate: float


class _Classes(TypedDict, total=False):
    positive: str | float | bool
    link: Literal["logit", "probit", "cloglog"]
    trials: Column
    class_weight: Literal["balanced"]
    loss: str


class _Family(TypedDict, total=False):
    family: str
    power: float
    exposure: Column


class LinearOptions(_Fit, total=False):
    loss: str


class LogisticOptions(_Fit, _Classes, total=False):
    threshold: float | str
    firth: bool


class GlmOptions(_Fit, _Family, total=False):
    pass


class CompareOptions(_Training, _Classes, _Family, total=False):
    task: Literal["linear", "logistic"]
    methods: str | Sequence[str]
    learning_rate: float | Sequence[float]


class PredictOptions(_Reading, total=False):
    keep: Columns
    interval: Literal["confidence", "prediction"]
    level: float
    ignore_target: bool


class EvaluateOptions(_Reading, total=False):
    require: str | Sequence[str]
