"""Finds a row's optimum, and each peer's loosest setting that comes within its gap: python calibrate.py SEED ROW

A peer that does not get there has the setting None. The file is read once, since nothing here is timed.
"""

import bisect
import json
import math
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any

from commands import WORK, calibration_path, input_path, mlfit_command, peer_command
from conditions import conditions_of
from judge import cost, theta_of_liblinear, theta_of_mlfit
from peers import PEERS, Job, read
from rows import FITS, Fit
from timing import GIVE_UP_SECONDS

# Settings from loosest to tightest, and the one to try first.
TOLERANCES = [float(f"{digit}e{power}") for power in range(2, -11, -1) for digit in (3, 1)], 1e-3
PASSES = [1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256], 4
EXACT = [0], 0
LADDERS = {"sklearn-sgd": PASSES, "sklearn-sparse-sgd": PASSES, "sklearn-cholesky": EXACT, "script-lstsq": EXACT}

read_once = cache(read)


def read_copy(*arguments: Any, **keywords: Any) -> Any:
    return deepcopy(read_once(*arguments, **keywords))


class TooSlowError(BaseException):
    """Not an Exception, which a peer might catch."""


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise TooSlowError

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def loosest(reaches: Callable[[float], bool], ladder: Sequence[float], first: float) -> float | None:
    rung = ladder.index(first)
    with suppress(TooSlowError, subprocess.TimeoutExpired):
        if not reaches(first):
            return next(filter(reaches, ladder[rung + 1 :]), None)
        if rung and reaches(ladder[rung - 1]):
            rung = bisect.bisect_left(ladder, True, hi=rung - 1, key=reaches)
        return ladder[rung]
    return None


def first_setting(row: Fit, peer: str) -> float:
    """What the peer needed under another seed is the best guess."""
    earlier = [json.loads(path.read_text()).get(peer) for path in WORK.glob(f"*/{calibration_path(row, 0).name}")]
    return next(filter(None, earlier), LADDERS.get(peer, TOLERANCES)[1])


def calibrate(row: Fit, seed: int) -> None:
    assert row.gap
    file, saved = str(input_path(row.file, seed)), calibration_path(row, seed)
    settings = json.loads(saved.read_text()) if saved.exists() else {}
    x, y, names = read_once(file)
    cost_of = partial(cost, x=x, y=y, task=row.task, l1=row.l1, l2=row.l2)
    if "optimum" not in settings:
        with (report := WORK / "optimum.json").open("wb") as out:
            subprocess.run(mlfit_command(row, seed, 1e-9), stdout=out, stderr=subprocess.DEVNULL, check=True)
        settings["optimum"] = cost_of(theta_of_mlfit(report, names or [str(1 + index) for index in range(x.shape[1])]))
        assert math.isclose(settings["optimum"], json.loads(report.read_text())["cost"], rel_tol=1e-9), "another cost"

    def reaches(peer: str, setting: float) -> bool:
        if peer == "liblinear":
            subprocess.run(command := peer_command(row, seed, peer, setting), check=True, timeout=GIVE_UP_SECONDS)
            theta = theta_of_liblinear(Path(command[-1]))
        else:
            job = Job(file, row.task, row.l1, row.l2, conditions_of(seed).intercept, setting, read_copy)
            with cpu_limit(GIVE_UP_SECONDS):
                theta = PEERS[peer](job)
        gap = cost_of(theta) / settings["optimum"] - 1
        assert not gap < -1e-8, f"{peer} beat mlfit's optimum"
        return gap <= row.gap

    for peer in row.peers:
        if peer not in settings:
            settings[peer] = loosest(partial(reaches, peer), LADDERS.get(peer, TOLERANCES)[0], first_setting(row, peer))
    saved.parent.mkdir(exist_ok=True)
    saved.write_text(json.dumps(settings))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    calibrate(next(row for row in FITS if row.name == sys.argv[2]), int(sys.argv[1]))
