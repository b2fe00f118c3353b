"""What the user asked for. Each field has the name of its option; None means not given."""

from typing import Any, Literal, NamedTuple, Protocol, TypeAlias


class ArrowTable(Protocol):
    """pandas, polars, pyarrow and DuckDB all have this."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Input: TypeAlias = str | ArrowTable
Task: TypeAlias = Literal["linear", "logistic", "glm"]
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
    flags: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value not in (None, ())}

    def overridden_by(self, other: "FileSettings") -> "FileSettings":
        return self._replace(**other.given)

    def without(self, other: "FileSettings") -> "FileSettings":
        return FileSettings(**{name: value for name, value in self.given.items() if name not in other.given})


class Errors(NamedTuple):
    kind: Literal["classic", "robust", "hc3", "cluster"]
    clusters: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"cluster:{','.join(self.clusters)}" if self.clusters else self.kind


class Threshold(NamedTuple):
    rule: Literal["fixed", "f1", "recall", "precision"]
    value: float = 0.0


class DataSettings(NamedTuple):
    train: tuple[Input, ...]
    test: Input | None = None
    holdout: float | None = None
    target: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    degree: int = 1
    formula: str | None = None
    reference: tuple[tuple[str, str], ...] = ()
    where: str | None = None
    date_format: str | None = None
    text: tuple[str, ...] = ()
    ngrams: int | None = None
    min_count: int | None = None
    absorb: tuple[str, ...] = ()
    weights: str | None = None
    weight_type: Literal["frequency", "precision", "sampling"] | None = None
    offset: str | None = None
    exposure: str | None = None
    trials: str | None = None
    class_weight: str | None = None
    positive: str | None = None
    missing: str = "drop"
    subsample: float | None = None
    group: str | None = None
    order: str | None = None
    errors: Errors | None = None  # for the columns of clusters
    seed: int = 0


class ModelSettings(NamedTuple):
    task: Task | None = None
    family: str | None = None
    link: str | None = None
    power: float | None = None
    loss: str | None = None
    firth: bool = False
    l2: Strengths = (0.0,)
    l1: Strengths = (0.0,)
    standardize: bool = False
    no_intercept: bool = False
    cv: int | None = None
    threshold: Threshold | None = None

    @property
    def has_l1(self) -> bool:
        return self.l1 == "auto" or any(self.l1)

    @property
    def has_penalty(self) -> bool:
        return self.has_l1 or self.l2 == "auto" or any(self.l2)

    @property
    def searches(self) -> bool:
        return any(strengths == "auto" or len(strengths) > 1 for strengths in (self.l1, self.l2))


class InferenceSettings(NamedTuple):
    errors: Errors | None = None
    level: float = 0.95
    effects: bool = False


class SolverSettings(NamedTuple):
    method: str = "auto"
    methods: str | None = None
    tol: float | None = None
    max_iter: int | None = None
    time_limit: float | None = None
    learning_rate: float | None = None
    learning_rates: tuple[float, ...] = ()  # compare's, each of which is the learning rate of some runs
    momentum: float | None = None
    batch_size: int | None = None
    sample_ratio: float | None = None
    precondition: Literal["none", "scale", "whiten"] | None = None
    gradient: str | None = None
    solver_option: tuple[tuple[str, object], ...] = ()
    seed: int = 0


class ScaleSettings(NamedTuple):
    threads: int | None = None
    memory: int | None = None
    cluster: str | None = None


class Settings(NamedTuple):
    data: DataSettings
    file: FileSettings
    model: ModelSettings
    inference: InferenceSettings
    solver: SolverSettings
    scale: ScaleSettings
    trace: str | None = None
    plot: str | None = None

    @property
    def records_curve(self) -> bool:
        return bool(self.trace or self.plot)

    @property
    def draws_picture(self) -> bool:
        return self.plot not in (None, "-")


class Requirement(NamedTuple):
    text: str
    metric: str
    comparison: str
    bound: float


class PredictSettings(NamedTuple):
    data: tuple[Input, ...]
    file: FileSettings
    scale: ScaleSettings
    keep: tuple[str, ...] = ()
    ignore_target: bool = False
    interval: Literal["confidence", "prediction"] | None = None
    level: float = 0.95
    require: tuple[Requirement, ...] = ()
