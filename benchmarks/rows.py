"""The rows of the benchmark."""

from typing import NamedTuple


class Fit(NamedTuple):
    """mlfit against each peer at its loosest setting that comes within `gap` of the optimum."""

    name: str
    file: str
    peers: tuple[str, ...]
    target: float | None = 3
    task: str = "logistic"
    l1: float = 0
    l2: float = 1
    options: str = ""
    gap: float | None = 1e-6  # None for a search, where each tool runs at its own default
    terms: str = ""  # options that say what the features are


class Estimate(NamedTuple):
    """mlfit against R's fixest, each at its defaults. They must agree on a coefficient and its standard error."""

    name: str
    file: str
    target: float
    command: str
    fixest: str
    coefficient: str


class Frame(NamedTuple):
    """The Python interface against glum and scikit-learn, on a data frame that is already in memory."""

    name: str
    task: str
    target: float = 3


class Pair(NamedTuple):
    """Two commands, and the most that the first may take as a multiple of the second. {NAME} is an input."""

    name: str
    first: str
    second: str
    at_most: float


DENSE = ("glum", "sklearn-newton-cholesky")
SPARSE = ("liblinear", "sklearn-newton-cg")
SEARCH = "--cv 5 --l2 1e5,1e4,1e3,100,10,1,0.1,0.01"

FITS = [
    Fit("csv-logistic", "logistic.csv", DENSE),
    Fit("csv-linear", "linear.csv", ("glum", "sklearn-cholesky"), task="linear"),
    Fit("one-hot", "onehot.svm", ("liblinear", "glum"), target=5),
    Fit("text", "text.svm", SPARSE),
    Fit("a9a", "a9a", ("sklearn-newton-cholesky", "sklearn-lbfgs"), target=4),
    Fit("a9a-liblinear", "a9a", ("liblinear",), target=None),
    Fit("mixed", "mixed.csv", ("glum",)),
    *(Fit(family, f"{family}.csv", ("glum",), 4, task=family) for family in ("poisson", "gamma", "tweedie")),
    Fit("documents", "documents.csv", ("sklearn-liblinear", "sklearn-newton-cg"), 4, terms="--text body"),
    Fit("parquet", "logistic.parquet", DENSE),
    Fit("gzip", "logistic.csv.gz", DENSE),
    Fit("xlsx", "workbook.xlsx", ("sklearn-cholesky",), 1.3, task="linear"),
    Fit("xlsx-numpy", "workbook.xlsx", ("script-lstsq",), None, task="linear", l2=0),
    Fit("l1-dense", "logistic.csv", ("glum",), l1=100, l2=0),
    Fit("l1-text", "text.svm", ("liblinear",), l1=1, l2=0),
    Fit("softmax-dense", "classes.csv", ("sklearn-newton-cholesky",)),
    Fit("softmax-news20", "news20.bz2", ("sklearn-lbfgs",)),
    Fit("cv-logistic", "logistic.csv", ("sklearn-cv",), options=SEARCH, gap=None),
    Fit("cv-linear", "linear.csv", ("sklearn-cv",), task="linear", options=SEARCH, gap=None),
    Fit("cv-text", "text-small.svm", ("liblinear-cv",), options="--cv 5 --l2 auto", gap=None),
    *(Fit(name, "logistic.csv", (f"script-{name}",), 2, options=f"--method {name}") for name in ("gd", "BFGS", "CG")),
    Fit("L-BFGS-B", "logistic.csv", ("script-L-BFGS-B",), 2, options="--method L-BFGS-B"),
    Fit("sgd", "logistic.csv", ("sklearn-sgd",), 2, options="--method sgd", gap=1e-3),
    Fit("sgd-text", "text.svm", ("sklearn-sparse-sgd",), 2, options="--method sgd", gap=1e-3),
    Fit("sgd-million", "million.svm", ("sklearn-sparse-sgd",), 2, options="--method sgd", gap=1e-3),
    Fit("sgd-l1-text", "text.svm", ("sklearn-sparse-sgd",), 2, l1=1, l2=0, options="--method sgd", gap=1e-3),
    Fit("sgd-news20", "news20.bz2", ("sklearn-sparse-sgd",), 2, options="--method sgd", gap=1e-3),
    Fit("svrg-a9a", "a9a", ("sklearn-saga",), options="--method svrg"),
    Fit("svrg-text", "text.svm", ("sklearn-saga",), options="--method svrg"),
    Fit("svrg-l1-text", "text-small.svm", ("sklearn-saga",), l1=1, l2=0, options="--method svrg"),
    Fit("cluster", "logistic.csv", ("dask-ml",), l2=0, options="--cluster local"),
    Fit("thin", "thin.csv", DENSE),
    Fit("wide", "wide.csv", DENSE),
    Fit("million-features", "million.svm", ("liblinear",)),
    Fit("long-lines", "long.svm", ("liblinear",)),
    Fit("10000-levels", "levels.csv", ("sklearn-newton-cg",)),
    Fit("wide-parquet", "wide.parquet", DENSE),
    Fit("quoted", "logistic.quoted.csv", DENSE),
    Fit("17-digits", "digits.csv", DENSE),
    Fit("30-text-columns", "survey.csv", ("glum",)),
    Fit("1000-shards", "logistic.shards", DENSE),
]

FRAMES = [Frame("frame-logistic", "logistic"), Frame("frame-linear", "linear")]

WAGES = "log(wage) ~ ns(age, 5) + educ*female + region*sector + tenure:region + I(tenure^2)"
ABSORB = "--absorb worker,firm,year --errors cluster:firm"
PANEL = "y ~ x0 + x1 + x2 + x3 | worker + firm + year, data, cluster = ~firm"
ESTIMATES = [
    Estimate("formula", "wages.csv", 5, f"fit-linear --formula '{WAGES}'", f"feols({WAGES}, data)", "educ"),
    Estimate("absorb-linear", "panel.csv", 2, f"fit-linear {ABSORB}", f"feols({PANEL})", "x0"),
    Estimate("absorb-poisson", "panel-counts.csv", 3, f"fit-glm --family poisson {ABSORB}", f"fepois({PANEL})", "x0"),
]

IMPORTS = "python -c 'import numpy, click, rich.table'"
TENFOLD = "mlfit fit-logistic {logistic.x10.csv} --l2 10"
TABLES = "fit-logistic {text.svm} --l2 1"
MLFIT = '[sys.executable, "-m", "mlfit", *sys.argv[1:]]'
ON_A_TERMINAL = f"python -c 'import pty, sys; sys.exit(pty.spawn({MLFIT}) != 0)'"
OFF_A_TERMINAL = f"python -c 'import subprocess, sys; sys.exit(subprocess.call({MLFIT}))'"
PAIRS = [
    Pair(
        "predict",
        "mlfit predict {mixed.csv.model} {mixed.csv} --ignore-target",
        "python peers.py sklearn-predict {mixed.csv} logistic 0 0 True 0",
        at_most=1 / 3,
    ),
    Pair("cv-10", "mlfit fit-linear {linear.csv} --cv 10", "mlfit fit-linear {linear.csv}", at_most=1.3),
    Pair("100-rows", "mlfit fit-linear {small.csv}", IMPORTS, at_most=3),
    Pair("100-rows-formula", "mlfit fit-linear {small.csv} --formula 'y ~ ns(x0, 3) + x1*x2'", IMPORTS, at_most=3),
    Pair("help", "mlfit --help", IMPORTS, at_most=0.7),
    Pair("tenfold-rows", TENFOLD, "mlfit fit-logistic {logistic.csv} --l2 1", at_most=11),
    Pair("tenth-of-the-memory", f"{TENFOLD} --memory 400MB", TENFOLD, at_most=1.5),
    Pair("terminal", f"{ON_A_TERMINAL} {TABLES}", f"{OFF_A_TERMINAL} {TABLES}", at_most=1.1),
    Pair(
        "autograd",
        "mlfit fit-logistic {a9a} --l2 1 --method gd --learning-rate 0.1 --max-iter 2000 --gradient auto",
        "mlfit fit-logistic {a9a} --l2 1 --method gd --learning-rate 0.1 --max-iter 2000",
        at_most=2,
    ),
]

Row = Fit | Estimate | Frame | Pair
ROWS: dict[str, Row] = {row.name: row for row in (*FITS, *ESTIMATES, *FRAMES, *PAIRS)}
