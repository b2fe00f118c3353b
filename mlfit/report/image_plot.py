"""Charts and pictures of the fit as PNG, SVG or PDF. Importing this module imports matplotlib."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mlfit.fitting.picture import Curve, Regions, Residuals, Roc
from mlfit.fitting.result import Comparison, Run
from mlfit.output import replacing
from mlfit.report.curves import Chart, chart_rows
from mlfit.report.safety import printable

_PANEL_INCHES = 5.2, 3.9
_LONGEST_LEGEND = 20
_DASHES = ("-", "--", ":")


def plot(result: Run | Comparison, path: str) -> None:
    rows = chart_rows(result)
    with _panels(path, len(rows), len(rows[0]) + isinstance(result, Run)) as panels:
        for axes, chart in zip(panels, chain(*rows), strict=False):
            _draw_chart(axes, chart)
        if isinstance(result, Run):
            _draw_picture(panels[-1], result)


@contextmanager
def _panels(path: str, rows: int, columns: int) -> Iterator[list[Axes]]:
    style = {"axes.spines.top": False, "axes.spines.right": False, "text.usetex": False}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure((_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows), dpi=110, layout="constrained")
        yield list(figure.subplots(rows, columns, squeeze=False).flat)
        with replacing(path) as stream:
            figure.savefig(stream, format=Path(path).suffix[1:].lower())


def _literal(text: str) -> str:
    """Between two dollar signs matplotlib would read TeX, and it hides a label that starts with an underscore."""
    text = printable(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _label(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set(title=title, xlabel=_literal(x_label), ylabel=_literal(y_label))
    if 0 < len(axes.get_legend_handles_labels()[1]) <= _LONGEST_LEGEND:
        axes.legend(fontsize="small", framealpha=0.7)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    for index, (name, (xs, ys)) in enumerate(chart.lines.items()):
        axes.plot(xs, ys, _DASHES[index // 10 % 3], label=_literal(name), marker="." if len(xs) <= 40 else "")
    if chart.marked:
        axes.plot(*chart.marked, "ko", markersize=10, fillstyle="none", label="chosen")
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    if chart.x_label == "iteration":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.grid(alpha=0.3)
    _label(axes, chart.title, chart.x_label, chart.y_label)


def _draw_picture(axes: Axes, run: Run) -> None:
    target, classes = run.model.encoder.target.name, run.model.classes
    match run.picture:
        case Curve() as curve:
            _draw_curve(axes, curve, classes)
            y_label = f"probability of {classes[1] if len(classes) == 2 else 'each class'}" if classes else target
            _label(axes, "Data and fit", curve.feature, y_label)
        case Regions(features, x, y, grid, predicted):
            colours = ListedColormap([f"C{index}" for index in range(len(classes))])
            edges = np.arange(len(classes) + 1) - 0.5
            axes.contourf(*grid, predicted, edges, cmap=colours, alpha=0.15)
            for index, name in enumerate(classes):
                axes.scatter(x[0, y == index], x[1, y == index], s=12, color=f"C{index}", label=_literal(name))
            _label(axes, "Decision boundary", *features)
        case Residuals(fitted, residuals):
            axes.scatter(fitted, residuals, s=8, alpha=0.5)
            axes.axhline(0, color="black", linewidth=1)
            _label(axes, "Residuals", f"fitted {target}", "observed - fitted")
        case Roc(curves):
            for name, rates in curves.items():
                axes.plot(*rates, label=_literal(name))
            axes.plot([0, 1], [0, 1], ":", color="grey")
            _label(axes, "ROC curve, training rows", "false positive rate", "true positive rate")


def _draw_curve(axes: Axes, curve: Curve, classes: Sequence[str]) -> None:
    if len(classes) <= 2:
        axes.scatter(curve.x, curve.y, s=12, alpha=0.6, label="data")
        axes.plot(curve.grid, curve.fitted, color="C1", label="fit")
        return
    for index, name in enumerate(classes):
        axes.plot(curve.grid, curve.fitted[:, index], color=f"C{index}", label=_literal(name))
        rows = curve.x[curve.y == index]
        axes.plot(rows, np.full(len(rows), -0.03 * (index + 1)), "|", color=f"C{index}")
