"""The inputs of a seed, and the command that each tool runs on them."""

import os
import subprocess
import sys
from pathlib import Path

from conditions import conditions_of
from rows import Fit

HERE = Path(__file__).parent
WORK = HERE / "work"
MLFIT = str(Path(sys.executable).with_name("mlfit"))
PUBLIC = ("a9a", "news20.bz2")
# LIBLINEAR penalises its intercept, but less the larger its constant feature is. These let it come within the gap.
LIBLINEAR_BIASES = {"a9a": 100, "long.svm": 100, "onehot.svm": 10}


def public_path(name: str) -> Path:
    return Path(os.environ.get("MLFIT_REFERENCE_DATA", "")).resolve() / "libsvm" / name


def input_path(name: str, seed: int) -> Path:
    """Makes the input if it is not there."""
    if name in PUBLIC:
        return public_path(name)
    if not (path := WORK / str(seed) / name).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".model"):
            command = [MLFIT, "fit-logistic", input_path(path.stem, seed), "--l2", "1", "--save", path, "--quiet"]
        else:
            command = [sys.executable, HERE / "inputs.py", str(seed), name, path]
        subprocess.run(command, check=True)
    return path


def mlfit_command(row: Fit, seed: int, tol: float | None) -> list[str]:
    """With the default method: the row's own options are not included."""
    path = input_path(row.file, seed)
    command = [f"fit-{row.task}"] if row.task in ("linear", "logistic") else ["fit-glm", "--family", row.task]
    command += sorted(map(str, path.iterdir())) if path.is_dir() else [str(path)]
    command += [*row.terms.split(), "--l1", str(row.l1), "--l2", str(row.l2), "--json"]
    command += [] if conditions_of(seed).intercept else ["--no-intercept"]
    return [MLFIT, *command, *(["--tol", str(tol)] if tol else [])]


def peer_command(row: Fit, seed: int, peer: str, setting: float) -> list[str]:
    """LIBLINEAR's ends with the file that it leaves its theta in."""
    file, intercept = str(input_path(row.file, seed)), conditions_of(seed).intercept
    if not peer.startswith("liblinear"):
        return [sys.executable, "peers.py", peer, file, row.task, *map(str, (row.l1, row.l2, intercept, setting))]
    solver = ["-s", "6" if row.l1 else "0", "-B", str(LIBLINEAR_BIASES.get(row.file, 1) if intercept else -1)]
    solver += ["-C", "-v", "5"] if peer == "liblinear-cv" else ["-c", str(1 / (row.l1 or row.l2)), "-e", str(setting)]
    return ["liblinear-train", "-q", *solver, file, str(WORK / "liblinear.model")]


def calibration_path(row: Fit, seed: int) -> Path:
    """Rows that put the same job to the same table share their peers' settings, whatever the file's format."""
    table = row.file.split(".")[0]
    return WORK / str(seed) / f"settings-{table}-{row.task}-{row.l1:g}-{row.l2:g}-{row.gap:g}.json"
