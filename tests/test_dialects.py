"""A table gives the same fit however it was saved."""

import bz2
import csv
import gzip
import io
import lzma
import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pets import HEADER, as_text, assert_same_as_plain, make_rows
from support import fit, mlfit, process, refusal, write

from mlfit.readers.opening import open_reader
from mlfit.readers.reader import Request
from mlfit.settings import FileSettings


@settings(max_examples=80)
@given(
    seed=st.integers(0, 1000),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    gap=st.sampled_from(["", "NA", "n/a", "#N/A", "nan", "Null", "?", " NA "]),
    before=st.sampled_from(
        ["", "\ufeff", "Pets 2026\n\n", "\ufeffPets{0}{0}{0}\n{0}{0}{0}\n", "# by a scale, daily\n"]
    ),
    after=st.sampled_from(["", "\n\n", "{0}{0}{0}\n", "  \n"]),
    compress=st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
)
def test_any_dialect(tiny_pieces, seed, marks, quoting, newline, gap, before, after, compress):
    rows, (delimiter, decimal) = make_rows(seed), marks
    text = as_text(rows, decimal=decimal, gap=gap, delimiter=delimiter, quoting=quoting, lineterminator=newline)
    write("t.dat", compress((before.format(delimiter) + text + after.format(delimiter)).encode()))
    assert_same_as_plain(rows, "t.dat")


@settings(max_examples=60)
@given(
    cells=st.lists(st.text('ab ,"\n', max_size=6), min_size=1, max_size=20),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
)
def test_cells_are_those_that_the_csv_module_wrote(tiny_pieces, cells, quoting):
    write("train.csv", "x,y\n1,3\n2,5\n4,9\n")
    mlfit("fit-linear train.csv --save model.json")
    rows = [[cells[row % len(cells)], row, cells[row * 7 % len(cells)]] for row in range(600)]
    write("t.csv", as_text(rows, ["left", "x", "right"], quoting=quoting))
    found = mlfit("predict model.json t.csv --delimiter , --keep left,right").rows
    assert [[row["left"], round((float(row["prediction"]) - 1) / 2), row["right"]] for row in found] == rows


@pytest.mark.parametrize("seed", range(60))
def test_cells_are_those_that_the_csv_module_reads(seed):
    """Also where no writer would put a quote, and wherever the pieces and spans happen to end."""
    random = Random(seed)
    delimiter, newline = random.choice(",;\t|"), random.choice(["\n", "\r\n"])

    def cell():
        text = "".join(random.choices(["a", "é", " ", '"', '"', "\n", delimiter], k=random.randrange(6)))
        if random.random() < 0.5:
            return '"' + text.replace('"', '""') + '"'
        return re.sub(f'"+|[\n{delimiter}]', '"', text).lstrip(' "')

    rows = [["a", "n", "b", "c"], *([cell(), str(row), cell(), cell()] for row in range(150))]
    text = "".join(delimiter.join(row) + newline * random.choice([1, 1, 1, 2]) for row in rows)
    write("t.csv", text.rstrip() if seed % 2 and rows[-1][-1].strip() == rows[-1][-1] != "" else text)
    lines, expected = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), []
    for row in filter(None, lines):
        expected.append([lines.line_num - "".join(row).count("\n"), *row])

    size, options = random.randrange(1, 400), FileSettings(delimiter=delimiter, header=True)
    request = Request(dict(enumerate("anbc")), frozenset("anbc"), size + 4, size + 4)
    with open_reader("t.csv", options) as reader:
        spans = reader.spans(3 * size) if seed % 3 else [None]
        chunks = [parse() for span in spans for parse in reader.parses(request, span)]
    found = [
        [chunk.lines[row], *(chunk.texts[name].cell(row) for name in "anbc")]
        for chunk in chunks
        for row in range(chunk.rows)
    ]
    assert found == expected[1:]


def test_a_formatted_number_far_down_a_plain_column():
    rows = make_rows(0, count=2000, kinds=["ant", "bee"])
    rows[1500][0] = 1234.5
    write("t.csv", as_text(rows).replace("\n1234.5,", '\n"1,234.5",'))
    assert_same_as_plain(rows, "t.csv")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
        lambda text: text.replace("\n", ",\n", 1),
        lambda text: text.rstrip(),
        lambda text: text.replace("-", "−"),
        lambda text: text.replace("1", "１").replace("ant", "ａｎｔ"),
        lambda text: text.replace("ant", "ANT", 3),
        lambda text: text.replace("bee", ' "bee"'),
        lambda text: "sep=,\n" + text,
        lambda text: "".join(f"{index},{line}" if index else line for index, line in enumerate(text.splitlines(True))),
        lambda text: "".join(f"{index or ''},{line}" for index, line in enumerate(text.splitlines(True))),
        lambda text: text.replace("kind", '"kind"').replace(",,", ",?,").replace(",", " \t  "),
    ],
)
def test_as_people_type_it(tiny_pieces, change):
    rows = make_rows(0, kinds=["ant", "bee", '5"nail'])
    write(
        "t.txt", change("".join(",".join("" if v is None else str(v) for v in row) + "\n" for row in [HEADER, *rows]))
    )
    assert_same_as_plain(rows, "t.txt")


@pytest.mark.parametrize(("pattern", "swap"), [("{:,.2f}", {}), ("${:,.2f}", {}), ("{:,.2f} €", {44: 46, 46: 44})])
def test_formatted_numbers(pattern, swap):
    rows = make_rows(0)
    shown = [[pattern.format(row[0]).translate(swap), *row[1:]] for row in rows]
    write("t.csv", as_text(shown, decimal="," if swap else ".", delimiter=";"))
    assert_same_as_plain(rows, "t.csv")


@pytest.mark.parametrize("cell", ["1,23{}", "({}00)", "#DIV/0!"])
def test_numbers_that_cannot_be_read_never_become_levels(cell):
    write("t.tsv", "x\ty\n" + "".join(f"{cell.format(index % 3)}\t{index}\n" for index in range(9)))
    assert "line 2, column 'x'" in refusal("fit-linear t.tsv")


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_other_encodings(encoding):
    rows = make_rows(0)
    write("t.csv", as_text(rows).encode(encoding))
    assert "--encoding" in refusal("fit-linear t.csv")
    assert_same_as_plain(rows, f"t.csv --encoding {encoding}")


def test_shards_match_columns_by_name_or_else_by_position():
    rows = make_rows(0)
    write("a.csv", as_text(rows[:50]))
    write("b.csv", as_text([row[::-1] for row in rows[50:100]], [name.upper() for name in HEADER[::-1]], delimiter=";"))
    write("c.csv", as_text(rows[101:], rows[100]))
    write("d.csv", as_text([]))
    assert_same_as_plain(rows, "a.csv b.csv c.csv d.csv")


def test_standard_input():
    text = as_text(make_rows(0))
    write("t.csv", text)
    assert (
        process("fit-linear - --json", gzip.compress(text.encode())).json["theta"] == fit("fit-linear t.csv")["theta"]
    )


@pytest.mark.parametrize("delimiter", ";\t")
def test_points_that_may_group_thousands(delimiter):
    write("t.csv", "x;y\n800;8\n900;9\n1.000;10\n1.200;12\n".replace(";", delimiter))
    assert "--decimal" in refusal("fit-linear t.csv")
    assert fit("fit-linear t.csv --decimal ,")["theta"]["x"] == pytest.approx(0.01)


def test_names_in_single_quotes_can_be_typed_without_them():
    write("t.csv", "'y','x'\n3,1\n5,2\n9,4\n")
    assert fit("fit-linear t.csv --target y")["theta"] == pytest.approx({"(intercept)": 1, "'x'": 2})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,2\n2,5\n3,7\n", ["col1"]),
        ("NA,2\n2,5\n3,7\n4,7\n", ["col1"]),
        (",2.5,0\n1,2,5\n3,3,7\n4,1,7\n9,2,2\n", ["col1", "col2"]),
        ("2019,2020,y\n1,2,3\n2,5,4\n3,7,9\n4,1,1\n", ["2019", "2020"]),
        ("# a,b\n1,2\n2,5\n3,7\n", ["a"]),
        ("# a b\n1 2\n2 5\n3 7\n", ["a"]),
        ("x,g,y\n1,a,2\n2,a,4\n3,a,1\n5,1 2,9\n", ["x", "g=a"]),
        (",0,1\n0,4,2\n1,5,5\n2,9,7\n", ["0"]),
    ],
)
def test_whether_there_is_a_header(text, names):
    write("t.csv", text)
    assert list(fit("fit-linear t.csv")["theta"])[1:] == names


@pytest.mark.parametrize("first", ["about 2,5.5,7", "0,1,2", "2019,2020,2021"])
def test_a_first_row_that_may_be_names_or_data(first):
    write("t.csv", f"{first}\n1,2,5\n3,8,9\n4,1,7\n")
    assert "--no-header" in refusal("fit-linear t.csv")


def test_a_header_over_nothing_but_text():
    write("t.csv", "colour,safe\n" + "red,yes\nred,no\nblue,yes\nblue,no\nred,no\n")
    assert list(fit("fit-logistic t.csv")["theta"]) == ["(intercept)", "colour=red"]


@pytest.mark.parametrize(
    ("text", "theta"),
    [
        ("1 0:1\n10 1:1\n", {"0": 1, "1": 10}),
        ("1 red:1\n10 c#:1 # note: 5\n# all comment\n\n11 c#:1 red:1\n", {"c#": 10, "red": 1}),
        (
            "1 18446744073709551615:1\n10 4000000000:1\n7 0x10:1\n",
            {"18446744073709551615": 1, "4000000000": 10, "0x10": 7},
        ),
        ("3 qid:4 9:1 2:1\r\n+4\t2:1 2:1  \r\n0", {"2": 2, "9": 1}),
        ("2 1:1 5:0\n", {"1": 2, "5": 0}),
    ],
)
def test_libsvm(text, theta):
    write("t.svm", text)
    assert fit("fit-linear t.svm --no-intercept")["theta"] == pytest.approx(theta)


def test_libsvm_features_can_be_chosen():
    write("t.svm", "1 1:1 a:2\n10 2:1\n3 1:2 3:1\n")
    assert list(fit("fit-linear t.svm --features 1,a,3 --drop 3 --l2 1")["theta"]) == ["(intercept)", "1", "a"]
    mlfit("fit-linear t.svm --features 4", status=2)
