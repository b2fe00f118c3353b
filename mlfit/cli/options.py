"""The options, in the groups that --help shows and the commands share."""

from typing import Any

import click

from mlfit import limits
from mlfit.cli import values
from mlfit.readers.formats import FORMATS

_FILE = click.Path(readable=False)  # for shell completion; the readers say what is wrong with a path


class Option(click.Option):
    def __init__(self, group: str, names: str, metavar: str | None, help: str, **more: Any) -> None:
        is_flag = metavar is None and "type" not in more
        super().__init__(names.split(), metavar=metavar, help=help, **({"is_flag": True} if is_flag else {}), **more)
        self.group = group

    def get_help_extra(self, ctx: click.Context) -> Any:
        return {}  # the help text says what is allowed, in words


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups.setdefault(getattr(parameter, "group", "Output"), []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=24)


def files(name: str) -> click.Argument:
    return click.Argument([name], nargs=-1, required=True, type=_FILE)


def _choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


# fmt: off
DATA = [
    Option("Data", "--test", "FILE", "Also measure the fit on this file.", type=_FILE),
    Option("Data", "--holdout", "F", "Also measure it on this fraction of the rows, kept out of training.",
           type=values.PROPER_FRACTION),
    Option("Data", "--target", "COLUMN", "The column to predict, by name or by position from 1. Default: the last."),
    Option("Data", "--features", "COLUMNS", "Use only these, comma-separated.", multiple=True),
    Option("Data", "--drop", "COLUMNS", "Leave these out.", multiple=True),
    Option("Data", "--categorical", "COLUMNS", "Read these as labels, exactly as written.", multiple=True),
    Option("Data", "--weights", "COLUMN", "How many copies of itself each row counts as."),
    Option("Data", "--degree", "N", "Add the products of numeric features, up to this total degree.",
           type=click.IntRange(1, limits.DEGREE), default=1),
    Option("Data", "--missing", "RULE", "For a training row with a gap: drop (default), mean or error.",
           type=_choice("drop", "mean", "error"), default="drop"),
    Option("Data", "--subsample", "F", "Fit on one random sample of this fraction of the rows.", type=values.FRACTION),
]
CLASSES = [
    Option("Data", "--positive", "LABEL", "The class whose probability is modelled. Default: the larger number, "
           "yes or true, or else the last in sorted order."),
    Option("Data", "--class-weight", "balanced", "Weigh every class equally in the cost.", type=_choice("balanced")),
]
FILE = [
    Option("File", "--format", "NAME", f"One of {', '.join(FORMATS)}. csv takes any delimiter.",
           type=_choice(*FORMATS)),
    Option("File", "--delimiter", "CHAR", "One character, or tab, or space for aligned columns.",
           type=values.delimiter),
    Option("File", "--header/--no-header", None, "Whether the first row holds names.", default=None),
    Option("File", "--skip-rows", "N", "Pass over the first N lines.", type=click.IntRange(0)),
    Option("File", "--header-rows", "N", "The header has N rows, and the first holds the names.",
           type=click.IntRange(1)),
    Option("File", "--max-rows", "N", "Read only the first N rows of each file's table.", type=click.IntRange(1)),
    Option("File", "--no-quotes", None, 'Take " as an ordinary character.', default=None),
    Option("File", "--decimal", "CHAR", "The decimal mark: . or ,", type=_choice(".", ",")),
    Option("File", "--encoding", "NAME", "Default: UTF-8.", type=values.encoding),
    Option("File", "--na", "WORDS", "More cells that mean a gap, comma-separated.", multiple=True),
    Option("File", "--sheet", "NAME", "A workbook's sheet, by name or position. Default: the first."),
]
MODEL = [
    Option("Model", "--l2", "X", "The ridge penalty; 1 is scikit-learn's C=1. compare and --cv take a list, "
           "and --cv takes auto.", type=values.strengths, default="0"),
    Option("Model", "--l1", "X", "The lasso penalty, likewise.", type=values.strengths, default="0"),
    Option("Model", "--standardize", None, "Penalise as if every feature had unit variance."),
    Option("Model", "--no-intercept", None, "Hold the intercept at zero."),
    Option("Model", "--loss", "FILE.py:NAME", "Minimise your own loss f(z, y) of each row."),
]
CV = Option("Model", "--cv", "K", "Cross-validate on K folds, and refit with the best penalty.", type=click.IntRange(2))
METHOD = Option("Solver", "--method", "NAME", "auto (default), newton, gd, sgd, cg-hz, a method of "
                "scipy.optimize.minimize, or your own FILE.py:NAME.", default="auto")
COMPARISON = [
    Option("Solver", "--task", "TASK", "linear or logistic. Default: logistic if the target is text or has two values.",
           type=_choice("linear", "logistic")),
    Option("Solver", "--methods", "NAMES", "Comma-separated, or all. Default: gd,sgd,CG,BFGS,L-BFGS-B,newton."),
]
SOLVER = [
    Option("Solver", "--tol", "X", "Stop when the cost is within this share of the optimum. Default: 1e-9; "
           "1e-3 for sgd; 1e-6 in compare.", type=values.PROPER_FRACTION),
    Option("Solver", "--max-iter", "N", "Stop a run after N iterations.", type=click.IntRange(1)),
    Option("Solver", "--time-limit", "SECONDS", "Stop a run after this long.", type=values.POSITIVE),
    Option("Solver", "--learning-rate", "A", "A constant step for gd and sgd. Default: chosen from the data.",
           type=values.POSITIVE),
    Option("Solver", "--batch-size", "N", "sgd: shuffled batches of N rows.", type=click.IntRange(1)),
    Option("Solver", "--sample-ratio", "F", "sgd: this fraction of the rows, drawn with replacement for each step.",
           type=values.FRACTION),
    Option("Solver", "--no-precondition", None, "Iterate in the file's own units, as a textbook does."),
    Option("Solver", "--gradient", "KIND", "analytic (default), auto (by autograd) or numeric.",
           type=_choice("analytic", "auto", "numeric")),
    Option("Solver", "--solver-option", "KEY=VALUE", "An option for SciPy or your own method. May be repeated.",
           type=values.key_value, multiple=True),
    Option("Solver", "--seed", "N", "For every random choice. Default: 0.", type=click.IntRange(0), default=0),
]
THREADS = Option("Scale", "--threads", "N", "Default: one for each core.", type=click.IntRange(1, 1024))
SCALE = [
    THREADS,
    Option("Scale", "--memory", "SIZE", "Stay within this much, such as 2GB, by keeping data on disk. "
           "Default: 80% of what is free.", type=values.size),
    Option("Scale", "--cluster", "ADDRESS", "Fit on a Dask scheduler's workers, or on `local` ones."),
]
SAVE = Option("Output", "--save", "MODEL.json", "Save the model for predict.", type=_FILE)
OUTPUT = [
    Option("Output", "--json as_json", None, "Print the result as JSON."),
    Option("Output", "--trace", "FILE.csv", "Write the cost at each iteration.", type=_FILE),
    Option("Output", "--plot", "FILE", "Draw to a .png, .svg or .pdf file, or with - in the terminal.", type=_FILE),
    Option("Output", "--verbose -v", None, "Log each iteration."),
    Option("Output", "--quiet -q", None, "Show no tables and no progress."),
]
PREDICT = [
    Option("Output", "--keep", "COLUMNS", "Copy these columns to the output, comma-separated.", multiple=True),
    Option("Output", "--output -o", "FILE", "Default: standard output.", type=_FILE),
    Option("Output", "--ignore-target", None, "Do not read the target, as when its labels are placeholders."),
    Option("Output", "--quiet -q", None, "Show no metrics and no progress."),
]
# fmt: on


def fit_parameters(has_classes: bool) -> list[click.Parameter]:
    return [files("train"), *DATA, *CLASSES * has_classes, *MODEL, CV, METHOD, *SOLVER, *FILE, *SCALE, SAVE, *OUTPUT]


def compare_parameters() -> list[click.Parameter]:
    return [files("train"), *DATA, *CLASSES, *MODEL, *COMPARISON, *SOLVER, *FILE, *SCALE, *OUTPUT]


def predict_parameters() -> list[click.Parameter]:
    return [click.Argument(["model"], type=_FILE), files("data"), *FILE, THREADS, *PREDICT]
