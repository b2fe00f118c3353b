"""Times mlfit beside other tools, under several seeds, and prints Markdown tables.

This process imports nothing large, because a child's peak memory starts from its parent's.
"""

import argparse
import json
import math
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from commands import HERE, MLFIT, PUBLIC, WORK, calibration_path, input_path, mlfit_command, peer_command, public_path
from rows import ROWS, Estimate, Fit, Frame, Pair, Row
from timing import GIVE_UP_SECONDS, STDOUT, Command, Timing, best_of, bring_into_cache, measure

DEFAULT_TOLERANCE = 1e-4
LATE = f"not there in {GIVE_UP_SECONDS} s"


class Result(NamedTuple):
    """Of one row under one seed. A command that did not get there has no timing."""

    ours: Timing | None
    theirs: Timing | None
    peer: str = ""

    @property
    def speed_up(self) -> float:
        return 0 if self.ours is None else math.inf if self.theirs is None else self.theirs.seconds / self.ours.seconds


def cached_input(name: str, seed: int) -> str:
    bring_into_cache(path := input_path(name, seed))
    return str(path)


def peer_settings(row: Fit, seed: int) -> dict[str, Any]:
    """With the cost at the optimum."""
    if row.gap is None:
        return dict.fromkeys(row.peers, DEFAULT_TOLERANCE)
    saved = calibration_path(row, seed)
    if not saved.exists() or set(row.peers) - set(json.loads(saved.read_text())):
        subprocess.run([sys.executable, "calibrate.py", str(seed), row.name], cwd=HERE, check=True)
    return json.loads(saved.read_text())


def reported_cost() -> float:
    with STDOUT.open() as report:
        return next(float(line.split()[1].rstrip(",")) for line in report if line.startswith('  "cost":'))


def run_fit(row: Fit, seed: int) -> Result:
    settings, command = peer_settings(row, seed), mlfit_command(row, seed, row.gap) + row.options.split()
    cached_input(row.file, seed)
    if (ours := measure(command)) and row.gap:
        assert reported_cost() <= settings["optimum"] * (1 + row.gap), "mlfit missed its own tolerance"
    result = Result(ours, None)
    for peer in (peer for peer in row.peers if settings[peer] is not None):
        limit = result.theirs.seconds if result.theirs else GIVE_UP_SECONDS
        if theirs := measure(peer_command(row, seed, peer, settings[peer]), limit):
            result = Result(ours, theirs, peer)
    if not (ours and result.theirs):
        return result
    commands = command, peer_command(row, seed, result.peer, settings[result.peer])
    return Result(*best_of(commands, (ours, result.theirs)), result.peer)


def first_turn(command: Command) -> Timing:
    return measure(command) or sys.exit(f"{shlex.join(command)} took over {GIVE_UP_SECONDS} s")


def run_estimate(row: Estimate, seed: int) -> Result:
    file = cached_input(row.file, seed)
    command = [MLFIT, *shlex.split(row.command), file, "--json"]
    peer = ["Rscript", "fixest.R", file, row.fixest, row.coefficient]
    ours, report = first_turn(command), json.loads(STDOUT.read_text())
    if (theirs := measure(peer)) is None:
        return Result(ours, None)
    for key, number in zip(("theta", "std_error"), STDOUT.read_text().split(), strict=True):
        assert math.isclose(report[key][row.coefficient], float(number), rel_tol=1e-4), f"fixest has another {key}"
    return Result(*best_of((command, peer), (ours, theirs)), "fixest")


def run_frame(row: Frame, seed: int) -> Result:
    seconds = json.loads(subprocess.check_output([sys.executable, "frames.py", str(seed), row.task], cwd=HERE))
    ours, peer = seconds.pop("mlfit"), min(seconds, key=seconds.get)
    return Result(Timing(ours), Timing(seconds[peer]), peer)


def run_pair(row: Pair, seed: int) -> Result:
    def command(text: str) -> Command:
        program, *rest = shlex.split(re.sub(r"\{(.*?)\}", lambda name: shlex.quote(cached_input(name[1], seed)), text))
        return [MLFIT if program == "mlfit" else sys.executable, *rest]

    commands = command(row.first), command(row.second)
    return Result(*best_of(commands, [first_turn(command) for command in commands]))


RUNNERS: dict[type, Any] = {Fit: run_fit, Estimate: run_estimate, Frame: run_frame, Pair: run_pair}


def table_line(row: Row, seeds: Sequence[int]) -> str:
    """The times are those of the median seed."""
    results = sorted((RUNNERS[type(row)](row, seed) for seed in seeds), key=lambda result: result.speed_up)
    worst, median = results[0], results[(len(results) - 1) // 2]
    if isinstance(row, Pair):
        ratios, target = [f"{1 / result.speed_up:.2f}" for result in (median, worst)], f"{row.at_most:.2g}"
    else:
        ratios = [f"{result.speed_up:.1f}x" if result.ours and result.theirs else "-" for result in (median, worst)]
        target = f"{row.target:g}x" if row.target else "-"
    theirs = f"{median.peer} {median.theirs or LATE}".strip()
    return f"| {row.name} | {' | '.join(ratios)} | {target} | {median.ours or LATE} | {theirs} |"


def can_run(row: Row) -> bool:
    needs_liblinear = isinstance(row, Fit) and any(peer.startswith("liblinear") for peer in row.peers)
    program = "Rscript" if isinstance(row, Estimate) else "liblinear-train" if needs_liblinear else None
    if program and not shutil.which(program):
        print(f"Skipping {row.name}: {program} is not installed.", file=sys.stderr)
        return False
    if absent := [name for name in PUBLIC if name in row[1] and not public_path(name).exists()]:
        print(f"Skipping {row.name}: MLFIT_REFERENCE_DATA has no libsvm/{absent[0]}.", file=sys.stderr)
        return False
    return True


def print_table(header: str, rows: Sequence[Row], seeds: Sequence[int]) -> None:
    if rows:
        print(f"\n{header}\n{'|---' * 6}|")
    for row in rows:
        print(table_line(row, seeds), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=" ".join(ROWS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {min(unknown)}")
    WORK.mkdir(exist_ok=True)
    rows = [ROWS[name] for name in arguments.rows or ROWS if can_run(ROWS[name])]
    others, pairs = [row for row in rows if not isinstance(row, Pair)], [row for row in rows if isinstance(row, Pair)]
    print_table("| Row | Median | Worst | Target | mlfit | Fastest peer |", others, arguments.seeds)
    print_table("| Row | Median | Worst | At most | First | Second |", pairs, arguments.seeds)


if __name__ == "__main__":
    main()
