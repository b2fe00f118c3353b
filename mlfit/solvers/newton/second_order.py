"""The methods `newton` and `auto`."""

from mlfit.arrays import Floats
from mlfit.solvers.newton.iteration import choose_stepper, head_start
from mlfit.solvers.newton.model import Stepper
from mlfit.solvers.newton.newton_step import SmoothStepper
from mlfit.solvers.newton.search import search
from mlfit.solvers.run import Job


def solve_textbook(job: Job) -> None:
    """From zero, with a new Hessian at every step, and whole steps wherever they lower the cost."""
    _follow(job, job.monitor.x, SmoothStepper(job.problem, always_factor=True), stretches=False)


def solve_fastest(job: Job) -> None:
    problem = job.problem
    x = head_start(problem) if job.start is None else problem.locate(job.start)
    if x is not None:
        job.monitor.step(x, problem.at(x).value, certifies_itself=True)
    _follow(job, job.monitor.x if x is None else x, choose_stepper(problem), stretches=True)


def _follow(job: Job, x: Floats, stepper: Stepper, stretches: bool) -> None:
    for point, floor, has_moved in search(job.problem, x, job.tol, stepper, stretches):
        if floor is not None:
            job.monitor.certify(point.x, point.value, floor, has_moved)
        job.monitor.step(point.x, point.value, certifies_itself=True)
