"""Prose, splits by group and by time, thresholds and gates."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from support import CANCER, ROOT, fit, make_data, mlfit, notes, refusal, theta_of, write, write_table, write_xy

PIECES = [
    "Free",
    "free!",
    "WIN",
    "a",
    "it's",
    "e-mail",
    "x_1",
    "42",
    "İstanbul",
    "ΟΔΟΣ",
    "naïve",
    "今日は",
    "£5",
    "½½",
    "...",
]
GAPS = [" ", " ", "  ", "\n", "\u00a0", ",", ""]


@given(seed=st.integers(0, 10**6), ngrams=st.integers(1, 3), min_count=st.integers(1, 2))
def test_words_equal_scikit_learns(tiny_pieces, seed, ngrams, min_count):
    random = np.random.default_rng(seed)
    lengths = random.integers(0, 9, 260)
    texts = ["".join(np.char.add(random.choice(PIECES, length), random.choice(GAPS, length))) for length in lengths]
    y = random.standard_normal(len(texts))
    write_table("t.csv", y=y[:200], body=texts[:200])
    write_table("p.csv", y=y[200:], body=texts[200:])
    result = fit(f"fit-linear t.csv --text body --l2 1 --ngrams {ngrams} --min-count {min_count} --save m.json")
    vectoriser = TfidfVectorizer(ngram_range=(1, ngrams), min_df=min_count)
    expected = Ridge().fit(vectoriser.fit_transform(texts[:200]).toarray(), y[:200])
    assert list(result["theta"])[1:] == [f"body:{word}" for word in vectoriser.get_feature_names_out()]
    predicted = [float(row["prediction"]) for row in mlfit("predict m.json p.csv").rows]
    assert predicted == pytest.approx(expected.predict(vectoriser.transform(texts[200:]).toarray()), abs=1e-4)


def test_words_stand_beside_numbers_and_levels(monkeypatch):
    rows = np.arange(90)
    write_table(
        "t.csv", body=[f"word{row} and word{row % 5}" for row in rows], x=rows % 7, g=["p", "q"] * 45, y=rows % 3
    )
    assert "needs a penalty" in refusal("fit-linear t.csv --text body", status=2)
    assert "--text" in notes(fit("fit-linear t.csv"), "left-out")[0]["message"]
    dense = fit("fit-linear t.csv --text body --l2 1 --holdout 0.5")
    assert len(dense["theta"]) < 1 + 1 + 2 + 1 + 5 + 45 + 1  # none of the held-out rows' own words
    monkeypatch.setattr("mlfit.terms.encoder._FEW_CELLS", 0)
    assert fit("fit-linear t.csv --text body --l2 1 --holdout 0.5")["test"] == pytest.approx(dense["test"])


def out_of_sample(table, pairs):
    errors = [
        LinearRegression().fit(table[["x"]][train], table.y[train]).predict(table[["x"]][test]) - table.y[test]
        for train, test in pairs
    ]
    return pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


@pytest.fixture
def panel(tiny_pieces):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"period": random.permutation(np.arange(600) % 6), "x": random.standard_normal(600)})
    table["day"], table["y"] = [f"{28 - period}/{period + 1}/2024" for period in table.period], table.x * table.period
    table.to_csv("t.csv", index=False)
    return table


@pytest.mark.parametrize("column", ["period", "day"])
def test_groups_stay_whole(panel, column):
    line = f"fit-linear t.csv --features x --group {column}"
    assert fit(f"{line} --cv 6")["cv"]["rmse"] == out_of_sample(
        panel, [(panel.period != at, panel.period == at) for at in range(6)]
    )
    held_out = fit(f"{line} --holdout 0.2")["test"]
    assert held_out["rows"] == 100
    assert any(held_out["rmse"] == out_of_sample(panel, [(panel.period != at, panel.period == at)]) for at in range(6))
    assert "has 6 values" in refusal(f"{line} --cv 7", status=2)


@pytest.mark.parametrize("column", ["period", "day"])
def test_rows_are_tested_after_those_that_were_trained_on(panel, column):
    line = f"fit-linear t.csv --features x --order {column}"
    assert fit(f"{line} --holdout 0.3")["test"]["rmse"] == out_of_sample(panel, [(panel.period < 4, panel.period >= 4)])
    pairs = [(panel.period < at, panel.period.between(at, at + 1)) for at in (2, 4)]
    assert fit(f"{line} --cv 2")["cv"]["rmse"] == out_of_sample(panel, pairs)


def test_a_column_that_splits_the_rows_is_no_feature(panel):
    assert list(fit("fit-linear t.csv --group period --drop day --cv 2")["theta"]) == ["(intercept)", "x"]
    assert "--holdout or --cv" in refusal("fit-linear t.csv --group period", status=2)


@pytest.fixture
def rare():
    x, _ = make_data(0, "logistic", rows=1500, columns=2, units=False)
    y = (x[:, 0] + np.random.default_rng(0).logistic(size=len(x)) > 4).astype(int)
    write_xy("t.csv", x, y)
    return x, y


def test_metrics_at_a_threshold_equal_scikit_learns(tiny_pieces, rare):
    x, y = rare
    result = fit("fit-logistic t.csv --threshold 0.2 --save m.json")
    chances = 1 / (1 + np.exp(-theta_of(result)[0] - x @ theta_of(result)[1:]))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, chances > 0.2, average="binary")
    expected = precision, recall, f1, metrics.average_precision_score(y, chances), metrics.brier_score_loss(y, chances)
    assert [
        result["train"][key] for key in ("precision", "recall", "f1", "average_precision", "brier")
    ] == pytest.approx(expected)
    assert [row["prediction"] == "1" for row in mlfit("predict m.json t.csv").rows] == (chances > 0.2).tolist()
    precisions, recalls, _ = metrics.precision_recall_curve(y, chances)
    best = {
        "f1": ("f1", np.max(2 * precisions * recalls / (precisions + recalls + 1e-300))),
        "recall=0.8": ("recall", recalls[recalls >= 0.8].min()),
        "precision=0.5": ("recall", recalls[precisions >= 0.5].max()),
    }
    for rule, (key, value) in best.items():
        assert fit(f"fit-logistic t.csv --threshold {rule}")["train"][key] == pytest.approx(value)


def test_metrics_of_several_classes_are_means_over_them():
    x, y = make_data(0, "logistic", classes=3, units=False)
    write_xy("t.csv", x, y)
    result = fit("fit-logistic t.csv")
    predicted = (theta_of(result)[0] + x @ theta_of(result)[1:]).argmax(axis=1)
    expected = metrics.precision_recall_fscore_support(y, predicted, average="macro")[:3]
    assert [result["train"][key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)


def test_a_threshold_is_chosen_out_of_fold_and_never_on_test_rows(rare):
    write_xy("other.csv", rare[0], 1 - rare[1])
    line = "fit-logistic t.csv --threshold recall=0.8"
    plain, folded = fit(line), fit(f"{line} --cv 3")
    assert fit(f"{line} --test other.csv")["threshold"] == plain["threshold"] != folded["threshold"]
    assert 0.8 <= folded["cv"]["recall"] < 0.8 + 1 / rare[1].sum()


@pytest.mark.parametrize(
    ("options", "rows"), [("", "training"), ("--cv 2", "out-of-fold"), ("--cv 2 --holdout 0.3", "test")]
)
def test_curves_say_which_rows_they_are_of(rare, options, rows):
    mlfit(f"fit-logistic t.csv --plot p.svg {options}")
    for curve in ("ROC curve", "Precision and recall", "Calibration"):
        assert f"{curve}, {rows} rows" in Path("p.svg").read_text()


def test_a_gate():
    write("t.csv", "g,x,y\nant,0,1\nant,1,3\nant,2,5\nbee,0,11\n")
    write("new.csv", "g,x,y\nant,0,1\ncow,,4\ncow,1,5\nbee,1,13\n")
    expected = fit("fit-linear t.csv --test new.csv --save m.json")["test"]
    result = fit("evaluate m.json new.csv --require 'r2>=0.9' --require unseen<=0.5")
    assert (result["test"], result["unseen"], result["filled"]) == (expected, 0.5, 0.25)
    failed = mlfit("evaluate m.json new.csv --require rmse<0.01 --require r2>0 --require filled<0.1", status=4)
    assert "rmse<0.01 is not met" in failed.stderr
    assert ("filled is 0.25" in failed.stderr, "r2" in failed.stderr, "RMSE" in failed.stdout) == (True, False, True)
    assert "no metric auc" in refusal("evaluate m.json new.csv --require auc>0.5", status=2)
    write("new.csv", "g,x\nant,0\n")
    assert "no column 'y'" in refusal("evaluate m.json new.csv")


@pytest.mark.skipif(not shutil.which("make"), reason="Make is not installed")
def test_the_example_makefile_trains_gates_and_scores(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    command = ["make", "--file", ROOT / "examples" / "Makefile", f"DATA={ROOT / 'data' / 'penguins.csv'}"]
    strict = subprocess.run([*command, "LEAST_AUC=0.9999"], capture_output=True, text=True)
    assert "is not met" in strict.stderr
    assert not os.path.exists("scores.csv")
    subprocess.run(command, check=True, capture_output=True)
    assert len(Path("scores.csv").read_text().splitlines()) == 345
    assert Path("score.sql").read_text().lstrip().upper().startswith(("SELECT", "WITH"))


def write_days(y):
    a = np.random.default_rng(0).standard_normal(len(y)) + y
    write_table("t.csv", day=np.arange(len(y)), a=a, y=y)


@pytest.mark.parametrize("link", ["cloglog", "probit"])
def test_a_threshold_whose_probability_rounds_to_one(link):
    result = fit(f"fit-logistic {CANCER} --l2 1 --standardize --link {link} --threshold recall=0.3 --save m.json")
    assert result["threshold"] == 1
    assert fit(f"evaluate m.json {CANCER}")["test"]["recall"] == pytest.approx(0.3, abs=0.01)


def test_folds_in_order_that_lack_a_class():
    line, rows = "fit-logistic t.csv --order day --cv 3 --l2 1", np.arange(400)
    write_days((rows > 150) * (rows % 2))
    assert "no row of the class '1'" in refusal(line)
    write_days((rows < 50) * (rows % 2))
    assert "none of the rows" in refusal(f"{line} --threshold recall=0.8")


@pytest.mark.parametrize("seed", range(4))
def test_a_large_group_does_not_cut_a_holdout_short(seed):
    write_table("t.csv", user=np.maximum(np.arange(1000) // 10, 69), a=np.arange(1000) % 7, y=np.arange(1000) % 5)
    assert fit(f"fit-linear t.csv --group user --holdout 0.2 --seed {seed}")["test"]["rows"] == 200


def test_an_empty_value_is_not_passed_over():
    assert "--group: the value is empty" in refusal(f"fit-logistic {CANCER} --cv 3 --group ''", status=2)


def test_evaluate_says_what_it_did_not_measure():
    write("t.csv", "a,w,y\n1,1,2\n2,2,3\n3,1,5\n4,3,4\n")
    mlfit("fit-linear t.csv --weights w --save m.json")
    write("new.csv", "a,y\n1,2\n2,\n3,\n4,4\n")
    said = mlfit("evaluate m.json new.csv --quiet").stderr
    assert "measured 2 of 4 rows" in said
    assert "has no w" in said


def test_gates_see_text_that_is_gone_or_new():
    write("t.csv", "t,y\n" + "good film,1\nbad film,0\n" * 5)
    assert "Leave the column out" in refusal("fit-logistic t.csv --formula 'y ~ t' --text t --l2 1", status=2)
    mlfit("fit-logistic t.csv --text t --l2 1 --save m.json")
    write("new.csv", "t,y\n,1\nguter Streifen,1\nschlechter Streifen,0\nbad Streifen,0\n")
    result = fit("evaluate m.json new.csv")
    assert (result["filled"], result["unseen"]) == (0.25, 0.5)
