"""The report of a fit, and of predictions that could be checked."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.errors import counted
from mlfit.fitting.predict import Summary
from mlfit.fitting.result import CrossValidation, Run
from mlfit.metrics.sums import Metrics
from mlfit.model.model import Model
from mlfit.report import layout
from mlfit.report.coefficients import coefficient_tables
from mlfit.report.layout import figure, plain

_LARGEST_CONFUSION = 10


def print_fit(run: Run) -> None:
    console = layout.make_console()
    measured = {"train": run.train, "cv": run.cv and run.cv.metrics, "test": run.test}
    metrics = {name: values for name, values in measured.items() if values}
    parts: list[Table | Text] = [headline(run), *coefficient_tables(run, console), _solver_table(run)]
    if run.cv and run.cv.path:
        parts.append(_path_table(run.cv))
    parts += _metric_tables(console, metrics, run.model.classes)
    layout.show(console, [*parts, *layout.notes_list(console, run.notes)])


def print_prediction_summary(summary: Summary, model: Model, quiet: bool) -> None:
    console = layout.make_console(stderr=True)
    parts: list[Table | Text] = []
    if summary.metrics and not quiet:
        parts += _metric_tables(console, {"data": summary.metrics}, model.classes)
    layout.show(console, [*parts, *layout.notes_list(console, summary.notes)])


def headline(run: Run, with_penalty: bool = True) -> Text:
    model, classes = run.model, run.model.classes
    kind = "Linear" if not classes else "Logistic" if len(classes) == 2 else "Softmax"
    target = model.encoder.target.name
    subject = f"{target} ({classes[1]} against {classes[0]})" if len(classes) == 2 else target
    facts = [counted(run.train["rows"], "row"), counted(int((run.positions > 0).sum()), "feature")]
    facts += [f"{len(classes)} classes"] * (len(classes) > 2) + [layout.penalty(run.strength)] * with_penalty
    if run.strength.l1 and with_penalty:
        facts.append(f"{run.nonzero} non-zero")
    if run.workers:
        facts.append(counted(run.workers, "worker"))
    return Text.assemble(plain(f"{kind} regression of {subject}", "bold"), "\n", ", ".join(facts))


def _solver_table(run: Run) -> Table:
    solution, usage = run.solution, run.solution.usage
    figures = [solution.iterations, usage.evaluations, usage.gradient_evaluations]
    row: list[layout.Cell] = [solution.method, layout.status_text(solution.status), *map(str, figures)]
    row += [figure(solution.cost, ".9g"), layout.duration(solution.seconds)]
    return layout.table(["method", "status", "iterations", "f evals", "g evals", "cost", "time"], [row], left=2)


def _path_table(cv: CrossValidation) -> Table:
    rows = [
        [f"{strength.l1:g}", f"{strength.l2:g}", figure(score), "chosen" * (strength == cv.strength)]
        for strength, score in cv.path or ()
    ]
    return layout.table(["l1", "l2", layout.score_label(cv), ""], rows, left=0)


def _metric_tables(console: Console, metrics: Mapping[str, Metrics], classes: Sequence[str]) -> list[Table]:
    cells = [_metric_cells(values) for values in metrics.values()]
    tables = layout.side_by_side(console, "", list(metrics), {key: [row[key] for row in cells] for key in cells[0]})
    name, last = list(metrics.items())[-1]
    if "confusion" in last and len(classes) <= _LARGEST_CONFUSION:
        columns = {
            label: [layout.count(row[index]) for row in last["confusion"]] for index, label in enumerate(classes)
        }
        tables += layout.side_by_side(console, f"{name}: true \\ predicted", classes, columns)
    return tables


def _metric_cells(metrics: Metrics) -> dict[str, str]:
    if "confusion" not in metrics:
        return {
            "rows": str(metrics["rows"]),
            "R2": figure(metrics["r2"]),
            "RMSE": figure(metrics["rmse"]),
            "MAE": figure(metrics["mae"]),
        }
    cells = {
        "accuracy": layout.accuracy(metrics),
        "majority class": f"{metrics['majority_accuracy']:.2%}",
        "log loss": figure(metrics["log_loss"], ".5g"),
    }
    return cells | {"AUC": figure(metrics["auc"], ".4f")} if len(metrics["confusion"]) == 2 else cells
