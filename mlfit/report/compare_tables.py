"""The report of `compare`."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.fitting.result import Comparison, Failure, Run
from mlfit.report import layout
from mlfit.report.fit_tables import headline
from mlfit.report.layout import figure, plain
from mlfit.report.metric_tables import metric_cells
from mlfit.solvers.stopping import Status

_FEW_COEFFICIENTS = 6


def print_comparison(console: Console, comparison: Comparison) -> None:
    first = comparison.finished[0]
    title = headline(first, with_penalty=False)
    if comparison.inferred_task:
        title.append(f"\nTook the task to be {first.model.family.task}, from the target. --task overrides that.")
    parts: list[Table | Text] = [title]
    for strength, optimum in comparison.optima.items():
        runs = [run for run in comparison.runs if run.strength == strength]
        best = "" if optimum is None else f": the optimum's cost is {optimum:.10g}"
        parts += [plain(f"With {layout.penalty(strength)}{best}", "bold"), _solver_table(runs)]
        parts += _quality_tables(console, [run for run in runs if isinstance(run, Run)])
    legend = "* the fastest to converge; evals: function/gradient; gap: cost / optimum - 1."
    parts.append(Text(f"{legend}\nEach run had at most {comparison.time_limit:g} s.", "dim"))
    layout.show(console, [*parts, *layout.notes_list(console, comparison.notes)])


def _solver_table(runs: Sequence[Run | Failure]) -> Table:
    converged = [run for run in runs if isinstance(run, Run) and run.solution.status == Status.CONVERGED]
    fastest = min(converged, key=lambda run: run.solution.seconds, default=None)
    rows: list[list[layout.Cell]] = []
    for run in runs:
        if isinstance(run, Failure):
            rows.append([run.method, layout.status_text("failed")])
            continue
        solution, usage = run.solution, run.solution.usage
        rows.append(
            [
                plain(f"{solution.method} *", "bold") if run is fastest else solution.method,
                layout.status_text(solution.status),
                str(solution.iterations),
                f"{usage.evaluations}/{usage.gradient_evaluations}",
                figure(solution.cost, ".7g"),
                figure(run.gap, ".1e"),
                layout.duration(solution.seconds),
            ]
        )
    return layout.table(["method", "status", "iters", "evals", "cost", "gap", "time"], rows, left=2)


def _quality_tables(console: Console, runs: Sequence[Run]) -> list[Table]:
    if not runs:
        return []
    cells = [_quality(run) | _theta(run) for run in runs]
    columns = {header: [row[header] for row in cells] for header in cells[0]}
    return layout.side_by_side(console, "method", [run.solution.method for run in runs], columns)


def _quality(run: Run) -> dict[str, str]:
    keys = "accuracy", "r2", "d2", "rmse", "loss"
    return {
        f"{rows} {heading}": cell
        for rows, its in run.metrics.items()
        for heading, cell in metric_cells(its, keys).items()
    }


def _theta(run: Run) -> dict[str, str]:
    theta = run.model.theta
    if theta.ndim > 1 or len(run.positions) > _FEW_COEFFICIENTS:
        return {}
    return {run.model.encoder.name(position): figure(theta[position]) for position in run.positions.tolist()}
