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
    """`models` are pairs of a column's heading and its model."""
    columns = [_coefficients(model) for _, model in models]
    coefficients = []
    names = dict.fromkeys(name for column in columns for name in column)
    for name in sorted(names, key=lambda name: name != INTERCEPT):
        thetas, errors = zip(*(column.get(name, ("", "")) for column in columns), strict=True)
        coefficients += [[name, *thetas], *[["", *errors]] * any(errors)]
    facts = []
    for describe in (_setup, _references, _metrics, _statistics):
        cells = [describe(model) for _, model in models]
        labels = dict.fromkeys(label for its in cells for label in its)
        rows = ([label, *(its.get(label, "") for its in cells)] for label in labels)
        facts += [row for row in rows if any(row[1:])]
    return Sheet(["", *(name for name, _ in models)], coefficients, facts)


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
    for at, prefix in enumerate(layout.class_prefixes(model.family)):
        for row in np.flatnonzero(theta[:, at] != 0).tolist():
            stars = next((stars for level, stars in _STARS.items() if p_values[row, at] < level), "")
            error = "" if math.isnan(errors[row, at]) else f"({rounded(errors[row, at])})"
            cells[prefix + names[row]] = rounded(theta[row, at]) + stars, error
    return cells


def _setup(model: Model) -> dict[str, str]:
    schema, summary, cut = model.encoder.schema, model.summary, model.family.parameters.get("threshold", 0.5)
    penalty = layout.penalty(Strength(summary.l1, summary.l2)) if summary and (summary.l1 or summary.l2) else ""
    return {
        "target": model.encoder.target.name,
        "model": model.family.title,
        "exposure": schema.exposure or "",
        "offset": schema.offset or "",
        "absorbed": ", ".join(schema.absorbed),
        "weights": schema.weights or "",
        "penalty": "Firth" if summary and summary.firth else penalty,
        "threshold": "" if cut == 0.5 else rounded(cut),
        "errors": (summary and summary.errors) or "",
    }


def _references(model: Model) -> dict[str, str]:
    """With a penalty every level has a coefficient, and a model without a summary does not say whether it had one."""
    if model.summary is None or model.summary.l1 or model.summary.l2:
        return {}
    levels = model.encoder.references()
    if labels := model.family.score_labels:
        levels[model.encoder.target.name] = labels[0]
    return {f"reference {column}": level for column, level in levels.items()}


def _metrics(model: Model) -> dict[str, str]:
    if (summary := model.summary) is None:
        return {}
    rows = rounded(summary.statistics.get("observations"), 15)
    return {"rows": rows} | metric_cells(summary.metrics, ("r2", "d2", "log_loss", "auc", "loss"))


def _statistics(model: Model) -> dict[str, str]:
    found = model.summary.statistics if model.summary else {}
    shown = "adjusted_r2", "within_r2", "alpha", "aic"
    return {STATISTICS[key]: "" if found.get(key) is None else rounded(found[key], 5) for key in shown}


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
