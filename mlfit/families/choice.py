"""Chooses the family."""

from mlfit.families.binomial import Bernoulli
from mlfit.families.family import Family
from mlfit.families.gaussian import Gaussian
from mlfit.families.multinomial import Multinomial


def family_for(classes: tuple[str, ...]) -> Family:
    return Gaussian() if not classes else Bernoulli(classes) if len(classes) == 2 else Multinomial(classes)
