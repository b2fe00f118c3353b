"""What every kind of term must do. A new kind needs a line in OPTIONS, which makes a model that has it."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mlfit, numbers_in, write_libsvm, write_table

from mlfit.dataset.conform import conform
from mlfit.model.file import load_model
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Request
from mlfit.settings import FileSettings
from mlfit.terms.quantiles import learn_quantiles
from mlfit.terms.table import TERMS, from_saved, to_saved

ROWS = 600
OPTIONS = {
    "numeric": "--features x,z",
    "polynomial": "--features x,z --degree 3",
    "categorical": "--features a --reference a=q",
    "pairs": "--format libsvm",
    "words": "--features x --text note --ngrams 2 --l2 1",
    "absorbed": "--features x --absorb a",
    "computed": "--formula 'y ~ I(log(z) * (b == \"u\"))'",
    "computed-levels": "--formula 'y ~ month(day)'",
    "spline": "--formula 'y ~ ns(x, 4)'",
    "product": "--formula 'y ~ poly(x, 2):ns(z, 3)'",
    "interaction": "--formula 'y ~ a*b + a:ns(x, 2):weekday(day)'",
}


def write_rows(name, kind, seed, levels):
    random = np.random.default_rng(seed)
    x, z, y = random.normal(size=ROWS), random.uniform(1, 5, ROWS), random.normal(size=ROWS)
    if kind == "pairs":
        return write_libsvm(name, random.integers(0, 3, (ROWS, len(levels))), y)
    notes = [" ".join(random.choice([f"{level}word" for level in levels], 3)) for _ in range(ROWS)]
    days = (np.datetime64("2024-01-01") + random.integers(0, 50 * len(levels), ROWS)).astype(str)
    a, b = random.choice(levels, ROWS), random.choice(["u", "v", *levels[3:]], ROWS)
    return write_table(name, x=x, z=z, a=a, b=b, note=notes, day=days, y=y)


def saved(kind):
    mlfit(f"fit-linear train.txt {OPTIONS[kind]} --save m.json")
    return [term for term in json.loads(Path("m.json").read_text())["terms"] if term["kind"] == kind][-1]


@pytest.fixture(params=TERMS)
def kind(request, in_an_empty_folder):
    write_rows("train.txt", request.param, 0, ["p", "q", "r"])
    write_rows("new.txt", request.param, 1, ["p", "q", "r", "unseen"])
    return request.param


@pytest.fixture
def model(kind):
    saved(kind)
    return load_model("m.json")


@pytest.fixture
def term(model, kind):
    return [term for term in model.encoder.terms if term.kind == kind][-1]


def new_rows(model, numbers, texts):
    schema = model.encoder.schema
    with open_reader("new.txt", FileSettings(), model.precedent) as reader:
        request = Request(dict(enumerate(reader.columns)), frozenset(schema.spelled), 1 << 20, 1 << 20)
        (chunk,) = (parse() for parse in reader.parses(request))
    return conform(chunk, numbers, texts, schema.conversions)


def test_it_has_a_name_and_a_column_for_each_coefficient(model, term):
    names = term.names()
    assert len(set(names)) == len(names) == term.width == len(term.free(False)) == term.free(True).sum()
    assert term.names_at(np.arange(term.width)) in (None, names)
    array = term.to_array(model.encoder.inputs(new_rows(model, *term.reads())))
    assert array.shape == (term.width, ROWS)
    assert np.isfinite(array).all()


def test_it_reads_the_columns_that_it_steps_in_and_has_levels_of(term):
    numbers, texts = term.reads()
    assert {*term.steps()} <= {*numbers}
    assert {levels.column for levels in term.factors()} <= {*texts}


def test_dense_equals_sparse(model):
    encoder, schema = model.encoder, model.encoder.schema
    inputs = encoder.inputs(new_rows(model, schema.scored_numbers, schema.scored_texts))
    dense = np.vstack([term.to_array(inputs) for term in encoder.terms]).T
    for as_sparse in (False, True):
        np.testing.assert_allclose(encoder.features(inputs, as_sparse).to_array(), dense, atol=1e-15)
    for shape in ((), (3,)):
        theta = np.random.default_rng(0).normal(size=(encoder.size, *shape))
        np.testing.assert_allclose(encoder.times(inputs, theta), theta[0] + dense @ theta[1:], atol=1e-12)


def test_a_row_has_the_same_columns_in_any_chunk(model, term):
    chunk = new_rows(model, *term.reads())
    whole = term.to_array(model.encoder.inputs(chunk))
    for rows in (slice(0, 0), slice(5, 6), np.arange(ROWS)[::-7]):
        np.testing.assert_allclose(term.to_array(model.encoder.inputs(chunk.take(rows))), whole[:, rows], atol=1e-15)


def test_any_cutting_into_chunks_learns_the_same_term(kind, request):
    whole = numbers_in(saved(kind))
    request.getfixturevalue("tiny_pieces")
    assert numbers_in(saved(kind)) == pytest.approx(whole)


def test_saving_and_loading(kind, term):
    assert is_dataclass(term)
    written = saved(kind)
    assert list(written) == ["kind", *(field.name for field in fields(term))]
    assert json.loads(json.dumps(to_saved(from_saved(written)))) == written
    with pytest.raises(ValueError, match=r"Expected|no known kind"):
        from_saved(written | {fields(term)[0].name: False, fields(term)[-1].name: False})


def test_a_loaded_model_scores_as_the_fit_did(kind):
    fitted = mlfit(f"fit-linear train.txt {OPTIONS[kind]} --test new.txt --save m.json --json").json["test"]
    assert mlfit("evaluate m.json new.txt --json").json["test"] == pytest.approx(fitted)


@given(seed=st.integers(0, 99), rows=st.sampled_from([1, 2, 50, 60_000]), shape=st.integers(0, 3))
def test_quantiles_are_exact(seed, rows, shape):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    x = [x, x.round(), 1 + 2e-16 * (3 * x).round(), x * 10.0 ** random.integers(-300, 300, rows)][shape]
    shares, chunks = np.linspace(0, 1, 8), np.split(x, np.sort(random.integers(0, rows, 3)))
    learning, total = learn_quantiles(lambda chunk: chunk, shares), None
    with pytest.raises(StopIteration) as stop:
        while True:
            total, *others = map(learning.send(total), chunks)
            for other in others:
                total = tuple(mine.__iadd__(its) for mine, its in zip(total, other, strict=True))
    np.testing.assert_allclose(stop.value.value, np.quantile(x, shares), rtol=1e-9)
