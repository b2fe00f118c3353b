"""compare: every method from the same start, to the same tolerance, against one optimum for each penalty."""

import time
from collections.abc import Sequence

from mlfit import progress
from mlfit.dataset.dataset import load_dataset
from mlfit.dataset.engine import start_engine
from mlfit.errors import MlfitError, UsageError
from mlfit.families.choice import wants_classes
from mlfit.fitting.ancillary import settle
from mlfit.fitting.assess import assess
from mlfit.fitting.penalties import listed_strengths
from mlfit.fitting.result import Comparison, Failure, Run
from mlfit.fitting.solve import solve
from mlfit.fitting.training import load_loss, prepare
from mlfit.inference.diagnosis import diagnose
from mlfit.objective.penalty import Strength
from mlfit.settings import Settings
from mlfit.solvers.methods import Method
from mlfit.solvers.newton.iteration import allowance
from mlfit.solvers.stopping import Status

TOLERANCE = 1e-6
_SHORTEST_TIME_LIMIT = 4.0
_PATIENCE = 20  # times what the reference took


def compare(methods: Sequence[Method], settings: Settings) -> Comparison:
    custom_loss = load_loss(settings)
    solver = settings.solver._replace(
        tol=settings.solver.tol or TOLERANCE, learning_rate=next(iter(settings.solver.learning_rates), None)
    )
    runs: list[Run | Failure] = []
    optima: dict[Strength, float | None] = {}
    errors: dict[Method, MlfitError] = {}
    with start_engine(settings.scale) as engine:
        dataset = load_dataset(settings, engine)
        training = prepare(dataset, custom_loss, settings, engine.budget)
        for strength in listed_strengths(settings.model):
            started = time.perf_counter()
            training, _ = settle(training, strength)
            reference = training.reference(strength, min(solver.tol or TOLERANCE, 1e-10), for_newton=False)
            progress.announce("Finding the optimum")
            optimum = reference.optimum()
            patience = max(_SHORTEST_TIME_LIMIT, round(_PATIENCE * (time.perf_counter() - started)))
            solver = solver._replace(time_limit=solver.time_limit or patience)
            optima[strength] = optimum.cost if optimum.status == Status.CONVERGED else None
            diagnosis = diagnose(reference)
            for method in methods:
                try:
                    solution = solve(method, training, reference, solver, settings.records_curve)
                except MlfitError as error:
                    errors[method] = error
                    runs.append(Failure(method.name, strength, str(error)))
                    continue
                run = assess(solution, reference, diagnosis, training, dataset)
                if optimum.status == Status.CONVERGED:
                    unit = allowance(1.0, optimum.cost, reference.problem.objective.origin.cost)
                    run.gap = max(solution.cost - optimum.cost, 0.0) / (unit or 1.0)
                runs.append(run)
    _raise_if_none_could_run(methods, errors, settings, runs)
    return Comparison(runs, optima, solver.time_limit or 0.0, inferred_task=wants_classes(settings) is None)


def _raise_if_none_could_run(
    methods: Sequence[Method], errors: dict[Method, MlfitError], settings: Settings, runs: list[Run | Failure]
) -> None:
    """Or none of those that were given a --solver-option, which then applies to no method."""
    takers = [method for method in methods if "solver_option" in method.options]
    if settings.solver.solver_option and all(isinstance(errors.get(method), UsageError) for method in takers):
        raise errors[takers[0]]
    if all(isinstance(run, Failure) for run in runs):
        raise errors[methods[0]]
