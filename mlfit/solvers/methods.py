"""The table of methods. It imports none of them, so that options can be checked before NumPy is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlfit import limits
from mlfit.errors import UsageError, listed, quoted, suggestion
from mlfit.settings import ModelSettings, SolverSettings, flag
from mlfit.usercode import names_a_function


@dataclass(frozen=True)
class Method:
    name: str
    solver: str = field(compare=False)
    step_rule: str  # how it chooses a step when no rate is given
    options: frozenset[str] = frozenset()
    derivatives: int = 1  # the highest order that it uses
    takes_l1: bool = False
    most_coefficients: int | None = None  # for one that keeps a square matrix, or has no gradient to follow
    tol: float = 1e-9
    hopeless_after: int = 1_000_000  # examinations by the monitor: iterations or, on batches, about passes
    is_newton: bool = False

    def describe_step(self, settings: SolverSettings) -> str:
        return f"rate {settings.learning_rate:g}" if settings.learning_rate else self.step_rule


def _first_order(name: str, module: str, step_rule: str, *options: str, **more: Any) -> Method:
    if "batch_size" in options:
        more["hopeless_after"] = 30_000
    solver = f"mlfit.solvers.first_order.{module}:solve"
    return Method(name, solver, step_rule, frozenset({"learning_rate", *options}), **more)


def _scipy(name: str, step_rule: str, derivatives: int, most_coefficients: int | None = None) -> Method:
    options = frozenset({"solver_option"})
    return Method(name, "mlfit.solvers.scipy_adapter:solve", step_rule, options, derivatives, False, most_coefficients)


_BATCHES = "batch_size", "sample_ratio"
_SEARCH, _REGION = "line search", "trust region"
_WITHOUT_GRADIENT = 500

AUTO = Method("auto", "mlfit.solvers.newton.second_order:solve_fastest", _SEARCH, takes_l1=True, is_newton=True)
METHODS = (
    _first_order("gd", "descent", "Barzilai-Borwein", takes_l1=True),
    _first_order("momentum", "momentum", "secant, restarts", "momentum", takes_l1=True),
    _first_order("nesterov", "nesterov", "secant, restarts", "momentum", takes_l1=True),
    _first_order("sgd", "stochastic", "decay, averaged", *_BATCHES, takes_l1=True, tol=1e-3),
    _first_order("adam", "adam", "decay, averaged", *_BATCHES, tol=1e-3),
    _first_order("svrg", "svrg", "batch curvature", *_BATCHES, takes_l1=True),
    Method("newton", "mlfit.solvers.newton.second_order:solve_textbook", _SEARCH, is_newton=True),
    Method("cg-hz", "mlfit.solvers.first_order.hager_zhang:solve", _SEARCH),
    _scipy("Nelder-Mead", "simplex", 0, _WITHOUT_GRADIENT),
    _scipy("Powell", _SEARCH, 0, _WITHOUT_GRADIENT),
    _scipy("COBYLA", _REGION, 0, _WITHOUT_GRADIENT),
    _scipy("COBYQA", _REGION, 0, _WITHOUT_GRADIENT),
    _scipy("CG", _SEARCH, 1),
    _scipy("BFGS", _SEARCH, 1, limits.FACTORED),
    _scipy("L-BFGS-B", _SEARCH, 1),
    _scipy("TNC", _SEARCH, 1),
    _scipy("SLSQP", _SEARCH, 1, limits.FACTORED),
    _scipy("Newton-CG", _SEARCH, 2),
    _scipy("trust-ncg", _REGION, 2),
    _scipy("trust-krylov", _REGION, 2),
    _scipy("trust-constr", _REGION, 2),
    _scipy("dogleg", _REGION, 2, limits.FACTORED),
    _scipy("trust-exact", _REGION, 2, limits.FACTORED),
)
COMPARED_BY_DEFAULT = ("gd", "sgd", "CG", "BFGS", "L-BFGS-B", "newton")


def find_method(name: str) -> Method:
    if names_a_function(name):
        return Method(
            name, "mlfit.solvers.scipy_adapter:solve_custom", "its own", frozenset({"solver_option", *_BATCHES})
        )
    by_name = {method.name.casefold(): method for method in (AUTO, *METHODS)}
    if name.strip().casefold() not in by_name:
        raise UsageError(f"There is no method {quoted(name)}. {suggestion(name, (m.name for m in by_name.values()))}")
    return by_name[name.strip().casefold()]


def methods_to_compare(names: str | None, model: ModelSettings) -> list[Method]:
    if names is not None and names.casefold() != "all":
        return list(dict.fromkeys(find_method(name) for name in names.split(",")))
    if model.has_l1:
        return [method for method in (*METHODS, AUTO) if method.takes_l1]
    return list(METHODS) if names else [find_method(name) for name in COMPARED_BY_DEFAULT]


def check_options(methods: Sequence[Method], model: ModelSettings, solver: SolverSettings) -> None:
    names = listed(method.name for method in methods)
    given = solver._replace(learning_rate=solver.learning_rate or max(solver.learning_rates, default=None))
    for option in ("learning_rate", "momentum", *_BATCHES, "solver_option"):
        if getattr(given, option) not in (None, ()) and not any(option in method.options for method in methods):
            owners = (
                "SciPy's methods" if option == "solver_option" else _names(m for m in METHODS if option in m.options)
            )
            raise UsageError(f"{flag(option)} applies to {owners}, not to {names}.")
    if solver.batch_size and solver.sample_ratio:
        raise UsageError("--batch-size and --sample-ratio are two ways to draw a batch. Give one.")
    if solver.gradient and not any(method.derivatives for method in methods):
        raise UsageError(f"--gradient does not apply to {names}, which uses none.")
    if solver.precondition and list(methods) == [AUTO]:
        option = "--no-precondition" if solver.precondition == "none" else "--precondition"
        raise UsageError(f"{option} needs a --method, such as gd: auto chooses its own coordinates.")
    if solver.precondition == "whiten" and model.has_l1:
        raise UsageError("--precondition whiten mixes the columns, which --l1 needs kept apart. Use scale.")
    if model.loss and solver.gradient == "analytic":
        raise UsageError("--loss has no closed-form gradient. Use --gradient auto or numeric.")
    if model.has_l1 and (smooth := [method.name for method in methods if not method.takes_l1]):
        able = _names(method for method in (AUTO, *METHODS) if method.takes_l1)
        raise UsageError(f"--l1 makes the cost not smooth, which {listed(smooth)} cannot handle, but {able} can.")


def _names(methods: Iterable[Method]) -> str:
    *others, last = (method.name for method in methods)
    return f"{', '.join(others)} and {last}" if others else last
