"""The table of options, in the groups that --help shows. It loads no NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mlfit import limits
from mlfit.families.table import GLM_FAMILIES
from mlfit.options import values
from mlfit.options.values import OneOf, whole
from mlfit.readers.formats import FORMATS


class Option(NamedTuple):
    name: str  # the keyword; the flag has hyphens
    metavar: str | None  # None for a switch
    help: str
    read: Callable[[Any], Any] = str
    repeats: bool = False
    short: str | None = None


def _switch(name: str, help: str, short: str | None = None) -> Option:
    return Option(name, None, help, values.switch, short=short)


def _columns(name: str, help: str) -> Option:
    return Option(name, "COLUMNS", help, values.columns, repeats=True)


# fmt: off
COLUMNS = [
    Option("target", "COLUMN", "The column to predict, by name or by position from 1. Default: the last."),
    _columns("features", "Use only these columns, comma-separated. Default: all the others."),
    _columns("drop", "Leave these columns out."),
    Option("formula", "FORMULA", "The model as in R, such as 'log(wage) ~ educ + ns(age, 4) + female*married'."),
    _columns("categorical", "Read these columns as labels, exactly as written."),
    _columns("codes", "Read these Stata or SPSS columns as their numbers, and not their labels."),
    Option("reference", "COLUMN=LEVEL", "Measure the other levels against this one. May be repeated.",
           values.references, repeats=True),
    Option("degree", "N", "Add the products of numeric features, up to this total degree.", whole(1, limits.DEGREE)),
    _columns("text", "Turn the prose in these into tf-idf features. Needs a penalty."),
    Option("ngrams", "N", "--text: also count runs of up to N words.", whole(1, limits.NGRAMS)),
    Option("min_count", "N", "--text: leave out what fewer than N rows have.", whole(1)),
    _columns("absorb", "Give each level of these a fixed effect, which is saved but not reported."),
    Option("offset", "COLUMN", "Add this column to every score."),
    Option("date_format", "FORMAT", "How dates are written, such as %d/%m/%Y."),
]
ROWS = [
    Option("where", "TEST", """Keep the rows that pass, such as 'age >= 30 & smoker == "no"'."""),
    Option("missing", "RULE", "For a training row with a gap: drop (default), mean or error.",
           OneOf(("drop", "mean", "error"))),
    Option("weights", "COLUMN", "Each row's weight."),
    Option("weight_type", "KIND", "What the weights mean, which standard errors need: frequency (copies), "
           "precision or sampling.", OneOf(("frequency", "precision", "sampling"))),
    Option("subsample", "F", "Fit on one random sample of this fraction of the rows.", values.fraction),
]
FAMILY = [
    Option("family", "NAME", f"One of {', '.join(GLM_FAMILIES)}.", OneOf(tuple(GLM_FAMILIES))),
    Option("power", "P", "Tweedie's variance power, between 1 and 2. Default: 1.5.",
           values.number(lambda power: 1 < power < 2, "between 1 and 2")),
    Option("exposure", "COLUMN", "Model a rate: add this column's logarithm to every score."),
]
CLASSES = [
    Option("positive", "LABEL", "The class whose probability is modelled. Default: the larger number, yes or true, "
           "or else the last in sorted order."),
    Option("link", "NAME", "logit (default), probit or cloglog.", OneOf(("logit", "probit", "cloglog"))),
    Option("trials", "COLUMN", "The target is successes out of this many, as a count or a proportion."),
    Option("class_weight", "balanced", "Weigh every class equally in the cost.", OneOf(("balanced",))),
]
FIRTH = _switch("firth", "Firth's penalty, which gives finite thetas and errors under separation.")
THRESHOLD = Option("threshold", "CUT", "The probability above which a row is positive: a number, or f1, recall=0.8 "
                   "or precision=0.5 to choose it. Default: 0.5.", values.threshold)
TASK = Option("task", "TASK", "linear or logistic. Default: logistic if the target is text or has two values.",
              OneOf(("linear", "logistic")))
LOSS = Option("loss", "FILE.py:NAME", "Minimise your own loss f(z, y) of each row.")
MODEL = [
    Option("l2", "X", "The ridge penalty; 1 is scikit-learn's C=1. compare and --cv take a list, and --cv takes auto.",
           values.strengths),
    Option("l1", "X", "The lasso penalty. It takes lists and auto as --l2 does.", values.strengths),
    _switch("standardize", "Penalise as if every feature had unit variance."),
    _switch("no_intercept", "Hold the intercept at zero."),
]
VALIDATION = [
    Option("test", "FILE", "Also measure the fit on this file.", values.table),
    Option("holdout", "F", "Keep this fraction of the rows out of training, and measure the fit on it.",
           values.proper_fraction),
    Option("group", "COLUMN", "Keep the rows of each of its values together in every split."),
    Option("order", "COLUMN", "Test only on rows that are later, by this number or date, than those trained on."),
    Option("seed", "N", "The seed of every random choice. Default: 0.", whole(0)),
]
CV = Option("cv", "K", "Cross-validate on K folds, and refit with the best penalty.", whole(2))
LEVEL = Option("level", "P", "The coverage of intervals. Default: 0.95.", values.proper_fraction)
INFERENCE = [
    Option("errors", "KIND", "Standard errors: classic (default), robust, hc3, or cluster: and one or two columns, as "
           "in cluster:firm,year.", values.errors),
    LEVEL,
    _switch("effects", "Give each column's average marginal effect on the prediction."),
]
METHOD = [
    Option("method", "NAME", "auto (default), newton, gd, momentum, nesterov, sgd, adam, svrg, cg-hz, a method of "
           "scipy.optimize.minimize, or your own FILE.py:NAME."),
    Option("learning_rate", "A", "A constant step for a gradient method. Default: chosen from the data.",
           values.positive),
]
METHODS = [
    Option("methods", "NAMES", "The methods to run, comma-separated, or all. Default: gd,sgd,CG,BFGS,L-BFGS-B,newton.",
           lambda names: ",".join(values.words(names))),
    Option("learning_rate", "A,B", "Constant steps for the gradient methods, with a run for each. "
           "Default: chosen from the data.", values.rates),
]
SOLVER = [
    Option("tol", "X", "Stop when the cost is within this share of the optimum. Default: 1e-9; 1e-3 for sgd and adam; "
           "1e-6 in compare.", values.proper_fraction),
    Option("max_iter", "N", "Stop a run after N iterations.", whole(1)),
    Option("time_limit", "SECONDS", "Stop a run after this long.", values.positive),
    Option("momentum", "B", "The share of its last step that momentum or nesterov keeps. Default: 0.9 with a rate.",
           values.number(lambda share: 0 <= share < 1, "from 0 and below 1")),
    Option("batch_size", "N", "Shuffled batches of N rows, for a stochastic method.", whole(1)),
    Option("sample_ratio", "F", "Batches of this fraction of the rows, drawn with replacement.", values.fraction),
    Option("precondition", "HOW", "Iterate on columns that are scaled (scale: compare's default), or also "
           "decorrelated (whiten: a fit's, where it pays).", OneOf(("none", "scale", "whiten"))),
    _switch("no_precondition", "Iterate in the file's own units."),
    Option("gradient", "KIND", "analytic (default), auto (by autograd) or numeric.",
           OneOf(("analytic", "auto", "numeric"))),
    Option("solver_option", "KEY=VALUE", "An option for SciPy or your own method. May be repeated.",
           values.solver_options, repeats=True),
]
FILE = [
    Option("na", "WORDS", "More cells that mean a gap, comma-separated.", values.words, repeats=True),
    Option("flags", "MARKS", "Marks to ignore after a number, such as * or p, comma-separated.", values.words,
           repeats=True),
    Option("format", "NAME", f"One of {', '.join(FORMATS)}. csv takes any delimiter.", OneOf(tuple(FORMATS))),
    Option("delimiter", "CHAR", "One character, or tab, or space for aligned columns.", values.delimiter),
    _switch("header", "Whether the first row holds names."),
    Option("header_rows", "N", "The header has N rows, and the first holds the names.", whole(1)),
    Option("skip_rows", "N", "Pass over the first N lines.", whole(0)),
    Option("max_rows", "N", "Read only the first N rows of each file's table.", whole(1)),
    _switch("no_quotes", 'Take " as an ordinary character.'),
    Option("decimal", "CHAR", "The decimal mark: . or ,", OneOf((".", ","))),
    Option("encoding", "NAME", "The text's encoding. Default: UTF-8.", values.encoding),
    Option("sheet", "NAME", "A workbook's sheet, by name or position. Default: the first."),
]
THREADS = Option("threads", "N", "How many threads to use. Default: one for each core.", whole(1, 1024))
SCALE = [
    THREADS,
    Option("memory", "SIZE", "Stay within this much, such as 2GB, by keeping data on disk. "
           "Default: 80% of what is free.", values.size),
    Option("cluster", "ADDRESS", "Fit on a Dask scheduler's workers, or on `local` ones."),
]
SAVE = Option("save", "MODEL.json", "Save the model for predict, evaluate and show.", values.path)
CURVES = [
    Option("plot", "FILE", "Draw to a .png, .svg or .pdf file, or with - in the terminal.", values.path),
    Option("trace", "FILE.csv", "Write the cost at each iteration.", values.path),
]
PREDICT = [
    _columns("keep", "Copy these columns to the output, comma-separated."),
    Option("interval", "KIND", "Add lower and upper: confidence for the mean, or prediction for a new row.",
           OneOf(("confidence", "prediction"))),
    LEVEL,
    _switch("ignore_target", "Do not read the target, as when its labels are placeholders."),
]
REQUIRE = Option("require", "RULE", "Exit with 4 unless this holds, such as 'auc>=0.8'. Name a metric, or unseen or "
                 "filled for the share of rows with such a value. May be repeated.", values.requirements, repeats=True)

# Only the command line has these.
JSON = _switch("json", "Print the result as JSON.")
VERBOSE = _switch("verbose", "Log each iteration.", "-v")
QUIET = _switch("quiet", "Show no tables and no progress. Notes on the data go to stderr.", "-q")
OUTPUT = Option("output", "FILE", "Write the CSV here. Default: standard output.", values.path, short="-o")
AS = Option("as", "FORM", "table (default), markdown, latex, csv, or sql to score rows in a database.",
            OneOf(("table", "markdown", "latex", "csv", "sql")))
# fmt: on

Groups = dict[str, list[Option]]


def _fit(model: list[Option]) -> Groups:
    return {
        "Columns": COLUMNS,
        "Model": [*model, *MODEL],
        "Inference": INFERENCE,
        "Validation": [CV, *VALIDATION],
        "Rows": ROWS,
        "File": FILE,
        "Output": [SAVE, *CURVES],
        "Solver": [*METHOD, *SOLVER],
        "Scale": SCALE,
    }


COMMANDS: dict[str, Groups] = {
    "fit-linear": _fit([LOSS]),
    "fit-logistic": _fit([*CLASSES, THRESHOLD, FIRTH, LOSS]),
    "fit-glm": _fit(FAMILY),
    "compare": {
        "Solver": [*METHODS, *SOLVER],
        "Columns": COLUMNS,
        "Model": [TASK, *FAMILY, *CLASSES, LOSS, *MODEL],
        "Validation": VALIDATION,
        "Rows": ROWS,
        "File": FILE,
        "Output": CURVES,
        "Scale": SCALE,
    },
    "predict": {"Output": PREDICT, "File": FILE, "Scale": [THREADS]},
    "evaluate": {"Output": [REQUIRE], "File": FILE, "Scale": [THREADS]},
    "show": {},
}
