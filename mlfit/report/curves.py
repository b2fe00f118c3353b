"""The lines of a learning curve, a comparison or a penalty path, whatever draws them."""

from typing import NamedTuple

from mlfit.fitting.result import Comparison, CrossValidation, Run
from mlfit.report import layout
from mlfit.report.layout import COLUMNS, condition, run_label
from mlfit.report.safety import printable
from mlfit.solvers.monitor import Record
from mlfit.solvers.stopping import Status

_SMALLEST_GAP = 1e-10
_HEADROOM = 100  # times the start: enough to see a run diverge, and no more
_OVERRUN, _CONVERGED_OVERRUN = 3, 15  # times the longest smooth run


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: dict[str, tuple[list[float], list[float]]]
    log_x: bool = False
    log_y: bool = False
    marked: tuple[float, float] | None = None
    right: float | None = None  # where the axes end, if short of the lines
    top: float | None = None
    noisy: frozenset[str] = frozenset()  # the lines to draw faintly, behind the others


def chart_rows(result: Run | Comparison) -> list[list[Chart]]:
    return [_fit_charts(result)] if isinstance(result, Run) else _comparison_charts(result)


def _fit_charts(run: Run) -> list[Chart]:
    trace, method = run.solution.trace, printable(run_label(run))
    costs = [record.cost for record in trace]
    line = [float(record.iteration) for record in trace], costs
    title = f"Learning curve on {COLUMNS[run.setup.precondition]}"
    curve = Chart(title, "iteration", "cost", {method: line}, log_y=0 < 100 * min(costs) < max(costs))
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
    """For each penalty, the gap against passes over the data and against time.

    Only the gap's axis is logarithmic, so that linear convergence is a straight line.
    """
    charts = []
    for strength, surface in comparison.surfaces.items():
        runs, optimum = [run for run in comparison.finished if run.strength == strength], surface.optimum
        title = f"{layout.penalty(strength)}: {COLUMNS[comparison.precondition]}{condition(surface)}"
        heights = {printable(run_label(run)): _gaps_or_costs(run, optimum) for run in runs}
        start = max(its[0] for its in heights.values()) if runs else 0.0
        ceiling = _HEADROOM * start if any(max(its) > _HEADROOM * start > 0 for its in heights.values()) else None
        noisy, row = frozenset(label for label, run in zip(heights, runs, strict=True) if is_noisy(run)), []
        for field, x_label in (("passes", "passes over the data"), ("seconds", "seconds")):
            xs = [[getattr(record, field) for record in _records(run)] for run in runs]
            lines = {label: (its, heights[label]) for label, its in zip(heights, xs, strict=True)}
            y_label, is_positive = "gap" if optimum else "cost", all(min(its) > 0 for its in heights.values())
            chart = Chart(title, x_label, y_label, lines, log_y=is_positive, noisy=noisy)
            row.append(chart._replace(right=_right_edge(runs, xs), top=ceiling))
        charts.append(row)
    return charts


def _records(run: Run) -> list[Record]:
    """The step on which a run blew up has no record, and is drawn as leaving the top of the chart."""
    solution = run.solution
    first, last = solution.trace[0], solution.trace[-1]
    if solution.status != Status.DIVERGED or last.iteration == solution.iterations:
        return solution.trace
    cost = max(last.cost, _HEADROOM**2 * abs(first.cost))
    return [*solution.trace, last._replace(cost=cost, seconds=solution.seconds, passes=solution.usage.passes)]


def _gaps_or_costs(run: Run, optimum: float | None) -> list[float]:
    costs = [record.cost for record in _records(run)]
    return [max((cost - optimum) / abs(optimum), _SMALLEST_GAP) for cost in costs] if optimum else costs


def _right_edge(runs: list[Run], xs: list[list[float]]) -> float | None:
    """Where to cut off noisy runs, or those out of time, that went on so long as to squeeze the rest to nothing."""
    ends = [(run, its[-1]) for run, its in zip(runs, xs, strict=True)]
    smooth = [end for run, end in ends if not is_noisy(run) and run.solution.status != Status.TIME_LIMIT]
    if len(smooth) < 2:
        return None
    longest = max(smooth)
    converged = (end for run, end in ends if run.solution.status == Status.CONVERGED)
    right = max([_OVERRUN * longest, *(end for end in converged if end <= _CONVERGED_OVERRUN * longest)])
    return right if 0 < right < max(end for _, end in ends) else None


def is_noisy(run: Run) -> bool:
    """Whether it took its gradients on batches."""
    return run.solution.usage.gradient_evaluations > run.solution.usage.passes + 0.5
