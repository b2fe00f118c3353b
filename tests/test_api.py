"""The Python interface."""

import io
import os
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import CANCER, PENGUINS, fit, make_data, write_xy
from support import mlfit as command

import mlfit
from mlfit.options import keywords
from mlfit.options.table import COMMANDS


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fit-linear", keywords.LinearOptions),
        ("fit-logistic", keywords.LogisticOptions),
        ("fit-glm", keywords.GlmOptions),
        ("compare", keywords.CompareOptions),
        ("predict", keywords.PredictOptions),
        ("evaluate", keywords.EvaluateOptions),
    ],
)
def test_every_option_is_a_typed_keyword(name, options):
    assert {option.name for group in COMMANDS[name].values() for option in group} == {*typing.get_type_hints(options)}


def without_times(result):
    return {key: value for key, value in result.items() if "seconds" not in key}


def test_a_result_is_the_commands():
    result = mlfit.fit_logistic(Path(PENGUINS), target="sex", na=["NA"], features=["species", 6], l2=[1, 9], cv=3)
    line = f"fit-logistic {PENGUINS} --target sex --na NA --features species,6 --l2 1,9 --cv 3"
    assert without_times(result.to_dict()) == without_times(expected := fit(f"{line} --save a.json"))
    assert result.theta == expected["theta"]
    assert str(result).splitlines()[:9] == command(line).stdout.splitlines()[:9]
    result.save("b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    with pytest.warns(UserWarning, match="filled 2 gaps"):
        predicted = mlfit.load("b.json").predict(PENGUINS, keep="island")
    rows = command(f"predict a.json {PENGUINS} --keep island").rows
    assert {key: list(map(str, values)) for key, values in predicted.items()} == {
        key: [row[key] for row in rows] for key in rows[0]
    }


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table, lambda frame: duckdb.from_df(frame)])
def test_a_table_keeps_its_types_and_every_digit(convert):
    x, y = make_data(0, "linear", columns=2)
    frame = pd.DataFrame({"x0": x[:, 0], "x1": x[:, 1], "zip": ["10", "020", "90"] * 50, "y": y})
    write_xy("t.csv", x, y, zip=frame["zip"])
    result = mlfit.fit_linear(convert(frame))
    assert result.theta == fit("fit-linear t.csv --categorical zip")["theta"]
    assert np.sqrt(np.mean((result.predict(convert(frame))["prediction"] - y) ** 2)) == pytest.approx(
        result.to_dict()["train"]["rmse"]
    )


def test_shards_and_a_comparison():
    comparison = mlfit.compare([CANCER, CANCER], l2=1, methods=["BFGS", "newton"])
    assert [run.to_dict()["train"]["rows"] for run in comparison.runs] == [1138, 1138]
    assert [run["method"] for run in comparison.to_dict()["runs"]] == ["BFGS", "newton"]


def test_errors_are_a_few_exceptions():
    with pytest.raises(mlfit.UsageError, match="Did you mean 'target'"):
        mlfit.fit_linear(PENGUINS, traget="year")
    with pytest.raises(mlfit.UsageError, match="--holdout"):
        mlfit.fit_linear(PENGUINS, holdout=2)
    with pytest.raises(mlfit.UsageError, match="ndarray"):
        mlfit.fit_linear(np.ones((3, 2)))
    with pytest.raises(mlfit.DataError, match=r"absent\.csv"):
        mlfit.fit_linear("absent.csv")
    with pytest.raises(mlfit.ConvergenceError, match="split perfectly") as raised:
        mlfit.fit_logistic(CANCER, save="m.json")
    assert (raised.value.result.to_dict()["status"], Path("m.json").exists()) == ("separated", False)
    with pytest.raises(mlfit.RequirementError, match="accuracy") as raised:
        mlfit.fit_logistic(CANCER, l2=1).evaluate(CANCER, require="accuracy>=1")
    assert raised.value.result.metrics["rows"] == 569


def test_a_wrong_kind_of_path_or_stream_is_a_usage_error():
    model = mlfit.fit_linear(frame := pd.DataFrame({"x": [1, 2, 4], "y": [1, 3, 2]}))
    (closed := io.BytesIO()).close()
    for call in (mlfit.load, model.save):
        with pytest.raises(mlfit.UsageError, match="not a path"):
            call(io.BytesIO())
    for stream in ("p.csv", io.StringIO(), closed, io.BufferedReader(io.BytesIO())):
        with pytest.raises(mlfit.UsageError, match="writing bytes"):
            model.write_predictions(frame, stream)
    for file in ("p.txt", io.BytesIO()):
        with pytest.raises(mlfit.UsageError, match="writing text"):
            model.print(file)
    with pytest.raises(mlfit.UsageError, match="no learning curve"):
        model.print_charts()


@pytest.mark.parametrize("cells", [[1, "a", 2.5], [1j, 2, 3], [10**30, 1, 2], pd.arrays.SparseArray([1, 0, 0])])
def test_a_column_without_an_arrow_type_is_refused_only_if_it_is_used(cells):
    frame = pd.DataFrame({"x": [1, 2, 4], "odd": cells, "y": [3, 5, 9]}, index=[7, 3, 5])
    before = frame.copy()
    assert mlfit.fit_linear(frame, drop="odd").predict(frame)["prediction"] == pytest.approx([3, 5, 9])
    with pytest.raises(mlfit.DataError, match="'odd' are neither all numbers nor all text"):
        mlfit.fit_linear(frame)
    assert frame.equals(before)


def test_a_stream_can_be_read_only_once():
    table = pa.table({"x": [1, 2, 4], "y": [3, 5, 9]})
    model, stream = mlfit.fit_linear(table), table.to_reader(2)
    assert model.predict(stream)["prediction"] == pytest.approx([3, 5, 9])
    with pytest.raises(mlfit.DataError, match="only once"):
        model.predict(stream)
    assert len(model.predict(table.slice(0, 0))["prediction"]) == 0


@pytest.mark.parametrize("x", [pd.to_timedelta([1, 2, 4], unit="D"), [1.125, 2.125, 4.125]], ids=["days", "floats"])
def test_keeping_a_typed_column_leaves_the_predictions_alone(x):
    Path("t.csv").write_text("x;y\n1;3\n2;5\n4;9\n")
    model, frame = mlfit.fit_linear("t.csv", decimal=","), pd.DataFrame({"x": x})
    assert list(model.predict(frame, keep="x")["prediction"]) == list(model.predict(frame)["prediction"])


def test_the_process_is_left_alone():
    script = f"""
import gc, os, signal, sys, warnings
import mlfit
assert [name for name in sys.modules if name.startswith(("mlfit.", "numpy", "click"))] == []
import csv, numpy, pyarrow, scipy.linalg, scipy.special, threadpoolctl

def state():
    signals = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()], pyarrow.cpu_count()
    return dict(os.environ), signals, threads, gc.get_threshold(), numpy.geterr(), csv.field_size_limit()

before = state()
mlfit.fit_linear({PENGUINS!r}, target="year", threads=1)
assert state() == before, (state(), before)
assert "mlfit.cli.tuning" not in sys.modules
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("NUM_THREADS")}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr


def test_a_fit_holds_none_of_the_rows():
    frame = pd.DataFrame({"a": [1.0, 2, 3, 5], "private": ["a secret"] * 4, "y": [1.0, 3, 2, 5]})
    assert b"a secret" not in pickle.dumps(mlfit.fit_linear(frame, features=["a"], test=frame))
    with pytest.raises(mlfit.UsageError, match="no column"):
        mlfit.fit_linear(frame, features=[])
