"""Turns a solver's answer into a result: the model, its errors, its metrics and what to know about it."""

from functools import partial

import numpy as np

from mlfit import progress
from mlfit.dataset.dataset import Dataset
from mlfit.families.family import Family
from mlfit.fitting.result import Run
from mlfit.fitting.training import Training
from mlfit.inference.diagnosis import Diagnosis
from mlfit.inference.estimate import Absorption, Estimate, total_at
from mlfit.inference.infer import Circumstances, Inference, infer
from mlfit.inference.information import information_at
from mlfit.metrics.sums import Sums
from mlfit.notes import Note
from mlfit.objective.objective import Objective
from mlfit.settings import Settings, SolverSettings
from mlfit.solvers.reference import Reference
from mlfit.solvers.run import Solution
from mlfit.solvers.stopping import Status


def assess(solution: Solution, reference: Reference, diagnosis: Diagnosis, training: Training, dataset: Dataset) -> Run:
    progress.announce("Measuring the fit")
    objective, encoder, settings = reference.problem.objective, training.encoder, training.settings
    if diagnosis.is_separated:
        solution = solution._replace(status=Status.SEPARATED)
    inference = _infer(solution, reference, diagnosis, training, dataset)
    model = training.model(solution)._replace(covariance=inference.covariance)
    notes, sums = [*dataset.notes, *training.notes], {"train": measure_training(training.family, training, solution)}
    notes += training.fixed_effects.notes() if training.fixed_effects else []
    if dataset.test is not None:
        sums["test"], remarks = dataset.test.sum(model.evaluate)
        notes += remarks.notes("Test rows")
    return Run(
        model=model,
        solution=solution,
        strength=objective.penalty.strength,
        positions=encoder.order[encoder.free(not objective.penalty.strength.is_zero)[encoder.order]],
        inference=inference,
        sums=sums,
        notes=notes + _offering_firth(diagnosis.notes, training) + _status_notes(solution, settings) + inference.notes,
        settings=settings._replace(data=settings.data._replace(train=(), test=None)),  # a result holds no rows
        workers=training.design.blocks.workers,
        succeeded=_succeeded(solution.status, settings.solver),
    )


def measure_training(family: Family, training: Training, solution: Solution) -> Sums:
    design = training.observed or training.design
    return total_at(design.blocks, solution.theta)(partial(family.measure, rows_in_all=design.rows))


def _infer(
    solution: Solution, reference: Reference, diagnosis: Diagnosis, training: Training, dataset: Dataset
) -> Inference:
    objective, settings, twice_the_weight = reference.problem.objective, training.settings, 2 * training.design.weight
    deviance = twice_the_weight * max(solution.cost - objective.penalty.value(solution.theta), 0.0)
    if training.observed and diagnosis.root is not None:  # what was added to the rows is no evidence
        objective = Objective(training.observed, training.family, objective.penalty, objective.free)
        deviance = 2 * training.observed.weight * objective.cost(solution.theta)
        diagnosis = diagnosis._replace(
            root=information_at(objective, solution.theta, np.count_nonzero(diagnosis.root, axis=-1) > 0).root
        )
    are_copies = settings.data.weight_type == "frequency"
    gap = solution.cost - reference.known.cost if reference.known and not solution.is_newton else 0.0
    circumstances = Circumstances(
        is_converged=solution.status == Status.CONVERGED,
        excess_deviance=twice_the_weight * gap,
        has_filled_gaps=dataset.has_filled_gaps,
        terms={term.label: span for term, span in training.encoder.spans if term.label},
    )
    estimate = Estimate(
        training.family, objective, solution.theta, solution.reported, deviance, are_copies, _absorption(training)
    )
    return infer(estimate, diagnosis, circumstances, settings)


def _offering_firth(notes: list[Note], training: Training) -> list[Note]:
    if "firth" not in training.family.takes or training.fixed_effects:
        return notes
    offer = " For finite thetas with p-values, use --firth."
    return [note._replace(message=note.message + offer * note.kind.endswith("separation")) for note in notes]


def _absorption(training: Training) -> Absorption | None:
    if (fixed := training.fixed_effects) is None:
        return None
    from mlfit.absorption.rank import rank_outside_clusters

    errors = training.settings.inference.errors
    ways = len(errors.clusters) if errors else 0
    return Absorption(
        fixed.design, fixed.rank, rank_outside_clusters(fixed.design.blocks, fixed.layout, ways) if ways else 0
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
