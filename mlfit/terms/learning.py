"""How terms learn from the training rows: by sums over chunks, all in the same passes.

A term's learning is a generator. It yields a function of a chunk's inputs, is sent that function's sum over the
chunks, may yield again, and returns the term.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

from mlfit.execution.source import Source
from mlfit.readers.chunk import Chunk
from mlfit.terms.term import Inputs

T = TypeVar("T")

Summary: TypeAlias = Callable[[Inputs], Any]
Learning: TypeAlias = Generator[Summary, Any, T]


def known(term: T) -> Learning[T]:
    """For a term that has nothing to learn."""
    yield from ()
    return term


def together(learnings: Sequence[Learning[T]]) -> Learning[list[T]]:
    learned: dict[int, T] = {}
    sums: dict[int, Any] = dict.fromkeys(range(len(learnings)))
    while True:
        summaries = {}
        for index, total in sums.items():
            try:
                summaries[index] = learnings[index].send(total)
            except StopIteration as stop:
                learned[index] = stop.value
        if not summaries:
            return [learned[index] for index in range(len(learnings))]
        sums = dict(zip(summaries, (yield partial(_each, list(summaries.values()))), strict=True))


def _each(summaries: Sequence[Summary], inputs: Inputs) -> tuple[Any, ...]:
    return tuple(summary(inputs) for summary in summaries)


def learn(learning: Learning[T], chunks: Source[Chunk], means: Mapping[str, float]) -> T:
    total = None
    while True:
        try:
            summary = learning.send(total)
        except StopIteration as stop:
            return stop.value
        total = chunks.sum(partial(_summarise, summary, means))


def _summarise(summary: Summary, means: Mapping[str, float], chunk: Chunk) -> Any:
    return summary(Inputs(chunk, means))
