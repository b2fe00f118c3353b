"""Reads the training files and settles their columns; reads other files to match."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from mlfit.dataset.engine import Engine, OpenFile
from mlfit.dataset.formulation import Formulation, formulate
from mlfit.dataset.intake import Intake
from mlfit.dataset.roles import Choices, assign_roles, resolve_choices
from mlfit.dataset.row_numbers import find_row_numbers
from mlfit.dataset.schema import Schema
from mlfit.dataset.survey import survey
from mlfit.dataset.table_checks import check_table, find_total_labels
from mlfit.dataset.where import bind_where
from mlfit.errors import DataError, UsageError, counted, listed, place
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk
from mlfit.readers.footer import BadRowError
from mlfit.readers.matching import match_columns
from mlfit.readers.names import refuse_repeats
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Precedent, Reader, Request
from mlfit.readers.stream import can_reopen, display_name
from mlfit.settings import DataSettings, FileSettings, Input


class Table(NamedTuple):
    chunks: Source[Chunk]
    file: str
    intake: Intake
    formula: Formulation | None
    choices: Choices
    growth: float  # how many features each column will become
    precedent: Precedent
    notes: list[Note]
    labelled: set[str]  # columns of numbers that were read as their value labels

    @property
    def schema(self) -> Schema:
        return self.intake.schema


class _Shards:
    """Opens the training files in turn. The first decides what is read from all."""

    first: Reader
    choices: Choices
    precedent: Precedent
    growth: float

    def __init__(self, data: DataSettings, file: FileSettings, engine: Engine, keep_text: set[str]) -> None:
        self._data, self._file, self._engine, self._keep_text = data, file, engine, keep_text
        self.notes: list[Note] = []

    def __iter__(self) -> Iterator[OpenFile]:
        first_path, *other_paths = self._data.train
        with open_reader(first_path, self._file) as first:
            self.first, self.choices = first, resolve_choices(self._data, first)
            self.precedent = first.as_precedent(self._file)
            names = self.choices.to_read(first)
            keep_text = {*first.wordy, *self.choices.keep_text, *self._keep_text}
            request = self._request(names, keep_text)
            self.notes += first.notes
            yield OpenFile(first_path, self._file, None, first, request)
        for path in other_paths:
            with open_reader(path, FileSettings(), self.precedent, sibling=first) as reader:
                self.notes += reader.notes
                columns = request.columns
                if reader.columns is not first.columns:
                    columns = match_columns(reader, self.precedent, names, by_position=True)
                    self.notes += self._extra_columns(reader)
                yield OpenFile(path, FileSettings(), self.precedent, reader, request._replace(columns=columns))

    def _request(self, names: list[str], keep_text: set[str]) -> Request:
        wanted = set(names)
        refuse_repeats(self.first.columns, wanted, self.first.file, can_drop=True)
        self.growth = self.choices.growth(len(wanted - keep_text - self.first.empty - self.first.row_names))
        columns = {position: name for position, name in enumerate(self.first.columns) if name in wanted}
        return self._engine.request(columns, keep_text, self.growth)

    def _extra_columns(self, reader: Reader) -> list[Note]:
        known = {name.casefold() for name in self.first.columns}
        extra = tuple(name for name in reader.columns if reader.has_header and name.casefold() not in known)
        message = f"{reader.file}: left out {listed(extra)}: not in the first file."
        return [Note("left-out", message, extra)] if extra else []


def read_training(data: DataSettings, file: FileSettings, engine: Engine, keep_text: set[str] | None = None) -> Table:
    shards = _Shards(data, file, engine, keep_text or set())
    with _counting_rows_above(data.train, file):
        chunks, first = engine.load(shards), shards.first
    notes = shards.notes + _count_rows(chunks, first.file)
    columns = survey(chunks, first.style, engine.level_limit, first.file, first.declared_text)
    choices = shards.choices
    plain, left_out = assign_roles(first, columns, choices)
    where = bind_where(choices.where, columns, choices.categorical, chunks, data) if choices.where else None

    def formulated(schema: Schema) -> tuple[Intake, Formulation | None]:
        if not choices.formula:
            return Intake(schema, where), None
        schema, formula = formulate(schema, first.columns, columns, choices.categorical, choices.prose, chunks, data)
        return Intake(schema, where), formula

    intake, formula = formulated(plain)
    if lost := {name for name in intake.texts if columns[name].lost_spelling}:
        if keep_text is None and all(map(can_reopen, data.train)):
            del chunks
            return read_training(data, file, engine, keep_text=lost)
        raise DataError(
            f"{place(first.file, column=min(lost))}: it starts with numbers and then is mostly words, and a pipe "
            "cannot be read again. Name it with --categorical."
        )
    _refuse_unused_date_format(data, intake, choices)
    units = tuple((name, columns[name].unit) for name in intake.numbers if columns[name].unit)
    precedent = shards.precedent._replace(units=units, settings=file._replace(max_rows=None, codes=()))
    called_totals = find_total_labels(chunks)
    chunks = intake.with_numbers(chunks, units)
    unnamed = {*plain.numbers} - choices.named
    if found := tuple(find_row_numbers(chunks, [name for name in intake.schema.numbers if name in unnamed])):
        intake, formula = formulated(replace(plain, numbers=tuple(name for name in plain.numbers if name not in found)))
        left_out.append(Note("left-out", f"Left out {listed(found)}: row numbers.", found))
    features = intake.schema.numbers if formula is None else unnamed
    notes += left_out + _note_units(precedent) + check_table(chunks, intake.numbers, list(features), called_totals)
    chunks, kept = intake.completed(chunks, first.file)
    return Table(chunks, first.file, intake, formula, choices, shards.growth, precedent, notes + kept, first.labelled)


def read_test(path: Input, table: Table, engine: Engine) -> tuple[Source[Chunk], list[Note]]:
    intake, precedent = table.intake, table.precedent
    with open_reader(path, FileSettings(), precedent) as reader, _without_max_rows():
        columns = match_columns(reader, precedent, intake.required, [*{*intake.schema.optional} - {*intake.required}])
        request = engine.request(columns, intake.texts, table.growth)
        chunks = engine.load([OpenFile(path, FileSettings(), precedent, reader, request)])
    notes = reader.notes + _count_rows(chunks, display_name(path))
    called_totals = find_total_labels(chunks)
    chunks = intake.with_numbers(chunks, precedent.units)
    check_table(chunks, [name for name in intake.numbers if name in columns.values()], (), called_totals)
    chunks, kept = intake.completed(chunks, display_name(path))
    return chunks, notes + kept


def _refuse_unused_date_format(data: DataSettings, intake: Intake, choices: Choices) -> None:
    conversions = [*intake.schema.conversions, *(intake.where.conversions if intake.where else ())]
    if (
        data.date_format
        and choices.order not in intake.schema.text_keys
        and data.date_format not in dict(conversions).values()
    ):
        raise UsageError(
            "--date-format applies to the dates that --formula, --where or --order reads, and there are none."
        )


@contextmanager
def _counting_rows_above(paths: Sequence[Input], settings: FileSettings) -> Iterator[None]:
    """Pieces are parsed apart, so one that meets a bad row does not know how many are above it."""
    try:
        yield
    except BadRowError as error:
        for path in paths:
            if error.rows is None and display_name(path) == error.file and can_reopen(path):
                with open_reader(path, settings) as reader:
                    error.rows = reader.rows_above(error.line)
        raise


@contextmanager
def _without_max_rows() -> Iterator[None]:
    """That option does not reach a test file, so it is no remedy there."""
    try:
        yield
    except BadRowError as error:
        raise DataError(f"{place(error.file, error.line)}: {error.fault}.") from error


def _count_rows(chunks: Source[Chunk], file: str) -> list[Note]:
    rows, blank, notes = chunks.sum(lambda it: (it.rows, it.blank_rows, [*it.notes])) if len(chunks) else (0, 0, [])
    if not rows:
        raise DataError(f"{file}: there are no rows of data in it.")
    return notes + note_blank_rows(blank, file)


def _note_units(precedent: Precedent) -> list[Note]:
    found = listed(f"{name} in {unit}" for name, unit in precedent.units)
    return [Note("unit", f"Read as numbers: {found}.", tuple(dict(precedent.units)))] if found else []


def note_blank_rows(count: int, file: str) -> list[Note]:
    return [Note("skipped", f"{file}: skipped {counted(count, 'blank row')}.")] if count else []
