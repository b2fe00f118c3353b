"""The table of theta."""

from collections.abc import Callable

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.arrays import Floats, Ints
from mlfit.fitting.result import Run
from mlfit.report import layout
from mlfit.report.layout import figure, plain, rounded

_ALL_UP_TO = 40  # rows
_LARGEST = 20  # how many of a wide term's coefficients are shown
_SMALL_FACTOR = 8  # coefficients, up to which a factor is always shown whole
_CLASSES_ACROSS = 6


def coefficient_tables(run: Run, console: Console) -> list[Table | Text]:
    labels, coefficients = run.model.family.score_labels, run.inference.coefficients
    theta = run.model.theta.reshape(len(run.model.theta), -1)
    positions, remarks = _shown(run, np.abs(theta).max(axis=1))
    names = run.model.encoder.names_at(positions)
    if labels and (coefficients is None or len(positions) * len(labels) > _ALL_UP_TO * 2):
        columns = {
            label: list(map(figure, theta[positions, at].tolist())) for at, label in enumerate(labels[:_CLASSES_ACROSS])
        }
        if len(labels) > _CLASSES_ACROSS or coefficients:
            remarks.append(
                f"{'More classes are' if len(labels) > _CLASSES_ACROSS else 'Standard errors are'} in --json."
            )
        tables = layout.side_by_side(console, "coefficient", names, columns)
    else:
        scores = slice(1, None) if labels else slice(None)  # without a penalty, the first class's theta is zero
        names = [f"{label}: {name}" for label in labels[scores] for name in names] or names
        columns = _columns(run, lambda values: values.reshape(theta.shape)[positions, scores].T.ravel())
        if layout.width_of({"coefficient": names, **columns}) > console.width:  # theta and its error give the statistic
            columns = {header: cells for header, cells in columns.items() if header not in ("t", "z")}
        tables = layout.side_by_side(console, "coefficient", names, columns, wraps=True)
    return [*tables, *([Text("\n").join(plain(remark, "dim") for remark in remarks)] if remarks else [])]


def _columns(run: Run, pick: Callable[[Floats], Floats]) -> dict[str, list[str]]:
    def written(values: Floats, digits: Ints | int) -> list[str]:
        return list(map(rounded, values.tolist(), np.broadcast_to(digits, values.shape).tolist()))

    theta, coefficients, covariance = pick(run.model.theta), run.inference.coefficients, run.inference.covariance
    columns = {"theta": written(theta, 6)}
    if coefficients is None or covariance is None:
        return columns
    errors, statistics, p_values, low, high = map(pick, coefficients)
    digits = np.full(len(theta), 4)
    columns["std error"] = written(errors, digits)
    if ratio := run.model.family.ratio_name:
        columns["p-value"] = list(map(layout.p_value, p_values.tolist()))
        is_ratio = ~np.isnan(errors) & (pick(np.indices(run.model.theta.shape)[0]) > 0)  # the intercept's is none
        ratios, low, high = np.where(is_ratio, np.exp([theta, low, high]), np.nan)
        # A ratio for each dollar may be 1.00002, so each has the digits that its error bears on.
        digits = np.clip(np.nan_to_num(1 - np.floor(np.log10(errors))), 4, 12).astype(int)
        columns[ratio.replace("_", " ")] = written(ratios, digits)
    else:
        columns["z" if np.isinf(covariance.freedom) else "t"] = written(statistics, 3)
        columns["p-value"] = list(map(layout.p_value, p_values.tolist()))
    intervals = _intervals(written(low, digits), written(high, digits))
    return columns | {f"{100 * run.settings.inference.level:g}% interval": intervals}


def _shown(run: Run, sizes: Floats) -> tuple[Ints, list[str]]:
    """The positions that get a row, and a line for what does not. The widest terms are cut first."""
    is_shown, remarks = np.isin(np.arange(len(sizes)), run.positions, kind="table"), []
    for term, span in sorted(run.model.encoder.spans, key=lambda pair: (not pair[0].factors(), -pair[0].width)):
        its = span.start + np.flatnonzero(is_shown[span])
        if np.count_nonzero(is_shown) <= _ALL_UP_TO:
            break
        if term.factors() and len(its) > _SMALL_FACTOR:
            low, high = rounded(run.model.theta[its].min()), rounded(run.model.theta[its].max())
            remarks.append(f"{term.label}: {len(its)} coefficients from {low} to {high}, in --json.")
            is_shown[its] = False
        elif len(its) > _ALL_UP_TO:
            is_shown[its[np.argpartition(-sizes[its], _LARGEST)[_LARGEST:]]] = False
            of_what = f" of {term.label}" if term.label else ""
            remarks.append(f"The {_LARGEST} largest{of_what} are shown; {len(its) - _LARGEST} more are in --json.")
    return run.positions[is_shown[run.positions]], remarks


def _intervals(lows: list[str], highs: list[str]) -> list[str]:
    width = max(map(len, highs), default=0)
    return ["-" if low == "-" else f"{low} to {high:>{width}}" for low, high in zip(lows, highs, strict=True)]
