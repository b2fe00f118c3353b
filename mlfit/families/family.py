"""A family is a loss, with all that is needed to start it, measure it and predict by it."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats, Ints, Mask, inner
from mlfit.families.loss import Loss
from mlfit.metrics.sums import Sums
from mlfit.notes import Note

R = TypeVar("R")

_NEWTON_STEPS = 100


class Cut(NamedTuple):
    """The threshold above which a row is positive. The score decides, since a probability near 1 has too few digits."""

    probability: float
    score: float


class Rows(NamedTuple):
    """Some scored rows. With trials, y is a proportion."""

    z: Floats
    y: Floats
    copies: Floats  # the user's weights
    trials: Floats | None = None

    @staticmethod
    def counted(z: Floats, y: Floats, copies: Floats | None, trials: Floats | None = None) -> "Rows":
        """Without those that have no target, or weigh nothing."""
        rows = Rows(z, y, np.ones(len(y)) if copies is None else copies, trials)
        if (counts := ~np.isnan(y) & (rows.weights > 0)).all():
            return rows
        return Rows(z[counts], y[counts], rows.copies[counts], None if trials is None else trials[counts])

    @property
    def weights(self) -> Floats:
        return self.copies if self.trials is None else self.copies * self.trials


class Total(Protocol):
    """Sums a function over all the training rows. The function may run in another process."""

    def __call__(self, function: Callable[[Rows], R], /) -> R: ...


class Labels(NamedTuple):
    """A column of predicted classes."""

    codes: Ints
    names: tuple[str, ...]


class Family(Loss):
    name: ClassVar[str]  # in the table of families
    task: ClassVar[str] = "glm"
    title: str
    parameter_names: ClassVar[tuple[str, ...]] = ()  # the constructor's, which are saved with a model
    valid_targets = "a number"
    has_dispersion = False  # that is estimated from the residuals, so that coefficients have t and not z
    checks_dispersion = False  # that is taken as 1, but that the residuals could contradict
    ancillary_names: ClassVar[tuple[str, ...]] = ()  # the parameters that are estimated beside theta
    ratio_name: str | None = None  # of exp(theta), where that has a meaning
    score_name = "deviance"  # of the metric by which --cv chooses
    classes: tuple[str, ...] = ()
    score_labels: tuple[str, ...] = ()  # of the columns of a theta that has several
    takes: frozenset[str] = frozenset({"offset"})  # the options that only some families take

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.parameter_names}

    def subject(self, target: str) -> str:
        """What the report says is being predicted."""
        return target

    def is_valid(self, y: Floats) -> Mask:
        return np.ones(len(y), bool)

    @abstractmethod
    def mean(self, z: Floats) -> Floats: ...

    @abstractmethod
    def mean_slope(self, z: Floats) -> Floats:
        """The derivative of the mean in z. With several scores, a matrix for each row: by mean, then by score."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    def start(self, total: Total) -> float:
        """The intercept that solvers start from. `total` scores the rows by their offsets alone."""
        return 0.0

    def refitted(self, total: Total) -> "Family":
        """With the ancillary parameters that are likeliest at these scores; itself once they have settled."""
        return self

    def predict(self, z: Floats) -> dict[str, Floats | Labels]:
        return {"prediction": self.mean(z)}

    def sql_mean(self, query: sql.Query, z: str) -> str:
        raise sql.InexpressibleError

    def sql_predict(self, query: sql.Query, scores: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
        """The columns of `predict`, from the names of the scores and each class as SQL writes it."""
        return {"prediction": self.sql_mean(query, *scores)}

    def with_cut(self, cut: Cut) -> "Family":
        """For a family that takes --threshold."""
        raise NotImplementedError

    @abstractmethod
    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums: ...

    def held_out_loss(self, rows: Rows) -> float:
        """Summed over the rows. Its mean is comparable between fits, and gives the `score`."""
        return inner(rows.weights, self.values(rows.z, rows.y))

    def score(self, mean_loss: float) -> float:
        """The metric that `score_name` names."""
        return 2 * mean_loss

    def null_deviance(self, total: Total) -> float:
        """With only an intercept, beside the offsets that `total` scores the rows by."""
        weight, targets, offsets, extremes = total(_null_sums)
        shift = float(self.link(np.array(targets / weight))) - offsets / weight
        if min(extremes) == max(extremes):  # the best constant mean is the targets'
            return 2 * total(lambda rows: inner(rows.weights, self.values(rows.z + shift, rows.y)))

        def at(shift: float) -> tuple[float, float, float]:
            def sums(rows: Rows) -> tuple[float, float, float]:
                values, slopes = self.values_and_slopes(rows.z + shift, rows.y)
                curvature = self.curvature(rows.z + shift, rows.y, rows.weights).diagonal().sum()
                return inner(rows.weights, values), inner(rows.weights, slopes), float(curvature)

            return total(sums)

        loss, slope, curvature = at(shift)
        step = -slope / (curvature or math.inf)
        for _ in range(_NEWTON_STEPS):
            if not -slope * step > np.finfo(float).eps * loss:
                break
            if (trial := at(shift + step))[0] <= loss:
                shift, (loss, slope, curvature) = shift + step, trial
                step = -slope / (curvature or math.inf)
            else:
                step /= 2
        return 2 * loss

    def log_likelihood(self, total: Total, deviance: float, weights_are_copies: bool) -> float:
        """As R's glm has it, which takes weights as copies and the mean deviance as any dispersion."""
        dispersion = deviance / total(lambda rows: float(rows.copies.sum())) if self.has_dispersion else 1.0
        best = total(lambda rows: inner(rows.copies, self.saturated_log_likelihood(rows, dispersion)))
        return best - deviance / (2 * dispersion)

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        """Each row's log density, were its mean its target. NaN where there is no closed form."""
        return np.full(len(rows.y), np.nan)

    def dispersion_notes(self, pearson: float, freedom: float) -> list[Note]:
        """On whether the residuals are as large as the family supposes. `pearson` is their sum of squares."""
        return []


def _null_sums(rows: Rows) -> tuple[float, float, float, list[float]]:
    extremes = [rows.z.min(), rows.z.max()] if len(rows.z) else []
    return rows.weights.sum(), inner(rows.weights, rows.y), inner(rows.weights, rows.z), extremes
