"""The commands. Each imports what it needs only when it runs, so that --help loads no NumPy."""

import sys
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Any

import click

import mlfit
from mlfit.cli.options import Command
from mlfit.errors import UsageError
from mlfit.options.table import AS, JSON, OUTPUT, QUIET, SAVE, VERBOSE

_TRAINING: dict[str, Any] = {"cls": Command, "arguments": ["train"], "own": [JSON, QUIET, VERBOSE]}
_EVERY_FIT = "target features drop formula errors l2 l1 cv holdout save plot json quiet"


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


@cli.command("fit-linear", everyday=_EVERY_FIT, **_TRAINING)
def fit_linear(train: tuple[str, ...], **options: Any) -> None:
    """Fit a number by least squares.

    \b
      mlfit fit-linear houses.csv --target price --holdout 0.2
      mlfit fit-linear wages.dta --formula 'log(wage) ~ educ + ns(age, 4)'
      mlfit fit-linear panel.csv --absorb firm,year --errors cluster:firm

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_linear", train, options)


@cli.command("fit-logistic", everyday=f"{_EVERY_FIT} positive threshold", **_TRAINING)
def fit_logistic(train: tuple[str, ...], **options: Any) -> None:
    """Fit two classes by log loss, or more by softmax.

    \b
      mlfit fit-logistic loans.csv --target default --effects
      mlfit fit-logistic mail.tsv --target spam --text body --l2 auto --cv 5
      mlfit fit-logistic doses.csv --target dead --trials exposed --link probit

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_logistic", train, options)


@cli.command("fit-glm", everyday=f"family exposure {_EVERY_FIT}", **_TRAINING)
def fit_glm(train: tuple[str, ...], **options: Any) -> None:
    """Fit counts, costs or rates, with the log link.

    \b
      mlfit fit-glm policies.csv --family poisson --exposure years
      mlfit fit-glm claims.csv --family gamma --formula 'cost ~ log(value)'

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    _train("fit_glm", train, options)


@cli.command(
    "predict", cls=Command, arguments=["model", "data"], own=[OUTPUT, QUIET], everyday="output keep interval quiet"
)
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

    is_to_file = output != "-"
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


@cli.command("evaluate", cls=Command, arguments=["model", "data"], own=[JSON, QUIET], everyday="require json quiet")
def evaluate(model: str, data: tuple[str, ...], json: bool = False, quiet: bool = False, **options: Any) -> None:
    """Measure a saved model on new rows, and check it against bounds.

    \b
      mlfit evaluate model.json recent.csv
      mlfit evaluate model.json new.csv --require 'auc>=0.8' --quiet
    """
    from mlfit.cli.activity import showing_activity
    from mlfit.cli.delivery import deliver

    def work() -> Any:
        with showing_activity(verbose=False, quiet=quiet):
            return mlfit.load(model).evaluate(data, **options)

    deliver(work, json, quiet)


@cli.command("show", cls=Command, arguments=["model"], own=[AS], everyday="as")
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
        show(model, form, sys.stdout)
        sys.stdout.flush()


@cli.command("compare", everyday="methods learning_rate target features l2 time_limit plot json quiet", **_TRAINING)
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
    from mlfit.options.checks import read_option
    from mlfit.options.paths import check_fit_paths

    as_json, quiet, verbose = (options.pop(name, False) for name in ("json", "quiet", "verbose"))
    if quiet and verbose:
        raise UsageError("--verbose and --quiet contradict each other.")
    # The model is saved after the report, so that no failure can follow it. A bad path for it is refused now.
    if (model_file := options.pop("save", None)) is not None:
        check_fit_paths(train, options | {"save": read_option(SAVE, model_file)})

    def work() -> Any:
        # Whatever SciPy or a user's function prints must stay out of the result.
        with showing_activity(verbose, quiet), redirect_stdout(sys.stderr):
            return getattr(mlfit, function)(train, **options)

    result = deliver(work, as_json, quiet, charts=options.get("plot") == "-", saves=model_file is not None)
    if model_file is not None:
        result.save(model_file)
