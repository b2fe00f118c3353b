"""Times fits to a data frame that is already in memory, and prints a Markdown table: python frames.py"""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from inputs import dense
from judge import LOSSES
from peers import theta_of
from sklearn.linear_model import LogisticRegression, Ridge

import mlfit

GAP = 1e-6
TOLERANCES = [10.0**power for power in range(-1, -9, -1)]
Tool = Callable[[float], np.ndarray]


def tools(task: str, frame: Any) -> dict[str, Tool]:
    x, y = frame.drop(columns="y"), frame["y"]
    fit, family = (mlfit.fit_linear, "normal") if task == "linear" else (mlfit.fit_logistic, "binomial")

    def sklearn(tol: float) -> Any:
        return Ridge(1) if task == "linear" else LogisticRegression(solver="newton-cholesky", tol=tol)

    def glum(tol: float) -> Any:
        return GeneralizedLinearRegressor(family=family, alpha=1 / len(y), l1_ratio=0, gradient_tol=tol)

    return {
        "mlfit": lambda _: np.array(list(fit(frame, target="y", l2=1, tol=GAP).theta.values())),
        "sklearn": lambda tol: theta_of(sklearn(tol).fit(x, y)),
        "glum": lambda tol: theta_of(glum(tol).fit(x, y)),
    }


def run(task: str) -> str:
    frame = dense(1_000_000, 50, task).to_pandas()
    x, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()

    def cost(theta: np.ndarray) -> float:
        return LOSSES[task](x @ theta[1:] + theta[0], y).sum() + theta[1:] @ theta[1:] / 2

    fits = tools(task, frame)
    enough = cost(fits["glum"](TOLERANCES[-1])) * (1 + GAP)
    loosest = {name: next(tol for tol in TOLERANCES if cost(fit(tol)) <= enough) for name, fit in fits.items()}
    best = dict.fromkeys(fits, np.inf)
    for _ in range(5):
        for name, fit in fits.items():
            started = time.perf_counter()
            fit(loosest[name])
            best[name] = min(best[name], time.perf_counter() - started)
    ours = best.pop("mlfit")
    peers = "; ".join(f"{name} {best[name]:.2f} s" for name in sorted(best, key=best.__getitem__))
    return f"| frame-{task} | {min(best.values()) / ours:.1f}x | 3x | {ours:.2f} s | {peers} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Row | Speed-up | Target | mlfit | Peers, fastest first |\n|---|---|---|---|---|")
    for task in ("logistic", "linear"):
        print(run(task), flush=True)
