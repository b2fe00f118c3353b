"""The lines of a learning curve, a comparison or a penalty path, whatever draws them."""

from typing import NamedTuple

from mlfit.fitting.result import Comparison, CrossValidation, Run
from mlfit.report import layout
from mlfit.report.safety import printable

_SMALLEST_GAP = 1e-10


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: dict[str, tuple[list[float], list[float]]]
    log_x: bool = False
    log_y: bool = False
    marked: tuple[float, float] | None = None


def chart_rows(result: Run | Comparison) -> list[list[Chart]]:
    return [_fit_charts(result)] if isinstance(result, Run) else _comparison_charts(result)


def _fit_charts(run: Run) -> list[Chart]:
    trace, method = run.solution.trace, printable(run.solution.method)
    costs = [record.cost for record in trace]
    line = [float(record.iteration) for record in trace], costs
    curve = Chart("Learning curve", "iteration", "cost", {method: line}, log_y=0 < 100 * min(costs) < max(costs))
    return [curve, _path_chart(run.cv)] if run.cv and run.cv.path else [curve]


def _path_chart(cv: CrossValidation) -> Chart:
    path = cv.path or []
    l1s, l2s = ({point.strength[index] for point in path} for index in (0, 1))
    along, across = ("l1", "l2") if len(l1s) > len(l2s) else ("l2", "l1")
    lines: dict[str, tuple[list[float], list[float]]] = {}
    for strength, score in path:
        xs, ys = lines.setdefault(f"{across} = {getattr(strength, across):g}", ([], []))
        xs.append(getattr(strength, along))
        ys.append(score)
    marked = getattr(cv.strength, along), dict(path)[cv.strength]
    is_positive = all(getattr(point.strength, along) > 0 for point in path)
    return Chart("Penalty path", along, layout.score_label(cv), lines, log_x=is_positive, marked=marked)


def _comparison_charts(comparison: Comparison) -> list[list[Chart]]:
    """For each penalty, the gap against passes over the data and against time."""
    charts = []
    for strength, (optimum, *_) in comparison.landscapes.items():
        runs = [run.solution for run in comparison.finished if run.strength == strength]
        y_label = "cost" if not optimum else "gap"
        row = []
        for field, x_label in (("passes", "passes over the data"), ("seconds", "seconds")):
            lines = {}
            for solution in runs:
                records = [record for record in solution.trace if record.iteration]
                heights = [(record.cost - optimum) / abs(optimum) if optimum else record.cost for record in records]
                xs = [getattr(record, field) for record in records]
                lines[printable(solution.method)] = xs, [max(height, _SMALLEST_GAP) for height in heights]
            row.append(Chart(layout.penalty(strength), x_label, y_label, lines, log_x=True, log_y=True))
        charts.append(row)
    return charts
