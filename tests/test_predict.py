import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from support import fit, make_data, mlfit, refusal, write, write_libsvm, write_xy

SAVED = Path(__file__).parent / "saved_models"


@pytest.fixture
def model():
    write("t.csv", "grp,x,y\nant,0,1\nant,1,3\nant,2,5\nbee,0,11\n")
    mlfit("fit-linear t.csv --save m.json")


def predictions(line):
    return [float(row["prediction"]) for row in mlfit(f"predict m.json {line}").rows]


@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from([("linear", 2), ("logistic", 2), ("logistic", 3)]),
    options=st.sampled_from(["--l2 1", "--l1 1 --degree 2", "--l2 1 --no-intercept", "--l2 1 --missing mean"]),
    is_libsvm=st.booleans(),
)
def test_saving_then_predicting_equals_predicting_in_memory(tiny_pieces, seed, kind, options, is_libsvm):
    task, classes = kind
    x, y = make_data(seed, task, rows=400, classes=classes, units=False)
    if is_libsvm:
        write_libsvm("train", x[:200, :3], y[:200])
        write_libsvm("test", x[200:], y[200:])
    else:
        x[::17, 1] = np.nan
        write_xy("train", x[:200], y[:200], pet=["ant", "bee"] * 100)
        write_xy("test", x[200:], y[200:], pet=["BEE", "cow", "ant", ""] * 50)
    expected = fit(f"fit-{task} train --test test {options} --save m.json")["test"]
    rows = mlfit("predict m.json test").rows
    predicted = [float(row["prediction"]) for row in rows]
    if task == "linear":
        assert metrics.root_mean_squared_error(y[200:], predicted) == pytest.approx(expected["rmse"], rel=1e-12)
    else:
        chances = np.array([list(row.values())[1:] for row in rows], float)
        assert metrics.log_loss(y[200:], chances) == pytest.approx(expected["log_loss"], rel=1e-9)
        assert np.sum(predicted == y[200:]) == expected["correct"]


def test_every_row_gets_a_prediction(model):
    write("p.csv", "X,note,grp\n1,hi,Bee\n\n1,hi,cow\nNA,,ant\n")
    assert predictions("p.csv") == pytest.approx([13, 5.5, 2.5])
    message = mlfit("predict m.json p.csv --quiet").stderr
    assert all(words in message for words in ("1 blank row", "1 gap in x", "1 unseen level in grp"))


def test_a_saved_decimal_comma_does_not_make_thousands_of_a_comma_separated_file():
    write("t.csv", "x;y\n1,5;3\n2,5;5\n4,5;9\n")
    mlfit("fit-linear t.csv --decimal , --save m.json")
    write("alike.csv", "id;x\na;1.125\n")
    write("doubtful.csv", "id,x\na,1.125\n")
    write("certain.csv", "id,x\na,1.125\nb,0.5\n")
    assert predictions("alike.csv") == pytest.approx([2250])
    assert predictions("certain.csv") == pytest.approx([2.25, 1])
    assert "--decimal" in refusal("predict m.json doubtful.csv")
    write("commas.csv", "x,y\n1.125,1\n2.250,2\n")
    assert fit("fit-linear commas.csv --decimal , --test commas.csv")["test"]["r2"] == pytest.approx(1)


@pytest.mark.parametrize("first", ["10,20", "10,", '"10","20"'])
def test_saved_rows_to_skip_never_swallow_data(first):
    write("t.csv", "3,1,pets\n1,2\n2,4\n4,8\n")
    write("p.csv", f"{first}\n20,40\n")
    mlfit("fit-linear t.csv --skip-rows 1 --save m.json")
    assert predictions("t.csv") == pytest.approx([2, 4, 8])
    assert "--skip-rows 0" in refusal("predict m.json p.csv")
    assert predictions("p.csv --skip-rows 0") == pytest.approx([20, 40])
    assert predictions("p.csv --skip-rows 1") == pytest.approx([40])


def test_saved_options_are_named_where_they_may_be_the_cause():
    write("t.csv", "x;y\n1;2\n2;4\n4;8\n")
    write("p.csv", "x,y\n1,2\n")
    mlfit("fit-linear t.csv --delimiter ; --encoding cp1252 --save m.json")
    assert "--delimiter ';'" in refusal("predict m.json p.csv")
    assert "cp1252" in mlfit("predict m.json t.csv").stderr


def test_kept_columns_come_out_as_they_went_in_but_never_as_formulas(model):
    write("p.csv", 'grp,x,=id\nant,1.50,007\nant,-1,=1+1\nant,1,"a,""b"""\nant,1,@x\n')
    lines = mlfit("predict m.json p.csv --keep =id,x").stdout.splitlines()
    assert [line.rpartition(",")[0] for line in lines] == ["'=id,x", "007,1.50", "'=1+1,-1", '"a,""b""",1', "'@x,1"]


def test_metrics_if_the_target_is_there(model):
    assert "RMSE" in mlfit("predict m.json t.csv").stderr
    assert mlfit("predict m.json t.csv --ignore-target").stderr == ""


def test_a_placeholder_target(model):
    write("p.csv", "grp,x,y\nant,1,unknown\n")
    assert "--ignore-target" in refusal("predict m.json p.csv")
    assert predictions("p.csv --ignore-target") == pytest.approx([3])


@pytest.mark.parametrize(
    ("train", "rows"), [("x,y\n1,2\n2,4\n", 'x\n1\n""\n3\n'), ("a,1,2\nb,2,4\n", "a,,\nb,1,\na,2,\n")]
)
def test_a_nearly_empty_row_is_still_a_row(train, rows):
    write("t.csv", train)
    write("p.csv", rows)
    mlfit("fit-linear t.csv --save m.json")
    assert len(predictions("p.csv")) == 3


def test_several_files_and_an_empty_one(model):
    write("empty.csv", "grp,x\n")
    assert mlfit("predict m.json empty.csv").stdout == "prediction\n"
    assert len(predictions("t.csv empty.csv t.csv")) == 8


def test_a_file_without_a_header(model):
    write("p.csv", "bee,1\n")
    assert "--no-header" in refusal("predict m.json p.csv")
    assert predictions("p.csv --no-header") == pytest.approx([13])


def test_read_as_training_was():
    write("t.csv", "x;y\n1,5;4\n2,5;6\n?;7\n-1;-1\n9;19\n".encode("utf-16"))
    mlfit("fit-linear t.csv --encoding utf-16 --na 9 --save m.json")
    write("p.csv", "x\n0,5\n1,250\n9\n".encode("utf-16"))
    assert predictions("p.csv") == pytest.approx([2, 3.5, 3])


def test_without_a_header_the_target_may_be_left_out():
    write("t.csv", "3,1\n5,2\n9,4\n")
    mlfit("fit-linear t.csv --target 1 --save m.json")
    write("p.csv", "10\n")
    assert predictions("p.csv") == pytest.approx([21])


def test_a_failure_leaves_the_old_output_whole(model, tiny_pieces):
    write("out.csv", "old")
    write("p.csv", "grp,x\n" + "ant,1\n" * 5000 + "ant,oops\n")
    assert "line 5002" in refusal("predict m.json p.csv --output out.csv")
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["m.json", "out.csv", "p.csv", "t.csv"]


def test_a_failed_fit_leaves_the_old_model_whole(model):
    before = Path("m.json").read_bytes()
    mlfit("fit-linear t.csv --method gd --learning-rate 9 --save m.json", status=3)
    assert Path("m.json").read_bytes() == before


@pytest.mark.parametrize(
    "line", ["predict m.json t.csv -o ./t.csv", "predict m.json t.csv -o m.json", "fit-linear t.csv --save t.csv"]
)
def test_an_output_that_is_an_input(model, line):
    assert "also an input" in refusal(line, status=2)


def test_a_model_from_a_newer_version(model):
    write("m.json", json.dumps(json.loads(Path("m.json").read_text()) | {"version": 3}))
    assert "newer" in refusal("predict m.json t.csv")


def test_a_model_that_is_cut_short(model):
    write("m.json", Path("m.json").read_bytes()[:-40])
    assert "damaged" in refusal("predict m.json t.csv")


@settings(max_examples=150)
@given(st.data())
def test_no_damage_to_a_model_causes_a_crash(data):
    path = data.draw(st.sampled_from(sorted(SAVED.glob("v*/*.json"))))
    document = parent = json.loads(path.read_text())
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not (isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 3))):
            break
        parent = parent[key]
    parent[key] = data.draw(st.sampled_from([None, "", "text", -1, 2.5, True, [], {}, [1]]))
    write("m.json", json.dumps(document))
    for line in (f"predict m.json {path.with_suffix('.data').as_posix()}", "show m.json"):
        outcome = mlfit(line, status=None)
        assert outcome.status == 0 or outcome.stderr.startswith("mlfit: ")


@pytest.mark.parametrize("path", sorted(SAVED.glob("v*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_models_of_every_version_still_predict(path):
    stem = path.with_suffix("").as_posix()
    got, expected = (
        pd.read_csv(io.StringIO(mlfit(f"predict {stem}.json {stem}.data").stdout)),
        pd.read_csv(f"{stem}.expected"),
    )
    pd.testing.assert_frame_equal(got, expected, rtol=1e-12, atol=0)
