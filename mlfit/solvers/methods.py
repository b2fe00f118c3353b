"""The table of methods. It imports none of them, so that options can be checked before NumPy is loaded."""

from collections.abc import Sequence
from typing import NamedTuple

from mlfit import limits
from mlfit.errors import UsageError, listed, quoted, suggestion
from mlfit.settings import ModelSettings, SolverSettings, flag
from mlfit.usercode import names_a_function


class Method(NamedTuple):
    name: str
    solver: str
    options: frozenset[str] = frozenset()
    derivatives: int = 1  # the highest order that it uses
    takes_l1: bool = False
    most_coefficients: int | None = None  # for one that keeps a square matrix, or has no gradient to follow
    tol: float = 1e-9
    hopeless_after: int = 1_000_000  # looks by the monitor: iterations or, for sgd, about passes
    is_newton: bool = False


def _scipy(name: str, derivatives: int, most_coefficients: int | None = None) -> Method:
    options = frozenset({"solver_option"})
    return Method(name, "mlfit.solvers.scipy_adapter:solve", options, derivatives, False, most_coefficients)


_SGD_OPTIONS = frozenset({"learning_rate", "batch_size", "sample_ratio"})
_WITHOUT_GRADIENT = 500

AUTO = Method("auto", "mlfit.solvers.newton.second_order:solve_fastest", takes_l1=True, is_newton=True)
METHODS = (
    Method("gd", "mlfit.solvers.first_order.descent:solve", frozenset({"learning_rate"}), takes_l1=True),
    Method(
        "sgd",
        "mlfit.solvers.first_order.stochastic:solve",
        _SGD_OPTIONS,
        takes_l1=True,
        tol=1e-3,
        hopeless_after=30_000,
    ),
    Method("newton", "mlfit.solvers.newton.second_order:solve_textbook", is_newton=True),
    Method("cg-hz", "mlfit.solvers.first_order.hager_zhang:solve"),
    _scipy("Nelder-Mead", 0, _WITHOUT_GRADIENT),
    _scipy("Powell", 0, _WITHOUT_GRADIENT),
    _scipy("COBYLA", 0, _WITHOUT_GRADIENT),
    _scipy("COBYQA", 0, _WITHOUT_GRADIENT),
    _scipy("CG", 1),
    _scipy("BFGS", 1, limits.FACTORED),
    _scipy("L-BFGS-B", 1),
    _scipy("TNC", 1),
    _scipy("SLSQP", 1, limits.FACTORED),
    _scipy("Newton-CG", 2),
    _scipy("trust-ncg", 2),
    _scipy("trust-krylov", 2),
    _scipy("trust-constr", 2),
    _scipy("dogleg", 2, limits.FACTORED),
    _scipy("trust-exact", 2, limits.FACTORED),
)
COMPARED_BY_DEFAULT = ("gd", "sgd", "CG", "BFGS", "L-BFGS-B", "newton")


def find_method(name: str) -> Method:
    if names_a_function(name):
        return Method(name, "mlfit.solvers.scipy_adapter:solve_custom", frozenset({"solver_option"}))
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
    for option in ("learning_rate", "batch_size", "sample_ratio", "solver_option"):
        if (getattr(solver, option) or (option == "learning_rate" and solver.learning_rates)) and not any(
            option in method.options for method in methods
        ):
            owners = (
                "SciPy's methods"
                if option == "solver_option"
                else " and ".join(m.name for m in METHODS if option in m.options)
            )
            raise UsageError(f"{flag(option)} applies to {owners}, not to {names}.")
    if solver.batch_size and solver.sample_ratio:
        raise UsageError("--batch-size and --sample-ratio are two ways to draw a batch. Give one.")
    if solver.gradient and not any(method.derivatives for method in methods):
        raise UsageError(f"--gradient does not apply to {names}, which uses none.")
    if solver.precondition == "none" and list(methods) == [AUTO]:
        raise UsageError("--no-precondition needs a --method, such as gd: auto chooses its own coordinates.")
    if model.loss and solver.gradient == "analytic":
        raise UsageError("--loss has no closed-form gradient. Use --gradient auto or numeric.")
    if model.has_l1 and (smooth := [method.name for method in methods if not method.takes_l1]):
        raise UsageError(f"--l1 makes the cost not smooth, which {listed(smooth)} cannot handle. Use auto, gd or sgd.")
