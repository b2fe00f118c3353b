"""Charts and pictures of the fit as PNG, SVG or PDF. Importing this module imports matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from mlfit.fitting.cost_surface import Contours
from mlfit.fitting.picture import Picture
from mlfit.fitting.result import Comparison, Run
from mlfit.output import replacing
from mlfit.report.curves import Chart, chart_rows, is_noisy
from mlfit.report.layout import COLUMNS
from mlfit.report.safety import printable

_PANEL_INCHES = 5.2, 3.9
_LONGEST_LEGEND = 20
_DASHES = ("-", "--", ":")
_FEW_POINTS = 40
_CONTOURS = 12


class _Paths(NamedTuple):
    contours: Contours
    precondition: str
    runs: list[Run]


_Panel = Chart | Picture | _Paths | None


def plot(result: Run | Comparison, path: str) -> None:
    contents, columns = _fit_panels(result) if isinstance(result, Run) else _comparison_panels(result)
    with _panels(path, len(contents), columns) as panels:
        for axes, panel in zip(panels, contents, strict=True):
            if isinstance(panel, Chart):
                _draw_chart(axes, panel)
            elif isinstance(panel, Picture):
                _draw_picture(axes, panel)
            elif panel:
                _draw_paths(axes, panel)
            else:
                axes.remove()


def _fit_panels(run: Run) -> tuple[list[_Panel], int]:
    """And how many go in a row."""
    contents: list[_Panel] = [*chain(*chart_rows(run)), *run.pictures]
    return contents, 2 if len(contents) == 4 else min(len(contents), 3)


def _comparison_panels(comparison: Comparison) -> tuple[list[_Panel], int]:
    has_contours = any(surface.contours for surface in comparison.surfaces.values())
    contents: list[_Panel] = []
    for charts, (strength, surface) in zip(chart_rows(comparison), comparison.surfaces.items(), strict=True):
        runs = [run for run in comparison.finished if run.strength == strength]
        paths = surface.contours and _Paths(surface.contours, comparison.precondition, runs)
        contents += [*charts, *[paths] * has_contours]
    return contents, 2 + has_contours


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
    axes.set_title(title, fontsize="medium")
    axes.set(xlabel=_literal(x_label), ylabel=_literal(y_label))
    if 0 < len(axes.get_legend_handles_labels()[1]) <= _LONGEST_LEGEND:
        axes.legend(fontsize="small", framealpha=0.7)


def _line_style(index: int, points: int, is_noisy: bool) -> dict[str, Any]:
    """Short lines go in front of long ones, and noise behind all."""
    style = {"color": f"C{index}", "linestyle": _DASHES[index // 10 % 3]}
    if is_noisy:
        return style | {"linewidth": 0.9, "alpha": 0.7, "zorder": 1.8}
    return style | {"marker": "." if points <= _FEW_POINTS else "", "zorder": 2 + 1 / (1 + points)}


def _draw_chart(axes: Axes, chart: Chart) -> None:
    for index, (name, (xs, ys)) in enumerate(chart.lines.items()):
        axes.plot(xs, ys, label=_literal(name), **_line_style(index, len(xs), name in chart.noisy))
    if chart.marked:
        axes.plot(*chart.marked, "ko", markersize=10, fillstyle="none", label="chosen")
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    if chart.right:
        axes.set_xlim(-0.03 * chart.right, 1.03 * chart.right)
    if chart.top:
        axes.set_ylim(min(min(ys) for _, ys in chart.lines.values()) / 3, chart.top)
    if chart.log_x:  # within a decade or so matplotlib would label each minor tick, and they would overprint
        axes.xaxis.set_minor_formatter(NullFormatter())
        if np.ptp(np.log10(axes.get_xlim())) < 2:
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=chart.x_label != "seconds"))
    axes.grid(alpha=0.3)
    _label(axes, chart.title, chart.x_label, chart.y_label)


def _draw_paths(axes: Axes, paths: _Paths) -> None:
    """The lines are styled as in the charts beside them, whose legend serves."""
    contours, costs = paths.contours, paths.contours.costs
    # The root of a quadratic's rise grows in step with distance. The levels close up towards the optimum.
    heights = np.sqrt(costs - np.nanmin(costs))
    levels = (np.quantile(heights[np.isfinite(heights)], 0.9) or 1.0) * np.linspace(0, 1, _CONTOURS + 1)[1:] ** 1.5
    axes.contour(contours.first, contours.second, heights, levels, colors="0.75", linewidths=0.7, zorder=1)
    for index, run in enumerate(paths.runs):
        if run.iterates is not None:
            axes.plot(*run.iterates.T, **_line_style(index, len(run.iterates), is_noisy(run)))
    axes.plot(0, 0, "ko", fillstyle="none", label="start", zorder=3)
    axes.plot(*contours.optimum, "k+", markersize=11, label="optimum", zorder=3)
    axes.set(xlim=contours.first[[0, -1]], ylim=contours.second[[0, -1]], aspect="equal")
    axes.locator_params(nbins=5)
    _label(axes, f"Coefficients of the {COLUMNS[paths.precondition]}", *contours.names)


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
