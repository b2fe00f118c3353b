"""The report of a fit, and of predictions that could be checked."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.errors import counted
from mlfit.families.family import Family
from mlfit.fitting.predict import Scoring
from mlfit.fitting.result import CrossValidation, Run
from mlfit.report import layout
from mlfit.report.coefficients import coefficient_tables
from mlfit.report.inference_tables import inference_parts
from mlfit.report.layout import COLUMNS, figure, plain
from mlfit.report.metric_tables import metric_tables


def print_fit(console: Console, run: Run) -> None:
    parts = [headline(run), *coefficient_tables(run, console), *inference_parts(run), _solver_table(run)]
    if run.settings.solver.method.casefold() != "auto":
        parts.append(Text(f"Iterated on {COLUMNS[run.setup.precondition]}. Step: {run.setup.step_rule}."))
    if run.cv and run.cv.path:
        parts.append(_path_table(run.cv))
    parts += metric_tables(console, run.metrics, run.model.family.classes)
    layout.show(console, [*parts, *_threshold(run), *layout.notes_list(console, run.notes)])


def print_scoring(console: Console, scoring: Scoring, family: Family, rows: str) -> None:
    """`rows` is what to call them."""
    tables = metric_tables(console, {rows: scoring.metrics}, family.classes) if scoring.metrics else []
    layout.show(console, [*tables, *layout.notes_list(console, scoring.notes)])


def headline(run: Run, with_penalty: bool = True) -> Text:
    family, rows = run.model.family, run.sums["train"].rows
    facts = [counted(rows, "row"), counted(int((run.positions > 0).sum()), "feature")]
    if run.settings.data.weight_type == "frequency":
        facts[0] += f" that count as {run.inference.statistics['observations']}"
    if with_penalty:
        facts.append("Firth's penalty" if run.settings.model.firth else layout.penalty(run.strength))
        facts += [f"{run.nonzero} non-zero"] * bool(run.strength.l1)
    if run.workers:
        facts.append(counted(run.workers, "worker"))
    title = f"{family.title} regression of {family.subject(run.model.encoder.target.name)}"
    return Text.assemble(plain(title, "bold"), "\n", ", ".join(facts))


def _threshold(run: Run) -> list[Text]:
    if (rule := run.settings.model.threshold) is None:
        return []
    how = "" if rule.rule == "fixed" else f", chosen on {'out-of-fold' if run.cv else 'training'} rows"
    return [Text(f"A row is positive above a probability of {run.model.family.parameters['threshold']:.4g}{how}.")]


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
