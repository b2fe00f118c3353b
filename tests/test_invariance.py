"""What must not change the answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fit, make_data, numbers_in, theta_of, write_libsvm, write_table, write_xy

TASKS = st.sampled_from(["linear", "logistic"])
SEEDS = st.integers(0, 10**6)
PENALTIES = st.sampled_from(["", "--l2 2", "--l1 3 --l2 1 --standardize"])


def assert_same(first, second, rel=1e-6):
    assert first["cost"] == pytest.approx(second["cost"], rel=1e-9)
    assert first["theta"] == pytest.approx(second["theta"], rel=rel)
    assert numbers_in(first["std_error"]) == pytest.approx(numbers_in(second["std_error"]), rel=rel)


@given(SEEDS, TASKS, PENALTIES)
def test_row_and_column_order(seed, task, penalty):
    x, y = make_data(seed, task)
    random = np.random.default_rng(seed)
    columns = {f"x{index}": column for index, column in enumerate(x.T)}
    columns |= {"kind": random.choice(["ant", "bee", "cow"], len(y)), "y": y}
    write_table("a.csv", **columns)
    rows = random.permutation(len(y))
    write_table("b.csv", **{name: columns[name][rows] for name in random.permutation(list(columns))})
    assert_same(fit(f"fit-{task} a.csv {penalty}"), fit(f"fit-{task} b.csv --target y {penalty}"))


@given(SEEDS, TASKS, st.integers(-40, 40), st.sampled_from([0, 1e3, 1.7e9, -1e12]))
def test_units_and_offset(seed, task, power, offset):
    x, y = make_data(seed, task, units=False)
    x[:, 0] = np.round(x[:, 0] * 100)
    write_xy("a.csv", x, y)
    x[:, 0] = (x[:, 0] + offset) * 2.0**power
    write_xy("b.csv", x, y)
    first, second = fit(f"fit-{task} a.csv"), fit(f"fit-{task} b.csv")
    assert second["cost"] == pytest.approx(first["cost"], rel=1e-9)
    assert theta_of(second)[1:] * [2.0**power, 1, 1, 1] == pytest.approx(theta_of(first)[1:], rel=1e-6)
    assert second["p_value"]["x0"] == pytest.approx(first["p_value"]["x0"], rel=1e-5)


@given(SEEDS, TASKS, PENALTIES)
def test_dense_or_sparse_storage(monkeypatch, tiny_pieces, seed, task, penalty):
    monkeypatch.setattr("mlfit.terms.encoder._FEW_CELLS", 0)
    x, y = make_data(seed, task, rows=300, columns=8)
    random = np.random.default_rng(seed)
    x *= random.random(x.shape) < 0.2
    x[:, 0] = 1.7e9 + random.integers(100, size=len(y))
    write_xy("t.csv", x, y)
    write_libsvm("t.svm", x, y)
    dense, sparse = fit(f"fit-{task} t.csv {penalty}"), fit(f"fit-{task} t.svm {penalty}")
    assert sparse["cost"] == pytest.approx(dense["cost"], rel=1e-9)
    assert theta_of(sparse) == pytest.approx(theta_of(dense), rel=1e-5)


@pytest.mark.parametrize("options", ["", "--l2 1 --missing mean --na unknown"])
def test_dense_or_sparse_levels(monkeypatch, tiny_pieces, options):
    x, y = make_data(0, "logistic", rows=900)
    write_xy("t.csv", x, y, kind=np.random.default_rng(0).choice([*"abcdefghi", "unknown"], len(y)))
    dense = fit(f"fit-logistic t.csv --holdout 0.2 {options}")
    monkeypatch.setattr("mlfit.terms.encoder._FEW_CELLS", 0)
    sparse = fit(f"fit-logistic t.csv --holdout 0.2 {options}")
    assert_same(dense, sparse)
    assert sparse["test"]["log_loss"] == pytest.approx(dense["test"]["log_loss"])


@given(SEEDS, TASKS, st.sampled_from(["auto", "sgd"]))
def test_thread_count(tiny_pieces, seed, task, method):
    write_xy("t.csv", *make_data(seed, task, rows=1000))
    one, many = (fit(f"fit-{task} t.csv --holdout 0.2 --method {method} --threads {count}") for count in (1, 5))
    assert (one["theta"], one["test"]) == (many["theta"], many["test"])


@given(SEEDS, TASKS, PENALTIES)
def test_a_weight_of_k_is_k_copies(seed, task, penalty):
    x, y = make_data(seed, task)
    random = np.random.default_rng(seed)
    weights, kinds = random.integers(0, 4, len(y)), random.choice(["ant", "bee"], len(y))
    kinds[weights == 0] = "eel"
    write_xy("a.csv", x, y, kind=kinds, w=weights)
    write_xy("b.csv", x.repeat(weights, axis=0), y.repeat(weights), kind=kinds.repeat(weights))
    weighted, copied = (
        fit(f"fit-{task} a.csv --weights w --weight-type frequency {penalty}"),
        fit(f"fit-{task} b.csv {penalty}"),
    )
    assert_same(weighted, copied)
    assert weighted["train"].pop("rows") == np.count_nonzero(weights)
    weighted["train"].pop("average_precision", None)  # rounding can break the ties between copies
    assert weighted["train"].pop("confusion", None) == copied["train"].get("confusion")
    assert weighted["train"] == pytest.approx({key: copied["train"][key] for key in weighted["train"]}, rel=1e-6)
