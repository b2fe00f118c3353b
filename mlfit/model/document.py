"""The structure of the model file, against which msgspec validates one. docs/model-file.md describes it."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target

FORMAT = "mlfit-model"
VERSION = 2

Count: TypeAlias = Annotated[int, Meta(ge=0)]
Coefficient: TypeAlias = float | list[float]  # a list has one for each of the family's scores
Uncertainty: TypeAlias = float | list[float | None] | None


class Header(Struct):
    format: Any = None
    version: Any = None


class FileOptions(Struct):
    format: str | None = None
    delimiter: Annotated[str, Meta(pattern=r"^[\x01-\x7f]\Z")] | None = None
    header: bool | None = None
    header_rows: Count | None = None
    skip_rows: Count | None = None
    no_quotes: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | None = None
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(error) from None


class Reading(Struct):
    columns: tuple[str, ...]
    has_header: bool
    decimal: Literal[".", ","]
    options: FileOptions
    is_libsvm: bool = False
    units: tuple[tuple[str, str], ...] = ()


class SavedFamily(Struct):
    name: str
    parameters: dict[str, str | float]


class SavedSummary(Struct):
    l1: float
    l2: float
    metrics: dict[str, float | None]
    statistics: dict[str, float | None]
    weight_type: str | None
    errors: str | None
    std_error: dict[str, Uncertainty] | None
    p_value: dict[str, Uncertainty] | None
    firth: bool


class SavedCovariance(Struct):
    root: list[list[float]]  # a row for each value of theta, in the file's order
    undetermined: list[bool]
    freedom: Annotated[float, Meta(gt=0)] | None
    dispersion: Annotated[float, Meta(ge=0)]


class Document(Struct):
    format: str
    version: int
    written_by: str
    family: SavedFamily
    loss: str | None
    target: Target
    columns: Schema
    reading: Reading
    has_intercept: bool
    means: dict[str, float]
    terms: list[dict[str, Any]]
    theta: dict[str, Coefficient]
    summary: SavedSummary | None = None
    covariance: SavedCovariance | None = None
