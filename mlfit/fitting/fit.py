"""fit-linear and fit-logistic."""

import time

from mlfit.dataset.dataset import load_dataset
from mlfit.dataset.engine import start_engine
from mlfit.families.derived import UserFormula
from mlfit.fitting.assess import assess
from mlfit.fitting.cross_validate import cross_validate
from mlfit.fitting.penalties import listed_strengths
from mlfit.fitting.picture import take_picture
from mlfit.fitting.result import Run
from mlfit.fitting.solve import solve
from mlfit.fitting.training import choose_losses, prepare
from mlfit.inference.diagnosis import diagnose
from mlfit.notes import Note
from mlfit.settings import Settings, Task
from mlfit.solvers.methods import AUTO, Method


def fit(task: Task, method: Method, settings: Settings, wants_picture: bool) -> Run:
    formula = UserFormula(settings.model.loss) if settings.model.loss else None
    with start_engine(settings.scale) as engine:
        dataset = load_dataset(task, settings, engine)
        losses = choose_losses(dataset.target, settings, formula)
        cv, cv_notes = None, list[Note]()
        if settings.model.cv:
            cv, cv_notes = cross_validate(dataset, method, losses, settings, engine.budget)
        strength = cv.strength if cv else listed_strengths(settings.model)[0]
        training = prepare(
            dataset.train, dataset.recipe, dataset.target, losses, settings, engine.budget, method == AUTO
        )

        started = time.perf_counter()
        reference = training.reference(strength, settings.solver.tol or method.tol, for_newton=method == AUTO)
        preconditioning = time.perf_counter() - started
        solution = solve(method, reference, settings.solver, loss=losses.solved, keeps_trace=settings.records_curve)
        solution = solution._replace(seconds=preconditioning + solution.seconds)

        run = assess(solution, reference, diagnose(reference), training, dataset)
        run.cv, run.notes = cv, run.notes + cv_notes
        run.picture = take_picture(run.model, training.design, solution.theta) if wants_picture else None
        return run
