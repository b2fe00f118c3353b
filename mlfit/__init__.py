"""Fit regressions to a file or a data frame. docs/python.md is the manual."""

__version__ = "0.2.0"
__all__ = [
    "Comparison",
    "ConvergenceError",
    "DataError",
    "Evaluation",
    "Fit",
    "MlfitError",
    "Model",
    "RequirementError",
    "UsageError",
    "compare",
    "fit_glm",
    "fit_linear",
    "fit_logistic",
    "load",
]

TYPE_CHECKING = False  # type checkers know this name, and importing typing would take longer than all the rest
if TYPE_CHECKING:
    from mlfit.api.functions import compare, fit_glm, fit_linear, fit_logistic, load
    from mlfit.api.results import Comparison, Evaluation, Fit, Model
    from mlfit.errors import ConvergenceError, DataError, MlfitError, RequirementError, UsageError
else:

    def __getattr__(name: str) -> object:
        """Nothing is imported until it is used."""
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'mlfit' has no attribute '{name}'")
        module = "errors" if name.endswith("Error") else "api.functions" if name.islower() else "api.results"
        return getattr(import_module(f"mlfit.{module}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
