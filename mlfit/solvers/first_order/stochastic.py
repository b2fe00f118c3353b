"""Stochastic gradient descent: x = x - rate g, with the gradient of one batch."""

from functools import partial

import numpy as np

from mlfit.arrays import Floats
from mlfit.solvers.first_order.batch_rate import BatchRate
from mlfit.solvers.first_order.batches import Batches
from mlfit.solvers.first_order.schedule import Schedule
from mlfit.solvers.first_order.truncation import Truncation
from mlfit.solvers.run import Job


def solve(job: Job) -> None:
    batches = Batches(job, by_column=True)
    x: Floats = np.zeros(job.problem.size)
    if rate := job.settings.learning_rate:
        for batch in batches:
            x = batch.step(x, batch.gradient(x), rate)
            batches.report(x)
    else:
        _solve_averaged(batches, x, has_l1=job.problem.l1 is not None)


def _solve_averaged(batches: Batches, x: Floats, has_l1: bool) -> None:
    schedule = Schedule(len(x), batches.per_pass, batches.stride, has_l1, batches.is_wide)
    rate = BatchRate(batches.size)
    truncation = Truncation(len(x), batches.per_pass) if has_l1 else None
    for batch in batches:
        part = batch.part_of(x)
        step = partial(truncation.step, batch) if truncation else batch.step
        step_at = partial(step, part, batch.gradient(part))
        batch.put(rate.step(batch, part, step_at, schedule.rate(rate.highest)), x)
        if truncation:
            truncation.keep(batch)
        batches.report(schedule.observe(x))
