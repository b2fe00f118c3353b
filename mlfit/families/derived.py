"""Losses whose derivatives come from their formula: by autograd, or by finite differences.

Only the loss is differentiated, in z. The products with the features stay with the blocks.
"""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from mlfit.arrays import Floats
from mlfit.errors import DataError, MlfitError
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.loss import Loss
from mlfit.usercode import describe, load_function

_EPSILON = float(np.finfo(float).eps)


class UserFormula:
    """A user's f(z, y), whose faults are reported by its name."""

    def __init__(self, reference: str) -> None:
        self.reference = reference
        self._function: Callable[..., Any] = load_function("--loss", reference)

    def __call__(self, z: Any, y: Floats, numpy: Any) -> Any:
        try:
            values = self._function(z, y.copy())
        except Exception as error:
            advice = "" if numpy is np else " Write it with autograd.numpy, or use --gradient numeric."
            raise DataError(f"--loss {self.reference} raised {describe(error)}.{advice}") from error
        if getattr(values, "shape", None) != y.shape:
            found = f"shape {values.shape}" if hasattr(values, "shape") else f"a {type(values).__name__}"
            raise DataError(f"--loss {self.reference} must return one value for each row, {y.shape}, not {found}.")
        return values


class DerivedLoss(Loss):
    def __init__(self, source: Loss | UserFormula) -> None:
        self._source = source
        if isinstance(source, Loss):
            self.score_shape, self.can_separate = source.score_shape, source.can_separate
            self.separating_loss = source.separating_loss
        else:
            self.is_likelihood = False

    @property
    def exact(self) -> Loss:
        return self._source if isinstance(self._source, Loss) else self

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return (self._source.formula if isinstance(self._source, Loss) else self._source)(z, y, numpy)

    def values(self, z: Floats, y: Floats) -> Floats:
        return self.formula(z, y, np)

    def identified(self, theta: Floats, is_penalised: bool) -> Floats:
        return self._source.identified(theta, is_penalised) if isinstance(self._source, Loss) else theta

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        if isinstance(self._source, Loss) and z.ndim > 1:
            return self._source.curvature(z, y, weights)  # a matrix for each row would not fit in memory
        # Where a loss is concave, a Newton step would climb.
        return ScalarCurvature(np.nan_to_num(self._second_derivatives(z, y)).clip(min=0), weights)

    @abstractmethod
    def _second_derivatives(self, z: Floats, y: Floats) -> Floats: ...


class AutomaticLoss(DerivedLoss):
    def __init__(self, source: Loss | UserFormula) -> None:
        super().__init__(source)
        import autograd  # noqa: F401  (here, so that it is not timed as part of a solver's run)

        warnings.filterwarnings("ignore", "Output seems independent of input")  # as where a loss is linear

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        import autograd.numpy

        return self._differentiate(lambda scores: self.formula(scores, y, autograd.numpy), z)

    def _second_derivatives(self, z: Floats, y: Floats) -> Floats:
        return self._differentiate(lambda scores: self.values_and_slopes(scores, y)[1], z)[1]

    def _differentiate(self, function: Callable[[Any], Any], z: Any) -> tuple[Any, Any]:
        import autograd

        try:
            pull_back, values = autograd.make_vjp(function)(z)
            return values, pull_back(np.ones(len(z)))
        except MlfitError:
            raise
        except Exception as error:
            name = self._source.reference if isinstance(self._source, UserFormula) else "built in"
            raise DataError(
                f"--loss {name} cannot be differentiated ({describe(error)}). Try --gradient numeric."
            ) from error


class NumericLoss(DerivedLoss):
    """Central differences, with the step that balances truncation against rounding."""

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        values = self.values(z, y)
        step = _step(z, values, _EPSILON ** (1 / 3))
        moves = [step] if z.ndim == 1 else [step[:, None] * unit for unit in np.eye(z.shape[1])]
        slopes = [(self.values(z + move, y) - self.values(z - move, y)) / (2 * step) for move in moves]
        return values, np.stack(slopes, axis=-1).reshape(z.shape)

    def _second_derivatives(self, z: Floats, y: Floats) -> Floats:
        values = self.values(z, y)
        step = _step(z, values, _EPSILON ** (1 / 4))
        return (self.values(z + step, y) - 2 * values + self.values(z - step, y)) / step**2


def _step(z: Floats, values: Floats, fraction: float) -> Floats:
    size = np.abs(z) if z.ndim == 1 else np.abs(z).max(axis=1)
    # A power of two, so that adding it to a score rounds as little as can be.
    return np.exp2(np.floor(np.log2(fraction * np.maximum(np.maximum(size, np.sqrt(np.abs(values))), 1))))
