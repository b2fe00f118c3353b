"""The table of terms, by the kind that a model file gives each."""

from mlfit.terms.categorical import Categorical
from mlfit.terms.numeric import Numeric
from mlfit.terms.pairs import Pairs
from mlfit.terms.polynomial import Polynomial
from mlfit.terms.term import Term

TERMS: dict[str, type[Term]] = {
    term.kind: term
    for term in (
        Numeric,
        Polynomial,
        Categorical,
        Pairs,
    )
}
