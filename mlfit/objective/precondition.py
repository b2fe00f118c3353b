"""Chooses the coordinates in which a problem is solved."""

import numpy as np

from mlfit import limits
from mlfit.arrays import Ints
from mlfit.objective.coordinates import Whitened
from mlfit.objective.cost_model import hessian_passes, pass_work, square_bytes
from mlfit.objective.objective import Objective
from mlfit.objective.problem import Problem
from mlfit.objective.scaling import standardising
from mlfit.objective.whitening import Whitening, find_dependence, whiten

_WHITENING_WORTH = 40  # passes: about what conjugate gradients spend on correlated columns without it
_NEGLIGIBLE_WORK = 2e7  # nanoseconds, a tenth of the time that the imports take
_WELL_CONDITIONED = 1e5  # a Hessian formed from such columns keeps six digits


def precondition(objective: Objective, order: Ints, for_newton: bool) -> Problem:
    """Whitens when the diagnosis needs that factor or it saves passes, and otherwise scales each column."""
    design, strength = objective.design, objective.penalty.strength
    if strength.is_zero and design.size <= limits.FACTORED:
        design.budget.require(square_bytes(design.size), f"Checking {design.size} coefficients for collinearity")
        return _unpenalised(objective, order)
    if (
        strength.l1
        or hessian_passes(objective, 1) > max(_WHITENING_WORTH, _NEGLIGIBLE_WORK / pass_work(objective))
        # Newton's method has the sample's Hessian to go by, and needs whitening only against rounding.
        or (for_newton and objective.sample and whiten(objective.sample, order).condition < _WELL_CONDITIONED)
    ):
        return Problem(objective, standardising(objective))
    whitening = whiten(objective, order)
    is_sound = _is_sound(objective, whitening)
    return Problem(objective, Whitened(objective, whitening) if is_sound else standardising(objective))


def _unpenalised(objective: Objective, order: Ints) -> Problem:
    whitening = whiten(objective, order)
    if _is_sound(objective, whitening):
        return Problem(objective, Whitened(objective, whitening), whitening.dependence)
    dependence = find_dependence(objective.design.equilibrated(), order[objective.free[order]])
    is_confirmed = np.array_equal(dependence.positions, whitening.dependence.positions)
    if is_confirmed and not whitening.is_delicate and not objective.design.outliers.exist:
        return Problem(objective, Whitened(objective, whitening), dependence)
    return Problem(objective, standardising(objective, held=dependence.positions), dependence)


def _is_sound(objective: Objective, whitening: Whitening) -> bool:
    """A few rows that outweigh the rest can make columns look dependent. And whitening mixes the columns by
    the sizes of those rows, which rounds away the others once a curved loss has let the few go flat."""
    design = objective.design
    if design.outliers.exist and not objective.loss.is_quadratic:
        return False
    return not (design.is_uneven and (whitening.is_delicate or len(whitening.dependence.positions)))
