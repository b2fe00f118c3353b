"""Counts whose variance is their mean."""

from typing import Any

import numpy as np

from mlfit.arrays import Floats
from mlfit.families.counts import log_poisson_peak, overdispersion_notes
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.family import Rows
from mlfit.families.log_link import LogLinkFamily, poisson_loss
from mlfit.notes import Note


class Poisson(LogLinkFamily):
    name, title = "poisson", "Poisson"
    checks_dispersion = True

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return poisson_loss(z, y, numpy)

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        return poisson_loss(z, y, np), np.exp(z) - y

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(np.exp(z), weights)

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        are_counts = (rows.y == np.floor(rows.y)).all()
        return log_poisson_peak(rows.y) if are_counts else super().saturated_log_likelihood(rows, dispersion)

    def dispersion_notes(self, pearson: float, freedom: float) -> list[Note]:
        return overdispersion_notes(pearson, freedom, "Poisson", "--family negative-binomial, or --errors robust")
