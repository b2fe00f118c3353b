"""The cost of a theta, by code that shares nothing with mlfit."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logsumexp, xlogy

# Half of each row's deviance. Tweedie's is for a power of 1.5.
LOSSES = {
    "linear": lambda z, y: (z - y) ** 2 / 2,
    "logistic": lambda z, y: np.logaddexp(0, z) - y * z if z.ndim == 1 else logsumexp(z, 1) - z[np.arange(len(y)), y],
    "poisson": lambda z, y: xlogy(y, y) - y * z - y + np.exp(z),
    "gamma": lambda z, y: z - np.log(y) + y * np.exp(-z) - 1,
    "tweedie": lambda z, y: 2 * (y * np.exp(-z / 2) + np.exp(z / 2)) - 4 * np.sqrt(y),
}


def cost(theta: np.ndarray, x: Any, y: np.ndarray, task: str, l1: float, l2: float) -> float:
    penalty = l2 * np.square(theta[1:]).sum() / 2 + l1 * np.abs(theta[1:]).sum()
    return float(LOSSES[task](x @ theta[1:] + theta[0], y).sum() + penalty) / len(y)


def theta_of_mlfit(report: Path, names: list[str]) -> np.ndarray:
    theta = json.loads(report.read_text())["theta"]
    tables = theta.values() if isinstance(next(iter(theta.values())), dict) else [theta]
    return np.array([[table.get(name, 0.0) for name in ["(intercept)", *names]] for table in tables]).T.squeeze()


def theta_of_liblinear(model: Path) -> np.ndarray:
    header, weights = model.read_text().split("\nw\n")
    fields = dict(line.split(" ", 1) for line in header.splitlines())
    values = np.array(weights.split(), float) * (1 if fields["label"].startswith("1") else -1)
    bias = float(fields["bias"])
    return np.append(values[-1] * bias, values[:-1]) if bias > 0 else np.append(0, values)
