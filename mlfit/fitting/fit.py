"""fit-linear, fit-logistic and fit-glm."""

import time

from mlfit.dataset.dataset import load_dataset
from mlfit.dataset.engine import start_engine
from mlfit.fitting.ancillary import settle
from mlfit.fitting.assess import assess, measure_training
from mlfit.fitting.cross_validate import Search
from mlfit.fitting.effects import arbitrary_coefficients, average_effects
from mlfit.fitting.penalties import listed_strengths
from mlfit.fitting.picture import sample_rows, take_pictures
from mlfit.fitting.result import Run, Setup
from mlfit.fitting.solve import choose_coordinates, solve
from mlfit.fitting.threshold import choose_cut
from mlfit.fitting.training import load_loss, prepare
from mlfit.model.model import Summary
from mlfit.settings import Settings
from mlfit.solvers.methods import AUTO, Method


def fit(method: Method, settings: Settings) -> Run:
    custom_loss, solver = load_loss(settings), settings.solver
    with start_engine(settings.scale) as engine:
        dataset = load_dataset(settings, engine)
        sample = sample_rows(dataset.train, dataset.recipe.target) if settings.draws_picture else []
        search = Search(dataset, method, custom_loss, settings, engine.budget) if settings.model.cv else None
        strength = search.best if search else listed_strengths(settings.model)[0]
        out_of_fold = search.evaluate() if search else None  # before the chunks are used up
        training = search and search.folds.whole
        training = training or prepare(dataset, custom_loss, settings, engine.budget, for_few_passes=method == AUTO)

        started = time.perf_counter()
        training, start = settle(training, strength)
        reference = training.reference(strength, solver.tol or method.tol, for_newton=method == AUTO)
        precondition, coordinates = choose_coordinates(method, training, reference, solver)
        setting_up = time.perf_counter() - started
        solution = solve(method, training, reference, solver, settings.records_curve, start, coordinates)
        solution = solution._replace(seconds=setting_up + solution.seconds)

        if rule := settings.model.threshold:
            family = training.family
            cut = out_of_fold.cut if out_of_fold else None
            cut = cut or choose_cut(rule, family, measure_training(family, training, solution))
            training = training._replace(family=family.with_cut(cut))
        diagnosis = training.diagnose(reference)
        run = assess(solution, reference, diagnosis, training, dataset)
        run.setup = Setup(precondition, setting_up, solver.learning_rate, method.describe_step(solver))
        if search and out_of_fold:
            run.cv, run.sums["cv"] = search.result(), out_of_fold.sums
            run.notes += out_of_fold.notes
        run.model = run.model._replace(summary=_summary(run))
        if training.chunks is not None:
            arbitrary = arbitrary_coefficients(training, reference, diagnosis)
            run.effects = average_effects(run.model, training.chunks, arbitrary, run.notes)
        if settings.draws_picture:
            run.pictures = take_pictures(run.model, sample, run.sums)
        return run


def _summary(run: Run) -> Summary:
    inference, coefficients = run.inference, run.inference.coefficients
    return Summary(
        *run.strength,
        metrics={name: value for name, value in run.metrics["train"].items() if name != "confusion"},
        statistics=dict(inference.statistics),
        weight_type=run.settings.data.weight_type,
        errors=inference.errors and str(inference.errors),
        std_error=coefficients and coefficients.std_error,
        p_value=coefficients and coefficients.p_value,
        firth=run.settings.model.firth,
    )
