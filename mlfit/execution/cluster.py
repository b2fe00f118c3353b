"""The source on a Dask cluster. Importing this module imports dask.distributed."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from distributed import Client, Future, KilledWorker, LocalCluster

import mlfit
from mlfit.errors import DataError
from mlfit.execution.source import Source, Step, run_steps, runs, total

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE_SECONDS = 5


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.threads = sum(client.nthreads().values())

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        # Through partial, Dask does not search the arguments for tasks: only futures are left for it.
        futures = [argument for argument in arguments if isinstance(argument, Future)]
        plain = [argument for argument in arguments if not isinstance(argument, Future)]
        return self._client.submit(partial(_quietly, function, *plain), *futures, pure=False)

    def gather(self, futures: list[Future]) -> list[Any]:
        try:
            return self._client.gather(futures)
        except KilledWorker as error:
            raise DataError("Workers keep dying on this data. They may need more memory.") from error
        except (OSError, CancelledError) as error:
            raise DataError(f"The connection to the cluster was lost: {error}") from error

    def run(self, functions: Iterable[Callable[[], R]]) -> list[R]:
        return self.gather([self.submit(function) for function in functions])

    def load(self, readers: Sequence[Callable[[], list[Any]]]) -> "ClusterSource[Any]":
        """A source of the parts that the readers return, in about as many shares as there are threads."""
        shares = runs(len(readers), math.ceil(len(readers) / self.threads))
        futures = [self.submit(_read_share, readers[share.start : share.stop]) for share in shares]
        return ClusterSource(self, futures, self.gather([self.submit(len, future) for future in futures]))

    def holders(self, futures: list[Future]) -> int:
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


def _quietly(function: Callable[..., R], *arguments: Any) -> R:
    with np.errstate(all="ignore"):
        return function(*arguments)


def _read_share(readers: Sequence[Callable[[], list[T]]]) -> list[T]:
    return [part for read in readers for part in read()]


def _act_on_share(action: Callable[[Iterator[Any]], R], steps: Sequence[Step], first: int, parts: list[Any]) -> R:
    return action(run_steps(steps, index, part) for index, part in enumerate(parts, first))


@contextmanager
def connect(address: str, local_workers: int) -> Iterator[Cluster]:
    # Faults reach the user as errors. These would also log a traceback for each task that Ctrl-C abandons.
    for library in ("distributed", "asyncio", "tornado"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        scheduler = stack.enter_context(_local_cluster(local_workers)) if address == "local" else address
        try:
            client = stack.enter_context(Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise DataError(f"--cluster {address}: no Dask scheduler answers there ({error}).") from error
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise DataError(f"--cluster {address}: the scheduler has no workers. Start `dask worker`.") from error
        _check_versions(client)
        yield Cluster(client)


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # the scheduler opens an HTTP port even without a dashboard
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _check_versions(client: Client) -> None:
    def installed_version() -> str | None:  # nested, so that it travels by value to a worker without mlfit
        try:
            return __import__("mlfit").__version__
        except ImportError:
            return None

    for worker, version in client.run(installed_version).items():
        if version != mlfit.__version__:
            found = f"mlfit {version}" if version else "no mlfit"
            raise DataError(f"The worker at {worker} has {found}. Install mlfit {mlfit.__version__} on every worker.")
