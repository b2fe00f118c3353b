"""Every fault is named with its place, also deep in a file that is parsed in parallel."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import fit, mlfit, refusal, write


def table_with(line, text, quoted_cell='"a"'):
    lines = ["x,kind,y", *(f"{index % 17},{quoted_cell},{index % 5}" for index in range(3000))]
    lines[line - 1] = text
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("line", [5, 1500, 3001])
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("abt 40,a,1", "column 'x': 'abt 40'"),
        ("inf,a,1", "column 'x': 'inf'"),
        ("1,a,1e999", "column 'y': '1e999'"),
        ("1,a,1,7", "4 cells"),
        ("1,a", "2 cells"),
        ('1,"a,1', "quote"),
    ],
)
@pytest.mark.parametrize("quoted_cell", ['"a"', "a"])
def test_a_bad_row(tiny_pieces, line, text, complaint, quoted_cell):
    write("t.csv", table_with(line, text, quoted_cell))
    message = refusal("fit-linear t.csv")
    assert f"t.csv, line {line}" in message
    assert complaint in message


def test_lines_are_counted_past_titles_blank_rows_and_line_breaks(tiny_pieces):
    write("t.csv", "Title\n\nx,kind,y\n" + '1,"a\nb",2\n\n2,c,3\n' * 500 + "oops,c,1\n")
    assert "line 2004," in refusal("fit-linear t.csv")


def test_a_bad_byte(tiny_pieces):
    write("t.csv", table_with(2, "1,a,1").encode() + b"1,a,1\n" * 4000 + b"1,\xe9,1\n")
    assert "line 7002: this is not UTF-8 text" in refusal("fit-linear t.csv")


@pytest.mark.parametrize("token", ["1:oops", "1:inf", "1:nan", "7", "1:", ":1", "1:2:3"])
def test_a_bad_libsvm_token(tiny_pieces, token):
    write("t.svm", "1 1:1\n\n-1 1:2 # fine\n" * 700 + f"1 3:1 {token}\n")
    assert f"t.svm, line 2101, column 7: '{token}'" in refusal("fit-logistic t.svm")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "no data"),
        (b"\n \n", "no data"),
        (b"x,y\n", "no rows"),
        (b"x,x,y\n1,2,3\n", "both named 'x'"),
        (gzip.compress(b"x,y\n1,2\n" * 9000)[:-20], "cut short"),
        (b"PAR1 but not really", "Parquet"),
        (b"PK\3\4 but not really", "xlsx"),
        (b"x,y\n1e200,1\n2,3\n4,1\n", "Rescale"),
        (b"x,y\n1e-200,1\n2e-200,3\n4e-200,1\n", "Rescale"),
        (b"a=b,a,y\n1,a,1\n2,b,3\n", "both be called 'a=b'"),
    ],
)
def test_a_bad_file(content, complaint):
    write("t.csv", content)
    assert complaint in refusal("fit-linear t.csv")


def test_an_empty_target():
    write("t.csv", "x,y\n1,\n2,\n3,NA\n")
    assert "is empty" in refusal("fit-linear t.csv --target y")


def test_a_stray_cell_does_not_become_the_target():
    write("t.csv", "x,y,\n1,2,\n2,4,99\n3,5,\n")
    assert "--target" in refusal("fit-linear t.csv")


def test_a_header_that_comes_again():
    write("t.csv", "x,y\n1,3\n2,5\n4,9\n" * 2)
    assert "line 5: 'x,y' is not a row" in refusal("fit-linear t.csv")


@pytest.mark.parametrize("above", ["", "Title\n"])
def test_too_many_columns(above):
    write("t.csv", above + ("1," * 100_001 + "1\n") * 3)
    assert "100002 columns is over the limit" in refusal("fit-linear t.csv")


def test_an_absent_file():
    write("sales.csv", "")
    assert "Did you mean sales.csv?" in refusal("fit-linear sale.csv")


@pytest.mark.parametrize("below", ["", "3.5,5\n1,\n"])
def test_a_row_of_totals(tiny_pieces, below):
    rows = [(index % 7 + 0.5, index % 11) for index in range(900)]
    text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in rows)
    write("t.csv", text + f"{sum(x for x, _ in rows)},{sum(y for _, y in rows)}\n{below}")
    assert "line 902: this row is the total" in refusal("fit-linear t.csv")


def test_a_last_row_that_only_happens_to_be_the_sum():
    write("t.csv", "x,y\n" + "1,-1\n-1,1\n" * 6 + "1,1\n1,1\n")
    assert fit("fit-linear t.csv")["train"]["rows"] == 14


def test_doubling_doses_are_no_total():
    write("t.csv", "dose,y\n" + "".join(f"{2**power},{3 * 2**power}\n" for power in range(12)))
    assert fit("fit-linear t.csv")["train"]["rows"] == 12


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*'012,,,;\t :"\n\n\n\r.-#éa', "NA", "x,y\n", "1,2\n", "1 2:3\n"]), max_size=30).map(
        "".join
    ),
    st.sampled_from(["fit-linear", "fit-logistic", "fit-logistic --l1 1", "fit-linear --no-intercept"]),
)
def test_no_text_causes_a_crash(text, command):
    write("t.csv", text)
    outcome = mlfit(f"{command} t.csv", status=None)
    assert outcome.status == 0 or outcome.stderr.startswith("mlfit: ")
