"""A term as plain JSON values: its kind and its fields. Importing this module imports msgspec."""

from dataclasses import fields
from typing import Any

import msgspec
import numpy as np

from mlfit.terms.table import TERMS
from mlfit.terms.term import Term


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
