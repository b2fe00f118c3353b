"""The table of terms, by the kind that a model file gives each."""

from mlfit.terms.absorbed import Absorbed
from mlfit.terms.categorical import Categorical
from mlfit.terms.computed import Computed, ComputedLevels
from mlfit.terms.interaction import Interaction
from mlfit.terms.numeric import Numeric
from mlfit.terms.pairs import Pairs
from mlfit.terms.polynomial import Polynomial
from mlfit.terms.product import Product
from mlfit.terms.spline import Spline
from mlfit.terms.term import Term
from mlfit.terms.words import Words

TERMS: dict[str, type[Term]] = {
    term.kind: term
    for term in (
        Numeric,
        Polynomial,
        Categorical,
        Computed,
        ComputedLevels,
        Spline,
        Product,
        Interaction,
        Pairs,
        Words,
        Absorbed,
    )
}
