"""Polyak's heavy ball: v = b v + g, then a step along v.

The last move is -rate v, so the step is written in that. With an L1 penalty it is then the proximal step
of Ochs, Chen, Brox and Pock's iPiano.
"""

import numpy as np

from mlfit.solvers.first_order.descent import descend
from mlfit.solvers.first_order.inertia import Inertia
from mlfit.solvers.run import Job


def solve(job: Job) -> None:
    problem, inertia = job.problem, Inertia(job.settings)
    previous = point = problem.at(np.zeros(problem.size))
    while True:
        extrapolated = point.x + inertia.momentum * (point.x - previous.x)
        trial = problem.at(descend(problem, extrapolated, point.gradient, inertia.rate))
        if inertia.accepts(point, trial):
            previous, point = point, trial
            job.monitor.step(point.x, point.value)
