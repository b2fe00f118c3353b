"""The layout and wording that all reports share. Every cell goes in as Text, so markup in a name is never read."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import IO

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from mlfit.families.family import Family
from mlfit.fitting.cost_surface import CostSurface
from mlfit.fitting.result import CrossValidation, Run
from mlfit.metrics.sums import Metrics
from mlfit.notes import Note
from mlfit.objective.penalty import Strength
from mlfit.report.safety import printable

Cell = str | Text
COLUMNS = {"none": "raw columns", "scale": "scaled columns", "whiten": "whitened columns"}  # by --precondition
_GUTTER = 2
_INDENT = "  "  # of the later lines of a name
# Where a long name may be broken: after a space, a sign or an underscore, and before a capital within a word.
_BREAKS = re.compile(r"(?<=[\s*/:=,(_+-])|(?<=[a-z])(?=[A-Z])|(?<=\D\.)")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with status 1, whatever became of the fit


class _Name:
    """A cell that breaks between the parts of a name. rich breaks only at spaces, or else within a word."""

    def __init__(self, text: Text) -> None:
        self._text = text

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, self._text.cell_len)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [""]
        for part in _BREAKS.split(self._text.plain):
            if lines[-1] and cell_len(lines[-1] + part.rstrip()) > options.max_width:
                lines.append(_INDENT)
            lines[-1] += part
        yield Text("\n".join(line.rstrip() for line in lines), self._text.style)


def make_console(file: IO[str] | None = None) -> Console:
    return _Console(file=file, markup=False, highlight=False, emoji=False)


def plain(cell: Cell, style: str = "") -> Text:
    return cell if isinstance(cell, Text) else Text(printable(cell), style)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> Table:
    """The first `left` columns are names, which wrap if they must. The rest are figures, which never do."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for index, header in enumerate(headers):
        is_name = index < left
        made.add_column(plain(header), justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name)
    for row in rows:
        made.add_row(*(_Name(plain(cell)) for cell in row[:left]), *map(plain, row[left:]))
    return made


def width_of(columns: dict[str, list[str]]) -> int:
    return sum(_GUTTER + max(map(cell_len, [header, *cells])) for header, cells in columns.items()) - _GUTTER


def side_by_side(
    console: Console, heading: str, names: Sequence[str], columns: dict[str, list[str]], wraps: bool = False
) -> list[Table]:
    """One table if the columns fit beside the names, and otherwise as many as they need. With `wraps`, they need
    fit only beside the longest part of a name."""
    parts = (
        [_INDENT * bool(at) + part for name in names for at, part in enumerate(_BREAKS.split(name))] if wraps else names
    )
    room = console.width - min(max(map(cell_len, [heading, *parts])), console.width // 2)
    groups: list[list[str]] = []
    used = room
    for header, cells in columns.items():
        width = _GUTTER + width_of({header: cells})
        if not groups or used + width > room:
            groups.append([])
            used = 0
        groups[-1].append(header)
        used += width
    return [
        table([heading, *group], zip(names, *(columns[header] for header in group), strict=True)) for group in groups
    ]


def tables_of_rows(console: Console, heading: str, names: Sequence[str], rows: Sequence[dict[str, str]]) -> list[Table]:
    """Each row has its cells by header. A column in which none is defined is left out."""
    columns = {header: [row[header] for row in rows] for header in rows[0]}
    return side_by_side(console, heading, names, {key: its for key, its in columns.items() if set(its) != {"-"}})


def show(console: Console, parts: Iterable[Table | Text]) -> None:
    for index, part in enumerate(parts):
        if index:
            console.print()
        console.print(part)


def notes_list(console: Console, notes: Iterable[Note]) -> list[Text]:
    lines = []
    for note in notes:
        for index, line in enumerate(plain(note.message).wrap(console, max(console.width - 6, 20), overflow="fold")):
            lines.append(Text.assemble("      " if index else ("Note: ", "yellow"), line.plain.rstrip()))
    return [Text("\n").join(lines)] if lines else []


def figure(value: float | None, spec: str = ".6g") -> str:
    return "-" if value is None or math.isnan(value) else format(value, spec)


def rounded(value: float | None, digits: int = 4) -> str:
    """To this many digits, but in full where 12346 would otherwise be 1.235e+04."""
    if value is not None and 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return figure(value, f".{digits}g")


def p_value(value: float) -> str:
    return "<1e-300" if value < 1e-300 else figure(value, ".2g")


def count(value: float) -> str:
    return f"{value:.10g}" if value == int(value) else f"{value:.6g}"


def accuracy(metrics: Metrics) -> str:
    return f"{count(metrics['correct'])}/{count(metrics['weight'])} = {metrics['accuracy']:.2%}"


def duration(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 10 else f"{seconds:.1f} s"


def penalty(strength: Strength) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in strength._asdict().items() if value) or "no penalty"


def class_prefixes(family: Family) -> list[str]:
    """What goes before a coefficient's name, for each of the family's scores."""
    return [f"{label}: " for label in family.score_labels] or [""]


def score_label(cv: CrossValidation) -> str:
    return f"{cv.folds}-fold {cv.score_name.replace('_', ' ').replace('rmse', 'RMSE')}"


def status_text(status: str) -> Text:
    return Text(status, {"converged": "green", "max-iter": "yellow", "time-limit": "yellow"}.get(status, "red"))


def condition(surface: CostSurface) -> str:
    if surface.condition is None:
        return ""
    number = surface.condition
    return f", condition number {number:.0f}" if 100 <= number < 1e5 else f", condition number {number:.3g}"


def run_label(run: Run) -> str:
    """What tells it from the other runs under its penalty."""
    rate = run.setup.learning_rate
    return f"{run.solution.method} {rate:g}" if rate else run.solution.method
