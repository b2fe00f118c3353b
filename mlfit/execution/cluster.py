"""The source on a Dask cluster. Importing this module imports dask.distributed."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from distributed import Client, Future, KilledWorker
from distributed.protocol import pickle

import mlfit
from mlfit.errors import DataError
from mlfit.execution.blas import one_blas_thread
from mlfit.execution.connection import open_client, python_version, require_mlfit, require_python
from mlfit.execution.source import Source, Step, run_steps, runs, total

T = TypeVar("T")
R = TypeVar("R")

_POLL_SECONDS = 1
_RESTART_SECONDS = 20  # a nanny needs a few to replace its worker


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        with self._explaining_faults():
            self.threads = max(1, sum(client.nthreads().values()))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        # As bytes, the code is not loaded until the worker has checked that it can be, and Dask does not search
        # the arguments for tasks: only futures are left for it.
        futures = [argument for argument in arguments if isinstance(argument, Future)]
        plain = [argument for argument in arguments if not isinstance(argument, Future)]
        task = partial(_run_task, python_version(), mlfit.__version__, pickle.dumps(partial(function, *plain)))
        with self._explaining_faults():
            return self._client.submit(task, *futures, pure=False)

    def gather(self, futures: list[Future]) -> list[Any]:
        """Left to itself, Dask would wait for ever for a worker to replace the last one."""

        async def fetch() -> list[Any]:
            return await self._client.gather(futures, asynchronous=True)

        with self._explaining_faults():
            results = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
            try:
                last_seen = time.monotonic()
                while not wait([results], _POLL_SECONDS).done:
                    if self._client.nthreads():
                        last_seen = time.monotonic()
                    elif time.monotonic() - last_seen > _RESTART_SECONDS:
                        raise DataError(f"The cluster lost its last worker, and none joined in {_RESTART_SECONDS} s.")
                return results.result()
            finally:
                results.cancel()

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise DataError("Workers keep dying on this data. They may need more memory.") from error
        except ModuleNotFoundError as error:
            raise DataError(f"A worker cannot import {error.name}. Install it on every worker.") from error
        except Exception as error:
            # A client that has lost its scheduler fails in many ways, by how far it has got in closing.
            if self._client.status != "running" or isinstance(error, CancelledError):
                raise DataError("The connection to the cluster was lost. Check that its scheduler runs.") from error
            if isinstance(error, OSError):
                raise DataError(f"The connection to the cluster was lost: {error}") from error
            raise

    def run(self, functions: Iterable[Callable[[], R]]) -> list[R]:
        return self.gather([self.submit(function) for function in functions])

    def load(self, readers: Sequence[Callable[[], list[Any]]]) -> "ClusterSource[Any]":
        """A source of the parts that the readers return, in about as many shares as there are threads."""
        shares = runs(len(readers), math.ceil(len(readers) / self.threads))
        futures = [self.submit(_read_share, readers[share.start : share.stop]) for share in shares]
        return ClusterSource(self, futures, self.gather([self.submit(len, future) for future in futures]))

    def holders(self, futures: list[Future]) -> int:
        with self._explaining_faults():
            return len({worker for workers in self._client.who_has(futures).values() for worker in workers})


class ClusterSource(Source[T]):
    """Each future is a list of parts. Dask knows how each was made, and makes it again if its worker is lost."""

    def __init__(self, cluster: Cluster, shares: list[Future], lengths: list[int]) -> None:
        super().__init__()
        self._cluster, self._shares, self._lengths = cluster, shares, lengths

    def __len__(self) -> int:
        return sum(self._lengths)

    @property
    def workers(self) -> int:
        return self._cluster.holders(self._shares)

    def _on_each_share(self, action: Callable[[Iterator[T]], Any]) -> list[Future]:
        firsts = accumulate(self._lengths, initial=0)
        return [
            self._cluster.submit(_act_on_share, action, self._steps, first, share)
            for first, share in zip(firsts, self._shares, strict=False)
        ]

    def sum(self, function: Callable[[T], R]) -> R:
        return total(self._cluster.gather(self._on_each_share(lambda parts: total(map(function, parts)))))

    def stored(
        self, *, release: bool = False, group: int = 1, join: Callable[[Sequence[T]], T] | None = None
    ) -> Source[T]:
        def keep(parts: Iterator[T]) -> list[T]:
            kept = list(parts)
            return [join(kept[run.start : run.stop]) for run in runs(len(kept), group)] if join else kept

        shares = self._on_each_share(keep)
        if release:
            self._shares.clear()
        return ClusterSource(self._cluster, shares, [math.ceil(length / group) for length in self._lengths])

    def split(self, function: Callable[[T], list[T]], *, release: bool = False) -> Source[T]:
        shares = self._on_each_share(lambda parts: [piece for part in parts for piece in function(part)])
        if release:
            self._shares.clear()
        return ClusterSource(
            self._cluster, shares, self._cluster.gather([self._cluster.submit(len, its) for its in shares])
        )


def _run_task(python: str, version: str, pickled: bytes, *arguments: Any) -> Any:
    """On a worker, which may have joined since the cluster was checked, and may run BLAS on every core."""
    require_python("A worker", python_version(), python)
    require_mlfit("A worker", mlfit.__version__, version)
    with np.errstate(all="ignore"), one_blas_thread():
        return pickle.loads(pickled)(*arguments)


def _read_share(readers: Sequence[Callable[[], list[T]]]) -> list[T]:
    return [part for read in readers for part in read()]


def _act_on_share(action: Callable[[Iterator[Any]], R], steps: Sequence[Step], first: int, parts: list[Any]) -> R:
    return action(run_steps(steps, index, part) for index, part in enumerate(parts, first))


@contextmanager
def connect(address: str, local_workers: int) -> Iterator[Cluster]:
    with open_client(address, local_workers) as client:
        yield Cluster(client)
