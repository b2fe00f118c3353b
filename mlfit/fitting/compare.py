"""compare: every method from the same start, to the same tolerance, against one optimum for each penalty."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from mlfit import progress
from mlfit.arrays import Floats
from mlfit.dataset.dataset import Dataset, load_dataset
from mlfit.dataset.engine import start_engine
from mlfit.errors import MlfitError, UsageError
from mlfit.families.choice import wants_classes
from mlfit.fitting.ancillary import settle
from mlfit.fitting.assess import assess
from mlfit.fitting.cost_surface import Contours, CostSurface, condition_number, draw_contours
from mlfit.fitting.penalties import listed_strengths
from mlfit.fitting.result import Comparison, Failure, Run, Setup
from mlfit.fitting.solve import choose_coordinates, named_coordinates, solve
from mlfit.fitting.training import Training, load_loss, prepare
from mlfit.objective.coordinates import Scaled
from mlfit.objective.design import Design
from mlfit.objective.penalty import Strength
from mlfit.objective.problem import Problem
from mlfit.settings import Settings, SolverSettings
from mlfit.solvers.methods import Method
from mlfit.solvers.newton.iteration import allowance
from mlfit.solvers.stopping import Status

TOLERANCE = 1e-6
_SHORTEST_TIME_LIMIT = 4.0
_TIME_LIMIT_FACTOR = 20  # times what the reference took


def compare(methods: Sequence[Method], settings: Settings) -> Comparison:
    custom_loss, precondition = load_loss(settings), settings.solver.precondition or "scale"
    solver = settings.solver._replace(tol=settings.solver.tol or TOLERANCE)
    runs: list[Run | Failure] = []
    surfaces: dict[Strength, CostSurface] = {}
    errors: dict[Method, MlfitError] = {}
    with start_engine(settings.scale) as engine:
        dataset = load_dataset(settings, engine)
        training = prepare(dataset, custom_loss, settings, engine.budget)
        for strength in listed_strengths(settings.model):
            started = time.perf_counter()
            training, _ = settle(training, strength)
            at_penalty = _AtPenalty(dataset, training, strength, precondition)
            time_limit = max(_SHORTEST_TIME_LIMIT, round(_TIME_LIMIT_FACTOR * (time.perf_counter() - started)))
            solver = solver._replace(time_limit=solver.time_limit or time_limit)
            for method, its_settings in _with_each_rate(methods, solver):
                try:
                    runs.append(at_penalty.run(method, its_settings))
                except MlfitError as error:
                    errors[method] = error
                    runs.append(Failure(method.name, strength, at_penalty.setup(method, its_settings), str(error)))
            surfaces[strength] = at_penalty.surface()
    _raise_if_none_could_run(methods, errors, settings, runs)
    inferred_task = wants_classes(settings) is None
    return Comparison(runs, surfaces, precondition, solver.time_limit or 0.0, inferred_task)


def _with_each_rate(methods: Sequence[Method], solver: SolverSettings) -> Iterator[tuple[Method, SolverSettings]]:
    for method in methods:
        rates = dict.fromkeys(solver.learning_rates if "learning_rate" in method.options else ())
        for rate in rates or [None]:
            yield method, solver._replace(learning_rate=rate)


def _uncached(training: Training) -> Training:
    """A design caches its sums over the rows. This one has none yet, so that each set-up is timed with its own."""
    design = training.design
    return training._replace(design=Design(design.blocks, design.centres, design.name, design.budget, design.start))


class _AtPenalty:
    """One penalty: its optimum, the coordinates of its runs, and what they took to set up."""

    def __init__(self, dataset: Dataset, training: Training, strength: Strength, precondition: str) -> None:
        objective = _uncached(training).objective(strength)
        started = time.perf_counter()
        self._coordinates = named_coordinates(precondition, training, objective)
        self._setup = Setup(precondition, 0.0 if precondition == "none" else time.perf_counter() - started)

        self._dataset, self._training = dataset, _uncached(training)
        started, tol = time.perf_counter(), min(training.settings.solver.tol or TOLERANCE, 1e-10)
        self._reference = self._training.reference(strength, tol, for_newton=False)
        self._newtons_seconds = time.perf_counter() - started
        progress.announce("Finding the optimum")
        self._optimum = self._reference.optimum()
        self._diagnosis = training.diagnose(self._reference)

        self._problem = Problem(self._reference.problem.objective, self._coordinates)
        self._axes = list(range(self._problem.size))
        if isinstance(self._coordinates, Scaled) and self._problem.size == self._coordinates.size:
            self._axes = np.flatnonzero(self._coordinates.scales).tolist()
        self._has_contours = training.settings.draws_picture and len(self._axes) == 2 and self._is_solved
        self._paths: list[Floats] = []

    @property
    def _is_solved(self) -> bool:
        return self._optimum.status == Status.CONVERGED

    def setup(self, method: Method, solver: SolverSettings) -> Setup:
        setup = self._setup
        if method.is_newton:
            setup = Setup(choose_coordinates(method, self._training, self._reference, solver)[0], self._newtons_seconds)
        return setup._replace(learning_rate=solver.learning_rate, step_rule=method.describe_step(solver))

    def run(self, method: Method, solver: SolverSettings) -> Run:
        training, reference, setup = self._training, self._reference, self.setup(method, solver)
        solution = solve(
            method,
            training,
            reference,
            solver,
            training.settings.records_curve,
            coordinates=None if method.is_newton else self._coordinates,
            keeps_iterates=self._has_contours,
        )
        trace = [record._replace(seconds=setup.seconds + record.seconds) for record in solution.trace]
        solution = solution._replace(seconds=setup.seconds + solution.seconds, trace=trace)
        given = training.settings.solver._replace(learning_rate=solver.learning_rate)  # without compare's defaults
        training = training._replace(settings=training.settings._replace(solver=given))
        run = assess(solution, reference, self._diagnosis, training, self._dataset)
        run.setup = setup
        if self._is_solved:
            unit = allowance(1.0, self._optimum.cost, reference.problem.objective.origin.cost)
            run.gap = max(solution.cost - self._optimum.cost, 0.0) / (unit or 1.0)
        if self._has_contours:
            run.iterates = self._on_axes(solution.iterates)
            self._paths.append(run.iterates)
        return run

    def surface(self) -> CostSurface:
        if not self._is_solved:
            return CostSurface(None)
        condition = None  # under separation it is infinite
        if not any(note.kind == "partial-separation" for note in self._diagnosis.notes):
            condition = condition_number(self._reference.problem, self._optimum.x, self._coordinates)
        return CostSurface(self._optimum.cost, condition, self._contours() if self._has_contours else None)

    def _contours(self) -> Contours | None:
        is_whitened, encoder = self._setup.precondition == "whiten", self._training.encoder
        first, second = (f"direction {axis + 1}" if is_whitened else encoder.name(axis) for axis in self._axes)
        optimum = self._on_axes([self._reference.problem.theta(self._optimum.x)])
        return draw_contours(self._problem, self._axes, (first, second), [optimum, *self._paths])

    def _on_axes(self, thetas: list[Floats]) -> Floats:
        return np.array([self._problem.locate(theta)[self._axes] for theta in thetas])


def _raise_if_none_could_run(
    methods: Sequence[Method], errors: dict[Method, MlfitError], settings: Settings, runs: list[Run | Failure]
) -> None:
    """It is also an error if every method that was given a --solver-option refused it."""
    given_options = [method for method in methods if "solver_option" in method.options]
    if settings.solver.solver_option and all(isinstance(errors.get(method), UsageError) for method in given_options):
        raise errors[given_options[0]]
    if all(isinstance(run, Failure) for run in runs):
        raise errors[methods[0]]
