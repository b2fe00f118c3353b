"""Prints the correct digits on NIST's certified linear regressions: python accuracy.py FOLDER

Debian's gretl-data has all eleven sets in /usr/share/gretl/data/nist.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1}
DEGREES |= {f"Wampler{number}": 5 for number in range(1, 6)}


def digits(estimate: np.ndarray, certified: np.ndarray) -> str:
    """NIST's log relative error, of the worst coefficient."""
    error = np.abs(estimate / certified - 1).max()
    return f"{np.clip(-np.log10(max(error, 1e-15)), 0, 15) + 0.0:.1f}"


def by_mlfit(rows: str, degree: int, has_intercept: bool) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows.txt")).write_text(rows)
        command = [
            sys.executable,
            "-m",
            "mlfit",
            "fit-linear",
            path,
            "--target",
            "1",
            "--degree",
            str(degree),
            "--json",
        ]
        done = subprocess.run(command + ["--no-intercept"] * (not has_intercept), capture_output=True, check=True)
    return np.array(list(json.loads(done.stdout)["theta"].values()))


def compare(path: Path) -> list[str]:
    text, degree, has_intercept = path.read_text(), DEGREES[path.stem], not path.stem.startswith("NoInt")
    certified = np.array(re.findall(r"^\s*B\d+ +(\S+)", text, re.MULTILINE), float)
    rows = text.rpartition("Data:")[2].partition("\n")[2]
    table = np.loadtxt(rows.splitlines())
    y, x = table[:, 0], np.hstack([table[:, 1:] ** power for power in range(1, degree + 1)])
    model = LinearRegression(fit_intercept=has_intercept).fit(x, y)
    estimates = [
        by_mlfit(rows, degree, has_intercept),
        np.concatenate([[model.intercept_] * has_intercept, model.coef_]),
        sm.OLS(y, sm.add_constant(x) if has_intercept else x).fit().params,
    ]
    return [digits(estimate, certified) for estimate in estimates]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/gretl/data/nist")
    print("| Set | mlfit | scikit-learn | statsmodels |\n|---|---|---|---|")
    for name in DEGREES:
        path = folder / f"{name}.dat"
        print(f"| {name} | {' | '.join(compare(path) if path.exists() else ['no file'] * 3)} |")
