"""Encodes the training chunks as the blocks of a design."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.groups import Groups
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.errors import DataError, place
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.families.family import Family, Rows, Total
from mlfit.matrices.block import Block
from mlfit.objective.design import Design, find_centres
from mlfit.readers.chunk import Chunk
from mlfit.terms.encoder import Encoder

_BLOCK_BYTES = 1 << 22
_PEEKED_CHUNKS, _PEEKED_ROWS = 4, 256


class Blocking(NamedTuple):
    """What a block needs beyond what the encoder gives it."""

    balances_classes: bool
    groups: Sequence[Groups]
    for_few_passes: bool
    keeps_chunks: bool  # or else they are used up


def build_design(
    chunks: Source[Chunk], encoder: Encoder, family: Family, blocking: Blocking, file: str, budget: Budget
) -> Design:
    rows, entries, nbytes = chunks.sum(lambda chunk: (chunk.rows, encoder.count_entries(chunk), chunk.nbytes))
    sparse, groups = encoder.is_sparse(rows, entries, blocking.for_few_passes), blocking.groups
    class_weights = balancing_weights(chunks, encoder.schema, encoder.target) if blocking.balances_classes else None
    start = family.start(_total_by_offsets(chunks, encoder.schema, encoder.target)) if encoder.has_intercept else 0.0
    if not math.isfinite(start):
        raise DataError(f"{place(file, column=encoder.target.name)}: every value is zero, so there is no rate to fit.")
    stride = math.ceil(len(chunks) / _PEEKED_CHUNKS)

    def encode(chunk: Chunk) -> Block:
        block = encoder.block(chunk, sparse)
        if class_weights is not None:
            block = replace(block, weights=block.weighted(class_weights[block.target.astype(np.intp)]))
        if start:
            block = replace(block, offset=start + (np.zeros(block.rows) if block.offset is None else block.offset))
        return replace(block, groups=np.column_stack([its.codes(chunk) for its in groups])) if groups else block

    def peek(index: int, chunk: Chunk) -> Block | None:
        return None if index % stride else encode(chunk.take(slice(_PEEKED_ROWS)))

    centres = find_centres(chunks.map_indexed(peek)) if encoder.has_intercept else np.zeros(encoder.size - 1)
    blocks = chunks.map(encode)
    if centres.any():
        blocks = blocks.map(lambda block: block.centred(centres))
    nbytes = max(nbytes, 8 * rows * encoder.dense_width + 4 * entries) if sparse else 8 * rows * encoder.size
    group = _chunks_per_block(len(chunks), nbytes, encoder.size * math.prod(family.score_shape))
    stored = blocks.stored(release=not blocking.keeps_chunks, group=group, join=Block.stack)
    return Design(stored, centres, encoder.name, budget, start)


def _total_by_offsets(chunks: Source[Chunk], schema: Schema, target: Target) -> Total:
    return lambda function: chunks.sum(partial(_on_rows, function, schema, target))


def _on_rows(function: Callable[[Rows], Any], schema: Schema, target: Target, chunk: Chunk) -> Any:
    offsets = schema.row_offsets(chunk)
    z = np.zeros(chunk.rows) if offsets is None else offsets
    return function(Rows.counted(z, target.encode(chunk), schema.row_weights(chunk), schema.row_trials(chunk)))


def _chunks_per_block(chunks: int, nbytes: float, coefficients: int) -> int:
    """Each block returns a whole gradient, so it should be several times larger than one."""
    blocks = nbytes / max(_BLOCK_BYTES, 16 * coefficients)
    return max(1, int(chunks / max(blocks, 2))) if nbytes > _BLOCK_BYTES / 4 else chunks


def balancing_weights(chunks: Source[Chunk], schema: Schema, target: Target) -> Floats:
    """For each class, such that all weigh the same and the total is unchanged."""
    classes, total = len(target.class_names), _total_by_offsets(chunks, schema, target)
    totals = total(lambda rows: np.bincount(rows.y.astype(np.intp), rows.copies, classes).astype(float))
    return totals.sum() / (classes * totals)
