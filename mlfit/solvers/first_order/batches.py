"""What the stochastic methods share: their batches, and when the monitor examines them."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from mlfit import limits, progress
from mlfit.arrays import Floats
from mlfit.objective.batch import Batch
from mlfit.objective.coordinates import Scaled
from mlfit.objective.problem import Problem
from mlfit.objective.sampling import Sampling
from mlfit.solvers.run import Job

if TYPE_CHECKING:
    from mlfit.objective.sparse_batch import SparseColumns

_UPDATES_PER_PASS = 128
_SMALLEST, _LARGEST = 16, 4096  # rows: below, an update's time is all overhead, and above, none of it is
_EARLY_TESTS, _ROWS_BETWEEN_TESTS = 4, 100_000  # during the first pass, which may be more than tall data needs
_SPARSE_SHARE = 0.25  # of the columns. Past it, picking them out costs more than it saves


class Batches:
    """Endless. A method that moves each coefficient by its own gradient alone says so with `by_column`.

    Then, unless a rate is given, a batch of wide data moves only the columns that it holds. The method's x
    has an intercept of its own there, which `report` and `full_gradient` allow for.
    """

    def __init__(self, job: Job, by_column: bool = False) -> None:
        settings, problem, rows = job.settings, job.problem, job.problem.objective.design.rows
        if settings.sample_ratio:
            self.size = max(1, round(settings.sample_ratio * rows))
        else:
            self.size = min(settings.batch_size or min(max(rows // _UPDATES_PER_PASS, _SMALLEST), _LARGEST), rows)
        progress.log.info("%s: batches of %d rows", job.method.name, self.size)
        self.per_pass = math.ceil(rows / self.size)
        self._early_interval = max(self.per_pass // _EARLY_TESTS, math.ceil(_ROWS_BETWEEN_TESTS / self.size))
        self._job, self._sampling = job, Sampling(self.size, bool(settings.sample_ratio), settings.seed)
        self.is_wide = problem.shape[0] > limits.FACTORED
        self._reported = job.monitor.x
        self._columns: SparseColumns | None = None
        self._l2: Floats | None = None
        if by_column and isinstance(problem.coordinates, Scaled) and not settings.learning_rate:
            self._separate_columns(problem, problem.coordinates)

    def _separate_columns(self, problem: Problem, scaled: Scaled) -> None:
        self._l2 = problem.l2
        if self.is_wide:
            with self._job.monitor.clock.paused():
                from mlfit.objective.sparse_batch import SparseColumns
            columns = SparseColumns(problem, scaled, self._sampling)
            self._columns = columns if columns.share_held < _SPARSE_SHARE else None

    @property
    def stride(self) -> int:
        """In how many updates the batches move as many coefficients as x has. Work on all of x waits that long."""
        return math.ceil(1 / self._columns.share_held) if self._columns else 1

    def __iter__(self) -> Iterator[Batch]:
        problem = self._job.problem
        make = self._columns.batch if self._columns else partial(Batch, problem, l2=self._l2)
        return map(make, self._sampling.draw(problem.objective.design))

    def full_gradient(self, x: Floats) -> tuple[float, Floats]:
        """With the value, first."""
        point = self._job.problem.at(self._in_problem(x))
        return point.value, self._columns.from_problem(point.gradient) if self._columns else point.gradient

    def report(self, x: Floats) -> None:
        """After each update. x may change afterwards."""
        monitor, update = self._job.monitor, self._job.monitor.iterations + 1
        is_due = update % self.per_pass == 0 or (update < self.per_pass and update % self._early_interval == 0)
        if is_due or monitor.trace or update % self.stride == 0 or update == self._job.settings.max_iter:
            with monitor.clock.paused():
                self._reported = self._in_problem(x)
        monitor.step(self._reported, examine=is_due)

    def _in_problem(self, x: Floats) -> Floats:
        return self._columns.to_problem(x) if self._columns else x.copy()
