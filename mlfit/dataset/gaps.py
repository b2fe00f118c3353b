"""Drops the rows that cannot be used, and says how many."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Mask
from mlfit.dataset.formulation import Formulation
from mlfit.dataset.levels import count_codes, is_na_a_code
from mlfit.dataset.schema import Schema
from mlfit.errors import DataError, counted, listed, quoted
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.cells import GAP_WORDS
from mlfit.readers.chunk import Chunk


def drop_unusable_rows(
    chunks: Source[Chunk], schema: Schema, file: str, policy: str = "drop", is_target_a_guess: bool = False
) -> tuple[Source[Chunk], list[Note]]:
    """Drops the rows that lack a value that cannot be filled, or whose weight, exposure or trials are zero."""
    marks = {key: _gap_marks(chunks, key) for key in schema.text_keys if key not in schema.exact_keys}

    def count(chunk: Chunk) -> tuple[int, Counter[_Reason]]:
        reasons = _reasons_to_drop(chunk, schema, marks)
        for (name, is_gap), rows in reasons.items():
            if is_gap and policy == "error" and name != schema.target and rows.any():
                raise _missing(chunk.place(int(rows.argmax()), name))
        return chunk.rows, Counter({reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()})

    def usable(chunk: Chunk) -> Chunk:
        return chunk.where(~np.any(list(_reasons_to_drop(chunk, schema, marks).values()), axis=0))

    rows, counts = chunks.sum(count)
    if counts.total() == rows:
        name, is_gap = next(reversed(counts))
        raise DataError(f"{file}: no row has {f'a value of {name}' if is_gap else f'a value of {name} above zero'}.")
    if is_target_a_guess and 2 * (no_target := counts[_Reason(schema.target, is_gap=True)]) > rows:
        raise DataError(
            f"{file}: {no_target} of {rows} rows have nothing in the last column, {quoted(schema.target)}. "
            "Name the column to predict with --target."
        )
    notes = [
        Note("dropped", f"{file}: dropped {counted(count, 'row')} with {'no' if is_gap else 'zero'} {name}.", (name,))
        for (name, is_gap), count in counts.items()
    ]
    return chunks.map(usable).stored(release=True) if notes else chunks, notes


class _Reason(NamedTuple):
    column: str
    is_gap: bool  # or else a zero


def _gap_marks(chunks: Source[Chunk], key: str) -> list[str]:
    """The words that are gaps in a column that groups the rows, since rows of unknown firms are not one firm."""
    counts = chunks.sum(lambda chunk: count_codes(chunk.texts[key].spellings, chunk.style.na))
    return [word for word in GAP_WORDS if not (word == "NA" and is_na_a_code(*counts))]


def _reasons_to_drop(chunk: Chunk, schema: Schema, marks: Mapping[str, list[str]]) -> dict[_Reason, Mask]:
    """The rows to drop for each reason. A row is listed only under the first reason that applies."""
    reasons, is_usable = {}, np.ones(chunk.rows, bool)
    needed = [schema.target, *schema.offsets, schema.trials, *schema.numeric_keys, *schema.text_keys]
    for name in dict.fromkeys(name for name in needed if name and chunk.has(name)):
        lacks = schema.lacks(chunk, name) | (name in marks and chunk.texts[name].is_any_of(marks[name]))
        rows = reasons[_Reason(name, is_gap=True)] = is_usable & lacks
        is_usable &= ~rows
    for name in dict.fromkeys(name for name in (schema.weights, schema.exposure, schema.trials) if name):
        if chunk.has(name):
            rows = reasons[_Reason(name, is_gap=False)] = is_usable & (chunk.column(name) == 0)
            if name != schema.weights:
                refuse_events_without(name, chunk.where(rows), schema.target)
            is_usable &= ~rows
    return reasons


def refuse_events_without(amount: str, chunk: Chunk, target: str) -> None:
    """Where the exposure or the number of trials is zero, nothing can have happened."""
    events = chunk.column(target)
    for row in np.flatnonzero((chunk.column(amount) == 0) & (np.abs(events) > 0))[:1]:
        raise DataError(f"{chunk.place(row, amount)}: this is 0, and yet {target} is {events[row]:g}.")


def _missing(where: str) -> DataError:
    return DataError(f"{where}: the value is missing. See --missing drop and --missing mean.")


def settle_gaps(
    chunks: Source[Chunk], schema: Schema, formula: Formulation | None, policy: str, file: str
) -> tuple[Source[Chunk], list[Note]]:
    """Applies --missing to the training rows. Filling is left to the encoder."""

    def find_gaps(chunk: Chunk) -> dict[str, Mask]:
        return formula.unhandled(schema.gaps(chunk), chunk) if formula else schema.gaps(chunk)

    def is_complete(chunk: Chunk) -> Mask:
        return ~np.any([np.zeros(chunk.rows, bool), *find_gaps(chunk).values()], axis=0)

    def count(chunk: Chunk) -> tuple[int, int, Counter[str]]:
        gaps = find_gaps(chunk)
        if gaps and policy == "error":
            row, name = min((int(where.argmax()), name) for name, where in gaps.items())
            raise _missing(chunk.place(row, name))
        incomplete = int((~is_complete(chunk)).sum()) if gaps else 0
        return chunk.rows, incomplete, Counter({name: int(where.sum()) for name, where in gaps.items()})

    rows, incomplete, gaps = chunks.sum(count)
    if not incomplete:
        return chunks, []
    where = listed(f"{name} ({count})" for name, count in gaps.most_common())
    if policy == "mean":
        return chunks, [Note("filled", f"Filled gaps with the training mean in {where}.", tuple(gaps))]
    if 2 * incomplete > rows:
        raise DataError(
            f"{file}: {incomplete} of {rows} rows have gaps, in {where}, which is too many to drop. "
            "Fill them with --missing mean, or leave the columns out with --drop."
        )
    note = Note("dropped", f"Dropped {counted(incomplete, 'row')} with gaps, in {where}.", tuple(gaps))
    return chunks.map(lambda chunk: chunk.where(is_complete(chunk))).stored(release=True), [note]
