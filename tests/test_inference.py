import math
import re
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import CANCER, PENGUINS, fit, make_data, notes, numbers_in, refusal, theta_of, write, write_table, write_xy

from mlfit.inference.distributions import f_tail, t_critical_value


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("method", ["auto", "BFGS"])
def test_equal_to_statsmodels(task, intercept, method):
    x, y = make_data(2, task)
    write_xy("t.csv", x, y)
    design = sm.add_constant(x) if intercept else x
    expected = sm.OLS(y, design).fit() if task == "linear" else sm.Logit(y, design).fit(disp=False, tol=1e-12)
    result = fit(f"fit-{task} t.csv --method {method} --tol 1e-13 {'' if intercept else '--no-intercept'}")
    low, high = expected.conf_int().T
    pairs = {"theta": expected.params, "std_error": expected.bse, "statistic": expected.tvalues}
    for key, values in (pairs | {"p_value": expected.pvalues, "ci_low": low, "ci_high": high}).items():
        assert list(result[key].values()) == pytest.approx(values, rel=1e-4), key


def test_softmax_errors_equal_statsmodels():
    x, y = make_data(2, "logistic", rows=300, classes=3, units=False)
    write_xy("t.csv", x, y)
    expected, result = sm.MNLogit(y, sm.add_constant(x)).fit(disp=False), fit("fit-logistic t.csv")
    assert not theta_of(result)[:, 0].any()
    assert theta_of(result)[:, 1:] == pytest.approx(expected.params, rel=1e-6)
    assert [list(result["std_error"][name].values()) for name in "12"] == pytest.approx(expected.bse.T, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "digits"),
    [
        ("Norris", "", 13),
        ("NoInt1", "--no-intercept", 13),
        ("Longley", "", 13),
        ("Wampler1", "--degree 5", 13),
        ("Wampler4", "--degree 5", 13),
        ("Filip", "--degree 10", 7),
    ],
)
def test_nist_certified_digits(reference_data, name, options, digits):
    path = reference_data / "nist" / f"{name}.dat"
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", path.read_text(), re.MULTILINE), float)
    result = fit(f"fit-linear {path.as_posix()} --skip-rows 60 --target 1 {options}")
    assert theta_of(result) == pytest.approx(certified[:, 0], rel=10.0**-digits, abs=0)
    if certified[:, 1].any():
        assert list(result["std_error"].values()) == pytest.approx(certified[:, 1], rel=1e-6)
    else:
        assert "perfect" in notes(result, "no-inference")[0]["message"]


def test_a_noisy_polynomial_to_the_last_digits():
    """The noise is a sixth difference, which no quintic can fit, so theta is known exactly."""
    x = np.arange(21)
    noise = np.convolve(
        np.random.default_rng(0).integers(-9e5, 9e5, 15), [(-1) ** k * math.comb(6, k) for k in range(7)]
    )
    write_table("t.csv", x=x, y=sum(x**power for power in range(6)) + noise)
    assert theta_of(fit("fit-linear t.csv --degree 5")) == pytest.approx(np.ones(6), rel=1e-14)


def test_a_line_through_timestamps_to_the_last_digits():
    t, y = 1_700_000_000 + np.arange(50), np.random.default_rng(0).integers(100, size=50)
    write_table("t.csv", t=t, y=y)
    t_mean, y_mean = Fraction(int(t.sum()), 50), Fraction(int(y.sum()), 50)
    slope = sum((int(a) - t_mean) * int(b) for a, b in zip(t, y, strict=True)) / sum((int(a) - t_mean) ** 2 for a in t)
    expected = [float(y_mean - slope * t_mean), float(slope)]
    assert theta_of(fit("fit-linear t.csv")) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--l2 1", "penalty"),
        ("--missing mean --target year", "filled"),
        ("--method gd --learning-rate 0.01 --max-iter 1", "did not converge"),
    ],
)
def test_invalid_errors_are_withheld_with_the_reason(options, reason):
    result = fit(f"fit-linear {PENGUINS} --target body_mass_g {options}")
    assert result["std_error"] is result["p_value"] is None
    assert reason in notes(result, "no-inference")[0]["message"]


def test_more_features_than_rows():
    write_xy("t.csv", *make_data(0, "linear", rows=4, columns=6))
    result = fit("fit-linear t.csv")
    assert "freedom" in notes(result, "no-inference")[0]["message"]
    assert "--l2" in notes(result, "more-features-than-rows")[0]["message"]
    assert theta_of(result)[4:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize("method", ["auto", "CG", "BFGS --no-precondition"])
def test_constant_and_collinear_columns(task, method):
    x, y = make_data(0, task, units=False)
    write_xy("a.csv", x, y)
    write_xy("b.csv", x, y, flat=np.full(len(y), 0.1), total=x[:, 0] + x[:, 2] / 3)
    plain, result = fit(f"fit-{task} a.csv"), fit(f"fit-{task} b.csv --method {method} --tol 1e-13")
    assert result["theta"] == pytest.approx(plain["theta"] | {"flat": 0, "total": 0}, rel=1e-4, abs=0)
    assert numbers_in(result["std_error"]) == pytest.approx(numbers_in(plain["std_error"]), rel=1e-5)
    assert [notes(result, kind)[0]["columns"] for kind in ("constant", "collinear")] == [["flat"], ["total"]]


def test_the_later_column_goes_even_if_it_is_a_number_after_text():
    codes = np.arange(30) % 3
    write_table("t.csv", grade=np.array(["low", "mid", "top"])[codes], code=codes, y=np.arange(30) ** 2 % 7)
    assert notes(fit("fit-linear t.csv"), "collinear")[0]["columns"] == ["code"]


def test_a_duration_beside_its_two_timestamps():
    random = np.random.default_rng(0)
    start, duration = 1.7e9 + random.uniform(0, 100, 50).round(3), random.uniform(0, 9, 50).round(3)
    write_table("t.csv", start=start, end=(start + duration).round(3), duration=duration, y=random.random(50))
    assert notes(fit("fit-linear t.csv"), "collinear")[0]["columns"] == ["duration"]


@pytest.mark.parametrize("method", ["auto", "newton", "gd", "sgd", "cg-hz", "L-BFGS-B", "Powell", "gd --max-iter 1"])
def test_complete_separation(method):
    x, y = make_data(0, "logistic")
    write_xy("t.csv", x, y, leak=y + x[:, 0] / np.ptp(x[:, 0]) / 2)
    result = fit(f"fit-logistic t.csv --method {method}", status=3)
    assert result["status"] == "separated"
    assert notes(result, "separation")[0]["columns"] == ["leak"]


def test_separation_by_many_columns_together():
    assert "--l2" in refusal(f"fit-logistic {CANCER}", status=3)


@pytest.mark.parametrize("method", ["auto", "newton", "gd", "cg-hz", "BFGS", "CG", "Newton-CG", "trust-exact"])
def test_partial_separation(method):
    x, y = make_data(0, "logistic")
    vip = (y == 1) & (np.arange(len(y)) < 20)
    write_xy("a.csv", x[~vip], y[~vip])
    write_xy("b.csv", x, y, vip=vip.astype(int))
    rest, result = fit("fit-logistic a.csv"), fit(f"fit-logistic b.csv --method {method}")
    assert notes(result, "partial-separation")[0]["columns"] == ["vip"]
    assert numbers_in(result["std_error"]) == pytest.approx(numbers_in(rest["std_error"]), rel=1e-5)


def test_class_metrics_equal_scikit_learn():
    x, y = make_data(0, "logistic", units=False)
    x, weights = x.round(), np.random.default_rng(0).uniform(0.1, 3, len(y))
    write_xy("t.csv", x, y, w=weights)
    result = fit("fit-logistic t.csv --weights w")
    z, train = theta_of(result)[0] + x @ theta_of(result)[1:], result["train"]
    assert train["auc"] == pytest.approx(metrics.roc_auc_score(y, z.round(12), sample_weight=weights))
    assert train["log_loss"] == pytest.approx(metrics.log_loss(y, 1 / (1 + np.exp(-z)), sample_weight=weights))
    assert train["confusion"] == pytest.approx(metrics.confusion_matrix(y, z > 0, sample_weight=weights))
    assert train["majority_accuracy"] == pytest.approx(np.bincount(y, weights).max() / weights.sum())


@pytest.mark.parametrize("decimals", [0, 9])
def test_auc_of_many_rows(decimals):
    x, y = make_data(0, "logistic", rows=300_000, columns=1, units=False)
    x = x.round(decimals)
    write_xy("t.csv", x, y)
    result = fit("fit-logistic t.csv")
    assert result["train"]["auc"] == pytest.approx(metrics.roc_auc_score(y, x[:, 0] * result["theta"]["x0"]), abs=1e-5)


@pytest.mark.parametrize("options", ["", "--no-intercept"])
def test_r2_is_about_the_mean(tiny_pieces, options):
    x, y = make_data(0, "linear", rows=500)
    write_xy("t.csv", x, y)
    result = fit(f"fit-linear t.csv {options}")
    z = result["theta"].get("(intercept)", 0) + x @ theta_of(result)[-4:]
    expected = metrics.r2_score(y, z), metrics.root_mean_squared_error(y, z), metrics.mean_absolute_error(y, z)
    assert [result["train"][key] for key in ("r2", "rmse", "mae")] == pytest.approx(expected)


def test_balanced_classes_come_from_weighted_totals():
    x, y = make_data(0, "logistic", units=False)
    weights = 1.0 + 4 * y * (np.arange(len(y)) % 2)
    write_xy("t.csv", x, y, w=weights)
    balance = weights.sum() / (2 * np.bincount(y, weights))
    expected = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(x, y, sample_weight=weights * balance[y])
    result = fit("fit-logistic t.csv --weights w --class-weight balanced --l2 1")
    assert theta_of(result) == pytest.approx([*expected.intercept_, *expected.coef_[0]], rel=1e-6)


@pytest.mark.parametrize("weight", ["-1", ""])
def test_a_bad_weight(weight):
    write("t.csv", f"x,w,y\n1,1,2\n2,{weight},3\n3,1,5\n")
    assert "t.csv, line 3, column 'w'" in refusal("fit-linear t.csv --weights w")


@pytest.mark.parametrize("freedom", [1, 2, 7, 300, 2e4, 1e8, np.inf])
@pytest.mark.parametrize("df", [1, 2, 5, 60, 3999])
def test_tails_of_the_distributions(df, freedom):
    for statistic in (0, 1e-8, 0.5, 0.98, 1.05, 3, 40, 1e4, np.inf):
        expected = stats.chi2.sf(df * statistic, df) if np.isinf(freedom) else stats.f.sf(statistic, df, freedom)
        assert f_tail(statistic, df, freedom) == pytest.approx(expected, rel=1e-7, abs=1e-290)
    assert t_critical_value(0.05, freedom) == pytest.approx(stats.t.isf(0.025, freedom), rel=1e-7)


def test_a_huge_cell_does_not_make_a_fit_look_perfect():
    """The rounding in its row's score is far larger than the residuals of all the other rows."""
    x, noise = np.random.default_rng(0).standard_normal((2, 200))
    x[0] = 1e20
    write_table("t.csv", x=x, y=(x + noise > 0) + 0)
    expected = sm.Logit(x[1:] + noise[1:] > 0, sm.add_constant(x[1:])).fit(disp=0, cov_type="HC0").bse[1]
    assert fit("fit-logistic t.csv --errors robust")["std_error"]["x"] == pytest.approx(expected * (200 / 198) ** 0.5)
