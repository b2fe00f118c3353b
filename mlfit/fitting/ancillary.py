"""Settles what a cost depends on beside theta, such as the negative binomial's alpha, by turns with theta.

Any method can then be run on the settled cost, whose optimum is the joint one.
"""

from mlfit.arrays import Floats
from mlfit.errors import ConvergenceError
from mlfit.fitting.training import Training
from mlfit.inference.estimate import total_at
from mlfit.objective.penalty import Strength
from mlfit.settings import SolverSettings
from mlfit.solvers.methods import AUTO
from mlfit.solvers.run import run_method
from mlfit.solvers.stopping import Status

_MOST_ROUNDS = 100


def settle(training: Training, strength: Strength, start: Floats | None = None) -> tuple[Training, Floats | None]:
    """Also returns a theta to start from."""
    if not training.family.ancillary_names:
        return training, start
    for _ in range(_MOST_ROUNDS):
        reference = training.reference(strength, AUTO.tol, for_newton=True)
        solution = run_method(AUTO, reference, SolverSettings(), start=start)
        if solution.status != Status.CONVERGED:
            return training, None  # the run that follows will say so
        start = solution.theta
        family = training.family.refitted(total_at(training.design.blocks, start))
        if family is training.family:
            return training, start
        training = training._replace(family=family)
    raise ConvergenceError(f"{' and '.join(training.family.ancillary_names)} did not settle in {_MOST_ROUNDS} rounds.")
