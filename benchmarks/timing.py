"""The time and peak memory of whole processes."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from commands import HERE, WORK

Command = Sequence[str]
STDOUT, STDERR = WORK / "stdout", WORK / "stderr"
GIVE_UP_SECONDS = 60
ENOUGH_SECONDS = 8  # of turns, for the commands of one row under one seed
MOST_TURNS = 9


class Timing(NamedTuple):
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" + (f", {self.megabytes:.0f} MB" if self.megabytes else "")


def measure(command: Command, limit: float = GIVE_UP_SECONDS) -> Timing | None:
    """None if it takes longer than the limit. What it printed is left in STDOUT."""
    with STDOUT.open("wb") as out, STDERR.open("wb") as err:
        started = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=HERE, start_new_session=True
        )
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        timer.cancel()
    if child.returncode and seconds < limit:
        raise RuntimeError(f"{shlex.join(command)[:400]} failed:\n{STDERR.read_text()}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return None if child.returncode else Timing(seconds, peak)


def best_of(commands: Sequence[Command], first_turn: Sequence[Timing]) -> list[Timing]:
    """The commands take equally many turns, so that a slow spell of the machine falls on all of them."""
    best, seconds = list(first_turn), sum(timing.seconds for timing in first_turn)
    for _ in range(min(round(ENOUGH_SECONDS / seconds), MOST_TURNS - 1)):
        best = [min(timing, measure(command) or timing) for command, timing in zip(commands, best, strict=True)]
    return best


def bring_into_cache(path: Path) -> None:
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as stream:
            while stream.read(1 << 20):
                pass
