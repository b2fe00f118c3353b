"""Runs a method in the coordinates, and with the derivatives, that the settings ask for."""

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import UsageError
from mlfit.fitting.training import Training
from mlfit.matrices.block import with_intercept
from mlfit.objective.coordinates import Coordinates, Scaled, Whitened
from mlfit.objective.cost_model import square_bytes
from mlfit.objective.objective import Objective
from mlfit.objective.whitening import whiten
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
    coordinates: Coordinates | None = None,
    keeps_iterates: bool = False,
) -> Solution:
    coordinates = coordinates or choose_coordinates(method, training, reference, settings)[1]
    loss = training.loss_to_solve()
    return run_method(
        method,
        reference,
        settings,
        loss=loss,
        keeps_trace=keeps_trace,
        keeps_iterates=keeps_iterates,
        start=start,
        coordinates=coordinates,
    )


def choose_coordinates(
    method: Method, training: Training, reference: Reference, settings: SolverSettings
) -> tuple[str, Coordinates]:
    """With their name. Newton's path is the same in any, so it keeps those in which it rounds least."""
    usual = reference.problem.coordinates
    usual_name = "whiten" if isinstance(usual, Whitened) else "scale"
    # The usual scales allow for the loss and the penalty, but a given rate means a step on standardised columns.
    name = settings.precondition or (usual_name if settings.learning_rate else None)
    if method.is_newton or name is None or name == usual_name == "whiten":
        return usual_name, usual
    return name, named_coordinates(name, training, reference.problem.objective)


def named_coordinates(name: str, training: Training, objective: Objective) -> Coordinates:
    if name == "none":
        return Scaled.raw(objective)
    if name == "scale":
        return _standardised(objective)
    if (size := objective.design.size) > limits.FACTORED:
        raise UsageError(f"--precondition whiten takes at most {limits.FACTORED} columns, not {size}. Use scale.")
    objective.design.budget.require(square_bytes(size), f"Whitening {size} columns")
    return Whitened(objective, whiten(objective, training.encoder.order))


def _standardised(objective: Objective) -> Scaled:
    """x is the theta of columns with mean 0 and variance 1. With no intercept to take up their means they
    are not centred, and have a mean square of 1."""
    moments, has_intercept = objective.design.moments, objective.free[0]
    spreads = moments.spreads(has_intercept)
    scales = np.where(objective.free & (spreads > 0), spreads, np.inf) ** -0.5
    return Scaled(scales, with_intercept(0.0, moments.means[1:] * has_intercept), 1.0)
