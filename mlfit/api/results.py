"""What the functions return. Each form of report is imported only when it is asked for."""

import io
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Unpack

import numpy as np
import orjson
from numpy.typing import NDArray

from mlfit.errors import RequirementError, UsageError
from mlfit.execution.blas import one_blas_thread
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
from mlfit.settings import Settings

if TYPE_CHECKING:
    from rich.console import Console

_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def computing() -> Iterator[None]:
    """Silences NumPy's warnings and holds BLAS to one thread, unless the command line already has."""
    is_limited = all(os.environ.get(name) == "1" for name in _BLAS_VARIABLES)
    with np.errstate(all="ignore"), nullcontext() if is_limited else one_blas_thread():
        yield


def checked_path(path: Path) -> str:
    try:
        return values.path(path)
    except ValueError as error:
        raise UsageError(f"The model file: {error}") from None


def _check_stream(stream: Any, nothing: str | bytes) -> None:
    """Writing nothing shows whether it is open, and takes text or bytes."""
    try:
        stream.write(nothing)
    except (AttributeError, TypeError, ValueError) as error:
        kind, mode = ("text", "w") if isinstance(nothing, str) else ("bytes", "wb")
        raise UsageError(f"The output must be a file that is open for writing {kind}, with mode '{mode}'.") from error


def _console(file: IO[str] | None) -> "Console":
    from mlfit.report.layout import make_console

    if file is not None:
        _check_stream(file, "")
    return make_console(file)


class Report(ABC):
    """A result that prints as the command's tables, and converts to the command's JSON."""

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
        """Prints the tables, in colour if the file is a terminal."""
        with np.errstate(all="ignore"):
            self._print(_console(file))

    def __repr__(self) -> str:
        self.print(text := io.StringIO())
        return text.getvalue().rstrip("\n")


class Model:
    def __init__(self, fitted: model.Model) -> None:
        self._model, self._positions = fitted, fitted.encoder.order

    @cached_property
    def theta(self) -> dict[str, Any]:
        """The coefficients by name or, with three or more classes, by class and then by name.

        A loaded model has a zero for each reference level. A fit leaves those out, as its JSON does.
        """
        return orjson.loads(json_report.to_json(json_report.named(self._model, self._model.theta, self._positions)))

    def save(self, path: Path) -> None:
        from mlfit.model.file import save_model

        save_model(self._model, checked_path(path))

    def predict(self, data: Data, **options: Unpack[PredictOptions]) -> dict[str, NDArray[Any]]:
        """An array for each column that the command writes. Classes and kept cells are strings."""
        arrays = _Arrays()
        with computing():
            scoring = predict(self._model, predict_settings("predict", data, options), arrays)
        _warn(scoring.notes)
        return arrays.joined()

    def write_predictions(self, data: Data, stream: BinaryIO, **options: Unpack[PredictOptions]) -> "Evaluation":
        """Writes the command's CSV to a binary stream, in constant memory."""
        from mlfit.report.csv_file import PredictionWriter

        _check_stream(stream, b"")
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
        self._run, self._positions, self.notes = run, run.positions, run.notes

    def _document(self) -> object:
        return json_report.run_document(self._run)

    def _print(self, console: "Console") -> None:
        from mlfit.report.fit_tables import print_fit

        print_fit(console, self._run)

    def print_charts(self, file: IO[str] | None = None) -> None:
        if not self._run.solution.trace:
            raise UsageError('There is no learning curve to draw. Fit with plot="-" to record one.')
        _print_charts(self._run, file)


class Comparison(Report):
    def __init__(self, comparison: result.Comparison) -> None:
        self._comparison, self.notes = comparison, comparison.notes

    @property
    def runs(self) -> list[Fit]:
        """A fit for each method and penalty that could run."""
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
    from mlfit.report.terminal_plot import print_charts

    print_charts(_console(file), drawn)


def write_curves(drawn: result.Run | result.Comparison, settings: Settings) -> None:
    """Writes the files of --trace and --plot."""
    if settings.trace:
        from mlfit.report.csv_file import write_trace

        runs = [drawn] if isinstance(drawn, result.Run) else drawn.finished
        write_trace(settings.trace, runs, names_runs=isinstance(drawn, result.Comparison))
    if settings.plot and settings.draws_picture:
        from mlfit.report.image_plot import plot

        plot(drawn, settings.plot)


def _warn(notes: Sequence[Note]) -> None:
    """Issues the notes as warnings, since a dict of arrays has no place for them."""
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
