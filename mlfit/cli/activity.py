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
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as live:
        while not done.is_set():
            label, fraction = progress.current()
            line = Table.grid(padding=(0, 1))
            bar = ProgressBar(None if fraction is None else 1, fraction or 0, width=20)
            line.add_row(bar, Text(printable(label), no_wrap=True))
            live.update(line, refresh=True)
            done.wait(0.125)
