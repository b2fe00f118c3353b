"""Fits and predicts with the installed mlfit, in a way that needs each of its dependencies, and checks the answers.

It writes its files in the current folder, and imports only what mlfit depends on.
"""

import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.csv
import pyarrow.parquet

ROWS = 200


def mlfit(line):
    print("mlfit", line, flush=True)
    done = subprocess.run([sys.executable, "-m", "mlfit", *line.split()], capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return done.stdout


def theta(line):
    return list(json.loads(mlfit(f"{line} --json"))["theta"].values())


def predicted(line, column):
    return np.array([float(row[column]) for row in csv.DictReader(io.StringIO(mlfit(f"predict {line}")))])


def write_files(x, is_bee, y):
    rows = [("x", "pet", "y"), *zip(x.tolist(), np.where(is_bee, "bée", "ant").tolist(), y.tolist(), strict=True)]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    Path("t.csv").write_bytes(text)
    Path("t.csv.gz").write_bytes(gzip.compress(text))
    Path("t.svm").write_text("".join(f"{c} 1:{a}{' 2:1' * (b != 'ant')}\n" for a, b, c in rows[1:]))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv("t.csv"), "t.parquet")
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save("t.xlsx")


random = np.random.default_rng(0)
x, is_bee = random.standard_normal(ROWS), random.random(ROWS) < 0.5
y = (x + is_bee + random.logistic(size=ROWS) > 0).astype(int)
design = np.column_stack([np.ones(ROWS), x, is_bee])
least_squares = np.linalg.lstsq(design, y)[0]
write_files(x, is_bee, y)

for file in ("t.csv", "t.csv.gz", "t.svm", "t.parquet", "t.xlsx"):
    np.testing.assert_allclose(theta(f"fit-linear {file} --save m.json"), least_squares, rtol=1e-8)
    np.testing.assert_allclose(predicted(f"m.json {file}", "prediction"), design @ least_squares, atol=1e-8)

for options in ("", "--method BFGS", "--gradient auto"):
    chances = 1 / (1 + np.exp(-design @ theta(f"fit-logistic t.csv --save m.json {options}")))
    np.testing.assert_allclose(design.T @ (chances - y) / ROWS, 0, atol=1e-4)  # the gradient, at the optimum
np.testing.assert_allclose(predicted("m.json t.csv --keep pet", "probability"), chances, atol=1e-8)

assert len(mlfit("fit-logistic t.csv --plot -")) > len(mlfit("fit-logistic t.csv"))
assert "bée" in mlfit("fit-logistic t.csv --l1 0.1,1 --cv 3 --holdout 0.2 --degree 2")
assert "L-BFGS-B" in mlfit("compare t.svm --l2 1 --methods gd,L-BFGS-B,sgd")
