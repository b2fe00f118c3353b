"""The commands. Each imports what it needs only when it runs, so that --help loads no NumPy."""

import sys
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Any

import click

import mlfit
from mlfit.cli.options import Command
from mlfit.cli.wildcards import expand_wildcards
from mlfit.errors import UsageError
from mlfit.options.table import AS, JSON, OUTPUT, QUIET, VERBOSE

_TRAINING: dict[str, Any] = {"cls": Command, "arguments": ["train"], "own": [JSON, QUIET, VERBOSE]}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of a job, not of the alphabet


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(mlfit.__version__, prog_name="mlfit", message="%(prog)s %(version)s")
def cli() -> None:
    """Fit a regression to a file: CSV, Excel, Parquet, Stata, LIBSVM and more.

    \b
      mlfit fit-linear houses.csv --target price --save model.json
      mlfit predict model.json new.csv --output prices.csv
    """


@cli.command("fit-linear", **_TRAINING)
def fit_linear(train: tuple[str, ...], **options: Any) -> None:
    """Fit a number by least squares.

    \b
      mlfit fit-linear houses.csv --target price --holdout 0.2
      mlfit fit-linear wages.dta --formula 'log(wage) ~ educ + ns(age, 4)'
      mlfit fit-linear panel.csv --absorb firm,year --errors cluster:firm

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_linear", train, options)


@cli.command("fit-logistic", **_TRAINING)
def fit_logistic(train: tuple[str, ...], **options: Any) -> None:
    """Fit two classes by log loss, or more by softmax.

    \b
      mlfit fit-logistic loans.csv --target default --effects
      mlfit fit-logistic mail.tsv --target spam --text body --l2 auto --cv 5
      mlfit fit-logistic doses.csv --target dead --trials exposed --link probit

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_logistic", train, options)


@cli.command("fit-glm", **_TRAINING)
def fit_glm(train: tuple[str, ...], **options: Any) -> None:
    """Fit counts, costs or rates, with the log link.

    \b
      mlfit fit-glm policies.csv --family poisson --exposure years
      mlfit fit-glm claims.csv --family gamma --target cost

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_glm", train, options)


@cli.command("predict", cls=Command, arguments=["model", "data"], own=[OUTPUT, QUIET])
def predict(model: str, data: tuple[str, ...], output: str = "-", quiet: bool = False, **options: Any) -> None:
    """Apply a saved model to new rows.

    \b
      mlfit predict model.json new.csv --keep id --output scores.csv
      mlfit predict model.json new.csv --interval prediction

    Writes CSV, with one row for each row of DATA. If DATA has the target, the metrics go to stderr.
    """
    from mlfit.cli.activity import showing_activity
    from mlfit.cli.delivery import print_notes
    from mlfit.options.paths import check_paths
    from mlfit.output import replacing

    data, is_to_file = expand_wildcards(data), output != "-"
    check_paths([model, *data], {"--output": output if is_to_file else None})
    loaded = mlfit.load(model)
    with suppress(BrokenPipeError):
        with (
            showing_activity(verbose=False, quiet=quiet or (not is_to_file and sys.stdout.isatty())),
            replacing(output) if is_to_file else nullcontext(sys.stdout.buffer) as stream,
        ):
            evaluation = loaded.write_predictions(data, stream, **options)
        if evaluation.metrics and not quiet:
            evaluation.print(sys.stderr)
        else:
            print_notes(evaluation.notes)


@cli.command("evaluate", cls=Command, arguments=["model", "data"], own=[JSON, QUIET])
def evaluate(model: str, data: tuple[str, ...], json: bool = False, quiet: bool = False, **options: Any) -> None:
    """Measure a saved model on new rows, and hold it to rules.

    \b
      mlfit evaluate model.json recent.csv --require 'auc>=0.8' --require 'unseen<0.05'
    """
    from mlfit.cli.activity import showing_activity
    from mlfit.cli.delivery import deliver

    def work() -> Any:
        with showing_activity(verbose=False, quiet=quiet):
            return mlfit.load(model).evaluate(expand_wildcards(data), **options)

    deliver(work, json, quiet)


@cli.command("show", cls=Command, arguments=["model"], own=[AS])
def show(model: tuple[str, ...], **options: str) -> None:
    """Print saved models side by side, or one as SQL.

    \b
      mlfit show plain.json controls.json --as latex
      mlfit show model.json --as sql
    """
    from mlfit.options.checks import read_option

    form = read_option(AS, options.get("as", "table"))
    from mlfit.api.show import show

    with suppress(BrokenPipeError):
        show(expand_wildcards(model), form, sys.stdout)
        sys.stdout.flush()


@cli.command("compare", **_TRAINING)
def compare(train: tuple[str, ...], **options: Any) -> None:
    """Run several methods and penalties on the same data.

    \b
      mlfit compare data.csv --methods gd,adam,BFGS,newton --plot gaps.png
      mlfit compare data.csv --methods gd --learning-rate 0.01,0.3,3

    Each starts from zero, and is judged against the same optimum.
    """
    _train("compare", train, options)


def _train(function: str, train: tuple[str, ...], options: dict[str, Any]) -> None:
    from mlfit.cli.activity import showing_activity
    from mlfit.cli.delivery import deliver
    from mlfit.options.checks import fit_settings

    as_json, quiet, verbose = (options.pop(name, False) for name in ("json", "quiet", "verbose"))
    if quiet and verbose:
        raise UsageError("--verbose and --quiet contradict each other.")
    train = expand_wildcards(train)
    if "save" in options:  # it is checked with the other paths now, and saved last, so that no failure can follow it
        fit_settings(function.replace("_", "-"), train, options)
    model_file = options.pop("save", None)

    def work() -> Any:
        # Whatever SciPy or a user's function prints must stay out of the result.
        with showing_activity(verbose, quiet), redirect_stdout(sys.stderr):
            return getattr(mlfit, function)(train, **options)

    result = deliver(work, as_json, quiet, charts=options.get("plot") == "-", saves=model_file is not None)
    if model_file is not None:
        result.save(model_file)
