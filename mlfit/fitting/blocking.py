"""Encodes the training chunks as the blocks of a design."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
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
from mlfit.matrices.matrix import Dense
from mlfit.objective.design import Design, find_centres
from mlfit.readers.chunk import Chunk
from mlfit.terms.encoder import Encoder

_BLOCK_BYTES = 1 << 22
_FEWEST_ROWS = 64
_PEEKED_CHUNKS, _PEEKED_ROWS = 4, 256


class Blocking(NamedTuple):
    """What a block needs beyond what the encoder gives it."""

    balances_classes: bool
    clusters: Sequence[Groups]
    factors: Sequence[Groups]  # whose effects are absorbed
    for_few_passes: bool
    keeps_chunks: bool  # or else they are used up


def build_design(
    chunks: Source[Chunk], encoder: Encoder, family: Family, blocking: Blocking, file: str, budget: Budget
) -> Design:
    rows, entries, nbytes = chunks.sum(lambda chunk: (chunk.rows, encoder.count_entries(chunk), chunk.nbytes))
    sparse, groups = encoder.is_sparse(rows, entries, blocking.for_few_passes), [*blocking.clusters, *blocking.factors]
    has_constant, scores = encoder.has_intercept or bool(blocking.factors), math.prod(family.score_shape)
    class_weights = balancing_weights(chunks, encoder.schema, encoder.target) if blocking.balances_classes else None
    start = family.start(_total_by_offsets(chunks, encoder.schema, encoder.target)) if has_constant else 0.0
    if not math.isfinite(start):
        raise DataError(f"{place(file, column=encoder.target.name)}: every value is zero, so there is no rate to fit.")
    chunks = _short_enough(chunks, max(scores, encoder.size * bool(blocking.factors)), blocking, budget)
    stride = math.ceil(len(chunks) / _PEEKED_CHUNKS)

    def encode(chunk: Chunk) -> Block:
        block = replace(encoder.block(chunk, sparse), scores_per_row=scores, folds=chunk.folds)
        if class_weights is not None:
            block = replace(block, weights=block.weighted(class_weights[block.target.astype(np.intp)]))
        if start:
            block = replace(block, offset=start + (np.zeros(block.rows) if block.offset is None else block.offset))
        return replace(block, groups=np.array([its.codes(chunk) for its in groups]).T) if groups else block

    def peek(index: int, chunk: Chunk) -> Block | None:
        return None if index % stride else encode(chunk.take(slice(_PEEKED_ROWS)))

    centres = find_centres(chunks.map_indexed(peek)) if has_constant else np.zeros(encoder.size - 1)
    blocks = chunks.map(encode)
    if centres.any():
        blocks = blocks.map(partial(_centred, centres))
    is_dense = not sparse or blocking.factors  # or will be, once the effects are taken out of the columns
    nbytes = 8 * rows * encoder.size if is_dense else max(nbytes, 8 * rows * encoder.dense_width + 4 * entries)
    nbytes = max(nbytes, 8 * rows * scores)
    returned = encoder.size * (scores + sum(map(len, blocking.factors)))
    group = _chunks_per_block(len(chunks), nbytes, returned)
    stored = blocks.stored(release=not blocking.keeps_chunks, group=group, join=Block.stack)
    return Design(stored, centres, encoder.name, budget, start)


def _centred(centres: Floats, block: Block) -> Block:
    """The features are now a copy. A view of one of the chunk's other columns would keep all its numbers in memory."""
    others = deepcopy(replace(block, features=Dense(np.empty((0, block.rows)))))
    return replace(others, features=block.features.centred(centres))


def _short_enough(chunks: Source[Chunk], width: int, blocking: Blocking, budget: Budget) -> Source[Chunk]:
    """A thread's work on a block takes a few arrays with this many numbers for each row. They get the room that
    parsing had, where a piece of text is about as large as its numbers."""
    height = max(2 * budget.piece_bytes // (8 * width), _FEWEST_ROWS)
    if width == 1 or max(chunks.collect(lambda chunk: chunk.rows)) <= height:
        return chunks
    return chunks.split(partial(_pieces, height), release=not blocking.keeps_chunks)


def _pieces(height: int, chunk: Chunk) -> list[Chunk]:
    return [chunk.take(rows) for rows in np.array_split(np.arange(chunk.rows), math.ceil(chunk.rows / height) or 1)]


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
