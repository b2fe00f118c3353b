"""Prints the cost of each theta named on standard input: python judge.py FILE TASK L1 L2

It shares no code with mlfit, and runs in its own process so that the harness stays small.
"""

import json
import sys
from pathlib import Path

import numpy as np
from peers import read
from scipy.special import logsumexp, xlogy

# Half of each row's deviance. Tweedie's is for a power of 1.5.
LOSSES = {
    "linear": lambda z, y: (z - y) ** 2 / 2,
    "logistic": lambda z, y: np.logaddexp(0, z) - y * z if z.ndim == 1 else logsumexp(z, 1) - z[np.arange(len(y)), y],
    "poisson": lambda z, y: xlogy(y, y) - y * z - y + np.exp(z),
    "gamma": lambda z, y: z - np.log(y) + y * np.exp(-z) - 1,
    "tweedie": lambda z, y: 2 * (y * np.exp(-z / 2) + np.exp(z / 2)) - 4 * np.sqrt(y),
}


def load_theta(path: Path, names: list[str]) -> np.ndarray:
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".json":
        theta = json.loads(path.read_text())["theta"]
        tables = theta.values() if "(intercept)" not in theta else [theta]
        return np.array([[table.get(name, 0.0) for name in ["(intercept)", *names]] for table in tables]).T.squeeze()
    header, weights = path.read_text().split("\nw\n")
    fields = dict(line.split(" ", 1) for line in header.splitlines())
    values = np.array(weights.split(), float) * (1 if fields["label"].startswith("1") else -1)
    return np.concatenate([[values[-1] * float(fields["bias"])], values[:-1]])


def main(file: str, task: str, l1: float, l2: float) -> None:
    x, y, names = read(file)
    names = names or [str(index + 1) for index in range(x.shape[1])]
    for line in sys.stdin:
        theta = load_theta(Path(line.strip()), names)
        z = x @ theta[1:] + theta[0]
        losses = LOSSES[task](z, y)
        print((losses.sum() + l2 * np.square(theta[1:]).sum() / 2 + l1 * np.abs(theta[1:]).sum()) / len(y), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), float(sys.argv[4]))
