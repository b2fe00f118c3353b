"""Keeps the iterates of any method, for a picture of its path."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, cast

from mlfit.arrays import Floats
from mlfit.solvers.methods import Method, find_method
from mlfit.solvers.monitor import Monitor
from mlfit.solvers.run import Job


def keeping_iterates(method: Method, thetas: list[Floats]) -> Method:
    """The same method, which adds each of its iterates to the list."""
    return replace(method, solver="mlfit.solvers.iterates:solve", on_step=thetas.append)


def solve(job: Job) -> None:
    with job.monitor.clock.paused():
        solver = resolve_name(find_method(job.method.name).solver)
    solver(job._replace(monitor=cast(Monitor, _Forwarding(job))))


class _Forwarding:
    def __init__(self, job: Job) -> None:
        self._job = job

    def __getattr__(self, name: str) -> Any:
        return getattr(self._job.monitor, name)

    def step(self, x: Floats, *arguments: Any, **options: Any) -> None:
        with self._job.monitor.clock.paused():
            self._job.method.on_step(self._job.problem.theta(x))
        self._job.monitor.step(x, *arguments, **options)
