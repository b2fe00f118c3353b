"""`converged` is true, and is reached, on data that is hard for float64."""

import numpy as np
import pytest
import statsmodels.api as sm
from hard_fits import Exact, draw_case
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from support import fit, make_data, notes, numbers_in, theta_of, write, write_table, write_xy

from mlfit.families.binomial import Bernoulli
from mlfit.families.negative_binomial import NegativeBinomial
from mlfit.families.poisson import Poisson
from mlfit.families.tweedie import Tweedie
from mlfit.matrices.block import Block
from mlfit.matrices.matrix import Dense
from mlfit.objective.expansion import Expansion

COMMANDS = {
    "logit": "fit-logistic",
    "probit": "fit-logistic --link probit",
    "cloglog": "fit-logistic --link cloglog",
    "poisson": "fit-glm --family poisson",
    "negative-binomial": "fit-glm --family negative-binomial",
    "tweedie": "fit-glm --family tweedie",
}
FALSE_DIAGNOSES = {"collinear", "constant", "partial-separation", "separation"}


def kinds(result):
    return {note["kind"] for note in result["notes"]}


def rising_in_x0(family, rows=300):
    """The first row has no event."""
    random = np.random.default_rng(1)
    x = random.standard_normal((rows, 3))
    z = x @ [1, 0.5, -0.3]
    is_count = "glm" in COMMANDS[family]
    y = random.poisson(np.exp(z) * random.gamma(2, 0.5, rows)) if is_count else 1 * (random.logistic(size=rows) < z)
    y[0] = 0
    return x, y


def fit_xy(command, x, y, status=0, **more):
    write_xy("t.csv", x, y, **more)
    return fit(f"{command} t.csv", status)


# 31 has three huge cells under --l1. In 180 the gradient of the other rows is rounded away.
# In 367 a lasso's dual point is past its bound on the far side. In 2614 a direction hides behind
# a factor's jitter, and 2970 meets a wall from far away.
@pytest.mark.parametrize("seed", [*range(30), 31, 180, 367, 2614, 2970])
def test_hard_fits_against_an_optimum_in_150_digits(seed):
    case = draw_case(seed)
    exact, result = Exact(case), case.fit()
    cost, theta, variances = exact.optimum()
    if result["status"] == "stalled":
        assert case.has_pinned_sentinel
        assert not kinds(result) & FALSE_DIAGNOSES
    elif result["status"] == "separated":
        assert cost < 1e-30
    else:
        margin = 1e-9 * max(cost, 1e-12 * exact.cost(0 * theta))
        assert result["status"] == "converged"
        assert result["cost"] == pytest.approx(cost, abs=margin, rel=0)
        assert exact.cost(theta_of(result)) <= cost + 2 * margin
        runs_off = np.abs(variances).max() > 1e40 and not (case.l1 or case.l2)
        assert kinds(result) & FALSE_DIAGNOSES == ({"partial-separation"} if runs_off else set())
        if not runs_off and numbers_in(result["std_error"]):
            dispersion = 2 * cost * len(case.y) / (len(case.y) - len(theta)) if case.family == "linear" else 1
            assert list(result["std_error"].values()) == pytest.approx(np.sqrt(dispersion * variances), rel=1e-3)


@pytest.mark.parametrize(
    "loss",
    [
        *(Bernoulli(("a", "b"), link) for link in ("logit", "probit", "cloglog")),
        Poisson(),
        Tweedie(),
        NegativeBinomial(2),
    ],
)
@given(z=st.floats(-8, 2), move=st.floats(-3, 3), y=st.sampled_from([0.0, 1.0]))
def test_a_row_that_passes_has_a_fenchel_young_gap_within_the_bound(loss, z, move, y):
    target = np.array([y])
    rows, curvature = Expansion(loss, np.array([z])).test(Block(Dense(np.empty((0, 1))), target), np.array([move]))
    (value,), (slope,) = loss.values_and_slopes(np.array([z]), target)
    bend = curvature.diagonal()[0]
    found = minimize_scalar(
        lambda t: loss.values(np.array([z + t]), target)[0] - (slope + bend * move) * t, bounds=(-30, 30)
    )
    assert rows.overshooting or value - found.fun <= 2 * bend * move**2 + 1e-12
    assert not rows.overshooting or abs(move) > 0.05


@pytest.mark.parametrize("family", COMMANDS)
@pytest.mark.parametrize("size", [1e12, 9.97e36])
def test_a_huge_cell_on_either_side(family, size):
    """On its own side its row drops out. On the other it holds its theta at zero."""
    x, y = rising_in_x0(family)
    for sign, kept in ((-1, x[1:]), (1, x[1:, 1:])):
        x[0, 0] = sign * size
        expected, result = fit_xy(COMMANDS[family], kept, y[1:]), fit_xy(COMMANDS[family], x, y)
        assert result["cost"] * len(y) == pytest.approx(expected["cost"] * (len(y) - 1), rel=1e-8)
        assert theta_of(result)[-2:] == pytest.approx(theta_of(expected)[-2:], rel=1e-5)
        if family != "tweedie":  # whose dispersion counts the row
            assert list(result["std_error"].values())[-1] == pytest.approx(
                list(expected["std_error"].values())[-1], rel=1e-5
            )
        assert not kinds(result) & FALSE_DIAGNOSES
        assert f"{sign * size:g}" in notes(result, "outlying-cell")[0]["message"]


@pytest.mark.parametrize("options", ["", "--l2 1", "--method newton"])
def test_a_sentinel_row_that_holds_the_sum_of_the_thetas_at_zero(options):
    x, y = rising_in_x0("logit")
    x[0] = 9.97e36
    result = fit_xy(f"fit-logistic {options}", x, y)
    theta = theta_of(result)
    assert -1e-9 < theta[1:].sum() < 0
    assert not numbers_in(result["std_error"]) and not kinds(result) & FALSE_DIAGNOSES
    if "l2" not in options:
        expected = sm.Logit(y[1:], sm.add_constant(x[1:, :2] - x[1:, 2:])).fit(disp=False)
        assert result["cost"] == pytest.approx(-expected.llf / len(y), rel=1e-9)


@pytest.mark.parametrize(("size", "status"), [(1e10, "converged"), (1e20, "stalled")])
def test_a_sentinel_row_makes_no_column_collinear(size, status):
    x, y = make_data(0, "linear", units=False)
    x[0] = size
    result = fit_xy("fit-linear", x, y, status=None)
    assert result["status"] == status
    assert kinds(result) & {"outlying-cell", *FALSE_DIAGNOSES} == {"outlying-cell"}
    if status == "converged":
        expected = sm.OLS(y[1:], sm.add_constant(x[1:, :-1] - x[1:, -1:])).fit()
        assert theta_of(result)[:-1] == pytest.approx(expected.params, rel=1e-6)
        assert list(result["std_error"].values())[:-1] == pytest.approx(expected.bse, rel=1e-5)


@pytest.mark.parametrize("options", ["--l1 1", "--l2 1"])
@pytest.mark.parametrize("size", [-1e12, 1e20])
def test_a_huge_cell_past_4000_coefficients(options, size):
    x, y = rising_in_x0("logit", rows=12_300)
    levels = np.char.add("g", (np.arange(len(y)) % 4100).astype(str))
    x[0, 0] = size
    expected = fit_xy(f"fit-logistic {options}", x[1:, int(size > 0) :], y[1:], g=levels[1:])
    result = fit_xy(f"fit-logistic {options}", x, y, g=levels)
    assert result["cost"] * len(y) == pytest.approx(expected["cost"] * (len(y) - 1), rel=2e-9)
    assert notes(result, "outlying-cell")[0]["columns"] == ["x0"]


@pytest.mark.parametrize("options", ["", "--l2 1", "--l1 1"])
@pytest.mark.parametrize("side", [-1, 1])
def test_softmax_with_a_huge_cell_has_the_limit_of_large_ones(options, side):
    x, y = make_data(0, "logistic", classes=3, units=False)
    costs = []
    for size in (1e11, 1e30):
        x[0, 0] = side * size
        costs.append(fit_xy(f"fit-logistic {options}", x, y)["cost"])
    assert costs[0] == pytest.approx(costs[1], rel=3e-9)


def test_a_high_power_is_no_outlier():
    x, y = make_data(0, "linear", rows=2000, columns=1, units=False)
    assert not notes(fit_xy("fit-linear --degree 14", x, y), "outlying-cell")


def test_a_fill_value_among_timestamps_leaves_them_centred():
    x, y = rising_in_x0("logit")
    x[:, 0] = np.round(100 * x[:, 0])
    expected = fit_xy("fit-logistic", x[1:], y[1:])
    x[:, 0] += 1e15
    x[0, 0] = -1e30
    assert theta_of(fit_xy("fit-logistic", x, y))[1:] == pytest.approx(theta_of(expected)[1:], rel=1e-7)


@pytest.mark.parametrize("family", COMMANDS)
@pytest.mark.parametrize("empty", ["a", "c"])
def test_a_level_with_no_events(family, empty):
    x, y = rising_in_x0(family)
    is_count = "glm" in COMMANDS[family]
    levels = np.array(list("abcd"))[np.arange(len(y)) % 4]
    y, kept = y * (levels != empty) * (10**9 if is_count else 1), levels != empty
    expected, result = (
        fit_xy(COMMANDS[family], x[kept], y[kept], g=levels[kept]),
        fit_xy(COMMANDS[family], x, y, g=levels),
    )
    (note,) = notes(result, "partial-separation")
    assert note["columns"] == (["g=c"] if empty == "c" else ["g=b", "g=c", "g=d"])
    assert ("no events" in note["message"]) == is_count
    assert result["theta"]["x0"] == pytest.approx(expected["theta"]["x0"], rel=1e-6)
    if family != "tweedie":
        assert result["std_error"]["x0"] == pytest.approx(expected["std_error"]["x0"], rel=1e-6)


@pytest.mark.parametrize(
    "options", ["--trials t", "--trials t --link probit", "--offset o", "--offset o --link cloglog"]
)
def test_every_row_split_off_with_trials_or_an_offset(options):
    x, _ = rising_in_x0("logit")
    more = {"t": np.full(len(x), 5)} if "trials" in options else {"o": x[::-1, 1]}
    y = (x[:, 0] > 0) * more.get("t", 1)
    assert fit_xy(f"fit-logistic {options}", x, y, status=3, **more)["status"] == "separated"


@pytest.mark.parametrize("counts", [[3, 10**9, 7, 120], [7, 7, 7, 7]])
def test_a_saturated_model(counts):
    write_table("t.csv", g=list("abcd"), y=counts)
    result = fit("fit-glm t.csv --family poisson")
    assert theta_of(result) == pytest.approx(np.log([counts[0], *np.divide(counts[1:], counts[0])]), abs=1e-9)


@pytest.mark.parametrize("budget", ["--max-iter 2", "--max-iter 2 --time-limit 9"])
def test_a_run_that_ends_above_its_start_has_diverged(budget):
    write("t.csv", "x,y\n1,3\n2,5\n4,8\n")
    assert fit(f"fit-linear t.csv --method gd --learning-rate 2.5 {budget}", status=3)["status"] == "diverged"


def test_softmax_that_is_short_of_memory_says_so(monkeypatch):
    monkeypatch.setattr("mlfit.objective.cost_model._BYTES_PER_SQUARE_ENTRY", 10**6)
    x, y = make_data(0, "logistic", rows=600, classes=8, units=False)
    (note,) = notes(fit_xy("fit-logistic --memory 400MB", x, y), "not-diagnosed")
    assert "--memory" in note["message"]
    assert "4000" not in note["message"]
