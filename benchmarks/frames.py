"""Times fits to a data frame that is already in memory, and prints seconds by tool: python frames.py SEED TASK"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from inputs import conditions, dense
from judge import cost
from peers import theta_of
from sklearn.linear_model import LogisticRegression, Ridge

import mlfit

GAP = 1e-6
TOLERANCES = [10.0**power for power in range(0, -9, -1)]
Tool = Callable[[float], np.ndarray]


def tools(task: str, frame: Any) -> dict[str, Tool]:
    x, y = frame.drop(columns="y"), frame["y"]
    fit, family = (mlfit.fit_linear, "normal") if task == "linear" else (mlfit.fit_logistic, "binomial")

    def sklearn(tol: float) -> Any:
        model = Ridge(1) if task == "linear" else LogisticRegression(solver="newton-cholesky", tol=tol)
        return model.set_params(fit_intercept=conditions.intercept)

    def glum(tol: float) -> Any:
        model = GeneralizedLinearRegressor(family=family, alpha=1 / len(y), l1_ratio=0, gradient_tol=tol)
        return model.set_params(fit_intercept=conditions.intercept)

    def ours(_: float) -> np.ndarray:
        theta = fit(frame, target="y", l2=1, tol=GAP, no_intercept=not conditions.intercept).theta
        return np.array([theta.get(name, 0) for name in ("(intercept)", *x.columns)])

    return {
        "mlfit": ours,
        "sklearn": lambda tol: theta_of(sklearn(tol).fit(x, y)),
        "glum": lambda tol: theta_of(glum(tol).fit(x, y)),
    }


def best_times(task: str) -> dict[str, float]:
    frame = dense(1_000_000, 50, task).to_pandas()
    x, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()

    fits = tools(task, frame)
    cost_of = partial(cost, x=x, y=y, task=task, l1=0, l2=1)
    lowest = {name: cost_of(fit(TOLERANCES[-1])) for name, fit in fits.items()}
    enough = min(lowest.values()) * (1 + GAP)
    fits = {name: fit for name, fit in fits.items() if lowest[name] <= enough}
    loosest = {name: next(tol for tol in TOLERANCES if cost_of(fit(tol)) <= enough) for name, fit in fits.items()}
    best = dict.fromkeys(fits, np.inf)
    for _ in range(3):
        for name, fit in fits.items():
            started = time.perf_counter()
            fit(loosest[name])
            best[name] = min(best[name], time.perf_counter() - started)
    return best


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(best_times(sys.argv[2])))
