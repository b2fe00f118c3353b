"""Joins or starts a Dask cluster, and checks that it can run mlfit's code. Imports dask.distributed."""

import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

from distributed import Client, LocalCluster

import mlfit
from mlfit.errors import DataError

_PATIENCE_SECONDS = 5
_LOGGERS = ("distributed", "distributed.client", "tornado", "tornado.application")  # Dask gives each its own level


@contextmanager
def open_client(address: str, local_workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(_without_dask_logs())
        scheduler = address
        if address == "local":
            stack.callback(_restore_environment, dict(os.environ))  # Dask sets its workers' variables in ours
            with _deferring_ctrl_c():
                scheduler = stack.enter_context(_local_cluster(local_workers))
        with warnings.catch_warnings(record=True) as remarks:  # Dask's table of versions would bury a refusal
            client = stack.enter_context(_join(scheduler, address))
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            _check_versions(client)
        except TimeoutError as error:
            raise DataError(f"--cluster {address}: the scheduler has no workers. Start `dask worker`.") from error
        except OSError as error:
            raise DataError(f"--cluster {address}: the connection was lost ({error}).") from error
        for remark in remarks:
            warnings.warn(remark.message, stacklevel=1)
        yield client


def _restore_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def python_version() -> str:
    """Functions travel as bytecode, which changes with each minor version and can crash any other."""
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def require_python(who: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise DataError(f"{who} runs Python {found}, and this command Python {wanted}. Use one version throughout.")


def require_mlfit(who: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"mlfit {found}" if found else "no mlfit"
        raise DataError(f"{who} has {has}. Install mlfit {wanted} on the scheduler and on every worker.")


def _join(scheduler: LocalCluster | str, address: str) -> Client:
    try:
        return Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except Exception as error:  # each of Dask's transports has errors of its own
        if isinstance(error, TypeError) and address.startswith(("tls://", "wss://")):
            raise DataError(
                f"--cluster {address}: TLS is not set up. Give distributed.comm.tls.ca-file, and the client's cert "
                "and key, in Dask's configuration."
            ) from error
        raise DataError(f"--cluster {address}: no Dask scheduler answers there ({error}).") from error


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
    def installed_version() -> str | None:  # nested, so that it travels by value to a process without mlfit
        try:
            return __import__("mlfit").__version__
        except ImportError:
            return None

    reports = client.get_versions()  # a request of Dask's own, which carries no code
    workers = {f"The worker at {worker}": report for worker, report in reports["workers"].items()}
    for who, report in {"The scheduler": reports["scheduler"], **workers}.items():
        require_python(who, ".".join(report["host"]["python"].split(".")[:2]), python_version())
    for worker, version in client.run(installed_version, workers=list(reports["workers"])).items():
        require_mlfit(f"The worker at {worker}", version, mlfit.__version__)
    require_mlfit("The scheduler", client.run_on_scheduler(installed_version), mlfit.__version__)


@contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, and each would print a traceback. Those started in this block
    inherit its signal mask and never hear it. The command stops them instead."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # now, because starting it clears the mask
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Faults reach the user as errors. Dask would also log a traceback for each."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
