"""Drops the rows that cannot be used, and says how many."""

from collections import Counter

import numpy as np

from mlfit.arrays import Mask
from mlfit.dataset.schema import Schema
from mlfit.errors import DataError, counted, listed, quoted
from mlfit.execution.source import Source
from mlfit.notes import Note
from mlfit.readers.chunk import Chunk


def drop_rows_without_say(
    chunks: Source[Chunk], schema: Schema, file: str, is_target_a_guess: bool = False
) -> tuple[Source[Chunk], list[Note]]:
    """Those with no target, and those that weigh nothing."""

    def faults(chunk: Chunk) -> tuple[Mask, Mask]:
        lacks_target = schema.lacks_target(chunk)
        is_weightless = np.zeros(chunk.rows, bool)
        if (weights := schema.row_weights(chunk.where(~lacks_target))) is not None:
            is_weightless[~lacks_target] = weights == 0
        return lacks_target, is_weightless

    rows, no_target, weightless = chunks.sum(lambda chunk: (chunk.rows, *(int(mask.sum()) for mask in faults(chunk))))
    if no_target + weightless == rows:
        raise DataError(f"{file}: no row has {'a weight above zero' if weightless else f'a value of {schema.target}'}.")
    if is_target_a_guess and 2 * no_target > rows:
        raise DataError(
            f"{file}: {no_target} of {rows} rows have nothing in the last column, {quoted(schema.target)}. "
            "Name the column to predict with --target."
        )
    notes = []
    if no_target:
        notes.append(
            Note("dropped", f"{file}: dropped {counted(no_target, 'row')} with no {schema.target}.", (schema.target,))
        )
    if weightless:
        notes.append(Note("dropped", f"{file}: dropped {counted(weightless, 'row')} of weight zero."))
    if notes:
        chunks = chunks.map(lambda chunk: chunk.where(~np.logical_or(*faults(chunk)))).stored(release=True)
    return chunks, notes


def settle_gaps(chunks: Source[Chunk], schema: Schema, policy: str, file: str) -> tuple[Source[Chunk], list[Note]]:
    """Applies --missing to the training rows. Filling is left to the encoder."""

    def is_complete(chunk: Chunk) -> Mask:
        return ~np.any([np.zeros(chunk.rows, bool), *schema.gaps(chunk).values()], axis=0)

    def count(chunk: Chunk) -> tuple[int, int, Counter[str]]:
        gaps = schema.gaps(chunk)
        if gaps and policy == "error":
            row, name = min((int(where.argmax()), name) for name, where in gaps.items())
            raise DataError(f"{chunk.place(row, name)}: the value is missing. See --missing drop and --missing mean.")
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
