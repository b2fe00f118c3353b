"""Johnson and Zhang, "Accelerating stochastic gradient descent using predictive variance reduction" (2013).

An epoch is one pass of batches, and its last iterate is the next snapshot. With an L1 penalty the step is
proximal, as in Xiao and Zhang's Prox-SVRG (2014).

On wide data the first epochs keep the rate under 2 / k at update k. Where the curvature is 1, the last iterate is then
a running mean of the batches' optima, with less noise than any one of them.
"""

import math
from functools import partial
from itertools import count, islice

import numpy as np

from mlfit.arrays import Floats
from mlfit.solvers.first_order.batch_rate import BatchRate
from mlfit.solvers.first_order.batches import Batches
from mlfit.solvers.first_order.descent import ROUNDING
from mlfit.solvers.first_order.schedule import OPENING_PASSES
from mlfit.solvers.run import Job


def solve(job: Job) -> None:
    constant, batches = job.settings.learning_rate, Batches(job, by_column=True)
    rate, divisor, stream = BatchRate(batches.size), 1.0, iter(batches)
    x: Floats = np.zeros(job.problem.size)
    lowest = math.inf
    for epoch in count():
        value, gradient = batches.full_gradient(x)
        if constant or value <= lowest + ROUNDING * abs(lowest):
            snapshot, mu, lowest = x.copy(), gradient, value
        else:  # the epoch did harm, so it is made again at half the rate
            x, divisor = snapshot.copy(), 2 * divisor
        is_mean = batches.is_wide and epoch < OPENING_PASSES
        for update, batch in enumerate(islice(stream, batches.per_pass), 1):
            part = batch.part_of(x)
            estimate = batch.gradient_change(batch.part_of(snapshot), part) + batch.part_of(mu) / batch.chances
            step = partial(batch.step, part, estimate)
            highest = min(rate.highest, 2 / update) if is_mean else rate.highest
            batch.put(step(constant) if constant else rate.step(batch, part, step, highest / divisor), x)
            batches.report(x)
