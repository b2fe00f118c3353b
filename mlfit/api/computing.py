"""What surrounds the work of each function."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from mlfit.execution.blas import one_blas_thread
from mlfit.fitting.result import Comparison, Run
from mlfit.settings import Settings

_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def computing() -> Iterator[None]:
    """The command line has limited BLAS through the environment, and need not wait for threadpoolctl."""
    is_limited = all(os.environ.get(name) == "1" for name in _BLAS_VARIABLES)
    with np.errstate(all="ignore"), nullcontext() if is_limited else one_blas_thread():
        yield


def write_curves(result: Run | Comparison, settings: Settings) -> None:
    if settings.trace:
        from mlfit.report.csv_file import write_trace

        runs = [result] if isinstance(result, Run) else result.finished
        write_trace(settings.trace, runs, names_runs=isinstance(result, Comparison))
    if settings.plot and settings.draws_picture:
        from mlfit.report.image_plot import plot

        plot(result, settings.plot)
