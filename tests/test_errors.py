"""Robust and clustered errors, joint tests, effects, intervals and Firth's fit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, special, stats
from support import PENGUINS, fit, mlfit, notes, numbers_in, refusal, theta_of, write, write_table

FORMULA = "y ~ a + b + g"
ORDER = [0, 3, 4, 1, 2]  # of statsmodels' coefficients, which puts the levels first


def make_table(task, rows=400, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.standard_normal(rows), "b": random.normal(50, 9, rows)})
    table["g"], table["firm"] = random.choice(list("pqr"), rows), random.integers(40, size=rows)
    table["day"] = [f"d{day}" for day in random.integers(35, size=rows)]
    table["w"] = random.integers(1, 4, rows)
    z = table.a / 2 - (table.b - 50) / 30 + (table.g == "q") / 2 + random.normal(0, 0.5, 40)[table.firm]
    noise = {"linear": random.standard_normal(rows) * (1 + table.a.abs()), "logistic": random.logistic(size=rows)}
    if task == "softmax":
        table["y"] = np.digitize(z + noise["logistic"], [-0.5, 0.8])
    else:
        table["y"] = random.poisson(np.exp(z)) if task == "glm" else z + noise[task]
        table["y"] = (table.y > 0).astype(int) if task == "logistic" else table.y
    table.to_csv("t.csv", index=False)
    command = {"softmax": "fit-logistic", "glm": "fit-glm --family poisson"}.get(task, f"fit-{task}")
    return table, f"{command} t.csv --features a,b,g"


def reference(task, table):
    return {"linear": smf.ols, "logistic": smf.logit, "glm": smf.poisson, "softmax": smf.mnlogit}[task](FORMULA, table)


def errors_of(result):
    return list(result["std_error"].values())


def test_the_statistics_and_joint_tests_of_least_squares():
    table, line = make_table("linear")
    result, expected = fit(f"{line} --level 0.9"), reference("linear", table).fit()
    found = [
        result["statistics"][key] for key in ("adjusted_r2", "f", "f_p_value", "log_likelihood", "aic", "dispersion")
    ]
    assert found == pytest.approx(
        [expected.rsquared_adj, expected.fvalue, expected.f_pvalue, expected.llf, expected.aic + 2, expected.scale]
    )
    joint = expected.f_test("g[T.q] = g[T.r] = 0")
    assert result["terms"] == {"g": pytest.approx({"df": 2, "statistic": joint.fvalue, "p_value": joint.pvalue})}
    assert list(result["ci_low"].values()) == pytest.approx(expected.conf_int(0.1)[0].to_numpy()[ORDER])


@pytest.mark.parametrize("task", ["linear", "logistic", "glm"])
def test_robust_and_clustered_errors(tiny_pieces, task):
    table, line = make_table(task)
    model, quiet, (rows, size) = reference(task, table), {} if task == "linear" else {"disp": 0}, (len(table), 5)
    robust = model.fit(cov_type="HC0", **quiet).bse.to_numpy()[ORDER] * np.sqrt(rows / (rows - size))
    assert errors_of(fit(f"{line} --errors robust")) == pytest.approx(robust, rel=1e-5)

    def clustered(groups):
        return model.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False}, **quiet).cov_params()

    firms, days = table.firm, pd.factorize(table.day)[0]
    for columns, meat, count in [
        ("firm", clustered(firms), 40),
        ("firm,day", clustered(firms) + clustered(days) - clustered(firms * 99 + days), 35),
    ]:
        result = fit(f"{line} --errors cluster:{columns}")
        variances, axes = np.linalg.eigh(meat)  # two ways need not be positive definite
        expected = np.sqrt(axes**2 @ variances.clip(min=0) * count / (count - 1) * (rows - 1) / (rows - size))[ORDER]
        assert errors_of(result) == pytest.approx(expected, rel=1e-5)
        assert result["p_value"]["a"] == pytest.approx(2 * stats.t.sf(abs(result["statistic"]["a"]), count - 1))


def test_hc3():
    table, line = make_table("linear")
    expected = reference("linear", table).fit(cov_type="HC3").bse.to_numpy()[ORDER]
    assert errors_of(fit(f"{line} --errors hc3")) == pytest.approx(expected)
    table.loc[0, "g"] = "alone"
    table.to_csv("t.csv", index=False)
    assert "HC3 is undefined" in notes(fit(f"{line} --errors hc3"), "no-inference")[0]["message"]


def test_robust_errors_and_effects_of_softmax():
    table, line = make_table("softmax")
    expected = reference("softmax", table).fit(cov_type="HC0", disp=0)
    result = fit(f"{line} --errors robust")
    found = [list(result["std_error"][name].values()) for name in "12"]
    assert found == pytest.approx(expected.bse.to_numpy()[ORDER].T * np.sqrt(400 / 390), rel=1e-5)
    assert result["terms"]["g"]["df"] == 4
    margins, effects = reference("softmax", table).fit(disp=0).get_margeff(), fit(f"{line} --effects")["effects"]
    assert [effects[name]["a"]["estimate"] for name in "012"] == pytest.approx(margins.margeff[2], rel=1e-5)
    assert [effects[name]["a"]["std_error"] for name in "012"] == pytest.approx(margins.margeff_se[2], rel=1e-4)


@pytest.mark.parametrize("errors", ["classic", "robust", "hc3", "cluster:firm"])
def test_frequency_weights_are_copies(errors):
    table, line = make_table("logistic")
    weighted = fit(f"{line} --weights w --weight-type frequency --errors {errors} --effects")
    assert f"count as {table.w.sum()}" in mlfit(f"{line} --weights w --weight-type frequency").stdout
    table.loc[table.index.repeat(table.w)].to_csv("t.csv", index=False)
    copied = fit(f"{line} --errors {errors} --effects")
    for key in ("std_error", "statistics", "terms", "effects"):
        assert numbers_in(weighted[key]) == pytest.approx(numbers_in(copied[key]), rel=1e-5)


def test_precision_and_sampling_weights_have_no_scale():
    table, line = make_table("linear")
    table["w"] *= 1000
    table.to_csv("t.csv", index=False)
    model = smf.wls(FORMULA, table, weights=table.w)
    precision = fit(f"{line} --weights w --weight-type precision")
    assert errors_of(precision) == pytest.approx(model.fit().bse.to_numpy()[ORDER])
    assert precision["statistics"]["log_likelihood"] == pytest.approx(model.fit().llf)
    sampling = fit(f"{line} --weights w --weight-type sampling")
    assert errors_of(sampling) == pytest.approx(model.fit(cov_type="HC1").bse.to_numpy()[ORDER])
    assert (sampling["errors"], sampling["statistics"]["aic"]) == ("robust", None)


def test_few_clusters():
    table, line = make_table("linear")
    table["firm"] %= 2
    table.to_csv("t.csv", index=False)
    result = fit(f"{line} --errors cluster:firm")
    assert "only 2 clusters" in notes(result, "few-clusters")[0]["message"]
    assert result["terms"]["g"]["p_value"] is result["statistics"]["f"] is None


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--cluster firm", "--errors cluster:firm"),
        ("--errors cluster:frm", "'firm'"),
        ("--errors cluster", "one or two columns"),
        ("--errors robust --l2 1", "penalised"),
        ("--weights w --weight-type sampling --errors classic", "robust"),
        ("--weights w --weight-type precision", "variance follows from its mean"),
        ("--firth --link probit", "logit"),
    ],
)
def test_errors_that_cannot_apply(options, complaint):
    assert complaint in refusal(f"{make_table('logistic')[1]} {options}", status=2)


@pytest.mark.parametrize("task", ["logistic", "glm"])
def test_average_effects(tiny_pieces, task):
    table, line = make_table(task)
    expected, effects = reference(task, table).fit(disp=0), fit(f"{line} --effects")["effects"]
    margins = expected.get_margeff()
    assert (effects["b"]["estimate"], effects["b"]["std_error"]) == pytest.approx(
        (margins.margeff[3], margins.margeff_se[3]), rel=1e-5
    )

    def change(theta):
        mean = special.expit if task == "logistic" else np.exp
        rest = theta[0] + theta[3] * table.a + theta[4] * table.b
        return (mean(rest + theta[1]) - mean(rest)).mean()

    gradient = optimize.approx_fprime(expected.params.to_numpy(), change)
    assert effects["g=q"]["estimate"] == pytest.approx(change(expected.params.to_numpy()))
    assert effects["g=q"]["std_error"] == pytest.approx(np.sqrt(gradient @ expected.cov_params() @ gradient), rel=1e-4)


def test_an_effect_goes_through_every_term():
    table, line = make_table("linear")
    result = fit(f"{line} --degree 2 --effects")
    theta = result["theta"]
    slope = theta["a"] + 2 * theta["a^2"] * table.a.mean() + theta["a*b"] * table.b.mean()
    assert result["effects"]["a"]["estimate"] == pytest.approx(slope)


def bounds(line):
    return np.array([[float(row[key] or "nan") for key in ("lower", "upper")] for row in mlfit(line).rows])


def test_intervals():
    table, line = make_table("linear")
    mlfit(f"{line} --save m.json")
    expected = reference("linear", table).fit().get_prediction(table)
    assert bounds("predict m.json t.csv --interval confidence") == pytest.approx(expected.conf_int())
    assert bounds("predict m.json t.csv --interval prediction --level 0.8") == pytest.approx(
        expected.conf_int(True, 0.2)
    )
    write("p.csv", "a,b,g\n1,50,p\n,50,p\n1,50,new\n")
    assert np.isnan(bounds("predict m.json p.csv --interval confidence")[:, 0]).tolist() == [False, True, True]
    mlfit(f"{line} --l2 1 --save m.json")
    assert "standard errors" in refusal("predict m.json t.csv --interval confidence", status=2)


def test_intervals_of_a_probability():
    table, line = make_table("logistic")
    mlfit(f"{line} --save m.json")
    expected = smf.glm(FORMULA, table, family=sm.families.Binomial()).fit().get_prediction(table).conf_int()
    assert bounds("predict m.json t.csv --interval confidence") == pytest.approx(expected, rel=1e-5)
    assert "least squares" in refusal("predict m.json t.csv --interval prediction", status=2)


@pytest.mark.parametrize("method", ["auto", "BFGS"])
def test_firths_fit_of_separated_classes(method):
    x = np.random.default_rng(0).standard_normal((30, 2))
    y = (x[:, 0] + x[:, 1] / 2 > 0).astype(int)
    write_table("t.csv", a=x[:, 0], b=x[:, 1], y=y)
    assert "--firth" in refusal("fit-logistic t.csv", status=3)
    design = sm.add_constant(x)

    def information(theta):
        return design.T * stats.logistic.pdf(design @ theta) @ design

    def cost(theta):
        return np.logaddexp(0, (1 - 2 * y) * (design @ theta)).sum() - np.linalg.slogdet(information(theta))[1] / 2

    expected = optimize.minimize(cost, np.zeros(3), method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-14}).x
    result = fit(f"fit-logistic t.csv --firth --method {method} --tol 1e-13")
    assert theta_of(result) == pytest.approx(expected, rel=1e-4)
    assert errors_of(result) == pytest.approx(np.sqrt(np.linalg.inv(information(expected)).diagonal()), rel=1e-4)
    assert result["train"]["log_loss"] == pytest.approx(
        np.logaddexp(0, (1 - 2 * y) * (design @ expected)).mean(), rel=1e-4
    )


@pytest.fixture
def two_models():
    x = np.arange(30.0)
    write_table("t.csv", **{"=a|b_%": x % 7, "x": x**0.5, "y": x % 7 + x % 3})
    first = fit("fit-linear t.csv --features 1 --save short.json")
    mlfit("fit-linear t.csv --save long.json")
    return f"{first['theta']['=a|b_%']:.4g}", f"{first['std_error']['=a|b_%']:.4g}"


def test_models_side_by_side(two_models):
    theta, error = two_models
    lines = mlfit("show short.json long.json").stdout.splitlines()
    row = next(at for at, line in enumerate(lines) if line.startswith("=a|b_%"))
    assert (lines[0].split(), lines[row].split()[1], lines[row + 1].split()[0]) == (
        ["short", "long"],
        f"{theta}***",
        f"({error})",
    )


def test_a_table_names_the_reference_levels():
    line = f"fit-linear {PENGUINS} --target body_mass_g --features species"
    for name, options in {"a": "", "b": "--reference species=Gentoo", "c": "--l2 1"}.items():
        mlfit(f"{line} {options} --save {name}.json")
    assert "| reference species | Adelie | Gentoo |  |" in mlfit("show a.json b.json c.json --as markdown").stdout


def test_effects_follow_the_coefficients_and_say_why_they_have_no_errors():
    formula = "'body_mass_g ~ flipper_length_mm + island + log(bill_depth_mm) + bill_length_mm'"
    result = fit(f"fit-glm {PENGUINS} --family gamma --formula {formula} --absorb year --effects")
    assert list(result["effects"]) == [name.removeprefix("log(").removesuffix(")") for name in result["theta"]]
    assert "absorbed effects" in notes(result, "no-inference")[0]["message"]


@pytest.mark.parametrize(
    ("form", "row"),
    [
        ("markdown", r"| =a\|b\_% | {theta}\*\*\* |"),
        ("latex", r"=a\textbar{{}}b\_\% & {theta}$^{{***}}$ &"),
        ("csv", "'=a|b_% std error,{error},"),
    ],
)
def test_names_stay_text_in_every_form(two_models, form, row):
    assert (
        row.format(theta=two_models[0], error=two_models[1]) in mlfit(f"show short.json long.json --as {form}").stdout
    )


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ("--formula 'y ~ a + age + I(age^2)' --absorb person,year", ["a"]),
        ("--formula 'y ~ a:factor(year)' --absorb year", ["a"]),
        ("--formula 'y ~ a + age + born + year'", ["a"]),
        ("--formula 'y ~ a + g*h'", ["a"]),
        ("--formula 'y ~ a + age' --offset age", ["a"]),
    ],
)
def test_no_effect_is_given_where_it_is_arbitrary(options, given):
    random, (person, year) = np.random.default_rng(0), np.divmod(np.arange(200), 5)
    born, g = random.integers(-40, -20, 40)[person], random.choice(["p", "q", "r"], 200)
    h = np.where(g == "r", "s", random.choice(["s", "t"], 200))
    a, y = random.standard_normal((2, 200))
    write_table("t.csv", person=person, year=year, born=born, age=year - born, g=g, h=h, a=a, y=y)
    result = fit(f"fit-linear t.csv {options} --effects")
    assert list(result["effects"]) == given
    assert notes(result, "no-effect")


def test_clustered_errors_that_are_only_rounding():
    random, firm = np.random.default_rng(0), np.arange(200) % 10
    write_table("t.csv", firm=firm, a=np.arange(200) // 10 - 9.5, y=random.standard_normal(200))
    result = fit("fit-linear t.csv --formula 'y ~ factor(firm)' --errors cluster:firm")
    assert result["p_value"] is None
    result = fit("fit-linear t.csv --formula 'y ~ a + factor(firm)' --errors cluster:firm")
    assert [name for name, p in result["p_value"].items() if p is not None] == ["a"]
    assert "twice" in refusal("fit-linear t.csv --errors cluster:firm,Firm", status=2)


def firths_optimum(x, y, start):
    design = sm.add_constant(x)

    def cost(theta):
        information = design.T * stats.logistic.pdf(design @ theta) @ design
        return np.logaddexp(0, (1 - 2 * y) * (design @ theta)).sum() - np.linalg.slogdet(information)[1] / 2

    return optimize.minimize(cost, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12})


def test_firths_fit_takes_the_better_of_two_maxima():
    random = np.random.default_rng(0)
    x = random.standard_normal(600)
    y = (random.logistic(size=600) < x / 2).astype(int)
    x[y.argmin()] = -300
    write_table("t.csv", x=x, y=y)
    near_zero, best = (firths_optimum(x, y, start) for start in ([0, 0.001], [0, 0.5]))
    assert best.fun < near_zero.fun - 1
    assert theta_of(fit("fit-logistic t.csv --firth")) == pytest.approx(best.x, rel=1e-4)


def test_firths_fit_where_leverages_underflow():
    x = np.arange(2000) - 999.5
    write_table("t.csv", x=x, y=(x > 0).astype(int))
    expected = firths_optimum(x, (x > 0).astype(int), [0.1, 1]).x
    assert theta_of(fit("fit-logistic t.csv --firth")) == pytest.approx(expected, abs=1e-4)


def test_an_odds_ratio_near_one_keeps_its_digits():
    random = np.random.default_rng(0)
    dollars = random.normal(0, 1e5, 300)
    write_table("t.csv", dollars=dollars, y=(random.logistic(size=300) < dollars / 1e5).astype(int))
    *_, ratio, low, _, high = next(
        line for line in mlfit("fit-logistic t.csv").stdout.splitlines() if "dollars" in line
    ).split()
    assert 1 < float(low) < float(ratio) < float(high)
