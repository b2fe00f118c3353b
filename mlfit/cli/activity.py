"""Shows on stderr what the command is doing: a log if asked, or a progress bar once it takes a while."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mlfit import progress
from mlfit.report.safety import printable

_DELAY_SECONDS = 1.0


@contextmanager
def showing_activity(verbose: bool, quiet: bool) -> Iterator[None]:
    handler, done = logging.StreamHandler(), threading.Event()
    bar = threading.Thread(target=_show_bar, args=[done], daemon=True)
    if verbose:
        progress.log.addHandler(handler)
        progress.log.setLevel(logging.INFO)
    elif not quiet and sys.stderr.isatty():
        bar.start()
    try:
        yield
    finally:
        progress.log.removeHandler(handler)
        progress.log.setLevel(logging.NOTSET)
        done.set()
        if bar.is_alive():
            bar.join()


def _show_bar(done: threading.Event) -> None:
    if done.wait(_DELAY_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.tasks[bar.add_task("")]
        while not done.is_set():
            label, fraction = progress.current()
            task.description, task.total, task.completed = (
                printable(label),
                None if fraction is None else 1,
                fraction or 0,
            )
            bar.refresh()
            done.wait(0.125)
