"""Estimates what a cost depends on beside theta: fixed effects, Firth's leverages, or a parameter of the family.

With those fixed, any method can be run on the cost, and its optimum is the joint one.
"""

from mlfit.arrays import Floats
from mlfit.errors import ConvergenceError
from mlfit.fitting.training import Training
from mlfit.inference.estimate import total_at
from mlfit.objective.penalty import Strength
from mlfit.solvers.stopping import Status

_TOLERANCE = 1e-9
_MOST_ROUNDS = 100


def settle(training: Training, strength: Strength, start: Floats | None = None) -> tuple[Training, Floats | None]:
    """Also returns a theta to start from."""
    if training.settings.model.firth:
        from mlfit.fitting.firth import add_leverages

        return add_leverages(training)
    for _ in range(_MOST_ROUNDS):
        if training.fixed_effects:
            from mlfit.fitting.absorb import absorb

            training, start = absorb(training, strength)
        elif training.family.ancillary_names:
            reference = training.reference(strength, _TOLERANCE, for_newton=True)
            optimum = reference.optimum(near=start)
            start = reference.problem.theta(optimum.x) if optimum.status == Status.CONVERGED else None
        if start is None:  # if it did not converge, the run that follows will say so
            return training, None
        family = training.family.refitted(total_at(training.design.blocks, start))
        if family is training.family:
            return training, start
        training = training._replace(family=family)
    raise ConvergenceError(f"{' and '.join(training.family.ancillary_names)} did not settle in {_MOST_ROUNDS} rounds.")
