"""The links of a probability p to a score z. Each gives -log p and -log(1 - p), accurately in both tails."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats
from mlfit.families.log_link import LARGEST_SCORE


class OutcomeLoss(NamedTuple):
    """The loss of one outcome, and its derivatives in z."""

    value: Floats
    slope: Floats
    curvature: Floats


class Link(ABC):
    title: str

    @abstractmethod
    def score(self, p: Floats) -> Floats: ...

    @abstractmethod
    def success(self, z: Floats) -> OutcomeLoss: ...

    @abstractmethod
    def failure(self, z: Floats) -> OutcomeLoss: ...

    def of_outcome(self, z: Floats, y: Floats) -> OutcomeLoss:
        """For y of 0 or 1."""
        return OutcomeLoss(*(np.where(y == 1, *pair) for pair in zip(self.success(z), self.failure(z), strict=True)))

    def probability(self, z: Floats) -> Floats:
        return np.exp(-self.success(z).value)

    @abstractmethod
    def sql_probability(self, query: sql.Query, z: str) -> str: ...

    @abstractmethod
    def formulas(self, z: Any, numpy: Any) -> tuple[Any, Any]:
        """The values of `success` and `failure`, for autograd."""


class SymmetricLink(Link):
    """1 - p(z) = p(-z)."""

    def failure(self, z: Floats) -> OutcomeLoss:
        return self.of_outcome(z, np.zeros(1))

    def of_outcome(self, z: Floats, y: Floats) -> OutcomeLoss:
        sign = 2 * y - 1
        value, slope, curvature = self.success(sign * z)
        return OutcomeLoss(value, sign * slope, curvature)


class Logit(SymmetricLink):
    title = "Logistic"

    def score(self, p: Floats) -> Floats:
        return np.log(p) - np.log1p(-p)

    def success(self, z: Floats) -> OutcomeLoss:
        odds = np.exp(-np.abs(z))  # against the likelier outcome, so it cannot overflow
        total = -1 - odds
        return OutcomeLoss(np.log1p(odds) - np.minimum(z, 0), np.maximum(odds, z < 0) / total, odds / (total * total))

    def probability(self, z: Floats) -> Floats:
        return -self.success(-z).slope

    def sql_probability(self, query: sql.Query, z: str) -> str:
        odds = query.apply(sql.EXP, f"-abs({z})")
        return query.apply("CASE WHEN {0} < 0 THEN {1} ELSE 1 END / (1 + {1})", z, odds)

    def formulas(self, z: Any, numpy: Any) -> tuple[Any, Any]:
        return numpy.logaddexp(0.0, -z), numpy.logaddexp(0.0, z)


class Probit(SymmetricLink):
    title = "Probit"

    def score(self, p: Floats) -> Floats:
        from scipy.special import ndtri

        return ndtri(p)

    def success(self, z: Floats) -> OutcomeLoss:
        from scipy.special import erfcx, log_ndtr

        z = z.clip(-1e150, 1e150)  # so that its square is finite
        mills = math.sqrt(2 / math.pi) / erfcx(-z / math.sqrt(2))  # the density over the distribution function
        # Far in the lower tail mills + z cancels, and the curvature is 1 to within 1 / z^2.
        return OutcomeLoss(-log_ndtr(z), -mills, np.where(z < -1e4, 1.0, mills * (mills + z)))

    def sql_probability(self, query: sql.Query, z: str) -> str:
        """Neither SQLite nor DuckDB has erfc. For x > 0 it is x / pi exp(-x^2) times the integral over all t of
        exp(-t^2) / (t^2 + x^2). The midpoint rule with a step of h = 1/2 errs by exp(-pi^2 / h^2), or 1e-17, once the
        residue at the pole is added, which it is while x < pi / h."""
        x = query.let(f"CASE WHEN abs({z}) > 37 THEN 37 ELSE abs({z}) END / {sql.number(math.sqrt(2))}", is_needed=True)
        squares = (np.arange(0.25, 6.5, 0.5) ** 2).tolist()
        integral = " + ".join(f"{sql.number(math.exp(-t2) / math.pi)} / ({t2} + {x} * {x})" for t2 in squares)
        residue = f"CASE WHEN {x} < 2 * pi() THEN 2 / (1 + exp(4 * pi() * {x})) ELSE 0 END"
        tail = f"({x} * exp(- {x} * {x}) * ({integral}) + {residue}) / 2"
        return query.apply("CASE WHEN {0} < 0 THEN {1} ELSE 1 - {1} END", z, tail)

    def formulas(self, z: Any, numpy: Any) -> tuple[Any, Any]:
        from autograd.scipy.stats import norm

        return -norm.logcdf(z), -norm.logcdf(-z)


class Cloglog(Link):
    """p = 1 - exp(-hazard), where the hazard is exp(z)."""

    title = "Complementary log-log"

    def score(self, p: Floats) -> Floats:
        return np.log(-np.log1p(-p))

    def success(self, z: Floats) -> OutcomeLoss:
        hazard = np.exp(z.clip(-LARGEST_SCORE, LARGEST_SCORE))
        # Maechler, "Accurately computing log(1 - exp(-|a|))", 2012.
        p, complement = -np.expm1(-hazard), np.exp(-hazard)
        log_p = np.where(complement < 0.5, np.log1p(-complement.clip(max=0.5)), np.log(p))
        ratio = hazard * complement / p
        return OutcomeLoss(-np.where(z < -LARGEST_SCORE, z, log_p), -ratio, np.maximum(ratio * (hazard + ratio - 1), 0))

    def failure(self, z: Floats) -> OutcomeLoss:
        hazard = np.exp(np.minimum(z, LARGEST_SCORE))
        return OutcomeLoss(hazard, hazard, hazard)

    def sql_probability(self, query: sql.Query, z: str) -> str:
        """For a small hazard the difference cancels, and its series is exact to hazard^3 / 24."""
        series = "{1} * (1 - {1} / 2 * (1 - {1} / 3))"
        template = "CASE WHEN {0} > 6 THEN 1 WHEN {0} > -11 THEN 1 - exp(- {1}) ELSE " + series + " END"
        return query.apply(template, z, query.apply(sql.EXP, z))

    def formulas(self, z: Any, numpy: Any) -> tuple[Any, Any]:
        hazard = numpy.exp(numpy.minimum(z, LARGEST_SCORE))
        return -numpy.log(-numpy.expm1(-hazard)), hazard


LINKS: dict[str, Link] = {"logit": Logit(), "probit": Probit(), "cloglog": Cloglog()}
