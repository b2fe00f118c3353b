"""Two-sided tails of Student's t and the normal. Importing scipy.special would take longer than a small fit."""

import math


def two_sided_p(statistic: float, freedom: float) -> float:
    """Infinite degrees of freedom give the normal distribution."""
    if math.isnan(statistic):
        return math.nan
    if freedom > 1e10 or abs(statistic) > 1e150 or abs(statistic) < 1e-150:
        return math.erfc(abs(statistic) / math.sqrt(2))
    half, ratio = freedom / 2, statistic**2 / freedom
    x, complement = 1 / (1 + ratio), ratio / (1 + ratio)
    front = math.exp(_log_gamma_ratio(half) - half * math.log1p(ratio) + math.log(complement / math.pi) / 2)
    if x < (half + 1) / (half + 2.5):
        return front * _beta_fraction(half, 0.5, x) / half
    return 1 - 2 * front * _beta_fraction(0.5, half, complement)


def critical_value(p: float, freedom: float) -> float:
    """The statistic whose two-sided p-value is p."""
    low, high = 0.0, 1.0
    while two_sided_p(high, freedom) > p:
        low, high = high, 2 * high
    while high - low > 1e-14 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, freedom) > p else (low, middle)
    return high


def _log_gamma_ratio(a: float) -> float:
    """log(Gamma(a + 1/2) / Gamma(a)), by its series where the difference would cancel."""
    return math.lgamma(a + 0.5) - math.lgamma(a) if a < 1e4 else math.log(a) / 2 - 1 / (8 * a)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, numerator, denominator = 1.0, 1.0, 0.0
    for index in range(1, 100_000):
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = top * x / ((a + index - 1) * (a + index))
        denominator = 1 / (1 + term * denominator or 1e-300)
        numerator = 1 + term / numerator or 1e-300
        value *= numerator * denominator
        if index % 2 and abs(numerator * denominator - 1) < 1e-15:
            break
    return 1 / value
