"""How many features --degree makes, which is known before any row is read."""

import math

from mlfit import limits
from mlfit.errors import UsageError, counted


def count_products(features: int, degree: int) -> int:
    return math.comb(features + degree, degree) - 1


def check_degree(features: int, degree: int) -> None:
    if degree > 1 and (products := count_products(features, degree)) > limits.PRODUCTS:
        raise UsageError(
            f"--degree {degree} makes {products} products of {counted(features, 'feature')}, over the limit of "
            f"{limits.PRODUCTS}. Lower it, or choose fewer with --features."
        )


def growth(features: int, degree: int) -> float:
    return count_products(features, degree) / features if features else 1.0
