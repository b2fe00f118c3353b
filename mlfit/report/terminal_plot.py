"""Charts in Braille characters, for --plot -."""

import math
from collections.abc import Sequence
from itertools import cycle

import plotille
from rich.console import Console
from rich.text import Text

from mlfit.fitting.result import Comparison, Run
from mlfit.report.curves import Chart, chart_rows

_COLOURS = ("blue", "red", "green", "magenta", "cyan", "yellow")
_MARGIN = 14

_Pair = tuple[float, float]


def print_charts(console: Console, result: Run | Comparison) -> None:
    rows = chart_rows(result)
    charts = rows[0] if isinstance(result, Run) else [by_passes for by_passes, _ in rows]
    has_colour = console.is_terminal and not console.no_color
    for chart in charts:
        lines = {name: _scaled(chart, *line) for name, line in chart.lines.items()}
        xs, ys = zip(*([point for line in lines.values() for point in line] or [(0, 0)]), strict=True)
        ranges = _range(xs), _range(ys)
        # Without colour, lines that cross cannot be told apart, so each gets a chart of its own.
        for shown in [lines] if has_colour else [{name: line} for name, line in lines.items()]:
            console.print()
            console.print(_draw(chart, shown, ranges, min(console.width, 100) - _MARGIN), no_wrap=True, crop=False)


def _draw(chart: Chart, lines: dict[str, list[_Pair]], ranges: tuple[_Pair, _Pair], width: int) -> Text:
    ((left, right), (bottom, top)), height = ranges, 12
    canvas = plotille.Canvas(width, height, xmin=left, ymin=bottom, xmax=right, ymax=top)
    y_label, x_label = chart.y_label + " (log)" * chart.log_y, chart.x_label + " (log)" * chart.log_x
    heading = Text(f"{chart.title}\n{y_label} by {x_label}:", "bold")
    colours = dict(zip(lines, cycle(_COLOURS)))
    for name, colour in colours.items():
        heading.append(f"  {name}", colour)
    for name in sorted(lines, key=lambda name: name not in chart.noisy):  # a cell takes the last colour drawn in it
        for start, end in zip(lines[name], lines[name][1:] or lines[name], strict=False):
            canvas.line(*start, *end, color=colours[name])

    def label(value: float, is_log: bool) -> str:
        return f"{10**value if is_log else value:.4g}"

    labels = [label(top, chart.log_y), *[""] * (height - 2), label(bottom, chart.log_y)]
    rows = [f"{text:>10} |{row}" for text, row in zip(labels, canvas.plot().splitlines(), strict=True)]
    first, last = label(left, chart.log_x), label(right, chart.log_x)
    rows += [f"{'':>10} +{'-' * width}", f"{'':>12}{first}{last:>{width - len(first)}}"]
    return Text("\n").join([heading, Text.from_ansi("\n".join(rows))])


def _scaled(chart: Chart, xs: Sequence[float], ys: Sequence[float]) -> list[tuple[float, float]]:
    return [
        (math.log10(x) if chart.log_x else x, math.log10(y) if chart.log_y else y)
        for x, y in zip(xs, (min(y, chart.top or math.inf) for y in ys), strict=True)
        if math.isfinite(y) and (x > 0 or not chart.log_x) and x <= (chart.right or math.inf)
    ]


def _range(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    return low, high + 1e-6 * (high - low) if high > low else low + (abs(low) or 1)
