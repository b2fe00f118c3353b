"""Firth's penalised logistic fit: the likelihood times the root of the determinant of the information.

Its optimum is the plain one of the same rows with half of each one's leverage added to its successes, and half to its
failures (Heinze and Schemper, 2002). The leverages depend on theta, so the two are found by turns.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Mask
from mlfit.errors import ConvergenceError, UsageError
from mlfit.families.binomial import Binomial
from mlfit.fitting.training import Training
from mlfit.inference.diagnosis import diagnose
from mlfit.inference.information import information_at
from mlfit.inference.sandwich import Influence
from mlfit.matrices.block import Block
from mlfit.objective.design import Design
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Strength

_NO_PENALTY = Strength(0.0, 0.0)
_SETTLED = 1e-8  # in the scores, each of which is a logarithm of odds
_MOST_ROUNDS = 1000


def add_leverages(training: Training) -> tuple[Training, Floats]:
    """Also returns the best theta. A row of high leverage can give the penalised likelihood a second maximum near
    zero, so the plain fit is a start too, where it is finite."""
    plain = training.reference(_NO_PENALTY, 1e-9, for_newton=True)
    observed, dependence = plain.problem.objective, plain.problem.dependence
    if dependence is None:
        raise UsageError(f"--firth needs the information of all the coefficients, and takes at most {limits.FACTORED}.")
    fitted = observed.free.copy()
    fitted[dependence.positions] = False
    starts: list[Floats] = [np.zeros(observed.shape)]
    if (flat := diagnose(plain).undetermined) is not None and not flat.any():
        starts.append(plain.problem.theta(plain.optimum().x))

    def penalised_cost(theta: Floats) -> float:
        half_log_determinant = np.linalg.slogdet(_information_root(observed, theta, fitted)[fitted])[1]
        return observed.design.weight * observed.cost(theta) + half_log_determinant

    optima = [_by_turns(training, observed, fitted, start) for start in starts]
    return min(optima, key=lambda optimum: penalised_cost(optimum[1])) if len(optima) > 1 else optima[0]


def _by_turns(training: Training, observed: Objective, fitted: Mask, theta: Floats) -> tuple[Training, Floats]:
    design = training.design
    training = training._replace(working_loss=Binomial(), observed=design)
    for _ in range(_MOST_ROUNDS):
        influence = Influence(observed.loss, theta, _information_root(observed, theta, fitted), weights_are_copies=True)
        blocks = design.blocks.map(partial(_with_leverages, influence)).stored()
        training = training._replace(design=Design(blocks, design.centres, design.name, design.budget))
        reference = training.reference(_NO_PENALTY, 1e-12, for_newton=True)
        before, theta = theta, reference.problem.theta(reference.optimum(near=theta).x)
        if np.abs(theta - before) @ np.sqrt(design.moments.mean_squares) <= _SETTLED * len(theta):
            return training, theta
    raise ConvergenceError(f"Firth's fit did not settle in {_MOST_ROUNDS} rounds.")


def _information_root(observed: Objective, theta: Floats, fitted: Mask) -> Floats:
    if (root := information_at(observed, theta, fitted).root) is None:
        raise ConvergenceError("Firth's fit needs the information, and rounding hides it. Look for outlying cells.")
    return root


def _with_leverages(influence: Influence, block: Block) -> Block:
    leverages = np.concatenate([influence.leverages(*band) for band in influence.bands(block)])
    leverages[leverages < 1 / limits.LARGEST_VALUE] = 0  # no target may be smaller
    weights = block.weighted(np.ones(block.rows)) + leverages
    return replace(block, target=(block.weighted(block.target) + leverages / 2) / weights, weights=weights)
