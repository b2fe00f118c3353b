"""Nesterov's accelerated gradient: x = y - rate g(y), then y = x + b (x - the last x).

For y that is v = b v + g and a step along g + b v. With an L1 penalty the first step is proximal, as in
Beck and Teboulle's FISTA, and x is reported, since only it has exact zeros.
"""

import numpy as np

from mlfit.solvers.first_order.descent import descend
from mlfit.solvers.first_order.inertia import Inertia
from mlfit.solvers.run import Job


def solve(job: Job) -> None:
    problem, inertia = job.problem, Inertia(job.settings)
    y = problem.at(np.zeros(problem.size))
    last_x = y.x
    while True:
        x = descend(problem, y.x, y.gradient, inertia.rate)
        trial = problem.at(x + inertia.momentum * (x - last_x))
        if inertia.accepts(y, trial):
            last_x, y = x, trial
            job.monitor.step(y.x if problem.l1 is None else x)
