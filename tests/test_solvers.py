import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from support import (
    CANCER,
    cost_and_gradient,
    fit,
    make_data,
    notes,
    optimal_cost,
    refusal,
    theta_of,
    write,
    write_libsvm,
    write_xy,
)

from mlfit.solvers.methods import METHODS

NAMES = ["auto", *(method.name for method in METHODS)]
TASKS = st.sampled_from(["linear", "logistic"])
SEEDS = st.integers(0, 10**6)


@pytest.mark.parametrize("method", NAMES)
@settings(max_examples=6)
@given(seed=SEEDS, task=TASKS, l2=st.sampled_from([0, 0.5, 100]), tol=st.sampled_from([1e-3, 1e-6, 1e-9]))
def test_converged_means_within_tol_of_an_independent_optimum(method, seed, task, l2, tol):
    tol = 1e-3 if method in ("sgd", "adam") else tol
    x, y = make_data(seed, task, columns=3)
    write_xy("t.csv", x, y)
    result = fit(f"fit-{task} t.csv --method {method} --l2 {l2} --tol {tol}")
    cost = cost_and_gradient(task, x, y, theta_of(result), l2)[0]
    assert result["status"] == "converged"
    assert result["cost"] == pytest.approx(cost, rel=1e-11)
    assert cost <= optimal_cost(task, x, y, l2) * (1 + tol)


@pytest.mark.parametrize("method", ["auto", "newton", "L-BFGS-B", "gd"])
def test_an_outlier_does_not_hide_the_optimum(method):
    x, y = make_data(1, "logistic", units=False)
    clean = optimal_cost("logistic", x[1:], y[1:]) * (len(y) - 1) / len(y)
    write_xy("t.csv", x[1:], y[1:])
    slope = fit("fit-logistic t.csv")["theta"]["x0"]
    x[0, 0] = 1e9 * np.sign(slope) * (2 * y[0] - 1)
    write_xy("t.csv", x, y)
    result = fit(f"fit-logistic t.csv --method {method} --tol 1e-6 --time-limit 2", status=None)
    assert result["status"] != "converged" or result["cost"] <= clean * (1 + 1e-6)
    assert result["status"] == "converged" or method in ("L-BFGS-B", "gd")
    assert not notes(result, "partial-separation")


def test_textbook_descent_is_the_update_rule():
    x, y = make_data(0, "linear", units=False)
    x[:, 0] = 5 + x[:, 0] / 100
    write_xy("t.csv", x, y)
    theta = np.zeros(5)
    for _ in range(300):
        theta -= 0.01 * cost_and_gradient("linear", x, y, theta, l2=2)[1]
    result = fit("fit-linear t.csv --l2 2 --method gd --learning-rate 0.01 --max-iter 300 --no-precondition")
    assert (result["status"], result["iterations"]) == ("max-iter", 300)
    assert theta_of(result) == pytest.approx(theta, rel=1e-10)


def test_the_course_numbers(reference_data):
    options = "--method gd --learning-rate 0.01 --max-iter 2000 --no-precondition"
    result = fit(f"fit-linear {reference_data.as_posix()}/course/ex1data1.txt {options}")
    assert theta_of(result).round(3).tolist() == [-3.788, 1.182]


def test_hager_zhang_reproduces_the_published_counts(reference_data):
    a9a = f"{reference_data.as_posix()}/libsvm/a9a"
    options = "--methods cg-hz --gradient auto --l2 0,1 --max-iter 50 --no-precondition"
    runs = fit(f"compare {a9a} --test {a9a}.t {options}")["runs"]
    assert [run["train"]["correct"] for run in runs] == pytest.approx([27644, 27648], abs=60)
    assert [run["test"]["correct"] for run in runs] == pytest.approx([13846, 13850], abs=20)


def test_hager_zhang_solves_a_quadratic_in_about_as_many_steps_as_it_has_unknowns():
    write_xy("t.csv", *make_data(3, "linear", columns=6, units=False))
    result = fit("fit-linear t.csv --method cg-hz --no-precondition")
    assert result["status"] == "converged"
    assert result["iterations"] <= 10


def test_too_long_a_step_diverges():
    write_xy("t.csv", *make_data(0, "linear"))
    result = fit("fit-linear t.csv --method gd --learning-rate 1 --no-precondition", status=3)
    assert result["status"] == "diverged"
    assert "--learning-rate" in notes(result, "diverged")[0]["message"]


def test_a_hopeless_run_ends_by_itself_and_fails():
    write_xy("t.csv", *make_data(0, "logistic", units=False))
    result = fit("fit-logistic t.csv --method gd --learning-rate 1e-9 --no-precondition", status=3)
    assert result["status"] == "max-iter"


def test_a_time_limit_that_the_user_set_is_no_failure():
    result = fit(f"fit-logistic {CANCER} --l2 1 --method Nelder-Mead --no-precondition --time-limit 0.05")
    assert result["status"] == "time-limit"


@pytest.mark.parametrize("draw", ["--batch-size 8", "--sample-ratio 0.3"])
def test_sgd_follows_its_seed(draw):
    write_xy("t.csv", *make_data(0, "linear"))
    costs = [fit(f"fit-linear t.csv --method sgd {draw} --max-iter 3 --seed {seed}")["cost"] for seed in (1, 1, 2)]
    assert costs[0] == costs[1] != costs[2]


def test_sgd_copes_with_sorted_rows_and_a_rare_feature(tiny_pieces):
    x, y = make_data(0, "linear", rows=3000)
    x[:, 0] = np.arange(3000) == 5
    write_xy("t.csv", x[np.argsort(y)], np.sort(y))
    assert fit("fit-linear t.csv --method sgd")["cost"] <= optimal_cost("linear", x, y) * 1.001


@pytest.mark.parametrize("l2", [0, 1])
def test_tall_data_starts_from_a_sample_and_ends_at_the_optimum(l2):
    x, y = make_data(5, "logistic", rows=100_000, columns=3)
    x[:, 2] = np.arange(len(y)) % 9973 == 7777  # too rare for the sample
    write_xy("t.csv", x, y)
    assert fit(f"fit-logistic t.csv --l2 {l2}")["cost"] == pytest.approx(optimal_cost("logistic", x, y, l2), rel=1e-9)


@pytest.mark.parametrize(("l1", "has_rare_feature"), [(0.01, True), (300, False)])
def test_a_tall_lasso_ends_where_no_coefficient_can_gain(l1, has_rare_feature):
    x, y = make_data(5, "logistic", rows=100_000, columns=3, units=False)
    x[:, 2] = np.arange(len(y)) % 9973 == 7777 if has_rare_feature else np.arange(len(y)) % 2
    write_xy("t.csv", x, y)
    theta = theta_of(fit(f"fit-logistic t.csv --l1 {l1}"))
    pulls = cost_and_gradient("logistic", x, y, theta)[1] * len(y)
    is_active = theta != 0
    assert is_active.tolist() == [True, True, True, has_rare_feature]
    assert pulls[is_active] == pytest.approx(-l1 * np.sign([0, *theta[1:]])[is_active], abs=1e-2)
    assert (np.abs(pulls[~is_active]) <= l1).all()


def test_a_lasso_finds_what_lies_between_nearly_equal_columns():
    random = np.random.default_rng(3)
    x, nudged = random.standard_normal((120_000, 8)), np.isin(np.arange(120_000), random.integers(120_000, size=8))
    y = (random.logistic(size=len(x)) < x[:, :6] @ random.standard_normal(6) / 2 + 6 * nudged).astype(int)
    x[:, 1] = x[:, 0] + 1e-3 * nudged
    write_xy("t.csv", x, y)
    result = fit("fit-logistic t.csv --l1 1e-5")
    theta, between = theta_of(result), np.eye(9)[2] - np.eye(9)[1]
    costs = [cost_and_gradient("logistic", x, y, theta + far * between, l1=1e-5)[0] for far in (-1e3, -100, 100, 1e3)]
    assert result["cost"] <= min(costs) * (1 + 1e-9)


def write_pairs(keys, values, y):
    pairs = (" ".join(map("{}:{!r}".format, *row)) for row in zip(keys.tolist(), values.tolist(), strict=True))
    write("t.svm", "".join(f"{label!r} {row}\n" for label, row in zip(y.tolist(), pairs, strict=True)))


@pytest.mark.parametrize("l1", [0, 1e-5])
def test_a_wide_fit_finds_what_lies_between_nearly_equal_columns(l1):
    random, rows = np.random.default_rng(0), 30_000
    x, between, noise = random.standard_normal((3, rows))
    keys = np.column_stack([np.tile([0, 1], (rows, 1)), 2 + np.arange(rows) % 2050, random.integers(2052, 4102, rows)])
    values = np.column_stack([x, x + 1e-6 * between, random.uniform(1, 2, (rows, 2))])
    y = x + noise
    write_pairs(keys, values, y)
    result = fit(f"fit-linear t.svm --l1 {l1}")
    intercept, slopes = np.split(theta_of(result), [1])
    residuals = y - intercept - (values * slopes[keys]).sum(axis=1)

    def cost_along(far):
        penalty = l1 * (np.abs(slopes[:2] + np.array([-far, far])).sum() + np.abs(slopes[2:]).sum())
        return (np.square(residuals - far * 1e-6 * between).sum() / 2 + penalty) / rows

    assert result["cost"] <= minimize_scalar(cost_along, (-1e3, 1e3)).fun * (1 + 1e-9)


def test_a_wide_fit_that_cannot_be_solved_says_so():
    """Second differences, whose Hessian has a condition number of 1e14."""
    keys = np.arange(4100)[:, None] + np.arange(3)
    write_pairs(keys, np.tile([1, -2, 1], (len(keys), 1)), np.random.default_rng(0).standard_normal(len(keys)))
    assert fit("fit-linear t.svm", 3)["status"] == "stalled"


@pytest.fixture
def wide():
    random = np.random.default_rng(0)
    x = random.poisson(0.004, (300, 6000)) * random.uniform(1, 3, 6000).round(2)
    x = x[:, x.any(axis=0)]
    y = (x @ random.standard_normal(x.shape[1]) + random.standard_normal(300) > 0).astype(int)
    write_libsvm("t.svm", x, y)
    return x, y


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize("method", ["auto", "newton", "L-BFGS-B", "trust-ncg"])
def test_wide_data(wide, task, method):
    x, y = wide
    options = {"gtol": 1e-12, "ftol": 0}
    start = np.zeros(1 + x.shape[1])
    best = minimize(lambda t: cost_and_gradient(task, x, y, t, 1), start, jac=True, method="L-BFGS-B", options=options)
    assert fit(f"fit-{task} t.svm --l2 1 --method {method}")["cost"] == pytest.approx(best.fun, rel=1e-9)


def test_sgd_on_wide_data(wide):
    x, y = wide
    theta = theta_of(fit("fit-logistic t.svm --l2 1 --method sgd"))
    assert cost_and_gradient("logistic", x, y, theta, 1)[0] <= fit("fit-logistic t.svm --l2 1")["cost"] * 1.001


def test_a_method_that_cannot_cope_names_one_that_can(wide):
    assert "L-BFGS-B" in refusal("fit-logistic t.svm --l2 1 --method BFGS", status=2)


def test_wide_data_without_a_penalty_is_separated(wide):
    result = fit("fit-logistic t.svm", status=3)
    assert result["status"] == "separated"
    assert notes(result, "more-features-than-rows")


@pytest.mark.parametrize("method", NAMES)
def test_an_exact_fit(method):
    write("t.csv", "x,y\n1,3\n2,5\n4,9\n")
    result = fit(f"fit-linear t.csv --method {method} --time-limit 5")
    assert result["theta"] == pytest.approx({"(intercept)": 1, "x": 2}, rel=1e-6)


@pytest.mark.parametrize("method", ["auto", "gd", "sgd", "cg-hz", "BFGS", "Nelder-Mead"])
def test_a_target_of_zeros(method):
    write("t.csv", "x,y\n1,0\n2,0\n4,0\n")
    result = fit(f"fit-linear t.csv --method {method}")
    assert (result["status"], result["cost"], result["train"]["r2"]) == ("converged", 0, None)


def test_solver_options_reach_scipy():
    base = f"fit-logistic {CANCER} --l2 1 --method L-BFGS-B"
    assert fit(f"{base} --solver-option maxcor=2")["iterations"] != fit(base)["iterations"]
    assert "maxcorr" in refusal(f"{base} --solver-option maxcorr=2", status=2)


@pytest.mark.parametrize("method", [method.name for method in METHODS if "solver_option" in method.options])
def test_every_scipy_method_refuses_an_unknown_option(method):
    write("t.csv", "x,y\n1,3\n2,5\n4,8\n")
    assert "nonsense" in refusal(f"fit-linear t.csv --method {method} --solver-option nonsense=1", status=2)
