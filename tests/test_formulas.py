"""--formula, --reference, --where and --date-format, against formulaic and against columns made by hand."""

import json
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from support import fit, mlfit, notes, refusal, write, write_table

ROWS = 300


@pytest.fixture(autouse=True)
def table(in_an_empty_folder):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "a": random.choice(["p", "q", "r"], ROWS),
            "b": random.choice(["no", "yes"], ROWS),
            "k": random.integers(1, 4, ROWS),
            "x": random.normal(size=ROWS).round(3),
            "z": random.uniform(1, 5, ROWS).round(3),
            "y": random.uniform(1, 9, ROWS).round(3),
        }
    )
    table.to_csv("t.csv", index=False)
    return table


def linear(formula, options="", file="t.csv"):
    return fit(f"fit-linear {file} --formula {shlex.quote(formula)} {options}")


def refused(formula, options="", status=2, file="t.csv"):
    return refusal(f"fit-linear {file} --formula {shlex.quote(formula)} {options}", status)


def least_squares(y, *columns):
    x = np.column_stack([np.ones(len(y)), *columns]).astype(float)
    return np.linalg.lstsq(x, np.asarray(y, float))[0]


def theta(result):
    return list(result["theta"].values())


def predictions(rows, model="m.json"):
    write("new.csv", rows)
    return [float(row["prediction"]) for row in mlfit(f"predict {model} new.csv").rows]


FACTORS = {"a", "b", "C(k)", "C(x > 0)"}
variables = st.sampled_from([*sorted(FACTORS), "x", "z", "log(z)", "I(x * z)"])
sums = st.recursive(
    variables,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("++:*/-"), inner) | st.builds("({})^2".format, inner)
    ),
    max_leaves=5,
)


def codes_like_formulaic(terms):
    """R takes a term's margin as present if any earlier term holds it, even one with another number in it.
    Formulaic looks at what is really spanned, so the two are compared only where that is the same."""
    return not any(
        margin <= earlier and (earlier - margin - FACTORS or margin - FACTORS) and margin not in terms
        for at, term in enumerate(terms)
        for margin in filter(None, (term - {factor} for factor in term & FACTORS))
        for earlier in terms[:at]
    )


@settings(max_examples=120)
@given(first=sums, second=sums, operator=st.sampled_from("+*:"))
def test_random_formulas_span_what_formulaic_does(table, first, second, operator):
    formula = f"y ~ {first} {operator} {second}"
    try:
        parsed = formulaic.Formula(formula.replace("^", "**"))
    except TypeError:  # it cannot nest within a sum that has no terms left
        assume(False)
    terms = [{factor.expr for factor in term.factors} for term in parsed.rhs][1:]
    assume(codes_like_formulaic(terms))
    y, x = (matrix.to_numpy(float) for matrix in parsed.get_model_matrix(table))
    solution, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-9)
    result = linear(formula)
    assert result["cost"] == pytest.approx(np.mean((y - x @ solution) ** 2) / 2, rel=1e-8)
    assert result["statistics"]["df_residual"] == ROWS - rank


# The columns of R's model.matrix, in its order.
@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("a*b", "a=q a=r b=yes a=q*b=yes a=r*b=yes"),
        ("b:x + z", "z b=no*x b=yes*x"),
        ("x + x:b", "x x*b=yes"),
        ("b/a", "b=yes b=no*a=q b=yes*a=q b=no*a=r b=yes*a=r"),
        ("0 + x + b + a", "x b=no b=yes a=q a=r"),
        ("b:z + b:a - 1", "b=no*z b=yes*z b=no*a=q b=yes*a=q b=no*a=r b=yes*a=r"),
        ("x:z^2 + I(-x^2)", "-x^2 x*z"),
        ("(x + z + k)^2 - x:k", "x z k x*z z*k"),
        ("I(x > 0)*z", "x>0 z (x>0)*z"),
        ("I(x > 0):z", "(x>0)=FALSE*z (x>0)=TRUE*z"),
        ("poly(x, 2):b", "x*b=no x^2*b=no x*b=yes x^2*b=yes"),
        ("b:poly(x + 1, 2)", "b=no*(x+1) b=yes*(x+1) b=no*(x+1)^2 b=yes*(x+1)^2"),
        ("x + poly(x, 2)", "x x^2"),
        (". - a - z + log(z)", "b=yes k x log(z)"),
        ("k:x + factor(k) + ns(z, df = 2)", "k=2 k=3 ns(z,2)[1] ns(z,2)[2] k*x"),
        ("1", ""),
    ],
)
def test_the_columns_of_terms(terms, names):
    assert [name for name in linear(f"y ~ {terms}")["theta"] if name != "(intercept)"] == names.split()


@pytest.mark.parametrize(
    ("expression", "compute"),
    [
        ("-x^2 + 2^-z^2", lambda t: -(t.x**2) + 2 ** -(t.z**2)),
        ("x - z - k / z / 2", lambda t: t.x - t.z - t.k / t.z / 2),
        ('x >= 0 & b == "no" | k == 1', lambda t: ((t.x >= 0) & (t.b == "no")) | (t.k == 1)),
        ("!x > 0 & z < 3", lambda t: (t.x <= 0) & (t.z < 3)),
        ("a %in% c('p', \"r\") * z", lambda t: (t.a != "q") * t.z),
        ("-x %% 0.7 + x %/% 0.7", lambda t: -t.x % 0.7 + t.x // 0.7),
        ("ifelse(x > 0, log(x), pmax(x, -1))", lambda t: np.where(t.x > 0, np.log(abs(t.x)), t.x.clip(-1))),
        ("sin(2*pi*z) + log1p(z) + log10(z) * sqrt(abs(x))", lambda t: np.sin(2 * np.pi * t.z) + np.log1p(t.z)
         + np.log10(t.z) * abs(t.x) ** 0.5),
        ("b * exp(x)", lambda t: (t.b == "yes") * np.exp(t.x)),
    ],
)  # fmt: skip
def test_expressions_have_the_precedence_of_r(table, expression, compute):
    result = linear(f"y ~ I({expression})", "--save m.json")
    assert theta(result) == pytest.approx(least_squares(table.y, compute(table)))
    assert fit("evaluate m.json t.csv")["test"]["rmse"] == pytest.approx(result["train"]["rmse"])


def test_names_with_dots_spaces_and_the_spelling_of_a_constant(table):
    write_table("n.csv", **{"x.1": table.x, "the `z`": table.z, "pi": table.k, "y (kg)": table.y})
    result = linear(r"log(`y (kg)`) ~ X.1 + log(`the \`z\``) + I(pi^2)", "--save m.json", "n.csv")
    assert list(result["theta"])[1:] == ["x.1", "log(the `z`)", "pi^2"]
    assert theta(result) == pytest.approx(least_squares(np.log(table.y), table.x, np.log(table.z), table.k**2))
    assert fit("evaluate m.json n.csv")["test"]["r2"] == pytest.approx(result["train"]["r2"])


@pytest.mark.parametrize("df", [1, 2, 3, 6])
def test_a_spline_is_natural_with_knots_at_the_quantiles(table, df):
    knots = np.quantile(table.z, np.linspace(0, 1, df + 1))
    basis = CubicSpline(knots, np.eye(df + 1)[:, 1:], bc_type="natural")
    expected = least_squares(table.y, *basis(table.z).T)
    linear(f"y ~ ns(z, {df})", "--save m.json")
    z = np.array([-3, 1.7, 3.3, 20])
    inside = z.clip(knots[0], knots[-1])
    straight = basis(inside) + (z - inside)[:, None] * basis(inside, 1)
    assert predictions("z\n-3\n1.7\n3.3\n20\n") == pytest.approx(expected[0] + straight @ expected[1:])


def test_a_spline_has_the_coefficients_of_r():
    x = np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, 5, 8, 13])  # the first knot ties with the lower end
    write_table("s.csv", x=x, y=np.sqrt(x) + np.arange(12) % 3)
    assert theta(linear("y ~ ns(x, 3)", file="s.csv")) == pytest.approx(
        [0.9736456582, 1.6327830061, 4.1829790935, 4.0979969381]
    )


def test_a_computed_target_is_measured_on_its_own_scale(table):
    table[:200].to_csv("train.csv", index=False)
    table[200:].to_csv("test.csv", index=False)
    result = linear("log(y / k) ~ x + k", "--test test.csv --save m.json", "train.csv")
    target, fitted = np.log(table.y / table.k), np.column_stack([np.ones(ROWS), table.x, table.k]) @ theta(result)
    rmse = np.sqrt(np.mean((target - fitted)[200:] ** 2))
    assert result["target"] == "log(y/k)"
    assert result["test"]["rmse"] == pytest.approx(rmse) == fit("evaluate m.json test.csv")["test"]["rmse"]
    assert predictions(f"x,k\n{table.x[0]},{table.k[0]}\n") == pytest.approx([fitted[0]])
    write("bad.csv", "x,k,y\n1,1,1\n1,1,0\n")
    assert "line 3: log(y/k) is not a finite number" in refusal("evaluate m.json bad.csv")
    assert len(mlfit("predict m.json bad.csv --ignore-target").rows) == 2


def test_a_test_can_be_the_target_of_a_logistic_fit():
    by_formula = fit("""fit-logistic t.csv --formula 'I(b == "yes") ~ x + a'""")
    assert by_formula["theta"] == pytest.approx(fit("fit-logistic t.csv --target b --features x,a")["theta"])


def test_only_gaps_in_the_columns_used_drop_rows(table):
    table = table.astype({"k": object})
    table.loc[:9, "z"], table.loc[10:14, "x"], table.loc[15:16, "b"], table.loc[20, "k"] = None, None, "NA", "oops"
    table.to_csv("t.csv", index=False)
    assert linear("y ~ log(z) + b")["train"]["rows"] == ROWS - 10
    assert linear("y ~ . - z - k")["train"]["rows"] == ROWS - 5
    assert linear('I(y - x) ~ I(b == "no")')["train"]["rows"] == ROWS - 7
    filled = linear("y ~ log(z) + is.na(z)", "--missing mean")
    assert theta(filled) == pytest.approx(
        least_squares(table.y, np.log(table.z.fillna(table.z.mean())), table.z.isna())
    )


def test_a_gap_in_a_factor_of_numbers_is_no_level(table):
    table.assign(k=["NA", "", *table.k[2:]]).to_csv("t.csv", index=False)
    assert theta(linear("y ~ factor(k)")) == pytest.approx(
        least_squares(table.y[2:], table.k[2:] == 2, table.k[2:] == 3)
    )
    assert list(linear("y ~ factor(k)", "--missing mean")["theta"]) == ["(intercept)", "k=2", "k=3"]


def test_new_rows_have_their_gaps_filled_before_the_terms_apply(table):
    linear('y ~ log(z)*x + I(b == "no")', "--save m.json")
    gap, mean, neither, no, yes = predictions(f"z,x,b\n,1,no\n{table.z.mean()},1,no\n2,1,\n2,1,no\n2,1,yes\n")
    assert gap == pytest.approx(mean)
    assert neither == pytest.approx(yes + (no - yes) * (table.b == "no").mean())


@pytest.mark.parametrize("options", ["", "--reference a=r --reference b=yes", "--l2 3"])
@pytest.mark.parametrize("terms", ["a*b*x", "a:b", "a/b + a:ns(x, 2)"])
def test_an_unseen_level_is_the_average_of_the_levels(table, terms, options):
    linear(f"y ~ {terms}", f"--save m.json {options}")
    *seen, unseen = predictions("a,b,x\np,yes,2\nq,yes,2\nr,yes,2\nnew,yes,2\n")
    assert unseen == pytest.approx(table.a.value_counts(normalize=True).sort_index() @ seen)


def test_an_unseen_pair(table):
    table[(table.a != "r") | (table.b != "yes")].to_csv("t.csv", index=False)
    its = linear("y ~ a*b", "--save m.json")["theta"]
    assert "a=r*b=yes" not in its
    assert predictions("a,b\nr,yes\n") == pytest.approx([its["(intercept)"] + its["a=r"] + its["b=yes"]])
    assert "1 row had a combination of levels in a*b" in mlfit("predict m.json new.csv").stderr
    linear("y ~ 0 + a:b", "--save m.json")
    *seen, pair, neither = predictions("a,b\np,no\np,yes\nq,no\nq,yes\nr,no\nr,yes\nnew,new\n")
    assert min(seen) < pair == pytest.approx(neither)


def test_many_levels_give_only_the_pairs_that_occur():
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(3000), 2)
    write_table("u.csv", user=users, item=(7 * users) % 2000, y=random.normal(size=6000))
    assert len(linear("y ~ factor(user):factor(item)", "--l2 1", "u.csv")["theta"]) == 3001


def test_the_options_and_a_formula_build_the_same_terms():
    by_options = fit("fit-linear t.csv --features x,k,a --categorical k --degree 3 --reference k=2 --reference a=q")
    by_formula = linear("y ~ poly(x, 3) + factor(k) + a", "--reference 'factor(k)=2' --reference a=q")
    assert by_formula["theta"] == pytest.approx(by_options["theta"])
    assert {"k=1", "k=3", "a=p", "a=r"} < by_options["theta"].keys()
    assert by_formula["terms"]["poly(x,3)"]["df"] == 3


def test_each_fold_learns_its_own_knots(table):
    table.assign(order=range(ROWS), z=table.z * np.linspace(1, 3, ROWS)).to_csv("t.csv", index=False)
    lines, errors = Path("t.csv").read_text().splitlines(keepends=True), []
    for end in (101, 201):
        write("train.csv", "".join(lines[:end]))
        write("test.csv", "".join(lines[:1] + lines[end : end + 100]))
        errors.append(linear("y ~ ns(z, 4)*b", "--test test.csv", "train.csv")["test"]["rmse"])
    crossed = linear("y ~ ns(z, 4)*b", "--cv 2 --order order")["cv"]
    assert crossed["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))


@pytest.mark.parametrize("options", ["--memory 300M", "--cluster local --threads 2"])
def test_pieces_and_workers_give_the_same_fit(options, request):
    formula, where = "log(y) ~ ns(z, 3)*a + factor(k %/% 2):b + I(x > 0)", "--where 'z > 1.5'"
    whole = linear(formula, where)["theta"]
    request.getfixturevalue("tiny_pieces")
    assert linear(formula, f"{where} {options}")["theta"] == pytest.approx(whole, abs=1e-9)


def test_compare_takes_a_formula():
    runs = fit("compare t.csv --formula 'log(y) ~ a*x' --where 'k > 1' --methods newton,BFGS")["runs"]
    assert [run["cost"] for run in runs] == pytest.approx([linear("log(y) ~ a*x", "--where 'k > 1'")["cost"]] * 2)


def test_effects_go_through_every_term(table):
    result = linear("y ~ b*log(z) + I(x > 0) + k + factor(k):z", "--effects")
    assert set(result["effects"]) == {"z", "b=yes"}
    its = result["theta"]
    slopes = (its["log(z)"] + its["b=yes*log(z)"] * (table.b == "yes")) / table.z + [its[f"k={k}*z"] for k in table.k]
    assert result["effects"]["z"]["estimate"] == pytest.approx(slopes.mean())
    assert result["effects"]["b=yes"]["estimate"] == pytest.approx(
        its["b=yes"] + its["b=yes*log(z)"] * np.log(table.z).mean()
    )


def test_one_number_is_drawn_through_its_terms():
    linear("log(y) ~ ns(log(z), 3)", "--plot fit.svg")
    assert "Data and fit" in Path("fit.svg").read_text()


def test_a_dot_leaves_out_what_a_plain_fit_does(table):
    dates = pd.date_range("2024-01-01", periods=ROWS).strftime("%Y-%m-%d")
    table[["x", "y"]].assign(id=range(ROWS), name=[f"n{row}" for row in range(ROWS)], sold=dates).to_csv(
        "t.csv", index=False
    )
    plain = fit("fit-linear t.csv --target y")
    assert linear("y ~ .")["notes"] == plain["notes"]
    (advice,) = [note["message"] for note in notes(plain, "left-out") if "dates" in note["message"]]
    advised = fit(f"fit-linear t.csv {advice[advice.index('--formula') : -1]}")
    assert list(advised["theta"])[:4] == ["(intercept)", "x", "days(sold)", "month(sold)=2"]


def test_where_keeps_rows_of_training_and_test_files(table):
    table.loc[0, "x"], table.loc[1, "y"], table.loc[1, "b"] = None, 0, "yes"
    table.loc[2:40, "b"] = table.b[2:41].str.upper()
    table.to_csv("t.csv", index=False)
    kept = table[(table.x >= -0.5) & (table.b.str.lower() == "no")]
    result = linear("log(y) ~ z", """--where 'x >= -0.5 & b == "no"' --test t.csv""")
    assert theta(result) == pytest.approx(least_squares(np.log(kept.y), kept.z))
    assert result["train"]["rows"] == result["test"]["rows"] == len(kept)
    assert f"kept {len(kept)} of {ROWS} rows" in notes(result, "where")[0]["message"]


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        ("n != 1", "bcd"),
        ("n > 2 | flag", "ade"),
        ("!is.na(n) & !flag", "bc"),
        ("!(n %in% c(1, 2))", "cde"),
        ("word != 'one'", "bd"),
        ("is.na(word)", "ce"),
        ("word == other", "ad"),
        ("code != 'EU'", "acde"),
        ("code == 'aa'", "d"),
        ("zip == '007'", "ab"),
        ("day >= '2024-02-01' & year(day) < 2025", "bc"),
        ("day == 'Jan 13, 2024'", "a"),
    ],
)
def test_where_on_gaps_text_and_dates(test, rows):
    write(
        "w.csv",
        "n,flag,word,other,code,zip,day,y\n1,TRUE,one,One,NA,007,13/01/2024,1\n2,FALSE,two,x,EU,007,01/02/2024,2\n"
        "1.5,false,,x,Aa,7,02/03/2024,4\n3,,four,four,aa,8,,8\n,TRUE,NA,x,AS,9,01/01/2025,16\n",
    )
    result = fit(f"fit-linear w.csv --drop n,flag,word,other,code,zip,day --where {shlex.quote(test)}")
    assert result["train"]["rows"] == len(rows)
    assert theta(result) == pytest.approx([np.mean([2 ** "abcde".index(row) for row in rows])])


@pytest.mark.parametrize(
    ("written", "option"), [("%Y-%m-%dT%H:%M+02:00", ""), ("%m/%d/%Y %I:%M %p", ""), ("%d%m%Y%H%M", "%d%m%Y%H%M")]
)
def test_the_parts_of_a_date(written, option):
    random = np.random.default_rng(0)
    moments = [datetime(1968, 1, 1) + timedelta(minutes=30 * step) for step in random.integers(0, 10**5, ROWS).tolist()]
    y, days = random.normal(size=ROWS), [(it - datetime(1970, 1, 1)) / timedelta(days=1) for it in moments]
    write_table("d.csv", d=[*(it.strftime(written) for it in moments), ""], y=[*y, 0])
    parts = {"year": [it.year for it in moments], "month": [it.month for it in moments], "days": days}
    write_table("p.csv", **parts, weekday=[it.isoweekday() for it in moments], hour=[it.hour for it in moments], y=y)
    options = f"--save m.json --reference 'month(d)=7' {option and '--date-format'} {option}"
    result = linear("y ~ year(d) + month(d) + days(d) + weekday(d) + hour(d)", options, "d.csv")
    expected = fit("fit-linear p.csv --categorical month,weekday,hour --reference month=7")
    assert {name.replace("(d)", ""): its for name, its in result["theta"].items()} == pytest.approx(expected["theta"])
    fitted = predictions(Path("d.csv").read_text())
    assert np.sqrt(np.mean((fitted[:-1] - y) ** 2)) == pytest.approx(expected["train"]["rmse"])
    assert fitted[-1] == pytest.approx(y.mean(), abs=abs(result["theta"]["year(d)"]))  # the mean date has a whole year


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + zz", "character 9 of y ~ x + >>zz<<: there is no column 'zz'. Did you mean 'z'?"),
        ("y ~ sqr(z)", "Did you mean 'sqrt'?"),
        ("y ~ log(z", "never closed"),
        ("y ~ `z", "never closed"),
        ("y ~ x +", "is missing here"),
        ("y ~ x z", "backticks"),
        ("x + z", "y ~ x"),
        ("y ~ x ~ z", "~ has no meaning"),
        ("y ~ x > 1", "I()"),
        ("y ~ x | a", "--absorb"),
        ("y ~ 2*x", "1 or 0"),
        ("y ~ x^z", "whole number"),
        ("y ~ ns(x)", "df must be"),
        ("y ~ log(z, 2)", "takes 1 argument"),
        ("y ~ log(poly(z, 2))", "cannot be part of an expression"),
        ("y ~ offset(z)", "--offset"),
        ("y ~ I(a < 'q')", "text has no order"),
        ("y ~ I(1 < x < 2)", "do not chain"),
        ("y ~ x:log(y)", "the target cannot"),
        ("y ~ I(__import__('os').getcwd())", "not expected"),
        ("y ~ I(eval('1'))", "no function 'eval'"),
        ("y ~ " + "(" * 5000 + "x", "limit of 100 deep"),
        ("y ~ I(x" + "+x" * 5000 + ")", "limit of 100 deep"),
        ("y ~ x" + "+x" * 50_000, "limit of 100000 characters"),
        ("y ~ (" + "+".join(f"I(x^{power})" for power in range(60)) + ")^5", "20000 interactions"),
        ("y ~ " + ":".join(f"I(x^{power})" for power in range(9)), "over 8 variables"),
        ("y ~ ns(x, 100):ns(z, 100):poly(k, 3)", "20000 products"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_a_formula_is_a_usage_error(formula, message):
    assert message in refused(formula)


def test_long_and_deep_formulas_within_the_limits():
    assert len(linear("y ~ x" + " + z" * 10_000)["theta"]) == 3
    linear("y ~ I(x" + "+x" * 95 + ") + " + "abs(" * 95 + "z" + ")" * 95, "--save m.json")
    assert len(predictions("x,z\n1,1\n")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--where 'b = \"no\"'", "write == for '='"),
        ("--where 'x > 0 and z > 0'", "write & for 'and'"),
        ("--where 'x + 1'", "not a test"),
        ("--where 'b == no'", "no column 'no'"),
        ("--reference a=s", "no training row has the level 's'"),
        ("--reference k=1", "--categorical"),
        ("--reference y=1", "is the target"),
        ("--date-format %d/%m/%Y", "there are none"),
        ("--formula 'y ~ x + z' --drop z", "both name 'z'"),
        ("--formula 'y ~ x' --categorical k", "does not use"),
    ],
)
def test_options_that_cannot_apply(options, message):
    assert message in refusal(f"fit-linear t.csv {options}", 2)


def test_rows_are_kept_whose_gaps_the_formula_handles():
    random = np.random.default_rng(0)
    x, y, is_gap = *random.standard_normal((2, 40)), np.arange(40) % 4 == 0
    pd.DataFrame({"x": np.where(is_gap, np.nan, x), "y": y}).to_csv("g.csv", index=False)
    pd.DataFrame({"x": np.where(is_gap, 0, x), "gap": 1 * is_gap, "y": y}).to_csv("p.csv", index=False)
    result, expected = (
        fit("fit-linear g.csv --formula 'y ~ ifelse(is.na(x), 0, x) + is.na(x)'"),
        fit("fit-linear p.csv"),
    )
    for key in ("theta", "std_error"):
        assert list(result[key].values()) == pytest.approx(list(expected[key].values()))
    assert not fit("fit-linear g.csv --formula 'y ~ is.na(x)' --effects")["effects"]
    for other in ("x", "exp(x)", "I(x %in% c(1, 2))"):
        assert fit(f"fit-linear g.csv --formula 'y ~ {other} + is.na(x)'")["train"]["rows"] == 30


def test_a_reference_with_a_penalty_is_refused_before_any_file_is_read():
    assert "every level" in refusal("fit-linear absent.csv --reference a=q --l2 1", 2)


@pytest.mark.parametrize("option", ["--formula 'y ~ x'", "--where 'x > 1'", "--reference a=b"])
def test_libsvm_has_no_columns(option):
    write("s.svm", "1 1:2\n2 1:3 2:1\n")
    assert "LIBSVM has no columns" in refusal(f"fit-linear s.svm {option}", 2)


def test_data_that_a_formula_cannot_take(table):
    line = table.index[table.x < 0][0] + 2
    assert f"line {line}: sqrt(x) is not a finite number, as x is -" in refused("y ~ a:sqrt(x)", status=1)
    assert "line 2, column 'a'" in refused("y ~ log(a)", status=1)
    assert "cannot be read as a date" in refused("y ~ month(a)", status=1)
    assert "too few different values" in refused("y ~ ns(I(z > 4.9), 3)", status=1)
    assert "none of its 300 rows" in refused("y ~ x", "--where 'z > 9'", status=1)


@pytest.mark.parametrize("text", ["open('made', 'w')", "log(", "log(other)", "(" * 200 + "z", "'z'", "factor(z)"])
def test_an_expression_in_a_saved_model_is_checked(text):
    linear("y ~ log(z)", "--save m.json")
    model = json.loads(Path("m.json").read_text())
    model["terms"][0]["expression"]["text"] = text
    write("m.json", json.dumps(model))
    assert "damaged" in refusal("predict m.json t.csv")
    assert not Path("made").exists()
