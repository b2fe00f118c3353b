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
    """Also returns the best theta."""
    observed = training.objective(_NO_PENALTY)
    theta: Floats = np.zeros(observed.shape)
    if (dependence := training.reference(_NO_PENALTY, 1e-9, for_newton=True).problem.dependence) is None:
        raise UsageError(f"--firth needs the information of all the coefficients, and takes at most {limits.FACTORED}.")
    fitted, design = observed.free.copy(), training.design
    fitted[dependence.positions] = False
    training = training._replace(working_loss=Binomial(), observed=design)
    for _ in range(_MOST_ROUNDS):
        influence = Influence(observed.loss, theta, information_root(observed, theta, fitted), weights_are_copies=True)
        blocks = design.blocks.map(partial(_with_leverages, influence)).stored()
        training = training._replace(design=Design(blocks, design.centres, design.name, design.budget))
        reference = training.reference(_NO_PENALTY, 1e-12, for_newton=True)
        before, theta = theta, reference.problem.theta(reference.optimum(near=theta).x)
        if np.abs(theta - before) @ np.sqrt(design.moments.mean_squares) <= _SETTLED * len(theta):
            return training, theta
    raise ConvergenceError(f"Firth's fit did not settle in {_MOST_ROUNDS} rounds.")


def information_root(observed: Objective, theta: Floats, fitted: Mask) -> Floats:
    if (root := information_at(observed, theta, fitted).root) is None:
        raise ConvergenceError("Firth's fit needs the information, and rounding hides it. Look for outlying cells.")
    return root


def _with_leverages(influence: Influence, block: Block) -> Block:
    leverages = np.concatenate([influence.leverages(*band) for band in influence.bands(block)])
    weights = block.weighted(np.ones(block.rows)) + leverages
    return replace(block, target=(block.weighted(block.target) + leverages / 2) / weights, weights=weights)
