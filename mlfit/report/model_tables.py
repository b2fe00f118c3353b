"""`show`: saved models side by side, as a paper prints them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from rich.console import Console

from mlfit.model.model import Model
from mlfit.objective.penalty import Strength
from mlfit.report import layout
from mlfit.report.csv_file import csv_line
from mlfit.report.inference_tables import STATISTICS
from mlfit.report.layout import rounded
from mlfit.report.metric_tables import metric_cells
from mlfit.report.safety import printable
from mlfit.terms.encoder import INTERCEPT

_SETUP = "target", "model", "absorbed", "weights", "penalty", "errors"
_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_LEGEND = "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\\": r"\textbackslash{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


class Sheet(NamedTuple):
    """Each row starts with its name."""

    header: list[str]
    coefficients: list[list[str]]
    facts: list[list[str]]

    @property
    def legend(self) -> str:
        return _LEGEND if any(not row[0] for row in self.coefficients) else ""


def side_by_side(models: Sequence[tuple[str, Model]]) -> Sheet:
    """Each model has its name beside it."""
    columns = [_coefficients(model) for _, model in models]
    coefficients = []
    names = dict.fromkeys(name for column in columns for name in column)
    for name in sorted(names, key=lambda name: name != INTERCEPT):
        thetas, errors = zip(*(column.get(name, ("", "")) for column in columns), strict=True)
        coefficients += [[name, *thetas], *[["", *errors]] * any(errors)]
    facts = [_facts(model) for _, model in models]
    labels = dict.fromkeys(label for its in facts for label in its)
    rows = [[label, *(its.get(label, "") for its in facts)] for label in labels if any(its.get(label) for its in facts)]
    return Sheet(["", *(name for name, _ in models)], coefficients, rows)


def _coefficients(model: Model) -> dict[str, tuple[str, str]]:
    """Theta with its stars, and its error. A coefficient that is held at zero is left out."""
    encoder, summary = model.encoder, model.summary
    unknown = np.full(model.theta.shape, np.nan)
    arrays = [
        model.theta,
        *(its if its is not None else unknown for its in (summary and summary.std_error, summary and summary.p_value)),
    ]
    theta, errors, p_values = (np.reshape(array, (encoder.size, -1))[encoder.order] for array in arrays)
    names, cells = encoder.names_at(encoder.order), {}
    for at, prefix in enumerate([f"{label}: " for label in model.family.score_labels] or [""]):
        for row in np.flatnonzero(theta[:, at] != 0).tolist():
            stars = next((stars for level, stars in _STARS.items() if p_values[row, at] < level), "")
            error = "" if math.isnan(errors[row, at]) else f"({rounded(errors[row, at])})"
            cells[prefix + names[row]] = rounded(theta[row, at]) + stars, error
    return cells


def _facts(model: Model) -> dict[str, str]:
    encoder, summary = model.encoder, model.summary
    facts = dict.fromkeys(_SETUP, "") | {"target": encoder.target.name, "model": model.family.title}
    facts |= {"absorbed": ", ".join(encoder.schema.absorbed), "weights": encoder.schema.weights or ""}
    if summary is None:
        return facts
    strength, statistics = Strength(summary.l1, summary.l2), summary.statistics
    facts |= {"penalty": "Firth" if summary.firth else "" if strength.is_zero else layout.penalty(strength)}
    facts |= {"errors": summary.errors or ""}
    facts |= {"rows": rounded(statistics.get("observations"), 15)}
    facts |= metric_cells(summary.metrics, ("r2", "d2", "log_loss", "auc", "loss"))
    shown = "adjusted_r2", "within_r2", "alpha", "aic"
    return facts | {STATISTICS[key]: rounded(statistics[key], 5) for key in shown if statistics.get(key) is not None}


def print_sheet(console: Console, sheet: Sheet) -> None:
    names, *columns = zip(*sheet.coefficients, [""] * len(sheet.header), *sheet.facts, strict=True)
    tables = layout.side_by_side(console, "", names, dict(zip(sheet.header[1:], map(list, columns), strict=True)))
    layout.show(console, [*tables, *[layout.plain(sheet.legend, "dim")] * bool(sheet.legend)])


def _markdown(sheet: Sheet) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"[\\`*_\[\]<>|&~$!]|\^(?=.*\^)", r"\\\g<0>", printable(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    rule = f"|:--|{'--:|' * (len(sheet.header) - 1)}\n"
    legend = f"\n{sheet.legend.replace('*', chr(92) + '*')}\n" if sheet.legend else ""
    return line(sheet.header) + rule + "".join(map(line, sheet.coefficients + sheet.facts)) + legend


def _latex(sheet: Sheet) -> str:
    def text(cell: str) -> str:
        return printable(cell).translate(str.maketrans(_LATEX))

    def figure(cell: str) -> str:
        return re.sub(r"\*+", r"$^{\g<0>}$", re.sub("^-", "$-$", cell))

    def lines(rows: list[list[str]], written: Callable[[str], str]) -> list[str]:
        return [" & ".join([text(name), *map(written, cells)]) + r" \\" for name, *cells in rows]

    body = [
        *lines([sheet.header], text),
        r"\hline",
        *lines(sheet.coefficients, figure),
        r"\hline",
        *lines(sheet.facts, text),
    ]
    legend = [rf"\multicolumn{{{len(sheet.header)}}}{{l}}{{\footnotesize {text(sheet.legend)}}}"] * bool(sheet.legend)
    start = rf"\begin{{tabular}}{{l{'c' * (len(sheet.header) - 1)}}}"
    return "\n".join([start, r"\hline", *body, r"\hline", *legend, r"\end{tabular}", ""])


def _csv(sheet: Sheet) -> str:
    """A spreadsheet would read (0.41) as a negative number, and -2*** as a formula, so errors get named rows."""
    rows: list[list[str]] = []
    for name, *cells in sheet.coefficients:
        rows.append([name or f"{rows[-1][0]} std error", *(cell.strip("()*") for cell in cells)])
    return "".join(map(csv_line, [sheet.header, *rows, *sheet.facts]))


FORMS: dict[str, Callable[[Sheet], str]] = {"markdown": _markdown, "latex": _latex, "csv": _csv}
