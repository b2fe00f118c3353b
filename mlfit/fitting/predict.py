"""predict and evaluate: stream rows through a model."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.conform import conform
from mlfit.dataset.engine import Engine, start_engine
from mlfit.dataset.reading import note_blank_rows
from mlfit.errors import DataError, UsageError, quoted
from mlfit.families.family import Labels
from mlfit.metrics.sums import Metrics, Sums
from mlfit.model.intervals import check_intervals, intervals
from mlfit.model.model import Model, Remarks
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk, Text
from mlfit.readers.matching import match_columns
from mlfit.readers.names import Names
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Parse, Reader, Request
from mlfit.settings import PredictSettings

Column: TypeAlias = Text | Labels | Floats


class Writer(Protocol):
    def start(self, header: Sequence[str]) -> None: ...

    def render(self, columns: Sequence[Column]) -> Any:
        """May be called on any thread."""

    def write(self, rendered: Any) -> None: ...


class Scoring(NamedTuple):
    """What scoring some rows showed, beside the predictions."""

    metrics: Metrics | None
    shares: dict[str, float]  # of the rows with a value that was unseen, or filled
    notes: list[Note]


class _Part(NamedTuple):
    rendered: Any
    sums: Sums | None
    remarks: Remarks


def predict(model: Model, settings: PredictSettings, writer: Writer | None) -> Scoring:
    """Without a writer it only measures, and so needs the target."""
    if settings.interval:
        check_intervals(model, settings.interval)
    sums: Sums | None = None
    remarks: Remarks | None = None
    with start_engine(settings.scale) as engine:
        files = _Files(model, settings, engine, writer)
        for part in engine.threads.map(lambda job: job(), files.jobs()):
            if writer:
                writer.write(part.rendered)
            sums, remarks = _added(sums, part.sums), _added(remarks, part.remarks)
        metrics = sums.metrics() if sums and sums.rows else None
    name = files.first.file
    shares = {
        kind: remarks.rows_by_kind[kind] / (remarks.rows or 1) if remarks else 0.0 for kind in ("unseen", "filled")
    }
    notes = files.notes + note_blank_rows(files.blank_rows, name) + (remarks.notes(name) if remarks else [])
    if not writer and remarks and sums and (skipped := remarks.rows - sums.rows):
        target = model.encoder.target.name
        message = f"{name}: measured {sums.rows} of {remarks.rows} rows; {skipped} had no {target}, or no weight."
        notes.append(Note("dropped", message, (target,)))
    return Scoring(metrics, shares, notes)


def _added(total: Any, part: Any) -> Any:
    if total is None or part is None:
        return part if total is None else total
    total += part
    return total


class _Files:
    first: Reader

    def __init__(self, model: Model, settings: PredictSettings, engine: Engine, writer: Writer | None) -> None:
        self._model, self._settings, self._engine, self._writer = model, settings, engine, writer
        self.notes: list[Note] = []
        self.blank_rows = 0

    def jobs(self) -> Iterator[Callable[[], _Part]]:
        """Chunks are parsed on the threads, and then scored on them in slices."""
        for chunk, kept in self._engine.threads.map(lambda job: (job[0](), job[1]), self._parses()):
            self.blank_rows += chunk.blank_rows
            self.notes += chunk.notes
            yield from (partial(self._score, part, kept) for part in self._model.slices(chunk))

    def _parses(self) -> Iterator[tuple[Parse, list[str]]]:
        settings, first = self._settings, None
        for path in settings.data:
            with open_reader(path, settings.file, self._model.precedent, sibling=first) as reader:
                request, kept = self._plan(reader)
                if first is None:
                    self.first = first = reader
                    self._start(list(kept))
                yield from ((parse, list(kept.values())) for parse in reader.parses(request))
                self.notes += reader.notes

    def _plan(self, reader: Reader) -> tuple[Request, dict[str, str]]:
        """What to read, and for each kept column its name in the file and in the chunks."""
        encoder, schema, settings = self._model.encoder, self._model.encoder.schema, self._settings
        required = (
            list(dict.fromkeys([*schema.scored_numbers, *schema.scored_texts])) if self._writer else schema.required
        )
        optional = [name for name in schema.measured if name not in required]
        columns = match_columns(reader, self._model.precedent, required, optional, settings.file.header is False)
        for name in {*schema.optional} - {*columns.values()} if not self._writer else ():
            self.notes.append(Note("unweighted", f"{reader.file} has no {name}, so its rows count alike.", (name,)))
        if settings.ignore_target:
            columns = {position: name for position, name in columns.items() if name not in optional}
        # A kept column that the model does not use is read under a name that none of the model's can have.
        kept = {
            name: columns.setdefault(reader.columns.index(name), f" {name}")
            for name in Names(reader.columns).resolve_all("--keep", settings.keep)
        }
        growth = max(encoder.dense_width / max(len(schema.numbers), 1), 1.0)
        request = self._engine.request(columns, [*schema.spelled, *kept.values()], growth)
        return request._replace(unlabelled=frozenset(schema.all_numbers).difference(schema.spelled)), kept

    def _start(self, kept: list[str]) -> None:
        family = self._model.family
        own = [*family.predict(np.zeros((1, *family.score_shape))), *["lower", "upper"] * bool(self._settings.interval)]
        if clash := {*kept} & {*own}:
            raise UsageError(f"--keep: the output has its own column {quoted(min(clash))}.")
        if self._writer:
            self._writer.start([*kept, *own])

    def _score(self, as_written: Chunk, kept: list[str]) -> _Part:
        model, schema, settings = self._model, self._model.encoder.schema, self._settings
        numbers = [*schema.scored_numbers, *schema.optional * bool(settings.interval)]
        chunk = conform(as_written, numbers, schema.scored_texts, schema.conversions)
        scores, remarks = model.scores(chunk)
        rendered = None
        if self._writer:
            columns: list[Column] = [*(as_written.texts[name] for name in kept), *model.family.predict(scores).values()]
            if settings.interval:
                columns += intervals(model, chunk, scores, settings.interval, settings.level)
            rendered = self._writer.render(columns)
        can_measure = all(map(as_written.has, schema.required))
        return _Part(rendered, self._measure(as_written, scores) if can_measure else None, remarks)

    def _measure(self, chunk: Chunk, scores: Floats) -> Sums:
        model = self._model
        try:
            return model.family.measure(model.rows(model.encoder.schema.conform(chunk), scores))
        except DataError as error:
            if self._writer is None:
                raise
            raise DataError(f"{error} Or predict without metrics, with --ignore-target.") from error
