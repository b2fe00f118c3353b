"""A natural cubic spline, with the knots and the basis of R's splines::ns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mlfit import limits, sql
from mlfit.arrays import Floats, distinct
from mlfit.errors import DataError
from mlfit.terms.learning import Learning
from mlfit.terms.quantiles import learn_quantiles
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Inputs, Term


@dataclass(frozen=True)
class Spline(Term):
    """Cubic between its knots, and a straight line beyond the first and the last."""

    kind = "spline"
    name: str
    base: Term
    knots: tuple[float, ...]

    def __post_init__(self) -> None:
        steps = np.diff(self.knots)
        if self.base.width != 1 or not 0 < len(steps) <= limits.SPLINE_COLUMNS:
            raise ValueError("a spline is not of one number, or has too few or too many knots")
        if not (steps[[0, -1]].min() > 0 and steps.min() >= 0 and np.isfinite(steps.sum())):
            raise ValueError("the knots of a spline do not ascend")

    @property
    def width(self) -> int:
        return len(self.knots) - 1

    @property
    def label(self) -> str:
        return self.name

    def names(self) -> list[str]:
        return [f"{self.name}[{number + 1}]" for number in range(self.width)]

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.base.reads()

    def steps(self) -> Sequence[str]:
        return self.base.steps()

    @property
    def _span(self) -> float:
        return self.knots[-1] - self.knots[0]

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats]:
        """Each piece's origin, and its coefficients by column, power and piece, in (x - origin) / span."""
        knots, breaks = np.array(self.knots), distinct(np.array(self.knots))
        padded = np.pad(knots, 3, "edge")
        cubics = [_b_splines((padded - origin) / self._span)[1:] for origin in breaks[:-1]]  # less the intercept's
        first, last = cubics[0], _shifted(cubics[-1], (breaks[-1] - breaks[-2]) / self._span)
        # The combinations of B-splines whose second derivative is zero at both ends. Only the last three bend at the
        # upper end, and rounding in the others would decide the sign of a reflection, and so the basis.
        bends = np.column_stack([first[:, 2], np.pad(last[-3:, 2], (len(last) - 3, 0))])
        natural = np.linalg.qr(bends + 0.0, mode="complete").Q[:, 2:]
        pieces = np.stack([first * [1, 1, 0, 0], *cubics, last * [1, 1, 0, 0]], axis=-1)
        return np.append(breaks[0], breaks), np.tensordot(natural, pieces, (0, 0))

    def to_array(self, inputs: Inputs) -> Floats:
        (x,), (origins, coefficients) = self.base.to_array(inputs), self._pieces
        pieces = np.searchsorted(origins[1:], x, side="right")
        u, columns = (x - origins.take(pieces)) / self._span, coefficients[:, 3].take(pieces, axis=1)
        for power in (2, 1, 0):
            columns *= u
            columns += coefficients[:, power].take(pieces, axis=1)
        return columns

    def sql_columns(self, inputs: SqlInputs) -> list[str]:
        (x,), (origins, coefficients) = self.base.sql_columns(inputs), self._pieces
        ends = "".join(f" WHEN {x} < {sql.number(end)} THEN {piece}" for piece, end in enumerate(origins[1:]))
        piece = inputs.let(f"CASE{ends} ELSE {len(origins) - 1} END")
        u = inputs.let(f"({x} - {sql.lookup(piece, enumerate(map(sql.number, origins)))}) / {sql.number(self._span)}")

        def cubic(powers: Floats) -> str:
            return f"{{}} + {u} * ({{}} + {u} * ({{}} + {u} * {{}}))".format(*map(sql.number, powers))

        return [inputs.let(sql.lookup(piece, enumerate(map(cubic, column.T)))) for column in coefficients]


def _b_splines(knots: Floats) -> Floats:
    """The coefficients of each cubic B-spline on the piece that starts at 0, by the recurrence of Cox and de Boor."""
    basis = np.zeros((len(knots) - 1, 4))
    basis[np.searchsorted(knots, 0, side="right") - 1, 0] = 1
    for degree in (1, 2, 3):
        starts, lengths = knots[:-degree, None], (knots[degree:] - knots[:-degree])[:, None]
        rising = (np.roll(basis, 1, axis=1) - starts * basis) / np.where(lengths > 0, lengths, 1)
        basis = rising[:-1] + (basis - rising)[1:]
    return basis


def _shifted(cubics: Floats, h: float) -> Floats:
    """The same cubics, about the point h."""
    return cubics @ np.array([[1, 0, 0, 0], [h, 1, 0, 0], [h**2, 2 * h, 1, 0], [h**3, 3 * h**2, 3 * h, 1]])


def learn_spline(name: str, base: Learning[Term], width: int, given: Sequence[float], file: str) -> Learning[Term]:
    """The outer knots are the extremes. Unless they are given, the inner ones are at evenly spaced quantiles."""
    term = yield from base
    shares = np.linspace(0, 1, 2 if given else width + 1)
    low, *inner, high = (yield from learn_quantiles(partial(_only_column, term), shares)).tolist()
    if given and not low < min(given) <= max(given) < high:
        raise DataError(f"{file}: the knots of {name} must lie inside its training values, {low:g} to {high:g}.")
    if low == high or {*inner} in ({low}, {high}):
        raise DataError(f"{file}: {name} has too few different values for its knots.")
    # As R does since 4.3, a knot that ties with an outer one moves an eighth of the way to its neighbour.
    inner = [knot + (min(it for it in inner if it > low) - low) / 8 if knot == low else knot for knot in inner]
    inner = [knot - (high - max(it for it in inner if it < high)) / 8 if knot == high else knot for knot in inner]
    return Spline(name, term, (low, *(given or inner), high))


def _only_column(term: Term, inputs: Inputs) -> Floats:
    return term.to_array(inputs)[0]
