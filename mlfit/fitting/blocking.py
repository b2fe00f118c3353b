"""Encodes the training chunks as the blocks of a design."""

import math
from dataclasses import replace

import numpy as np

from mlfit.arrays import Floats
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.matrices.block import Block
from mlfit.objective.design import Design, find_centres
from mlfit.readers.chunk import Chunk
from mlfit.settings import Settings
from mlfit.terms.encoder import Encoder

_BLOCK_BYTES = 1 << 22
_PEEKED_CHUNKS, _PEEKED_ROWS = 4, 256


def build_design(
    chunks: Source[Chunk], encoder: Encoder, coefficients: int, settings: Settings, budget: Budget, for_few_passes: bool
) -> Design:
    """The chunks are used up."""
    rows, pairs, nbytes = chunks.sum(lambda chunk: (chunk.rows, chunk.pair_count, chunk.nbytes))
    sparse = encoder.is_sparse(rows, pairs, for_few_passes)
    emphasis = _class_weights(chunks, encoder) if settings.data.class_weight else None
    stride = math.ceil(len(chunks) / _PEEKED_CHUNKS)

    def encode(chunk: Chunk) -> Block:
        block = encoder.block(chunk, sparse)
        if emphasis is None:
            return block
        return replace(block, weights=block.weighted(emphasis[block.target.astype(np.intp)]))

    def peek(index: int, chunk: Chunk) -> Block | None:
        return None if index % stride else encode(chunk.take(slice(_PEEKED_ROWS)))

    centres = np.zeros(encoder.size - 1) if settings.model.no_intercept else find_centres(chunks.map_indexed(peek))
    blocks = chunks.map(encode)
    if centres.any():
        blocks = blocks.map(lambda block: block.centred(centres))
    dense_columns = encoder.level_starts[0] - 1 - encoder.inputs if sparse else encoder.size
    group = _chunks_per_block(len(chunks), sparse * nbytes + 8 * rows * dense_columns, coefficients)
    return Design(blocks.stored(release=True, group=group, join=Block.stack), centres, encoder.name, budget)


def _chunks_per_block(chunks: int, nbytes: float, coefficients: int) -> int:
    """Each block returns a whole gradient, so it should be several times larger than one."""
    blocks = nbytes / max(_BLOCK_BYTES, 16 * coefficients)
    return max(1, int(chunks / max(blocks, 2))) if nbytes > _BLOCK_BYTES / 4 else chunks


def _class_weights(chunks: Source[Chunk], encoder: Encoder) -> Floats:
    """Such that every class weighs the same, and the total is unchanged."""
    classes = len(encoder.target.class_names)

    def weigh(chunk: Chunk) -> Floats:
        codes = encoder.target.encode(chunk).astype(np.intp)
        return np.bincount(codes, encoder.schema.row_weights(chunk), classes).astype(float)

    totals = chunks.sum(weigh)
    return totals.sum() / (classes * totals)
