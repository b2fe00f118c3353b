"""The commands. Each imports its workflow only when it runs, so that --help loads no NumPy."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

import mlfit
from mlfit.cli import options as groups
from mlfit.cli.options import Command
from mlfit.settings import ScaleSettings, Task


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(mlfit.__version__, prog_name="mlfit", message="%(prog)s %(version)s")
def cli() -> None:
    """Fit linear and logistic regression to a file: CSV, xlsx, Parquet or LIBSVM."""


@cli.command("fit-linear", cls=Command, params=groups.fit_parameters(has_classes=False))
def fit_linear(**options: Any) -> int:
    """Fit a number by least squares.

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    return _fit("linear", options)


@cli.command("fit-logistic", cls=Command, params=groups.fit_parameters(has_classes=True))
def fit_logistic(**options: Any) -> int:
    """Fit two classes by log loss, or more by softmax.

    TRAIN is a file, several shards of one data set, or - for standard input.
    """
    return _fit("logistic", options)


def _fit(task: Task, options: dict[str, Any]) -> int:
    from mlfit.cli import checks
    from mlfit.cli.activity import showing_activity
    from mlfit.solvers.methods import check_options, find_method

    settings, method = checks.make_settings(options, compares=False), find_method(options["method"])
    check_options([method], settings.model, settings.solver)
    # Whatever SciPy or a user's function prints must stay out of the result.
    with showing_activity(options["verbose"], options["quiet"]), redirect_stdout(sys.stderr):
        from mlfit.cli.delivery import deliver
        from mlfit.fitting.fit import fit

        run = fit(task, method, settings, wants_picture=options["plot"] not in (None, "-"))
    return deliver(run, options)


@cli.command(cls=Command, params=groups.compare_parameters())
def compare(**options: Any) -> int:
    """Run several methods and penalties on the same data.

    Each starts from zero, and is judged against the same optimum.
    """
    from mlfit.cli import checks
    from mlfit.cli.activity import showing_activity
    from mlfit.solvers.methods import check_options, methods_to_compare

    settings = checks.make_settings(options, compares=True)
    methods = methods_to_compare(options["methods"], settings.model)
    check_options(methods, settings.model, settings.solver)
    with showing_activity(options["verbose"], options["quiet"]), redirect_stdout(sys.stderr):
        from mlfit.cli.delivery import deliver
        from mlfit.fitting.compare import compare

        comparison = compare(options["task"], methods, settings)
    return deliver(comparison, options)


@cli.command(cls=Command, params=groups.predict_parameters())
def predict(**options: Any) -> int:
    """Apply a saved model to new rows.

    Writes CSV, with one row for each row of DATA. If DATA has the target, the metrics go to stderr.
    """
    from mlfit.cli import checks
    from mlfit.cli.activity import showing_activity
    from mlfit.fitting.predict import PredictSettings, predict
    from mlfit.model.file import load_model
    from mlfit.output import replacing
    from mlfit.report.csv_file import PredictionWriter

    output = None if options["output"] == "-" else options["output"]
    checks.check_paths([options["model"], *options["data"]], {"--output": output})
    model = load_model(options["model"])
    file, scale = checks.file_settings(options), ScaleSettings(options["threads"])
    settings = PredictSettings(options["data"], options["keep"], options["ignore_target"], file, scale)
    try:
        with (
            showing_activity(verbose=False, quiet=options["quiet"] or (not output and sys.stdout.isatty())),
            replacing(output) if output else nullcontext(sys.stdout.buffer) as stream,
        ):
            writer = PredictionWriter(stream, model.classes, for_terminal=stream.isatty())
            summary = predict(model, settings, writer)
            writer.write(b"")
            stream.flush()
    except BrokenPipeError:
        return 0
    if summary.notes or summary.metrics:
        from mlfit.report.fit_tables import print_prediction_summary

        print_prediction_summary(summary, model, options["quiet"])
    return 0
