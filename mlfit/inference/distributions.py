"""Upper tails of F, and so of t, chi-squared and the normal. Importing scipy.special takes a third of a small fit."""

import math

_AS_IF_INFINITE = 1e10  # degrees of freedom


def f_tail(statistic: float, df: int, freedom: float) -> float:
    """With infinite freedom, df times the statistic is chi-squared."""
    if not 1e-300 < statistic < 1e300:
        return math.nan if math.isnan(statistic) else float(statistic < 1)
    if freedom > _AS_IF_INFINITE:
        return _chi_squared_tail(df * statistic, df)
    a, b, ratio = freedom / 2, df / 2, df * statistic / freedom
    x, complement = 1 / (1 + ratio), ratio / (1 + ratio)
    front = math.exp(_log_gamma_ratio(a, b) - math.lgamma(b) - a * math.log1p(ratio) + b * math.log(complement))
    if x < (a + 1) / (a + b + 2):
        return front * _beta_fraction(a, b, x) / a
    return 1 - front * _beta_fraction(b, a, complement) / b


def t_critical_value(p: float, freedom: float) -> float:
    """The statistic whose two-sided p-value is p."""
    low, high = 0.0, 1.0
    while f_tail(high**2, 1, freedom) > p:
        low, high = high, 2 * high
    while high - low > 1e-14 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if f_tail(middle**2, 1, freedom) > p else (low, middle)
    return high


def _chi_squared_tail(statistic: float, df: int) -> float:
    """For whole degrees of freedom it is a finite sum (Abramowitz and Stegun, 26.4.4 and 26.4.5)."""
    x, powers = statistic / 2, (df / 2 - step for step in range(1, df // 2 + 1))
    terms = math.fsum(math.exp(power * math.log(x) - x - math.lgamma(power + 1)) for power in powers)
    return min(terms + df % 2 * math.erfc(math.sqrt(x)), 1.0)


def _log_gamma_ratio(a: float, b: float) -> float:
    """log(Gamma(a + b) / Gamma(a)), by Stirling's series where the difference would cancel."""
    if a < 1e4:
        return math.lgamma(a + b) - math.lgamma(a)
    return (a + b - 0.5) * math.log1p(b / a) + b * (math.log(a) - 1) - b / (12 * a * (a + b))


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
