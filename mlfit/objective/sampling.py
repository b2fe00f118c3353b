"""Draws batches of rows from a design. They are the same however the rows are cut into blocks."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng

from mlfit.arrays import Floats, Ints
from mlfit.execution.shuffle import shuffled
from mlfit.matrices.block import Block
from mlfit.objective.design import Design

_GATHERED_BYTES = 1 << 24


class Sampling(NamedTuple):
    size: int
    with_replacement: bool  # or else each pass is a shuffle, whose last batch may be short
    seed: int

    def chance_of_any(self, counts: Ints, rows: int) -> Floats:
        """That a batch holds one or more of `counts` given rows. For a shuffle it is exact for one row,
        and for more it takes them to fall independently."""
        if self.with_replacement:
            return 1 - (1 - counts / rows) ** self.size
        return 1 - (1 - self.size / rows) ** counts

    def draw(self, design: Design) -> Iterator[Block]:
        """Many batches are gathered at once, as each gathering visits every block."""
        row_bytes = design.blocks.sum(lambda block: block.nbytes) / design.rows
        at_once = self.size * max(1, min(int(_GATHERED_BYTES / row_bytes), design.rows + self.size - 1) // self.size)
        for rows in self._row_numbers(design.rows, at_once):
            gathered, order = _gather(design, rows)
            for start in range(0, len(rows), self.size):
                yield gathered.take(np.sort(order[start : start + self.size]))

    def _row_numbers(self, rows: int, at_once: int) -> Iterator[Ints]:
        if self.with_replacement:
            generator = default_rng(self.seed)
            while True:
                yield generator.integers(rows, size=at_once)
        for epoch in itertools.count():
            for start in range(0, rows, at_once):
                yield shuffled(np.arange(start, min(start + at_once, rows)), rows, (self.seed, "epoch", epoch))


def _gather(design: Design, rows: Ints) -> tuple[Block, Ints]:
    """The rows in the order of the data, and where among them each one that was asked for is."""
    ascending = np.argsort(rows)
    firsts = np.cumsum([0, *design.block_rows])
    wanted = np.split(rows[ascending], np.searchsorted(rows[ascending], firsts[1:-1]))
    parts = design.blocks.map_indexed(lambda index, block: block.take(wanted[index] - firsts[index]))
    order = np.empty_like(ascending)
    order[ascending] = np.arange(len(rows))
    return Block.stack(parts.collect(lambda part: part)), order
