"""A table gives the same fit in every format, and what is no table is refused as what it is."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from pets import HEADER, as_text, assert_same_as_plain, make_rows
from support import fit, mlfit, notes, process, refusal, write

from mlfit.dataset.engine import start_engine
from mlfit.errors import DataError, UsageError
from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Request
from mlfit.readers.workbooks import xlsx
from mlfit.readers.workbooks.reader import rows_of
from mlfit.readers.workbooks.sheet import as_text as sheet_as_text
from mlfit.settings import FileSettings, ScaleSettings


def as_table(rows):
    return pa.table(dict(zip(HEADER, zip(*rows, strict=True), strict=True)))


def as_frame(rows):
    return pd.DataFrame(rows, columns=HEADER)


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return archive.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def save_jsonl(rows):
    records = ({key: value for key, value in zip(HEADER, row, strict=True) if value is not None} for row in rows)
    write("t", "".join(json.dumps(record) + "\n" for record in records))


def save_arff(rows):
    head = "% Pets\n\n@RELATION some pets\n@attribute size\tREAL\n@attribute 'kind' string\n"
    head += "@attribute rate integer [0,1]\n@attribute y numeric % last\n@data\n"
    write("t", head + "".join(", ".join("?" if v is None else repr(v) for v in row) + "\n" for row in rows))


def save_arrow_stream(rows):
    with pa.ipc.new_stream("t", as_table(rows).schema) as writer:
        writer.write_table(as_table(rows), max_chunksize=7)


def save_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Pets")
    for line, row in enumerate([HEADER, *rows]):
        for column, value in enumerate(row):
            sheet.write(line, column, value)
    book.save("t")


def save_folder(rows):
    Path("t").mkdir()
    for start in range(0, len(rows), 90):
        pyarrow.parquet.write_table(as_table(rows[start : start + 90]), f"t/part-{start:03}")


def save_sheet(rows, engine):
    with open("t", "wb") as file:
        as_frame(rows).to_excel(file, index=False, engine=engine)


SAVERS = {
    "jsonl": save_jsonl,
    "arff": save_arff,
    "parquet": lambda rows: pyarrow.parquet.write_table(as_table(rows), "t", row_group_size=70),
    "folder": save_folder,
    "arrow file": lambda rows: pyarrow.feather.write_feather(as_table(rows), "t", chunksize=70),
    "arrow stream": save_arrow_stream,
    "xlsx": lambda rows: save_sheet(rows, "xlsxwriter"),
    "xls": save_xls,
    "ods": lambda rows: save_sheet(rows, "odf"),
    "stata 114": lambda rows: as_frame(rows).to_stata("t", write_index=False),
    "stata 118": lambda rows: as_frame(rows).to_stata("t", write_index=False, version=118),
    "sav": lambda rows: pyreadstat.write_sav(as_frame(rows), "t", row_compress=True),
    "zsav": lambda rows: pyreadstat.write_sav(as_frame(rows), "t", compress=True),
    "xport": lambda rows: pyreadstat.write_xport(as_frame(rows), "t"),
    "zip": lambda rows: write("t", zipped({"d/": "", "d/t.csv": as_text(rows), "__MACOSX/._t.csv": "?"})),
}
KINDS = ["ant", "big, red", 'the "bee"', "café"]


@pytest.mark.parametrize("kind", SAVERS)
def test_any_format(tiny_pieces, kind):
    rows = make_rows(0, kinds=KINDS)
    SAVERS[kind](rows)
    assert_same_as_plain(rows, "t --save model.json")
    found, expected = (mlfit(f"predict model.json {file}").rows for file in ("t", "plain.csv"))
    assert [float(row["prediction"]) for row in found] == pytest.approx([float(row["prediction"]) for row in expected])
    assert_same_as_plain(rows, f"t --max-rows {10**20}")


@pytest.mark.parametrize("kind", SAVERS)
def test_the_first_rows_of_any_format(tiny_pieces, kind):
    rows = make_rows(0, kinds=KINDS)
    SAVERS[kind](rows)
    assert_same_as_plain(rows[:111], "t --max-rows 111")


@pytest.mark.parametrize("kind", [kind for kind in SAVERS if kind not in ("folder", "zip")])
def test_any_format_may_be_compressed(kind):
    rows = make_rows(0, 30, KINDS)
    SAVERS[kind](rows)
    write("t.zst", zstd(Path("t").read_bytes()))
    assert_same_as_plain(rows, "t.zst")


@pytest.mark.parametrize("kind", [kind for kind in SAVERS if kind not in ("folder", "jsonl", "arff", "xport")])
def test_a_binary_file_that_is_cut_short(kind):
    SAVERS[kind](make_rows(0, kinds=KINDS))
    write("t", Path("t").read_bytes()[:-701])
    assert "--encoding" not in refusal("fit-linear t")


@pytest.mark.parametrize("kind", ["zip", "arrow stream", "xlsx"])
def test_a_binary_file_through_a_pipe(kind):
    SAVERS[kind](make_rows(0, kinds=KINDS))
    assert process("fit-linear - --json", Path("t").read_bytes()).json["theta"] == fit("fit-linear t")["theta"]


def test_the_first_rows_of_libsvm(tiny_pieces):
    write("t", "2 1:1\n# a comment\n\n4 1:2 # another\n" * 900 + "not a row at all")
    assert fit("fit-linear t --max-rows 1800")["train"]["rows"] == 1800
    assert fit("fit-linear t --max-rows 3")["train"]["rows"] == 3


def test_no_format_imports_pandas():
    rows = make_rows(0, 20, KINDS)
    for kind, save in SAVERS.items():
        save(rows)
        Path("t").rename(kind)
    script = (
        "import sys, mlfit.cli.main as m; sys.exit(m.run(['fit-linear', *sys.argv[1:]]) or 'pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *SAVERS], check=True)


def tar_of(content):
    archive, member = io.BytesIO(), tarfile.TarInfo("t.csv")
    member.size = len(content)
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        writer.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", "an image"),
        (b"\x89HDF\r\n\x1a\n\0", "an HDF5"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "an R data"),
        (pickle.dumps({"x": [1.5]}), "pickle"),
        (tar_of(b"x,y\n1,2\n"), "a tar archive"),
        (zipped({"a.csv": "x", "b.csv": "y"}), "2 files: 'a.csv', 'b.csv'"),
        (zipped({"word/document.xml": "x", "b": "y"}), "a Word document"),
        (zipped({"a.zip": zipped({"a.csv": "x"})}), "within another"),
        (b'[{"x": 1, "y": 2}, {"x": 2, "y": 3}]', "a JSON document"),
        (b'{\n  "x": [1, 2],\n  "y": [2, 3]\n}', "a JSON document"),
        (b'{"x": [1, 2], "y": [2, 3]}', "a JSON document"),
        (b"\n<!DOCTYPE html>\n<p>1,2", "an HTML page"),
        (np.random.default_rng(0).bytes(9000), "neither text"),
        (np.arange(900.0).tobytes(), "neither text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_as_what_it_is(content, what):
    write("t", content)
    message = refusal("fit-linear t")
    assert what in message
    assert "--encoding" not in message


def test_a_database_is_refused_as_one():
    database = sqlite3.connect("t")
    database.execute("create table t (x)")
    database.close()
    assert "SQLite" in refusal("fit-linear t")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp932"])
def test_text_is_told_to_name_its_encoding(encoding):
    write("t", "幅,高さ\n1,3\n2,5\n4,9\n".encode(encoding))
    assert "--encoding" in refusal("fit-linear t")
    assert fit(f"fit-linear t --encoding {encoding}")["theta"]["幅"] == pytest.approx(2)


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize("damage", ["2,\0005\n4,9\n", "\0" * 500], ids=["one", "padding"])
def test_a_nul_in_text_is_refused_at_its_line(rows, damage):
    write("t", "x,y\n" + "1,3\n" * rows + damage)
    assert f"line {rows + 2}: this line has a NUL byte" in refusal("fit-linear t")


def test_a_nul_in_a_line_that_is_skipped():
    write("t", "Logger\0\0\nx,y\n1,3\n2,5\n4,9\n")
    assert fit("fit-linear t --skip-rows 1")["theta"]["x"] == pytest.approx(2)


@pytest.mark.parametrize("header", ["[a],[b]", "{a},{b}", "<a>,<b>", "ORCID,y", "%a,b"])
def test_a_table_that_starts_as_other_files_do(header):
    write("t", f"{header}\n1,3\n2,5\n4,9\n")
    assert fit("fit-linear t")["train"]["rows"] == 3


def test_json_lines_whose_values_change_type():
    write("t", '{"x":1,"y":3}\n\n{"x":"NA","y":0}\n{"y":6,"x":2.5}\r\n{"x":NaN,"y":0}\n{"x":"4","y":9}')
    assert fit("fit-linear t")["theta"] == pytest.approx({"(intercept)": 1, "x": 2})


def test_json_lines_in_an_encoding_that_grows():
    write("t", "".join(f'{{"{"é" * 99}":{x},"y":{2 * x}.5}}\n' for x in range(50_000, 0, -1)).encode("cp1252"))
    assert fit("fit-linear t --encoding cp1252")["train"]["rows"] == 50_000


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('{"x":1,"y"', "line 3001: this line is not a whole JSON object"),
        ("[1,2]", "line 3001: this line is not a JSON object"),
        ('{"x":1,"y":2,"z":3}', "line 3001: the key 'z'"),
        ('{"x":[1],"y":2}', "'x' are neither all numbers nor all text"),
        ('{"x":"many","y":2}', "line 3001, column 'x': 'many'"),
    ],
)
def test_a_bad_json_line(monkeypatch, line, complaint):
    monkeypatch.setattr("mlfit.readers.typed.jsonl._KEYS_BYTES", 1)
    write("t", '{"x":1.000,"y":3.000}\n{"x":2.000,"y":5.000}\n\n' * 1000 + line)
    assert complaint in refusal("fit-linear t")
    assert fit("fit-linear t --max-rows 2000")["theta"]["x"] == pytest.approx(2)


def test_a_comment_above_json_lines_is_named():
    write("t", '// pets\n{"x":1,"y":3}\n{"x":2,"y":5}\n{"x":4,"y":9}\n')
    assert "line 1: this line is not a whole JSON object" in refusal("fit-linear t")
    assert fit("fit-linear t --skip-rows 1")["theta"]["x"] == pytest.approx(2)


def test_nested_columns_are_all_named_at_once():
    write("t", "".join(f'{{"a":[1],"b":{{"c":1}},"x":{x},"y":{2 * x}}}\n' for x in (1, 2, 4)))
    assert "'a', 'b' are neither all numbers nor all text. Leave them out with --drop" in refusal("fit-linear t")
    assert fit("fit-linear t --drop a,b")["theta"]["x"] == pytest.approx(2)


ARFF = """@relation r
@attribute day date 'yyyy-MM-dd'
@attribute g{ b , 'a a'}
@attribute x real
@attribute y real
@data
"""


def test_sparse_arff_leaves_out_zeros_and_first_levels():
    write("t", ARFF + "{0 2026-01-01,3 1}\n{0 2026-01-02,2 1,3 3}\n{0 2026-01-03,1 'a a',3 6}\n")
    assert fit("fit-linear t")["theta"] == pytest.approx({"(intercept)": 6, "x": 2, "g=b": -5})


def test_arff_values_are_parted_as_weka_parts_them():
    write("t", ARFF + "? b 0 1\n?,\tb,1,3,\n?, 'a a' ,0,6 % the last\n")
    assert fit("fit-linear t")["theta"] == pytest.approx({"(intercept)": 6, "x": 2, "g=b": -5})


@pytest.mark.parametrize("row", ["?,b,1", "?,c,1,2", "?,b,one,2", "?,'b,1,2", "?,b,1,2,{5}"])
def test_a_bad_arff_row(row):
    write("t", ARFF + f"?,b,1,2\n% fine\n{row}\n")
    assert "t, line 9: " in refusal("fit-linear t")


@pytest.mark.parametrize("save", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_a_column_is_text_only_if_all_its_values_have_labels(save):
    frame = pd.DataFrame({"g": [1, 1, 2, 2, 1.0], "scale": [1, 5, 1, 5, 3.0], "y": [2, 10, 9, 17, 6.0]})
    labels = {"g": {1: "ant", 2: "bee", 3: "cat"}, "scale": {1: "never", 5: "always"}}
    save(frame, "t", variable_value_labels=labels)
    theta = fit("fit-linear t --save model.json")["theta"]
    assert theta == pytest.approx({"(intercept)": 0, "scale": 2, "g=bee": 7})
    save(frame[2:4].assign(g=[2.0, 9.0]), "new", variable_value_labels=labels)
    assert float(mlfit("predict model.json new").rows[0]["prediction"]) == pytest.approx(9)
    kept = mlfit("predict model.json new --keep g,scale").rows[0]
    assert (kept["g"], kept["scale"], float(kept["prediction"])) == ("bee", "1", pytest.approx(9))


def test_a_labelled_scale_as_the_target():
    frame = pd.DataFrame({"x": [2, 4, 6, 4.0], "glad": [1, 2, 3, 2.0]})
    pyreadstat.write_sav(frame, "t", variable_value_labels={"glad": {1: "never", 2: "at times", 3: "always"}})
    assert "--codes glad" in refusal("fit-linear t")
    assert fit("fit-linear t --codes glad --test t --save model.json")["theta"]["x"] == pytest.approx(0.5)
    assert float(mlfit("predict model.json t").rows[0]["prediction"]) == pytest.approx(1)


def test_the_missing_values_of_spss_and_stata():
    frame = pd.DataFrame({"x": np.array([1, 2, -999.9, 4], "f4"), "y": [2, 4, 5, 8]})
    frame.to_stata("t.dta", write_index=False)
    assert fit("fit-linear t.dta --na=-999.9")["theta"]["x"] == pytest.approx(2)
    pyreadstat.write_sav(frame, "t.sav", missing_ranges={"y": [5]})
    assert fit("fit-linear t.sav")["theta"]["x"] == pytest.approx(2)


def test_a_format_whose_extra_is_not_installed(monkeypatch):
    SAVERS["sav"](make_rows(0))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install '.[readstat]'" in refusal("fit-linear t", status=2)


def test_a_partitioned_folder():
    rows = make_rows(0, kinds=["ant", "a/b=c", "żółw %"])
    pyarrow.parquet.write_to_dataset(as_table(rows), "t", ["kind"])
    write("t/_SUCCESS", "")
    write("t/kind=ant/.part.crc", "?")
    assert_same_as_plain(rows, "t")
    assert_same_as_plain(rows, "t --cluster local --threads 1")
    pyarrow.parquet.write_table(as_table(rows).drop_columns(["rate", "kind"]), "t/kind=ant/z")
    assert "has 'rate'" in refusal("fit-linear t")
    write("t/kind=ant/z", "x,y\n")
    assert "z: this is not Parquet" in refusal("fit-linear t")
    Path("t/_delta_log").mkdir()
    assert "Delta Lake" in refusal("fit-linear t")


def test_a_key_without_a_value_is_a_gap():
    pyarrow.parquet.write_to_dataset(pa.table({"x": [1, 2, None, 4], "y": [2, 4, 5, 8]}), "t", ["x"])
    assert fit("fit-linear t")["theta"]["x"] == pytest.approx(2)


def chunks_of(source, **options):
    with open_reader(source, FileSettings(**options)) as reader:
        request = Request(dict(enumerate(reader.columns)), frozenset(reader.wordy), 1 << 20, 1 << 20)
        return reader, [parse() for span in reader.spans(1 << 20) for parse in reader.parses(request, span)]


def test_parquet_without_row_groups_still_has_a_span():
    pyarrow.parquet.ParquetWriter("t", as_table(make_rows(0)).schema).close()
    with open_reader("t", FileSettings()) as reader:
        assert reader.spans(1 << 20) == [None]
    assert "no rows" in refusal("fit-linear t")


@pytest.mark.parametrize("distinct", [2, 2000])
def test_long_text_makes_for_pieces_of_few_rows(distinct):
    pyarrow.parquet.write_table(pa.table({"t": [f"{row % distinct:5000}" for row in range(2000)]}), "t")
    assert max(chunk.rows for chunk in chunks_of("t")[1]) * 5000 <= 1 << 20


@pytest.mark.parametrize("make", [lambda frame: frame, pa.table, duckdb.from_df])
def test_a_table_in_memory(make):
    frame = pd.DataFrame({"x": [0.1, None, 1 / 3, 7], "n": [1, 2, 3, 4], "zip": ["01", "02", None, "02"]})
    reader, (chunk,) = chunks_of(make(frame), max_rows=3)
    assert (reader.file, reader.declared_text) == ("the table", {"zip"})
    np.testing.assert_array_equal(chunk.numbers, [[0.1, np.nan, 1 / 3], [1, 2, 3]])
    assert [chunk.texts["zip"].cell(row) for row in range(3)] == ["01", "02", ""]


def test_the_bins_of_a_frame_are_levels():
    _, (chunk,) = chunks_of(pd.DataFrame({"age": pd.cut([30, 10, 99], [0, 17.5, 65])}))
    assert [chunk.texts["age"].cell(row) for row in range(3)] == ["17.5 to 65", "0 to 17.5", ""]


@pytest.mark.filterwarnings("ignore:Period")  # pandas has deprecated business days
@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "M", "2M", "W", "W-WED", "W-SAT", "B", "D", "h", "min", "s", "ms"]
)
def test_a_period_is_the_time_at_which_it_starts(frequency):
    periods = pd.PeriodIndex(["1969-03-04 05:06:07.25", None, "2024-11-29 23:59"], freq=frequency)
    _, (chunk,) = chunks_of(pd.DataFrame({"p": periods}))
    cells = [chunk.texts["p"].cell(row) for row in range(3)]
    assert list(pd.to_datetime(cells)) == list(periods.start_time)


def test_periods_in_a_file_are_dates_without_pandas():
    pd.DataFrame({"p": pd.period_range("2020", periods=4, freq="Y"), "y": [1, 3, 5, 7]}).to_parquet("t")
    assert process("fit-linear t --formula 'y ~ year(p)' --json").json["theta"]["year(p)"] == pytest.approx(2)


def test_a_json_number_among_strings_with_decimal_commas():
    write("t", '{"x":1.125,"y":2.25}\n{"x":"NA","y":0}\n{"x":"2,5","y":5}\n{"x":4,"y":8}')
    assert fit("fit-linear t --decimal ,")["theta"]["x"] == pytest.approx(2)


def test_the_index_of_a_frame_is_row_names():
    assert chunks_of(pd.DataFrame({"x": [1.0, 2.0]}, pd.Index([7, 3], name="id")))[0].row_names == {"id"}


def test_faults_of_a_table_in_memory():
    with pytest.raises(DataError, match="the table, line 2, column 'x': inf"):
        chunks_of(pa.table({"x": [1, np.inf]}))
    with pytest.raises(DataError, match="the table: cannot read it"):
        chunks_of(pa.chunked_array([[1, 2]]))
    with pytest.raises(UsageError, match="--delimiter does not apply to the table"):
        chunks_of(pa.table({"x": [1]}), delimiter=";")


def test_an_engine_leaves_arrows_threads_as_they_were():
    before = pa.cpu_count()
    with start_engine(ScaleSettings(threads=before + 1)):
        assert pa.cpu_count() != before
    assert pa.cpu_count() == before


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


@pytest.mark.parametrize("levels", [["10", "20", "90"], [10, 20, 90], ["10 mg", "20 mg", "90 mg"]])
def test_a_category_is_text_whatever_it_looks_like(levels):
    pd.DataFrame({"g": pd.Categorical(levels * 2), "y": [1, 7, 4, 3, 9, 4]}).to_parquet("t.parquet")
    assert fit("fit-linear t.parquet")["theta"][f"g={levels[1]}"] == pytest.approx(6)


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


def test_a_workbook_whose_zip_headers_disagree():
    rows = make_rows(0)
    save_workbook(rows)
    content = bytearray(Path("t.xlsx").read_bytes())
    for member in zipfile.ZipFile(io.BytesIO(content)).infolist():
        content[member.header_offset + 10] ^= 1  # the time of day
    write("t.xlsx", bytes(content))
    assert_same_as_plain(rows, "t.xlsx")


def test_a_formula_that_was_never_calculated_is_no_gap():
    rows = make_rows(0, kinds=["ant", "bee"])
    save_workbook([[*row[:3], "=C4*2"] for row in rows])
    assert "line 4, column 'y': this formula" in refusal("fit-linear t.xlsx")
    assert fit("fit-linear t.xlsx --drop y")["target"] == "rate"
    rows[20][1] = "=D4"
    save_workbook(rows)
    assert "line 24, column 'kind': this formula" in refusal("fit-linear t.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.ods"])
def test_a_cell_merged_over_rows_belongs_to_each(name):
    rows = sorted(make_rows(0, kinds=["ant", "bee"]), key=lambda row: row[1])
    pd.DataFrame(rows, columns=HEADER).set_index(["kind", "size"]).to_excel(name)
    assert_same_as_plain(rows, name)


def test_an_error_cell_in_a_workbook_is_no_gap():
    rows = make_rows(0, kinds=["ant", "bee"])
    rows[20][0] = "#DIV/0!"
    save_workbook(rows)
    assert "line 24, column 'size': '#DIV/0!'" in refusal("fit-linear t.xlsx")


@pytest.mark.parametrize("results", [[0, 0, 0], [0, 2, 6]])
def test_formulas_whose_zeros_await_calculation(results):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 0, 1, 3])
        sheet.write("B1", "y")
        for line, result in enumerate(results, 2):
            sheet.write_formula(f"B{line}", f"=2*A{line}", None, result)
    if any(results):
        assert fit("fit-linear t.xlsx")["theta"]["x"] == pytest.approx(2)
    else:
        assert "line 2, column 'y': this formula" in refusal("fit-linear t.xlsx")


def test_decimal_commas_that_a_workbook_stores_as_text():
    rows = make_rows(0)
    save_workbook([[str(row[0]).replace(".", ","), *row[1:]] for row in rows])
    assert "decimal mark" in refusal("fit-linear t.xlsx")
    assert_same_as_plain(rows, "t.xlsx --decimal ,")


def test_durations_in_a_workbook_are_days():
    book = openpyxl.Workbook()
    for row in [["time", "y"], *([datetime.timedelta(hours=hours), hours] for hours in (6, 30, 100))]:
        book.active.append(row)
    book.save("t.xlsx")
    assert fit("fit-linear t.xlsx")["theta"]["time"] == pytest.approx(24)


def test_a_stray_cell_in_the_last_column_leaves_the_sheet_narrow():
    book = openpyxl.Workbook()
    for row in [HEADER, *(rows := make_rows(0))]:
        book.active.append(row)
    book.active["XFD9"] = 1
    book.save("t.xlsx")
    stray = chunks_of("t.xlsx")[0].columns[-1]
    assert stray == "col27"
    assert_same_as_plain(rows, f"t.xlsx --drop {stray}")


def test_a_stray_cell_in_the_last_row_leaves_the_sheet_short(monkeypatch):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [1, 3], [2, 5], [], [4, 9]]:
        book.active.append(row)
    book.active["A1048576"], book.active["B1048576"] = 5, "five"
    book.save("t.xlsx")
    heights = []
    monkeypatch.setattr(xlsx, "rows_of", lambda sheet: heights.append(sheet.height) or rows_of(sheet))
    assert "line 1048576" in refusal("fit-linear t.xlsx")
    assert heights == [5]


def test_a_cell_merged_over_rows_of_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Pets")
    for line, (x, y) in enumerate([("x", "y"), (1, 2), (None, 2), (3, 6)]):
        sheet.write(line, 1, y)
        if x:
            sheet.write_merge(line, line + (x == 1), 0, 0, x)
    book.save("t.xls")
    assert fit("fit-linear t.xls")["train"]["rows"] == 3


def save_ods(*cells, below=""):
    """As LibreOffice writes one, with these cells for x, and 6 and 30 for y."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{space}:1.0"'
        for name, space in [*((name, name) for name in ("office", "table", "text", "style")), ("number", "datastyle")]
    )
    spaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    names = [f'<table:table-cell office:value-type="string"><text:p>{x}</text:p></table:table-cell>' for x in "xy"]
    ys = [f'<table:table-cell office:value-type="float" office:value="{y}"/>' for y in (6, 30)]
    rows = "".join(f"<table:table-row>{x}{y}</table:table-row>" for x, y in [names, *zip(cells, ys, strict=True)])
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>"
        '<number:time-style style:name="N43" number:truncate-on-overflow="false"/>'
        '<style:style style:name="ce1" style:data-style-name="N43"/></office:automatic-styles>'
        '<office:body><office:spreadsheet><table:table table:name="S">'
        f'<table:table-column table:default-cell-style-name="ce1"/>{rows}{below}'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    write("t", zipped({"META-INF/manifest.xml": "<m/>", "content.xml": content}))


def test_what_calamine_does_not_tell_of_ods():
    time = '<table:table-cell office:value-type="time" office:time-value="PT{:02}H00M00S"/>'
    save_ods(time.format(6), time.format(30))
    assert fit("fit-linear t")["theta"]["x"] == pytest.approx(24)
    save_ods(time.format(6), '<table:table-cell table:formula="of:=1"/>')
    assert "line 3, column 'x': this formula" in refusal("fit-linear t")
    error = 'table:formula="of:=1/0" office:value-type="string" office:string-value="" calcext:value-type="error"'
    save_ods(time.format(6), f"<table:table-cell {error}><text:p>#DIV/0!</text:p></table:table-cell>")
    assert "line 3, column 'x': '#DIV/0!'" in refusal("fit-linear t")


def test_a_distant_cell_in_ods_is_refused_before_the_sheet_is_filled_out():
    one, empty = '<table:table-cell office:value-type="float" office:value="{}"/>', "<table:table-cell {}/>"
    blank = '<table:table-row table:number-rows-repeated="{}">' + empty.format("") + "</table:table-row>"
    far = "<table:table-row>" + empty.format('table:number-columns-repeated="999"') + one + "</table:table-row>"
    save_ods(one.format(1), one.format(2), below=blank.format(9996) + far.format(1))
    assert "row 10000 and column 1000" in refusal("fit-linear t")
    save_ods(one.format(1), one.format(2), below=far.format(1) + blank.format(1_000_000))
    assert fit("fit-linear t --target y --features x")["theta"]["x"] == pytest.approx(24)


CELLS = st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.text('],[.0 \\"\t\nnul')


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1))
def test_a_sheet_as_text_has_the_same_cells(rows):
    found = list(csv.reader(io.StringIO(sheet_as_text(rows, ".").decode(), newline=""), delimiter="\t"))
    for row, cells in zip(rows, found, strict=True):
        for value, cell in zip(row, cells, strict=True):
            assert (
                (float(cell) == value and not cell.endswith(".0"))
                if isinstance(value, float)
                else cell == (value or "")
            )
