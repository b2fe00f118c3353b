"""Derived gradients, and users' own losses and methods."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import least_squares
from support import EXAMPLES, fit, make_data, mlfit, notes, refusal, theta_of, write, write_libsvm, write_xy


@pytest.mark.parametrize("gradient", ["auto", "numeric"])
@pytest.mark.parametrize(("task", "classes"), [("linear", 2), ("logistic", 2), ("logistic", 3)])
@pytest.mark.parametrize("method", ["auto", "BFGS", "trust-ncg"])
def test_derived_gradients_agree_with_the_closed_form(gradient, task, classes, method):
    write_xy("t.csv", *make_data(0, task, classes=classes))
    result = fit(f"fit-{task} t.csv --method {method} --gradient {gradient}")
    assert result["cost"] == pytest.approx(fit(f"fit-{task} t.csv")["cost"], rel=1e-9)


@pytest.mark.parametrize("method", ["auto", "newton", "gd", "sgd", "cg-hz", "L-BFGS-B", "trust-exact"])
@pytest.mark.parametrize("level", [0, 6])
def test_poisson(method, level):
    x, _ = make_data(0, "linear", units=False)
    y = np.random.default_rng(0).poisson(np.exp(level + x[:, 0] / 3))
    write_libsvm("t.svm", x, y)
    expected = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit(tol=1e-13)
    result = fit(f"fit-linear t.svm --loss {EXAMPLES}/losses.py:poisson --method {method}")
    assert result["cost"] == pytest.approx(expected.deviance / (2 * len(y)), rel=1e-3 if method == "sgd" else 1e-9)


@pytest.mark.parametrize("method", ["auto", "gd", "BFGS", "auto --gradient numeric"])
@pytest.mark.parametrize("scale", [1, 1000])
def test_huber(method, scale):
    x, y = make_data(0, "linear", units=False)
    y = scale * (y / y.std() + 50)
    write_xy("t.csv", x, y)
    design = sm.add_constant(x)
    tolerances = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
    start = np.linalg.lstsq(design, y)[0]
    expected = least_squares(
        lambda t: design @ t - y, start, lambda t: design, loss="huber", **tolerances, max_nfev=9999
    )
    result = fit(f"fit-linear t.csv --loss {EXAMPLES}/losses.py:huber --method {method}")
    assert result["cost"] == pytest.approx(expected.cost / len(y), rel=2e-9)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("return ((z - y) ** 2).sum()", "one value for each row"),
        ("return None", "one value for each row"),
        ("return (z - y) ** 2 * float('nan')", "NaN"),
    ],
)
def test_a_broken_loss_is_named(body, complaint):
    write_xy("t.csv", *make_data(0, "linear"))
    write("mine.py", f"def f(z, y):\n    {body}\n")
    message = refusal("fit-linear t.csv --loss mine.py:f")
    assert "mine.py:f" in message
    assert complaint in message


@pytest.mark.parametrize("method", ["auto", "BFGS", "gd", "Nelder-Mead"])
@pytest.mark.parametrize("body", ["(z - y) ** 2 + 0 * np.sqrt(1 - z)", "z - y"])
def test_a_loss_with_no_reachable_minimum_never_converges(method, body):
    write("t.csv", "x,y\n1,3\n2,5\n4,8\n")
    write("mine.py", f"import autograd.numpy as np\ndef f(z, y):\n    return {body}\n")
    assert "mine.py:f" in refusal(f"fit-linear t.csv --loss mine.py:f --method {method}", status=3)


def test_a_search_goes_by_the_users_loss():
    random = np.random.default_rng(0)
    x = random.standard_normal((500, 1))
    write_xy("t.csv", x, random.poisson(np.exp(0.8 * x[:, 0] - 1.5)))
    result = fit(f"fit-linear t.csv --loss {EXAMPLES}/losses.py:poisson --cv 5 --l2 auto")
    assert result["theta"]["x0"] == pytest.approx(0.8, abs=0.2)


def test_what_user_code_prints_stays_out_of_the_result():
    write("t.csv", "x,y\n1,3\n2,5\n4,8\n")
    write("mine.py", "def f(z, y):\n    print('here')\n    return (z - y) ** 2\n")
    assert fit("fit-linear t.csv --loss mine.py:f")["status"] == "converged"


def test_a_saved_model_needs_no_code():
    write("t.csv", "x,y\n1,3\n2,5\n4,8\n")
    write("mine.py", "def f(z, y):\n    return (z - y) ** 4\n")
    theta = theta_of(fit("fit-linear t.csv --loss mine.py:f --save m.json"))
    write("mine.py", "raise SystemError")
    assert float(mlfit("predict m.json t.csv").rows[0]["prediction"]) == pytest.approx(theta.sum())


def test_a_users_method_is_stopped_by_the_monitor_and_takes_options():
    write_xy("t.csv", *make_data(0, "logistic"))
    line = f"fit-logistic t.csv --method {EXAMPLES}/methods.py:momentum"
    assert fit(line)["cost"] == pytest.approx(fit("fit-logistic t.csv")["cost"], rel=1e-9)
    assert fit(f"{line} --solver-option maxiter=3", status=3)["iterations"] == 3


def test_a_users_method_is_not_taken_at_its_word():
    write_xy("t.csv", *make_data(0, "linear"))
    write(
        "mine.py",
        "from scipy.optimize import OptimizeResult as R\ndef f(fun, x0, **rest): return R(x=x0, success=True)",
    )
    assert fit("fit-linear t.csv --method mine.py:f", status=3)["status"] == "stalled"


def test_a_method_that_raises_takes_one_row_of_compare():
    write_xy("t.csv", *make_data(0, "linear"))
    write("mine.py", "def f(fun, x0, **rest): raise KeyError('boom')")
    failed, other = fit("compare t.csv --methods mine.py:f,BFGS")["runs"]
    assert (failed["status"], other["status"]) == ("failed", "converged")
    assert "boom" in notes(failed, "failed")[0]["message"]
    assert "boom" in mlfit("compare t.csv --methods mine.py:f,BFGS").stdout
