"""--absorb: turns a training problem into one from which the fixed effects are gone."""

from functools import partial

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.errors import ConvergenceError
from mlfit.execution.local import LocalSource
from mlfit.execution.threads import Threads
from mlfit.families.gaussian import Gaussian
from mlfit.fitting.training import Training
from mlfit.matrices.block import Block
from mlfit.matrices.matrix import Dense
from mlfit.objective.design import Design
from mlfit.objective.objective import Objective
from mlfit.objective.penalty import Penalty, Strength
from mlfit.objective.precondition import precondition
from mlfit.solvers.reference import Reference
from mlfit.solvers.stopping import Status

_FLAT = 1e-14  # of the largest eigenvalue of a scaled Hessian, and so only rounding


def absorb(training: Training, strength: Strength) -> tuple[Training, Floats]:
    """Also returns the best theta."""
    fixed, penalty = training.fixed_effects, training.penalty(strength)
    assert fixed is not None
    fixed = fixed.fitted(training.family, training.encoder, penalty, partial(_minimise, fixed.design, penalty))
    return training._replace(design=fixed.projected(), fixed_effects=fixed), fixed.optimum.point.theta


def _minimise(like: Design, penalty: Penalty, hessian: Floats, gradient: Floats, theta: Floats, free: Mask) -> Floats:
    """A penalised quadratic is least squares on the rows of a root of its Hessian, which the usual solver takes."""
    chosen = np.flatnonzero(free[1:])
    square, slopes = hessian[np.ix_(chosen, chosen)], gradient[chosen]
    scales = np.sqrt(square.diagonal().clip(min=np.finfo(float).tiny))
    curvatures, axes = np.linalg.eigh(square / scales / scales[:, None])
    is_curved = curvatures > _FLAT * curvatures.max(initial=0)
    if not is_curved.any():
        return theta * free
    roots, axes = np.sqrt(curvatures[is_curved]), axes[:, is_curved]
    columns = np.zeros((len(gradient), len(roots)))
    columns[chosen] = scales[:, None] * axes * roots
    target = theta[1:] @ columns - (slopes / scales) @ axes / roots
    block = Block(Dense(columns * len(roots) ** 0.5), target * len(roots) ** 0.5)
    design = Design(
        LocalSource([lambda: block], Threads(1), like.budget), np.zeros(len(gradient)), like.name, like.budget
    )
    reference = Reference(precondition(Objective(design, Gaussian(), penalty, free), np.arange(len(free)), True), 1e-12)
    if (optimum := reference.optimum()).status != Status.CONVERGED:
        raise ConvergenceError("Theta did not converge beside the absorbed effects. Try --l2.")
    return reference.problem.theta(optimum.x)
