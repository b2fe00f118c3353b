"""Turns a solver's answer into a result: the model, its errors, its metrics and what to know about it."""

from mlfit import progress
from mlfit.dataset.dataset import Dataset
from mlfit.families.choice import family_for
from mlfit.families.family import Rows
from mlfit.fitting.result import Run
from mlfit.fitting.training import Training
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.wald import infer
from mlfit.model.model import Model, explain
from mlfit.notes import Note
from mlfit.settings import Settings, SolverSettings
from mlfit.solvers.reference import Reference
from mlfit.solvers.run import Solution
from mlfit.solvers.stopping import Status


def assess(solution: Solution, reference: Reference, diagnosis: Diagnosis, training: Training, dataset: Dataset) -> Run:
    progress.announce("Measuring the fit")
    objective, encoder, settings = reference.problem.objective, training.encoder, training.settings
    if diagnosis.is_separated:
        solution = solution._replace(status=Status.SEPARATED)
    model = Model(encoder, solution.reported, dataset.precedent, settings.model.loss)
    notes = [*dataset.notes, *training.notes]

    theta, classes, family = solution.theta, len(model.classes), family_for(model.classes)
    blocks, rows = training.design.blocks, training.design.rows
    train = blocks.sum(
        lambda block: family.measure(Rows.counted(block.scores(theta), block.target, block.copies), rows)
    )
    test = None
    if dataset.test is not None:
        test, remarks = dataset.test.sum(model.evaluate)
        notes += explain(remarks, "Test rows")

    notes += diagnosis.notes + _status_notes(solution, settings)
    gap = solution.cost - reference.known.cost if reference.known and not solution.is_newton else 0.0
    inference = infer(solution, gap, objective, diagnosis, dataset.has_filled_gaps)
    if isinstance(inference, str):
        notes.append(Note("no-inference", f"No standard errors: {inference}."))
    if settings.model.loss and not classes:
        notes.append(Note("custom-loss", "With a custom loss the metrics, like predict, take z as the prediction."))
    return Run(
        model=model,
        solution=solution,
        strength=objective.penalty.strength,
        positions=encoder.file_order[objective.free[encoder.file_order]],
        inference=None if isinstance(inference, str) else inference,
        train=train.metrics(),
        test=test.metrics() if test else None,
        notes=notes,
        workers=blocks.workers,
        succeeded=_succeeded(solution.status, settings.solver),
    )


def _succeeded(status: Status, settings: SolverSettings) -> bool:
    """Spending a budget is a success only if the user set it."""
    budgets = {Status.MAX_ITER: settings.max_iter, Status.TIME_LIMIT: settings.time_limit}
    return status == Status.CONVERGED or budgets.get(status) is not None


def _status_notes(solution: Solution, settings: Settings) -> list[Note]:
    status, solver = solution.status, settings.solver
    if _succeeded(status, solver) or status in (Status.SEPARATED, Status.TIME_LIMIT):
        return []
    what = {
        Status.DIVERGED: "diverged",
        Status.STALLED: "stalled before it could be shown to be at the optimum",
        Status.MAX_ITER: "was given up, as at its rate it would not reach the optimum in any practical time",
    }[status]
    if settings.model.loss:
        advice = f"Check that --loss {settings.model.loss} is smooth, has a minimum, and is never NaN."
    elif solver.learning_rate:
        advice = "Change --learning-rate, or leave it out."
    else:
        advice = "Try a larger --tol, or --l2." if solution.is_newton else "Try --method auto."
    return [Note(status.value, f"{solution.method} {what}. {advice}")]
