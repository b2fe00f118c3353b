import numpy as np
import pytest
from support import PENGUINS, fit, make_data, mlfit, notes, process, refusal, theta_of, write, write_table, write_xy

COUNT = np.arange(60)
Y = COUNT**2 % 13


def features(line):
    return list(fit(line)["theta"])[1:]


def test_the_reference_level():
    write_table("t.csv", word=["b", "", "B2", "a1"] * 15, code=[10, 9, 100] * 20, y=Y)
    assert features("fit-linear t.csv --categorical code") == [
        *["word=a1", "word=b", "word=(missing)"],
        *["code=10", "code=100"],
    ]
    assert len(features("fit-linear t.csv --categorical code --l2 1")) == 7


def test_without_an_intercept_each_level_has_its_mean():
    write("t.csv", "course,y\nMarketing 101,10\nMarketing 101,11\nJunior 10,20\n")
    assert fit("fit-linear t.csv --no-intercept")["theta"] == {"course=Junior 10": 20, "course=Marketing 101": 10.5}


def test_levels_take_their_commonest_spelling():
    write_table("t.csv", pet=["cat", "Dog", "Dog", " dog", "DOG "] * 12, ok=["yes", "no", "No", "no"] * 15, y=Y)
    result = fit("fit-linear t.csv")
    assert list(result["theta"])[1:] == ["pet=cat", "ok=yes"]
    assert len(notes(result, "merged")) == 2


def test_short_codes_are_ambiguous():
    write_table("t.csv", gene=["AA", "Aa", "aa"] * 20, y=Y)
    assert "--categorical" in refusal("fit-linear t.csv")
    assert features("fit-linear t.csv --categorical gene") == ["gene=Aa", "gene=aa"]


def test_na_is_a_level_until_it_is_named():
    write_table("t.csv", country=["DE", "NA", "FR"] * 20, y=Y)
    assert features("fit-linear t.csv") == ["country=FR", "country=NA"]
    assert fit("fit-linear t.csv --na NA")["train"]["rows"] == 40


def test_a_number_can_mark_a_gap():
    write_table("t.csv", x=["-999", "-999.0", *COUNT[2:] % 7], y=Y)
    assert fit("fit-linear t.csv --na -999")["train"]["rows"] == 58


def test_what_is_left_out():
    dates = {
        "iso": [f"2026-01-{day % 9 + 1:02}T10:00:00Z" for day in COUNT],
        "us": [f"1/{day % 9 + 1}/26" for day in COUNT],
        "long": [f"March {day % 9 + 1}, 2026" for day in COUNT],
    }
    tickets = [f"A/{number}" if number % 2 else number for number in COUNT]
    write_table("t.csv", **dates, ticket=tickets, x=COUNT + 1, y=Y, nothing=[""] * 60)
    result = fit("fit-linear t.csv")
    assert (result["target"], list(result["theta"])) == ("y", ["(intercept)", "x"])
    assert [note["columns"] for note in notes(result, "left-out")] == [[*dates], ["ticket"], ["nothing"]]
    assert notes(result, "row-counter")[0]["columns"] == ["x"]
    assert len(features("fit-linear t.csv --features us")) == 8


def test_a_column_that_turns_out_to_be_text_keeps_its_spelling(tiny_pieces):
    write_table("t.csv", code=["007", "7"] * 1000 + ["word"] * 2500, y=np.arange(4500) % 7)
    assert features("fit-linear t.csv") == ["code=7", "code=word"]


def test_a_pipe_cannot_be_read_again():
    text = "code,y\n" + "1,2\n" * 2_000_000 + "word,1\n" * 2_000_001
    assert "--categorical" in process("fit-linear -", text.encode()).stderr


def test_columns_by_name_case_or_position():
    write_table("t.csv", **{"Age": COUNT % 7, "a, b": COUNT % 5, "1": COUNT % 3, "y": Y})
    assert features("fit-linear t.csv --target 4 --features age,1") == ["Age", "1"]
    assert features("fit-linear t.csv --drop 'a, b' --drop Age") == ["1"]
    assert "Did you mean 'Age'?" in refusal("fit-linear t.csv --target agee", status=2)


def test_gaps():
    x, y = make_data(0, "linear")
    holed = x.copy()
    holed[:10, 0] = np.nan
    write_xy("t.csv", holed, y)
    write_xy("dropped.csv", x[10:], y[10:])
    x[:10, 0] = x[10:, 0].mean()
    write_xy("filled.csv", x, y)
    assert fit("fit-linear t.csv")["theta"] == pytest.approx(fit("fit-linear dropped.csv")["theta"])
    assert fit("fit-linear t.csv --missing mean")["theta"] == pytest.approx(fit("fit-linear filled.csv")["theta"])
    assert "line 2, column 'x0'" in refusal("fit-linear t.csv --missing error")
    result = fit("fit-linear dropped.csv --test t.csv")
    assert result["test"] == pytest.approx(fit("fit-linear dropped.csv --test filled.csv")["test"])
    assert "10 gaps" in notes(result, "filled")[0]["message"]
    assert result["std_error"] is not None


def test_too_many_gaps_to_drop():
    write_table("t.csv", x=["", "", 1, "", 2] * 12, y=Y)
    assert "x (36)" in refusal("fit-linear t.csv")


def test_products():
    x, y = make_data(0, "linear", columns=2, units=False)
    write_xy("t.csv", x, y)
    a, b = x.T
    result = fit("fit-linear t.csv --degree 2")
    assert list(result["theta"]) == ["(intercept)", "x0", "x1", "x0^2", "x0*x1", "x1^2"]
    assert theta_of(result) == pytest.approx(np.linalg.lstsq(np.array([a**0, a, b, a * a, a * b, b * b]).T, y)[0])


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["10", "9.0"], "", ["9", "10"]),
        (["+1", "-1"], "--positive -1.0", ["1", "-1"]),
        (["Yes", "no"], "", ["no", "Yes"]),
        (["TRUE", "false"], "", ["false", "TRUE"]),
        (["stay", "leave"], "", ["leave", "stay"]),
        (["stay", "leave"], "--positive LEAVE", ["stay", "leave"]),
    ],
)
def test_the_positive_class(labels, options, classes):
    write_table("t.csv", x=Y, y=labels * 30)
    assert fit(f"fit-logistic t.csv {options}")["classes"] == classes


def test_targets_that_do_not_suit_the_command():
    assert "fit-linear" in refusal(f"fit-logistic {PENGUINS} --target body_mass_g")
    assert "fit-logistic" in refusal(f"fit-linear {PENGUINS} --target species")
    write("t.csv", "x,y\n1,stayed\n2,stayed\n")
    assert "'stayed'" in refusal("fit-logistic t.csv")


def test_a_class_that_training_never_saw():
    write_table("a.csv", x=Y, y=["up", "down"] * 30)
    write("b.csv", "x,y\n1,up\n2,up.\n")
    assert "b.csv, line 3, column 'y': the class 'up.'" in refusal("fit-logistic a.csv --test b.csv")


def test_a_holdout_is_stratified_and_does_not_depend_on_the_pieces(request):
    write_table("t.csv", x=np.arange(2000) % 97, y=[0] * 1800 + [1] * 200)
    whole = fit("fit-logistic t.csv --holdout 0.25")
    assert [sum(row) for row in whole["test"]["confusion"]] == [450, 50]
    assert fit("fit-logistic t.csv --holdout 0.25 --seed 1")["theta"] != whole["theta"]
    request.getfixturevalue("tiny_pieces")
    assert fit("fit-logistic t.csv --holdout 0.25")["theta"] == pytest.approx(whole["theta"])


def test_nothing_is_learned_from_held_out_rows():
    write_table("t.csv", name=[f"n{index}" for index in COUNT], y=Y)
    result = fit("fit-linear t.csv --categorical name --holdout 0.5 --l2 1")
    assert len(result["theta"]) == 31
    assert "30 unseen" in notes(result, "unseen")[0]["message"]


def test_a_subsample():
    write_table("t.csv", x=COUNT, y=Y)
    assert fit("fit-linear t.csv --subsample 0.3")["train"]["rows"] == 18


def test_limits(monkeypatch):
    write_xy("t.csv", *make_data(0, "linear", columns=12))
    assert "--degree 20 makes" in refusal("fit-linear t.csv --degree 20", status=2)
    write_table("t.csv", x=np.arange(3000), y=[f"class {index % 1001}" for index in range(3000)])
    assert "1000 classes" in refusal("fit-logistic t.csv")
    monkeypatch.setattr("mlfit.limits.LEVELS", 1000)
    assert "1000 levels" in refusal("fit-linear t.csv --target x")
    mlfit("fit-linear t.csv --target x --drop y")
