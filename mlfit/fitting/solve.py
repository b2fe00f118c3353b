"""Runs a method in the coordinates, and with the derivatives, that the settings ask for."""

from mlfit.arrays import Floats
from mlfit.fitting.training import Training
from mlfit.objective.coordinates import Scaled
from mlfit.settings import SolverSettings
from mlfit.solvers.methods import Method
from mlfit.solvers.reference import Reference
from mlfit.solvers.run import Solution, run_method


def solve(
    method: Method,
    training: Training,
    reference: Reference,
    settings: SolverSettings,
    keeps_trace: bool = False,
    start: Floats | None = None,
) -> Solution:
    # Newton's path is the same in any coordinates, so it keeps those in which it rounds least.
    is_raw = settings.precondition == "none" and not method.is_newton
    coordinates = Scaled.raw(reference.problem.objective) if is_raw else None
    loss = training.loss_to_solve()
    return run_method(
        method, reference, settings, loss=loss, keeps_trace=keeps_trace, start=start, coordinates=coordinates
    )
