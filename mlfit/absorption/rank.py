"""How many of the fixed effects are independent, which degrees of freedom must leave out."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mlfit.absorption.normal_equations import Layout, NormalEquations
from mlfit.arrays import Floats, Ints
from mlfit.execution.source import Source
from mlfit.matrices.block import Block


def count_redundant(equations: NormalEquations) -> list[int]:
    """For each factor but the first. Two factors lose one level for each connected set of their levels (Abowd,
    Creecy and Kramarz, 2002). A later one loses at least the most that it does against any one before it."""
    components = {pair: _count_components(table) for pair, table in equations.tables.items()}
    factors = range(1, len(equations.layout.sizes))
    return [max(components[earlier, factor] for earlier in range(factor)) for factor in factors]


def _count_components(table: Floats | csr_array) -> int:
    """Of the graph that joins two levels if some row has both."""
    filled = np.count_nonzero(table, axis=1) if isinstance(table, np.ndarray) else np.diff(table.indptr)
    if filled.max() == table.shape[1]:
        return 1
    from scipy.sparse.csgraph import connected_components

    links, (first, second) = csr_array(table), table.shape
    starts = np.append(links.indptr, np.full(second, links.nnz, links.indptr.dtype))
    graph = csr_array((links.data, links.indices + first, starts), (first + second,) * 2)
    return connected_components(graph, directed=False, return_labels=False)


def rank_outside_clusters(blocks: Source[Block], layout: Layout, ways: int) -> int:
    """As fixest counts it: the constant, and all but one level of each factor that is not nested in the clusters.
    The blocks' groups are the `ways` columns of clusters, and then the factors."""
    ranges = blocks.sum(partial(_ranges, layout.sizes, ways))
    return 1 + sum(
        size - 1 for size, its in zip(layout.sizes, ranges, strict=True) if not any(r.is_single for r in its)
    )


class _Range:
    """The least and the greatest cluster of each level."""

    def __init__(self, levels: Ints, clusters: Ints, size: int) -> None:
        self._least, self._greatest = np.full(size, np.iinfo(np.int32).max, np.int32), np.full(size, -1, np.int32)
        np.minimum.at(self._least, levels, clusters)
        np.maximum.at(self._greatest, levels, clusters)

    def __iadd__(self, other: Self) -> Self:
        self._least, self._greatest = np.minimum(self._least, other._least), np.maximum(self._greatest, other._greatest)
        return self

    @property
    def is_single(self) -> bool:
        return bool((self._least >= self._greatest).all())


def _ranges(sizes: Sequence[int], ways: int, block: Block) -> tuple[tuple[_Range, ...], ...]:
    assert block.groups is not None
    clusters, factors = np.split(np.ascontiguousarray(block.groups.T, np.int32), [ways])
    return tuple(
        tuple(_Range(levels, way, size) for way in clusters) for levels, size in zip(factors, sizes, strict=True)
    )
