"""What becomes of a family's metrics under a user's own loss."""

import numpy as np

from mlfit.families.family import Family, Rows, Total
from mlfit.families.gaussian import Gaussian
from mlfit.families.loss import Loss
from mlfit.metrics.sums import LossSums, Sums

_PROBE_STEP = 1e-3  # of the target's size: far above rounding, and far below any bias that would matter to an R2


class Scores(Gaussian):
    """z is not an estimate of y, so only the loss can measure it. A saved model holds no code, and has no loss."""

    name, title = "scores", "Custom-loss"

    def __init__(self, loss: Loss | None = None) -> None:
        self._loss = loss

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        loss = None if self._loss is None else float(rows.weights @ self._loss.values(rows.z, rows.y))
        return LossSums(len(rows.y), float(rows.weights.sum()), loss)


def family_under(loss: Loss, family: Family, total: Total) -> Family:
    """Classes keep their metrics. Numbers keep theirs only if every row's loss is least at z = y."""
    if family.classes:
        return family
    count, size = total(lambda rows: (len(rows.y), float(np.abs(rows.y).sum())))
    step = _PROBE_STEP * (size / count or 1.0)

    def count_misplaced(rows: Rows) -> int:
        least, below, above = (loss.values(rows.y + move, rows.y) for move in (0.0, -step, step))
        return int((~(np.isfinite(least) & (least <= below) & (least <= above))).sum())

    return Scores(loss) if total(count_misplaced) else family
