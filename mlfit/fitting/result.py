"""What a workflow hands to the report."""

from dataclasses import dataclass
from typing import NamedTuple

from mlfit.arrays import Ints
from mlfit.fitting.picture import Picture
from mlfit.inference.wald import Inference
from mlfit.metrics.sums import Metrics
from mlfit.model.model import Model
from mlfit.notes import Note
from mlfit.objective.penalty import Strength
from mlfit.solvers.run import Solution


class PathPoint(NamedTuple):
    strength: Strength
    score: float


class CrossValidation(NamedTuple):
    folds: int
    strength: Strength
    metrics: Metrics
    score_name: str  # of what the path's scores are, pooled over the folds
    path: list[PathPoint] | None


@dataclass
class Run:
    model: Model
    solution: Solution
    strength: Strength
    positions: Ints  # of the coefficients that this fit has, in the order of the file
    inference: Inference | None
    train: Metrics
    test: Metrics | None
    notes: list[Note]
    workers: int | None
    succeeded: bool
    gap: float | None = None
    cv: CrossValidation | None = None
    picture: Picture | None = None

    @property
    def nonzero(self) -> int:
        """Not counting the intercept."""
        return int((self.model.theta[1:] != 0).sum())


class Failure(NamedTuple):
    """A method that `compare` could not run."""

    method: str
    strength: Strength
    message: str


class Comparison(NamedTuple):
    runs: list[Run | Failure]
    optima: dict[Strength, float | None]
    time_limit: float
    inferred_task: bool

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if isinstance(run, Run)]
