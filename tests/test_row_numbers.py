"""A column that only numbers the rows, under a name that says so, is no feature."""

import numpy as np
import pytest
from support import fit, notes, write_table

ROWS = 600
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, ROWS))
COUNT = np.arange(ROWS)


def features(name, values, options=""):
    write_table("t.csv", **{name: values}, a=X, y=Y)
    return list(fit(f"fit-linear t.csv {options}")["theta"])[1:]


@pytest.mark.parametrize("name", ["Id", "PassengerId", "customer_ID", "index", "No", "S.No.", "Row Number", "#"])
@pytest.mark.parametrize(
    "values",
    [COUNT, COUNT + 1, RANDOM.permutation(COUNT), np.sort(RANDOM.choice(1000, ROWS, replace=False))],
    ids=["from 0", "from 1", "sorted by another column", "with rows removed"],
)
def test_row_numbers_are_left_out(tiny_pieces, name, values):
    assert features(name, values) == ["a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", COUNT),
        ("x", COUNT),
        ("week_no", COUNT),
        ("acid", COUNT),
        ("id", COUNT % 300),
        ("index", COUNT / 2),
        ("index", COUNT * 9),
        ("index", 5000 + COUNT * 2),
        ("s", COUNT),
    ],
)
def test_other_columns_are_kept(tiny_pieces, name, values):
    assert features(name, values) == [name, "a"]


def test_a_few_measurements_may_all_differ_by_chance():
    write_table("t.csv", NO=[12, 30, 5, 18, 22, 9, 40, 27, 14, 33, 7, 25], y=Y[:12])
    assert "NO" in fit("fit-linear t.csv")["theta"]


def test_row_numbers_that_are_asked_for_are_kept():
    assert features("Id", COUNT, "--features Id,a") == ["Id", "a"]


def test_shards_may_each_count_from_the_start():
    write_table("t.csv", Id=COUNT, a=X, y=Y)
    write_table("u.csv", Id=COUNT, a=Y, y=X)
    assert notes(fit("fit-linear t.csv u.csv"), "left-out")[0]["columns"] == ["Id"]
