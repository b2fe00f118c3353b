"""The report of `compare`."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.fitting.result import Comparison, Failure, Run
from mlfit.report import layout
from mlfit.report.fit_tables import headline
from mlfit.report.layout import COLUMNS, condition, figure, plain, run_label
from mlfit.report.metric_tables import metric_cells
from mlfit.solvers.stopping import Status

_FEW_COEFFICIENTS = 6
_QUALITY = "accuracy", "majority_accuracy", "log_loss", "auc", "r2", "d2", "rmse", "loss"


def print_comparison(console: Console, comparison: Comparison) -> None:
    first = comparison.finished[0]
    title = headline(first, with_penalty=False)
    if comparison.inferred_task:
        title.append(f"\nTook the task to be {first.model.family.task}, from the target. --task overrides that.")
    title.append(f"\nIterating on {COLUMNS[comparison.precondition]} (--precondition {comparison.precondition}).")
    parts: list[Table | Text] = [title]
    for strength, surface in comparison.surfaces.items():
        runs = [run for run in comparison.runs if run.strength == strength]
        best = "" if surface.optimum is None else f": optimal cost {surface.optimum:.10g}"
        parts += [plain(f"With {layout.penalty(strength)}{best}{condition(surface)}", "bold"), _solver_table(runs)]
        parts += _quality_tables(console, [run for run in runs if isinstance(run, Run)])
    layout.show(console, [*parts, _legend(comparison), *layout.notes_list(console, comparison.notes)])


def _legend(comparison: Comparison) -> Text:
    lines = [
        "* the fastest to converge; passes: over the data; gap: cost / optimum - 1.",
        f"A run's time includes setting up its columns. Each had at most {comparison.time_limit:g} s.",
    ]
    first = comparison.finished[0]
    effects = ["the absorbed effects"] if first.settings.data.absorb else []
    if ancillary := [*effects, *first.model.family.ancillary_names]:
        lines.append(f"Found beforehand, and not timed: {' and '.join(ancillary)}.")
    others = {run.solution.method: run.setup.precondition for run in comparison.finished}
    for method, precondition in others.items():
        if precondition != comparison.precondition:
            lines.append(f"{method} takes the same path in any coordinates, and used {COLUMNS[precondition]}.")
    return Text("\n".join(lines), "dim")


def _solver_table(runs: Sequence[Run | Failure]) -> Table:
    converged = [run for run in runs if isinstance(run, Run) and run.solution.status == Status.CONVERGED]
    fastest = min(converged, key=lambda run: run.solution.seconds, default=None)
    rows: list[list[layout.Cell]] = []
    for run in runs:
        if isinstance(run, Failure):
            rows.append([run.method, run.setup.step_rule, layout.status_text("failed")])
            continue
        solution, passes = run.solution, run.solution.usage.passes
        rows.append(
            [
                plain(f"{solution.method} *", "bold") if run is fastest else solution.method,
                run.setup.step_rule,
                layout.status_text(solution.status),
                str(solution.iterations),
                f"{passes:.0f}" if passes >= 100 else f"{passes:.3g}",
                figure(run.gap, ".1e") if run.gap is not None else figure(solution.cost, ".7g"),
                layout.duration(solution.seconds),
            ]
        )
    has_gaps = any(isinstance(run, Run) and run.gap is not None for run in runs)
    headers = ["method", "step", "status", "iters", "passes", "gap" if has_gaps else "cost", "time"]
    table = layout.table(headers, rows, left=3)
    table.columns[1].no_wrap = table.columns[2].no_wrap = True  # only a long name of a method folds
    return table


def _quality_tables(console: Console, runs: Sequence[Run]) -> list[Table]:
    """A table for each set of rows, and one of the coefficients if they are few."""
    if not runs:
        return []
    groups = {rows: [metric_cells(run.metrics[rows], _QUALITY) for run in runs] for rows in runs[0].metrics}
    costs = ({"cost": figure(run.solution.cost, ".7g")} for run in runs)
    groups["train"] = [cost | cells for cost, cells in zip(costs, groups["train"], strict=True)]
    groups["theta"], labels = list(map(_theta, runs)), list(map(run_label, runs))
    return [
        table for heading, rows in groups.items() for table in layout.tables_of_rows(console, heading, labels, rows)
    ]


def _theta(run: Run) -> dict[str, str]:
    theta = run.model.theta
    if theta.ndim > 1 or len(run.positions) > _FEW_COEFFICIENTS:
        return {}
    return {run.model.encoder.name(position): figure(theta[position]) for position in run.positions.tolist()}
