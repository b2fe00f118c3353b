"""What the user asked for. Each field has the name of its option; None means not given."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias


class ArrowTable(Protocol):
    """pandas, polars, pyarrow and DuckDB all have this."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Input: TypeAlias = str | ArrowTable
Task: TypeAlias = Literal["linear", "logistic"]
Strengths: TypeAlias = tuple[float, ...] | Literal["auto"]

STANDARD_INPUT = "-"


def flag(field: str) -> str:
    return f"--{field.replace('_', '-')}"


class FileSettings(NamedTuple):
    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | None = None
    header_rows: int | None = None
    max_rows: int | None = None
    no_quotes: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value not in (None, ())}

    def overridden_by(self, other: "FileSettings") -> "FileSettings":
        return self._replace(**other.given)

    def without(self, other: "FileSettings") -> "FileSettings":
        return FileSettings(**{name: value for name, value in self.given.items() if name not in other.given})


class DataSettings(NamedTuple):
    train: tuple[str, ...]
    test: str | None
    holdout: float | None
    target: str | None
    features: tuple[str, ...]
    drop: tuple[str, ...]
    categorical: tuple[str, ...]
    weights: str | None
    class_weight: str | None
    positive: str | None
    degree: int
    missing: str
    subsample: float | None
    seed: int


class ModelSettings(NamedTuple):
    l2: Strengths
    l1: Strengths
    standardize: bool
    cv: int | None
    no_intercept: bool
    loss: str | None

    @property
    def has_l1(self) -> bool:
        return self.l1 == "auto" or any(self.l1)

    @property
    def searches(self) -> bool:
        return any(strengths == "auto" or len(strengths) > 1 for strengths in (self.l1, self.l2))


class SolverSettings(NamedTuple):
    tol: float | None
    max_iter: int | None
    time_limit: float | None
    learning_rate: float | None
    batch_size: int | None
    sample_ratio: float | None
    no_precondition: bool
    gradient: str | None
    solver_option: Mapping[str, object]
    seed: int


class ScaleSettings(NamedTuple):
    threads: int | None = None
    memory: int | None = None
    cluster: str | None = None


class Settings(NamedTuple):
    data: DataSettings
    file: FileSettings
    model: ModelSettings
    solver: SolverSettings
    scale: ScaleSettings
    records_curve: bool
