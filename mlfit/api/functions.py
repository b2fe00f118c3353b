"""The functions. Each checks its options before it imports NumPy, so that a mistake is reported at once."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from mlfit.errors import ConvergenceError
from mlfit.options.checks import fit_settings
from mlfit.options.keywords import CompareOptions, Data, GlmOptions, LinearOptions, LogisticOptions, Path
from mlfit.solvers.methods import check_options, find_method, methods_to_compare

if TYPE_CHECKING:
    from mlfit.api.results import Comparison, Fit, Model
    from mlfit.fitting.result import Run

_ABOUT_FAILURE = ("separation", "diverged", "stalled", "max-iter")


def fit_linear(data: Data, **options: Unpack[LinearOptions]) -> "Fit":
    """Fits a number by least squares. `data` is a path, a list of shards, or a table with Arrow's stream interface."""
    return _fit("fit-linear", data, options)


def fit_logistic(data: Data, **options: Unpack[LogisticOptions]) -> "Fit":
    """Fits two classes, successes out of trials, or more classes by softmax."""
    return _fit("fit-logistic", data, options)


def fit_glm(data: Data, **options: Unpack[GlmOptions]) -> "Fit":
    """Fits counts, costs or rates by the `family` given, with the log link."""
    return _fit("fit-glm", data, options)


def _fit(command: str, data: Data, options: Mapping[str, Any]) -> "Fit":
    settings = fit_settings(command, data, options)
    method = find_method(settings.solver.method)
    check_options([method], settings.model, settings.solver)

    from mlfit.api.results import Fit, computing, write_curves
    from mlfit.fitting.fit import fit

    with computing():
        run = fit(method, settings)
        write_curves(run, settings)
    result = Fit(run)
    _raise_if_none_succeeded([run], result)
    if options.get("save"):
        result.save(options["save"])
    return result


def compare(data: Data, **options: Unpack[CompareOptions]) -> "Comparison":
    """Runs several methods and penalties on the same data, each from zero and against the same optimum."""
    settings = fit_settings("compare", data, options)
    methods = methods_to_compare(settings.solver.methods, settings.model)
    check_options(methods, settings.model, settings.solver)

    from mlfit.api.results import Comparison, computing, write_curves
    from mlfit.fitting import compare

    with computing():
        comparison = compare.compare(methods, settings)
        write_curves(comparison, settings)
    result = Comparison(comparison)
    _raise_if_none_succeeded(comparison.finished, result)
    return result


def load(path: Path) -> "Model":
    """Opens a saved model."""
    from mlfit.api.results import Model, checked_path
    from mlfit.model.file import load_model

    return Model(load_model(checked_path(path)))


def _raise_if_none_succeeded(runs: "list[Run]", result: object) -> None:
    if not any(run.succeeded for run in runs):
        reasons = dict.fromkeys(note.message for run in runs for note in run.notes if note.kind in _ABOUT_FAILURE)
        raise ConvergenceError(" ".join(reasons) or "No run converged.", result)
