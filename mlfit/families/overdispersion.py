"""Counts often vary more than their family allows, and its standard errors are then too small."""

from mlfit.notes import Note

_LEAST_RATIO = 1.2  # below this, standard errors are under a tenth too small
_SIGNIFICANCE = 1e-3


def overdispersion_notes(pearson: float, freedom: float, family: str, remedy: str) -> list[Note]:
    from scipy.special import chdtrc

    if freedom <= 0 or pearson < _LEAST_RATIO * freedom or chdtrc(freedom, pearson) > _SIGNIFICANCE:
        return []
    ratio = pearson / freedom
    message = (
        f"The variance is {ratio:.3g} times what {family} supposes, so classic standard errors are about "
        f"{ratio**0.5:.2g} times too small. Use {remedy}."
    )
    return [Note("overdispersion", message)]
