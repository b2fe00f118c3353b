"""The first-order methods, the coordinates that they move in, and what compare says of them."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from support import (
    CANCER,
    EXAMPLES,
    cost_and_gradient,
    fit,
    make_data,
    mlfit,
    optimal_cost,
    refusal,
    theta_of,
    write,
    write_libsvm,
    write_xy,
)

import mlfit as api
from mlfit.objective.batch import Batch
from mlfit.report.curves import chart_rows
from mlfit.solvers.first_order import inertia, schedule, svrg, truncation

TOLERANCES = {"gd": 1e-9, "momentum": 1e-9, "nesterov": 1e-9, "svrg": 1e-9, "sgd": 1e-3, "adam": 1e-3}


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def textbook(method, gradient, size, rate, b, steps):
    w = v = squares = np.zeros(size)
    for t in range(1, steps + 1):
        g = gradient(w)
        v, squares = b * v + g, 0.999 * squares + 0.001 * g**2
        adam = (1 - b) * v / (1 - b**t) / (np.sqrt(squares / (1 - 0.999**t)) + 1e-8)
        w = w - rate * {"momentum": v, "nesterov": g + b * v, "adam": adam}.get(method, g)
    return w


@pytest.mark.parametrize(
    ("options", "b"),
    [
        ("gd", 0.9),
        ("momentum", 0.9),
        ("momentum --momentum 0", 0),
        ("nesterov --momentum 0.5", 0.5),
        ("adam --batch-size 150", 0.9),
        ("sgd --batch-size 150", 0.9),
        ("svrg --batch-size 150", 0.9),
    ],
)
def test_a_rate_on_scaled_columns_gives_the_textbooks_iterates(options, b):
    x, y = make_data(0, "logistic")
    write_xy("t.csv", x, y)
    scaled = standardised(x)
    w = textbook(options.split()[0], lambda w: cost_and_gradient("logistic", scaled, y, w)[1], 5, 0.05, b, 12)
    result = fit(f"fit-logistic t.csv --method {options} --precondition scale --learning-rate 0.05 --max-iter 12")
    slopes = w[1:] / x.std(axis=0)
    assert theta_of(result) == pytest.approx([w[0] - x.mean(axis=0) @ slopes, *slopes], rel=1e-10)
    assert (result["precondition"], result["learning_rate"]) == ("scale", 0.05)


@pytest.mark.parametrize("method", TOLERANCES)
@pytest.mark.parametrize(
    "model",
    [
        "fit-linear t.csv --target amount --features x0,x1 --weights w --weight-type frequency --l2 3",
        "fit-logistic t.csv --target kind --features x0,x1 --precondition scale",
        "fit-logistic t.csv --target y --features x0,x1 --link probit",
        "fit-glm t.csv --target count --features x0,x1 --family poisson --exposure w --precondition scale",
        "fit-glm t.csv --target count --features x0,x1 --family negative-binomial",
        "fit-glm t.csv --target amount --features x0,x1 --family gamma --precondition scale",
        "fit-glm t.csv --target count --features x0,x1 --family tweedie",
    ],
)
def test_every_family_with_no_tuning(method, model):
    random, (x, y) = np.random.default_rng(1), make_data(1, "logistic", rows=400, columns=2)
    amount, w = random.gamma(2, np.exp(9 + standardised(x) @ [1, -0.5])), random.integers(1, 9, len(y))
    count, kind = random.poisson(w * amount / 5000), random.choice(["ant", "bee", "cod"], len(y))
    write_xy("t.csv", x, y, amount=amount, w=w, count=count, kind=kind)
    result, exact = fit(f"{model} --method {method}"), fit(model.replace("--precondition scale", ""))
    assert result["cost"] == pytest.approx(exact["cost"], rel=TOLERANCES[method])
    assert result["passes"] < 300


@pytest.mark.parametrize("method", ["momentum", "nesterov", "svrg"])
def test_proximal_steps_find_the_exact_zeros(method):
    write_xy("t.csv", *make_data(0, "logistic", rows=600, columns=8, units=False))
    exact, result = fit("fit-logistic t.csv --l1 40"), fit(f"fit-logistic t.csv --l1 40 --method {method}")
    assert result["cost"] == pytest.approx(exact["cost"], rel=1e-9)
    assert (theta_of(result) == 0).tolist() == (theta_of(exact) == 0).tolist() != [False] * 9


@pytest.mark.parametrize("method", ["nesterov", "svrg"])
def test_cross_validation_takes_a_method_and_its_coordinates(method):
    write_xy("t.csv", *make_data(0, "logistic"))
    line = "fit-logistic t.csv --cv 3"
    result = fit(f"{line} --method {method} --precondition scale")
    assert result["cv"]["log_loss"] == pytest.approx(fit(line)["cv"]["log_loss"], rel=1e-3)


def write_words(classes=2, rows=2000, words=8000):
    """Rows of 20 words, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    keys = (words ** random.random((rows, 20))).astype(int)
    keys[:, :3] = np.arange(3 * rows).reshape(rows, 3) % words
    scores = random.standard_normal((words, classes))[keys].sum(axis=1) / 2 + random.gumbel(size=(rows, classes))
    pairs = (" ".join(f"{key}:0.3" for key in sorted(set(row))) for row in keys.tolist())
    write("t.svm", "".join(f"{label} {row}\n" for label, row in zip(scores.argmax(axis=1), pairs, strict=True)))


@pytest.mark.parametrize(
    "options", ["sgd --l2 1", "sgd --l1 1", "sgd --l2 1 --sample-ratio 0.05 --tol 0.01", "svrg --l2 1 --l1 0.1"]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_sparse_batch_moves_only_its_own_columns(monkeypatch, options, classes):
    write_words(classes)
    sizes, gradient = [], Batch._gradient
    monkeypatch.setattr(Batch, "_gradient", lambda self, slopes, x: sizes.append(len(x)) or gradient(self, slopes, x))
    draw = "" if "ratio" in options else "--batch-size 100"
    result = fit(f"fit-logistic t.svm --method {options} {draw} --max-iter 4000")
    assert result["status"] == "converged"
    assert max(sizes) < theta_of(result).size / 4


def test_sparse_batches_of_numbers_beside_many_levels():
    random = np.random.default_rng(0)
    x, levels = 3 + random.standard_normal((9000, 1)), random.integers(5000, size=9000)
    y = x[:, 0] + np.sin(levels) + random.standard_normal(9000)
    write_xy("t.csv", x, y, level=levels)
    line = "fit-linear t.csv --categorical level --l2 1"
    assert fit(f"{line} --method svrg --max-iter 9000")["cost"] == pytest.approx(fit(line)["cost"], rel=1e-9)


def passes(line):
    result = fit(f"{line} --max-iter 3000")
    return result["passes"] if result["status"] == "converged" else math.inf


@pytest.mark.parametrize(
    ("module", "name", "without"),
    [(schedule, "_cosine", lambda left, right: 0.0), (schedule, "_MOST_IF_NOISY", 1), (truncation, "_WINDOW", 0)],
    ids=["a rate that falls under noise", "and far", "truncation with a memory"],
)
def test_what_sgd_needs_for_an_l1_penalty_on_words(monkeypatch, module, name, without):
    monkeypatch.setattr(schedule, "OPENING_PASSES", 0)  # which are enough for so easy a fit
    write_words()
    line = "fit-logistic t.svm --l1 1 --method sgd --batch-size 100"
    needed = passes(line)
    monkeypatch.setattr(module, name, without)
    assert needed < passes(line) / 1.5


def test_sgd_keeps_its_rate_up_for_the_first_passes(monkeypatch):
    random = np.random.default_rng(0)
    x = random.standard_normal((100, 2))
    write_xy("t.csv", x, (random.random(100) < expit(x @ [4, 4])).astype(int))
    needed = passes("fit-logistic t.csv --method sgd")
    monkeypatch.setattr(schedule, "_LEAST", 2)
    assert needed < passes("fit-logistic t.csv --method sgd") / 1.5


def test_noise_in_steep_directions_does_not_starve_the_flat_ones(monkeypatch):
    line = f"fit-logistic {CANCER} --l2 1 --method adam --max-iter 7000 --tol 0.01"
    assert fit(line)["status"] == "converged"
    monkeypatch.setattr(schedule, "_MOST", math.inf)
    assert fit(line)["status"] == "max-iter"


@pytest.mark.parametrize("method", ["momentum", "nesterov"])
def test_a_rate_that_grows_follows_a_cost_that_flattens(monkeypatch, method):
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 5)) + random.standard_normal((300, 1))
    write_xy("t.csv", x, (random.random(300) < expit(x @ np.full(5, 3))).astype(int))
    line = f"fit-logistic t.csv --method {method} --precondition scale"
    needed = passes(line)
    monkeypatch.setattr(inertia, "_GROWTH", 1)
    assert needed < passes(line) / 1.3


def test_a_proximal_ridge_keeps_a_column_in_tiny_units_from_setting_the_rate(monkeypatch):
    x, y = make_data(0, "logistic", units=False)
    write_xy("t.csv", x * [1, 1, 1, 1e-3], y)
    line = "fit-logistic t.csv --l2 1 --method svrg --precondition scale"
    needed = passes(line)
    monkeypatch.setattr("mlfit.objective.problem.Problem.l2", None)
    assert needed < passes(line) / 3


def test_svrg_repeats_an_epoch_that_did_harm(monkeypatch):
    random = np.random.default_rng(0)
    x = random.standard_normal((200, 3))
    write_xy("t.csv", x, (random.random(200) < expit(x @ [5, 5, 5])).astype(int))
    line = "fit-logistic t.csv --method svrg --batch-size 2"
    needed = passes(line)
    monkeypatch.setattr(svrg, "ROUNDING", math.inf)
    assert needed < passes(line) / 1.5


def test_a_users_method_can_ask_for_batches():
    x, y = make_data(0, "logistic")
    write_xy("t.csv", x, y)
    result = fit(f"fit-logistic t.csv --method {EXAMPLES}/methods.py:rmsprop --batch-size 30 --tol 1e-3")
    assert result["cost"] <= optimal_cost("logistic", x, y) * 1.001
    assert result["passes"] == pytest.approx(result["iterations"] / 5)
    assert "batches" in refusal(f"fit-logistic t.csv --method {EXAMPLES}/methods.py:momentum --batch-size 9", status=2)


def test_the_batches_of_a_pass_average_to_the_gradient():
    write_xy("t.csv", *make_data(0, "logistic", classes=3), w=np.arange(150) % 4 + 1)
    write(
        "mine.py",
        "import numpy as np, scipy.optimize as so\n"
        "def f(fun, x0, jac, batches, **rest):\n"
        "    x = np.linspace(-1, 1, len(x0))\n"
        "    np.save('g.npy', [jac(x), np.mean([next(batches)(x) for _ in range(6)], axis=0)])\n"
        "    return so.OptimizeResult(x=x0)\n",
    )
    mlfit("fit-logistic t.csv --weights w --weight-type frequency --l2 2 --method mine.py:f --batch-size 25", status=3)
    full, mean = np.load("g.npy")
    assert mean == pytest.approx(full, rel=1e-9)


@pytest.mark.parametrize("precondition", ["none", "scale", "whiten"])
def test_compare_names_its_coordinates_and_their_condition_number(precondition):
    x, y = make_data(0, "linear", units=False)
    x = 3 + x * [1, 2, 5, 0.5]
    write_xy("t.csv", x, y)
    columns = {"none": x, "scale": standardised(x), "whiten": np.linalg.qr(standardised(x))[0] * len(y) ** 0.5}
    expected = np.linalg.cond(np.column_stack([np.ones(len(y)), columns[precondition]])) ** 2
    report = mlfit(f"compare t.csv --methods gd --precondition {precondition} --plot p.svg").stdout
    shown = report.split("condition number ")[1].split()[0]
    assert float(shown) == pytest.approx(expected, rel=5e-3)
    assert f"--precondition {precondition}" in report
    assert "Barzilai-Borwein" in report
    assert f"columns, condition number {shown}" in Path("p.svg").read_text()


def test_set_up_is_charged_to_each_run_that_uses_it():
    write_xy("t.csv", *make_data(0, "linear", units=False))
    gd, newton, *again = fit("compare t.csv --methods gd,newton --l2 0,1")["runs"]
    assert (gd["precondition"], newton["precondition"]) == ("scale", "whiten")
    assert gd["iterations"] > 5
    assert all(0 < run["setup_seconds"] < run["seconds"] for run in (gd, newton, *again))
    assert fit("compare t.csv --methods gd --no-precondition")["runs"][0]["setup_seconds"] == 0


@pytest.mark.parametrize("model", ["--absorb firm", "--family negative-binomial", "--family poisson --absorb firm"])
def test_compare_runs_on_the_cost_that_a_fit_would(model):
    random = np.random.default_rng(0)
    x, firms = random.standard_normal((300, 2)), random.integers(9, size=300)
    write_xy("t.csv", x, random.poisson(random.gamma(3, np.exp(x[:, 0] / 2 + firms / 4))), firm=firms)
    command = "fit-glm" if "family" in model else "fit-linear"
    for run in fit(f"compare t.csv {model} --methods svrg,newton --l2 0,5")["runs"]:
        assert run["cost"] == pytest.approx(fit(f"{command} t.csv {model} --l2 {run['l2']}")["cost"], rel=2e-6)


def test_a_named_method_names_its_coordinates():
    write_xy("t.csv", *make_data(0, "linear"))
    assert "whitened columns" in mlfit("fit-linear t.csv --method gd").stdout
    assert "scaled columns" in mlfit("fit-linear t.csv --method gd --precondition scale").stdout
    assert "Iterated" not in mlfit("fit-linear t.csv").stdout


def test_a_run_for_each_rate():
    write_xy("t.csv", *make_data(0, "linear", units=False))
    runs = fit("compare t.csv --methods gd,BFGS --learning-rate 0.001,0.3,3 --max-iter 200 --trace c.csv")["runs"]
    expected = [(0.001, "max-iter"), (0.3, "converged"), (3, "diverged"), (None, "converged")]
    assert [(run["learning_rate"], run["status"]) for run in runs] == expected
    with open("c.csv") as file:
        assert {row["learning_rate"] for row in csv.DictReader(file)} == {"0.001", "0.3", "3", ""}


def test_a_penalty_that_predicts_one_class_shows_as_that():
    x, y = make_data(0, "logistic", units=False)
    y[:60] = 0
    write_xy("t.csv", x, y)
    report = mlfit("compare t.csv --methods newton --l2 1e9").stdout
    assert report.count(f"{1 - y.mean():.2%}") == 2
    assert all(heading in report for heading in ("majority class", "log loss", "AUC", "passes"))


def test_a_run_that_blows_up_at_once_leaves_the_top_of_the_chart():
    write_xy("t.csv", *make_data(0, "linear"))
    chart = chart_rows(api.compare("t.csv", methods="gd,newton", learning_rate=1e9, plot="-")._comparison)[0][0]
    start, end = chart.lines["gd 1e+09"][1]
    assert start < chart.top < end


def test_the_lines_and_paths_of_a_comparison():
    x, y = make_data(0, "linear", columns=1)
    write_xy("t.csv", x, y)
    options = {"methods": "gd,sgd,newton", "learning_rate": 0.2, "max_iter": 50, "plot": "p.png"}
    comparison = api.compare("t.csv", **options)._comparison
    chart = chart_rows(comparison)[0][0]
    assert (chart.log_x, chart.log_y, chart.noisy) == (False, True, {"sgd 0.2"})
    assert np.diff(np.log(chart.lines["gd 0.2"][1][:20])) == pytest.approx(2 * np.log(0.8))
    optimum = np.array([y.mean(), standardised(x)[:, 0] @ y / len(y)])
    gd, _, newton = comparison.finished
    assert gd.iterates[:9] == pytest.approx(np.outer(1 - 0.8 ** np.arange(9), optimum))
    assert newton.iterates[-1] == pytest.approx(optimum)
    (contours,) = (surface.contours for surface in comparison.surfaces.values())
    corner = np.array([contours.first[-1], contours.second[0]])
    assert contours.costs[0, -1] == pytest.approx(cost_and_gradient("linear", standardised(x), y, corner)[0])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--method gd --momentum 0", "momentum and nesterov"),
        ("--method adam --l1 1", "svrg can"),
        ("--precondition scale", "needs a --method"),
        ("--method gd --precondition whiten --l1 1", "Use scale"),
        ("--method gd --precondition whiten --l2 1", "at most 4000"),
    ],
)
def test_what_cannot_apply_is_refused(options, complaint):
    write_libsvm("t.svm", np.ones((2, 4100)), np.array([1.0, 2.0]))
    assert complaint in refusal(f"fit-linear t.svm {options}", status=2)
