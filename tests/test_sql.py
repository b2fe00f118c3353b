"""show --as sql, run in SQLite and DuckDB against predict."""

import csv
import shlex
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from support import mlfit, refusal, write, write_table

ROWS = 240
KINDS = ["Köln", "it's", 'say "hi"', "a\\b; --", "{0}", "mlfit_1"]

# Gaps, gap words, spaces, other cases, other spellings of numbers, unseen levels and far values.
NEW = '''\
x,z,kind,b,k,hours,firm
0.5,2,Köln,yes,1,2,7
,NA, it's ,YES,2.0,1,8.0
null,3e0,KÖLN,No,03,0,1000
 -1.5 ,?,"say ""hi""",,+1,1.5,
-999,4,new,no,9,3,3
1,1,,maybe,,1,2
0,2,a\\b; --,NA,none,1,1
2,60,{0},unknown,3,1,4
-2.5,0.01,mlfit_1,no,-1,1,5
'''


@pytest.fixture(autouse=True)
def training_file(in_an_empty_folder):
    random = np.random.default_rng(0)
    x, z, kind = random.normal(size=ROWS), random.uniform(1, 5, ROWS), random.choice(KINDS, ROWS)
    b = np.where(kind == "Köln", "no", random.choice(["no", "yes"], ROWS))  # one pair never occurs
    write_table(
        "t.csv",
        x=x,
        z=z,
        kind=kind,
        b=b,
        k=random.integers(1, 4, ROWS),
        hours=random.uniform(1, 3, ROWS),
        firm=random.integers(0, 9, ROWS),
        y=np.exp(x / 3 + random.normal(size=ROWS) / 3),
        count=random.poisson(np.exp(x / 2)),
        tries=np.full(ROWS, 20),
        won=(x + random.logistic(size=ROWS) > 0).astype(int),
        choice=random.choice(["don't", "Red", "blue"], ROWS),
    )
    write("new.csv", NEW)


def as_text(file):
    with open(file, newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    return header, rows


def run(connection, query):
    cursor = connection.execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def in_databases(query, file):
    """With every column as text, and with the types and NULLs that a reader of CSV gives."""
    header, rows = as_text(file)
    with closing(sqlite3.connect(":memory:")) as connection:
        pd.DataFrame(rows, columns=header).to_sql("data", connection, index=False)
        yield run(connection, query)
        typed = pd.read_csv(file, keep_default_na=False, na_values=[""])
        typed.to_sql("data", connection, index=False, if_exists="replace")
        yield run(connection, query)
    for options in ("all_varchar = true", "all_varchar = false"):
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(f"CREATE TABLE data AS FROM read_csv('{file}', header = true, {options})")
            yield run(connection, query)


def check(command, *files):
    mlfit(f"{command} --save m.json")
    query = mlfit("show m.json --as sql").stdout
    assert query.startswith("SELECT")
    for file in files or ("t.csv", "new.csv"):
        expected = pd.DataFrame(mlfit(f"predict m.json {file} --ignore-target").rows)
        for found in in_databases(query, file):
            assert list(found) == list(expected)
            for name in found:
                if found[name].dtype == float:
                    np.testing.assert_allclose(found[name], expected[name].astype(float), rtol=1e-9, atol=1e-290)
                else:
                    assert list(map(str, found[name])) == list(expected[name])


FEATURES = "--features x,z,kind,b,k --categorical k"


@pytest.mark.parametrize(
    "command",
    [
        f"fit-linear --target y {FEATURES} --degree 3 --offset hours",
        f"fit-linear --target y {FEATURES} --na=-999,none,unknown --no-intercept",
        "fit-linear --target y --features x --absorb firm,kind",
        f"fit-logistic --target won {FEATURES} --threshold 0.3",
        f"fit-logistic --target won {FEATURES} --link probit",
        f"fit-logistic --target won {FEATURES} --link cloglog",
        "fit-logistic --target b --features x,z --positive no",
        "fit-logistic --target count --trials tries --features x,kind",
        f"fit-logistic --target choice {FEATURES} --l2 1",
        f"fit-glm --family poisson --target count {FEATURES} --exposure hours",
        "fit-glm --family gamma --target y --features x,b",
        "fit-glm --family negative-binomial --target count --features x,b",
        "fit-glm --family tweedie --power 1.5 --target count --features x,b",
    ],
)
def test_families(command):
    check(f"{command} t.csv")


@pytest.mark.parametrize(
    "terms",
    [
        "kind*b*x + factor(k):ns(z, 3)",
        "0 + kind:b + factor(k):b:poly(x, 2)",
        "ns(log(z), 4) + poly(x + 1, 2):z + I(x > 0):hours + factor(floor(z)) + factor(z %/% 2):b",
        "log10(z) + log2(hours + 1) + log1p(z) + exp(x / 1000) + sqrt(z) + abs(x) + sin(x) + cos(pi * z)",
        "I(1 / 2 * x^3 - -z^0.5) + I(x %% 2) + pmin(x, 1) + pmax(z, 2) + ifelse(x > 0, log(x), x)",
        "I(b == 'yes' & !x <= 0 | z != 2) + I(kind %in% c('köln', \"it's\")):x + I(firm %in% c(1, 7)) + is.na(x)",
        "I(kind == b) + I(k == '1') + I(x" + " + x" * 90 + ")",
    ],
    ids=lambda terms: terms[:30],
)
def test_terms(terms):
    check(f"fit-linear t.csv --formula {shlex.quote(f'log(y) ~ {terms}')} --na=unknown")


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_the_tails_of_a_link(link):
    write_table("far.csv", x=np.append(np.linspace(-70, 70, 400), [-1e6, 1e6]))
    check(f"fit-logistic t.csv --target won --features x --link {link}", "far.csv")


def test_levels_that_a_database_loads_as_booleans_or_numbers():
    codes, flags = ["0.00001", "1e+05", "2000000000000000", "-0.5", "0", "10"], ["TRUE", "FALSE"]
    write_table("l.csv", **{'the "code"': codes * 4, "select": flags * 12}, y=np.arange(24.0) ** 2 % 7)
    check("fit-linear l.csv --categorical 1 --features 1", "l.csv")
    check("fit-linear l.csv --formula 'y ~ I(2 * select)'", "l.csv")


def test_thousands_of_coefficients():
    random = np.random.default_rng(0)
    wide = {f"x{index}": column for index, column in enumerate(random.integers(0, 9, (20, 4)))}
    write_table("wide.csv", **wide, y=[1, 5, 2, 4])
    write_table("long.csv", level=[f"level {index}" for index in range(2500)], y=random.normal(size=2500))
    write_table("some.csv", level=["LEVEL 2499", "level 7", "other"], y=[1, 2, 3])
    check("fit-linear wide.csv --degree 3 --l2 1", "wide.csv")
    check("fit-linear long.csv --features level --l2 1", "some.csv")


def test_a_table_too_wide_for_every_value_to_be_named(monkeypatch):
    monkeypatch.setattr("mlfit.report.sql_query._SPARE_COLUMNS", 2000)
    check("fit-logistic t.csv --formula 'choice ~ x + sqrt(z) + kind' --l2 1")


def test_what_predict_refuses_is_null():
    write("c.csv", "x,code,y\n1,Aa,1\n2,Bb,3\n3,Aa,2\n5,Bb,7\n4,Bb,1\n")
    write("new.csv", 'x,code\n0,Aa\nmany,Aa\n"1,5",Aa\n2024-01-31,Aa\n1,aa\n')
    mlfit("fit-linear c.csv --formula 'y ~ log(x) + code' --save m.json")
    for found in in_databases(mlfit("show m.json --as sql").stdout, "new.csv"):
        assert found.prediction.isna().all()


def test_a_missing_column_is_an_error_in_sqlite():
    mlfit("fit-linear t.csv --target y --features b --save m.json")
    write("new.csv", "other\n1\n")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        next(in_databases(mlfit("show m.json --as sql").stdout, "new.csv"))


@pytest.mark.parametrize(
    ("content", "options", "name"),
    [
        ("note,y\nred fox,1\nblue fox,2\n", "--text note --l2 1", "words term note"),
        ("d,y\n2024-01-31,1\n2024-02-01,2\n2024-02-03,2\n", "--formula 'y ~ month(d)'", "month(d)"),
        ("1 1:2\n2 1:3 2:1\n", "--l2 1", "pairs term"),
        ("c,y\na\x1b[2Jb,1\ntwo,2\ntwo,3\n", "", "control character"),
    ],
)
def test_what_sql_cannot_express_is_refused_by_name(content, options, name):
    write("r.txt", content)
    mlfit(f"fit-linear r.txt {options} --save m.json")
    assert name in refusal("show m.json --as sql", 2)
    assert "one model" in refusal("show m.json m.json --as sql", 2)
