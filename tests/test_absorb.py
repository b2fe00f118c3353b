"""Absorbed effects give the fit that their indicators would."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import fit, mlfit, notes, numbers_in, refusal, write

COMMANDS = {
    "linear": "fit-linear t.csv",
    "poisson": "fit-glm t.csv --family poisson",
    "gamma": "fit-glm t.csv --family gamma",
    "negative-binomial": "fit-glm t.csv --family negative-binomial",
    "probit": "fit-logistic t.csv --link probit",
}


def make_panel(seed, family="linear", rows=600, worker=None, firm=None):
    random = np.random.default_rng(seed)
    worker = np.arange(rows) % 15 if worker is None else worker
    firm = random.integers(6, size=len(worker)) if firm is None else firm
    rows, effects = (
        len(worker),
        random.normal(0, 0.4, worker.max() + 1)[worker] + random.normal(0, 0.3, firm.max() + 1)[firm],
    )
    a, b, kind = random.standard_normal(rows) + effects, random.normal(1e6, 1, rows), random.choice(["p", "q"], rows)
    z = a / 3 - (b - 1e6) / 5 + (kind == "q") / 4 + effects
    y = {
        "linear": z + random.standard_normal(rows),
        "gamma": random.gamma(2, np.exp(z)),
        "probit": (z + random.standard_normal(rows) > 0).astype(int),
    }.get(family, random.poisson(np.exp(z + 1) * random.gamma(3, 1 / 3, rows)))
    columns = {"worker": worker, "firm": [f"f{code}" for code in firm], "year": random.integers(2001, 2004, rows)}
    table = pd.DataFrame({**columns, "a": a, "b": b, "kind": kind, "y": y})
    table.to_csv("t.csv", index=False)
    return table


def predictions(name):
    return [float(list(row.values())[-1]) for row in mlfit(f"predict {name} t.csv").rows]


@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(list(COMMANDS)),
    factors=st.sampled_from(["worker", "worker,firm", "firm,year,worker"]),
    errors=st.sampled_from(["classic", "robust"]),
)
def test_the_same_fit_as_with_indicators(tiny_pieces, seed, family, factors, errors):
    make_panel(seed, family)
    line = f"{COMMANDS[family]} --features a,b,kind --errors {errors}"
    absorbed, spelled = (
        fit(f"{line} --absorb {factors} --save a.json"),
        fit(f"{line} --categorical {factors} --save b.json"),
    )
    assert list(absorbed["theta"]) == ["a", "b", "kind=q"]
    for key in ("theta", "std_error"):
        assert absorbed[key] == pytest.approx({name: spelled[key][name] for name in absorbed[key]}, rel=1e-4, abs=1e-7)
    alike = [
        {key: value for key, value in numbers_in(its["statistics"]).items() if key[0][0] not in "fw"}
        for its in (absorbed, spelled)
    ]
    assert alike[0] == pytest.approx(alike[1], rel=1e-5)  # but for the F test and the R2 within levels
    assert predictions("a.json") == pytest.approx(predictions("b.json"), rel=1e-4, abs=1e-6)


def test_clusters_do_not_count_the_levels_within_them():
    table = make_panel(0)
    table["b"] -= 1e6
    options = {"groups": table.worker, "use_correction": False}
    expected = smf.ols("y ~ a + b + C(worker) + firm", table).fit(cov_type="cluster", cov_kwds=options)
    within = smf.ols("y ~ C(worker) + firm", table).fit()
    result = fit("fit-linear t.csv --features a,b --absorb worker,firm --errors cluster:worker")
    assert result["std_error"]["a"] == pytest.approx(expected.bse["a"] * np.sqrt(15 / 14 * 599 / (600 - 2 - 6)))
    assert result["statistics"]["within_r2"] == pytest.approx(1 - expected.ssr / within.ssr)


@pytest.mark.parametrize("sets", [1, 3])
def test_poorly_connected_and_disconnected_levels(sets):
    """Each worker links one firm to the next, but for where the chain is cut."""
    worker = np.arange(240).repeat(4)
    make_panel(0, worker=worker, firm=worker + np.arange(len(worker)) % 2 + worker // (240 // sets))
    absorbed = fit("fit-linear t.csv --features a,b --absorb worker,firm")
    spelled = fit("fit-linear t.csv --features a,b --categorical worker,firm")
    assert absorbed["statistics"]["df_residual"] == spelled["statistics"]["df_residual"] == 960 - 2 - 480
    assert (absorbed["cost"], absorbed["std_error"]["a"]) == pytest.approx(
        (spelled["cost"], spelled["std_error"]["a"]), rel=1e-9
    )
    assert len(notes(absorbed, "disconnected")) == (sets > 1)


def test_columns_that_the_effects_absorb():
    table = make_panel(0)
    plain = fit("fit-linear t.csv --features a,b --absorb worker,year")
    table = table.assign(age=table.year - 3 * table.worker, mix=table.a + table.worker / 7)
    table.to_csv("t.csv", index=False)
    result = fit("fit-linear t.csv --target y --features a,b,age,mix --absorb worker,year")
    assert result["theta"] == pytest.approx(plain["theta"] | {"age": 0, "mix": 0})
    assert numbers_in(result["std_error"]) == pytest.approx(numbers_in(plain["std_error"]))
    assert notes(result, "absorbed")[0]["columns"] == ["age", "mix"]
    assert "nothing to fit" in refusal("fit-linear t.csv --target y --features age --absorb worker,year", status=2)


def test_lone_rows_and_perfect_levels_are_dropped_until_none_is_left():
    table = make_panel(0, "poisson")
    line = "fit-glm t.csv --family poisson --features a --absorb worker,firm"
    clean = fit(line)
    extra = table.head(5).assign(worker=[90, 91, 91, 92, 92], firm=["f0", "new", "f1", "f2", "new"], y=[3, 1, 2, 0, 0])
    pd.concat([table, extra]).to_csv("t.csv", index=False)
    result = fit(line)
    assert "Dropped 5 rows alone in a level or in a level that" in notes(result, "dropped")[0]["message"]
    assert result["std_error"] == pytest.approx(clean["std_error"])


@pytest.mark.parametrize("family", ["linear", "gamma", "poisson", "probit"])
def test_dropped_levels_are_predicted_as_their_indicators_would_be(tiny_pieces, family):
    """Workers 91 and 92 are alone only once others have gone. For counts and classes, 93 has no events."""
    table = make_panel(0, family)
    extra = table.head(8).assign(
        worker=[90, 91, 91, 92, 92, 93, 93, 93],
        firm=["f0", "new", "f1", "new", "newer", "f2", "f3", "f4"],
        y={"poisson": [3, 1, 2, 7, 4, 0, 0, 0], "probit": [1, 1, 0, 0, 1, 0, 0, 0]}.get(family, np.arange(1, 9)),
    )
    pd.concat([table, extra]).to_csv("t.csv", index=False)
    line = f"{COMMANDS[family]} --features a,b,kind"
    assert notes(fit(f"{line} --absorb firm,worker --save a.json"), "dropped")
    mlfit(f"{line} --categorical firm,worker --save b.json")
    pd.concat([extra, extra.assign(a=extra.a + 1), table]).to_csv("t.csv", index=False)
    assert predictions("a.json")[:5] == pytest.approx(extra.y[:5].tolist())
    assert predictions("a.json") == pytest.approx(predictions("b.json"), rel=1e-4, abs=1e-5)
    assert fit("evaluate a.json t.csv")["unseen"] == 0


def test_the_likelihood_of_a_gamma_fit_is_that_of_its_density():
    """As in R's glm, the dispersion is the mean deviance."""
    table = make_panel(0, "gamma")
    statistics = fit(f"{COMMANDS['gamma']} --features a --absorb worker,firm --save m.json")["statistics"]
    dispersion = statistics["deviance"] / len(table)
    densities = stats.gamma.logpdf(table.y, 1 / dispersion, scale=dispersion * np.array(predictions("m.json")))
    assert statistics["aic"] == pytest.approx(2 * (1 + (15 + 6 - 1) + 1) - 2 * densities.sum())


@pytest.mark.parametrize("family", ["linear", "poisson"])
@pytest.mark.parametrize("options", ["--l2 40", "--l1 25", "--l1 9 --standardize --method gd", "--method BFGS"])
def test_penalties_leave_the_effects_free(family, options):
    table = make_panel(0, family)
    result = fit(f"{COMMANDS[family]} --features a,b,kind --absorb worker,firm --tol 1e-13 --save m.json {options}")
    residuals, theta = table.y - predictions("m.json"), result["theta"]["a"]
    for factor in ("worker", "firm"):
        assert residuals.groupby(table[factor]).sum().abs().max() < 1e-3
    l1 = result["l1"] * (table.a.std(ddof=0) if "standardize" in options else 1)
    assert residuals @ table.a == pytest.approx(result["l2"] * theta + l1 * np.sign(theta), abs=1e-2)


def test_folds_learn_their_own_effects():
    make_panel(0)
    line = "fit-linear t.csv --features a,b --cv 3 --holdout 0.2"
    absorbed, spelled = fit(f"{line} --absorb worker,firm"), fit(f"{line} --categorical worker,firm")
    for rows in ("cv", "test"):
        assert absorbed[rows] == pytest.approx(spelled[rows])


def test_an_unseen_level_gets_the_average_effect():
    write("t.csv", "g,x,y\nant,0,1\nant,1,3\nbee,0,11\nbee,2,15\n")
    mlfit("fit-linear t.csv --absorb g --save m.json")
    write("t.csv", "g,x\nBee,1\ncow,1\n")
    assert predictions("m.json") == pytest.approx([13, 8])
    assert "1 unseen level in g" in mlfit("predict m.json t.csv").stderr


def test_a_perfect_fit_has_no_errors():
    table = make_panel(0)
    table.assign(y=table.a / 3 + table.worker * 1.1 + table.year / 7).to_csv("t.csv", index=False)
    assert "perfect" in notes(fit("fit-linear t.csv --absorb worker,year"), "no-inference")[0]["message"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fit-linear t.csv --absorb worker --errors hc3", "leverages"),
        ("fit-linear t.csv --absorb worker --no-intercept", "constant"),
        ("fit-linear t.csv --absorb worker --features worker,a", "both name"),
        ("fit-logistic t.csv --absorb worker --target year", "one score"),
    ],
)
def test_what_cannot_be_absorbed(line, complaint):
    make_panel(0)
    assert complaint in refusal(line, status=2)


@pytest.mark.parametrize("family", ["poisson", "probit"])
def test_separation_beside_the_effects(family):
    table = make_panel(1, family)
    table["split"] = ((table.y == 0) & (table.index % 3 == 0)) + table.worker
    table.to_csv("t.csv", index=False)
    table[table.split == table.worker].to_csv("rest.csv", index=False)
    options = "--absorb worker --target y --features a"
    result = fit(f"{COMMANDS[family]} {options},split")
    assert [note["columns"] for note in notes(result, "partial-separation")] == [["split"]]
    assert not notes(result, "outlying-cell")
    assert result["p_value"]["split"] is None
    rest = fit(f"{COMMANDS[family].replace('t.csv', 'rest.csv')} {options}")
    for key in ("theta", "std_error"):
        assert result[key]["a"] == pytest.approx(rest[key]["a"], rel=1e-5)


@pytest.mark.parametrize("family", ["poisson", "probit"])
@pytest.mark.parametrize("cell", [-1e12, 1e12, -1e30])
def test_a_huge_cell_beside_the_effects(family, cell):
    """A negative one lets theta be what the other rows ask for. A positive one holds it back."""
    table = make_panel(0, family)
    table.loc[table.index[table.y == 0][0], "a"] = cell
    table.to_csv("t.csv", index=False)
    line = f"{COMMANDS[family]} --features a,kind"
    assert fit(f"{line} --absorb worker")["cost"] == pytest.approx(
        fit(f"{line} --categorical worker")["cost"], rel=1e-8
    )


def test_compare_fits_the_effects_too():
    make_panel(0)
    options = "t.csv --absorb worker --features a,b"
    (run,) = fit(f"compare {options} --methods newton")["runs"]
    assert run["theta"] == pytest.approx(fit(f"fit-linear {options}")["theta"])


def test_the_report_and_the_pictures_know_of_the_effects():
    make_panel(0)
    assert (
        "worker (15 levels)" in mlfit("fit-linear t.csv --absorb worker --features a --plot p.png --save m.json").stdout
    )
    assert "| absorbed | worker |" in mlfit("show m.json --as markdown").stdout


def test_identifiers_that_differ_in_case():
    table = make_panel(0)
    line = "fit-linear t.csv --absorb firm --features a --errors cluster:firm"
    expected = fit(line)["std_error"]
    words = table.firm.map(dict(zip(sorted({*table.firm}), ["Ash", "Elm", "Fir", "Oak", "Yew", "Box"], strict=True)))
    table.assign(firm=words.where(table.index % 2 == 0, words.str.upper())).to_csv("t.csv", index=False)
    assert fit(line)["std_error"] == pytest.approx(expected)
    table.assign(firm=table.firm.replace({"f1": "F0"})).to_csv("t.csv", index=False)
    assert "'F0' and 'f0'" in refusal(line)
    result = fit(f"{line} --categorical firm --save m.json")
    assert result["std_error"] == pytest.approx(expected)
    assert np.mean(np.square(predictions("m.json") - table.y)) == pytest.approx(result["train"]["rmse"] ** 2)


def test_rows_of_unknown_firms_are_not_one_firm():
    table, line = make_panel(0), "fit-linear t.csv --absorb firm --features a"
    table.assign(firm=table.firm.replace({"f1": "NA"})).to_csv("t.csv", index=False)
    assert fit(line)["train"]["rows"] == (table.firm != "f1").sum()
    countries = dict(zip(sorted({*table.firm}), ["AO", "BW", "NA", "ZA", "ZM", "ZW"], strict=True))
    table.assign(firm=table.firm.map(countries)).to_csv("t.csv", index=False)
    assert fit(line)["train"]["rows"] == len(table)
