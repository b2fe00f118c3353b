"""L1, softmax and cross-validation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from support import cost_and_gradient, fit, make_data, mlfit, refusal, theta_of, write_libsvm, write_table, write_xy

from mlfit.solvers.methods import METHODS

SEEDS = st.integers(0, 10**6)


def assert_optimal(task, x, y, result, l1, l2, slack=1e-4):
    """Where theta is not zero the gradient balances the penalty, and elsewhere it is too weak to move it."""
    theta = theta_of(result)
    cost, gradient = cost_and_gradient(task, x, y, theta, l2, l1)
    pull = (gradient[1:] - np.multiply.outer(x.mean(axis=0), gradient[0])) * len(y)
    excess = np.where(theta[1:] != 0, np.abs(pull + l1 * np.sign(theta[1:])), np.abs(pull) - l1)
    scale = len(y) * np.sqrt(cost)
    assert (slack * scale * x.std(axis=0) + 1e-12 >= excess.T).all()
    assert np.abs(gradient[0]).max() <= slack * np.sqrt(cost)
    assert result["cost"] == pytest.approx(cost, rel=1e-9)
    assert result["nonzero"] == np.count_nonzero(theta[1:])


@pytest.mark.parametrize("method", ["auto", "gd"])
@given(
    seed=SEEDS,
    kind=st.sampled_from([("linear", 2), ("logistic", 2), ("logistic", 3)]),
    shape=st.sampled_from([(150, 6), (25, 40)]),
    l1=st.sampled_from([0.3, 3, 30]),
    l2=st.sampled_from([0, 1]),
)
def test_l1_optimality_conditions(method, seed, kind, shape, l1, l2):
    task, classes = kind
    x, y = make_data(seed, task, *shape, classes=classes, units=method == "auto")
    y = y / y.std() if task == "linear" else np.where(np.arange(len(y)) < classes, np.arange(len(y)), y)
    x[:, 1] = x[:, 0]
    write_xy("t.csv", x, y)
    assert_optimal(task, x, y, fit(f"fit-{task} t.csv --l1 {l1} --l2 {l2} --method {method}"), l1, l2)


@pytest.mark.parametrize("task", ["linear", "logistic"])
def test_l1_on_wide_sparse_data(task):
    random = np.random.default_rng(0)
    x = random.poisson(2 / np.arange(2, 9000) ** 0.7, (400, 8998)).astype(float)
    x = x[:, x.any(axis=0)]
    y = (x[:, :50] @ random.standard_normal(50) + random.standard_normal(400) > 0).astype(int)
    write_libsvm("t.svm", x, y)
    assert_optimal(task, x, y, fit(f"fit-{task} t.svm --l1 0.7"), 0.7, 0)


def test_sgd_takes_proximal_steps():
    x, y = make_data(0, "logistic", rows=600, columns=8, units=False)
    write_xy("t.csv", x, y)
    exact, result = fit("fit-logistic t.csv --l1 40"), fit("fit-logistic t.csv --l1 40 --method sgd")
    assert result["cost"] <= exact["cost"] * 1.001
    assert result["nonzero"] < 8


def test_standardize():
    x, y = make_data(0, "linear")
    write_xy("t.csv", x, y)
    expected = Ridge(50).fit(x / x.std(axis=0), y)
    theta = theta_of(fit("fit-linear t.csv --l2 50 --standardize"))
    assert theta == pytest.approx([expected.intercept_, *expected.coef_ / x.std(axis=0)])


@pytest.mark.parametrize("method", ["auto", *(method.name for method in METHODS)])
def test_softmax_under_every_method(method):
    x, y = make_data(0, "logistic", columns=2, classes=3, units=False)
    write_xy("t.csv", x, y)
    expected = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(x, y)
    result = fit(f"fit-logistic t.csv --l2 1 --method {method}")
    intercepts = expected.intercept_ - expected.intercept_.mean()
    assert theta_of(result) == pytest.approx(
        np.vstack([intercepts, expected.coef_.T]), abs=0.1 if method in ("sgd", "adam") else 3e-4
    )


def test_wide_softmax():
    random = np.random.default_rng(0)
    x = random.poisson(0.02, (200, 1500)).astype(float)
    x, y = x[:, x.any(axis=0)], np.arange(200) % 4
    write_libsvm("t.svm", x, y)
    expected = LogisticRegression(tol=1e-10, solver="newton-cg").fit(x, y)
    best = cost_and_gradient("logistic", x, y, np.vstack([expected.intercept_, expected.coef_.T]), l2=1)[0]
    assert fit("fit-logistic t.svm --l2 1")["cost"] == pytest.approx(best, rel=1e-9)


def test_leave_one_out_learns_means_and_scales_without_the_row():
    x, y = make_data(0, "linear", rows=20, columns=2)
    x[:3, 0] = np.nan
    write_xy("t.csv", x, y)
    errors = []
    for row in range(20):
        rest = np.arange(20) != row
        filled = np.where(np.isnan(x), np.nanmean(x[rest], axis=0), x)
        scaled = filled / filled[rest].std(axis=0)
        errors.append(Ridge(3).fit(scaled[rest], y[rest]).predict(scaled[[row]])[0] - y[row])
    cv = fit("fit-linear t.csv --cv 20 --missing mean --l2 3 --standardize")["cv"]
    assert (cv["rows"], cv["rmse"]) == (20, pytest.approx(np.sqrt(np.mean(np.square(errors)))))


@pytest.mark.parametrize(("task", "score"), [("linear", "rmse"), ("logistic", "log_loss")])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("rows", [80, 4000])
def test_a_search_picks_the_best_of_its_path_and_refits(task, score, penalty, rows):
    write_xy("t.csv", *make_data(0, task, rows=rows, columns=12, units=False))
    result = fit(f"fit-{task} t.csv --cv 4 --{penalty} auto")
    path = result["cv"]["path"]
    best = min(path, key=lambda point: point[score])
    assert result[penalty] == best[penalty] < path[0][penalty]
    alone = fit(f"fit-{task} t.csv --cv 4 --{penalty} {best[penalty]}")
    assert result["theta"] == alone["theta"]
    assert result["cv"][score] == pytest.approx(best[score]) == pytest.approx(alone["cv"][score], rel=1e-5)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("seed", range(4))
def test_a_search_reaches_a_column_in_small_units(penalty, seed):
    income, rate, noise = np.random.default_rng(seed).standard_normal((3, 60))
    write_table("t.csv", income=1e5 * income, rate=rate / 1000, y=rate + noise / 10)
    assert fit(f"fit-linear t.csv --cv 5 --{penalty} auto")["cv"]["r2"] > 0.97


def test_a_list_of_penalties_is_tried_whole():
    write_xy("t.csv", *make_data(0, "logistic"))
    assert len(fit("fit-logistic t.csv --cv 3 --l2 0,1,10 --l1 0,2")["cv"]["path"]) == 6
    assert "chosen" in mlfit("fit-logistic t.csv --cv 3 --l2 0,1 --method BFGS --plot -").stdout


def test_a_class_too_rare_for_the_folds():
    write_table("t.csv", x=np.arange(22) % 5, y=["cat", "dog"] * 10 + ["eel"] * 2)
    assert "'eel' has 2 rows" in refusal("fit-logistic t.csv --cv 3 --l2 1")
