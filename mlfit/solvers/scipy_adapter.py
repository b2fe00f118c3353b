"""SciPy's minimisers, and a user's own by the same protocol. Importing this imports scipy.optimize.

SciPy's `success` misleads both ways, so its own stopping rules are turned off and the monitor ends each run.
"""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import OptimizeWarning, minimize

from mlfit.arrays import Floats
from mlfit.errors import DataError, MlfitError, UsageError
from mlfit.objective.batch import Batch
from mlfit.objective.hessian import Hessian
from mlfit.objective.problem import Problem
from mlfit.solvers.first_order.batches import Batches
from mlfit.solvers.run import Job
from mlfit.usercode import describe, load_function

_ENDLESS = 2**31 - 1
_TRUST_REGION = {"gtol": 0.0, "maxiter": _ENDLESS, "max_trust_radius": 1e100}
_NEVER_STOP: dict[str, dict[str, Any]] = {
    "Nelder-Mead": {"xatol": 0.0, "fatol": 0.0, "maxiter": _ENDLESS, "maxfev": _ENDLESS, "adaptive": True},
    "Powell": {"xtol": 1e-6, "ftol": 0.0, "maxiter": _ENDLESS, "maxfev": _ENDLESS},
    "COBYLA": {"tol": 1e-15, "maxiter": 100_000},  # it sets memory aside for every evaluation
    "COBYQA": {"final_tr_radius": 1e-15, "maxiter": _ENDLESS, "maxfev": _ENDLESS},
    "CG": {"gtol": 0.0, "maxiter": _ENDLESS},
    "BFGS": {"gtol": 0.0, "maxiter": _ENDLESS},
    "L-BFGS-B": {"gtol": 0.0, "ftol": 0.0, "maxiter": _ENDLESS, "maxfun": _ENDLESS},
    "TNC": {"gtol": 0.0, "ftol": 0.0, "xtol": 0.0, "maxfun": _ENDLESS},
    "SLSQP": {"ftol": 1e-300, "maxiter": _ENDLESS},
    "Newton-CG": {"xtol": 1e-300, "maxiter": _ENDLESS},
    "trust-constr": {"gtol": 0.0, "xtol": 1e-300, "maxiter": _ENDLESS},
    **dict.fromkeys(["trust-ncg", "trust-krylov", "dogleg", "trust-exact"], _TRUST_REGION),
}
_NEED_THE_MATRIX = ("dogleg", "trust-exact")


def solve(job: Job) -> None:
    name, given = job.method.name, dict(job.settings.solver_option)
    functions = _Functions(job.problem)
    arguments: dict[str, Any] = {"fun": job.problem.value}
    if job.method.derivatives:
        arguments = {"fun": functions.value, "jac": functions.gradient}
    if job.method.derivatives == 2:
        arguments |= {"hess": functions.hessian} if name in _NEED_THE_MATRIX else {"hessp": functions.hessian_times}
    while True:
        x, cost = job.monitor.x, job.monitor.cost
        options = _NEVER_STOP[name] | _first_simplex(name, x) | given
        try:
            _minimise(job, name, x, arguments, options)
        except OptimizeWarning as warning:
            raise UsageError(f"--solver-option, for {name}: {warning}.") from warning
        except (ValueError, TypeError, ArithmeticError, np.linalg.LinAlgError) as error:
            if given and not job.monitor.iterations:
                raise UsageError(f"--solver-option: {name} raised {describe(error)}") from error
        # A method that gives up early, on a loss of precision, often goes on well from a fresh start.
        # Some give up on a gradient or curvature below a fixed size, so the cost is magnified too.
        if given or not (job.monitor.cost < cost or functions.gain == 1):
            return
        functions.gain = max(2.0, min(1 / (float(np.linalg.norm(job.problem.at(job.monitor.x).gradient)) or 1.0), 1e12))


def solve_custom(job: Job) -> None:
    with job.monitor.clock.paused():
        method = load_function("--method", job.method.name)
    functions = _Functions(job.problem)
    arguments = {"fun": functions.value, "jac": functions.gradient, "hessp": functions.hessian_times}
    if job.problem.hessian_passes < np.inf:
        arguments["hess"] = functions.hessian
    options, report = dict(job.settings.solver_option), None
    if "batches" in inspect.signature(method).parameters:
        batches = Batches(job)
        options["batches"] = (partial(_batch_gradient, batch, job.problem) for batch in batches)
        report = batches.report
    elif (job.settings.batch_size or job.settings.sample_ratio) and job.settings.methods is None:
        raise UsageError(f"--method {job.method.name} has no parameter called batches, so it can use none.")
    try:
        _minimise(job, method, job.monitor.x, arguments, options, report)
    except (MlfitError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"--method {job.method.name} raised {describe(error)}") from error


def _batch_gradient(batch: Batch, problem: Problem, x: Any) -> Floats:
    return batch.gradient(_as_point(x, problem))


def _minimise(
    job: Job,
    method: str | Callable[..., Any],
    x: Floats,
    arguments: dict[str, Any],
    options: dict[str, Any],
    report: Callable[[Floats], None] | None = None,
) -> None:
    # Two parameters, neither named intermediate_result, make all of SciPy's methods pass x first.
    def callback(x: Any = None, *_: Any, **named: Any) -> None:
        x = named.get("intermediate_result", x)
        (report or job.monitor.step)(_as_point(getattr(x, "x", x), job.problem))

    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Unknown solver options")
        result = minimize(x0=x.copy(), method=method, callback=callback, options=options, **arguments)
    if not np.array_equal(final := _as_point(result.x, job.problem), job.monitor.x):
        job.monitor.step(final)


def _as_point(x: Any, problem: Problem) -> Floats:
    return np.array(x, float).reshape(problem.size)  # a copy: some methods reuse the array


def _first_simplex(name: str, x: Floats) -> dict[str, Any]:
    """SciPy's default simplex about zero is 0.00025 wide, where the optimum is about 1 away."""
    return {"initial_simplex": x + 0.5 * np.eye(len(x) + 1, len(x), -1)} if name == "Nelder-Mead" else {}


class _Functions:
    def __init__(self, problem: Problem) -> None:
        self._problem, self.gain = problem, 1.0
        self._hessian: tuple[Floats, Hessian] | None = None

    def value(self, x: Floats) -> float:
        return self.gain * self._problem.at(np.array(x, float)).value

    def gradient(self, x: Floats) -> Floats:
        return self.gain * self._problem.at(np.array(x, float)).gradient

    def hessian(self, x: Floats) -> Floats:
        matrix = self.gain * self._problem.hessian(x).matrix()
        # dogleg needs it positive definite, which it is not where rows separate or columns repeat.
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12
        return matrix + 1e-30 * np.eye(len(x))

    def hessian_times(self, x: Floats, vector: Floats) -> Floats:
        if self._hessian is None or not np.array_equal(self._hessian[0], x):
            x = x.copy()
            self._hessian = x, self._problem.hessian(x)
        return self.gain * self._hessian[1].times(np.asarray(vector, float))
