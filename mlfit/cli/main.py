"""The process: its environment, the one error handler, and the exit status."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from mlfit import allocator
from mlfit.cli.commands import cli
from mlfit.errors import MlfitError

_INTERRUPTED = 130

# Each is read once, as its library loads. mlfit's own threads each take a block, so BLAS must not add more;
# Arrow's default allocator keeps freed memory for itself, where NumPy cannot use it and --memory cannot see it;
# and a virtual machine can take several times longer to supply NumPy's huge pages than the same in small ones.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "NUMPY_MADVISE_HUGEPAGE": "0",
}


def run(arguments: Sequence[str] | None = None) -> int:
    try:
        return cli.main(arguments, prog_name="mlfit", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except MlfitError as error:
        return _complain(str(error), error.exit_status)
    except MemoryError:
        return _complain("Out of memory. Give --memory a size below what is free, or use fewer features.", 1)
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except OSError as error:
        return _complain(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.", 1)
    except RuntimeError as error:
        # Ctrl-C can land inside a threading.Condition, which then fails to release a lock that it lost.
        if isinstance(error.__context__, KeyboardInterrupt):
            return _INTERRUPTED
        raise


def _complain(message: str, status: int) -> int:
    from mlfit.report.safety import printable

    print(f"mlfit: {printable(message)}", file=sys.stderr)
    return status


def main() -> NoReturn:
    os.environ.update(_ENVIRONMENT)
    allocator.tune()
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, so drafts are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = run()
    except SystemExit as exit:
        status = exit.code if isinstance(exit.code, int) else 1
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()
    if "distributed" in sys.modules:
        sys.exit(status)  # its exit handlers have processes and folders to clear away
    os._exit(status)  # freeing gigabytes one array at a time would only keep the user waiting
