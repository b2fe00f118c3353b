"""Each heuristic of `auto` saves passes over the data. These fits take more with it switched off."""

from pathlib import Path

import numpy as np
import pytest
from support import fit, make_data, write, write_table, write_xy

from mlfit.execution.local import LocalSource
from mlfit.solvers.newton.newton_step import SmoothStepper

ITERATION = "mlfit.solvers.newton.iteration"
QUASI_NEWTON = "mlfit.solvers.newton.quasi_newton_step"


@pytest.fixture
def saving(monkeypatch):
    def passes_saved(line, name, replacement):
        fast = fit(line)
        monkeypatch.setattr(name, replacement)
        slow = fit(line)
        assert fast["cost"] == pytest.approx(slow["cost"], rel=2e-9)
        return slow["passes"] - fast["passes"]

    return passes_saved


@pytest.fixture
def tall(monkeypatch):
    monkeypatch.setattr("mlfit.objective.objective._SAMPLE_ROWS", 2500)
    x, y = make_data(5, "logistic", rows=40_000, columns=3)
    write_xy("t.csv", x, y)


def write_words(rows, random, value):
    effects = random.standard_normal(9001) / 3
    labels = [int(effects[row].sum() > random.logistic()) for row in rows]
    pairs = (" ".join(f"{key}:{value}" for key in row) for row in rows)
    write("t.svm", "".join(f"{y} {row}\n" for y, row in zip(labels, pairs, strict=True)))


@pytest.fixture
def words():
    random = np.random.default_rng(0)
    write_words([np.unique((9000 ** random.random(40)).astype(int)) for _ in range(2000)], random, 0.16)


@pytest.fixture
def topics():
    """Half of a row's words are shifted by its topic, which correlates the columns."""
    random = np.random.default_rng(0)
    ranks = (4500 ** random.random((6000, 40))).astype(int)
    ranks[:, 20:] += 450 * random.integers(10, size=(6000, 1))
    write_words(list(map(np.unique, ranks)), random, 0.25)


def test_the_head_start(tall, saving):
    assert saving("fit-logistic t.csv", "mlfit.solvers.newton.second_order.head_start", lambda problem: None) >= 1


def test_the_sampled_hessian(tall, saving):
    assert saving("fit-logistic t.csv", f"{ITERATION}.SampledStepper", lambda problem, _: SmoothStepper(problem)) >= 1


def test_the_quasi_newton_direction(words, saving):
    direction = "mlfit.solvers.newton.secants.Secants.direction"
    assert saving("fit-logistic t.svm --l2 1", direction, lambda self, gradient, _: -gradient) >= 5


def test_conjugate_secants(topics, saving):
    assert saving("fit-logistic t.svm --l2 1", "mlfit.solvers.newton.secants._MOST_SHARED", 0) >= 2


def test_the_short_first_step(topics, saving):
    assert saving("fit-logistic t.svm --l2 10", f"{QUASI_NEWTON}._FIRST_LENGTH", 1) >= 1


def test_uncentred_columns_are_scaled_by_their_variances(topics, saving):
    assert saving("fit-logistic t.svm --l2 1 --no-intercept", "mlfit.solvers.newton.conjugate._LEAST_VARIANCE", 1) >= 2


@pytest.mark.parametrize("penalty", ["--l2 1", "--l1 0.3", "--l1 0.3 --no-intercept"])
def test_quasi_newton_steps_before_newtons(words, saving, penalty):
    assert saving(f"fit-logistic t.svm {penalty}", f"{QUASI_NEWTON}._STEPS", 0) >= 5


def test_the_stretch_down_a_tail(saving):
    x, y = make_data(0, "logistic")
    write_xy("t.csv", x, y, vip=1 * ((y == 1) & (np.arange(len(y)) < 20)))
    assert saving("fit-logistic t.csv", "mlfit.solvers.newton.line_search._LONGEST_STRETCH", 1) >= 10


@pytest.fixture
def rows_visited(monkeypatch):
    """By every sum over blocks or chunks, whether or not a solver counts it."""
    visits, plain_sum = [], LocalSource.sum

    def counting_sum(source, function):
        return plain_sum(source, lambda part: visits.append(getattr(part, "rows", 0)) or function(part))

    monkeypatch.setattr(LocalSource, "sum", counting_sum)

    def count(line):
        visits.clear()
        return fit(line), sum(visits)

    return count


def test_the_condensed_folds(monkeypatch, rows_visited):
    write_xy("t.csv", *make_data(0, "linear", rows=3000, units=False))
    fast, few = rows_visited("fit-linear t.csv --cv 3 --l1 auto")
    monkeypatch.setattr("mlfit.objective.sufficient_statistics._WORTHWHILE", np.inf)
    slow, many = rows_visited("fit-linear t.csv --cv 3 --l1 auto")
    assert fast["theta"] == pytest.approx(slow["theta"])
    assert few < many / 2


def test_ordinary_data_is_not_searched_for_outliers(monkeypatch, rows_visited):
    write_xy("t.csv", *make_data(0, "logistic", rows=3000))
    _, screened = rows_visited("fit-logistic t.csv --l2 1")
    monkeypatch.setattr("mlfit.objective.outliers._guess_usual", lambda blocks, width: np.zeros(width))
    assert rows_visited("fit-logistic t.csv --l2 1")[1] == screened + 3000


def test_gradients_correct_the_sampled_hessian(monkeypatch, saving):
    monkeypatch.setattr("mlfit.objective.objective._SAMPLE_ROWS", 2500)
    monkeypatch.setattr("mlfit.objective.objective._SAMPLE_ROWS_PER_COEFFICIENT", 30)
    random = np.random.default_rng(0)
    levels = (60 * random.random(40_000) ** 2).astype(int)
    write_table("t.csv", g=np.char.add("g", levels.astype(str)), y=random.gamma(2, np.exp(levels % 5 / 4)))
    assert (
        saving("fit-glm t.csv --family gamma", "mlfit.solvers.newton.sampled_step.Secants.visit", lambda *_: None) >= 1
    )


@pytest.mark.parametrize("line", ["fit-logistic t.svm --l2 1", "fit-linear t.svm --l2 1", "fit-linear t.svm --l1 1"])
def test_the_column_means_stand_in_for_an_intercept(words, saving, line):
    assert saving(f"{line} --no-intercept", "mlfit.objective.problem.Problem.uncentred_means", None) >= 3


def test_the_samples_ridge_fades(monkeypatch, saving):
    monkeypatch.setattr("mlfit.objective.objective._SAMPLE_ROWS", 5000)
    random = np.random.default_rng(0)
    latent = random.standard_normal((40_000, 1)) + random.standard_normal((40_000, 4))
    levels = (6 / (1 + np.exp(-latent)) ** 2).astype(int)
    y = 1 * (random.logistic(size=40_000) < random.standard_normal(6)[levels].sum(axis=1))
    write_table("t.csv", **{f"g{k}": np.char.add("g", column.astype(str)) for k, column in enumerate(levels.T)}, y=y)
    assert saving("fit-logistic t.csv --l2 1", "mlfit.solvers.newton.sampled_step.SampledStepper._ridge", 1e-3) >= 1


@pytest.mark.parametrize(
    ("options", "module"), [("--method sgd", "schedule"), ("--method svrg --tol 1e-6 --batch-size 400", "svrg")]
)
def test_stochastic_methods_open_with_a_running_mean(topics, monkeypatch, options, module):
    fast = fit(f"fit-logistic t.svm --l2 3 {options}")
    monkeypatch.setattr(f"mlfit.solvers.first_order.{module}.OPENING_PASSES", 0)
    slow = fit(f"fit-logistic t.svm --l2 3 {options}")
    assert fast["status"] == slow["status"] == "converged"
    assert fast["passes"] <= slow["passes"] - 2


def test_an_intercept_is_held_by_the_penalty_where_rows_go_flat(saving):
    random = np.random.default_rng(0)
    lengths = 5 + random.lognormal(3, 1.5, 200).astype(int)
    rows = [np.unique((9000 ** random.random(length)).astype(int), return_counts=True) for length in lengths]
    pairs = (" ".join(f"{key}:{count}" for key, count in zip(*row, strict=True)) for row in rows)
    write("t.svm", "".join(f"{y} {row}\n" for y, row in zip(random.integers(12, size=200), pairs, strict=True)))
    assert saving("fit-logistic t.svm --l2 1", "mlfit.objective.scaling._INTERCEPT_RIDGE", 0) >= 5


@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("_expected_curvature", lambda objective: (objective.origin.curvature, objective.design.moments)),
        ("_LEAST_DATA_WEIGHT", 20**2),
    ],
)
def test_scales_allow_for_rows_that_go_flat(reference_data, saving, name, without):
    line = f"fit-logistic {reference_data}/libsvm/news20.bz2 --max-rows 800 --l2 1"
    assert saving(line, f"mlfit.objective.scaling.{name}", without) >= 5


def test_a_column_of_large_values_does_not_flatten_every_row(words, saving):
    lines, amounts = Path("t.svm").read_text().splitlines(), np.random.default_rng(0).normal(0, 300, 2000)
    write("t.svm", "".join(f"{line} 9999:{amount:.1f}\n" for line, amount in zip(lines, amounts, strict=True)))
    assert saving("fit-logistic t.svm --l2 0.1", "mlfit.objective.scaling._LEAST_CURVATURE_LEFT", 0) >= 5
