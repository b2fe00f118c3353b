"""How the noise of a stochastic method dies down: its rate falls, and its iterates are averaged."""

import math

import numpy as np

from mlfit.arrays import Floats, inner

# The divisor stays between these multiples of the root of the passes, which were found by trial. An average does
# best at a high rate, but cannot remove the noise of a rare column, nor that which an L1 penalty's corner meets.
_LEAST, _MOST, _MOST_IF_NOISY = 0.25, 1.0, 4.0
OPENING_PASSES = 8  # twice what a gap of 1e-3 takes where the curvature is near 1 in every direction


class Schedule:
    """The rate falls with the root of the passes, and sooner while noise is all that moves x.

    Under noise alone each pass undoes some of the last. The cosine between their moves is then -1/2, which halves
    the rate, and moves that agree give it back. The idea is Kesten's, "Accelerated stochastic approximation" (1958).

    The answer is Shamir and Zhang's polynomial-decay average (2013), in which iterate t weighs t^3.

    On wide data, where a column has few rows, it matters more that those rows weigh alike. So the rate opens as
    that of a running mean in which every update of pass k weighs k. Where the curvature is 1, x is then itself that
    mean of the batches' optima, and the noise of the shuffle cancels in each whole pass. It is not kept up, as it
    would never get far along a flat direction.
    """

    def __init__(self, size: int, per_pass: int, stride: int = 1, has_l1: bool = False, is_wide: bool = False) -> None:
        """The average takes only every `stride`th iterate, counting back from the end of each pass."""
        self._per_pass, self._stride, self._has_l1 = per_pass, stride, has_l1
        self._most = _MOST_IF_NOISY if has_l1 or stride > 1 else _MOST
        self._opening = OPENING_PASSES * per_pass if is_wide else 0
        self._updates, self._weight, self._for_noise, self._is_mean = 0, 0.0, 1.0, False
        self._average: Floats = np.zeros(size)
        self._last_x: Floats = np.zeros(size)
        self._last_move: Floats = np.zeros(size)

    def rate(self, highest: float) -> float:
        """For the next update."""
        passes, updates = divmod(self._updates, self._per_pass)
        decayed = highest / max(self._for_noise, _LEAST * math.sqrt(self._updates / self._per_pass))
        of_mean = 1 / (self._per_pass * passes / 2 + updates + 1)
        self._is_mean = self._updates < self._opening and of_mean < decayed
        if self._is_mean and self._updates + 1 == self._opening:
            self._for_noise = highest / of_mean  # so that the rate goes on from here
        return of_mean if self._is_mean else decayed

    def observe(self, x: Floats) -> Floats:
        """The answer so far, which changes with later updates."""
        self._updates += 1
        if -self._updates % self._per_pass % self._stride == 0 and not self._is_mean:
            self._weight += self._updates**3
            self._average += (x - self._average) * (self._updates**3 / self._weight)
            if self._has_l1:
                self._average[x == 0] = 0
        if self._updates % self._per_pass == 0:
            move = x - self._last_x
            most = self._most * math.sqrt(self._updates / self._per_pass)
            self._for_noise = max(min(self._for_noise * 4 ** -_cosine(move, self._last_move), most), 1.0)
            self._last_x, self._last_move = x.copy(), move
            if self._is_mean:  # x stands for all the iterates so far
                self._average[:], self._weight = x, self._updates**4 / 4 / self._stride
        return x if self._is_mean else self._average


def _cosine(left: Floats, right: Floats) -> float:
    return inner(left, right) / (float(np.linalg.norm(left) * np.linalg.norm(right)) or 1.0)
