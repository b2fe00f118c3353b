"""What the functions return. Each form of report is imported only when it is asked for."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Unpack

import numpy as np
import orjson
from numpy.typing import NDArray

from mlfit.api.computing import computing
from mlfit.errors import RequirementError
from mlfit.families.family import Labels
from mlfit.fitting import result
from mlfit.fitting.predict import Column, Scoring, predict
from mlfit.model import model
from mlfit.notes import Note
from mlfit.options import values
from mlfit.options.checks import predict_settings
from mlfit.options.keywords import Data, EvaluateOptions, Path, PredictOptions
from mlfit.readers.chunk import Text
from mlfit.report import json_report

if TYPE_CHECKING:
    from rich.console import Console


class Report(ABC):
    """It prints as the command's tables, and converts to the command's JSON."""

    notes: Sequence[Note]

    @abstractmethod
    def _document(self) -> object: ...

    @abstractmethod
    def _print(self, console: "Console") -> None: ...

    def to_json(self) -> bytes:
        return json_report.to_json(self._document())

    def to_dict(self) -> dict[str, Any]:
        return orjson.loads(self.to_json())

    def print(self, file: IO[str] | None = None) -> None:
        """In colour, if the file is a terminal."""
        from mlfit.report.layout import make_console

        with np.errstate(all="ignore"):
            self._print(make_console(file))

    def __repr__(self) -> str:
        self.print(text := io.StringIO())
        return text.getvalue().rstrip("\n")


class Model:
    def __init__(self, fitted: model.Model) -> None:
        self._model = fitted

    @cached_property
    def theta(self) -> dict[str, Any]:
        """By name, with a zero for each reference level. With three or more classes, by class and then by name."""
        named = json_report.named(self._model, self._model.theta, self._model.encoder.order)
        return orjson.loads(json_report.to_json(named))

    def save(self, path: Path) -> None:
        from mlfit.model.file import save_model

        save_model(self._model, values.path(path))

    def predict(self, data: Data, **options: Unpack[PredictOptions]) -> dict[str, NDArray[Any]]:
        """An array for each column that the command writes. Classes and kept cells are strings."""
        arrays = _Arrays()
        with computing():
            scoring = predict(self._model, predict_settings("predict", data, options), arrays)
        _warn(scoring.notes)
        return arrays.joined()

    def write_predictions(self, data: Data, stream: BinaryIO, **options: Unpack[PredictOptions]) -> "Evaluation":
        """As CSV, in constant memory."""
        from mlfit.report.csv_file import PredictionWriter

        writer = PredictionWriter(stream)
        with computing():
            scoring = predict(self._model, predict_settings("predict", data, options), writer)
        writer.write(b"")
        stream.flush()
        return Evaluation(self._model, scoring, [], rows="data")

    def evaluate(self, data: Data, **options: Unpack[EvaluateOptions]) -> "Evaluation":
        """Raises RequirementError unless every rule that `require` gives is met."""
        from mlfit.fitting.evaluate import evaluate

        with computing():
            scoring, unmet = evaluate(self._model, predict_settings("evaluate", data, options))
        evaluation = Evaluation(self._model, scoring, unmet, rows="test")
        if unmet:
            raise RequirementError(" ".join(unmet), evaluation)
        return evaluation


class Fit(Report, Model):
    def __init__(self, run: result.Run) -> None:
        Model.__init__(self, run.model)
        self._run, self.notes = run, run.notes

    @cached_property
    def theta(self) -> dict[str, Any]:
        """As in the JSON, which leaves out reference levels."""
        return orjson.loads(json_report.to_json(json_report.named(self._model, self._model.theta, self._run.positions)))

    def _document(self) -> object:
        return json_report.run_document(self._run)

    def _print(self, console: "Console") -> None:
        from mlfit.report.fit_tables import print_fit

        print_fit(console, self._run)

    def print_charts(self, file: IO[str] | None = None) -> None:
        _print_charts(self._run, file)


class Comparison(Report):
    def __init__(self, comparison: result.Comparison) -> None:
        self._comparison, self.notes = comparison, comparison.notes

    @property
    def runs(self) -> list[Fit]:
        """Those of the methods that could run."""
        return list(map(Fit, self._comparison.finished))

    def _document(self) -> object:
        return json_report.comparison_document(self._comparison)

    def _print(self, console: "Console") -> None:
        from mlfit.report.compare_tables import print_comparison

        print_comparison(console, self._comparison)

    def print_charts(self, file: IO[str] | None = None) -> None:
        _print_charts(self._comparison, file)


class Evaluation(Report):
    def __init__(self, fitted: model.Model, scoring: Scoring, unmet: list[str], rows: str) -> None:
        self._model, self._scoring, self._unmet, self._rows = fitted, scoring, unmet, rows
        self.metrics, self.notes = scoring.metrics, scoring.notes

    def _document(self) -> object:
        return json_report.scoring_document(self._model, self._scoring, self._unmet)

    def _print(self, console: "Console") -> None:
        from mlfit.report.fit_tables import print_scoring

        print_scoring(console, self._scoring, self._model.family, self._rows)


def _print_charts(drawn: result.Run | result.Comparison, file: IO[str] | None) -> None:
    from mlfit.report.layout import make_console
    from mlfit.report.terminal_plot import print_charts

    print_charts(make_console(file), drawn)


def _warn(notes: Sequence[Note]) -> None:
    """A dict of arrays has no place for notes, and a filled gap must not pass unseen."""
    import warnings

    for note in notes:
        warnings.warn(note.message, stacklevel=3)


class _Arrays:
    """A writer that keeps the predictions."""

    def start(self, header: Sequence[str]) -> None:
        self._parts: dict[str, list[NDArray[Any]]] = {name: [] for name in header}

    def render(self, columns: Sequence[Column]) -> list[NDArray[Any]]:
        return list(map(_to_array, columns))

    def write(self, rendered: list[NDArray[Any]]) -> None:
        for parts, array in zip(self._parts.values(), rendered, strict=True):
            parts.append(array)

    def joined(self) -> dict[str, NDArray[Any]]:
        return {name: np.concatenate(parts) if parts else np.empty(0) for name, parts in self._parts.items()}


def _to_array(column: Column) -> NDArray[Any]:
    if isinstance(column, Text):
        return np.array(column.spellings.to_pylist(), object)[column.codes]
    return np.array(column.names, object)[column.codes] if isinstance(column, Labels) else column
