"""How the noise of a stochastic method dies down: its rate falls, and its iterates are averaged."""

import math

import numpy as np

from mlfit.arrays import Floats, inner

_LEVEL_PASSES = 16  # found by trial: an average does best at a high rate, and small data needs many passes


class Schedule:
    """The rate falls while noise is all that moves x, and in any case with the root of the passes.

    Under noise alone each pass undoes some of the last. The cosine between their moves is then -1/2, which halves
    the rate, and moves that agree give it back. The idea is Kesten's, "Accelerated stochastic approximation" (1958).

    The answer is Shamir and Zhang's polynomial-decay average (2013), in which iterate t weighs t^3.
    """

    def __init__(self, size: int, per_pass: int, stride: int = 1, keeps_zeros: bool = False) -> None:
        """The average takes only every `stride`th iterate, counting back from the end of each pass."""
        self._per_pass, self._stride, self._keeps_zeros = per_pass, stride, keeps_zeros
        self._updates, self._weight, self._for_noise = 0, 0, 1.0
        self.average: Floats = np.zeros(size)
        self._last_x: Floats = np.zeros(size)
        self._last_move: Floats = np.zeros(size)

    @property
    def divisor(self) -> float:
        return max(self._for_noise, math.sqrt(self._updates / self._per_pass / _LEVEL_PASSES))

    def observe(self, x: Floats) -> None:
        self._updates += 1
        if -self._updates % self._per_pass % self._stride == 0:
            self._weight += self._updates**3
            self.average += (x - self.average) * (self._updates**3 / self._weight)
            if self._keeps_zeros:
                self.average[x == 0] = 0
        if self._updates % self._per_pass == 0:
            move = x - self._last_x
            self._for_noise = max(self._for_noise * 4 ** -_cosine(move, self._last_move), 1.0)
            self._last_x, self._last_move = x.copy(), move


def _cosine(left: Floats, right: Floats) -> float:
    return inner(left, right) / (float(np.linalg.norm(left) * np.linalg.norm(right)) or 1.0)
