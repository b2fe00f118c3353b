"""A table gives the same fit in every format, and what is no table is refused as what it is."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from support import fit, notes, refusal, write

HEADER = ["size", "kind of pet", "rate", "y"]


def make_rows(seed, count=200, kinds=("ant", "big, red", 'the "bee"', "two\nlines", "żółw; x|y")):
    random = np.random.default_rng(seed)
    sizes, rates = random.uniform(-5e4, 5e4, count).round(2).tolist(), random.random(count).round(5).tolist()
    rates[7] = None
    return [
        [size, str(random.choice(kinds)), rate, round(random.normal(), 4)]
        for size, rate in zip(sizes, rates, strict=True)
    ]


def as_text(rows):
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *rows])
    return text.getvalue()


def as_table(rows):
    return pa.table(dict(zip(HEADER, zip(*rows, strict=True), strict=True)))


def assert_same_as_plain(rows, line):
    write("plain.csv", as_text(rows))
    expected, result = fit("fit-linear plain.csv"), fit(f"fit-linear {line}")
    assert result["train"]["rows"] == expected["train"]["rows"]
    assert result["theta"] == pytest.approx(expected["theta"], rel=1e-11)
    return result


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize(
    ("compress", "padding"),
    [(gzip.compress, 0), (bz2.compress, 0), (zstd, 0), (lzma.compress, 4), (lzma.compress, 1 << 17)],
)
def test_every_stream_of_a_compressed_file_is_read(compress, padding):
    rows = make_rows(0)
    text = as_text(rows).encode()
    write("t", compress(text[:999]) + bytes(padding) + compress(text[999:]) + bytes(padding))
    assert_same_as_plain(rows, "t")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, zstd, lzma.compress])
@pytest.mark.parametrize("damage", [lambda data: b"?" + data[1:], lambda data: data[:-9], lambda data: data[:3]])
def test_damage_to_a_later_stream(compress, damage):
    write("t", compress(b"x,y\n1,2\n2,5\n3,7\n") + damage(compress(b"4,8\n5,9\n")))
    assert "damaged or cut short" in refusal("fit-linear t")


def test_a_first_line_over_the_limit():
    write("t.gz", gzip.compress(b"1," * (1 << 20)) * 1000)
    assert "line 1: this line is over 32 MiB" in refusal("fit-linear t.gz")


def test_skipping_more_rows_than_any_file_has():
    write("t.csv", as_text(make_rows(0)))
    assert "no data" in refusal(f"fit-linear t.csv --skip-rows {10**20}")


def test_standard_input_that_is_closed(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert "standard input: cannot read it" in refusal("fit-linear -")


def test_parquet(tiny_pieces):
    rows = make_rows(0, 600)
    table = as_table(rows)
    table = table.set_column(1, HEADER[1], table[1].dictionary_encode())
    table = table.add_column(0, "day", [[datetime.date(2026, 1, 1 + index % 9) for index in range(600)]])
    pyarrow.parquet.write_table(table, "t.parquet", row_group_size=100)
    assert notes(assert_same_as_plain(rows, "t.parquet"), "left-out")[0]["columns"] == ["day"]


def test_parquet_from_pandas():
    frame = pd.DataFrame({"time": pd.to_timedelta([1, 2, 4], unit="D"), "y": [3, 5, 9]}, pd.Index([7, 3, 9], name="id"))
    frame.to_parquet("t.parquet")
    assert fit("fit-linear t.parquet")["theta"] == pytest.approx({"(intercept)": 1, "time": 2})


def test_a_parquet_page_that_fails_its_checksum():
    table = pa.table({"x": [1.0, 2.0, 3.0], "y": [2.0, 4.5, 6.0]})
    pyarrow.parquet.write_table(table, "t.parquet", compression="none", write_page_checksum=True)
    write("t.parquet", Path("t.parquet").read_bytes().replace(np.float64(4.5).tobytes(), np.float64(5).tobytes()))
    assert "checksum" in refusal("fit-linear t.parquet")


@pytest.mark.parametrize("precision", ["f2", "f4", "f8"])
def test_a_code_for_gaps_is_found_at_any_precision(precision):
    table = pa.table({"x": np.array([1, 2, -999.9, 4], precision), "y": [2, 4, 5, 8]})
    pyarrow.parquet.write_table(table, "t.parquet")
    assert fit("fit-linear t.parquet --na=-999.9")["theta"]["x"] == pytest.approx(2)


def save_workbook(rows):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Pets")
    for row in [["A title"], [], ["day", *HEADER], *([datetime.datetime(2026, 1, 2), *row] for row in rows)]:
        sheet.append([None, *row])
    book.create_sheet("Other").append(["nothing"])
    book.save("t.xlsx")


def test_a_workbook_that_understates_its_size():
    rows = make_rows(0)
    save_workbook(rows)
    with zipfile.ZipFile("t.xlsx") as honest, zipfile.ZipFile("small.xlsx", "w") as small:
        for name in honest.namelist():
            small.writestr(name, honest.read(name).replace(b":F203", b":A1"))
    assert "'Other'" in str(assert_same_as_plain(rows, "small.xlsx")["notes"])
    assert_same_as_plain(rows, "t.xlsx --sheet pets")
    assert "'Pets'" in refusal("fit-linear t.xlsx --sheet Pest", status=2)


def test_a_formula_that_was_never_calculated_is_no_gap():
    rows = make_rows(0, kinds=["ant", "bee"])
    save_workbook([[*row[:3], "=C4*2"] for row in rows])
    assert "line 4, column 'y': this formula" in refusal("fit-linear t.xlsx")
    assert fit("fit-linear t.xlsx --drop y")["target"] == "rate"
    rows[20][1] = "=D4"
    save_workbook(rows)
    assert "line 24, column 'kind of pet': this formula" in refusal("fit-linear t.xlsx")


def test_a_cell_merged_over_rows_belongs_to_each():
    rows = sorted(make_rows(0, kinds=["ant", "bee"]), key=lambda row: row[1])
    pd.DataFrame(rows, columns=HEADER).set_index(["kind of pet", "size"]).to_excel("t.xlsx")
    assert_same_as_plain(rows, "t.xlsx")


def test_an_error_cell_in_a_workbook_is_no_gap():
    rows = make_rows(0, kinds=["ant", "bee"])
    rows[20][0] = "#DIV/0!"
    save_workbook(rows)
    assert "line 24, column 'size': '#DIV/0!'" in refusal("fit-linear t.xlsx")
