"""The table of families. It imports none of them, so that --help can list them without loading NumPy."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlfit.families.family import Family

GLM_FAMILIES = {
    "poisson": "mlfit.families.poisson:Poisson",
    "negative-binomial": "mlfit.families.negative_binomial:NegativeBinomial",
    "gamma": "mlfit.families.gamma:Gamma",
    "tweedie": "mlfit.families.tweedie:Tweedie",
}
FAMILIES = {
    "gaussian": "mlfit.families.gaussian:Gaussian",
    "bernoulli": "mlfit.families.binomial:Bernoulli",
    "binomial": "mlfit.families.binomial:Binomial",
    "multinomial": "mlfit.families.multinomial:Multinomial",
    "scores": "mlfit.families.custom:Scores",
    **GLM_FAMILIES,
}


def family_type(name: str) -> "type[Family]":
    return resolve_name(FAMILIES[name])
