"""Where the work is done: on this machine's threads, or on a cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlfit import limits, progress
from mlfit.errors import DataError, UsageError, missing_extra
from mlfit.execution.budget import Budget
from mlfit.execution.local import LocalSource
from mlfit.execution.source import Source
from mlfit.execution.threads import Threads
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Parse, Precedent, Reader, Request
from mlfit.readers.stream import can_reopen, display_name
from mlfit.settings import FileSettings, Input, ScaleSettings

if TYPE_CHECKING:
    from mlfit.execution.cluster import Cluster

_BYTES_PER_LEVEL = 400  # while the levels are counted and learned
_LARGEST_SPAN = 1 << 26


class OpenFile(NamedTuple):
    path: Input
    settings: FileSettings
    precedent: Precedent | None
    reader: Reader
    request: Request


class Engine:
    def __init__(self, budget: Budget, threads: Threads, cluster: "Cluster | None") -> None:
        self.budget, self.threads, self._cluster = budget, threads, cluster
        self.level_limit = min(limits.LEVELS, int(budget.free / _BYTES_PER_LEVEL))

    def request(self, columns: Mapping[int, str], keep_text: Iterable[str], growth: float) -> Request:
        """`growth` is how many features each column will become, which makes the pieces that much smaller."""
        usual, largest = (
            max(int(size / growth), 4096) for size in (self.budget.piece_bytes, self.budget.largest_piece)
        )
        return Request(columns, frozenset(keep_text), usual, largest)

    def load(self, files: Iterable[OpenFile]) -> Source[Chunk]:
        """Reads the files in turn. Each need stay open only until the next is asked for."""
        if self._cluster is None:
            return LocalSource(self._parses(files), self.threads, self.budget)
        remote = [_RemoteFile.of(file) for file in files]
        progress.announce("Reading on the cluster")
        span_bytes = min(sum(file.size for file in remote) // (4 * self._cluster.threads) + 4096, _LARGEST_SPAN)
        spans = self._cluster.run(partial(file.spans, span_bytes) for file in remote)
        return self._cluster.load(
            [partial(file.read, span) for file, its in zip(remote, spans, strict=True) for span in its]
        )

    def _parses(self, files: Iterable[OpenFile]) -> Iterator[Parse]:
        for file in files:
            with self.budget.setting_aside(file.reader.buffer_bytes(file.request), f"Reading {file.reader.file}"):
                yield from file.reader.parses(file.request)


class _RemoteFile(NamedTuple):
    """What a worker needs in order to open a file for itself."""

    path: str
    name: str
    size: int
    settings: FileSettings
    precedent: Precedent | None
    request: Request

    @staticmethod
    def of(file: OpenFile) -> "_RemoteFile":
        if not isinstance(file.path, str) or not can_reopen(file.path):
            raise UsageError(
                f"--cluster needs files that its workers can open, and {display_name(file.path)} is not one."
            )
        path = os.path.realpath(file.path)
        return _RemoteFile(path, file.path, _size(path), file.settings, file.precedent, file.request)

    @contextmanager
    def _open(self) -> Iterator[Reader]:
        if not can_reopen(self.path) or _size(self.path) != self.size:
            raise DataError(f"{self.name}: a worker cannot see this file at {self.path}. All need it at that path.")
        with open_reader(self.path, self.settings, self.precedent, name=self.name) as reader:
            yield reader

    def spans(self, span_bytes: int) -> Sequence[Any]:
        with self._open() as reader:
            return reader.spans(span_bytes)

    def read(self, span: Any) -> list[Chunk]:
        with self._open() as reader:
            return [parse() for parse in reader.parses(self.request, span)]


def _size(path: str) -> int:
    if not os.path.isdir(path):
        return os.path.getsize(path)
    from mlfit.readers.folder import parts_of

    return sum(os.path.getsize(os.path.join(path, part)) for part in parts_of(path))


@contextmanager
def start_engine(settings: ScaleSettings) -> Iterator[Engine]:
    budget = Budget(settings.memory, settings.threads)
    with ExitStack() as stack:
        stack.enter_context(np.errstate(all="ignore"))
        threads = Threads(budget.threads)
        stack.callback(threads.close)
        stack.enter_context(arrow.using_threads(budget.threads))
        cluster = None
        if settings.cluster:
            if not find_spec("distributed"):
                raise missing_extra("--cluster", "dask")
            from mlfit.execution.cluster import connect

            progress.announce("Joining the cluster")
            cluster = stack.enter_context(connect(settings.cluster, budget.threads))
        yield Engine(budget, threads, cluster)
