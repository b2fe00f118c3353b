"""Tables of metrics, whichever a family has."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table

from mlfit.metrics.sums import Metrics
from mlfit.report import layout

_LARGEST_CONFUSION = 10
_HEADINGS = {  # and formats
    "rows": ("rows", "d"),
    "r2": ("R2", ".6g"),
    "deviance": ("mean deviance", ".6g"),
    "d2": ("D2", ".6g"),
    "rmse": ("RMSE", ".6g"),
    "mae": ("MAE", ".6g"),
    "loss": ("mean loss", ".6g"),
    "accuracy": ("accuracy", ".2%"),
    "majority_accuracy": ("majority class", ".2%"),
    "log_loss": ("log loss", ".5g"),
    "auc": ("AUC", ".4f"),
    "precision": ("precision", ".4f"),
    "recall": ("recall", ".4f"),
    "f1": ("F1", ".4f"),
    "average_precision": ("average precision", ".4f"),
    "brier": ("Brier", ".4g"),
}


def metric_cells(metrics: Metrics, keys: Sequence[str] = tuple(_HEADINGS)) -> dict[str, str]:
    """By heading, for those of the keys that are among the metrics."""
    cells = {key: layout.figure(metrics[key], _HEADINGS[key][1]) for key in keys if key in metrics}
    if "accuracy" in cells and "correct" in metrics:
        cells["accuracy"] = layout.accuracy(metrics)
        cells.pop("rows", None)
    return {_HEADINGS[key][0]: cell for key, cell in cells.items()}


def metric_tables(console: Console, metrics: Mapping[str, Metrics], classes: Sequence[str]) -> list[Table]:
    tables = layout.tables_of_rows(console, "", list(metrics), list(map(metric_cells, metrics.values())))
    name, last = list(metrics.items())[-1]
    if "confusion" in last and len(classes) <= _LARGEST_CONFUSION:
        counts = {label: list(map(layout.count, its)) for label, its in zip(classes, last["confusion"].T, strict=True)}
        tables += layout.side_by_side(console, f"{name}: true \\ predicted", classes, counts)
    return tables
