"""Runs the command line, makes data, and finds optima by means that share nothing with mlfit."""

import csv
import io
import json
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from mlfit.cli.main import run

ROOT = Path(__file__).parent.parent
PENGUINS = (ROOT / "data" / "penguins.csv").as_posix()
CANCER = (ROOT / "data" / "breast_cancer.csv").as_posix()
EXAMPLES = (ROOT / "examples").as_posix()
COMMAND = [sys.executable, "-m", "mlfit"]


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout, parse_constant=int)  # int() refuses NaN and Infinity

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.stdout, newline="")))


def mlfit(line, status=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        code = run(shlex.split(line))
    outcome = Outcome(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert status is None or code == status, outcome.stderr
    return outcome


def process(line, stdin=b"", **options):
    done = subprocess.run([*COMMAND, *shlex.split(line)], input=stdin, capture_output=True, timeout=120, **options)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


def fit(line, status=0):
    return mlfit(f"{line} --json", status).json


def refusal(line, status=1):
    return " ".join(mlfit(line, status).stderr.split())


def numbers_in(value):
    """Every number in some JSON, by its path. pytest.approx takes neither nesting nor None."""
    if not isinstance(value, dict | list):
        return {} if value is None else {(): value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {(key, *path): number for key, item in items for path, number in numbers_in(item).items()}


def notes(result, kind):
    return [note for note in result["notes"] if note["kind"] == kind]


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_table(name, /, **columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([list(columns), *rows])


def write_xy(name, x, y, **more):
    write_table(name, **{f"x{index}": column for index, column in enumerate(x.T)}, **more, y=y)


def write_libsvm(name, x, y):
    pairs = (" ".join(f"{index}:{value!r}" for index, value in enumerate(row) if value) for row in x.tolist())
    write(name, "".join(f"{label!r} {row}\n" for label, row in zip(y.tolist(), pairs, strict=True)))


def make_data(seed, task, rows=150, columns=4, classes=2, units=True):
    """Correlated columns, by default in very different units and away from zero."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, columns)) + random.standard_normal((rows, 1))
    z = x @ random.standard_normal((columns, classes)) / np.sqrt(2 * columns)
    noisy = z + random.gumbel(size=z.shape)
    if units:
        x = (x + random.uniform(-9, 9, columns)) * 10 ** random.uniform(-3, 4, columns)
    return x, noisy[:, 0] * 10 ** random.uniform(-3, 3) if task == "linear" else noisy.argmax(axis=1)


def theta_of(result):
    theta = result["theta"]
    if len(result["classes"] or ()) > 2:
        return np.array([list(values.values()) for values in theta.values()]).T
    return np.array(list(theta.values()))


def cost_and_gradient(task, x, y, theta, l2=0.0, l1=0.0):
    """The gradient leaves out the L1 term."""
    z = theta[0] + x @ theta[1:]
    if task == "linear":
        losses, slopes = (z - y) ** 2 / 2, z - y
    elif z.ndim == 1:
        losses, slopes = np.logaddexp(0, z) - y * z, expit(z) - y
    else:
        totals = logsumexp(z, axis=1)
        losses, slopes = totals - z[np.arange(len(y)), y], np.exp(z - totals[:, None]) - np.eye(z.shape[1])[y]
    cost = losses.sum() + l2 / 2 * np.square(theta[1:]).sum() + l1 * np.abs(theta[1:]).sum()
    return cost / len(y), np.concatenate([slopes.sum(axis=0)[None], x.T @ slopes + l2 * theta[1:]]) / len(y)


def optimal_cost(task, x, y, l2=0.0):
    """By iteratively reweighted least squares on standardised columns."""
    spreads = x.std(axis=0)
    design = np.column_stack([np.ones(len(y)), (x - x.mean(axis=0)) / spreads])
    ridge, w = np.diag(np.concatenate([[0], l2 / spreads**2])), np.zeros(design.shape[1])
    for _ in range(100):
        fitted = design @ w if task == "linear" else expit(design @ w)
        curvature = np.ones(len(y)) if task == "linear" else fitted * (1 - fitted)
        w -= np.linalg.solve(design.T * curvature @ design + ridge, design.T @ (fitted - y) + ridge @ w)
    return cost_and_gradient(task, design[:, 1:], y, w)[0] + w @ ridge @ w / (2 * len(y))
