"""How the noise of a stochastic method dies down: its rate falls, and its iterates are averaged."""

import math

import numpy as np

from mlfit.arrays import Floats, inner

# The divisor stays between these multiples of the root of the passes, which were found by trial. An average does
# best at a high rate, but cannot remove the noise of a rare column, nor that which an L1 penalty's corner meets.
_LEAST, _MOST, _MOST_IF_NOISY = 0.25, 1.0, 4.0


class Schedule:
    """The rate falls with the root of the passes, and sooner while noise is all that moves x.

    Under noise alone each pass undoes some of the last. The cosine between their moves is then -1/2, which halves
    the rate, and moves that agree give it back. The idea is Kesten's, "Accelerated stochastic approximation" (1958).

    The answer is Shamir and Zhang's polynomial-decay average (2013), in which iterate t weighs t^3.
    """

    def __init__(self, size: int, per_pass: int, stride: int = 1, has_l1: bool = False) -> None:
        """The average takes only every `stride`th iterate, counting back from the end of each pass."""
        self._per_pass, self._stride, self._has_l1 = per_pass, stride, has_l1
        self._most = _MOST_IF_NOISY if has_l1 or stride > 1 else _MOST
        self._updates, self._weight, self._for_noise = 0, 0, 1.0
        self.average: Floats = np.zeros(size)
        self._last_x: Floats = np.zeros(size)
        self._last_move: Floats = np.zeros(size)

    @property
    def divisor(self) -> float:
        return max(self._for_noise, _LEAST * math.sqrt(self._updates / self._per_pass))

    def observe(self, x: Floats) -> None:
        self._updates += 1
        if -self._updates % self._per_pass % self._stride == 0:
            self._weight += self._updates**3
            self.average += (x - self.average) * (self._updates**3 / self._weight)
            if self._has_l1:
                self.average[x == 0] = 0
        if self._updates % self._per_pass == 0:
            move = x - self._last_x
            most = self._most * math.sqrt(self._updates / self._per_pass)
            self._for_noise = max(min(self._for_noise * 4 ** -_cosine(move, self._last_move), most), 1.0)
            self._last_x, self._last_move = x.copy(), move


def _cosine(left: Floats, right: Floats) -> float:
    return inner(left, right) / (float(np.linalg.norm(left) * np.linalg.norm(right)) or 1.0)
