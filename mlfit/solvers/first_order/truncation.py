"""SGD's proximal step for an L1 penalty, with a memory.

A plain proximal step lets the noise of any batch knock a coefficient off zero. So each keeps its subgradient of |x|
as a running mean over its last visits, and leaves zero only when that reaches 1 or -1. This is Xiao's regularised dual
averaging (2010) over a window, which lets it forget the gradients of the first passes.
"""

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.batch import Batch

_WINDOW = 2  # passes, so that it always holds every row


class Truncation:
    def __init__(self, size: int, per_pass: int) -> None:
        self._subgradients: Floats = np.zeros(size)
        self._window = _WINDOW * per_pass
        self._cut = self._thresholds = self._subgradients  # of the last step

    def step(self, batch: Batch, x: Floats, gradient: Floats, rate: float) -> Floats:
        """With a window of nothing this is `batch.step`. `keep` must follow the step that is taken."""
        assert batch.l1 is not None
        rates, remembered = batch.rates(rate), self._window * batch.chances * batch.l1
        moved = x - rates * (gradient - remembered * batch.part_of(self._subgradients))
        self._thresholds = rates * (remembered + batch.l1)
        self._cut = np.clip(moved, -self._thresholds, self._thresholds)
        return moved - self._cut

    def keep(self, batch: Batch) -> None:
        batch.put(self._cut / np.maximum(self._thresholds, np.finfo(float).tiny), self._subgradients)
