"""Fits and predicts with the installed mlfit, in a way that needs each of its dependencies, and checks the answers.

It reads the files that write_samples.py left in the current folder, and imports only what mlfit depends on.
"""

import csv
import io
import json
import subprocess
import sys

import numpy as np


def mlfit(line):
    print("mlfit", line, flush=True)
    done = subprocess.run([sys.executable, "-m", "mlfit", *line.split()], capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return done.stdout


def theta(line):
    return list(json.loads(mlfit(f"{line} --json"))["theta"].values())


def predicted(line, column):
    return np.array([float(row[column]) for row in csv.DictReader(io.StringIO(mlfit(f"predict {line}")))])


x, is_bee, y = np.load("table.npy")
design = np.column_stack([np.ones(len(y)), x, is_bee])
least_squares = np.linalg.lstsq(design, y)[0]

for file in ("t.csv", "t.csv.gz", "t.svm", "t.parquet", "t.xlsx", "t.jsonl", "t.arff"):
    np.testing.assert_allclose(theta(f"fit-linear {file} --save m.json"), least_squares, rtol=1e-8)
    np.testing.assert_allclose(predicted(f"m.json {file}", "prediction"), design @ least_squares, atol=1e-8)

for options in ("", "--method BFGS", "--gradient auto"):
    chances = 1 / (1 + np.exp(-design @ theta(f"fit-logistic t.csv --save m.json {options}")))
    np.testing.assert_allclose(design.T @ (chances - y) / len(y), 0, atol=1e-4)  # the gradient, at the optimum
np.testing.assert_allclose(predicted("m.json t.csv --keep pet", "probability"), chances, atol=1e-8)

assert len(mlfit("fit-logistic t.csv --plot -")) > len(mlfit("fit-logistic t.csv"))
assert "bée" in mlfit("fit-logistic t.csv --l1 0.1,1 --cv 3 --holdout 0.2 --degree 2")
assert "L-BFGS-B" in mlfit("compare t.svm --l2 1 --methods gd,L-BFGS-B,sgd")
assert "rate ratio" in mlfit("fit-glm t.csv --family poisson --formula y~ns(x,2) --absorb pet --errors robust")
assert "pet:bée" in mlfit("fit-logistic t.csv --text pet --l2 1 --ngrams 2")
assert "SELECT" in mlfit("show m.json --as sql")
