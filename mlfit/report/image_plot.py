"""Charts and pictures of the fit as PNG, SVG or PDF. Importing this module imports matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mlfit.fitting.picture import Picture
from mlfit.fitting.result import Comparison, Run
from mlfit.output import replacing
from mlfit.report.curves import Chart, chart_rows
from mlfit.report.safety import printable

_PANEL_INCHES = 5.2, 3.9
_LONGEST_LEGEND = 20
_DASHES = ("-", "--", ":")


def plot(result: Run | Comparison, path: str) -> None:
    rows, pictures = chart_rows(result), result.pictures if isinstance(result, Run) else []
    count = sum(map(len, rows)) + len(pictures)
    with _panels(path, count, len(rows[0]) if not pictures else 2 if count in (2, 4) else 3) as panels:
        contents: list[Chart | Picture] = [*chain(*rows), *pictures]
        for axes, panel in zip(panels, contents, strict=True):
            if isinstance(panel, Chart):
                _draw_chart(axes, panel)
            else:
                _draw_picture(axes, panel)


@contextmanager
def _panels(path: str, count: int, columns: int) -> Iterator[list[Axes]]:
    style, rows = {"axes.spines.top": False, "axes.spines.right": False, "text.usetex": False}, -(-count // columns)
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure((_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows), dpi=110, layout="constrained")
        yield [figure.add_subplot(rows, columns, 1 + index) for index in range(count)]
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


def _draw_picture(axes: Axes, picture: Picture) -> None:
    if picture.regions:
        colours = ListedColormap([f"C{index}" for index in range(len(picture.points))])
        axes.contourf(*picture.regions, np.arange(len(picture.points) + 1) - 0.5, cmap=colours, alpha=0.15)
    for index, (name, (xs, ys)) in enumerate(picture.points.items()):
        axes.scatter(xs, ys, s=12 if len(xs) > 1 else 40, alpha=0.6, color=f"C{index}", label=_literal(name))
    for index, (name, (xs, ys)) in enumerate(picture.lines.items(), len(picture.points)):
        axes.plot(xs, ys, color=f"C{index}", label=_literal(name), marker="." if len(xs) <= 12 else "")
    if picture.guide:
        axes.plot(*picture.guide, ":", color="black", linewidth=1)
    _label(axes, picture.title, picture.x_label, picture.y_label)
