"""What would mislead under default settings is withheld, refused or said."""

import numpy as np
import pytest
from support import (
    EXAMPLES,
    PENGUINS,
    fit,
    make_data,
    mlfit,
    notes,
    refusal,
    write,
    write_libsvm,
    write_table,
    write_xy,
)


def reason(result):
    assert result["std_error"] is result["p_value"] is result["statistics"]["aic"] is None
    return notes(result, "no-inference")[0]["message"]


def test_weights_must_say_what_they_mean():
    write("t.csv", "x,w,y\n1,1000,2\n2,1000.5,1\n3,1000,4\n4,1000,2\n5,1000,3\n")
    assert "--weight-type" in reason(fit("fit-linear t.csv --weights w"))
    assert "line 3, column 'w': 1000.5" in refusal("fit-linear t.csv --weights w --weight-type frequency")


def test_balanced_classes_do_not_make_noise_significant():
    random = np.random.default_rng(0)
    write_xy("t.csv", random.standard_normal((4000, 20)), (random.random(4000) < 0.02).astype(int))
    assert "--errors robust" in reason(fit("fit-logistic t.csv --class-weight balanced"))
    p_values = fit("fit-logistic t.csv --class-weight balanced --errors robust")["p_value"]
    assert sum(p < 0.01 for name, p in p_values.items() if name != "(intercept)") <= 2


def test_a_search_goes_by_the_weighted_loss():
    """A huge penalty leaves an even chance for each class, whose weighted loss is log 2, however rare one is."""
    x, y = make_data(0, "logistic", rows=400, units=False)
    y[:300] = 0
    write_xy("t.csv", x, y)
    cv = fit("fit-logistic t.csv --class-weight balanced --cv 4 --l2 1e12,1")["cv"]
    assert cv["path"][0]["log_loss"] == pytest.approx(np.log(2))
    mlfit("fit-logistic t.csv --class-weight balanced --l2 1 --save m.json")
    chances = np.array([float(row["probability"]) for row in mlfit("predict m.json t.csv").rows])
    weighted = -(np.log(chances[y == 1]).mean() + np.log1p(-chances[y == 0]).mean()) / 2
    assert abs(cv["path"][1]["log_loss"] - weighted) < 0.05
    assert cv["path"][1]["log_loss"] != pytest.approx(cv["log_loss"], rel=1e-3)


@pytest.mark.parametrize("rows", [8, 200_000])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_perfect_fit_has_no_p_values(rows, offset):
    x = np.random.default_rng(0).uniform(0, 9, (rows, 3)).round(1)
    y = (3 * x[:, 0] + 0.1 * x[:, 1]).round(2)
    x[:, 0] += offset
    write_xy("t.csv", x, y)
    assert "perfect" in reason(fit("fit-linear t.csv"))


def test_a_fit_that_is_only_very_good_has_them():
    x, noise = np.random.default_rng(0).standard_normal((2, 50))
    write_table("t.csv", x=x, y=x + 1e-9 * noise)
    assert fit("fit-linear t.csv")["std_error"]["x"] == pytest.approx(1e-9 / np.sqrt(50), rel=0.3)


def test_a_gap_word_is_never_the_reference():
    result = fit(f"fit-linear {PENGUINS} --target body_mass_g --features sex")
    assert (result["references"], list(result["theta"])[1:]) == ({"sex": "female"}, ["sex=male", "sex=NA"])
    assert "--na" in notes(result, "gap-as-level")[0]["message"]
    assert "Measured against sex=female" in mlfit(f"fit-linear {PENGUINS} --target body_mass_g --features sex").stdout


@pytest.mark.parametrize("cell", ["NA", "?", ""])
def test_missing_error_refuses_gaps_in_text(cell):
    write("t.csv", f"smoke,y\nyes,5\nno,1\n{cell},9\n")
    assert "line 4, column 'smoke'" in refusal("fit-linear t.csv --missing error")


def test_namibia():
    write("t.csv", "country,y\nZA,5\nZA,6\nNG,1\nNG,2\nNA,9\nNA,7\n")
    result = fit("fit-linear t.csv --missing error")
    assert (result["references"], result["notes"]) == ({"country": "NA"}, [])


def test_namibia_is_a_group_beside_the_gaps_that_na_names():
    write_table("t.csv", country=["ZA", "NA", "NG", "unknown"] * 3, x=np.arange(12) ** 2, y=np.arange(12) % 5)
    assert fit("fit-linear t.csv --absorb country --na unknown")["train"]["rows"] == 9


def test_a_minus_sign_may_mark_gaps():
    write("t.csv", "x,y\n1,3\n−,4\n2,5\n4,9\n")
    assert fit("fit-linear t.csv --na −")["theta"]["x"] == pytest.approx(2)


def test_quiet_keeps_the_notes_on_the_data():
    write("t.csv", "g,x,y\na,1,0\na,2,1\na,3,0\na,4,1\na,,1\nb,1,1\nb,2,1\nb,3,1\n")
    outcome = mlfit("fit-logistic t.csv --quiet")
    assert outcome.stdout == ""
    assert "Dropped 1 row" in outcome.stderr
    assert "g=b" in outcome.stderr
    assert mlfit("fit-logistic t.csv --drop x --l2 1 --quiet").stderr == ""


def test_an_intercept_is_not_fitted_in_place_of_what_was_left_out():
    write_table("t.csv", text=[f"message number {row}" for row in range(30)], y=np.arange(30) % 2)
    message = refusal("fit-logistic t.csv")
    assert all(words in message for words in ("Left out text", "--text", "--features"))
    assert list(fit("fit-logistic t.csv --drop text")["theta"]) == ["(intercept)"]


@pytest.mark.parametrize(("loss", "keys"), [("huber", ["rows", "r2", "rmse", "mae"]), ("poisson", ["rows", "loss"])])
def test_a_custom_loss_gets_r2_only_if_z_estimates_y(loss, keys):
    x = np.random.default_rng(0).standard_normal((100, 1))
    write_xy("t.csv", x, np.random.default_rng(1).poisson(np.exp(x[:, 0])))
    result = fit(f"fit-linear t.csv --loss {EXAMPLES}/losses.py:{loss} --test t.csv --cv 2 --save m.json")
    assert list(result["train"]) == list(result["test"]) == list(result["cv"])[:-1] == keys
    assert result["train"].get("loss", result["cost"]) == pytest.approx(result["cost"])
    assert ("RMSE" in mlfit("predict m.json t.csv").stderr) == ("rmse" in keys)


def test_a_large_factor_is_one_line_and_numbers_are_always_shown():
    rows = np.arange(180)
    write_table("t.csv", g=[f"s{row % 60}" for row in rows], price=rows % 7, y=rows % 60 * 10 + rows % 7 + rows % 11)
    report = mlfit("fit-linear t.csv").stdout
    assert "\nprice " in report
    assert "g: 59 coefficients from" in report
    assert "g=s1 " not in report


def test_figures_in_the_report():
    x = np.arange(4000.0)
    write_table("t.csv", x=x % 1000, y=20_000 - 12_345 * (x % 1000) + x % 7)
    row = next(line for line in mlfit("fit-linear t.csv").stdout.splitlines() if line.startswith("x "))
    assert row.split()[-4:] == ["<1e-300", "-12345", "to", "-12345"]


@pytest.mark.parametrize(("levels", "expected"), [(["1", "2"], [10, 20, 10]), (["1", "1.0"], [20, 15, 10])])
def test_a_number_is_the_level_that_it_equals(levels, expected):
    write_table("t.csv", code=levels, y=[10, 20])
    write("p.csv", "code\n1.0\n2e0\n1\n")
    mlfit("fit-linear t.csv --categorical code --save m.json")
    assert [float(row["prediction"]) for row in mlfit("predict m.json p.csv").rows] == pytest.approx(expected)


def test_a_class_that_is_a_sign_comes_out_as_it_is():
    write("t.csv", "x,y\n1,-\n2,+\n3,-\n9,+\n")
    mlfit("fit-logistic t.csv --save m.json")
    assert {row["prediction"] for row in mlfit("predict m.json t.csv").rows} == {"+", "-"}


def test_a_rare_libsvm_feature_can_be_dropped_under_cv():
    x, y = make_data(0, "logistic", units=False)
    x[1:, 3] = 0
    write_libsvm("t.svm", x, y)
    assert list(fit("fit-logistic t.svm --drop 3 --l2 1 --cv 3")["theta"]) == ["(intercept)", "0", "1", "2"]
