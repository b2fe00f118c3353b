"""Chooses the coordinates in which a problem is solved."""

from mlfit import limits
from mlfit.arrays import Ints
from mlfit.objective.coordinates import Scaled, Whitened
from mlfit.objective.cost_model import hessian_price, pass_work, square_bytes
from mlfit.objective.objective import Objective
from mlfit.objective.problem import Problem
from mlfit.objective.whitening import whiten

_WHITENING_WORTH = 40  # passes
_NEGLIGIBLE_WORK = 2e7  # nanoseconds


def precondition(objective: Objective, order: Ints, for_newton: bool) -> Problem:
    """Whitens when the diagnosis needs that factor or it pays its way, and otherwise scales each column."""
    design, strength = objective.design, objective.penalty.strength
    if strength.is_zero and design.size <= limits.FACTORED:
        design.budget.require(square_bytes(design.size), f"Checking {design.size} coefficients for collinearity")
    elif (
        strength.l1
        or hessian_price(objective, 1) > max(_WHITENING_WORTH, _NEGLIGIBLE_WORK / pass_work(objective))
        # Newton's method has the sample's Hessian to go by, and needs whitening only against rounding.
        or (for_newton and objective.sample is not None and whiten(objective.sample, order).condition < 1e5)
    ):
        return Problem(objective, Scaled.standardising(objective))
    return Problem(objective, Whitened(objective, whiten(objective, order)))
