"""predict: streams rows through a saved model."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from mlfit.arrays import Floats, Ints
from mlfit.dataset.engine import Engine, start_engine
from mlfit.dataset.reading import note_blank_rows
from mlfit.errors import DataError, UsageError, quoted
from mlfit.families.choice import family_for
from mlfit.metrics.sums import Metrics, Sums
from mlfit.model.model import Model, explain
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk, Text
from mlfit.readers.matching import match_columns
from mlfit.readers.names import Names
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Parse, Reader, Request
from mlfit.settings import FileSettings, ScaleSettings
from mlfit.terms import products
from mlfit.terms.encoder import Remark


class Predictions(NamedTuple):
    kept: list[Text]
    classes: Ints | None
    numbers: list[Floats]  # the prediction, or the probabilities


class Writer(Protocol):
    def start(self, header: Sequence[str]) -> None: ...

    def render(self, predictions: Predictions) -> Any:
        """May be called on any thread."""

    def write(self, rendered: Any) -> None: ...


class Summary(NamedTuple):
    rows: int
    metrics: Metrics | None
    notes: list[Note]


class PredictSettings(NamedTuple):
    data: tuple[str, ...]
    keep: tuple[str, ...]
    ignore_target: bool
    file: FileSettings
    scale: ScaleSettings


def predict(model: Model, settings: PredictSettings, writer: Writer) -> Summary:
    rows, blank, sums, remarks = 0, 0, None, Counter[Remark]()
    with start_engine(settings.scale) as engine:
        files = _Files(model, settings, engine, writer)
        for part in engine.threads.map(lambda job: job(), files.jobs()):
            writer.write(part.rendered)
            rows, blank, remarks = rows + part.rows, blank + part.blank, remarks + part.remarks
            if part.sums and sums:
                sums += part.sums
            sums = sums or part.sums
        metrics = sums.metrics() if sums and sums.rows else None
    name = files.first.file
    return Summary(rows, metrics, files.notes + note_blank_rows(blank, name) + explain(remarks, name))


class _Part(NamedTuple):
    rendered: Any
    rows: int
    blank: int
    sums: Any
    remarks: Counter[Remark]


class _Files:
    first: Reader

    def __init__(self, model: Model, settings: PredictSettings, engine: Engine, writer: Writer) -> None:
        self._model, self._settings, self._engine, self._writer = model, settings, engine, writer
        self.notes: list[Note] = []

    def jobs(self) -> Iterator[Callable[[], _Part]]:
        settings, first = self._settings, None
        for path in settings.data:
            with open_reader(path, settings.file, self._model.precedent, sibling=first) as reader:
                request, kept = self._plan(reader)
                if first is None:
                    self.first = first = reader
                    self._writer.start(self._header(list(kept)))
                self.notes += reader.notes
                for parse in reader.parses(request):
                    yield partial(self._predict, parse, list(kept.values()))

    def _plan(self, reader: Reader) -> tuple[Request, dict[str, str]]:
        """What to read, and for each kept column its name in the file and in the chunks."""
        encoder, schema, settings = self._model.encoder, self._model.encoder.schema, self._settings
        for_metrics = [schema.target, *filter(None, [schema.weights])]
        columns = match_columns(
            reader, self._model.precedent, [*schema.numbers, *schema.texts], for_metrics, settings.file.header is False
        )
        if settings.ignore_target:
            columns = {position: name for position, name in columns.items() if name not in for_metrics}
        # A kept column that the model does not use is read under a name that none of the model's can have.
        kept = {
            name: columns.setdefault(reader.columns.index(name), f" {name}")
            for name in Names(reader.columns).resolve_all("--keep", settings.keep)
        }
        keep_text = [*schema.all_texts, *kept.values()]
        return self._engine.request(columns, keep_text, products.growth(encoder.inputs, encoder.degree)), kept

    def _header(self, kept: list[str]) -> list[str]:
        classes = self._model.classes
        chances = ["probability"] if len(classes) == 2 else [f"probability_{name}" for name in classes]
        if clash := {*kept} & {"prediction", *chances}:
            raise UsageError(f"--keep: the output has its own column {quoted(min(clash))}.")
        return [*kept, "prediction", *chances]

    def _predict(self, parse: Parse, kept: list[str]) -> _Part:
        model, as_written = self._model, parse()
        chunk = replace(model.encoder.schema, target="", weights=None).conform(as_written)
        scores, remarks = model.encoder.scores(chunk, model.theta)
        texts = [as_written.texts[name] for name in kept]
        if not model.classes:
            predictions = Predictions(texts, None, [scores])
        else:
            chances = family_for(model.classes).mean(scores)
            predictions = Predictions(
                texts,
                scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > 0),
                [chances] if scores.ndim == 1 else list(chances.T),
            )
        sums = self._measure(as_written, scores) if as_written.has(model.encoder.target.name) else None
        return _Part(self._writer.render(predictions), chunk.rows, chunk.blank_rows, sums, remarks)

    def _measure(self, chunk: Chunk, scores: Floats) -> Sums:
        try:
            return self._model.measure(self._model.encoder.schema.conform(chunk), scores)
        except DataError as error:
            raise DataError(f"{error} Or predict without metrics, with --ignore-target.") from error
