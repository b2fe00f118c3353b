"""Times whole processes, from file to fit, and prints Markdown tables: python bench.py [ROW ...]

a9a and news20.bz2 come from the libsvm folder of MLFIT_REFERENCE_DATA; rows that need them are skipped without it.
This process imports nothing large, because a child's peak memory starts from its parent's.
"""

import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rows import ESTIMATES, FITS, PAIRS, Estimate, Fit, Pair

HERE = Path(__file__).parent
WORK = HERE / "work"
PUBLIC = ("a9a", "news20.bz2")
# Settings from loosest to tightest, and the one to try first.
TOLERANCES = [float(f"{digit}e{power}") for power in range(2, -11, -1) for digit in (3, 1)], 3e-3
PASSES = [1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256], 4
LADDERS = {"sklearn-sgd": PASSES, "sklearn-sparse-sgd": PASSES, "sklearn-cholesky": ([0], 0)}
DEFAULT_TOLERANCE = 1e-4
GIVE_UP_SECONDS = 60
TIMING_SECONDS = 8  # each command is repeated for about this long, and at most seven times


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(command: Sequence[str], stdout: Path = WORK / "stdout", limit: float = 600) -> Timing | None:
    """None if it fails or is too slow."""
    programs = {"python": sys.executable, "mlfit": str(Path(sys.executable).with_name("mlfit"))}
    with stdout.open("wb") as out, (WORK / "stderr").open("wb") as err:
        started = time.perf_counter()
        command = [programs.get(command[0], command[0]), *command[1:]]
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=HERE, start_new_session=True
        )
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        timer.cancel()
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return None if child.returncode else Timing(time.perf_counter() - started, peak)


def best_of(commands: Sequence[Sequence[str]], fewest: int = 1) -> list[Timing]:
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    timings: list[list[Timing]] = [[] for _ in commands]
    for turn in range(7):
        for command, its in zip(commands, timings, strict=True):
            if turn < fewest or sum(timing.seconds for timing in its) < TIMING_SECONDS:
                its.append(measure(command) or sys.exit(f"{shlex.join(command)} failed: see {WORK / 'stderr'}"))
    return [min(its) for its in timings]


def input_path(name: str) -> Path:
    if name in PUBLIC:
        return Path(os.environ.get("MLFIT_REFERENCE_DATA", "")).resolve() / "libsvm" / name
    if not (path := WORK / name).exists():
        if name.endswith(".model"):
            measure(["mlfit", "fit-logistic", str(input_path(path.stem)), "--l2", "1", "--save", str(path)])
        else:
            subprocess.run([sys.executable, HERE / "inputs.py", name, path], check=True)
    return path


def mlfit_command(row: Fit, tol: float | None) -> list[str]:
    path = input_path(row.file)
    files = sorted(map(str, path.iterdir())) if path.is_dir() else [str(path)]
    penalty = ["--l1", str(row.l1), "--l2", str(row.l2)]
    command = [f"fit-{row.task}"] if row.task in ("linear", "logistic") else ["fit-glm", "--family", row.task]
    return ["mlfit", *command, *files, *row.terms.split(), *penalty, "--json", *(["--tol", str(tol)] if tol else [])]


def peer_command(row: Fit, peer: str, setting: float) -> tuple[list[str], Path]:
    """The command, and the file that it leaves its theta in."""
    file = str(input_path(row.file))
    if not peer.startswith("liblinear"):
        job = [file, row.task, str(row.l1), str(row.l2), str(setting), str(WORK / "theta.npy")]
        return ["python", "peers.py", peer, *job], WORK / "theta.npy"
    # LIBLINEAR penalises its intercept, but less the larger its constant feature is.
    bias = "100" if row.file in ("a9a", "long.svm") else "10" if row.file == "onehot.svm" else "1"
    solver = ["-s", "6" if row.l1 else "0", "-B", bias]
    solver += ["-C", "-v", "5"] if peer == "liblinear-cv" else ["-c", str(1 / (row.l1 or row.l2)), "-e", str(setting)]
    return ["liblinear-train", "-q", *solver, file, str(WORK / "theta.txt")], WORK / "theta.txt"


def loosest(reaches: Callable[[float], bool | None], ladder: Sequence[float], first: float) -> float | None:
    """`reaches` gives None for a run that fails or is too slow, and then no tighter setting is tried."""
    rung = ladder.index(first)
    if outcome := reaches(first):
        while rung and reaches(ladder[rung - 1]):
            rung -= 1
    while outcome is False and rung + 1 < len(ladder):
        rung += 1
        outcome = reaches(ladder[rung])
    return ladder[rung] if outcome else None


def calibrate(row: Fit) -> dict[str, float | None]:
    """Each peer's loosest setting that reaches the gap, or None. mlfit is listed too if it does not reach it."""
    if row.gap is None:
        return dict.fromkeys(row.peers, DEFAULT_TOLERANCE)
    if (saved := WORK / f"settings-{row.name}.json").exists():
        return json.loads(saved.read_text())
    arguments = [sys.executable, "judge.py", str(input_path(row.file)), row.task, str(row.l1), str(row.l2)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=HERE) as judge:

        def cost(theta: Path) -> float:
            assert judge.stdin and judge.stdout
            print(theta, file=judge.stdin, flush=True)
            return float(judge.stdout.readline())

        answer = WORK / "theta.json"
        measure(mlfit_command(row, 1e-9), answer)
        optimum = cost(answer)
        is_there = measure(mlfit_command(row, row.gap) + row.options.split(), answer, GIVE_UP_SECONDS)
        assert not is_there or cost(answer) <= optimum * (1 + row.gap), "mlfit missed its own tolerance"

        def reaches(peer: str, setting: float) -> bool | None:
            command, theta = peer_command(row, peer, setting)
            if not measure(command, limit=GIVE_UP_SECONDS):
                return None
            gap = cost(theta) / optimum - 1
            assert gap > -1e-8, f"{peer} beat mlfit's optimum"
            return gap <= (row.gap or 0)

        settings = {peer: loosest(partial(reaches, peer), *LADDERS.get(peer, TOLERANCES)) for peer in row.peers}
    settings |= {} if is_there else {"mlfit": None}
    saved.write_text(json.dumps(settings))
    return settings


def run_fit(row: Fit) -> str:
    settings = calibrate(row)
    able = {peer: setting for peer, setting in settings.items() if setting is not None}
    commands = [peer_command(row, peer, setting)[0] for peer, setting in able.items()]
    own = [] if "mlfit" in settings else [mlfit_command(row, row.gap) + row.options.split()]
    timings, late = best_of([*own, *commands]), f"not there in {GIVE_UP_SECONDS} s"
    ours = timings.pop(0) if own else None
    ranked = sorted(zip(timings, able, strict=True))
    peers = [f"{peer} {timing}" for timing, peer in ranked]
    peers += [f"{peer} {late}" for peer in row.peers if peer not in able]
    ratio = f"{ranked[0][0].seconds / ours.seconds:.1f}x" if ranked and ours else "-"
    target = f"{row.target:g}x" if row.target else "-"
    return f"| {row.name} | {ratio} | {target} | {ours or late} | {'; '.join(peers)} |"


def run_estimate(row: Estimate) -> str:
    file = str(input_path(row.file))
    commands = [
        ["mlfit", *shlex.split(row.command), file, "--json"],
        ["Rscript", "fixest.R", file, row.fixest, row.coefficient],
    ]
    answers = [WORK / "theta.json", WORK / "theta.txt"]
    for command, answer in zip(commands, answers, strict=True):
        measure(command, answer)
    report = json.loads(answers[0].read_text())
    for key, number in zip(("theta", "std_error"), answers[1].read_text().split(), strict=True):
        assert math.isclose(report[key][row.coefficient], float(number), rel_tol=1e-4), f"fixest has other {key}"
    ours, theirs = best_of(commands)
    return f"| {row.name} | {theirs.seconds / ours.seconds:.1f}x | {row.target:g}x | {ours} | fixest {theirs} |"


def run_pair(row: Pair) -> str:
    def command(text: str) -> list[str]:
        return shlex.split(re.sub(r"\{(.*?)\}", lambda name: shlex.quote(str(input_path(name[1]))), text))

    first, second = best_of([command(row.first), command(row.second)], fewest=3)
    return f"| {row.name} | {first.seconds / second.seconds:.2f} | {row.at_most:.2g} | {first} | {second} |"


def can_run(row: Fit | Estimate | Pair) -> bool:
    needs_liblinear = isinstance(row, Fit) and any(peer.startswith("liblinear") for peer in row.peers)
    program = "Rscript" if isinstance(row, Estimate) else "liblinear-train" if needs_liblinear else None
    if program and not shutil.which(program):
        print(f"Skipping {row.name}: {program} is not installed.", file=sys.stderr)
        return False
    if absent := [name for name in PUBLIC if name in row[1] and not input_path(name).exists()]:
        print(f"Skipping {row.name}: MLFIT_REFERENCE_DATA has no libsvm/{absent[0]}.", file=sys.stderr)
        return False
    return True


def main(names: Sequence[str]) -> None:
    known = [row.name for row in (*FITS, *ESTIMATES, *PAIRS)]
    if unknown := set(names) - set(known):
        sys.exit(f"No row {min(unknown)}. The rows are: {' '.join(known)}")
    WORK.mkdir(exist_ok=True)
    print("| Row | Speed-up | Target | mlfit | Peers, fastest first |\n|---|---|---|---|---|")
    for fit in FITS:
        if (not names or fit.name in names) and can_run(fit):
            print(run_fit(fit), flush=True)
    for estimate in ESTIMATES:
        if (not names or estimate.name in names) and can_run(estimate):
            print(run_estimate(estimate), flush=True)
    print("\n| Row | Time ratio | At most | First | Second |\n|---|---|---|---|---|")
    for pair in PAIRS:
        if (not names or pair.name in names) and can_run(pair):
            print(run_pair(pair), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
