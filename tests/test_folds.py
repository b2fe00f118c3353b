"""Folds that share one encoding, or only their second moments, score as folds that are fitted from scratch."""

import numpy as np
import pytest
from support import fit, write_table

from mlfit.fitting import folds
from mlfit.objective.sufficient_statistics import SecondMoments

ROWS = 1500


@pytest.fixture(autouse=True)
def table():
    random = np.random.default_rng(0)
    a, b, noise = random.standard_normal((3, ROWS))
    level = random.integers(3, size=ROWS)
    z = a - b / 2 + level / 2
    write_table(
        "t.csv",
        a=a,
        far=1e6 + b,
        twice=2 * a,
        nearly=a + 1e-7 * noise,
        lone=1 * (np.arange(ROWS) != 7),
        level=np.array(["x", "y", "z"])[level],
        rare=np.where(np.arange(ROWS) == 7, "r", np.array(["x", "y", "z"])[level]),
        gappy=np.where(random.random(ROWS) < 0.1, "", b.astype(str)),
        day=random.integers(50, size=ROWS),
        w=random.integers(1, 4, ROWS),
        y=500 + z + noise,
        exact=3 + z,
        count=random.poisson(np.exp(z / 2 + noise / 2)),
        sign=1 * (z + noise > 0),
        third=np.digitize(z + noise, [0, 1]),
    )


@pytest.fixture
def both_ways(monkeypatch):
    """The usual report, and what its folds were made of, once it has matched that of folds fitted from scratch."""

    def run(line):
        made, condensed, once = [], SecondMoments.condensed, folds._EncodedOnce.split

        def recording_condensed(*arguments):
            design = condensed(*arguments)
            made.append("moments" if design else "rows")
            return design

        monkeypatch.setattr(SecondMoments, "condensed", recording_condensed)
        monkeypatch.setattr(folds._EncodedOnce, "split", lambda *arguments: made.append("once") or once(*arguments))
        usual = fit(line)
        monkeypatch.setattr(folds, "_learn_the_same_columns", lambda *_: False)
        monkeypatch.setattr(SecondMoments, "are_worthwhile", lambda *_: False)
        scratch = fit(line)
        for key, value in scratch["cv"].items():
            if isinstance(value, float):
                assert usual["cv"][key] == pytest.approx(value, rel=1e-6, abs=1e-9), key
        for ours, theirs in zip(usual["cv"].get("path") or [], scratch["cv"].get("path") or [], strict=True):
            assert ours == pytest.approx(theirs, rel=1e-5)
        assert usual["theta"].keys() == scratch["theta"].keys() and usual["cost"] == pytest.approx(scratch["cost"])
        return set(made)

    return run


@pytest.mark.parametrize(
    "options",
    [
        "--features a,far",
        "--features a,far,level --weights w",
        "--features a,far,twice",
        "--features a,level --offset far --no-intercept",
        "--features a,far --order day",
        "--features a,far --group day",
        "--features a,far,level --l2 0.1,100 --standardize",
        "--features a,far --l1 1,300",
    ],
)
def test_least_squares_needs_only_each_folds_moments(both_ways, options):
    assert both_ways(f"fit-linear t.csv --target y --cv 4 {options}") == {"once", "moments"}


@pytest.mark.parametrize(
    "options",
    ["--target exact --features a,far,level", "--target y --features a,nearly", "--target y --features a,lone"],
)
def test_the_rows_are_used_where_moments_would_lose_a_column(both_ways, options):
    assert both_ways(f"fit-linear t.csv --cv 4 {options}") >= {"once", "rows"}


@pytest.mark.parametrize(
    "command",
    [
        "fit-logistic t.csv --target sign --features a,far,level --l2 1,100 --threshold f1",
        "fit-logistic t.csv --target third --features a,far,level --l2 1,100",
        "fit-glm t.csv --target count --features a,far --family poisson --exposure w",
        "fit-glm t.csv --target count --features a,far --family negative-binomial --l2 1,100",
        "fit-linear t.csv --formula 'y ~ a*level + I(a^2)' --method BFGS",
    ],
)
def test_any_family_or_method_shares_the_encoding(both_ways, command):
    assert both_ways(f"{command} --cv 20") == {"once"}


@pytest.mark.parametrize(
    "options",
    ["--target y --features a,rare", "--target y --features a,gappy --missing mean", "--formula 'y ~ ns(a, 3)'"],
)
def test_folds_that_learn_other_columns_are_encoded_apart(both_ways, options):
    assert "once" not in both_ways(f"fit-linear t.csv --cv 4 {options}")
