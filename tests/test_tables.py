"""What surrounds a table, and how its numbers are written, makes no difference to the fit."""

import gzip
import re
import shlex

import numpy as np
import openpyxl
import pytest
from support import fit, mlfit, notes, refusal, write

X = [(index * 37) % 101 + 1 for index in range(900)]
Y = [2 * x + index % 3 for index, x in enumerate(X)]


def rows(pattern="{x},{y}", count=900, start=0):
    return "".join(pattern.format(x=X[at], y=Y[at], at=at) + "\n" for at in range(start, count))


def assert_fits(line, count=900, name="x"):
    result = fit(f"fit-linear {line}")
    assert result["train"]["rows"] == count
    assert result["theta"][name] == pytest.approx(np.polyfit(X[:count], Y[:count], 1)[0])
    return result


def predictions(line):
    return [float(row["prediction"]) for row in mlfit(f"predict {line}").rows]


@pytest.mark.parametrize(
    ("cell", "unit"),
    [
        ("{x} bhp", "bhp"),
        ("{x}.0%", "%"),
        ("{x}°C", "°C"),
        ("{x} sq ft", "sq ft"),
        ("R$ {x},00", "R$"),
        ("{x} m²", "m2"),
        ("{x} to 1", "to 1"),
    ],
)
def test_a_unit(tiny_pieces, cell, unit):
    write("t.csv", "x;y\n" + rows(cell + ";{y}"))
    assert f"x in {unit}" in notes(assert_fits("t.csv"), "unit")[0]["message"]


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_table_without_a_plain_number(delimiter):
    write("t.csv", "x;y\n1 kg;1.002,50\n2 kg;1.004,50\n4 kg;1.008,50\n".replace(";", delimiter))
    assert fit("fit-linear t.csv")["theta"] == pytest.approx({"(intercept)": 1000.5, "x": 2})


def test_a_unit_among_gaps_zeros_and_plurals():
    write("t.csv", "x,y\n1 year,2\n2 years,4\n0,0\n years,7\nnull years,1\nNA,5\n5 years,10\n4 years,8\n")
    assert fit("fit-linear t.csv")["theta"] == pytest.approx({"(intercept)": 0, "x": 2})


def test_other_files_may_leave_the_unit_out_but_not_change_it():
    write("a.csv", "x,y\n" + rows("{x} bhp,{y}", 400))
    write("b.csv", "x,y\n" + rows(start=400))
    write("kw.csv", "x,y\n75 kW,1\n")
    write("new.csv", "x\n75 bhp\n75\n")
    theta = assert_fits("a.csv b.csv --test a.csv --save m.json")["theta"]
    assert predictions("m.json new.csv") == pytest.approx([theta["(intercept)"] + 75 * theta["x"]] * 2)
    for line in "predict m.json kw.csv", "fit-linear a.csv --test kw.csv", "fit-linear a.csv kw.csv":
        assert "kw.csv, line 2, column 'x': '75 kW' is not in bhp" in refusal(line)


@pytest.mark.parametrize(
    "levels",
    [
        ("4th", "5th"),
        ("1 room", "2 rooms", "studio"),
        ("1a", "1b", "2a"),
        ("1A", "2A", "3A"),
        [f"{row}{seat}" for row in range(1, 31) for seat in "AB"],
        ("2012PASS", "2013PASS", "2014PASS"),
        ("9am", "10am", "11am"),
        ("0", "1", "2", "3+"),
        ("+", "-"),
        ("0", "-", "+", "++"),
    ],
)
def test_labels_that_are_like_numbers(levels):
    write("t.csv", "g,y\n" + "".join(f"{level},{y}\n" for y, level in enumerate(levels * 4)))
    assert [name[:2] for name in fit("fit-linear t.csv")["theta"]][1:] == ["g="] * (len(levels) - 1)


@pytest.mark.parametrize("dots", [".", ".."])
def test_dots_are_gaps(dots):
    write("t.csv", "x,y\n" + f"{dots},1\n" * 9 + rows(count=10))
    assert_fits("t.csv", 10)


@pytest.mark.parametrize(
    ("text", "example"),
    [("x;y\n2,5;1\n3;2\n4;7\n", "'2,5' is 2.5"), ('x,y\n"1,234",1.5\n3,2\n4,7\n', "'1,234' is 1234")],
)
def test_a_note_says_how_numbers_were_read(text, example):
    write("t.csv", text)
    assert example in notes(fit("fit-linear t.csv"), "number-format")[0]["message"]


@pytest.mark.parametrize(("first", "late", "said"), [("1", "2,5", "decimal commas"), ("2,5", "1.200", "thousands")])
def test_a_note_on_numbers_that_come_late(tiny_pieces, first, late, said):
    write("t.csv", "x;z;y\n" + rows(f"{{x}};{first};{{y}}", 500) + rows(f"{{x}};{late};{{y}}", start=500))
    assert str(notes(fit("fit-linear t.csv"), "number-format")).count(said) == 1


@pytest.mark.parametrize("change", [6, 800])
def test_a_file_that_changes_its_decimal_mark(change):
    write("t.csv", "x;z;y\n" + rows("{x},196;0,5;{y}", change) + rows("{x}.196;1;{y}", start=change))
    assert f"line {change + 2}, column 'x'" in refusal("fit-linear t.csv")


@pytest.mark.parametrize(
    "above",
    [
        '"Data Source","Indicators",\n\n"Last Updated","2020-01-31",\n\n',
        "Source,Survey office,,\nUpdated,2020-01-31,,\n",
        "Latitude,52.1\nLongitude,4.3\nHeight,2\nStation,260\n",
        "lat,lon,height,zone,offset\n52.1,4.3,2,GMT,0\n\n",
        '# one, "two\n# three, four, five, six\n',
        "These are, as far as is known, all the places, large, small, or otherwise.\n",
        ",,Population,\n",
    ],
)
@pytest.mark.parametrize("names", [("x", "y"), ("2000", "2010")])
def test_lines_above_the_table(above, names):
    write("t.csv", above + f"Place,Code,{','.join(names)}\n" + rows("p{at},c{at},{x},{y}"))
    assert notes(assert_fits("t.csv", name=names[0]), "skipped")


@pytest.mark.parametrize(
    "comment", ["# site log", "% site log", "# a\n#10. b\n# site log", "# kept at the site, daily"]
)
def test_comments_above_aligned_columns(comment):
    write("t.txt", f"{comment}\n" + rows("{x}  1 {y}"))
    assert_fits("t.txt --features 1", name="col1")


def test_a_header_that_names_only_the_first_of_each_group_is_no_title():
    write("t.csv", "x,rank,,,,y\n,a,b,c,d,\n" + rows("{x},1,2,3,4,{y}"))
    assert "--header-rows 2" in refusal("fit-linear t.csv")


def test_a_row_that_names_groups_of_columns_is_a_title():
    write("t.csv", ",first,,second,,third\nx,a,b,c,d,y\n" + rows("{x},1,2,3,4,{y}"))
    assert_fits("t.csv --features x")


def test_a_header_that_counts_the_columns():
    write("t.csv", "team,1,2,3,4,5\n" + rows("t{at},{x},0,0,0,{y}"))
    assert_fits("t.csv --features 1", name="1")


def test_a_survey_with_more_labels_than_answers():
    write("t.csv", 'when,x\nDate,Your age?\n"{""id"":1}","{""id"":2}"\n2026-01-01,40\n')
    assert "--header-rows 3" in refusal("fit-linear t.csv")


def test_a_first_row_of_years_among_years_is_data():
    write("t.csv", "Ann,1900,1905\nBob,1950,2000\nCy,1940,1995\nDi,1920,1999\n")
    assert fit("fit-linear t.csv --features 2")["train"]["rows"] == 4


def test_short_first_rows_of_data_are_no_titles():
    write("t.csv", "a,c,,\nb,c,,\n" + rows("p,c,{x},{y}"))
    assert "2 rows" in notes(assert_fits("t.csv --features 3", name="col3"), "dropped")[0]["message"]


FOOTERS = [
    "\nSource: own survey\n",
    "Source: ONS, 2020",
    ",,\nFigures are rounded,,\n1) provisional,,\n,,\n",
    '\n"A note, which runs\nover two lines",,\n',
    "\nLegend\nb,break in series\n",
    "(900 rows)\n",
    "\x1a",
    "```\n",
    "__________\n© Statistics office\n",
    "\n" + "All of this is a long note on the method.\n" * 200,
]


@pytest.mark.parametrize("footer", FOOTERS, ids=range(len(FOOTERS)))
@pytest.mark.parametrize(("count", "compress"), [(6, bytes), (900, bytes), (900, gzip.compress)])
def test_a_footer(tiny_pieces, footer, count, compress):
    write("t.csv", compress(("x,g,y\n" + rows("{x},a,{y}", count) + footer).encode()))
    assert re.search(r"\w+|$", footer)[0] in notes(assert_fits("t.csv", count), "skipped")[0]["message"]


@pytest.mark.parametrize("last", ["Aland", "Aland,3", "7,a"])
def test_a_row_that_was_cut_short_is_no_footer(last):
    write("t.csv", "g,x,y\n" + rows("a,{x},{y}") + last)
    assert "line 902: this row has" in refusal("fit-linear t.csv")


def test_rows_with_one_cell_filled_are_no_footer():
    write("t.csv", "g,y\na b,1\na b,2\nNote: c,5\n")
    write("new.csv", "g,y\na b,\n,\nNote: c,\na b,\n")
    mlfit("fit-linear t.csv --save m.json")
    assert predictions("m.json new.csv") == pytest.approx([1.5, 5, 1.5])


@pytest.mark.parametrize("count", [4, 900])
@pytest.mark.parametrize(
    "second",
    ["\nAnnual\nx,g,y\n1,a,2\n", "x,g,y\n1,a,2\n", "\nu,v\n" + "1,2\n" * 50, ",,\nAnnual,,\nu,v,w\n1,2,3\n"],
    ids=range(4),
)
def test_a_second_table(tiny_pieces, count, second):
    write("t.csv", "x,g,y\n" + rows('{x},"a\nb",{y}', 2) + "\n" + rows("{x},a,{y}", count, 2) + second)
    assert f"--max-rows {count}." in refusal("fit-linear t.csv --drop g")
    assert_fits(f"t.csv --drop g --max-rows {count}", count)


def test_a_header_of_years_that_comes_again():
    write("t.csv", ("Place,2000,2010\n" + rows("p,{x},{y}")) * 2)
    assert "--max-rows 900." in refusal("fit-linear t.csv")


def test_max_rows_is_of_each_training_file_and_no_other():
    write("t.csv", "x,y\n" + rows())
    result = fit("fit-linear t.csv t.csv --max-rows 5 --test t.csv --save m.json")
    assert (result["train"]["rows"], result["test"]["rows"]) == (10, 900)
    assert (len(predictions("m.json t.csv")), len(predictions("m.json t.csv --max-rows 7"))) == (900, 7)


def test_a_cluster_reads_the_same_rows():
    pytest.importorskip("distributed")
    write("a.csv", "x,y\n" + rows("{x} kg,{y}", 400) + "\nSource: own survey\n")
    write("b.csv", "x,y\n" + rows(start=400) + "\nAnnual\nx,y\n1,2\n")
    assert "Source" in str(assert_fits("a.csv b.csv --max-rows 500 --cluster local")["notes"])
    assert "--max-rows 500." in refusal("fit-linear a.csv b.csv --cluster local")


def test_a_saved_header_rows_skips_no_data():
    write("t.csv", "x,y\nHow old?,How glad?\n" + rows())
    write("new.csv", "x\n1\n2\n")
    assert_fits("t.csv --header-rows 2 --save m.json")
    assert len(predictions("m.json t.csv")) == 900
    assert "--header-rows 1" in refusal("predict m.json new.csv")
    assert len(predictions("m.json new.csv --header-rows 1")) == 2


def test_a_repeated_name_matters_only_if_it_is_used():
    write("t.csv", "v,v,x,y\n" + rows("1,2,{x},{y}"))
    write("twice.csv", "x,x\n1,2\n")
    assert_fits("t.csv --features x --save m.json")
    assert len(predictions("m.json t.csv")) == 900
    assert "both named 'x'" in refusal("predict m.json twice.csv")


@pytest.mark.parametrize("pattern", ["{text}\t{x}\t{y}", "{x}\t{y}\t{text}"])
@pytest.mark.parametrize("strays", [{0: '"big', 800: '12"'}, {700: '"big', 701: '"', 702: '"a" b'}, {899: '"last'}])
def test_stray_quotes_between_tabs(tiny_pieces, pattern, strays):
    lines = [pattern.format(text=strays.get(at, "ok"), x=X[at], y=Y[at]) for at in range(900)]
    write("t.tsv", "\n".join([pattern.format(text="text", x="x", y="y"), *lines]))
    assert_fits("t.tsv --features x --target y")


def test_addresses_are_no_stray_quotes():
    write("t.csv", "sold,address\n" + 'yes,"Main St\nAyr, UK"\nno,"Main St\nAyr, UK"\n' * 3)
    assert fit("fit-logistic t.csv --target sold --l2 1")["train"]["rows"] == 6


def test_a_workbook_has_no_stray_quotes():
    book = openpyxl.Workbook()
    for row in [["x", "y", "note"], [1, 3, "a\n2\t9\tb"], [2, 5, '"c'], [4, 9, 'd"']]:
        book.active.append(row)
    book.save("t.xlsx")
    assert fit("fit-linear t.xlsx --features x --target y")["theta"] == pytest.approx({"(intercept)": 1, "x": 2})


def test_text_messages(reference_data):
    write("t.csv", "col2,col1\n" + "a,ham\nb,spam\na,spam\nb,ham\n")
    mlfit("fit-logistic t.csv --save m.json")
    messages = (reference_data / "tables" / "sms.tsv").read_bytes()
    write("sms.tsv", b"col1\tcol2\n" + messages)
    assert len(mlfit("predict m.json sms.tsv").rows) == 5574


def test_spaces_before_quotes_late_in_a_file(tiny_pieces):
    write("t.csv", "x,g,y\n" + rows('{x},"a,b",{y}', 500) + rows('{x}, "a,b",{y}', start=500))
    write("u.csv", "x,g,y\n" + rows("{x},a,{y}", 500) + rows('{x}, "a",{y}', start=500))
    assert [len(assert_fits(file)["theta"]) for file in ("t.csv", "u.csv")] == [2, 2]


def test_one_column_of_words_to_predict():
    write("t.csv", 'g,y\nzone 1,1\nzone 1,3\n"zone 2, east",7\n')
    write("new.csv", "g\nzone 1\nzone 2, east\nzone 1\n")
    mlfit("fit-linear t.csv --save m.json")
    assert predictions("m.json new.csv") == pytest.approx([2, 7, 2])


def test_a_column_that_is_empty_in_places(tiny_pieces):
    write("t.csv", "x,g,,y\n" + rows("{x},,,{y}", 600) + rows("{x},a,,{y}", 610, 600) + rows("{x},,,{y}", start=610))
    design = np.column_stack([np.ones(900), X, [not 600 <= at < 610 for at in range(900)]])
    assert list(fit("fit-linear t.csv")["theta"].values()) == pytest.approx(np.linalg.lstsq(design, Y, rcond=None)[0])


def test_columns_are_judged_on_a_sample_of_very_many_spellings(tiny_pieces, monkeypatch):
    monkeypatch.setattr("mlfit.dataset.survey._MOST_SPELLINGS", 200)
    lines = (f"key-{at},g{at % 700},{(at % 4 == 0 and at / 8) or 'NA'},{at % 7}\n" for at in range(4000))
    write("t.csv", "key,g,x,y\n" + "".join(lines) + "key,g1,?,1\n")
    result = fit("fit-linear t.csv --missing mean --l2 1")
    assert (notes(result, "left-out")[0]["columns"], len(result["theta"])) == (["key"], 702)


REFUSED = {
    "a second table": "x,y\n" + rows() + "\nAnnual\nx,y\n1,2\n",
    "totals": "x,y\n" + rows() + f"{sum(X)},{sum(Y)}\n",
    "totals first": f"x,y\n{sum(X)},{sum(Y)}\n" + rows(),
    "a year or data": "place,1990,2019\n" + rows("p{at},{x}0,{y}0"),
    "labels": 'x,y\nYour age?,How glad?\n"{""id"":1}","{""id"":2}"\n' + rows(),
    "codes under names": "x,y\n5n,14n\n" + rows(),
    "labels over levels": "x,a,b,c,y\n,Response,Response,Response,\n" + rows("{x},p,q,r,{y}"),
    "a total of more than is listed": "key,x,y\n" + rows("k{at},{x},{y}") + f"Total,{sum(X) + 999},{sum(Y) + 999}\n",
    "a row that was cut short": "x,y,z\n" + rows("{x},1,{y}") + "7,1",
    "prose and no header": "Rings of trees in the hills\nas measured by hand in May\n" + rows("{x} 1 {y}"),
    "units under names": "x,y\nkg,\n" + rows(),
    "years under groups": "place,sold,\n,2020,2020\n" + rows("p{at},{x},{y}"),
    "numbers among labels": "when,x,y\nUnit,kg,kg\nRows,900,900\nSeries,A1,A2\n" + rows("p{at},{x},{y}"),
    "a rule": "x y\n--- ---\n" + rows("{x} {y}"),
    "marks": "x,y\n" + rows() + "-,1\n:,2\n***,3\n",
    "a word": "x,y\n" + rows() + "not known,1\n",
    "thousands": "x;y\n" + rows("{x};{y}") + "1.000;2001\n",
    "thousands in a unit": "x\ty\n" + rows("{x} CC\t{y}") + "1,000 CC\t2001\n",
    "two units": "x,m,y\n" + rows("{x},{at} kg,{y}", 600) + rows("{x},{at} lb,{y}", start=600),
    "flags": "x,m,y\n" + rows("{x},{at} b,{y}", 600) + rows("{x},{at},{y}", start=600),
    "a repeated name": "x,v,v,a b,a b,y\n" + rows("{x},1,2,3,4,{y}"),
    "stray quotes": 'x,g,y\n1,"big,\n' + rows("{x},a,{y}") + '1,12",\n',
    "an open quote": 'x,g,y\n1,"big,\n' + rows("{x},a,{y}"),
    "names or data": "2019,2020\n" + rows(),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_the_advice_of_a_refusal_works(fault):
    write("t.csv", REFUSED[fault])
    advice = re.search(r"--[a-z-]+( ('.*?'|\d+|[a-z](?= |$)))?( --drop '.*?')*", refusal("fit-linear t.csv"))[0]
    result = fit(f"fit-linear t.csv {shlex.join(shlex.split(advice))}")
    assert result["train"]["rows"] in (900, 901)
    assert list(result["theta"].values())[1] == pytest.approx(2, abs=0.01)


def test_marks_ask_for_na_however_many_they_are():
    write("t.csv", "x,y\n" + "-,1\n" * 30 + rows(count=5))
    assert "--na -" in refusal("fit-linear t.csv")


@pytest.mark.parametrize("first", ["Place,2000,2010", ",2000,2010", "Place,men,women"])
@pytest.mark.parametrize("between", [",,\nWomen,,\n", "Women,,\n", "\n", ""])
@pytest.mark.parametrize("count", [30, 900])
def test_a_second_table_headed_by_years(first, between, count):
    second = first.split(",")[0] + ",2011,2012\n" + rows("p{at},{y},{x}", 30)
    write("t.csv", f"{first}\n" + rows("p{at},{x},{y}", count) + between + second)
    assert f"--max-rows {count}." in refusal("fit-linear t.csv")
    assert_fits(f"t.csv --max-rows {count}", count, first.split(",")[1])


def test_a_row_of_numbers_that_could_be_years_is_data():
    write("t.csv", "g,x,y\n" + rows("a,{x},{y}") + "a,2000,2001\n")
    assert fit("fit-linear t.csv")["train"]["rows"] == 901


def test_pairs_above_two_columns():
    write("t.csv", "Source,Survey office\nUpdated,2020-01-31\nx,y\n" + rows())
    assert_fits("t.csv")


def test_notes_of_many_cells_around_the_table():
    above, below = "as,was,,found,by,us\nin,,,,,May\n", ",,to be,,,\n,,,,,revised\n"
    write("t.csv", above + "a,b,x,y,c,d\n" + rows("p,q,{x},{y},r,s") + below)
    assert "--skip-rows 2 if the names are on line 3" in refusal("fit-linear t.csv")
    assert "to be" in str(assert_fits("t.csv --skip-rows 2 --target y")["notes"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_excel_leaves_out_the_last_delimiters_in_blocks_of_rows(tiny_pieces, ending):
    lines = [
        "x,y,g,remark",
        *(f"{x},{y},a" + "," * (at // 16 % 3 == 0) for at, x, y in zip(range(1, 901), X, Y, strict=True)),
    ]
    lines[3] += "late"
    write("t.csv", ending.join([*lines, ""]))
    assert list(assert_fits("t.csv --features x,g --target y")["theta"]) == ["(intercept)", "x"]


def test_one_short_row_is_no_block_of_them():
    write("t.csv", "x,y,remark\n" + rows("{x},{y},", 15) + "7,\n" + rows("{x},{y},"))
    assert "line 17: this row has 2 cells" in refusal("fit-linear t.csv --target y")


@pytest.mark.parametrize(
    "text", ["x y\n" + rows("{x}\t{y}"), "x\ty\n" + rows("{x}\t\t{y}", 5) + rows("{x}\t{y}", start=5)], ids=range(2)
)
def test_tabs_that_only_align(text):
    write("t.txt", text)
    assert_fits("t.txt")


@pytest.mark.parametrize("end", ["\r\n", "\n"])
def test_carriage_returns_and_one_last_line_feed(end):
    write("t.csv", ("x,y\n" + rows()).strip().replace("\n", "\r") + end)
    assert_fits("t.csv")


def test_a_cell_longer_than_the_csv_module_allows():
    write("t.csv", f"x,g,y\n1,{'a' * 200_000},\n" + rows("{x},a,{y}"))
    assert_fits("t.csv --drop g")


def test_dollars_group_their_thousands():
    write("t.csv", "x,y\n" + rows('"${x},000",{y}000'))
    assert_fits("t.csv")


def test_gaps_between_tabs_are_no_alignment():
    write("t.tsv", "x\tnot known\ty\n" + rows("{x}\t\t{y}"))
    assert_fits("t.tsv")


def test_a_header_of_wavelengths():
    write("t.csv", "sample,900,902.5,905\n" + rows("s{at},{x},1,{y}"))
    assert_fits("t.csv --features 900", name="900")


def test_flags_that_leave_a_number_as_it_is(tiny_pieces):
    write(
        "t.csv", "x,y\n" + rows(count=600) + rows("{x}*,{y}", 700, 600) + rows("{x}#,{y} p", 701, 700) + rows(start=701)
    )
    write("new.csv", "x\n5*\n5\n")
    assert "--flags '*'" in refusal("fit-linear t.csv --max-rows 700")
    assert_fits("t.csv --flags '*,#,p' --save m.json")
    assert len(set(predictions("m.json new.csv"))) == 1
