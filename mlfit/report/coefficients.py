"""The table of theta."""

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlfit.arrays import Floats, Ints
from mlfit.fitting.result import Run
from mlfit.inference.wald import odds_ratios
from mlfit.report.layout import figure, plain, side_by_side

_ALL_UP_TO = 40
_LARGEST = 20
_CLASSES_ACROSS = 6


def coefficient_tables(run: Run, console: Console) -> list[Table | Text]:
    model, inference = run.model, run.inference
    theta = model.theta.reshape(len(model.theta), -1)
    is_across = 1 < theta.shape[1] <= _CLASSES_ACROSS and inference is None
    first_class = int(theta.shape[1] > 1 and run.strength.is_zero)  # the reference class is all zeros
    sizes = np.abs(theta[run.positions])
    sizes = sizes.max(axis=1, keepdims=True) if is_across else sizes[:, first_class:]
    if theta.shape[1] == 1 or is_across:
        sizes[run.positions == 0] = np.inf
    chosen = _choose(sizes.T.ravel())
    classes, rows = np.divmod(chosen, len(run.positions))
    classes, rows = classes + first_class, run.positions[rows]
    names = model.encoder.names_at(rows)

    def column(values: Floats, spec: str) -> list[str]:
        return [figure(value, spec) for value in values.reshape(theta.shape)[rows, classes].tolist()]

    if is_across:
        columns = {label: [figure(value) for value in theta[rows, index]] for index, label in enumerate(model.classes)}
    else:
        columns = {"theta": column(theta, ".6g")}
        if theta.shape[1] > 1:
            names = [f"{model.classes[index]}: {name}" for index, name in zip(classes.tolist(), names, strict=True)]
    if inference:
        columns |= {
            "std error": column(inference.std_error, ".4g"),
            inference.statistic_name: column(inference.statistic, ".3g"),
            "p-value": column(inference.p_value, ".2g"),
            "95% interval": _intervals(column(inference.low, ".4g"), column(inference.high, ".4g")),
        }
        if model.classes:
            columns["odds ratio"] = column(odds_ratios(theta), ".4g")
    parts: list[Table | Text] = [*side_by_side(console, "coefficient", names, columns)]
    if left_out := sizes.size - len(chosen):
        parts.append(plain(f"The {len(chosen)} largest are shown; {left_out} more are in --json.", "dim"))
    return parts


def _choose(sizes: Floats) -> Ints:
    if len(sizes) <= _ALL_UP_TO:
        return np.arange(len(sizes))
    largest = np.argpartition(-sizes, _LARGEST)[:_LARGEST]
    return largest[np.lexsort((largest, -sizes[largest]))]


def _intervals(lows: list[str], highs: list[str]) -> list[str]:
    width = max(map(len, highs))
    return ["-" if low == "-" else f"{low} to {high:>{width}}" for low, high in zip(lows, highs, strict=True)]
