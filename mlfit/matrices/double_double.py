"""Sums and products to twice the precision of float64, from float64 operations alone."""

from typing import Self

import numpy as np

from mlfit.arrays import Floats

_SPLITTER = 2.0**27 + 1  # Veltkamp's, for 53 bits


class DoubleDouble:
    """The number high + low."""

    def __init__(self, high: Floats, low: Floats) -> None:
        self.high, self.low = high, low

    @classmethod
    def product(cls, left: Floats, right: Floats) -> Self:
        """Dekker's: halves of 26 bits multiply without rounding."""
        (left_high, left_low), (right_high, right_low) = _halves(left), _halves(right)
        high = left * right
        low = ((left_high * right_high - high) + left_high * right_low + left_low * right_high) + left_low * right_low
        return cls(high, low)

    def times(self, factor: Floats) -> "DoubleDouble":
        product = DoubleDouble.product(self.high, factor)
        return DoubleDouble(product.high, product.low + self.low * factor)

    def __add__(self, other: "DoubleDouble") -> "DoubleDouble":
        """Knuth's two-sum."""
        high = self.high + other.high
        absorbed = high - self.high
        return DoubleDouble(high, (self.high - (high - absorbed)) + (other.high - absorbed) + self.low + other.low)

    def sum(self, axis: int) -> "DoubleDouble":
        """Rounded to a grid that is coarse enough, the terms add without error; what is left of them is tiny."""
        bound = np.abs(self.high).sum(axis=axis, keepdims=True)
        grid = np.ldexp(2.0, np.frexp(bound)[1])
        coarse = (self.high + grid) - grid
        return DoubleDouble(coarse.sum(axis=axis), ((self.high - coarse) + self.low).sum(axis=axis))

    def rounded(self) -> Floats:
        return self.high + self.low


def _halves(values: Floats) -> tuple[Floats, Floats]:
    scaled = _SPLITTER * values
    high = scaled - (scaled - values)
    return high, values - high
