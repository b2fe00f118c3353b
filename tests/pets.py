"""One small table, to be saved in many ways."""

import csv
import io

import numpy as np
import pytest
from support import fit, write

HEADER = ["size", "kind", "rate", "y"]


def make_rows(seed, count=200, kinds=("ant", "big, red", 'the "bee"', "two\nlines", "żółw; x|y")):
    random = np.random.default_rng(seed)
    sizes, rates = random.uniform(-5e4, 5e4, count).round(2).tolist(), random.random(count).round(5).tolist()
    rates[7] = None
    return [
        [size, str(random.choice(kinds)), rate, round(random.normal(), 4)]
        for size, rate in zip(sizes, rates, strict=True)
    ]


def as_text(rows, header=HEADER, decimal=".", gap="", **dialect):
    def cell(value):
        return gap if value is None else str(value).replace(".", decimal) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *([cell(value) for value in row] for row in rows)])
    return text.getvalue()


def assert_same_as_plain(rows, line):
    write("plain.csv", as_text(rows))
    expected, result = fit("fit-linear plain.csv"), fit(f"fit-linear {line}")
    assert result["train"]["rows"] == expected["train"]["rows"]
    assert result["theta"] == pytest.approx(expected["theta"], rel=1e-11)
    return result
