"""Sends a result where the output options say. Each form of report is imported only if it is asked for."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mlfit.report.safety import printable

if TYPE_CHECKING:
    from mlfit.workflows.result import Comparison, Run

_ABOUT_FAILURE = ("separation", "diverged", "stalled", "max-iter")


def deliver_fit(run: "Run", options: Mapping[str, Any]) -> None:
    _write_trace([run], options, names_runs=False)
    if options["plot"] not in (None, "-"):
        from mlfit.report.image_plot import plot_fit

        plot_fit(run, options["plot"])
    with suppress(BrokenPipeError):  # whoever was reading has seen enough, and the fit is as good as it was
        if options["as_json"]:
            from mlfit.report.json_report import fit_json

            sys.stdout.buffer.write(fit_json(run))
        elif not options["quiet"]:
            from mlfit.report.fit_tables import print_fit

            print_fit(run)
        if options["plot"] == "-":
            from mlfit.report.curves import fit_charts
            from mlfit.report.terminal_plot import print_charts

            print_charts(fit_charts(run), stderr=options["as_json"])
        sys.stdout.flush()
    if not run.succeeded:
        _explain_failure([run], " No model was saved." if options["save"] else "")
    elif options["save"]:  # last, so that no failure can follow it
        from mlfit.model.file import save_model

        save_model(run.model, options["save"])


def deliver_comparison(comparison: "Comparison", options: Mapping[str, Any]) -> None:
    _write_trace(comparison.finished, options, names_runs=True)
    if options["plot"] not in (None, "-"):
        from mlfit.report.image_plot import plot_comparison

        plot_comparison(comparison, options["plot"])
    with suppress(BrokenPipeError):
        if options["as_json"]:
            from mlfit.report.json_report import comparison_json

            sys.stdout.buffer.write(comparison_json(comparison))
        elif not options["quiet"]:
            from mlfit.report.compare_tables import print_comparison

            print_comparison(comparison)
        if options["plot"] == "-":
            from mlfit.report.curves import comparison_charts
            from mlfit.report.terminal_plot import print_charts

            print_charts((by_passes for by_passes, _ in comparison_charts(comparison)), stderr=options["as_json"])
        sys.stdout.flush()
    if not any(run.succeeded for run in comparison.finished):
        _explain_failure(comparison.finished, "")


def _write_trace(runs: list["Run"], options: Mapping[str, Any], names_runs: bool) -> None:
    if options["trace"]:
        from mlfit.report.csv_file import write_trace

        write_trace(options["trace"], runs, names_runs)


def _explain_failure(runs: Iterable["Run"], consequence: str) -> None:
    reasons = dict.fromkeys(note.message for run in runs for note in run.notes if note.kind in _ABOUT_FAILURE)
    print(printable(f"mlfit: {' '.join(reasons) or 'No run converged.'}{consequence}"), file=sys.stderr)
