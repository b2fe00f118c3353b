"""What a fit or a comparison hands to the report."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mlfit.arrays import Floats, Ints
from mlfit.fitting.cost_surface import CostSurface
from mlfit.fitting.effects import Effect
from mlfit.fitting.picture import Picture
from mlfit.inference.infer import Inference
from mlfit.metrics.sums import Metrics, Sums
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.objective.penalty import Strength
from mlfit.settings import Settings
from mlfit.solvers.run import Solution


class PathPoint(NamedTuple):
    strength: Strength
    score: float


class CrossValidation(NamedTuple):
    folds: int
    strength: Strength
    score_name: str  # of the path's scores, which are pooled over the folds
    path: list[PathPoint] | None


class Setup(NamedTuple):
    """The coordinates and the step that a run used."""

    precondition: str = "none"  # or scale or whiten
    seconds: float = 0.0  # spent on those coordinates. The solution's seconds include them
    learning_rate: float | None = None
    step_rule: str = ""


@dataclass
class Run:
    model: Model
    solution: Solution
    strength: Strength
    positions: Ints  # of the coefficients that this fit has, in the order in which they are shown
    inference: Inference
    sums: dict[str, Sums]  # of train, and of any cv and test
    notes: list[Note]
    settings: Settings
    workers: int | None
    succeeded: bool
    setup: Setup = field(default_factory=Setup)
    gap: float | None = None
    iterates: Floats | None = None  # in the coordinates of a comparison's contours
    cv: CrossValidation | None = None
    effects: dict[str, Effect] | None = None
    pictures: list[Picture] = field(default_factory=list)

    @cached_property
    def metrics(self) -> dict[str, Metrics]:
        return {rows: self.sums[rows].metrics() for rows in ("train", "cv", "test") if rows in self.sums}

    @property
    def nonzero(self) -> int:
        """Not counting the intercept."""
        return int((self.model.theta[1:] != 0).sum())

    @property
    def references(self) -> dict[str, str]:
        return self.model.encoder.references() if self.strength.is_zero else {}


class Failure(NamedTuple):
    """A method that `compare` could not run."""

    method: str
    strength: Strength
    setup: Setup
    message: str


class Comparison(NamedTuple):
    runs: list[Run | Failure]
    surfaces: dict[Strength, CostSurface]
    precondition: str
    time_limit: float
    inferred_task: bool

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if isinstance(run, Run)]

    @property
    def notes(self) -> list[Note]:
        notes = [note for run in self.finished for note in run.notes if note.kind != "no-inference"]
        return list(
            dict.fromkeys(notes + [Note("failed", run.message) for run in self.runs if isinstance(run, Failure)])
        )
