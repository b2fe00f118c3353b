"""Kingma and Ba, "Adam: a method for stochastic optimization" (2015), Algorithm 1.

With no rate given, alpha is chosen and the iterates are averaged as for SGD.
"""

from functools import partial

import numpy as np

from mlfit.arrays import Floats
from mlfit.solvers.first_order.batch_rate import BatchRate
from mlfit.solvers.first_order.batches import Batches
from mlfit.solvers.first_order.schedule import Schedule
from mlfit.solvers.run import Job

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def solve(job: Job) -> None:
    alpha, size, batches = job.settings.learning_rate, job.problem.size, Batches(job)
    rate, schedule = BatchRate(batches.size), Schedule(size, batches.per_pass)
    x: Floats = np.zeros(size)
    m, v = x, x
    for t, batch in enumerate(batches, 1):
        g = batch.gradient(x)
        m = BETA_1 * m + (1 - BETA_1) * g
        v = BETA_2 * v + (1 - BETA_2) * g**2
        root = np.sqrt(v / (1 - BETA_2**t)) + EPSILON
        step = partial(_step, x, m / (1 - BETA_1**t) / root)
        if alpha:
            batches.report(x := step(alpha))
        else:
            x = rate.step(batch, x, step, schedule.rate(rate.highest), metric=root)
            batches.report(schedule.observe(x))


def _step(x: Floats, direction: Floats, alpha: float) -> Floats:
    return x - alpha * direction
