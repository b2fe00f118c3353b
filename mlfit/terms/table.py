"""The table of terms, and their saved form: a kind and fields, as JSON values. Importing this imports msgspec."""

from dataclasses import fields
from typing import Any

import msgspec
import numpy as np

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


def to_saved(value: Any) -> Any:
    if isinstance(value, Term):
        return {"kind": value.kind} | {field.name: to_saved(getattr(value, field.name)) for field in fields(value)}  # type: ignore[arg-type]
    if isinstance(value, tuple) and value and isinstance(value[0], Term):
        return list(map(to_saved, value))
    return value.tolist() if isinstance(value, np.ndarray) else msgspec.to_builtins(value)


def from_saved(saved: Any) -> Term:
    """Raises ValueError, or msgspec's subclass of it, if it is no term."""
    if not isinstance(saved, dict) or (kind := str(saved.get("kind"))) not in TERMS:
        raise ValueError("a term is of no known kind")
    return msgspec.convert(saved, TERMS[kind], dec_hook=_from_saved)


def _from_saved(kind: type, saved: Any) -> Any:
    if kind is np.ndarray:
        numbers = msgspec.convert(saved, list[int | float])
        return np.array(numbers, np.int64 if all(type(number) is int for number in numbers) else float)
    return from_saved(saved)
