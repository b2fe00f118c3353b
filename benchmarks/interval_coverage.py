"""How often 95% intervals hold the true slope, by simulation: python interval_coverage.py [REPEATS]"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

import mlfit

SLOPE = 0.5
random = np.random.default_rng(2027)


def uneven(rows: int) -> dict[str, np.ndarray]:
    x = random.standard_normal(rows)
    return {"x": x, "y": SLOPE * x + (0.5 + np.abs(x)) * random.standard_normal(rows)}


def overdispersed(rows: int) -> dict[str, np.ndarray]:
    x = random.standard_normal(rows)
    return {"x": x, "y": random.poisson(np.exp(1 + SLOPE * x) * random.gamma(2, 0.5, rows))}


def panel(firms: int, years: int, year_shocks: float = 0, persistence: float = 0) -> dict[str, np.ndarray]:
    """Both the feature and the error have a part for each firm, a part for each year, and a part that persists."""

    def draw() -> np.ndarray:
        own = random.standard_normal((firms, years))
        for year in range(1, years):
            own[:, year] += persistence * own[:, year - 1]
        return (own + random.standard_normal((firms, 1)) + year_shocks * random.standard_normal(years)).ravel()

    x, (firm, year) = draw(), np.indices((firms, years)).reshape(2, -1)
    return {"firm": firm, "year": year, "x": x, "y": SLOPE * x + draw()}


POISSON = partial(mlfit.fit_glm, family="poisson")
ABSORBED = partial(mlfit.fit_linear, absorb="firm,year")
ROWS: list[tuple[str, Callable[[], dict[str, np.ndarray]], Callable[..., Any], str]] = [
    ("1,000 rows of uneven variance", partial(uneven, 1000), mlfit.fit_linear, "robust"),
    ("50 such rows", partial(uneven, 50), mlfit.fit_linear, "hc3"),
    ("2,000 overdispersed counts, by Poisson", partial(overdispersed, 2000), POISSON, "robust"),
    ("100 firms over 10 years, with shocks by firm", partial(panel, 100, 10), mlfit.fit_linear, "cluster:firm"),
    ("10 such firms", partial(panel, 10, 10), mlfit.fit_linear, "cluster:firm"),
    ("60 firms over 60 years, with shocks by both", partial(panel, 60, 60, 1), mlfit.fit_linear, "cluster:firm,year"),
    (
        "100 firms over 10 years, both absorbed, with shocks that persist",
        partial(panel, 100, 10, 1, 0.8),
        ABSORBED,
        "cluster:firm",
    ),
]


def covers(fit: Callable[..., Any], table: pa.Table, errors: str) -> bool:
    result = fit(table, target="y", features="x", errors=errors, threads=1).to_dict()
    return result["ci_low"]["x"] <= SLOPE <= result["ci_high"]["x"]


def main(repeats: int) -> None:
    print("| Data | `classic` | Other `--errors` | Theirs |\n|---|---|---|---|")
    for name, draw, fit, errors in ROWS:
        tables = (pa.table(draw()) for _ in range(repeats))
        classic, other = np.mean(
            [[covers(fit, table, kind) for kind in ("classic", errors)] for table in tables], axis=0
        )
        print(f"| {name} | {classic:.1%} | `{errors}` | {other:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
